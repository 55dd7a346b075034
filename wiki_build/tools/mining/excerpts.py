"""An exchange as a section of a note, less what the wiki says already and less the courtesies."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from wiki_build.engine.results import load_result
from wiki_build.ingest.converters.interface import list_item, quote, tables
from wiki_build.models.encoder import encode
from wiki_build.models.local import ENGLISH_MODEL, MULTILINGUAL_MODEL, locate_model
from wiki_build.models.prompt import batches
from wiki_build.models.vectors import Vector, pack, stored_vector, vector_key
from wiki_build.pipeline.notes.markup import code_block, escaped, plain_heading
from wiki_build.pipeline.report import NoProgress, Progress
from wiki_build.pipeline.rules.composing import wording_of
from wiki_build.project import Project
from wiki_build.store.ledger import Ledger
from wiki_build.store.records import Exchange
from wiki_build.text.language import fold, one_line, shorten, size
from wiki_build.text.markup import UNSEEN_BOLD, as_prose, code_span, fenced
from wiki_build.text.numbers import figures_in, numbers_in
from wiki_build.text.sentences import split_sentences
from wiki_build.text.words import commonness, held_by, is_content_word, is_english, stem, words

_PARSER = (
    MarkdownIt("commonmark", {"html": False, "maxNesting": 100})
    .enable("table")
    .disable(["reference", "lheading"])
)
# Chat tools write formulas so, and Markdown would take the backslashes away.
_FORMULA = re.compile(r"(`[^`]*`)|\\\(([^`\n]{1,500}?)\\\)|\\\[(\s[^`]{1,2000}?\s)\\\]")
_COURTESY = re.compile(
    r"\W*(?:(?:ok(?:ay)?|great|perfect|sure|good|got it|now|next|first)\W+)*"
    r"(?:thanks?\b|you(?:'|’| a)re (?:very )?welcome"
    r"|(?:i(?:'|’| a)m )?(?:glad|happy) (?:to|it|that|i)\b"
    r"|let me\b|let['’]s\b|i(?:'|’| wi)ll (?:now |first )?"
    r"(?:check|look|read|search|start|run|take)\b"
    r"|(?:i )?hope (?:this|that|it)\b|feel free\b|good luck|no problem|any ?time\b|have a\b"
    r"|(?:great|good|excellent) question|(?:if you (?:want|like)|if you['’]d like), i can\b)"
    r"|\W*(?:(?:好的?|明白了?|收到|太好了)\W*)*"
    r"(?:谢谢|多谢|感谢|不客气|不用谢|希望(?:这|对|能|以上)|祝你|让我|我先?来?看|如果还有|如有|有问题|还有问题)",
    re.IGNORECASE,
)
_COURTESY_SIZE = 120
# On the Zipf scale. Small talk has no word that is rarer.
_EVERYDAY = 4.9
# How many texts are encoded at once.
_BATCH = 256
_UNRELATED = (
    "The ferry leaves the island at dawn.",
    "Knead the dough until it is smooth.",
    "Interest is paid at the end of each quarter.",
    "A violin has four strings.",
    "Restart the printer after the update.",
    "Owls hunt mice by their sound.",
)
_NEAREST = 6
# A restatement in other words is at least so alike, and has no more than this share of new words.
_RESTATED, _NEW_WORDS = 0.8, 0.5
# On the Zipf scale: a more common word says nothing, and a rarer one is a term and no synonym.
_IDLE, _TERM = 5.6, 3.7
_NEGATION = re.compile(r"\b(?:not|never|no|cannot|without)\b|n['’]t\b|[不没未无别]", re.IGNORECASE)
_OPENER = re.compile(
    r"^(?:yes|no|right|correct|exactly|sure|indeed|remember|是的?|对的?|没错|不是?)[,，:：]\s*",
    re.IGNORECASE,
)
_HEADING_SIZE = 100
# A shorter one, such as "Why?", makes no heading.
_LEAST_QUESTION = 20
_LABEL = re.compile(r"\*\*[^*]+\*\*|.*[:：]", re.DOTALL)


# A message as Markdown that stays in its place. It is parsed, and written anew block by block.
#
# So no fence stays open, no heading cuts the note, and nothing is hidden or links into the wiki.


@dataclass(frozen=True)
class Block:
    markdown: str
    # What a reader sees: each paragraph, item or row, or else each line of code.
    texts: tuple[str, ...]
    is_code: bool = False
    is_heading: bool = False


def blocks_of(message: str) -> list[Block]:
    blocks = []
    try:
        for node in SyntaxTreeNode(_PARSER.parse(message)).children:
            if (markdown := _block(node)).strip():
                is_code = node.type in ("fence", "code_block")
                blocks.append(Block(markdown, tuple(_texts(node)), is_code, node.type == "heading"))
    except RecursionError:
        # Rows of asterisks nest without end, and one message must not stop all mining.
        return [Block(fenced(message), tuple(message.split("\n")), is_code=True)]
    return blocks


def _block(node: SyntaxTreeNode) -> str:
    match node.type:
        case "fence" | "code_block":
            return code_block(node.content, node.info.strip().partition(" ")[0])
        case "heading":
            words = one_line(" ".join(_texts(node)))
            return f"**{escaped(words)}**" if words else ""
        case "paragraph":
            lines = _inline(_parsed(node.children[0])).split("\n")
            return "\n".join(as_prose(line.strip()) for line in lines if line.strip())
        case "blockquote":
            return quote(_blocks(node))
        case "bullet_list" | "ordered_list":
            return "\n".join(_items(node))
        case "table":
            header, *rows = ([_inline(cell) for cell in row] for row in _rows(node))
            return "\n\n".join(table for _, table in tables(header, rows or [[]]))
    return ""


def _blocks(node: SyntaxTreeNode) -> str:
    text = ""
    for child in node.children:
        if block := _block(child):
            # A blank line before a nested list would loosen the whole.
            is_tight = node.type == "list_item" and child.type == "bullet_list"
            text += ("\n" if is_tight else "\n\n") * bool(text) + block
    return text


def _items(node: SyntaxTreeNode) -> Iterator[str]:
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1)) % 10**8):
        marker = "- " if node.type == "bullet_list" else f"{number}. "
        if text := _blocks(item):
            yield list_item(marker, text)


def _rows(table: SyntaxTreeNode) -> list[list[SyntaxTreeNode]]:
    rows = (row for part in table.children for row in part.children)
    return [[_parsed(cell.children[0]) for cell in row.children] for row in rows]


def _parsed(inline: SyntaxTreeNode) -> SyntaxTreeNode:
    source = _FORMULA.sub(lambda m: m[1] or code_span((m[2] or m[3]).strip()), inline.content)
    if source == inline.content:
        return inline
    return SyntaxTreeNode(_PARSER.parseInline(source)).children[0]


def _inline(node: SyntaxTreeNode) -> str:
    # A `!` before a link would make an image of it.
    parts = [*map(_inline, node.children), ""]
    inner = "".join(
        f"{part[:-1]}\\!" if part.endswith("!") and after.startswith("[") else part
        for part, after in pairwise(parts)
    )
    match node.type:
        case "text" | "text_special":
            return escaped(UNSEEN_BOLD.sub(r"\1", node.content))
        case "code_inline":
            return code_span(node.content)
        case "softbreak" | "hardbreak":
            return "\n"
        case "strong" | "em":
            return f"{node.markup}{inner}{node.markup}"
        case "link" if re.match("https?://", target := str(node.attrs["href"])):
            return f"[{inner}](<{target}>)"
    # An image is not fetched, and a link to a file of the chat would lead nowhere.
    return inner


def _texts(node: SyntaxTreeNode) -> Iterator[str]:
    if node.type in ("fence", "code_block"):
        yield from node.content.split("\n")
    elif node.type == "table":
        header, *rows = ([_plain(cell) for cell in row] for row in _rows(node))
        for row in rows or [[""] * len(header)]:
            yield ", ".join(f"{name}: {cell}" for name, cell in zip(header, row, strict=False))
    elif node.type == "inline":
        yield one_line(_plain(node))
    else:
        for child in node.children:
            yield from _texts(child)


def _plain(node: SyntaxTreeNode) -> str:
    if node.type.endswith("break"):
        return "\n"
    if node.type in ("text", "text_special", "code_inline"):
        return UNSEEN_BOLD.sub(r"\1", node.content)
    return "".join(map(_plain, node.children))


# Telling the sentences of a chat that state something from those that only keep it going.


def is_question(sentence: str) -> bool:
    return sentence.rstrip("\"'”’)） ").endswith(("?", "？", "吗", "呢"))


def is_courtesy(sentence: str) -> bool:
    """One that runs on may state something too: "Thanks, we set it to 60."."""
    is_brief = size(sentence) <= _COURTESY_SIZE and not figures_in(sentence)
    return is_brief and _COURTESY.match(sentence) is not None


def statements_in(text: str) -> list[str]:
    return [sentence for sentence in split_sentences(text) if _is_statement(sentence)]


def _is_statement(sentence: str) -> bool:
    has_figure = bool(figures_in(sentence))
    # "We raised it to 60, is that safe?" states something, and "Is it 60?" does not.
    if is_courtesy(sentence) or (
        is_question(sentence) and not re.search(r"\d.*(?:, |[，;；])", sentence[:500])
    ):
        return False
    content = [word for word in words(sentence) if is_content_word(word)]
    return has_figure or (len(content) >= 3 and min(map(commonness, content)) < _EVERYDAY)


# The vectors of chats' words, from the wiki's embedding model.


def model_for(project: Project, ledger: Ledger, texts: Iterable[str]) -> str:
    """The wiki's, unless that knows only English and some chat is in another language."""
    named = project.settings.embedding.model
    model = (ledger.published().model or ENGLISH_MODEL) if named == "auto" else named
    is_enough = model != ENGLISH_MODEL or all(map(is_english, texts))
    return model if is_enough else MULTILINGUAL_MODEL


