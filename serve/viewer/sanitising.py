"""The last step for all HTML that reaches the viewer, whoever wrote it."""

import re

import nh3

from serve.viewer.addresses import PAGE, SOURCE, WEB

EMBEDDED_IMAGE = re.compile(r"data:image/(png|gif|jpeg|webp);base64,", re.IGNORECASE)
_TAGS = """
    a b blockquote br caption cite code dd del details div dl dt em figcaption figure h1 h2 h3 h4
    h5 h6 hr i img ins kbd li mark ol p pre q rp rt ruby s samp small span strong sub summary sup
    table tbody td tfoot th thead tr u ul var
"""
_MATHML = """
    math menclose merror mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts mroot mrow
    mspace msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder munderover
"""
_OF_MATHML = """
    accent accentunder alttext columnspan data-style depth display displaystyle form height largeop
    linethickness lspace mathcolor mathvariant maxsize minsize movablelimits notation rspace
    scriptlevel stretchy symmetric voffset width
"""
# These style only what bears them. A page has no ids, which could hide the viewer's own.
_CLASSES = frozenset(
    {"cite", "cites", "cited", "web", "unlinked", "formula", "footnote", "left", "center", "right"}
    | {"keyword", "string", "number", "comment", "name"}
    | {"callout", "diagram", "task", "done"}
)
_CELL = {"colspan", "rowspan", "class"}


def _checked(tag: str, name: str, value: str) -> str | None:
    if name == "class":
        return value if value in _CLASSES else None
    if name == "href":
        return value if value.startswith((PAGE, SOURCE)) or WEB.match(value) else None
    if name == "src":
        is_diagram = value.startswith("data:image/svg+xml;base64,")
        return value if is_diagram or EMBEDDED_IMAGE.match(value) else None
    return value


_CLEANER = nh3.Cleaner(
    tags={*_TAGS.split(), *_MATHML.split()},
    attributes={
        "*": {"data-anchor"},
        "a": {"href", "title", "class"},
        "img": {"src", "data-path", "alt", "title", "width"},
        "blockquote": {"data-callout"},
        "details": {"open"},
        "ol": {"start"},
        "td": _CELL,
        "th": _CELL,
        **{tag: {"class"} for tag in ("span", "div", "p", "summary")},
        **{tag: set(_OF_MATHML.split()) for tag in _MATHML.split()},
    },
    attribute_filter=_checked,
    url_schemes={"http", "https", "mailto", "data"},
)


def sanitise(html: str) -> str:
    return _CLEANER.clean(html)
