"""A snapshot that has nothing but what one scope may read, so that its readers need not check.

The wiki itself puts words of other files into some notes. These are hidden with those files.
"""

import copy
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

from msgspec.structs import replace

from wiki_build.answering.scope import Scope
from wiki_build.answering.scoped_files import ScopedPage, listing
from wiki_build.answering.snapshot import Snapshot
from wiki_build.engine.rules import Rule
from wiki_build.errors import NotFoundError
from wiki_build.ingest.paths import is_decision, is_filed_answer
from wiki_build.links.selection import LinkSet
from wiki_build.pages.editing.overlay import PageText
from wiki_build.pages.naming import as_tag, slug
from wiki_build.pages.outline import Heading, categories
from wiki_build.pages.rendering.page import Card, Related
from wiki_build.pipeline.notes.answers import FiledAnswer, NotAnAnswerError, read_answer
from wiki_build.pipeline.notes.decisions import CONCERNS, SUPERSEDED_ON, SUPERSEDES
from wiki_build.pipeline.rules.composing import card_of, claims_of, profile_of, wording_of
from wiki_build.pipeline.rules.filing import filing_of
from wiki_build.pipeline.rules.linking import links_of
from wiki_build.pipeline.rules.reading import division_of, document_of, findings_of, outline_of
from wiki_build.pipeline.rules.rendering import listing_of, page_of, related_of
from wiki_build.pipeline.rules.similarity import embedding_of, neighbours_of
from wiki_build.project import WIKI_FOLDER
from wiki_build.store.ledger import Ledger, Rows
from wiki_build.store.records import Generation, PageRecord, Problem
from wiki_build.text.links import file_links, path_from
from wiki_build.text.markup import loose_key
from wiki_build.text.phrases import GENERAL, openings_of, phrase

T = TypeVar("T")
# A result of these kinds is made from its own page or source alone.
_OWN = (
    document_of, division_of, findings_of, outline_of, filing_of,
    claims_of, wording_of, profile_of, embedding_of
)  # fmt: skip
_POINTERS = openings_of(CONCERNS, SUPERSEDES, SUPERSEDED_ON)


def limited(whole: Snapshot, scope: Scope) -> Snapshot:
    """Made once for each generation and set of folders."""
    return whole if scope.folders is None else whole.derived(ScopedSnapshot, Scope(scope.folders))


def without_questions(whole: Snapshot, scope: Scope) -> Snapshot:
    """As `limited`, and without filed answers, each of which shows what somebody asked."""
    if any(map(is_filed_answer, whole.source_ids)):
        return ScopedSnapshot(whole, scope, with_answers=False)
    return limited(whole, scope)