class Embedder:
    def __init__(self, project: Project, ledger: Ledger, model: str, progress: Progress) -> None:
        self._ledger, self._model, self._progress = ledger, model, progress
        self._location = locate_model(model, project.root)

    def store(self, texts: Iterable[str]) -> None:
        """Committed batch by batch, so that no later run embeds them again."""
        keys = {vector_key(self._model, text): text for text in texts}
        missing = [key for key in keys if key not in self._ledger.vectors]
        # Texts of like length in a batch need little padding.
        missing.sort(key=lambda key: len(keys[key]))
        self._progress.stage("Embedding chats", len(missing))
        for batch in batches(missing, lambda _: 1, _BATCH):
            vectors = self.encode([keys[key] for key in batch])
            with self._ledger.transaction():
                self._ledger.vectors.put(dict(zip(batch, map(pack, vectors), strict=True)))
            self._progress.advance(len(batch))

    def mean(self, texts: Sequence[str]) -> Vector:
        """Of texts that are stored."""
        rows = (self._ledger.vectors.get(vector_key(self._model, text)) or b"" for text in texts)
        total = np.sum([np.frombuffer(row, "<f2") for row in rows], axis=0, dtype=np.float32)
        return np.asarray(total / (np.linalg.norm(total) or 1), np.float32)

    def encode(self, texts: Sequence[str]) -> Vector:
        """Without storing them."""
        return encode(self._location, texts)

    def cosine_for(self, likeness: float) -> float:
        """Likeness runs from 0 for unrelated texts, to which some models give a cosine of 0.7."""
        return self._floor + likeness * (1 - self._floor)

    @cached_property
    def _floor(self) -> float:
        if self._model in (ENGLISH_MODEL, MULTILINGUAL_MODEL):
            return 0
        self.store(_UNRELATED)
        vectors = np.array([self.mean([text]) for text in _UNRELATED])
        return max(0, float(np.median((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)])))


