"""The addresses at which a static site serves its sources, where those are not their paths."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from wiki_build.text.language import fold

_POST = re.compile(r"(?:^|/)_posts/(?:.*/)?(\d{4})-(\d\d)-(\d\d)-([^/]+)\.\w+$")
_COLLECTION = re.compile(r"(?:^|/)_(\w+)/(.+)\.\w+$")
_DATED = re.compile(r"(?<![^/])\d{4}/\d\d/\d\d/[^/]+$")


class SiteAddresses:
    def __init__(self, stated: Mapping[str, Sequence[str]]) -> None:
        """`stated` has what each source's front matter gives, its own address first."""
        self._stated = stated
        self._sources: dict[str, list[str]] = defaultdict(list)
        for path, addresses in stated.items():
            for address in _addresses(path, addresses):
                self._sources[_key(address)].append(path)

    def sources_at(self, address: str) -> list[str]:
        """Before a post's date may stand its categories."""
        key = _key(address)
        dated = _DATED.search(key)
        return self._sources.get(key) or self._sources.get(dated[0] if dated else key, [])

    def seen_from(self, origin: str, link: str) -> str:
        """Where a relative link leads from a page that has an address of its own."""
        own = next(iter(self._stated.get(origin, ())), "")
        return posixpath.normpath(posixpath.join(posixpath.dirname(own), link)) * own.startswith(
            "/"
        )


def served_folder(path: str) -> str:
    stem = posixpath.splitext(path)[0]
    is_index = fold(posixpath.basename(stem)) in ("index", "_index", "readme")
    return posixpath.dirname(path) if is_index else stem


def _addresses(path: str, stated: Sequence[str]) -> Iterator[str]:
    folders = posixpath.dirname(served_folder(path)).split("/")
    for address in filter(None, stated):
        if address.startswith("/"):
            yield address
        else:
            # A slug takes the place of the file's name, under whichever folder is the site's.
            yield from ("/".join([*folders[n:], address]) for n in range(max(1, len(folders))))
    if post := _POST.search(path):
        yield "/".join(post.groups())
    elif member := _COLLECTION.search(path):
        yield member[2] if member[1] == "pages" else "/".join(member.groups())


def _key(address: str) -> str:
    bare = re.sub(r"(?:(?:^|/)index)?\.html?$|/index$", "", posixpath.normpath(f"/{address}"))
    return fold(bare.strip("/"))
