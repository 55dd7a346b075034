"""Running a format's reader on what a file shows to a person who opens it.

A reader that applies rules on hidden content takes a parameter `findings`, where it counts what
stays out. Slides, cells and rows keep their numbers, and what is let in is made plainly visible.
"""

import inspect
import pkgutil
from collections import Counter
from dataclasses import dataclass, field, replace

from wiki_build.ingest.converters import interface
from wiki_build.ingest.converters.interface import Converted
from wiki_build.ingest.formats import converter_of
from wiki_build.ingest.parsing.model import place_mark
from wiki_build.settings import Withheld
from wiki_build.text.phrases import counted


# What one file hides: the count of what stays out, and the comments that are let in.
@dataclass
class Findings:
    include: tuple[Withheld, ...]
    _counts: Counter[str] = field(default_factory=Counter)
    _remarks: list[str] = field(default_factory=list)

    @property
    def keeps_hidden(self) -> bool:
        return "hidden" in self.include

    def count(self, noun: str, count: int = 1) -> None:
        self._counts[noun] += count

    def withholds(self, noun: str, count: int = 1, kind: Withheld = "hidden") -> bool:
        """Whether things of this kind stay out. If so, these are counted."""
        if kind not in self.include:
            self.count(noun, count)
        return kind not in self.include

    def comment(self, text: str, subject: str = "", place: str = "") -> None:
        """`subject` is what it is about, and `place` is what a citation of it names."""
        if text.strip() and not self.withholds("comment", kind="comments"):
            label = interface.paragraph(f"Comment on {subject}" if subject else "Comment")
            self._remarks += [place_mark(place)] * bool(place)
            self._remarks.append(interface.quote(f"**{label}:** {interface.paragraph(text)}"))

    def added_to(self, result: Converted) -> Converted:
        result = replace(result, warnings=tuple(dict.fromkeys(result.warnings)))
        if counts := ", ".join(counted(count, noun) for noun, count in (+self._counts).items()):
            them = "it" if self._counts.total() == 1 else "them"
            warning = f"was read without {counts}. `reading.include` lets {them} in."
            result = replace(result, warnings=(warning, *result.warnings))
        if self._remarks and result.markdown:
            blocks = [result.markdown, interface.heading(2, "Comments"), *self._remarks]
            result = replace(result, markdown=interface.document(blocks))
        return result


def convert_shown(source_format: str, data: bytes, include: tuple[Withheld, ...] = ()) -> Converted:
    """`include` is the setting `reading.include`. A format's libraries load when it is needed."""
    name, findings = converter_of(source_format).reader, Findings(include)
    name = f"wiki_build.ingest.converters{name}" if name.startswith(".") else name
    convert = pkgutil.resolve_name(name if ":" in name else f"{name}:convert")
    takes_findings = "findings" in inspect.signature(convert).parameters
    return findings.added_to(convert(data, findings=findings) if takes_findings else convert(data))