# Whether the published wiki says a thing already. In doubt it does not, so no fact is lost.


class _Passage(NamedTuple):
    text: str
    # Its page's title and headings, whose words a sentence may leave out.
    context: str


class Knowledge:
    def __init__(self, project: Project, ledger: Ledger) -> None:
        model = ledger.published().model
        self._embedder = Embedder(project, ledger, model, NoProgress())
        self._passages: list[_Passage] = []
        self._code: set[str] = set()
        vectors = []
        with ledger.transaction():
            for wording in (load_result(ledger, wording_of, page) for page in ledger.pages.all()):
                names = [wording.title, wording.context, *wording.aliases]
                context = " ".join([*names, *wording.texts("heading")])
                self._code.update(map(str.strip, "\n".join(wording.texts("code")).split("\n")))
                for text in wording.texts("prose"):
                    if (vector := stored_vector(ledger, model, text)) is not None:
                        self._passages.append(_Passage(text, context))
                        vectors.append(vector)
        self._vectors = np.array(vectors, np.float32)

    def has_code(self, lines: Iterable[str]) -> bool:
        return all(line.strip() in self._code for line in lines if line.strip())

    def known_among(self, statements: Iterable[str]) -> set[str]:
        asked, known = dict.fromkeys(statements if self._passages else ()), set()
        for batch in batches(asked, lambda _: 1, _BATCH):
            doubtful = []
            for statement, vector in zip(batch, self._embedder.encode(batch), strict=True):
                nearest = np.argsort(-(self._vectors @ vector))[:_NEAREST]
                sayings = list(_sayings(statement, [self._passages[n] for n in nearest]))
                if any(is_certain for _, is_certain in sayings):
                    known.add(statement)
                else:
                    doubtful += [(statement, vector, sentence) for sentence, _ in sayings]
            theirs = self._embedder.encode([each[2] for each in doubtful]) if doubtful else ()
            for (statement, vector, _), other in zip(doubtful, theirs, strict=True):
                if vector @ other >= self._embedder.cosine_for(_RESTATED):
                    known.add(statement)
        return known


