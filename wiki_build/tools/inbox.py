"""The files that `[gate]` keeps back: listing and rating them, and letting them in or out."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct, field

from wiki_build.engine.results import published_result
from wiki_build.errors import UsageError
from wiki_build.hashing import digest_bytes, digest_text
from wiki_build.ingest.admission import WITHDRAWN, Admission, Signals, admissions_in, read_signals
from wiki_build.ingest.converters.cache import text_on_disk
from wiki_build.ingest.converters.loading import parse_text
from wiki_build.ingest.formats import syntax_of
from wiki_build.ingest.parsing.metadata import shown_keys
from wiki_build.ingest.parsing.model import Block, Document, Surroundings, refs_in, without_refs
from wiki_build.ingest.scan import is_in_vault, is_within, read_source, unreadable
from wiki_build.pages.rendering.disk import DECISIONS_JSON
from wiki_build.pipeline.report import ModelUse, NoProgress, Progress
from wiki_build.pipeline.rules.reading import document_of
from wiki_build.pipeline.survey import Request, Survey, take_survey
from wiki_build.project import SETTINGS_FILE, Project
from wiki_build.store.ledger import Ledger, open_ledger
from wiki_build.store.lock import writer_lock
from wiki_build.text.language import one_line, size
from wiki_build.text.markup import loose_key
from wiki_build.text.sentences import split_sentences
from wiki_build.tools.opinions import ON_FILES, RATING, Rating, Text

# Any two texts on a subject may share less than this.
_REPEATED_SHARE = 0.3
Kind = Literal[
    "prose", "tables", "code", "links", "tasks", "log lines", "boilerplate", "repetition", "scraps"
]

# What each counts for, beside prose.
_WEIGHTS: dict[Kind, float] = {"prose": 1, "tables": 0.5, "code": 0.15}
# So much clean prose, about five sentences, scores half. Sizes are those of `size`.
_HALF_SCORE_SIZE = 400
_SENTENCE_SIZE = 30
# Below this, words that end without a stop are a label or an item.
_UNSTOPPED_SIZE = 70
# A longer sentence that has such words is more likely about them.
_BOILERPLATE_SIZE = 160
_STOP = re.compile(r"[.!?:;。！？：；][\"'”’)）」]*$")
_URL = re.compile(r"https?://[!-~]+")
_TASK = re.compile(r"(?m)^[ \t>]*(?:[-*+]|\d+[.)]) \\?\[[ xX]\\?\] ")
_TIMED = re.compile(r"\W*(?:\w{2,9}\W+)?(?:\d{4}[-/.]\d\d?[-/.]\d\d?\W*T?)?\d\d?[:：]\d\d")
_BOILERPLATE = re.compile(
    r"all rights reserved|©|(?:we|site) uses? cookies|accept (?:all )?cookies|privacy policy"
    r"|terms of (?:use|service)|(?:our|the|my) newsletter|subscribe (?:now|today)|unsubscribe at"
    r"|(?:sign|log) ?(?:in|up) to (?:continue|read|comment)|click here|follow us|share this"
    r"|enable javascript|page (?:was )?not (?:be )?found|advertisement|already a subscriber"
    r"|版权所有|版权声明|免责声明|未经(?:授权|许可)|转载请|扫码|扫描二维码|关注(?:我们|公众号)|点赞"
    r"|阅读原文|登录后|隐私政策|用户协议|ICP备|页面不存在",
    re.IGNORECASE,
)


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


def texts_of_files(documents: Mapping[str, Document]) -> dict[str, list[Text]]:
    """Without their front matter, so that a switch costs no second rating."""
    texts = {}
    for path, document in documents.items():
        if text := "\n\n".join(without_refs(block.parts) for block in document.blocks).strip():
            texts[path] = [Text((path,), digest_text(one_line(text)), text)]
    return texts


def drop_spare_ratings(project: Project, ledger: Ledger, waiting: Iterable[str]) -> None:
    """A rating may quote its file and does not name it, so all must go that no waiting file has."""
    rows = {key: row for key, row in ledger.replies.all().items() if row.kind == RATING.name}
    texts = texts_of_files(read_waiting(project, waiting if rows else ()))
    in_use = {text.key for (text,) in texts.values()}
    ratings = {key: msgspec.json.decode(row.value, type=Rating) for key, row in rows.items()}
    ledger.replies.delete(key for key, rating in ratings.items() if rating.key not in in_use)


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


# How much knowledge a waiting file holds, without a model: the prose in it, against all else.


class Worth(NamedTuple):
    # From 0 to 100.
    score: int
    reason: str


def read_waiting(project: Project, paths: Iterable[str]) -> dict[str, Document]:
    """One that has become unreadable since the survey counts as empty."""
    documents = {}
    for path in paths:
        text = text_on_disk(project, path) or ""
        keys = shown_keys(project.settings, path, is_in_vault(project, path))
        documents[path] = parse_text(
            text, syntax_of(path), project.settings.reading, Surroundings(keys)
        )
    return documents


def worth_of(document: Document) -> Worth:
    sizes: Counter[Kind] = Counter()
    seen, count = set(), 0
    for kind, text in _pieces(document):
        # Lines that differ only in their figures were written by a program.
        pattern = re.sub(r"\d", "", loose_key(text))
        is_repeated = kind == "prose" and pattern in seen
        seen.add(pattern)
        sizes["repetition" if is_repeated else kind] += size(text)
        count += kind == "prose" and not is_repeated
    if not (total := sizes.total()):
        return Worth(0, "no text")
    amount = sum(sizes[kind] * weight for kind, weight in _WEIGHTS.items())
    # Code beside prose illustrates it, and so is not held against it.
    clean = min(1.0, (sizes["prose"] + sizes["tables"]) * 2 / max(1, sizes["code"]))
    clean *= sum(sizes[kind] for kind in _WEIGHTS) / total
    score = round(100 * amount / (amount + _HALF_SCORE_SIZE) * (0.25 + 0.75 * clean))
    prose = f"{count or 'no'} sentence{'s' * (count != 1)} of prose"
    other, most = next(((k, n) for k, n in sizes.most_common() if k != "prose"), ("", 0))
    if most > sizes["prose"] and total >= _HALF_SCORE_SIZE / 3:
        return Worth(score, f"{most / total:.0%} {other}, and {prose}")
    if total < _HALF_SCORE_SIZE:
        return Worth(score, f"a stub, with {prose}")
    return Worth(score, f"{prose}, {sizes['prose'] / total:.0%} of its text")


def sentence_keys(document: Document) -> set[str]:
    """Its prose, in a form that is equal however it is wrapped or marked up."""
    return {loose_key(text) for kind, text in _pieces(document) if kind == "prose"}


def _pieces(document: Document) -> Iterator[tuple[Kind, str]]:
    for block in document.blocks:
        if block.kind in ("heading", "rule"):
            continue
        whole = _kind_of_block(block)
        for passage in block.passages:
            if kind := "code" if passage.is_code else whole:
                yield kind, passage.text
            else:
                yield from ((_kind_of(text), text) for text in split_sentences(passage.text))


def _kind_of_block(block: Block) -> Kind | None:
    """None if its sentences must be told apart."""
    shown = without_refs(block.parts)
    labels = sum(size(without_refs(ref.label) or ref.target) for ref in refs_in(block.parts))
    addresses = sum(map(len, _URL.findall(block.own_words)))
    lines = [line for line in shown.splitlines() if line.strip()]
    if labels + addresses > size(block.own_words) - addresses:
        return "links"
    if len(_TASK.findall(shown)) * 2 > len(lines):
        return "tasks"
    if sum(bool(_TIMED.match(line)) for line in lines) * 2 > len(lines):
        return "log lines"
    return "tables" if block.kind in ("table", "html") else None


def _kind_of(sentence: str) -> Kind:
    length = size(sentence)
    if length < _BOILERPLATE_SIZE and _BOILERPLATE.search(sentence):
        return "boilerplate"
    is_words = sum(char.isalpha() or char == " " for char in sentence) * 10 > len(sentence) * 7
    least = _SENTENCE_SIZE if _STOP.search(sentence) else _UNSTOPPED_SIZE
    return "prose" if is_words and length >= least else "scraps"
