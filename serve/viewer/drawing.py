"""Pictures of Mermaid diagrams and of the pages of PDFs, as addresses of images.

They are drawn in another process, since native code can crash or never end, and PDFium cannot be
shared between threads.
"""

import re
from base64 import b64encode
from functools import lru_cache
from io import BytesIO

from wiki_build.ingest.converters.interface import UnreadableError
from wiki_build.ingest.converters.isolation import isolated

_MOST_SECONDS = 30
# Of a page's longer side.
_PIXELS = 2200
# An arrow would strike its own label through.
_OPAQUE_LABELS = "[data-merman-source-classes~=edgeLabel] rect{fill:#eee}"
# Nothing in an image can be clicked, and a node with a link would be drawn without its label.
_CLICK = re.compile(r'(?m)^[ \t]*click +\S+ +[\w"].*')


@lru_cache(maxsize=256)
def diagram(mermaid: str) -> str:
    """Empty if it cannot be drawn."""
    try:
        return isolated(_MOST_SECONDS, _draw_diagram, _CLICK.sub("", mermaid))
    except UnreadableError:
        return ""


def pdf_page(pdf: bytes, number: int) -> tuple[str, int]:
    """With the number of pages, which is 0 if it cannot be drawn. None lies beyond the last."""
    try:
        return isolated(_MOST_SECONDS, _draw_page, pdf, number)
    except UnreadableError:
        return "", 0


def _draw_diagram(mermaid: str) -> str:
    import mmdr

    svg = mmdr.render(mermaid).svg().replace("</style>", f"{_OPAQUE_LABELS}</style>", 1)
    # As wide as its container, an image would have no size of its own.
    if box := re.match(r'<svg[^>]* viewBox="\S+ \S+ ([\d.]+) [\d.]+"', svg):
        svg = re.sub(r'\A(<svg[^>]*) width="100%"', rf'\1 width="{box[1]}"', svg)
    return f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"


def _draw_page(pdf: bytes, number: int) -> tuple[str, int]:
    import pypdfium2

    image = BytesIO()
    with pypdfium2.PdfDocument(pdf) as document:
        document.init_forms()
        page = document[min(number, len(document)) - 1]
        page.render(_PIXELS / max(page.get_size())).to_pil().save(image, "PNG", compress_level=2)
        return f"data:image/png;base64,{b64encode(image.getvalue()).decode()}", len(document)
