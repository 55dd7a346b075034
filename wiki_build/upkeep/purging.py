"""Taking out of a backup what `wiki forget` has purged since it was made."""

from contextlib import suppress

from msgspec.structs import replace

from wiki_build.build.rules.composing import wording_of
from wiki_build.embeddings.vectors import vector_key
from wiki_build.engine.graph import drop_traces
from wiki_build.engine.results import published_result
from wiki_build.errors import WikiError
from wiki_build.ledger.decisions import Decisions
from wiki_build.ledger.store import Ledger, open_ledger
from wiki_build.mining.deciding import purge_chats, purge_mark
from wiki_build.project import Project
from wiki_build.publishing.disk import DECISIONS_JSON, WikiFolder
from wiki_build.publishing.shared_decisions import read_shared
from wiki_build.sources.note_kinds import is_filed_answer


def purge_forgotten(project: Project, backup: Ledger) -> bool:
    """Whether there was anything to purge. `backup` is a copy that can be written to."""
    now, then = _decisions_now(project), Decisions.load(backup)
    since = {mark for mark, _ in now.purged.items() - then.purged.items()}
    if not since:
        return False
    with backup.transaction():
        then.purged |= now.purged
        then.forgotten |= now.forgotten
        purge_chats(backup, {key for key in backup.chats.all() if purge_mark(key) in since})
        # A rating names no source, and a first build that was killed has only replies.
        replies = backup.replies.all()
        backup.replies.delete(
            key
            for key, reply in replies.items()
            if reply.kind == "rating" or since.intersection(reply.sources)
        )
        for page in _purge_sources(backup, since):
            then.titles.pop(page, None)
        then.save(backup)
    backup.compact()
    return True


def _decisions_now(project: Project) -> Decisions:
    """The ledger may be lost or damaged, and the wiki may be too."""
    decisions, wiki = Decisions(), WikiFolder(project.wiki)
    with suppress(WikiError, OSError):
        decisions.adopt(read_shared(wiki.text(DECISIONS_JSON)))
    with suppress(WikiError), open_ledger(project.ledger_file) as ledger:
        decisions.adopt(ledger.decisions.all())
    return decisions


def _purge_sources(backup: Ledger, sources: set[str]) -> set[str]:
    """Returns the pages that went. Any result may quote them, so the next build derives all."""
    gone = set()
    for table in (backup.pages, backup.retired):
        records = table.all()
        own = {key for key, page in records.items() if sources.intersection(page.sources)}
        gone |= {records[key].id for key in own}
        table.delete(own)
        for key in records.keys() - own:
            former = tuple(each for each in records[key].former_paths if each[1] not in sources)
            table.put({key: replace(records[key], former_paths=former)})
    model = backup.published().model
    wordings = (published_result(backup, wording_of, page) for page in backup.pages.all())
    in_use = {vector_key(model, text) for each in wordings if each for text in each.model_input}
    backup.vectors.delete(set(backup.vectors.keys()) - in_use)
    # A filed answer quotes its premises, and is read again.
    answers = {key for key, source in backup.sources.all().items() if is_filed_answer(source.path)}
    backup.sources.delete(sources | answers)
    backup.texts.delete(sources | answers)
    backup.jobs.put({name: replace(job, output="") for name, job in backup.jobs.all().items()})
    drop_traces(backup)
    results = (backup.generations, backup.earlier, backup.files)
    for derived in (*results, backup.log, backup.assets, backup.review, backup.news):
        derived.delete(derived.keys())
    return gone
