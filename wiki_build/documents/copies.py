"""Reading the Markdown copy of a converted source."""

from collections.abc import Sequence

from msgspec.structs import replace

from wiki_build.documents.markdown import read_markdown
from wiki_build.documents.model import Document
from wiki_build.documents.places import places_in


def read_copy(text: str, breaks: Sequence[int] = ()) -> Document:
    document, places = read_markdown(text, breaks), places_in(text)
    marks = {line for line, _ in places}
    left_out = tuple(remark for remark in document.left_out if remark.line not in marks)
    return replace(document, places=places, left_out=left_out)
