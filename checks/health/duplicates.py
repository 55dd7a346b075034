"""Pages that are likely about one thing. Likeness only nominates: a person merges."""

import re
import shlex
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial

from msgspec import Struct

from checks.health.findings import Finding, Place
from wiki_build.answering.snapshot import Published
from wiki_build.distill.names import are_aspects, are_counterparts, forms_of
from wiki_build.ingest.paths import is_decision, is_filed_answer
from wiki_build.models.local import ENGLISH_MODEL
from wiki_build.pages.titles import is_generic
from wiki_build.pages.wording import Wording
from wiki_build.pipeline.notes.decisions import is_superseded
from wiki_build.pipeline.rules.composing import profile_of, wording_of
from wiki_build.pipeline.rules.reading import outline_of
from wiki_build.pipeline.rules.similarity import neighbours_of
from wiki_build.store.decisions import Decisions
from wiki_build.store.records import PageRecord
from wiki_build.text.language import UNSPACED, size
from wiki_build.text.numbers import figures_in
from wiki_build.text.words import is_english, stem

# Cosines in thousandths. The less else speaks for a pair, the nearer it must be.
_WITH_ONE_NAME = 500
_WITH_WORDS_OR_FIGURES = 700
# A translation lies a little further from its original than a rewording does.
_TRANSLATED = 880
# One heading turns up in many documents, each time for another purpose.
_WITH_ONE_HEADING = 850
_ALONE = 920
_COPIED_SHARE = 0.7
_GLOSSED = re.compile(
    rf"[{UNSPACED}]+ ?[(（][^{UNSPACED}]+[)）]|[^{UNSPACED}]+[(（][{UNSPACED}]+[)）]"
)


def is_echo(published: Published, record: PageRecord) -> bool:
    """A filed answer's page or a superseded one, which is meant to repeat or contradict."""
    path = published.source_path(record.source)
    if is_decision(path):
        return is_superseded(path, published.value(outline_of, record.source).tags)
    return is_filed_answer(path) or published.value(profile_of, record.id).is_superseded


class Duplicate(Struct, frozen=True):
    # Page ids. `one` is the older, and so the one to keep.
    one: str
    other: str
    reason: str
    # Only distilled pages can.
    can_merge: bool


def merge_subject(one: str, other: str) -> str:
    """What a person's decision on merging two pages is remembered under."""
    return "merge:" + "+".join(sorted((one, other)))


def likely_duplicates(published: Published) -> list[Duplicate]:
    """The nearest pairs first, without those that a person has ruled on."""
    decisions, found = Decisions.load(published.ledger), []
    can_compare = cache(partial(_can_compare, published))
    for score, one, other in _near_pairs(published):
        if _are_kin(one, other) or _were_kept_apart(one, other, decisions):
            continue
        ours, theirs = (published.value(wording_of, page.id) for page in (one, other))
        reason = _evidence(published, one.id, other.id, score, can_compare)
        if reason and not are_counterparts(ours, theirs):
            can_merge = all(page.is_distilled and page.sources for page in (one, other))
            found.append(Duplicate(one.id, other.id, reason, can_merge))
    return found


def duplicate_findings(published: Published) -> Iterator[Finding]:
    for duplicate in likely_duplicates(published):
        one, other = published.pages[duplicate.one], published.pages[duplicate.other]
        fix = "If they are one, keep the text in one place, then run `wiki build`."
        if duplicate.can_merge:
            merge = shlex.join(["wiki", "merge", one.path, other.path])
            fix = f"Run `{merge}`, or reject the merge in `wiki review`."
        reason = f"may repeat “{published.value(wording_of, one.id).title}”: {duplicate.reason}"
        older, newer = Place.in_page(one.path), Place.in_page(other.path)
        yield Finding.at(newer, "duplicate", reason, fix, older)


