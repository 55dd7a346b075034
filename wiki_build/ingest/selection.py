"""Which configuration files and pictures are sources. Their names alone do not tell."""

import html
import os
import posixpath
import re
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from wiki_build.ingest.decode import NotTextError, decode
from wiki_build.ingest.formats import format_of
from wiki_build.ingest.listing import whose_folder
from wiki_build.project import SETTINGS_FILE
from wiki_build.text.language import fold

if TYPE_CHECKING:
    from PIL.Image import Image

CREDENTIALS = "holds credentials"
CHATS = "part of an export of chats, which `wiki mine` reads"
# In bytes. Nobody keeps a larger file by hand.
LARGEST = 2**19
_DATA = "data, and not configuration"
_GENERATED = "written by a program"
_BY_PATH = {
    rf"{re.escape(SETTINGS_FILE)}|^dagster\.yaml": "settings of wiki-build",
    r"conversations(-\d+)?\.json": CHATS,
    r"[^/]*([.-]lock|lockfile|shrinkwrap)\.\w+|(py)?lock\.[\w.]+|Manifest\.toml": "a lock file",
    r"[^/]*\.(min|gen|generated|deps|assets|map|snap|tfstate)\.\w+": _GENERATED,
    r"(fixtures?|__fixtures__|testdata|__snapshots__|cassettes|locales?|i18n)/.*\.(json|ya?ml)"
    # What an export says of each photo.
    r"|[^/]*\.(jpe?g|png|heic|gif|mp4|mov)\.[^/]*json": _DATA,
    r"([^/]*[._-])?(env|vault|cookies|tokens?|api[_-]?keys?|passwords?|creds)\.(json|ya?ml|toml|sh)"
    r"|[^/]*\.(tfvars|postman_environment|secrets?)\.\w+|local\.settings\.json"
    r"|kubeconfig[^/]*|secrets?/.*": CREDENTIALS,
}
# Of a cloud's service account, a login's cache, a key set, kubectl, Docker, sops and Ansible.
_KEYS = re.compile(
    r'(?m)"type"\s*:\s*"(service_account|authorized_user)"|"(refresh_?[tT]oken|ciphertext)"\s*:'
    r'\s*"[^"\s]{20}|"kty"\s*:|"auths"\s*:|"cookies"\s*:\s*\[|^\$ANSIBLE_VAULT|ENC\[AES256_GCM'
    r"|^\s*client-key-data:|^current-context:"
)
# A manifest may also stand in a list, among Helm's values or in a script.
_KUBERNETES_SECRET = (
    re.compile(r"""\bkind["']?:\s*["']?Secret\b"""),
    re.compile(r"""\b(stringData|data)["']?:"""),
)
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
KINDS = ("PNG", "JPEG", "TIFF", "WEBP")
# Among a document's marks, it begins the end of a picture's name.
MENTION = "@"
_EXTENSION = re.compile(r"(?i)\.(?:png|jpe?g|tiff?|webp)\b")
_EMBEDDING = ("markdown", "mdx", "text", "html", "rst", "notebook")
# Where programs put the pictures of notes and sites, whose users may be private or not sources.
_IN_USE = re.compile(
    r"(?i)(^|/)(_?(attachments?|assets|static|resources)|public|media|img|icons|res|[^/]*_files)/"
    r"|(^|/)pasted image [^/]*$"
)
# In pixels.
_SMALLEST, _LARGEST_ICON = 300, 512
_TILE = 24


# Which files of TOML, YAML, JSON, SQL and shell are a person's configuration or scripts.
#
# Most files with those extensions are written by programs, or hold data or keys.


def why_not_by_path(path: str, size: int) -> str:
    for pattern, reason in _BY_PATH.items():
        if re.search(rf"(?:^|/)(?:{pattern})$", path, re.IGNORECASE):
            return reason
    return f"over {LARGEST // 1024} KB, and so taken for data" if size > LARGEST else ""


def why_not_by_content(path: str, data: bytes) -> str:
    try:
        text, language = decode(data)[0].strip(), format_of(path) or ""
    except NotTextError:
        return _DATA
    is_secret = all(sign.search(text) for sign in _KUBERNETES_SECRET)
    if is_secret or (language in _MANY_KEYS and _KEYS.search(text)):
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


