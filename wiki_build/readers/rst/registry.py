"""Telling docutils who reads each directive."""

import re
from collections import defaultdict

from docutils import nodes
from docutils.parsers.rst import Directive, directives
from docutils.parsers.rst.directives import images, misc, tables

from wiki_build.readers.rst.directives import AnyDirective, Elsewhere

_NAME = re.compile(r"(?<![\w.+:-])([\w.+:-]+) ?::(?!\S)")


class _CsvTable(tables.CSVTable):  # type: ignore[misc]
    def run(self) -> list[nodes.Node]:
        if "file" in self.options or "url" in self.options:
            return [Elsewhere(directive="csv-table")]
        return list(super().run())


def _with_any_options(directive: type[Directive]) -> type[Directive]:
    """Options of layout are not checked, since a wrong one would cost the whole block."""
    checked = ("header-rows", "delim", "quote", "escape", "keepspace")
    known = {key: check for key, check in directive.option_spec.items() if key in checked}
    options = defaultdict(lambda: directives.unchanged, known, alt=directives.unchanged)
    return type(directive.__name__, (directive,), {"option_spec": options})


_LEFT_TO_DOCUTILS = {
    "table": _with_any_options(tables.RSTTable),
    "list-table": _with_any_options(tables.ListTable),
    "csv-table": _with_any_options(_CsvTable),
    "image": _with_any_options(images.Image),
    "figure": _with_any_options(images.Figure),
    "replace": misc.Replace,
    "unicode": misc.Unicode,
}


def register_directives(text: str) -> None:
    """docutils has no hook for unknown directives, so each name in the text is made known."""
    for name in {name.lower() for name in _NAME.findall(text)}:
        directives.register_directive(name, _LEFT_TO_DOCUTILS.get(name, AnyDirective))
