"""Reading a scan or a photo of text. A TIFF file may have several pages."""

import io

from PIL import Image, ImageOps, ImageSequence

from wiki_build import extras
from wiki_build.ingest.converters.interface import Converted
from wiki_build.ingest.converters.pdf import laid_out
from wiki_build.ingest.converters.pdf.ocr import has_text, read_page
from wiki_build.ingest.selection import KINDS, on_white


def convert(data: bytes) -> Converted:
    if not extras.is_installed("ocr"):
        return Converted("", why_empty=f"looks like a scan, and so {extras.needs('ocr')}")
    file = Image.open(io.BytesIO(data), formats=KINDS)
    frames = ImageSequence.Iterator(file) if file.format == "TIFF" else [file]
    pages = [read_page(n, on_white(ImageOps.exif_transpose(f))) for n, f in enumerate(frames, 1)]
    if not any(map(has_text, pages)):
        return Converted("", why_empty="is a picture with too little text to make a page.")
    return laid_out(pages, is_paged=len(pages) > 1)