def _near_pairs(published: Published) -> Iterator[tuple[int, PageRecord, PageRecord]]:
    # A further part of a distilled subject goes where its first part goes.
    pages = {p: r for p, r in published.pages.items() if not (r.is_distilled and r.number)}
    pages = {page: record for page, record in pages.items() if not is_echo(published, record)}
    age = {page: (record.created, len(record.path), record.path) for page, record in pages.items()}
    pairs = {
        (-score, page, other) if age[page] < age[other] else (-score, other, page)
        for page in pages
        for other, score in published.value(neighbours_of, page).scores
        if score >= _WITH_ONE_NAME and other in pages
    }
    for minus_score, one, other in sorted(pairs):
        yield -minus_score, pages[one], pages[other]


def _are_kin(one: PageRecord, other: PageRecord) -> bool:
    """Sections of one document, or subjects that the writer told apart within one."""
    if one.sources and not (one.is_distilled or other.is_distilled):
        return one.source == other.source
    return len(one.sources) == 1 and one.sources == other.sources


def _were_kept_apart(one: PageRecord, other: PageRecord, decisions: Decisions) -> bool:
    was_split = all(
        page.is_distilled and not decisions.groups.keys().isdisjoint(page.marks)
        for page in (one, other)
    )
    return was_split or decisions.reviewed.get(merge_subject(one.id, other.id)) == "rejected"


def _evidence(
    published: Published, first: str, second: str, score: int, can_compare: Callable[[str], bool]
) -> str:
    """Why two near pages seem to be one; empty if they do not."""
    one, other = published.value(wording_of, first), published.value(wording_of, second)
    likeness = f"similarity {min(score, 1000) / 1000:.2f}"
    has_section = bool(one.within or other.within)
    if (score >= _WITH_ONE_HEADING or not has_section) and (name := _shared_name(one, other)):
        return f"both go by the name “{name}” ({likeness})"
    if score < _WITH_WORDS_OR_FIGURES:
        return ""
    if _copied_share(one, other) >= _COPIED_SHARE:
        return f"most of their text is the same, word for word ({likeness})"
    if one.language == other.language:
        is_same = score >= _ALONE and not are_aspects(one, other)
        reason = f"they say nearly the same ({likeness})"
    else:
        is_same = score >= _TRANSLATED or (
            _are_nearest(published, first, second) and _have_same_figures(one, other)
        )
        reason = f"they say nearly the same in two languages ({likeness})"
    return reason if is_same and can_compare(first) and can_compare(second) else ""


def _are_nearest(published: Published, one: str, other: str) -> bool:
    return all(
        nearest in dict(published.value(neighbours_of, page).scores[:1])
        for page, nearest in ((one, other), (other, one))
    )


def _can_compare(published: Published, page: str) -> bool:
    """To the English model, all texts in another script look alike."""
    text = " ".join(published.value(wording_of, page).embedded)
    return published.generation.model != ENGLISH_MODEL or is_english(text)


def _shared_name(one: Wording, other: Wording) -> str:
    """The title of one, if the other goes by it too. Two aliases alone prove little."""
    for page, namesake in ((one, other), (other, one)):
        is_shared = _keys(page.title) & _keys(namesake.title, *namesake.aliases)
        if is_shared and not is_generic(page.title):
            return page.title
    return ""


@lru_cache(maxsize=20_000)
def _keys(*names: str) -> frozenset[str]:
    """Equal for "Heat pumps", "HeatPump" and "热泵 (heat pump)"."""
    # Brackets after a name in the same script hold its context, as in "Setup (Gateway)".
    whole = [n if _GLOSSED.fullmatch(n) else re.sub("[()（）]", " ", n) for n in names]
    return frozenset(stem("".join(form)) for form in forms_of(whole))


def _copied_share(one: Wording, other: Wording) -> float:
    ours, theirs = set(one.texts("prose")), set(other.texts("prose"))
    longer = max(sum(map(size, ours)), sum(map(size, theirs)), 1)
    return sum(map(size, ours & theirs)) / longer


def _have_same_figures(one: Wording, other: Wording) -> bool:
    """Figures come through a translation unchanged. Small ones agree by chance."""
    ours, theirs = (figures_in(" ".join(page.texts("prose"))) for page in (one, other))
    return ours == theirs and any(figure > 12 for figure in ours)
