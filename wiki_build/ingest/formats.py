"""Which files are sources, by their extensions, and what reads each."""

import posixpath
import re
from functools import cache
from typing import NamedTuple


class Converter(NamedTuple):
    """What gives a format its Markdown copy. A name that begins with a dot is in `converters`."""

    extensions: str
    # A module with a `convert`, or `module:function`.
    reader: str
    # As pip names them. With another version of one, files are converted again.
    libraries: str = ""


ENTRY_POINTS = "wiki_build.formats"
COPY = "copy"
_OFFICE = "firecrawl-anydoc lxml olefile xlrd"

_HTML = "turbohtml tinycss2"
_OCR = "pillow rapidocr onnxruntime"
CONVERTERS = {
    "html": Converter(".html .htm .xhtml", ".web.page", f"{_HTML} trafilatura"),
    "epub": Converter(".epub", ".web.epub", _HTML),
    "rst": Converter(".rst", ".web.rst", f"{_HTML} docutils"),
    "notebook": Converter(".ipynb", ".notebook", _HTML),
    # Pages of fixed layout.
    "pdf": Converter(".pdf", ".pdf", f"pypdfium2 tablers {_OCR}"),
    # Only some are sources: see `pictures`.
    "image": Converter(".png .jpg .jpeg .tif .tiff .webp", ".pdf:convert_image", _OCR),
    # Office files and tables. One reader takes each by what it holds.
    "docx": Converter(".docx .docm .dotx .dotm .doc .odt .ott .rtf", ".office", _OFFICE),
    "pptx": Converter(
        ".pptx .pptm .potx .potm .ppsx .ppsm .ppt .pps .odp .otp", ".office", _OFFICE
    ),
    "xlsx": Converter(".xlsx .xlsm .xltx .xltm .xls .xlt .ods .ots", ".office", _OFFICE),
    "csv": Converter(".csv .tsv", ".grids:convert_csv"),
    # Mail and subtitles.
    "mail": Converter(".eml .mbox", ".mail", _HTML),
    "outlook": Converter(".msg", ".mail:convert_outlook", f"{_HTML} olefile"),
    "subtitles": Converter(".srt .vtt", ".subtitles"),
}

# Citations count the lines of these files themselves.
_AS_WRITTEN = {
    "markdown": ".md .markdown .mdown .mkd",
    "mdx": ".mdx",
    "text": ".txt .text",
}
# So do those of code, by the language's name in `parsing.code.languages`.
_CONFIGURATION = {
    "toml": ".toml",
    "yaml": ".yaml .yml",
    "json": ".json .jsonc",
    "sql": ".sql",
    "shell": ".sh .bash .zsh",
}
_CODE = _CONFIGURATION | {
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
FORMATS = {
    extension: name
    for name, extensions in (
        _AS_WRITTEN | _CODE | {name: each.extensions for name, each in CONVERTERS.items()}
    ).items()
    for extension in extensions.split()
}
# They decode or parse the text of every format.
_COMMON_LIBRARIES = ("chardet", "markdown-it-py")


def format_of(path: str) -> str | None:
    # The commonest case first, since every look at a project asks this of every file.
    if path.endswith(".md") and path[-4:-3].isalnum():
        return "markdown"
    if _TEXT_NAMES.fullmatch(posixpath.basename(path)):
        return "text"
    extension = posixpath.splitext(path)[1].lower()
    return FORMATS.get(extension) or (extension if extension in added_formats() else None)


def is_document(path: str) -> bool:
    """Whether its name alone makes it a source."""
    return format_of(path) not in (None, "image")


def is_code(path: str) -> bool:
    return format_of(path) in _CODE


def is_configuration(path: str) -> bool:
    """Or a script. `clutter` says which of these are read."""
    return format_of(path) in _CONFIGURATION


def known_extensions() -> str:
    return " ".join(sorted({*FORMATS, *added_formats()}))


def is_converted(path: str) -> bool:
    name = format_of(path) or ""
    return name in CONVERTERS or name.startswith(".")


def syntax_of(path: str) -> str:
    """That of the source's text, which for a converted one is its copy's."""
    return COPY if is_converted(path) else format_of(path) or ""


def converter_of(source_format: str) -> Converter:
    return CONVERTERS.get(source_format) or added_formats()[source_format]


@cache
def added_formats() -> dict[str, Converter]:
    """Those of other packages, each named by its extension. No package is imported for this."""
    from importlib.metadata import entry_points

    added = {}
    for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.value):
        needs = [entry.dist.name, *(entry.dist.requires or ())] if entry.dist else []
        libraries = " ".join(re.split(r"[^\w.-]", need)[0] for need in needs)
        extension = f".{entry.name.lower().lstrip('.')}"
        added[extension] = Converter(extension, entry.value, libraries)
    return added


def library_versions(source_format: str) -> str:
    """Of those that convert the format and are installed. Empty if it is not converted."""
    if not (source_format in CONVERTERS or source_format.startswith(".")):
        return ""
    from importlib.metadata import distributions

    names = (*converter_of(source_format).libraries.split(), *_COMMON_LIBRARIES)
    found = ((name, next(iter(distributions(name=name)), None)) for name in names)
    return " ".join(f"{name}=={library.version}" for name, library in found if library)
