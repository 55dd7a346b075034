"""Choosing the reader for a source. A function from values to values, fit for any worker."""

from collections.abc import Callable, Sequence

from wiki_build.documents.code.languages import LANGUAGES
from wiki_build.documents.contexts import with_contexts
from wiki_build.documents.copies import read_copy
from wiki_build.documents.markdown import read_markdown
from wiki_build.documents.mdx import read_mdx
from wiki_build.documents.metadata import read_metadata
from wiki_build.documents.model import ALONE, Document, Remark, Surroundings
from wiki_build.documents.plain_text import read_plain_text

WITH_PROPERTIES = ("markdown", "mdx")
READERS: dict[str, Callable[..., Document]] = {
    "markdown": read_markdown,
    "mdx": read_mdx,
    "text": read_plain_text,
    "copy": read_copy,
}


def read_document(
    text: str, source_format: str, breaks: Sequence[int] = (), around: Surroundings = ALONE
) -> Document:
    """A paragraph ends at each of the offsets in `breaks`."""
    return with_contexts(_read(text, source_format, breaks, around))


def _read(text: str, source_format: str, breaks: Sequence[int], around: Surroundings) -> Document:
    try:
        if source_format in LANGUAGES:
            from wiki_build.documents.code.reader import read_code

            return read_code(text, source_format)
        if source_format in WITH_PROPERTIES:
            return READERS[source_format](text, breaks, around)
        return READERS[source_format](text, breaks)
    except MemoryError:
        raise
    except Exception as error:  # Whatever one file does to a parser, it must not stop the rest.
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else repr(error)
        warning = Remark(1, f"could not be read as {source_format} ({cause}); read as plain text")
        metadata, rows, _ = read_metadata(text)
        body = "\n" * rows + "".join(text.split("\n", rows)[rows:])
        return Document(read_plain_text(body).blocks, metadata, (warning,))
