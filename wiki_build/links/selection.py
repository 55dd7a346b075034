"""Choosing a page's links, each with its reason: as the writer judged, or else by heuristics."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from wiki_build.links.neighbours import Neighbours
from wiki_build.links.subjects import Subjects
from wiki_build.pages.wording import Profile
from wiki_build.settings import LinkSettings
from wiki_build.text.language import fold, shorten, size
from wiki_build.text.markup import code_span, escape, loose_key
from wiki_build.text.phrases import listed, phrase
from wiki_build.text.words import commonness, is_full_name, words

CodeBasis = Literal["imports", "uses", "tests", "names", "named", "project"]
Basis = Literal["parent", "child", "author", "mention", "name", "similar"] | CodeBasis
Kind = Literal["similarity", "entity", "hierarchy"]
Relation = Literal["related", "child", "background"]


class _Meaning(NamedTuple):
    # The confidence of a link that is a fact. That of a guess is weighed.
    certainty: float = 0
    kind: Kind = "entity"
    relation: Relation = "related"


# In the order in which a page shows them.
_BASES: dict[Basis, _Meaning] = {
    "parent": _Meaning(1.0, "hierarchy", "background"),
    "child": _Meaning(0.95, "hierarchy", "child"),
    "author": _Meaning(0.9),
    "imports": _Meaning(0.9),
    "uses": _Meaning(0.9),
    # Low, so that tests come last among the pages that link to a module.
    "tests": _Meaning(0.7),
    "named": _Meaning(0.92),
    "names": _Meaning(0.88),
    "mention": _Meaning(),
    "name": _Meaning(),
    "similar": _Meaning(kind="similarity"),
    "project": _Meaning(relation="background"),
}
_ORDER = {basis: rank for rank, basis in enumerate(_BASES)}
_CERTAIN = {basis: meaning.certainty for basis, meaning in _BASES.items() if meaning.certainty}
# The most that is added to a link's confidence, or taken from it.
MOST_CONFIDENCE = 0.15
# The most that a walk multiplies or divides its odds by.
MOST_ODDS = 2.0
# So many votes in one direction go half of the way.
_HALF_WAY = 2
# A module's page links to its classes in its text, so under Related they give way to its imports.
_CLASS_OF_MODULE = 0.89
_PROJECT = 0.6
_SUREST_GUESS = 0.89
# Vectors alone can be near for the wrong reasons, such as a common style.
_UNCONFIRMED = 0.12
_MOST_TERMS = 3
_LABEL_SIZE = 60
CLOSE = "close in subject"
# As a cosine. Between pages that are further apart, the same words may mean different things.
_SAME_FIELD = 0.5
# How a reason begins.
_OPENINGS: dict[Basis, str] = {
    "parent": "the wider topic that this page is part of",
    "child": "goes deeper into one part of this topic",
    "author": "the author points here",
    "mention": "explains {words}, which this page mentions",
    "similar": CLOSE,
}
# As the page that links says it, and as the other does.
_IN_CODE: dict[Basis, tuple[str, str]] = {
    "imports": ("this module imports {words}", "imports {words}"),
    "uses": ("this class uses {words}", "uses {words}"),
    "project": ("describes the project that this file is part of", "a file of this project"),
    "tests": ("these tests use {words}", "has tests that use {words}"),
    "names": ("defines {words}, which this page mentions", "mentions {words}"),
    "named": ("mentions {words}", "defines {words}, which this page mentions"),
}


def weight_of(votes: float) -> float:
    """From -1 to 1, for the votes in favour less those against."""
    return round(votes / (abs(votes) + _HALF_WAY), 2)


class Tie(Struct, frozen=True):
    """What joins a page of code and another: names that are imported, or a name and its place."""

    basis: Basis
    words: tuple[str, ...]


class Evidence(Struct, frozen=True):
    """All but similarity that speaks for links from one page. Keys are page ids."""

    parent: str | None
    children: tuple[str, ...]
    # The author's label, the name that was mentioned, and the rare names and terms in common.
    authored: dict[str, str]
    mentioned: dict[str, str]
    names: dict[str, tuple[str, ...]]
    terms: dict[str, tuple[str, ...]]
    ties: dict[str, Tie] = {}
    # The author's sentence that has the link.
    sentences: dict[str, str] = {}

    @property
    def named(self) -> list[str]:
        """Those that the page itself points to, the surest first."""
        above = filter(None, [self.parent])
        return list(dict.fromkeys((*above, *self.authored, *self.mentioned, *self.children)))

    @property
    def pages(self) -> set[str]:
        return {*self.named, *self.names, *self.ties}


class Judgement(Struct, frozen=True):
    """The writer's case for a link. The reasons are Markdown."""

    relation: Relation
    confidence: float
    reason: str
    reason_back: str


