"""Part of publishing: the sources that a build leaves in the queue."""

from wiki_build.build.state import Build
from wiki_build.ledger.records import Problem, QueueEntry


def commit_queue(build: Build) -> None:
    out_of_scope = build.live_sources.keys() - build.in_scope
    untouched = {build.paths[source] for source in out_of_scope} | build.deferred
    build.turns.commit(_entries(build), untouched)


def _entries(build: Build) -> dict[str, QueueEntry]:
    turns = build.turns
    digests = build.survey.scan.documents | {r.path: r.digest for r in build.live_sources.values()}
    entries = {}
    for source, reason in build.waiting.items():
        path = build.paths[source]
        problem, digest, behind = Problem(path, reason), digests[path], build.behind(source)
        if build.writer and build.writer.approach != "ask":
            entries[path] = turns.later(path, digest)
        elif behind in turns.resting:
            entries[path] = turns.behind(turns.resting[behind], path, digest)
        elif behind:
            entries[path] = turns.after_cap(problem, digest)
        else:
            entries[path] = turns.after_failure(problem, digest, build.wait_of(source))
    for problem in build.failed:
        entries[problem.path] = turns.after_bad_file(problem, digests.get(problem.path, ""))
    return entries
