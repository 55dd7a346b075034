"""Files and folders that systems, editors and other programs leave among a person's own."""

import json
import posixpath
import re
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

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


# A watcher asks about the same names after each save.
@lru_cache(maxsize=2**15)
def is_clutter(name: str) -> bool:
    return name.lower() in _SYSTEM_FILES or _TEMPORARY.fullmatch(name) is not None


def whose_folder(folder: Path, beside: Collection[str]) -> str:
    """What a folder is, if a program filled it."""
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