# By page id. None is a verdict against a link; a page that is absent has had no verdict.
Judged = Mapping[str, Judgement | None]


class Link(Struct, frozen=True):
    to: str
    kind: Kind
    relation: Relation
    confidence: float
    reason: str
    # For the other page's list of links to it.
    reason_back: str
    # If the author made it: the words that are the link.
    label: str | None = None


class LinkSet(Struct, frozen=True):
    links: tuple[Link, ...]
    # The candidates that were not kept, the best first, for a navigator to fall back on.
    spare: tuple[str, ...]
    # Those that wait for a person's approval.
    waiting: tuple[Link, ...] = ()
    # The spare ones that lack only a reason. A walk takes them from either end, as it does links.
    unexplained: tuple[str, ...] = ()


class _Candidate(Struct, frozen=True):
    basis: Basis
    confidence: float
    words: tuple[str, ...] = ()


def select_links(
    page: str,
    evidence: Evidence,
    judged: Judged,
    neighbours: Neighbours,
    profiles: Mapping[str, Profile],
    paths: Mapping[str, str],
    settings: LinkSettings,
    subjects: Subjects,
    rejected: Collection[str] = (),
    weights: Mapping[str, float] = {},
) -> LinkSet:
    """`weights` are those of feedback, from -1 to 1."""
    cosines = {other: score / 1000 for other, score in neighbours.scores}
    candidates = {
        other: _weigh(other, profiles[other], evidence, cosines.get(other, 0.0))
        for other in (evidence.pages | cosines.keys()) - {page, *rejected}
        # A test is like whatever it tests, and explains none of it.
        if profiles[other].code != "test"
        or profiles[page].code == "test"
        or other in evidence.named
    }
    for other, candidate in candidates.items():
        verdict = judged.get(other)
        # What the author did is a fact. Mere likeness is too little beside the writer's choices.
        is_judged = other in judged or (judged and candidate.basis in ("name", "similar"))
        if is_judged and candidate.basis not in _CERTAIN:
            candidates[other] = replace(candidate, confidence=verdict.confidence if verdict else -1)
        # Votes move a fact's confidence only once it is chosen, so that they never drop it.
        if other in weights and candidate.basis not in _CERTAIN:
            moved = _moved(candidates[other].confidence, weights[other], _SUREST_GUESS)
            candidates[other] = replace(candidate, confidence=moved)
    here = profiles[page]
    sure = {o for o, each in candidates.items() if each.confidence >= settings.min_confidence}
    found = {
        o: _reasons(o, candidates[o], evidence, subjects, profiles[o], cosines.get(o, 0))
        for o in sorted(sure)
    }
    reasons = {other: both for other, both in found.items() if both}
    # The writer's word that two pages belong together outlasts the reason that it gave.
    for other in sure - reasons.keys():
        if judged.get(other):
            reasons[other] = _by_rule("similar", (), here, profiles[other])
    # A file of a repository that would have no link at all is led to its README.
    if not reasons:
        homes = (
            o for o, tie in evidence.ties.items() if tie.basis == "project" and o in candidates
        )
        for home in list(homes) if settings.min_confidence <= _PROJECT else ():
            candidates[home] = _Candidate("project", _PROJECT)
            reasons[home] = _by_rule("project", (), here, profiles[home])
    position = {child: number for number, child in enumerate(evidence.children)}
    ranked = sorted(
        candidates, key=lambda o: (-candidates[o].confidence, position.get(o, 0), paths[o])
    )
    # A document's children stand in its text, so they crowd out no other link.
    explained = (other for other in ranked if other in reasons)
    kept = sorted(explained, key=lambda o: o in position and not here.code)[: settings.limit]
    links = []
    # Shown in a fixed order, so that a small change of score rewrites nothing.
    kept.sort(key=lambda o: (_ORDER[candidates[o].basis], position.get(o, 0), paths[o]))
    for other in kept:
        basis, (reason, back) = candidates[other].basis, reasons[other]
        _, kind, relation = _BASES[basis]
        if verdict := judged.get(other):
            reason, back = verdict.reason or reason, verdict.reason_back or back
            relation = relation if kind == "hierarchy" else verdict.relation
        label, confidence = evidence.authored.get(other), candidates[other].confidence
        if other in weights and basis in _CERTAIN:
            confidence = _moved(confidence, weights[other], 1)
        links.append(Link(other, kind, relation, confidence, reason, back, label))
    spare = tuple(other for other in ranked if other not in kept)
    unexplained = (o for o in ranked[: settings.limit] if o in sure and o not in reasons)
    return LinkSet(tuple(links), spare, unexplained=tuple(unexplained))


