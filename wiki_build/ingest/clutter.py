"""Which files are skipped as clutter: what programs leave or write, and data among configuration.

A `!NAME` in a .wikiignore lets in any of these but the temporary files.
"""

import json
import posixpath
import re
from collections.abc import Collection, Container
from functools import lru_cache
from pathlib import Path

from wiki_build.ingest.decode import NotTextError, decode
from wiki_build.ingest.formats import format_of
from wiki_build.ingest.private import CONFIGURATION_NAME, configures_credentials
from wiki_build.project import SETTINGS_FILE

# It lists the files in a folder that `wiki export` wrote.
EXPORT_MANIFEST = ".wiki-export"
_SYSTEM_FILES = {"thumbs.db", "desktop.ini"}
# Of Vim, Emacs, Office, JetBrains' editors and browsers, and of saving in one step.
_TEMPORARY = re.compile(
    r"4913|#.*#|~\$.*|.*(~|___jb_(tmp|old)___|\.(swp|swx|tmp|crswap|crdownload|part))"
    r"|.*\.(md|txt)\.(tmp\.[\d.]+|sb-[\w-]+)",
    re.IGNORECASE | re.DOTALL,
)
_TOOL_FOLDERS = {"node_modules", "bower_components", "__pycache__", "site-packages"}
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_LOGSEQ_MARKS = ("config.edn", "bak", "version-files")
_JEKYLL = ("_config.yml", "_config.yaml", ".eleventy.js", "eleventy.config.js")
# Each with the files beside it that show what it is.
_SITE_FOLDERS = {
    **dict.fromkeys(("_layouts", "_site"), _JEKYLL),
    **dict.fromkeys(("layouts", "archetypes", "themes"), ("hugo.toml", "hugo.yaml")),
}
# A browser names the folder in its own language.
_PAGE_PARTS = re.compile(r"(.+)[_.-](files|Dateien|fichiers|archivos|arquivos|bestanden|file|文件)")
_TEMPLATE_SETTINGS = {
    "templates.json": "folder",
    "plugins/templater-obsidian/data.json": "templates_folder",
}

# Why a file of configuration is not read.
CREDENTIALS = "holds credentials"
CHATS = "part of an export of chats, which `wiki mine` reads"
_DATA = "data, and not configuration"
_GENERATED = "written by a program"
# In bytes. Nobody keeps a larger file by hand.
_LARGEST = 2**19
_BY_PATH = {
    rf"{re.escape(SETTINGS_FILE)}|^dagster\.yaml": "settings of wiki-build",
    r"conversations(-\d+)?\.json": CHATS,
    r"[^/]*([.-]lock|lockfile|shrinkwrap)\.\w+|(py)?lock\.[\w.]+|Manifest\.toml": "a lock file",
    r"[^/]*\.(min|gen|generated|deps|assets|map|snap|tfstate)\.\w+": _GENERATED,
    r"(fixtures?|__fixtures__|testdata|__snapshots__|cassettes|locales?|i18n)/.*\.(json|ya?ml)"
    # What an export says of each photo.
    r"|[^/]*\.(jpe?g|png|heic|gif|mp4|mov)\.[^/]*json": _DATA,
    CONFIGURATION_NAME: CREDENTIALS,
}
_MARK = re.compile(
    r"(?i)(#|--|//|/\*|\"[_$/]\w*\"\s*:).*(@generated|\b(auto-?|automatically )generated\b"
    r"|\bgenerated\b[\s\S]{0,200}do not (edit|modify))|\"?lockfileVersion"
)
_CHATS = re.compile(r'"(chat_messages|current_node|parentUuid)"\s*:|"role"\s*:\s*"assistant"')
_KEY = re.compile(r"""(?m)(?:^[ \t-]*|[{,]\s*)["']?([\w$./ -]{1,80})["']?\s*[:=]""")
_ROW = re.compile(r"(?im)^\s*(insert\s+into\b.*\bvalues\b|\(.*\)[,;]\s*$)|\), ?\(")
_DUMP = re.compile(r"(?im)^copy .* from stdin;|^-- (mysql|mariadb|phpmyadmin)[\w ]* dump\b")
# With so many keys that are nearly all repeats, a file is a list of records.
_MANY_KEYS = {"json": 100, "yaml": 1000, "toml": 1000}


