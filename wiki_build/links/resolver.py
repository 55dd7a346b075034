"""Finding what an author's link meant."""

import posixpath
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import product
from urllib.parse import unquote

from msgspec import Struct
from msgspec.structs import replace

from wiki_build.ingest.parsing import logseq
from wiki_build.ingest.paths import id_in
from wiki_build.ingest.private import is_named_for_credentials, may_hold_credentials
from wiki_build.ingest.scan import folder_of, is_within
from wiki_build.pages.outline import Destination, Outline, Target
from wiki_build.text.language import fold
from wiki_build.text.markup import loose_key

_POST = re.compile(r"(?:^|/)_posts/(?:.*/)?(\d{4})-(\d\d)-(\d\d)-([^/]+)\.\w+$")
_COLLECTION = re.compile(r"(?:^|/)_(\w+)/(.+)\.\w+$")
_DATED = re.compile(r"(?<![^/])\d{4}/\d\d/\d\d/[^/]+$")
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+):|//", re.IGNORECASE)
_UNSAFE = re.compile(r"javascript:|vbscript:|data:(?!image/(png|gif|jpeg|webp);)", re.IGNORECASE)
_NOTION = re.compile(r"https://(?:[\w-]+\.)?notion\.(?:so|site|com)/([^?#]+)")
# Of the files that a site would serve as HTML.
_ENDINGS = (
    *(".md", ".markdown", ".mdx", ".rst", ".txt", ".html", ".htm"),
    *("/index.md", "/_index.md", "/index.mdx", "/index.rst", "/index.html", "/readme.md"),
)
# Folders whose files a site serves at its root.
_SERVED_AT_ROOT = ("content", "static", "public")


class Namesakes:
    """The nearest of many files that go by one name, found without a look at each."""

    def __init__(self, paths: Iterable[str], folders: Sequence[str]) -> None:
        # Under each folder, the two highest of each source folder.
        self._highest: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for path in sorted(set(paths), key=lambda path: (path.count("/"), path)):
            source_folder = folder_of(path, folders)
            for above in _above(path):
                if len(highest := self._highest[above][source_folder]) < 2:
                    highest.append(path)

    def around(self, origin: str) -> set[str]:
        """A few, which include the nearest two: the way to any file goes up and then down."""
        groups = (self._highest.get(above, {}).values() for above in _above(origin))
        return {path for group in groups for paths in group for path in paths}


def _above(path: str) -> Iterator[str]:
    while path:
        yield (path := path.rpartition("/")[0])


# The index in which links look. A file is under every key by which one could find it.


def file_keys(path: str) -> dict[str, int]:
    """One for each end of its path, such as /readme.md and /a/readme.md."""
    parts = fold(path).split("/")
    return {_end_key("/".join(["", *parts[start:]])): 0 for start in range(len(parts))}


def source_keys(path: str, outline: Outline, *, has_pages: bool) -> dict[str, int]:
    """With a title goes the number of the first topic that has it."""
    keys = [f"block {block}" for block in outline.referable]
    keys += [f"address {_key(address)}" for address in _addresses(path, outline.addresses)]
    keys += [f"id {id_in(path)}"] if id_in(path) else []
    found = file_keys(path) | dict.fromkeys(keys, 0)
    for number, topic in enumerate(outline.topics if has_pages else ()):
        for name in (topic.title, *topic.aliases):
            found.setdefault(f"title {fold(name)}", number)
    return found


def _end_key(end: str) -> str:
    """The many endings that a link is tried with share a key, so that it depends on few."""
    stem = end.rpartition(".")[0] or end
    return "end " + stem.removesuffix("/index").removesuffix("/_index").removesuffix("/readme")


# Many links may mean one of many files.
_namesakes = lru_cache(maxsize=256)(Namesakes)


@lru_cache(maxsize=256)
def _ending_in(paths: tuple[str, ...], end: str) -> tuple[str, ...]:
    return tuple(sorted(path for path in paths if f"/{fold(path)}".endswith(end)))