class ScopedSnapshot(Snapshot):
    def __init__(self, whole: Snapshot, scope: Scope, with_answers: bool = True) -> None:
        self._whole, self._visible = whole, _Visible(whole, scope, with_answers)
        super().__init__(whole.project, _ledger_of(whole, self._visible))
        self.scope, self.generation = scope, self._generation(whole.generation)

    @property
    def whole(self) -> Snapshot:
        return self._whole

    def value(self, kind: Rule[T], item: str) -> T:
        if kind.key(item) not in self._values:
            self._values[kind.key(item)] = self._shown(kind, item)
        return cast(T, self._values[kind.key(item)])

    def values(self, kind: Rule[T], items: Iterable[str]) -> dict[str, T]:
        return {item: self.value(kind, item) for item in self._whole.values(kind, items)}

    def source_path(self, source: str) -> str:
        """A page that is shown may cite a filed answer whose note is not."""
        return self._whole.source_path(source)

    def _shown(self, kind: Rule[Any], item: str) -> object:
        """A kind of result that nobody has thought about here is an error, and no leak."""
        if kind is listing_of:
            return listing(self, item)
        if item not in self.pages and item not in self._visible.cited_sources:
            raise NotFoundError("There is no such page or source.")
        if kind is page_of:
            # Without its warnings, which may name other files, and its note, with what was struck.
            return PageText(ScopedPage(self, item, self._visible.hidden_decisions).text(), ())
        value = self._whole.value(kind, item)
        if kind is claims_of and not self._visible.with_answers:
            return replace(value, claims=tuple(c for c in value.claims if not c.filed))
        if kind in _OWN:
            return value
        if kind is card_of:
            return self._card(item, value)
        if kind is neighbours_of:
            return replace(value, scores=tuple(s for s in value.scores if s[0] in self.pages))
        if kind is links_of:
            return LinkSet(
                tuple(link for link in value.links if link.to in self.pages),
                tuple(page for page in value.spare if page in self.pages),
                tuple(link for link in value.waiting if link.to in self.pages),
                tuple(page for page in value.unexplained if page in self.pages),
            )
        if kind is related_of:
            return Related(
                tuple(other for other in value.links if other.path in self.ids),
                tuple(other for other in value.linked_from if other.path in self.ids),
                value.successors and tuple(s for s in value.successors if s.path in self.ids),
            )
        raise KeyError(kind.name)

    def _card(self, page: str, card: Card) -> Card:
        """A chapter's title or a writer's choice can bring its category from a hidden page."""
        whole = self._whole
        if not self._visible.with_answers and any(map(is_filed_answer, card.sources)):
            claims = self.value(claims_of, page).compiled
            cited = {whole.pages[page].source, *(claim.source for claim in claims)}
            paths = set(map(self.source_path, cited))
            card = replace(card, sources=tuple(path for path in card.sources if path in paths))
        if (
            loose_key(card.category) not in self._hidden_names
            or whole.pages[page].origin == "person"
        ):
            return card
        if (note := whole.value(page_of, page).note) and note.category:
            return card
        general = phrase(GENERAL, whole.with_words(whole.value(wording_of, page).language))
        # A page without tags gets one from its category.
        tags = tuple(tag for tag in card.tags if tag != as_tag(slug(card.category)))
        return replace(card, category=general, tags=tags)

    @cached_property
    def _hidden_names(self) -> set[str]:
        """Hidden pages' titles and categories, but for those that the shown sources give too."""
        whole = self._whole
        hidden = (card for page, card in whole.cards.items() if page not in self.pages)
        names = {loose_key(name) for card in hidden for name in (card.category, card.title)}
        paths = {s: self._visible.paths[s] for page in self.pages.values() for s in page.sources}
        own = categories({p: Heading.of(p, whole.value(outline_of, s)) for s, p in paths.items()})
        return names - set(map(loose_key, (*own.values(), GENERAL, phrase(GENERAL, "zh"))))

    def _generation(self, whole: Generation) -> Generation:
        """Without the build's remarks, which may name any page."""
        has_passages = any(self._whole.value(wording_of, p).passages for p in self.pages)
        return Generation(
            number=whole.number,
            time=whole.time,
            search_version=whole.search_version if has_passages else 0,
            page_count=len(self.pages),
            source_folders=whole.source_folders,
            chosen_model=whole.chosen_model,
            model=whole.model,
            held=tuple(Problem(p.path, "held") for p in whole.held if p.path in self.ids),
        )


