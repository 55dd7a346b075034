"""The ten checks, on what a build would publish and on the wiki as it is on disk."""

from collections.abc import Collection, Iterator

from msgspec import Struct
from msgspec.structs import replace

from checks.evidence import OnDisk, Staged, Written
from checks.rules.form import field_facts, name_facts, provenance_facts, section_facts
from checks.rules.links import link_facts
from checks.rules.listings import index_facts, index_files, log_facts
from checks.rules.loss import loss_in_build, loss_on_disk
from checks.rules.stamps import stamps_on_disk, stamps_staged, stamps_written
from checks.rules.support import support_facts
from checks.suite import Fact, verdicts
from wiki_build.errors import WikiError
from wiki_build.pages.rendering.disk import INDEX, LOG
from wiki_build.pipeline.draft import Draft
from wiki_build.project import Project
from wiki_build.store.ledger import open_ledger
from wiki_build.store.records import CheckResult

# A page that has been read takes a hundred times its size.
_AT_ONCE = 500


# On what a build would publish, and on what it has just written.


class Rules:
    def inspect(self, draft: Draft, pages: Collection[str]) -> list[CheckResult]:
        staged = Staged(draft, pages)
        of_the_whole = {
            7: stamps_staged(draft),
            8: index_facts(staged),
            9: _log_facts(staged),
            10: loss_in_build(staged),
        }
        paths = sorted(staged.page_paths)
        parts = [paths[start : start + _AT_ONCE] for start in range(0, len(paths), _AT_ONCE)]
        tables = (_page_facts(staged.reading(part)) for part in parts[1:])
        first = _page_facts(staged.reading(parts[0] if parts else ())) | of_the_whole
        return verdicts(first, draft.build.settings, tables)

    def confirm(self, draft: Draft) -> list[CheckResult]:
        written = Written(draft)
        # The index is left as it is while it lists pages whose sources wait for the writer.
        is_index_spared = draft.sources.unstarted and draft.sources.spared_pages
        facts = {
            7: stamps_written(draft),
            8: iter(()) if is_index_spared else index_facts(written),
            9: _log_facts(written),
        }
        return verdicts(facts, draft.build.settings)


def _page_facts(staged: Staged) -> dict[int, Iterator[Fact]]:
    draft = staged.draft
    return {
        1: support_facts(staged),
        2: field_facts(staged.pages, draft.build.settings.page_types),
        3: section_facts(staged),
        4: provenance_facts(staged),
        5: name_facts(staged.pages, draft.files),
        6: link_facts(staged, ()),
    }


def _log_facts(staged: Staged) -> Iterator[Fact]:
    draft = staged.draft
    earlier = draft.build.ledger.log.all()
    entries = list({**earlier, **draft.log_entries}.values())
    return log_facts(staged.wiki_text(LOG), entries, len(entries) - len(earlier))


# On the wiki as it is on disk. Nothing is written, and no model is asked.


class CheckReport(Struct):
    ok: bool
    checks: list[CheckResult]
    # The judge of the last build; empty if the checks ran without one.
    judged_by: str = ""
    # Without a ledger, seals and the log stand in for it.
    has_ledger: bool = True


def check_wiki(project: Project) -> CheckReport:
    if not project.wiki.is_dir():
        raise _no_wiki(project)
    with open_ledger(project.ledger_file, snapshot=True) as ledger:
        disk = OnDisk(project, ledger)
        if not (disk.has_ledger or disk.page_paths or INDEX in disk.wiki_files):
            raise _no_wiki(project)
        pages = [*disk.pages, *disk.moved_pages]
        recorded = list(ledger.log.all().values()) if disk.has_ledger else None
        facts = {
            1: support_facts(disk),
            2: field_facts(pages, project.settings.page_types),
            3: section_facts(disk),
            4: provenance_facts(disk),
            5: name_facts(pages, [page.path for page in pages]),
            6: link_facts(disk, index_files(disk)),
            7: stamps_on_disk(disk),
            8: index_facts(disk),
            9: log_facts(disk.wiki_text(LOG), recorded),
            10: loss_on_disk(disk),
        }
        results = verdicts(facts, project.settings)
    generation = disk.survey.published
    reasons = {check.number: check.judge for check in generation.checks}
    checks = [replace(check, judge=reasons.get(check.number, "")) for check in results]
    return CheckReport(
        all(check.passed for check in checks), checks, generation.judged_by, disk.has_ledger
    )


def _no_wiki(project: Project) -> WikiError:
    return WikiError(f"There is no wiki in {project.root} to check. Run `wiki build` first.")
