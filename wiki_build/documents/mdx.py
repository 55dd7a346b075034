"""Reading MDX."""

from collections.abc import Sequence

from wiki_build.documents.markdown import read_markdown
from wiki_build.documents.model import Document


def read_mdx(text: str, breaks: Sequence[int] = ()) -> Document:
    return read_markdown(text, breaks)
