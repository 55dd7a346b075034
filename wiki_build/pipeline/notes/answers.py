"""The note of a filed answer: a question, statements, and the passages that they rest on.

The front matter lists the `premises`, each with its `source` and `passage`. The question is the
heading, and each statement below it ends in the numbers of its premises, as in `[1]`.
"""

import re
from collections.abc import Collection, Iterator

import msgspec
from msgspec import Struct

from wiki_build.hashing import digest_value
from wiki_build.ingest.converters.interface import heading
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.text.front_matter import (
    NotYamlError,
    dump_fields,
    load_fields,
    split_front_matter,
    with_front_matter,
)
from wiki_build.text.language import one_line

_MARKS = re.compile(r"\s*((?:(?<!\\)\[\d{1,4}\])+)\Z")
_FORGOTTEN, PRIVATE = "(forgotten)", "(private)"
_FENCE = re.compile(r"`{3,}")


class NotAnAnswerError(Exception):
    """The message says what the note lacks."""


class Premise(Struct, frozen=True, omit_defaults=True):
    source: str
    # As a reader sees it. It is found again by these words, wherever they have moved.
    passage: str
    # Which follows the source through a move.
    source_id: str = ""
    # Whether it was a superseded decision already.
    superseded: bool = False

    @property
    def is_forgotten(self) -> bool:
        return self.source in (_FORGOTTEN, PRIVATE)


class Said(Struct, frozen=True):
    markdown: str
    # From 1.
    premises: tuple[int, ...]
    lines: tuple[int, int] = (0, 0)


class FiledAnswer(Struct, frozen=True, kw_only=True):
    question: str = ""
    question_line: int = 0
    statements: tuple[Said, ...] = ()
    filed: str = ""
    # Of a page of its own.
    title: str = ""
    type: str = "synthesis"
    # Or the page that it is added to.
    page: str = ""
    page_id: str = ""
    premises: tuple[Premise, ...] = ()
    # What `content_hash` was when it was filed.
    hash: str = ""

    @property
    def content_hash(self) -> str:
        said = [(each.markdown, each.premises) for each in self.statements]
        return digest_value([self.question, said])[:12]


def answer_note(answer: FiledAnswer) -> str:
    names = ("type", "title", "filed", "page", "page_id", "hash", "premises")
    fields = {name: msgspec.to_builtins(getattr(answer, name)) for name in names}
    fields = {name: list(v) if name == "premises" else v for name, v in fields.items() if v}
    body = "\n\n".join([heading(1, answer.question), *map(_with_marks, answer.statements)])
    return with_front_matter(dump_fields(fields, quickly=True), f"\n{body}\n")


def read_answer(text: str) -> FiledAnswer:
    written, body = split_front_matter(text)
    if written is None:
        raise NotAnAnswerError("it has no front matter")
    try:
        fields = load_fields(written)
        known = {k: v for k, v in fields.items() if k not in ("statements", "question_line")}
        answer = msgspec.convert(known, FiledAnswer, strict=False)
    except (NotYamlError, msgspec.ValidationError) as error:
        raise NotAnAnswerError(f"its front matter is faulty ({one_line(str(error))})") from error
    found = list(paragraphs("\n" * text.removesuffix(body).count("\n") + body))
    if not found or not re.fullmatch(r"# +\S.*", found[0][0]):
        raise NotAnAnswerError("it does not begin with its question, as a heading")
    if not answer.premises:
        raise NotAnAnswerError("its front matter has no `premises`")
    return msgspec.structs.replace(
        answer,
        question=plain_text(found[0][0][2:].strip()),
        question_line=found[0][1][0],
        statements=tuple(statements(found[1:])),
    )


def without_source(
    answer: FiledAnswer, paths: Collection[str], ids: Collection[str], mark: str = _FORGOTTEN
) -> FiledAnswer:
    """Its words go, and each statement that rested on them, and the name of a page made of them."""
    gone = {n for n, p in enumerate(answer.premises, 1) if p.source in paths or p.source_id in ids}
    blank = Premise(mark, mark)
    left = msgspec.structs.replace(
        answer,
        page="" if gone else answer.page,
        premises=tuple(blank if n in gone else p for n, p in enumerate(answer.premises, 1)),
        statements=tuple(
            Said(mark, said.premises) if gone.intersection(said.premises) else said
            for said in answer.statements
        ),
    )
    is_as_filed = answer.hash == answer.content_hash
    return msgspec.structs.replace(left, hash=left.content_hash) if is_as_filed else left


def paragraphs(text: str) -> Iterator[tuple[str, tuple[int, int]]]:
    """Each with its lines. An empty line in code ends none."""
    rows: list[str] = []
    fence = ""
    for number, row in enumerate([*text.split("\n"), None], start=1):
        if row is not None and (row.strip() or fence):
            rows.append(row)
            mark = _FENCE.match(row)
            if fence and mark and len(mark[0]) >= len(fence) and row.strip() == mark[0]:
                fence = ""
            elif not fence and mark and "`" not in row[mark.end() :]:
                fence = mark[0]
        elif rows:
            yield "\n".join(rows).strip(), (number - len(rows), number - 1)
            rows = []


def statements(found: list[tuple[str, tuple[int, int]]]) -> Iterator[Said]:
    """A statement runs to the first paragraph that ends in marks. The last may have none."""
    start = 0
    for at, (text, lines) in enumerate(found):
        marks = _MARKS.search(text[-200:])
        if marks or at == len(found) - 1:
            last = text[: -len(marks[0])] if marks else text
            whole = "\n\n".join([*(each for each, _ in found[start:at]), last]).strip()
            numbers = map(int, re.findall(r"\d+", marks[1])) if marks else ()
            yield Said(whole, tuple(dict.fromkeys(numbers)), (found[start][1][0], lines[1]))
            start = at + 1


def _with_marks(said: Said) -> str:
    marks = "".join(f"[{number}]" for number in said.premises)
    return (said.markdown + ("\n" if said.markdown.endswith("```") else " ") + marks).rstrip()
