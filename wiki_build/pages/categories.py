"""The category under which the index lists a source's pages."""

import posixpath
import re
from collections.abc import Mapping
from typing import NamedTuple

from wiki_build.pages.outline import Outline
from wiki_build.pages.titles import file_title
from wiki_build.sources.notion import id_in, without_id

# Books and courses in one folder number their files by chapter and section: ch04-01-…, 2.3 ….
_NUMBERED = re.compile(r"([A-Za-z]*\d{0,2})[-_.](\d{1,2})(?!\d)")


class Heading(NamedTuple):
    """All that decides a source's category."""

    path: str
    category: str
    # Of its first page, and whether it has more.
    title: str
    has_parts: bool

    @classmethod
    def of(cls, path: str, outline: Outline) -> "Heading":
        title = "".join(topic.title for topic in outline.topics[:1])
        return cls(path, outline.category, title, len(outline.topics) > 1)


def categories(headings: Mapping[str, Heading]) -> dict[str, str]:
    """For each source: the author's category or folder; else its chapter; else its own title.

    A lone page with none of these has no category.
    """
    numbers = {each: _NUMBERED.match(posixpath.basename(each.path)) for each in headings.values()}
    chapters = {
        number[1]: each.title
        for each in sorted(numbers, reverse=True)
        if (number := numbers[each]) and not int(number[2]) and each.title and not each.category
    }
    folders = set(map(without_id, {posixpath.dirname(each.path) for each in numbers}))
    result = {}
    for source, each in headings.items():
        number = numbers[each]
        # A folder that only wraps an export has left an empty name.
        category = " / ".join(filter(None, each.category.split(" / ")))
        name = posixpath.splitext(each.path)[0]
        if not category and id_in(name) and without_id(name) in folders:
            # Notion puts a page beside the folder of its children.
            category = file_title(each.path)
        chapter = chapters.get(number[1]) if number else ""
        result[source] = category or chapter or each.title * each.has_parts
    return result
