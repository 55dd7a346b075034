"""A model's words beside the text that they rest on."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from unicodedata import normalize

from wiki_build.ingest.parsing.draft import Span
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.text.language import CONTROL, UNSPACED, fold, has_unspaced_script, one_line, shorten
from wiki_build.text.links import without_links
from wiki_build.text.markup import LOWERED, RAISED, as_prose, escape, struck_spans
from wiki_build.text.numbers import figures_in, numbers_in, turns_a_sign
from wiki_build.text.words import is_content_word, stem, words

_SHIFTED = RAISED + LOWERED
_TOKEN = re.compile(
    rf"[{UNSPACED}]|(?:(?=\w)[{_SHIFTED}])+"
    rf"|(?:[^\W_{UNSPACED}{_SHIFTED}][\u0300-\u036f]*)+(?:\+\+|#(?!\w))?"
)
_GAP = re.compile(r"…+|\.{3,}")
_OPENS = re.compile(r"(?:[`*_\[(<\"'“‘（《「$€£¥#@/~+−-]|(?<!\S)\.)*\Z")
_CLOSES = re.compile(r"(?:\]\([^\s)]*\)|</su[pb]>|[`*_\])>\"'”’）》」%°+#.!?。！？])*")
_LITERAL = re.compile(
    r"(?P<fence>^(?P<ticks>`{3,})[\w+-]*\n.*?\n(?P=ticks)[ \t]*$)"
    r"|(?P<code>(?<![`\\])(?P<tick>`+)(?!`)[^\n]+?(?<!`)(?P=tick)(?!`))"
    # Brackets with a backslash are as often just brackets, so there must be a sign of a formula.
    r"|(?:(?<![A-Za-z0-9])\\\[(?=(?:(?!\\\]).)*?(?:[\^={]|\\[a-z]))|(?<!\\)\$\$)(?P<display>[^$`]+?)(?:\\\]|\$\$)"
    r"|(?:\\\(|(?<!\\)\$(?=[^\s\d]))(?P<inline>[^$`\n]+?)(?:\\\)|(?<=\S)\$(?!\d))",
    re.DOTALL | re.MULTILINE,
)
_EMPHASIS = re.compile(r"(?<![\w*])(\*{1,2})(?=[^\s*])([^*]+)(?<=\S)\1(?![A-Za-z0-9*])")
_ITALIC = re.compile(r"(?<![A-Za-z0-9_])_(?=[^\s_])(.+?)(?<=[^\s_])_(?![A-Za-z0-9_])")
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])")
# While markup is taken out, an escaped mark hides among the private characters.
_HIDDEN = 0xF0000
_NAME_SIZE = 120
_ADDRESS = re.compile(r"(?:https?://|www\.)[\w.-]*\w", re.ASCII)
_FENCED = re.compile(r"```.*\n((?s:.*?))\n```")


# Finding a model's quote in a text. Only words count, so what is published is the text's own.


def find_quote(quote: str, text: str) -> Span | None:
    """An ellipsis stands for any words. The span takes in the marks that cling to its ends."""
    tokens = list(_TOKEN.finditer(text))
    found = [fold(token[0]) for token in tokens]
    pieces = [words for piece in _GAP.split(quote) if (words := tokens_of(piece))]
    firsts, end = [], 0
    for piece in pieces:
        first = _index(found, piece, end, len(found))
        if first is None:
            return None
        firsts.append(first)
        end = first + len(piece)
    if not pieces:
        return None
    # The opening words may stand several times before the rest; the nearest is the one meant.
    first, limit = firsts[0], firsts[1] if len(firsts) > 1 else 0
    while (later := _index(found, pieces[0], first + 1, limit)) is not None:
        first = later
    return _with_marks(text, tokens[first].start(), tokens[end - 1].end())


def span_in_source(span: Span, visible: str, raw: str) -> tuple[Span, Span]:
    """The span of the text as a reader sees it, and where it stands among links, tags and comments.

    It is cut to the words that the source has, which leaves out a label that we put before them.
    """
    seen, written = list(_TOKEN.finditer(visible)), list(_TOKEN.finditer(raw))
    inside = [i for i, token in enumerate(seen) if span[0] <= token.start() < span[1]]
    struck = struck_spans(raw)
    written = [t for t in written if not any(start <= t.start() < end for start, end in struck)]
    ours, theirs = ([normalize("NFKC", token[0]) for token in each] for each in (seen, written))
    place = {i: i for i in inside}
    if ours != theirs:
        runs = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
        place = {run.a + i: run.b + i for run in runs for i in range(run.size)}
    if not (found := [i for i in inside if i in place]):
        return span, (0, len(raw))
    if found[0] != inside[0]:
        span = _with_marks(visible, seen[found[0]].start(), span[1])[0], span[1]
    return span, _with_marks(raw, written[place[found[0]]].start(), written[place[found[-1]]].end())


def has_same_words(one: str, other: str) -> bool:
    return tokens_of(one) == tokens_of(other)


def tokens_of(text: str) -> list[str]:
    return [fold(token) for token in _TOKEN.findall(text)]


def _index(words: list[str], piece: list[str], start: int, end: int) -> int | None:
    places = range(start, end - len(piece) + 1)
    return next(
        (i for i in places if words[i] == piece[0] and words[i : i + len(piece)] == piece), None
    )


def _with_marks(text: str, start: int, end: int) -> Span:
    opening, closing = _OPENS.search(text, max(0, start - 8), start), _CLOSES.match(text, end)
    assert opening and closing
    return opening.start(), closing.end()


# A model's words, made safe for a page. Links, headings and HTML are for code to write.


def markdown_of(text: str, *, is_escaped: bool = False) -> str:
    """Code and formulas are kept, and all else is text. Only a fence makes it several lines.

    In text that `is_escaped` already, a backslash before a bracket begins no formula.
    """
    text = without_controls(text)
    paragraphs, line, position = [], "", 0
    for match in _LITERAL.finditer(text):
        if is_escaped and match[0].startswith("\\"):
            continue
        line += _escaped(text[position : match.start()])
        position = match.end()
        if match["fence"] and match["fence"].count(match["ticks"]) == 2:
            paragraphs += [_paragraph(line), match["fence"]]
            line = ""
        elif formula := match["display"] or match["inline"]:
            marks = "$$" if match["display"] else "$"
            # A reader that knows no formulas must find neither a tag nor a link in one.
            line += marks + re.sub(r"<(?=\S)|\](?=[(\[])", r"\g<0> ", formula.strip()) + marks
        else:
            line += match["code"] or _escaped(match[0])
    paragraphs.append(_paragraph(line + _escaped(text[position:])))
    return "\n\n".join(filter(None, paragraphs))


def literal_markdown(text: str) -> str:
    """A source's visible words as a paragraph."""
    return _paragraph(escape(without_controls(text)))


