"""The note of a decision, and the marks that a reversal leaves on two of them."""

import json
import posixpath
import re
import tomllib
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from wiki_build.ingest.converters.interface import document, heading, list_item, quote
from wiki_build.ingest.parsing.metadata import read_metadata
from wiki_build.ingest.parsing.model import distinct_tags
from wiki_build.ingest.paths import is_decision
from wiki_build.pipeline.notes.markup import escaped, plain_heading, prose_line, with_fields
from wiki_build.text import front_matter
from wiki_build.text.language import Language, one_line
from wiki_build.text.links import markdown_link
from wiki_build.text.phrases import openings_of, phrase

SUPERSEDED = "superseded"
DECIDED, SUPERSEDED_ON = "Decided on {date}: {words}", "Superseded on {date} by {words}."
CONCERNS, SUPERSEDES = "It concerns {words}.", "It supersedes {words}."
REASONS, REJECTED, EXACT_WORDS = "Reasons", "Rejected options", "Exact words"


@dataclass(frozen=True)
class Rejection:
    option: str
    # In the user's words, to follow "because".
    reason: str = ""


@dataclass(frozen=True)
class Decision:
    title: str
    date: str
    language: Language
    decided: str
    reasons: tuple[str, ...]
    rejected: tuple[Rejection, ...]
    # Empty unless they are pinned.
    exact_words: str
    # Titles, each with an address from the project's root.
    concerns: tuple[tuple[str, str], ...]


def is_superseded(path: str, tags: Collection[str]) -> bool:
    return is_decision(path) and SUPERSEDED in tags


def decision_note(decision: Decision, key: str) -> str:
    """By `key` the same capture is known again."""
    language = decision.language

    def section(name: str, blocks: Sequence[str]) -> list[str]:
        return [heading(2, phrase(name, language)), *blocks] if blocks else []

    def rejection(rejected: Rejection) -> str:
        form = "Rejected option: {words}" + ", because {reason}" * bool(rejected.reason)
        words = phrase(form, language, words=rejected.option, reason=rejected.reason)
        return _sentence(words, language)

    subjects = [
        markdown_link(escaped(title), f"../../{address}") for title, address in decision.concerns
    ]
    decided = phrase(DECIDED, language, date=decision.date, words=decision.decided)
    reasons = "\n".join(list_item("- ", _sentence(r, language)) for r in decision.reasons)
    rows = filter(None, map(one_line, decision.exact_words.split("\n")))
    exact = "\n\n".join(map(prose_line, rows))
    blocks = [
        plain_heading(1, decision.title),
        _sentence(decided, language),
        phrase(CONCERNS, language, words=", ".join(subjects)) if subjects else "",
        *section(REASONS, [reasons] * bool(reasons)),
        *section(REJECTED, [*map(rejection, decision.rejected)]),
        *section(EXACT_WORDS, [quote(exact)] * bool(exact)),
    ]
    return document(blocks, type="decision", date=decision.date, capture=key)


def without_date(opening: str) -> str:
    """What a note's first paragraph says was decided."""
    return re.sub(r"^\D{0,20}\d{4}-\d\d-\d\d\D{0,5}?[:：] ?", "", opening)


def is_notice(paragraph: str) -> bool:
    return paragraph.startswith(openings_of(SUPERSEDED_ON))


def successor_of(path: str, text: str) -> str:
    name = read_metadata(text)[0].superseded_by
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), name)) if name else ""


def as_superseded(text: str, date: str, title: str, address: str, language: Language) -> str:
    """With a notice under its title. Nothing that it said is taken out."""
    metadata, rows, _ = read_metadata(text)
    # With no rows, what looks like front matter is read as text. A comment may stand before it.
    front = front_matter.FRONT_MATTER.search(text) if rows else None
    before, written, body = "", "", f"\n{text}"
    if front:
        before, written, body = text[: front.start()], front["fields"], text[front.end() :]
    notice = phrase(
        SUPERSEDED_ON, language, date=date, words=markdown_link(escaped(title), address)
    )
    top = re.match(r"\s*(?:# .*\n)?", body)
    at = top.end() if top else 0
    body = f"{body[:at]}\n{notice}\n\n{body[at:].lstrip()}"
    if front and front["toml"]:
        return f"+++\n{_marked_toml(written, address)}+++\n{body}"
    tags = front_matter.strings_of(
        front_matter.fields_of(text[len(before) :]).get("tags"), r"[,\s]+"
    )
    # A build also reads the tags in "tags: #clay", and in YAML that is faulty elsewhere.
    others = (tag for tag in metadata.tags if tag not in distinct_tags(tags))
    marks = {"superseded_by": address, "tags": [*tags, *others, SUPERSEDED]}
    return before + front_matter.with_front_matter(with_fields(written, marks), body)


def _marked_toml(written: str, address: str) -> str:
    """The new keys come first: below a table's name they would belong to that."""
    tags = front_matter.strings_of(tomllib.loads(written).get("tags"), r"[,\s]+")
    top, *tables = re.split(r"(?m)^(?=[ \t]*\[)", written, maxsplit=1)
    array = r"""\[(?:"(?:\\.|[^"\\])*"|'[^']*'|[^]"'])*\]"""
    kept = re.sub(
        rf"""(?m)^[ \t]*"?(?:tags|superseded_by)"?[ \t]*=[ \t]*(?:{array})?.*\n""", "", top
    )
    fields = {"superseded_by": address, "tags": [*tags, SUPERSEDED]}
    added = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())
    return "".join([*added, kept, *tables])


def as_superseding(text: str, title: str, address: str, language: Language) -> str:
    """With a link to the earlier decision, above its first section."""
    line = phrase(SUPERSEDES, language, words=markdown_link(escaped(title), address))
    above, mark, below = text.partition("\n## ")
    return text if line in text else f"{above}\n{line}\n{mark}{below}"


def _sentence(text: str, language: Language) -> str:
    is_ended = re.search(r"""[.!?。！？]["'”’）)]?\Z""", text)
    return prose_line(one_line(text) + ("" if is_ended else "。" if language == "zh" else "."))
