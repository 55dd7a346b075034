"""The category under which the index lists a source's pages."""

import posixpath
import re
from collections.abc import Mapping

from wiki_build.pages.outline import Outline

# Books and courses in one folder number their files by chapter and section: ch04-01-…, 2.3 ….
_NUMBERED = re.compile(r"([A-Za-z]*\d{0,2})[-_.](\d{1,2})(?!\d)")


def categories(outlines: Mapping[str, Outline]) -> dict[str, str]:
    """By source path: the author's category or folder; else its chapter; else its own title.

    A lone page with none of these has no category.
    """
    numbers = {path: _NUMBERED.match(posixpath.basename(path)) for path in outlines}
    chapters = {
        number[1]: outlines[path].topics[0].title
        for path, number in sorted(numbers.items(), reverse=True)
        if number and not int(number[2]) and outlines[path].topics and not outlines[path].category
    }
    result = {}
    for path, outline in outlines.items():
        number = numbers[path]
        own_title = outline.topics[0].title if len(outline.topics) > 1 else ""
        result[path] = outline.category or (chapters.get(number[1]) if number else "") or own_title
    return result