def _served_folder(path: str) -> str:
    stem = posixpath.splitext(path)[0]
    is_index = fold(posixpath.basename(stem)) in ("index", "_index", "readme")
    return posixpath.dirname(path) if is_index else stem


def _addresses(path: str, stated: Sequence[str]) -> Iterator[str]:
    folders = posixpath.dirname(_served_folder(path)).split("/")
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


class LinkableSource(Struct, frozen=True):
    outline: Outline
    # By topic number.
    pages: tuple[str, ...]
    # Of a distilled source, whose headings are on no page: the page for each of them.
    sections: Mapping[str, str] | None = None

    @classmethod
    def of(
        cls, outline: Outline, pages: tuple[str, ...], sections: Mapping[str, str] | None = None
    ) -> "LinkableSource":
        """With only as much of the outline as decides where a link leads."""
        anchors, addresses, referable = outline.anchors, outline.addresses, outline.referable
        bare = Outline((), anchors=anchors, addresses=addresses, referable=referable)
        return cls(bare, pages, sections)


class BaseResolver(ABC):
    """It looks files up by their keys, and never goes through all."""

    def __init__(self, folders: tuple[str, ...]) -> None:
        self._folders = folders

    @abstractmethod
    def filed(self, key: str) -> Mapping[str, int]:
        """By path, what `source_keys` gives for it, or for an attachment `file_keys`."""

    @abstractmethod
    def source(self, path: str) -> LinkableSource | None:
        """Of a link's origin, or of a path that was found."""

    @abstractmethod
    def mounts(self) -> Collection[str]:
        """All that any source's links prove."""

    def proven_mounts(self, origin: str, outline: Outline) -> Iterator[str]:
        """The prefixes under which the sources were served, as its longer links prove them."""
        for target, _ in (link for topic in outline.topics for link in topic.links):
            if re.match("/[^/]", target.text) and not target.is_wikilink:
                reading = next(self._from_site_root(origin, _split(target)[0]), None)
                if reading and "/" in reading[1]:
                    yield reading[0]

    def resolve(
        self, origin: str, target: Target, exists: Callable[[str], bool] = lambda _: False
    ) -> Destination:
        """`exists` is asked about files of the project that the scan does not cover."""
        text = target.text.strip()
        if _UNSAFE.match(re.sub(r"[\x00-\x20]", "", text)):
            return Destination("nowhere", problem="would run code; shown as text")
        if _SCHEME.match(text) and (not target.is_wikilink or "://" in text):
            exported = (page := _NOTION.match(text)) and self._by_id(f"-{page[1][-32:]}")
            return self._within(exported, "") if exported else Destination("web", text)
        reference = logseq.BLOCK_REFERENCE.fullmatch(text)
        if reference and (homes := self.filed(f"block {reference[1]}")):
            words = self._known(min(homes)).outline.referable[reference[1]]
            found = self._within(min(homes), reference[1])
            return replace(found, words=words if found.kind == "page" else "", problem="")
        name, fragment = _split(target)
        if not name:
            return self._within(origin, fragment, is_origin=True)
        if target.is_wikilink:
            # "C#" is a name, and not a section of "C".
            named = self._named(origin, text, "") or self._named(origin, name, fragment)
            if named or target.fallback:
                return named or self.resolve(origin, Target(target.fallback), exists)
        elif path := self._by_url(origin, name) or self._by_id(name):
            return self._within(path, fragment)
        else:
            outside = posixpath.normpath(posixpath.join(posixpath.dirname(origin), name))
            if self._is_open(outside) and exists(outside):
                return Destination("file", outside)
        if is_named_for_credentials(name):
            return Destination("nowhere", problem="names a file of credentials; shown as text")
        return Destination("nowhere", problem="leads to nothing in the sources; shown as text")

    def _known(self, path: str) -> LinkableSource:
        source = self.source(path)
        assert source, path
        return source

    def _by_id(self, name: str) -> str | None:
        return min(self.filed(f"id {id_in(name)}"), default=None) if id_in(name) else None

    def _by_end(self, end: str) -> tuple[str, ...]:
        paths = self.filed(_end_key(end := fold(end)))
        return _ending_in(tuple(paths), end) if paths else ()

    def _is_open(self, path: str) -> bool:
        """Whether a link may lead to a file that the scan did not list."""
        if any(is_within(path, folder) for folder in self._folders):
            return not may_hold_credentials(path)
        is_closed = is_named_for_credentials(path) or path.lower().endswith(".key")
        return not is_closed and not path.startswith(("../", "/"))

    def _named(self, origin: str, name: str, fragment: str) -> Destination | None:
        """A wikilink's target: the nearest file of that name, or else the page of that title."""
        if paths := self._by_wiki_name(origin, name):
            found = self._within(paths[0], fragment)
            if len(paths) > 1 and len({self._distance(origin, path) for path in paths[:2]}) == 1:
                return replace(found, problem=f"could mean {paths[1]} too; taken as {paths[0]}")
            return found
        if titled := self.filed(f"title {fold(name)}"):
            # Sections count only if no file has the title.
            whole = tuple(path for path, topic in titled.items() if not topic)
            path = self._nearest(origin, whole or tuple(titled))[0]
            page = Destination("page", self._known(path).pages[titled[path]])
            return self._within(path, fragment) if fragment else page
        return None

    def _within(self, path: str, fragment: str, *, is_origin: bool = False) -> Destination:
        source = self.source(path)
        if source is None or not source.pages:
            return Destination("file", path, fragment)
        if not fragment:
            return Destination("page", source.pages[0])
        # A wikilink may name a path of headings.
        keys = [loose_key(heading) for heading in fragment.rstrip("#").split("#")]
        anchors = source.outline.anchors
        found = anchors.get("#".join(keys[-2:])) or anchors.get(keys[-1])
        if found and source.sections is not None:
            return Destination("page", source.sections.get(found[1], source.pages[found[0]]))
        if found:
            return Destination("page", source.pages[found[0]], found[1])
        if is_origin:
            return Destination("nowhere", problem="names no section of this file; shown as text")
        problem = "names no section of that file; led to its top"
        return Destination("page", source.pages[0], problem=problem)

    def _by_url(self, origin: str, name: str) -> str | None:
        if name.startswith("/"):
            if served := self._served(origin, name):
                return served
            for mount, rest, path in self._from_site_root(origin, name):
                # One bare name under an unknown prefix may be a look-alike from another part
                # of the site.
                is_plausible = rest and "/" not in mount
                if not mount or mount in self.mounts() or (is_plausible and not self.mounts()):
                    return path
            return None
        found = self._relative(origin, name)
        if found or name.startswith(".") or name.endswith("/"):
            return found
        # Obsidian and Hugo also take paths from the root, and bare names.
        from_roots = (self._file(posixpath.join(root, name)) for root in self._roots(origin))
        ends = (self._by_end(f"/{name}{end}") for end in ("", ".md", ".markdown", "/index.md"))
        namesakes = () if "/" in name else next(filter(None, ends), ())
        return next(filter(None, from_roots), namesakes[0] if len(namesakes) == 1 else None)

    def _relative(self, origin: str, name: str) -> str | None:
        """Most sites serve `a/b.md` at `a/b/`, so that a link's path starts one folder deeper."""
        beside = self._file(posixpath.join(posixpath.dirname(origin), name))
        if beside and (not name.endswith("/") or fold(beside).endswith("/readme.md")):
            return beside
        # A page may have an address of its own, which comes first among those that it states.
        source, stated = self.source(origin), ""
        if (own := "".join(source.outline.addresses[:1] if source else ())).startswith("/"):
            stated = posixpath.normpath(posixpath.join(posixpath.dirname(own), name))
        deeper = posixpath.join(_served_folder(origin), name)
        mounted = self._from_site_root(origin, stated) if stated else ()
        from_roots = (posixpath.relpath(deeper, root) for root in self._roots(origin))
        readings = (
            stated and self._served(origin, stated),
            *(path for mount, _, path in mounted if not mount or mount in self.mounts()),
            self._file(deeper),
            *(self._served(origin, address) for address in from_roots),
        )
        return next((path for path in readings if path and path != origin), beside)

    def _served(self, origin: str, address: str) -> str | None:
        """The source whose front matter or kind gives it this address."""
        paths = self.filed(f"address {_key(address)}")
        # Before a post's date may stand its categories.
        if not paths and (dated := _DATED.search(_key(address))):
            paths = self.filed(f"address {dated[0]}")
        return min(paths, key=lambda path: (self._distance(origin, path), path), default=None)

    def _roots(self, origin: str) -> list[str]:
        """The folders above it, any of which may be its site's."""
        roots = [folder_of(origin, self._folders)]
        for part in posixpath.relpath(origin, roots[0]).split("/")[:-1]:
            roots.append(posixpath.join(roots[-1], part))
        return roots

    def _from_site_root(self, origin: str, name: str) -> Iterator[tuple[str, str, str]]:
        """Each reading of `/mount/rest` in which `rest` lies under a folder above the origin."""
        segments = [segment for segment in name.split("/") if segment]
        roots = self._roots(origin)
        roots += [posixpath.join(root, name) for name in _SERVED_AT_ROOT for root in roots]
        for dropped in range(len(segments) + 1):
            rest = "/".join(segments[dropped:])
            for root in roots if rest else roots[:1]:
                if path := self._file(posixpath.join(root, rest)):
                    yield "/".join(segments[:dropped]), rest, path

    def _by_wiki_name(self, origin: str, name: str) -> list[str]:
        if name.startswith(("/", "./", "../")):
            return list(filter(None, [self._by_url(origin, name)]))
        for stem, ending in product((name, logseq.file_name(name)), ("", *_ENDINGS)):
            if matches := self._by_end(f"/{stem}{ending}"):
                return self._nearest(origin, matches)
        return []

    def _nearest(self, origin: str, paths: tuple[str, ...]) -> list[str]:
        """The nearest two."""
        around = _namesakes(paths, self._folders).around(origin)
        return sorted(around, key=lambda path: (self._distance(origin, path), path))[:2]

    def _file(self, path: str) -> str | None:
        path = posixpath.normpath(path)
        bare = re.sub(r"\.html?$", "", path, flags=re.IGNORECASE)
        candidates = [posixpath.normpath(bare + ending) for ending in _ENDINGS]
        if posixpath.basename(bare) == "index":
            candidates.append(posixpath.normpath(f"{bare}/../readme.md"))
        for candidate in (path, *candidates):
            if found := [p for p in self._by_end(f"/{candidate}") if fold(p) == fold(candidate)]:
                return candidate if candidate in found else found[0]
        return None

    def _distance(self, origin: str, path: str) -> tuple[bool, bool, int]:
        folder = posixpath.dirname(origin) or "."
        is_apart = folder_of(path, self._folders) != folder_of(origin, self._folders)
        return not is_within(path, folder), is_apart, posixpath.relpath(path, folder).count("/")


class Resolver(BaseResolver):
    """Among files that are all at hand."""

    def __init__(
        self,
        sources: Mapping[str, LinkableSource],
        attachments: Collection[str],
        folders: tuple[str, ...],
    ) -> None:
        super().__init__(folders)
        self._sources, self._index = sources, defaultdict[str, dict[str, int]](dict)
        files = {p: source_keys(p, s.outline, has_pages=bool(s.pages)) for p, s in sources.items()}
        for path, keys in ({path: file_keys(path) for path in attachments} | files).items():
            for key, number in keys.items():
                self._index[key][path] = number
        self._mounts = {m for p, s in sources.items() for m in self.proven_mounts(p, s.outline)}

    def filed(self, key: str) -> Mapping[str, int]:
        return self._index.get(key, {})

    def source(self, path: str) -> LinkableSource | None:
        return self._sources.get(path)

    def mounts(self) -> Collection[str]:
        return self._mounts


def _split(target: Target) -> tuple[str, str]:
    name, _, fragment = target.text.strip().partition("#")
    if target.is_wikilink:
        return name.strip(), fragment
    return unquote(name.partition("?")[0]).replace("\\", "/"), unquote(fragment)
