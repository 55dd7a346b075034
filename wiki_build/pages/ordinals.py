"""Numbers that only put headings or files in order, and so are no part of a title."""

import posixpath
import re
from collections.abc import Sequence
from itertools import pairwise

from wiki_build.documents.numbering import NUMBER, Number

# Two digits at most: a year or a day begins many names.
_FILE_NUMBER = re.compile(r"(\d{1,2})(?:[-_]|\.? |\.)(?=[^\W\d]{2})")


def unnumbered(headings: Sequence[str]) -> dict[str, str]:
    """Those whose numbers count up, each without its number. A step keeps its own."""
    found = [(heading, match) for heading in headings if (match := NUMBER.match(heading))]
    numbered = [(heading, Number.of(match)) for heading, match in found]
    styles = {
        style
        for style in {number.style for _, number in numbered}
        if any(
            after.follows(before)
            for before, after in pairwise(n for _, n in numbered if n.style == style)
        )
    }
    return {
        heading: heading[match.end() :]
        for heading, match in found
        if Number.of(match).style in styles
        and re.match(r"[^\w\s-]*[^\W\d]", heading[match.end() :])
        and not heading.lower().startswith("step")
    }


def file_number(path: str) -> int | None:
    return int(match[1]) if (match := _FILE_NUMBER.match(posixpath.basename(path))) else None


def without_file_number(path: str) -> str:
    folder, name = posixpath.split(path)
    return posixpath.join(folder, _FILE_NUMBER.sub("", name, count=1))
