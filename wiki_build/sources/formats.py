"""Which files are sources, by their extensions."""

import posixpath

# Citations count the lines of these files themselves.
_AS_WRITTEN = {
    "markdown": ".md .markdown .mdown .mkd",
    "mdx": ".mdx",
    "text": ".txt .text",
}
# These are converted to a Markdown copy, by the module of that name in `readers`.
_CONVERTED = {
    "html": ".html .htm .xhtml",
    "epub": ".epub",
    "pdf": ".pdf",
    "rst": ".rst",
    "docx": ".docx",
    "pptx": ".pptx",
    "csv": ".csv .tsv",
    "xlsx": ".xlsx .xlsm",
    "notebook": ".ipynb",
}
FORMATS = {
    extension: name
    for name, extensions in (_AS_WRITTEN | _CONVERTED).items()
    for extension in extensions.split()
}
COPY = "copy"


def format_of(path: str) -> str | None:
    return FORMATS.get(posixpath.splitext(path)[1].lower())


def is_converted(path: str) -> bool:
    return format_of(path) in _CONVERTED


def syntax_of(path: str) -> str:
    """That of the source's text, which for a converted one is its copy's."""
    return COPY if is_converted(path) else format_of(path) or ""
