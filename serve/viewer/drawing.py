"""Pictures of Mermaid diagrams and of the pages of PDFs.

Each is drawn by a process of its own, since native code can crash or never end, and PDFium
cannot be shared between threads.
"""

import subprocess
import sys
from base64 import b64encode
from contextlib import suppress
from functools import lru_cache

_MOST_SECONDS = 30
# Of a page's longer side.
_PIXELS = 2200
# An arrow would strike its own label through.
_OPAQUE_LABELS = "[data-merman-source-classes~=edgeLabel] rect{fill:#eee}"


@lru_cache(maxsize=256)
def diagram(mermaid: str) -> str:
    """The address of an image, in which no script runs. Empty if it cannot be drawn."""
    svg = _drawn(mermaid.encode())
    return svg and f"data:image/svg+xml;base64,{svg}"


def pdf_page(pdf: bytes, number: int) -> tuple[str, int]:
    """The same, with the number of pages. One beyond the end gives the last."""
    count, _, image = _drawn(pdf, str(number)).partition(" ")
    return image and f"data:image/png;base64,{image}", int(count or 0)


def _drawn(data: bytes, *arguments: str) -> str:
    command = [sys.executable, "-P", __file__, *arguments]
    with suppress(subprocess.SubprocessError):
        return subprocess.run(
            command, input=data, capture_output=True, timeout=_MOST_SECONDS, check=True
        ).stdout.decode()
    return ""


def _draw_diagram(mermaid: bytes) -> bytes:
    import re

    import mmdr

    # Nothing in an image can be clicked, and a node with a link would be drawn without its label.
    svg = mmdr.render(re.sub(r"(?m)^[ \t]*click +\S+ +[\w\"].*", "", mermaid.decode())).svg()
    # As wide as its container, an image would have no size of its own.
    if box := re.match(r'<svg[^>]* viewBox="\S+ \S+ ([\d.]+) [\d.]+"', svg):
        svg = re.sub(r'\A(<svg[^>]*) width="100%"', rf'\1 width="{box[1]}"', svg)
    return b64encode(svg.replace("</style>", f"{_OPAQUE_LABELS}</style>", 1).encode())


def _draw_page(pdf: bytes, number: int) -> bytes:
    from io import BytesIO

    import pypdfium2

    document, image = pypdfium2.PdfDocument(pdf), BytesIO()
    document.init_forms()
    page = document[min(number, len(document)) - 1]
    page.render(_PIXELS / max(page.get_size())).to_pil().save(image, "PNG", compress_level=2)
    return b"%d %b" % (len(document), b64encode(image.getvalue()))


if __name__ == "__main__":
    given = sys.stdin.buffer.read()
    sys.stdout.buffer.write(
        _draw_page(given, int(sys.argv[1])) if sys.argv[1:] else _draw_diagram(given)
    )
