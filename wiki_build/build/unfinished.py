"""The sources that a build leaves in the queue."""

from wiki_build.build.draft import Draft
from wiki_build.ledger.records import Problem, QueueEntry


def commit_queue(draft: Draft) -> None:
    sources = draft.sources
    out_of_scope = sources.live.keys() - sources.in_scope
    untouched = {draft.build.path_of(source) for source in out_of_scope} | sources.deferred
    draft.build.turns.commit(_entries(draft), untouched)


def _entries(draft: Draft) -> dict[str, QueueEntry]:
    build, sources = draft.build, draft.sources
    turns = build.turns
    entries: dict[str, QueueEntry] = {}
    for source, reason in build.waiting.items():
        path = build.path_of(source)
        problem, digest, behind = (
            Problem(path, reason),
            sources.live[source].digest,
            build.behind(source),
        )
        if build.writer and build.writer.approach != "ask":
            entries[path] = turns.later(path, digest)
        elif resting := turns.resting(behind):
            entries[path] = turns.behind(resting, path, digest)
        elif behind:
            entries[path] = turns.after_cap(problem, digest)
        else:
            assert build.writer and build.judge
            waits = build.judge.chat.waits | build.writer.waits
            entries[path] = turns.after_failure(problem, digest, waits.get(source))
    live = sources.live.values() if sources.failed else ()
    digests = build.survey.scan.documents | {record.path: record.digest for record in live}
    for problem in sources.failed:
        entries[problem.path] = turns.after_bad_file(problem, digests.get(problem.path, ""))
    return entries