def _sayings(statement: str, passages: Sequence[_Passage]) -> Iterable[tuple[str, bool]]:
    """The sentences that may say it, each with whether its words alone prove that."""
    statement = _OPENER.sub("", statement)
    own, numbers = _telling_words(statement), _numbers(statement)
    for passage in passages:
        # Short list items share a passage, with semicolons between them.
        sentences = [part for s in split_sentences(passage.text) for part in s.split("; ")]
        holds = [held_by(sentence, own) for sentence in sentences]
        if not any(holds):
            continue
        best = max(
            range(len(holds)), key=lambda n: (len(holds[n]), numbers <= numbers_in(sentences[n]))
        )
        # A statement may join a sentence with its neighbour.
        near = range(max(0, best - 1), min(len(holds), best + 2))
        sentence = " ".join(sentences[n] for n in near if n == best or holds[n] - holds[best])
        is_denied = bool(_NEGATION.search(statement)) != bool(_NEGATION.search(sentence))
        if is_denied or not numbers <= numbers_in(sentence):
            continue
        new = own.keys() - held_by(f"{sentence} {passage.context}", own)
        if not new:
            yield sentence, True
        elif _may_be_rewording(statement, sentence, [own[each] for each in new], len(own)):
            yield sentence, False


def _may_be_rewording(statement: str, sentence: str, new: list[str], count: int) -> bool:
    if len(new) > _NEW_WORDS * count:
        return False
    if any(commonness(w) < _TERM or (w != fold(w) and not statement.startswith(w)) for w in new):
        return False
    # One word in another's place, as "steel" for "brass", barely moves a vector.
    theirs = _telling_words(sentence)
    return not (len(new) == 1 and len(theirs) - len(held_by(statement, theirs)) == 1)


