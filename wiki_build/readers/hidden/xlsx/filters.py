"""Telling a row that a filter hides from one that was hidden by hand. Both have the same mark."""

import fnmatch
import operator
import re
from collections.abc import Mapping

from openpyxl.utils.cell import range_boundaries

from wiki_build.readers.hidden.package import ON
from wiki_build.readers.hidden.xlsx.values import Values
from wiki_build.readers.html.tree import Element

_COMPARISONS = {
    "equal": operator.eq,
    "notEqual": operator.ne,
    "lessThan": operator.lt,
    "lessThanOrEqual": operator.le,
    "greaterThan": operator.gt,
    "greaterThanOrEqual": operator.ge,
}


class Filter:
    def __init__(self, element: Element, values: Values) -> None:
        left, top, _, bottom = range_boundaries(element.get("ref") or "A1")
        self._values, self._rows = values, range((top or 1) + 1, (bottom or 2**20) + 1)
        self._criteria = [
            ((left or 1) + int(column.get("colId", 0)), rule, _listed(rule))
            for column in element.iterfind("{*}filterColumn")
            for rule in column
            if (len(rule) or rule.attrib) and not rule.tag.endswith("}extLst")
        ]

    def may_hide(self, row: int, cells: Mapping[int, Element]) -> bool:
        """Unless the row plainly passes. Criteria such as a colour or "top 10" are not tried."""
        return row in self._rows and not all(
            _passes(rule, listed, *self._values.of(cells.get(column)))
            for column, rule, listed in self._criteria
        )


def _listed(rule: Element) -> set[str]:
    listed = {each.get("val", "").strip().casefold() for each in rule.iterfind("{*}filter")}
    return listed | {""} if rule.get("blank") in ON else listed


def _passes(rule: Element, listed: set[str], text: str, number: float | None) -> bool:
    text = text.strip().casefold()
    if tests := rule.findall("{*}customFilter"):
        return (all if rule.get("and") in ON else any)(_meets(t, text, number) for t in tests)
    return text in listed or (number is not None and f"{number:.15g}" in listed)


def _meets(test: Element, text: str, number: float | None) -> bool:
    name, wanted = test.get("operator", "equal"), test.get("val", "").strip().casefold()
    if number is not None and re.fullmatch(r"-?\d*\.?\d+", wanted):
        return bool(_COMPARISONS[name](number, float(wanted)))
    is_like = fnmatch.fnmatchcase(text, wanted.replace("[", "[[]"))
    return bool(name == ("equal" if is_like else "notEqual"))
