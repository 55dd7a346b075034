"""The category under which the index lists a source's pages."""

import posixpath
import re
from collections.abc import Mapping

from wiki_build.pages.outline import Outline
from wiki_build.pages.titles import file_title
from wiki_build.sources.notion import id_in, without_id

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
    folders = {without_id(posixpath.dirname(path)) for path in outlines}
    result = {}
    for path, outline in outlines.items():
        number = numbers[path]
        own_title = outline.topics[0].title if len(outline.topics) > 1 else ""
        # A folder that only wraps an export has left an empty name.
        category = " / ".join(filter(None, outline.category.split(" / ")))
        name = posixpath.splitext(path)[0]
        if not category and id_in(name) and without_id(name) in folders:
            # Notion puts a page beside the folder of its children.
            category = file_title(path)
        result[path] = category or (chapters.get(number[1]) if number else "") or own_title
    return result
