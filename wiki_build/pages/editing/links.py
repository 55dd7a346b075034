"""The links in a person's text: where they lead, and keeping them right when pages move."""

import posixpath
from collections.abc import Callable, Mapping, Sequence

from wiki_build.ingest.parsing.model import Ref
from wiki_build.pages.rendering.linking import Linker, linked_path
from wiki_build.project import WIKI_FOLDER
from wiki_build.text.language import fold
from wiki_build.text.links import Link, file_links, replace_links

# Whether a path from the project's root is a file, or will be.
Exists = Callable[[str], bool]


def is_retargeted(before: str, after: str, origin: str, exists: Exists) -> bool:
    """Whether a link was typed into, and did not just follow a file that moved."""
    for old, new in zip(file_links(before), file_links(after), strict=False):
        path = _path(old, origin)
        is_other = _stem(path) != _stem(_path(new, origin))
        if is_other and (exists(path) or exists(f"{path}.md")):
            return True
        if ("#" in new.part and "#" not in old.part) or new.title not in ("", old.title):
            return True
    return False


def following(text: str, origins: Sequence[str], moved: Mapping[str, str], exists: Exists) -> str:
    """`origins` are its page's paths, the present one first. `moved` has pages' new paths."""
    renamed = {fold(f"{WIKI_FOLDER}/{old}"): f"{WIKI_FOLDER}/{new}" for old, new in moved.items()}

    def follow(link: Link) -> str | None:
        if not link.is_to_file:
            return None
        if link.is_wikilink:
            old = next((path for path in renamed if _is_named(path, link.name)), None)
            if old is None or _is_named(fold(renamed[old]), link.name):
                return None
            label = f"{link.bar or '|'}{link.label or link.name}"
            return f"{link.opening}{renamed[old].removesuffix('.md')}{link.part}{label}]]"
        for origin in origins:
            path = _path(link, origin)
            if fold(path) not in renamed and not exists(path):
                continue
            if fold(path) not in renamed and origin == origins[0]:
                break
            url = Linker(origins[0], "markdown").url(renamed.get(fold(path), path))
            return f"{link.opening}{link.label}]({url}{link.part.replace(' ', '%20')}{link.title})"
        return None

    return replace_links(text, follow)


def linked_page(ref: Ref, origin: str, titles: Mapping[str, str]) -> str | None:
    """`titles` are by path, and so is the page that it leads to."""
    if ref.is_wikilink:
        name = ref.target.partition("#")[0]
        named = (path for path in titles if _is_named(fold(f"{WIKI_FOLDER}/{path}"), name))
        return next(named, None) or next((p for p in titles if fold(titles[p]) == fold(name)), None)
    wanted = fold(linked_path(origin, ref.target))
    return next((path for path in titles if fold(f"{WIKI_FOLDER}/{path}") == wanted), None)


def _path(link: Link, origin: str) -> str:
    return link.name.strip() if link.is_wikilink else linked_path(origin, link.name)


def _stem(path: str) -> str:
    return fold(posixpath.basename(path)).removesuffix(".md")


def _is_named(folded_path: str, name: str) -> bool:
    return f"/{folded_path}".endswith(f"/{fold(name.strip()).removesuffix('.md')}.md")
