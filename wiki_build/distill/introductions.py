"""The writer's introductions to the wiki and to its topics.

Each sentence rests on the openings of some pages, and goes with any of them. An introduction is
asked for again only when most of what it was written from has changed, so an edit asks nothing.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

from msgspec import Struct

from wiki_build.distill import instructions
from wiki_build.distill.judge import Case
from wiki_build.distill.quotes import invents, markdown_of
from wiki_build.distill.replies import ReplyKind, Stored
from wiki_build.hashing import digest_value
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.models.prompt import Prompt, Question, Reading, batches
from wiki_build.pages.rendering.overview import Hub, Member, Opening, Sentence, starts
from wiki_build.text.language import one_line, size

# A smaller wiki is taken in at a glance.
LEAST_MEMBERS = 8
MOST_OF_TOPIC, MOST_OF_WIKI = 30, 20
_MOST_SENTENCES, _MOST_CITES, _SENTENCE_SIZE = 5, 4, 400
BATCH_SIZE, REPLY_SIZE, _ROW_SIZE = 14_000, 520, 12


class Introduction(Struct, frozen=True):
    is_of_wiki: bool
    # The keys of the openings that the writer saw, and of how many pages those were a choice.
    seen: tuple[str, ...]
    count: int
    # Each as Markdown, with the marks of the openings that it rests on.
    sentences: tuple[tuple[str, tuple[str, ...]], ...]

    def is_half_left(self, keys: Collection[str]) -> bool:
        return 2 * sum(key in keys for key in self.seen) >= len(self.seen)

    def fits(self, keys: Collection[str]) -> bool:
        return len(keys) <= 2 * self.count and self.is_half_left(keys)


INTRODUCTIONS = ReplyKind(instructions.INTRODUCE, Introduction, lambda _: [""])


@dataclass(frozen=True)
class Subject:
    """A topic, or the wiki, which has no name."""

    name: str
    is_wiki: bool
    pages: tuple[tuple[str, Opening], ...]
    count: int

    @property
    def key(self) -> str:
        return digest_value([self.is_wiki, [opening.mark for _, opening in self.pages]])[:16]

    @property
    def sources(self) -> tuple[str, ...]:
        return self.pages[0][1].sources[:1]

    @property
    def size(self) -> int:
        return sum(size(title + opening.text) + _ROW_SIZE for title, opening in self.pages)


def offered(
    stored: Sequence[Stored[Introduction]], members: Sequence[Member], *, is_wiki: bool
) -> Iterator[tuple[Sentence, Case]]:
    """What is left of the earliest that fits; or else of the one of which most is left."""
    said = [each.value for each in stored if each.value.is_of_wiki == is_wiki]
    marked = {m.opening.mark: (m, m.opening) for m in (members if said else ()) if m.opening}
    keys = {opening.key for _, opening in marked.values()}

    def left(one: Introduction) -> list[tuple[str, tuple[str, ...]]]:
        return [each for each in one.sentences if all(mark in marked for mark in each[1])]

    fitting = (left(one) for one in said if one.fits(keys))
    best = next(filter(None, fitting), None) or max(map(left, said), key=len, default=[])
    for markdown, marks in best:
        cited = [marked[mark] for mark in marks]
        evidence = tuple(f"{member.card.title}: {opening.text}" for member, opening in cited)
        sources = tuple(dict.fromkeys(s for _, opening in cited for s in opening.sources))
        sentence = Sentence(markdown, tuple(member for member, _ in cited))
        key, text = digest_value([markdown, marks])[:20], plain_text(markdown)
        page = sentence.cites[0].page
        yield sentence, Case(key, "overview's sentence", text, evidence, sources, page)


def unintroduced(stored: Sequence[Stored[Introduction]], hubs: Sequence[Hub]) -> list[Subject]:
    """Pages that the writer has seen under another topic are no news, so a move asks nothing."""
    keys = {m.opening.key for hub in hubs for m in hub.members if m.opening}
    if len(keys) < LEAST_MEMBERS:
        return []
    said = [each.value for each in stored if each.is_current and each.value.is_half_left(keys)]
    seen, due = {key for one in said if not one.is_of_wiki for key in one.seen}, []
    if not any(one.is_of_wiki and one.fits(keys) for one in said):
        largest = sorted(hubs, key=lambda hub: -len(hub.members))
        by_turns = filter(None, chain(*zip_longest(*(hub.ranked for hub in largest))))
        due.append(Subject("", True, _shown([*starts(hubs), *by_turns], MOST_OF_WIKI), len(keys)))
    for hub in hubs if len(hubs) > 1 else ():
        own = {m.opening.key for m in hub.members if m.opening}
        pages = _shown(hub.ranked, MOST_OF_TOPIC)
        is_news = 2 * sum(opening.key not in seen for _, opening in pages) > len(pages) > 1
        if is_news and not any(not one.is_of_wiki and one.fits(own) for one in said):
            due.append(Subject(hub.place.title, False, pages, len(own)))
    return due


def _shown(members: Sequence[Member], most: int) -> tuple[tuple[str, Opening], ...]:
    pages = {m.opening.key: (m.card.title, m.opening) for m in members if m.opening}
    return tuple(islice(pages.values(), most))


class SentenceReply(Struct):
    text: str
    cites: list[int]


class GroupReply(Struct):
    group: int
    sentences: list[SentenceReply]


class IntroductionsReply(Struct):
    groups: list[GroupReply]


@dataclass(frozen=True)
class Introduce(Question[Subject, IntroductionsReply]):
    def make_prompt(self) -> Prompt[IntroductionsReply]:
        groups = [
            {
                "group": number,
                **({"wiki": True} if subject.is_wiki else {"topic": subject.name}),
                "pages": [(n, title, o.text) for n, (title, o) in enumerate(subject.pages, 1)],
            }
            for number, subject in enumerate(self.items, 1)
        ]
        return Prompt(self.instructions, {"groups": groups}, IntroductionsReply)

    def reply_size(self) -> float:
        return REPLY_SIZE * len(self.items)

    def read(self, reply: IntroductionsReply, *, is_retry: bool) -> Reading:
        said, reading = {each.group: each.sentences for each in reply.groups}, Reading()
        for number, subject in enumerate(self.items, 1):
            sentences = tuple(_sound(said.get(number, []), subject))[:_MOST_SENTENCES]
            if not (sentences or is_retry):
                reading.faults[subject.key] = "a group has no sentence that rests on its pages"
                continue
            seen = tuple(opening.key for _, opening in subject.pages)
            sources = (source for _, opening in subject.pages for source in opening.sources)
            value = Introduction(subject.is_wiki, seen, subject.count, sentences)
            reading.records.append(INTRODUCTIONS.record(self.recipe, sources, value))
        return reading


def _sound(said: list[SentenceReply], subject: Subject) -> Iterator[tuple[str, tuple[str, ...]]]:
    pages = dict(enumerate(subject.pages, 1))
    for sentence in said:
        cited = [pages[n] for n in dict.fromkeys(sentence.cites) if n in pages][:_MOST_CITES]
        markdown = markdown_of(one_line(sentence.text))
        evidence = " ".join(f"{title} {opening.text}" for title, opening in cited)
        is_one_line = 0 < size(markdown) <= _SENTENCE_SIZE and "\n" not in markdown
        if cited and is_one_line and not invents(markdown, evidence):
            yield markdown, tuple(opening.mark for _, opening in cited)


def introduction_questions(
    subjects: Sequence[Subject], instructions: str, recipe: str, room: int
) -> list[Introduce]:
    parts = batches(subjects, lambda each: each.size + REPLY_SIZE, min(BATCH_SIZE, room))
    return [Introduce(instructions, recipe, part) for part in parts]