def _moved(confidence: float, weight: float, ceiling: float) -> float:
    return min(round(confidence + MOST_CONFIDENCE * weight, 2), max(confidence, ceiling))


def _weigh(other: str, profile: Profile, evidence: Evidence, cosine: float) -> _Candidate:
    """`cosine` is 0 for a page that is not among the nearest."""
    if other == evidence.parent:
        return _Candidate("parent", _CERTAIN["parent"])
    if other in evidence.children:
        return _Candidate("child", _CLASS_OF_MODULE if profile.code else _CERTAIN["child"])
    if other in evidence.authored:
        return _Candidate("author", _CERTAIN["author"], (evidence.authored[other],))
    if (tie := evidence.ties.get(other)) and tie.basis in _CERTAIN:
        return _Candidate(tie.basis, _CERTAIN[tie.basis], tie.words)
    terms = evidence.terms.get(other, ())
    likeness = min(cosine, 0.85) - (0 if terms else _UNCONFIRMED)
    options = [_Candidate("similar", round(likeness, 2))]
    if name := evidence.mentioned.get(other):
        is_telling = _is_specific(name, profile, evidence)
        confidence = max(0.62 + 0.3 * cosine if is_telling else 0, cosine)
        options.insert(0, _Candidate("mention", round(min(confidence, _SUREST_GUESS), 2), (name,)))
    if names := evidence.names.get(other):
        least = 0.45 if any(map(is_full_name, names)) else 0.35
        confidence = max(least, cosine) + 0.06 * min(len(names), 3)
        options.append(_Candidate("name", round(min(confidence, 0.86), 2)))
    return max(options, key=lambda option: option.confidence)


def _is_specific(name: str, profile: Profile, evidence: Evidence) -> bool:
    """An everyday word, or a heading that needed its context, counts only where subjects agree."""
    if [*map(fold, evidence.mentioned.values())].count(fold(name)) > 1:
        return False
    parts = words(name)
    is_rare = any(commonness(part) < 4 for part in parts)
    if profile.within and name != profile.title:
        return len(parts) > 1 and is_rare
    return len(parts) > 1 or is_rare


def _reasons(
    other: str,
    candidate: _Candidate,
    evidence: Evidence,
    subjects: Subjects,
    there: Profile,
    cosine: float,
) -> tuple[str, str] | None:
    """For the link and for the way back. None if the two pages are merely alike."""
    here = subjects.profile
    if candidate.basis == "author" and (sentence := evidence.sentences.get(other)):
        quoted = f"“{escape(sentence)}”"
        return quoted + _status(here, there), quoted + _status(there, here)
    if candidate.basis in _CERTAIN:
        return _by_rule(candidate.basis, candidate.words, here, there)
    name = evidence.mentioned.get(other, "")
    # A heading that needed its context is no name for its page.
    is_name = name and (name == there.title or not there.within)
    is_name = is_name and (cosine >= _SAME_FIELD or _is_specific(name, there, evidence))
    if is_name and subjects.means(name):
        reason, back = _by_rule("mention", [name], here, there)
        reason += _under(subjects.heading_over(name), name, here) * (not there.is_superseded)
        said = subjects.sentence_with(name)
        return reason, f"“{escape(said)}”{_status(there, here)}" if said else back
    if cosine >= _SAME_FIELD and (found := subjects.shared(there, evidence.mentioned.values())):
        reason, back = _by_rule("name", [found.words], here, there)
        reason += _under(found.under, found.words, here)
        return reason, back + _under(subjects.heading_over(found.words), found.words, there)
    names = [n for n in evidence.names.get(other, ()) if n in here.highlights]
    names = [n for n in names if n in there.highlights]
    names = [n for n in names if not any(n != longer and n in longer for longer in names)]
    return _by_rule("name", names[:_MOST_TERMS], here, there) if names else None


