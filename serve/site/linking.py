"""The site's files for what the viewer's addresses name, and the lines of sources that it shows."""

import base64
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from urllib.parse import parse_qsl, quote, unquote

from lxml.html import HtmlElement

from serve.viewer.addresses import PAGE, SOURCE
from serve.viewer.routes import is_scan
from wiki_build.answering.browsing import read_image
from wiki_build.answering.snapshot import Snapshot
from wiki_build.answering.sources import published_lines, read_source
from wiki_build.errors import UsageError
from wiki_build.hashing import digest_bytes
from wiki_build.learning.exports.contents import LARGEST_IMAGE, free_name
from wiki_build.pages.naming import name_key
from wiki_build.text.links import without_targets


def url_from(origin: str, file: str) -> str:
    """Both start at the site."""
    return quote(posixpath.relpath(f"/{file}", posixpath.dirname(f"/{origin}")))


def span_id(first: int, last: int) -> str:
    return f"L{first}-L{last}"


class Source:
    def __init__(self, snapshot: Snapshot, path: str, is_whole: bool) -> None:
        # A note of hand edits also has the words that were struck out, so it is never whole.
        is_own = path in snapshot.source_ids
        self.is_whole, self.file = is_whole and is_own, ""
        if is_own and not is_whole:
            self._lines = published_lines(snapshot, path)
        else:
            self._lines = read_source(snapshot, path).text.removesuffix("\n").split("\n")
        if snapshot.scope.folders is not None:
            self._lines = list(map(without_targets, self._lines))
        self.cited: dict[tuple[int, int], list[str]] = {}
        # The files of the pages that link to it.
        self.pages: dict[str, None] = {}

    def cite(self, first: int, last: int) -> str:
        """These lines are shown from now on. Returns their id, unless they are empty."""
        if first < 1 or not any(lines := self._lines[first - 1 : last]):
            return ""
        self.cited[first, last] = lines
        return span_id(first, last)

    def rows(self) -> list[tuple[int, str, list[str]]]:
        """Each line that is shown: its number, its text, and the ids of the spans that it opens."""
        ids, numbers = defaultdict(list), set[int]()
        for first, last in sorted(self.cited):
            ids[first].append(span_id(first, last))
            numbers.update(range(first, min(last, len(self._lines)) + 1))
        return [
            (number, line, ids[number])
            for number, line in enumerate(self._lines, 1)
            if self.is_whole or number in numbers or (not line.strip() and _joins(number, numbers))
        ]


def _joins(number: int, shown: Collection[int]) -> bool:
    return number - 1 in shown and number + 1 in shown


class Linker:
    """Gathers the sources and images that it meets. A link to anything else leaves its words."""

    def __init__(
        self,
        snapshot: Snapshot,
        files: Mapping[str, str],
        anchors: Mapping[str, Collection[str]],
        whole_sources: bool,
    ) -> None:
        self._snapshot, self._files, self._anchors = snapshot, files, anchors
        self._whole_sources = whole_sources
        # A person may have put a page into a folder of that name.
        beside = (file for file in files.values() if file.startswith("sources/"))
        self._taken = {name_key(file).replace(".html", ".md") for file in beside}
        self._image_files: dict[str, str] = {}
        self.sources: dict[str, Source] = {}
        self.images: dict[str, bytes] = {}
        self.warnings: list[str] = []

    def relink(self, tree: HtmlElement, here: str, ids: set[str]) -> None:
        """`ids` are those that the file has so far."""
        for element in tree.xpath("//*[@data-anchor]"):
            if (anchor := element.get("data-anchor")) and anchor not in ids:
                element.set("id", anchor)
                ids.add(anchor)
        for image in tree.xpath("//img[@data-path]"):
            if url := self._image_url(image.attrib.pop("data-path"), here):
                image.set("src", url)
            else:
                image.tag, image.text = "span", image.get("alt")
                image.attrib.clear()
                image.set("class", "unlinked")
        for link in tree.xpath("//a[starts-with(@href, '#/')]"):
            address, _, query = link.attrib.pop("href").partition("?")
            path, values, url = unquote(address.split("/", 2)[2]), dict(parse_qsl(query)), ""
            if address.startswith(PAGE) and path in self._files:
                at = values.get("at", "")
                is_there = at and at in self._anchors.get(path, ())
                url = url_from(here, self._files[path]) + (f"#{quote(at)}" if is_there else "")
            elif address.startswith(SOURCE) and (source := self._source(path)):
                url, source.pages[here] = url_from(here, source.file), None
                lines = re.fullmatch(r"(\d{1,9})-(\d{1,9})", values.get("lines", ""))
                is_cited = link.get("class") == "cite" or source.is_whole
                if lines and is_cited and (span := source.cite(*map(int, lines.groups()))):
                    url += f"#{span}"
            link.set(*(("href", url) if url else ("class", "unlinked")))

    def _source(self, path: str) -> Source | None:
        if path not in self.sources:
            try:
                self.sources[path] = Source(self._snapshot, path, self._whole_sources)
            except UsageError:
                return None
            self.sources[path].file = free_name(path, "sources", ".html", self._taken)
        return self.sources[path]

    def _image_url(self, path: str, here: str) -> str:
        if path not in self._image_files:
            self._image_files[path] = ""
            # A scan is an original, with what its copy masks.
            if not is_scan(self._snapshot.whole, path):
                with suppress(UsageError):
                    self._image_files[path] = self._add_image(path)
        file = self._image_files[path]
        return url_from(here, file) if file in self.images else file

    def _add_image(self, path: str) -> str:
        data, media_type = read_image(self._snapshot, path)
        if len(data) > LARGEST_IMAGE:
            self.warnings.append(f"{path} was left out, since it is over 10 MB.")
            return ""
        if "svg" in media_type:
            # As a file it could be opened, and its scripts would run as the host's own.
            return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
        file = f"images/{digest_bytes(data)[:16]}.{media_type.partition('/')[2]}"
        self.images[file] = data
        return file
