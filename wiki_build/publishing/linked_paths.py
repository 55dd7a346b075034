"""Where a link in a published file leads."""

import posixpath
import re
from urllib.parse import unquote

from wiki_build.project import WIKI_FOLDER


def linked_path(origin: str, url: str) -> str:
    """From the project, the path that `url` names in the file `origin` under wiki/."""
    name = unquote(re.split(r"[?#]", url)[0])
    here = f"{WIKI_FOLDER}/{origin}"
    return posixpath.normpath(posixpath.join(posixpath.dirname(here), name)) if name else here
