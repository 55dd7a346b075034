"""The files that `[gate]` keeps back: listing and rating them, and letting them in or out."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

from msgspec import Struct, field

from wiki_build.engine.results import published_result
from wiki_build.errors import UsageError
from wiki_build.hashing import digest_bytes
from wiki_build.ingest.admission import WITHDRAWN, Admission, Signals, admissions_in, read_signals
from wiki_build.ingest.parsing.model import Document
from wiki_build.ingest.scan import is_within, read_source, unreadable
from wiki_build.pages.rendering.disk import DECISIONS_JSON
from wiki_build.pipeline.report import ModelUse, NoProgress, Progress
from wiki_build.pipeline.rules.reading import document_of
from wiki_build.pipeline.survey import Request, Survey, take_survey
from wiki_build.project import SETTINGS_FILE, Project
from wiki_build.store.ledger import open_ledger
from wiki_build.store.lock import writer_lock
from wiki_build.tools.opinions import ON_FILES, texts_of_files
from wiki_build.tools.rating import read_waiting, sentence_keys, worth_of

# Any two texts on a subject may share less than this.
_REPEATED_SHARE = 0.3


class Waiting(Struct):
    path: str
    reason: str
    # The user has taken it out before, so it is admitted only by name.
    declined: bool = False
    # Once it is rated: from 0 to 100, why, and by "rules" or "model".
    score: int | None = None
    why: str = ""
    rated_by: str = ""


class Inbox(Struct):
    gate: bool
    waiting: list[Waiting] = []
    # The files that are compiled by `--admit` alone.
    admitted: list[str] = []
    warnings: list[str] = []
    model: ModelUse = field(default_factory=ModelUse)

    def worthy(self, least: int) -> list[str]:
        rated = (each for each in self.waiting if not each.declined)
        return [each.path for each in rated if each.score is not None and each.score >= least]


def list_inbox(project: Project) -> Inbox:
    if not project.settings.gate.is_on:
        return Inbox(gate=False)
    with open_ledger(project.ledger_file) as ledger, ledger.transaction():
        survey = take_survey(project, ledger, Request(allow_empty=True))
        compiled = {source.path for source in ledger.sources.all().values()}
    scan, rows = survey.scan, survey.decisions.admitted
    declined = {path for path, row in rows.items() if row == WITHDRAWN}
    for path in compiled & scan.waiting.keys():
        if "off" in _look_again(project, path)[1].switches.values():
            declined.add(path)
    return Inbox(
        True,
        [Waiting(path, lack, path in declined) for path, lack in sorted(scan.waiting.items())],
        sorted(admissions_in(rows).keys() & scan.documents.keys()),
        [f"{problem.path} {problem.reason}" for problem in scan.unreachable],
    )


def rate_inbox(project: Project, *, local: bool, progress: Progress | None = None) -> Inbox:
    """The best first. With a writer, and unless `local`, the files are sent to it."""
    inbox = list_inbox(project)
    documents = read_waiting(project, (each.path for each in inbox.waiting))
    for each in inbox.waiting:
        each.score, each.why = worth_of(documents[each.path])
        each.rated_by = "rules"
    if documents and not local and project.settings.models.writer:
        with open_ledger(project.ledger_file, write=True) as ledger:
            texts = texts_of_files(documents)
            opinions = ON_FILES.ask(project, ledger, texts, progress or NoProgress())
        for each in inbox.waiting:
            for rating in opinions.given.get(each.path, ()):
                each.score, each.why, each.rated_by = rating.score, rating.reason, "model"
        inbox.model = opinions.use
        for cause, count in Counter(opinions.missing.values()).items():
            inbox.warnings += [f"Rules rated {count} of the files in the writer's place. {cause}"]
    inbox.waiting.sort(key=_rank)
    if documents:
        _discount_repeats(project, inbox.waiting, documents)
    inbox.waiting.sort(key=_rank)
    return inbox


def admit(project: Project, names: Sequence[str]) -> list[str]:
    """`names` are waiting files, or folders of them. Returns the files."""
    with _deciding(project) as survey:
        paths = _named(project, names, survey.scan.waiting, "does not wait in the inbox")
        for path in paths:
            digest, signals = _look_again(project, path)
            survey.decisions.admitted[path] = Admission(digest, signals.switches).row
    return paths


def withdraw(project: Project, names: Sequence[str]) -> list[str]:
    with _deciding(project) as survey:
        rows = survey.decisions.admitted
        fault = "was not admitted by `--admit`; a file that admits itself is switched off in itself"
        paths = _named(project, names, admissions_in(rows), fault)
        rows |= dict.fromkeys(paths, WITHDRAWN)
    return paths


@contextmanager
def _deciding(project: Project) -> Iterator[Survey]:
    """Unlike a decision on a page, this one may come before the first build."""
    if not project.settings.gate.is_on:
        raise UsageError(
            f"The gate is off, so every file is compiled. Set `gate.switches` or `gate.marker` in "
            f"{SETTINGS_FILE} first."
        )
    with (
        writer_lock(project.state),
        open_ledger(project.ledger_file, write=True) as ledger,
        ledger.transaction(),
    ):
        yield (survey := take_survey(project, ledger, Request()))
        survey.decisions.save(ledger)
        # A clone's shared decisions are now in the ledger, and must not overrule this later one.
        if shared := survey.wiki_files.get(DECISIONS_JSON):
            ledger.files.put({DECISIONS_JSON: shared})


def _named(project: Project, names: Sequence[str], paths: Collection[str], fault: str) -> list[str]:
    chosen: set[str] = set()
    for name in names:
        place = project.relative(name)
        if not (found := [place] if place in paths else [p for p in paths if is_within(p, place)]):
            raise UsageError(
                f"{name} {fault}. Give a path as `wiki inbox` lists it, from the project's root."
            )
        chosen.update(found)
    return sorted(chosen)


def _look_again(project: Project, path: str) -> tuple[str, Signals]:
    try:
        data = read_source(project, path)
    except OSError as error:
        raise UsageError(f"{path} {unreadable(path, error).reason}") from error
    return digest_bytes(data), read_signals(project.settings.gate, path, data) or Signals()


def _rank(waiting: Waiting) -> tuple[int, int, str]:
    """Of two copies, the one with the shorter name is likely the first."""
    return -(waiting.score or 0), len(waiting.path), waiting.path


def _discount_repeats(
    project: Project, ranked: Sequence[Waiting], documents: Mapping[str, Document]
) -> None:
    """What the wiki has already, or a better file in the inbox, is worth nothing again."""
    holders: dict[str, str] = {}
    with open_ledger(project.ledger_file) as ledger, ledger.transaction():
        for source in ledger.sources.all().values():
            # One that has just been switched off is still published.
            if not source.removed and source.path not in documents:
                document = published_result(ledger, document_of, source.id) or Document()
                holders |= dict.fromkeys(sentence_keys(document), source.path)
    for each in ranked:
        keys = sentence_keys(documents[each.path])
        repeated = Counter(holders[key] for key in sorted(keys) if key in holders)
        if keys and (share := repeated.total() / len(keys)) >= _REPEATED_SHARE:
            each.score = round((each.score or 0) * (1 - share))
            others = " and others" * (len(repeated) > 1)
            each.why = f"{share:.0%} of its sentences are in {repeated.most_common()[0][0]}{others}"
        holders |= {key: each.path for key in keys if key not in holders}