def without_controls(text: str) -> str:
    return CONTROL.sub("", text)


def plain_line(text: str, limit: int = _NAME_SIZE) -> str:
    """For a title, a tag or a summary, which is escaped where it is used."""
    # A weak model copies a heading with its marks.
    return shorten(plain_text(markdown_of(re.sub(r"^#+ ", "", one_line(text)))), limit)


def _escaped(text: str) -> str:
    text = _ESCAPED.sub(lambda match: chr(_HIDDEN + ord(match[1])), text)
    text = _EMPHASIS.sub(r"\2", without_links(text))
    return escape(_ITALIC.sub(r"\1", text).translate({_HIDDEN + code: code for code in range(128)}))


def _paragraph(line: str) -> str:
    return as_prose(one_line(line))


# What a model's words took from a text, so that they can go when the text no longer has it.


class Text:
    """A phrase is its stems with spaces between them; each Chinese character is one."""

    def __init__(self, text: str) -> None:
        self._stems = f" {_phrase(tokens_of(text))} "

    def has(self, phrase: str) -> bool:
        return f" {phrase} " in self._stems

    def has_all(self, phrases: Iterable[str]) -> bool:
        return all(map(self.has, phrases))


def runs_from(headings: str, said: str) -> set[str]:
    """The longest runs of words that both have. As a run, "Plan A" differs from "Plan B"."""
    theirs, runs = Text(said), set()
    for tokens in map(tokens_of, headings.splitlines()):
        end = 0
        for start in range(len(tokens)):
            reached = end = max(end, start)
            while end < len(tokens) and theirs.has(_phrase(tokens[start : end + 1])):
                end += 1
            if end > reached and _is_telling(tokens[start:end]):
                runs.add(_phrase(tokens[start:end]))
    return runs


def words_from(text: Text, said: str) -> set[str]:
    phrases = (_phrase(tokens_of(word)) for word in words(said) if is_content_word(word))
    return set(filter(text.has, phrases))


def invents(said: str, evidence: str) -> bool:
    """Whether it has a figure, a web address or a block of code that its evidence lacks."""
    if not figures_in(said) <= numbers_in(evidence) or turns_a_sign(said, evidence):
        return True
    # A host's name must end where the evidence's does: example.co is not example.com.
    hosts = (rf"(?a){re.escape(address)}(?![\w-]|\.\w)" for address in _ADDRESS.findall(said))
    has_own_code = any(code.strip() not in evidence for code in _FENCED.findall(said))
    return has_own_code or not all(re.search(host, evidence) for host in hosts)


def _phrase(tokens: Iterable[str]) -> str:
    return " ".join(map(stem, tokens))


def _is_telling(run: list[str]) -> bool:
    if has_unspaced_script(run[0]):
        return len(run) > 1
    # "Of the" says nothing, and "Plan A" does.
    return any(map(is_content_word, run)) or (len(run) > 1 and len(run[-1]) == 1)
