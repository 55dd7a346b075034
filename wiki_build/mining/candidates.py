"""From unread exchanges to candidates: topics that came up often enough, less what is known."""

from collections import defaultdict
from collections.abc import Mapping

from wiki_build.build.progress import Progress
from wiki_build.ledger.chats import Candidate, ChatRecord, Exchange
from wiki_build.ledger.store import Ledger
from wiki_build.mining.excerpts import sections_of
from wiki_build.mining.knowing import Knowledge
from wiki_build.mining.meaning import Meaning, model_for
from wiki_build.mining.report import Mined
from wiki_build.mining.topics import add_exchanges, cues_of, sightings, title_cues
from wiki_build.project import Project


def find_candidates(
    project: Project,
    ledger: Ledger,
    records: Mapping[str, ChatRecord],
    unread: Mapping[str, list[Exchange]],
    report: Mined,
    progress: Progress,
) -> dict[str, Candidate]:
    """The records give up the exchanges that are ripe, and hold the others for a later run."""
    cues = {key: [cue for t in record.topics for cue in t.cues] for key, record in records.items()}
    for key, exchanges in unread.items():
        cues[key] += [*title_cues(records[key]), *(c for e in exchanges for c in cues_of(e))]
    model = model_for(project, ledger, (" ".join(own) for own in cues.values()))
    meaning = Meaning(project, ledger, model, progress)
    meaning.store(cue for own in cues.values() for cue in own)
    for key, exchanges in unread.items():
        add_exchanges(records[key], exchanges, meaning)

    ripe: dict[str, list[Exchange]] = defaultdict(list)
    reasons, enough = {}, project.settings.mine.times - 1
    for key, topic, others in sightings(records, meaning, enough):
        if records[key].is_core or len(others) >= enough:
            ripe[key] += topic.exchanges
            reasons[key] = _reason(records[key], [records[other] for other in others])
            topic.exchanges = []

    knowledge, candidates = Knowledge(project, ledger), {}
    progress.stage("Comparing with the wiki", len(ripe))
    for key, exchanges in ripe.items():
        exchanges.sort(key=lambda exchange: exchange.number)
        if sections := sections_of(exchanges, knowledge):
            time = max(exchange.time for exchange in exchanges)
            candidates[key] = Candidate(reasons[key], time, tuple(sections))
        progress.advance()
    report.known = len(ripe) - len(candidates)
    report.remembered = sum(any(t.exchanges for t in r.topics) for r in records.values())
    return candidates


def _reason(record: ChatRecord, others: list[ChatRecord]) -> str:
    if record.is_core:
        return "It is from a core source."
    if not others:
        return "Its topic came up once."
    other = f"“{others[0].title}”" if others[0].title else "another conversation"
    return f"Its topic also came up in {other}."
