"""The rows of the bundle's indexes and of llms.txt."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from wiki_build.answering.results import Page
from wiki_build.learning.exports.contents import url_from
from wiki_build.publishing.index import natural_order
from wiki_build.text.language import Language, one_line, shorten
from wiki_build.text.markup import escape
from wiki_build.text.phrases import GENERAL, phrase

_LONGEST_SUMMARY = 200
# Simple readers of these lists end a title at its first closing bracket, escaped or not.
_NO_BRACKETS = str.maketrans("[]", "()")


class Row(NamedTuple):
    # With its path in the bundle.
    page: Page
    created: str
    incoming_links: int


def by_category(rows: Iterable[Row], language: Language) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: (natural_order(row.page.title), row.page.path)):
        groups[one_line(row.page.category) or phrase(GENERAL, language)].append(row)
    return dict(sorted(groups.items(), key=lambda group: (natural_order(group[0]), group[0])))


def link_to(origin: str, title: str, path: str) -> str:
    return f"[{escape(one_line(title).translate(_NO_BRACKETS))}]({url_from(origin, path)})"


def summary_of(row: Row, separator: str) -> str:
    summary = escape(shorten(one_line(row.page.summary), _LONGEST_SUMMARY))
    return summary and separator + summary