def _under(heading: str, subject: str, here: Profile) -> str:
    if not heading or loose_key(heading) == loose_key(subject):
        return ""
    return phrase(" under {words}", here.language, words=_quoted([heading], here))


def _by_rule(basis: Basis, words: Sequence[str], here: Profile, there: Profile) -> tuple[str, str]:
    return reason_to(basis, words, here, there), _reason_back(basis, words, there, here)


def reason_to(basis: Basis, words: Sequence[str], here: Profile, there: Profile) -> str:
    """Why to follow a link: Markdown, in the language of the page `here` that shows it."""
    if basis in _IN_CODE:
        return _in_code(basis, words, here, there, is_back=False)
    if basis in ("name", "similar") and words:
        text = phrase("also discusses {words}", here.language, words=_list(words, here))
        return _spaced(text + _status(here, there))
    opening = _OPENINGS[basis]
    if basis == "parent" and here.code == "class" and there.code == "module":
        opening = "the module that defines this class"
    elif basis == "child" and here.code == "module" and there.code == "class":
        opening = "a class of this module"
    elif basis == "similar" and here.within and here.within == there.within:
        opening = "another part of the same topic"
    elif basis == "author" and _adds_to_title(words[0], there.title):
        opening = "the author points here at {words}"
    text = phrase(opening, here.language, words=_quoted(words[:1], here))
    # The title of a page that this one names, or is a part of, says what is there.
    is_told = basis in ("mention", "parent") and not there.code
    return _spaced(text + (_status(here, there) if is_told else _coverage(here, there)))


def _reason_back(basis: Basis, words: Sequence[str], here: Profile, there: Profile) -> str:
    """For the page `here`, on a link that `there` makes to it."""
    if basis in _IN_CODE:
        return _in_code(basis, words, here, there, is_back=True)
    if basis in ("author", "mention"):
        opening = "mentions {words}" if basis == "mention" else "its author points to this page"
        text = phrase(opening, here.language, words=_quoted(words[:1], here))
        return _spaced(text + _status(here, there))
    reverse: dict[Basis, Basis] = {"parent": "child", "child": "parent"}
    return reason_to(reverse.get(basis, basis), words, here, there)


def _in_code(
    basis: Basis, words: Sequence[str], here: Profile, there: Profile, *, is_back: bool
) -> str:
    opening, under = _IN_CODE[basis][is_back], ""
    if basis in ("names", "named"):
        words, under = words[:1], words[1]
    names = [
        code_span(name) for name in words[:_MOST_TERMS] or [(here if is_back else there).title]
    ]
    names += [phrase("more", here.language)] * (len(words) > _MOST_TERMS)
    text = phrase(opening, here.language, words=listed(names, here.language))
    if opening == "mentions {words}" and under:
        return _spaced(text + phrase(" under {words}", here.language, words=_quoted([under], here)))
    return _spaced(text)


def _adds_to_title(label: str, title: str) -> bool:
    key = loose_key(label)
    repeats = key in loose_key(title) or loose_key(title) in key
    return not (repeats or key.isdigit() or size(label) > _LABEL_SIZE)


def _status(here: Profile, there: Profile) -> str:
    return phrase("; superseded, and no longer in force", here.language) * there.is_superseded


def _coverage(here: Profile, there: Profile) -> str:
    """What a reader will find there, beyond what the title says."""
    headings = [text for text in dict.fromkeys(there.headings) if size(text) <= _LABEL_SIZE]
    if there.is_superseded or not headings:
        return _status(here, there)
    return phrase("; covers {words}", here.language, words=_quoted(headings[:2], here))


def _list(terms: Sequence[str], here: Profile) -> str:
    return listed([t if t.startswith("`") else escape(t) for t in terms], here.language)


def _quoted(labels: Sequence[str], here: Profile) -> str:
    return listed([f"“{escape(shorten(text, _LABEL_SIZE))}”" for text in labels], here.language)


def _spaced(reason: str) -> str:
    """Chinese sets Latin words and code off by a space."""
    return re.sub(r"(?<=[了及])(?=[A-Za-z`])", " ", reason)