# A watcher asks about the same names after each save.
@lru_cache(maxsize=2**15)
def is_clutter(name: str) -> bool:
    return name.lower() in _SYSTEM_FILES or _TEMPORARY.fullmatch(name) is not None


def why_folder_is_clutter(folder: Path, beside: Collection[str]) -> str:
    """What it is, if a program filled it. `beside` are the names in the folder above."""
    if folder.name in _TOOL_FOLDERS or folder.name.endswith((".egg-info", ".dist-info")):
        return "a folder of installed or generated code"
    if any((folder / mark).exists() for mark in _ENVIRONMENT_MARKS):
        return "a virtual environment"
    if (folder / EXPORT_MANIFEST).exists():
        return "the output of `wiki export`"
    if folder.name == "logseq" and any((folder / mark).exists() for mark in _LOGSEQ_MARKS):
        return "Logseq's settings and backups"
    if folder.name in _SITE_FOLDERS and any(name in beside for name in _SITE_FOLDERS[folder.name]):
        return "a site's layouts, or its built copy"
    if folder.name == "__MACOSX":
        return "what macOS adds to a ZIP file"
    if parts := _PAGE_PARTS.fullmatch(folder.name):
        for page in (f"{parts[1]}.{ending}" for ending in ("html", "htm", "HTML", "HTM")):
            if page in beside:
                return f"the images and scripts of {page}, which can be linked to but are not read"
    return ""


def template_folders(vault: Path) -> list[str]:
    """Those that Obsidian's settings name, from the vault."""
    found = []
    for name, key in _TEMPLATE_SETTINGS.items():
        try:
            folder = json.loads((vault / ".obsidian" / name).read_bytes())[key].strip("/")
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            continue
        found.append(posixpath.normpath(folder))
    return found


# Which files of TOML, YAML, JSON, SQL and shell are a person's configuration or scripts.
#
# Most files with those extensions are written by programs, or hold data or keys.


def why_not_by_path(path: str, size: int) -> str:
    for pattern, reason in _BY_PATH.items():
        if re.search(rf"(?:^|/)(?:{pattern})$", path, re.IGNORECASE):
            return reason
    return f"over {_LARGEST // 1024} KB, and so taken for data" if size > _LARGEST else ""


def why_not_by_content(path: str, data: bytes) -> str:
    try:
        text, language = decode(data)[0].strip(), format_of(path) or ""
    except NotTextError:
        return _DATA
    if configures_credentials(text, language):
        return CREDENTIALS
    in_long_lines = sum(len(line) for line in text.split("\n") if len(line) > 300)
    if _MARK.search(text[:1000]) or (language == "json" and 2 * in_long_lines > len(text)):
        return _GENERATED
    if language == "sql":
        rows = len(_ROW.findall(text))
        is_mostly_rows = rows >= 20 and rows * 3 > text.count("\n")
        is_dump = _DUMP.search(text) and re.search(r"(?im)^(insert|copy) ", text)
        return _DATA if is_dump or is_mostly_rows else ""
    return _DATA if language in _MANY_KEYS and _is_data(text, language) else ""


def beside_chats(path: str, files: Container[str]) -> bool:
    """An export of chats has further files, with the account and what the tool remembers."""
    names = ("conversations.json", "conversations-000.json")
    return any(posixpath.join(posixpath.dirname(path), name) in files for name in names)


def _is_data(text: str, language: str) -> bool:
    # A list, or an object on each line, as in a file of questions.
    is_records = re.search(r'\A\[|\n\{|\A\{\s*"question"', text) or _CHATS.search(text)
    if language == "json" and is_records:
        return True
    keys = _KEY.findall(text)
    if {"openapi", "swagger", "$schema", "apiVersion"} & {*keys[:20]}:
        return False
    is_figures = len(text) > 2000 and sum(map(str.isdigit, text)) * 2 > len("".join(text.split()))
    return is_figures or len(keys) >= max(_MANY_KEYS[language], 12 * len({*keys}))