def _telling_words(text: str) -> dict[str, str]:
    """By stem. Numbers are compared apart, however they are spelt."""
    found = (word for word in words(text) if commonness(word) < _IDLE and not _is_number(word))
    return {stem(word): word for word in found}


def _is_number(word: str) -> bool:
    return word.isdigit() or (bool(numbers_in(word)) and not figures_in(word))


def _numbers(text: str) -> set[object]:
    """A spelt "one" is more often an article."""
    return {number for number in numbers_in(text) if number != 1} | set(figures_in(text))


# The sections of a note.


@dataclass(frozen=True)
class _Part:
    block: Block
    is_person: bool

    @cached_property
    def statements(self) -> list[str]:
        is_prose = not (self.block.is_code or self.block.is_heading)
        return [each for text in self.block.texts for each in statements_in(text) if is_prose]

    @cached_property
    def sentences(self) -> list[str]:
        texts = () if self.block.is_code else self.block.texts
        return [sentence for text in texts for sentence in split_sentences(text)]


def sections_of(exchanges: Sequence[Exchange], knowledge: Knowledge) -> list[str]:
    """Only of those that have something new."""
    parsed = [_parts(exchange) for exchange in exchanges]
    known = knowledge.known_among(s for parts in parsed for p in parts for s in p.statements)

    def is_new(part: _Part) -> bool:
        if part.block.is_code:
            # What a person pastes is the problem, and the reply has the lesson.
            return not (part.is_person or knowledge.has_code(part.block.texts))
        return not known.issuperset(part.statements)

    sections = (_section(parts, known) for parts in parsed if any(map(is_new, parts)))
    return list(dict.fromkeys(sections))


def _parts(exchange: Exchange) -> list[_Part]:
    return [
        *(_Part(block, True) for block in blocks_of(exchange.question)),
        *(_Part(block, False) for answer in exchange.answers for block in blocks_of(answer)),
    ]


def _section(parts: Sequence[_Part], known: set[str]) -> str:
    asked = [part for part in parts if part.is_person]
    sentences = [s for part in asked or parts for s in part.sentences if not is_courtesy(s)]
    whole = one_line("\n".join(sentences))
    # A short message is its own heading. But that is not cited, as a person's figure must be.
    is_short = len(asked) == 1 and 0 < size(whole) <= _HEADING_SIZE
    if is_short and not any(map(figures_in, asked[0].statements)):
        opening = [plain_heading(2, whole)]
    else:
        questions = (s for s in sentences if is_question(s) and size(s) >= _LEAST_QUESTION)
        title = shorten(next(questions, sentences[0] if sentences else "…"), _HEADING_SIZE)
        question = "\n\n".join(part.block.markdown for part in asked)
        opening = [plain_heading(2, title), *[quote(question)] * bool(asked)]
    return "\n\n".join([*opening, *_replies(parts[len(asked) :], known)])


def _replies(parts: Sequence[_Part], known: set[str]) -> Iterator[str]:
    waiting = ""
    for part in parts:
        # A label goes with what it introduces, and is left out with it.
        is_label = part.block.is_heading or _LABEL.fullmatch(part.block.markdown)
        if _is_idle(part):
            continue
        if is_label and known.issuperset(part.statements):
            waiting += f"{part.block.markdown}\n\n"
        elif part.statements and known.issuperset(part.statements):
            waiting = ""
        else:
            yield waiting + part.block.markdown
            waiting = ""


def _is_idle(part: _Part) -> bool:
    """Such as "Let me look at that file." or "Shall I go on?"."""
    is_paragraph = len(part.block.texts) == 1 and not (part.block.is_code or part.block.is_heading)
    is_talk = any(is_courtesy(each) or is_question(each) for each in part.sentences)
    return is_paragraph and is_talk and not part.statements
