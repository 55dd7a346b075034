"""What one file hides: the count of what stays out, and the comments that are let in."""

from collections import Counter
from dataclasses import dataclass, field, replace

from wiki_build.documents.places import place_mark
from wiki_build.readers import markup
from wiki_build.readers.interface import Converted
from wiki_build.settings import Withheld
from wiki_build.text.phrases import counted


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
            label = markup.paragraph(f"Comment on {subject}" if subject else "Comment")
            self._remarks += [place_mark(place)] * bool(place)
            self._remarks.append(markup.quote(f"**{label}:** {markup.paragraph(text)}"))

    def added_to(self, result: Converted) -> Converted:
        result = replace(result, warnings=tuple(dict.fromkeys(result.warnings)))
        if counts := ", ".join(counted(count, noun) for noun, count in (+self._counts).items()):
            them = "it" if self._counts.total() == 1 else "them"
            warning = f"was read without {counts}. `reading.include` lets {them} in."
            result = replace(result, warnings=(warning, *result.warnings))
        if self._remarks and result.markdown:
            blocks = [result.markdown, markup.heading(2, "Comments"), *self._remarks]
            result = replace(result, markdown=markup.document(blocks))
        return result
