"""How much knowledge a waiting file holds, without a model: the prose in it, against all else."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from wiki_build.ingest.converters.cache import text_on_disk
from wiki_build.ingest.converters.loading import parse_text
from wiki_build.ingest.formats import syntax_of
from wiki_build.ingest.parsing.metadata import shown_keys
from wiki_build.ingest.parsing.model import Block, Document, Surroundings, refs_in, without_refs
from wiki_build.ingest.scan import is_in_vault
from wiki_build.project import Project
from wiki_build.text.language import size
from wiki_build.text.markup import loose_key
from wiki_build.text.sentences import split_sentences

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