# Which image files are sources: those that look like text, and that nothing else uses.


def mentions(path: str, data: bytes) -> set[str]:
    """As marks. Where a name begins cannot be told, since it may have spaces and brackets."""
    text = data.decode(errors="replace")
    if format_of(path) in _EMBEDDING and ("\ufffd" in text or "\0" in text):
        with suppress(NotTextError):
            text = decode(data)[0]
    ends = (text[max(0, m.start() - 250) : m.end()] for m in _EXTENSION.finditer(text))
    ends = (re.sub(r"\\(?=[_()\[\] ])", "", html.unescape(unquote(end))) for end in ends)
    names = (re.split(r'[/\\\n"]|\[\[|\]\(', end)[-1] for end in ends)
    return {MENTION + quote(fold(name), safe=" ") for name in names}


def notes_in(place: str) -> Iterator[str]:
    """The files that may embed a picture, in a file or folder that is no source."""
    if os.path.isfile(place):  # noqa: PTH113 (a Path for each file is slow)
        if format_of(place) in _EMBEDDING or place.endswith((".canvas", ".org", ".tex")):
            yield place
    elif not (Path(place).is_symlink() or _is_a_programs(Path(place))):
        for folder, inner, names in os.walk(place):
            inner[:] = (n for n in inner if not _is_a_programs(Path(folder, n)))
            yield from (note for name in names for note in notes_in(f"{folder}/{name}"))


def _is_a_programs(folder: Path) -> bool:
    """A built wiki counts, since a picture's own page names it."""
    with suppress(OSError):
        is_wiki = (folder / "meta/pages.json").exists()
        return is_wiki or folder.name in (".git", ".wiki") or bool(whose_folder(folder, ()))
    return False


def unused(paths: Iterable[str], marks: Iterable[str]) -> list[str]:
    names = {unquote(mark[1:]) for mark in marks}
    names |= {name[m.end() :] for name in names for m in re.finditer(r"[^\w.-]", name)}
    return [p for p in paths if fold(p.rpartition("/")[2]) not in names and not _IN_USE.search(p)]


def is_scan(file: str) -> bool:
    from PIL import Image

    errors = OSError, ValueError, SyntaxError, Image.DecompressionBombError
    with suppress(*errors), Image.open(file, formats=KINDS) as picture:
        # The first of several pages may be blank.
        if picture.format == "TIFF" and getattr(picture, "n_frames", 1) > 1:
            return True
        is_icon = max(picture.size) < _SMALLEST or picture.width == picture.height <= _LARGEST_ICON
        picture.draft("L", (700, 700))
        return not is_icon and shows_print(picture)
    return False


def shows_print(picture: "Image", fewest_tiles: int = 10) -> bool:
    """Print is small strokes on an even ground. This takes far less time than OCR."""
    import numpy as np

    grey = on_white(picture).convert("L")
    pixels = np.asarray(grey.reduce(max(1, min(grey.size) // 700)), np.int16)
    rows, columns = (side // _TILE for side in pixels.shape)
    grid = pixels[: rows * _TILE, : columns * _TILE].reshape(rows, _TILE, columns, _TILE)
    tiles = grid.swapaxes(1, 2).reshape(-1, _TILE, _TILE)
    tiles = tiles[np.ptp(tiles, axis=(1, 2)) > 50]
    low, high = (end(tiles, axis=(1, 2), keepdims=True) for end in (np.min, np.max))
    shade = (tiles - low) / (high - low)
    ground = np.maximum((shade > 0.85).mean(axis=(1, 2)), (shade < 0.15).mean(axis=(1, 2)))
    across, down = (np.diff(shade > 0.5, axis=axis).sum(axis=(1, 2)) for axis in (1, 2))
    printed = np.sum((ground > 0.45) & (np.minimum(across, down) > 0.8 * _TILE))
    return bool(printed >= max(fewest_tiles, len(tiles) / 4))


def on_white(picture: "Image") -> "Image":
    """With 8 bits a colour, and with what is transparent as a viewer shows it."""
    from PIL import Image

    if picture.mode.startswith("I;16"):
        return picture.convert("I").point(lambda value: value / 256).convert("L")
    if not picture.has_transparency_data:
        return picture
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
