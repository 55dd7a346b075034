"""Which files are sources, by their extensions."""

import posixpath
import re

# Citations count the lines of these files themselves.
_AS_WRITTEN = {
    "markdown": ".md .markdown .mdown .mkd",
    "mdx": ".mdx",
    "text": ".txt .text",
}
# So do those of code, by the language's name in `documents.code.languages`.
_CODE = {
    "python": ".py .pyi",
    "javascript": ".js .jsx .mjs .cjs",
    "typescript": ".ts .mts .cts",
    "tsx": ".tsx",
    "go": ".go",
    "rust": ".rs",
    "java": ".java",
    "c": ".c .h",
    "cpp": ".cpp .cc .cxx .hpp .hh .hxx",
    "csharp": ".cs",
    "ruby": ".rb",
}
# Plain text by custom, without an extension.
_TEXT_NAMES = re.compile(
    r"README|LICEN[CS]E(-[A-Z]+)?|COPYING|CHANGELOG|ChangeLog|CHANGES|HISTORY|NEWS|AUTHORS|NOTICE"
)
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
    for name, extensions in (_AS_WRITTEN | _CODE | _CONVERTED).items()
    for extension in extensions.split()
}
COPY = "copy"


def format_of(path: str) -> str | None:
    # The commonest case first, since every look at a project asks this of every file.
    if path.endswith(".md") and path[-4:-3].isalnum():
        return "markdown"
    if _TEXT_NAMES.fullmatch(posixpath.basename(path)):
        return "text"
    return FORMATS.get(posixpath.splitext(path)[1].lower())


def is_code(path: str) -> bool:
    return format_of(path) in _CODE


def is_converted(path: str) -> bool:
    return format_of(path) in _CONVERTED


def syntax_of(path: str) -> str:
    """That of the source's text, which for a converted one is its copy's."""
    return COPY if is_converted(path) else format_of(path) or ""