class _Visible:
    """Which of a snapshot's pages and sources a scope shows."""

    def __init__(self, whole: Snapshot, scope: Scope, with_answers: bool) -> None:
        self.whole, self.scope, self.with_answers = whole, scope, with_answers
        # By id, also of those that are gone.
        self.paths = {source: record.path for source, record in whole.ledger.sources.all().items()}
        texts = whole.ledger.texts
        self._answers = {
            source: _filed_answer(texts.get(source) or "")
            for source, path in self.paths.items()
            if is_filed_answer(path)
        }
        decisions = {p: texts.get(s) or "" for s, p in self.paths.items() if is_decision(p)}
        self.hidden_decisions = hidden_decisions(decisions, scope)
        self.pages = self._pages()
        hidden = [record for page, record in whole.pages.items() if page not in self.pages]
        shown = {source for page in self.pages for source in whole.pages[page].sources}
        only_shown = shown.difference(*(record.sources for record in hidden))
        self.sources = {
            source
            for source, path in self.paths.items()
            if scope.allows(path) and path not in self.hidden_decisions
            if source not in self._answers or (source in only_shown and self._shows_host(source))
        }
        if not with_answers:
            self.sources -= self._answers.keys()
        self.cited_sources = self.sources | shown

    def _pages(self) -> frozenset[str]:
        """The parts of a long distilled page have their titles and aliases from all its sources."""
        wholes: dict[tuple[str, ...], list[PageRecord]] = defaultdict(list)
        for page, record in self.whole.pages.items():
            is_part = record.is_distilled and record.sources
            wholes[record.place[:1] if is_part else (page,)].append(record)
        shown = (records for records in wholes.values() if all(map(self._allows, records)))
        return frozenset(record.id for records in shown for record in records)

    def _allows(self, record: PageRecord) -> bool:
        """A page that has outlived its sources has none to be judged by, and so is hidden."""
        if record.origin == "person":
            return self.scope.allows(f"{WIKI_FOLDER}/{record.path}")
        if record.source in self._answers and not self.with_answers:
            return False
        paths = [self.paths[source] for source in record.sources]
        # A stale answer no longer cites what has changed, and is still about it.
        answers = (self._answers[source] for source in record.sources if source in self._answers)
        premises = (premise for answer in answers for premise in answer.premises)
        paths += [self.paths.get(p.source_id, p.source) for p in premises if not p.is_forgotten]
        return self.scope.allows_page(paths) and self.hidden_decisions.isdisjoint(paths)

    def _shows_host(self, note: str) -> bool:
        """A note keeps the name of the page that it was added to, also when that has gone."""
        answer = self._answers[note]
        return (
            not answer.page
            or answer.page_id in self.pages
            or (self.whole.ids.get(answer.page) in self.pages)
        )


def hidden_decisions(notes: Mapping[str, str], scope: Scope) -> set[str]:
    """Of texts by path. Each has the titles of what it concerns, reverses or is reversed by."""
    named = {path: _named_by(path, text) for path, text in notes.items()}
    hidden = {path for path in notes if not all(map(scope.allows, (path, *named[path])))}
    while more := {path for path in notes.keys() - hidden if named[path] & hidden}:
        hidden |= more
    return hidden


def _filed_answer(text: str) -> FiledAnswer:
    """One that cannot be read is on no page."""
    with suppress(NotAnAnswerError):
        return read_answer(text)
    return FiledAnswer()


def _named_by(path: str, text: str) -> set[str]:
    lines = (line for line in text.splitlines() if line.startswith(_POINTERS))
    links = (link for line in lines for link in file_links(line, in_code_too=True))
    return {path_from(path, link.name) for link in links if not link.is_wikilink}


def _ledger_of(whole: Snapshot, visible: _Visible) -> Ledger:
    """Without the rows of what is hidden. Vectors are by text and decisions by id, so they stay."""
    keys = {"sources": visible.sources, "texts": visible.sources, "pages": visible.pages}
    ledger = copy.copy(whole.ledger)
    for name, rows in vars(whole.ledger).items():
        if isinstance(rows, Rows) and name not in ("generations", "vectors", "decisions"):
            setattr(ledger, name, _Among(rows, keys.get(name, ())))
    return ledger


class _Among(Generic[T]):
    """The reading half of `Rows`."""

    def __init__(self, rows: Rows[T], keys: Collection[str]) -> None:
        self._rows, self._keys = rows, keys

    def get(self, key: str) -> T | None:
        return self._rows.get(key) if key in self._keys else None

    def all(self) -> dict[str, T]:
        rows = self._rows.all() if self._keys else {}
        return {key: value for key, value in rows.items() if key in self._keys}

    def keys(self) -> list[str]:
        return sorted(key for key in self._keys if key in self._rows)

    def __contains__(self, key: str) -> bool:
        return key in self._keys and key in self._rows
