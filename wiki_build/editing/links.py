"""The links in a person's text: where they lead, and keeping them right when pages move."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from wiki_build.documents.model import Ref
from wiki_build.project import WIKI_FOLDER
from wiki_build.publishing.linked_paths import linked_path
from wiki_build.publishing.linking import Linker
from wiki_build.text.language import fold
from wiki_build.text.markup import NO_FILE

# Code comes first, so that nothing in it is taken for a link.
_LINK = re.compile(
    r"(?s:(?P<ticks>`+|~{3,})(?![`~]).+?(?P=ticks))|\\."
    r"|\[\[(?P<name>[^\[\]|#\n]*?)(?P<part>#[^\[\]|\n]*?)?(?:(?P<bar>\\?\|)(?P<label>[^\]\n]*))?\]\]"
    r"|\]\((?P<url><[^>\n]*>|[^()\s]+)(?P<title>\s+\"[^\n]*?\")?\)"
)
# Whether a path from the project's root is a file, or will be.
Exists = Callable[[str], bool]


def without_targets(text: str) -> str:
    """Labels and web addresses are kept."""

    def bare(link: re.Match[str]) -> str:
        if link["name"] is not None:
            return f"[{link['label'] or link['name']}]"
        return "]" if link["url"] and not NO_FILE.match(link["url"]) else link[0]

    return _LINK.sub(bare, text)


def is_retargeted(before: str, after: str, origin: str, exists: Exists) -> bool:
    """Whether a link was typed into, and did not just follow a file that moved."""
    for old, new in zip(_links(before), _links(after), strict=False):
        path = _path(old, origin)
        is_other = _stem(path) != _stem(_path(new, origin))
        if is_other and (exists(path) or exists(f"{path}.md")):
            return True
        if (_fragment(new) and not _fragment(old)) or new["title"] not in (None, old["title"]):
            return True
    return False


def following(text: str, origins: Sequence[str], moved: Mapping[str, str], exists: Exists) -> str:
    """`origins` are its page's paths, the present one first. `moved` has pages' new paths."""
    renamed = {fold(f"{WIKI_FOLDER}/{old}"): f"{WIKI_FOLDER}/{new}" for old, new in moved.items()}

    def follow(link: re.Match[str]) -> str:
        if link["name"]:
            old = next((path for path in renamed if _is_named(path, link["name"])), None)
            if old is None or _is_named(fold(renamed[old]), link["name"]):
                return link[0]
            label = f"{link['bar'] or '|'}{link['label'] or link['name']}"
            return f"[[{renamed[old].removesuffix('.md')}{link['part'] or ''}{label}]]"
        for origin in origins if link["url"] and not NO_FILE.match(link["url"]) else ():
            path = _path(link, origin)
            if fold(path) not in renamed and not exists(path):
                continue
            if fold(path) not in renamed and origin == origins[0]:
                break
            url = Linker(origins[0], "markdown").url(renamed.get(fold(path), path))
            rest = "".join(re.findall(r"[?#].*", link["url"].strip("<>"))).replace(" ", "%20")
            return f"]({url}{rest}{link['title'] or ''})"
        return link[0]

    return _LINK.sub(follow, text)


def linked_page(ref: Ref, origin: str, titles: Mapping[str, str]) -> str | None:
    """`titles` are by path, and so is the page that it leads to."""
    if ref.is_wikilink:
        name = ref.target.partition("#")[0]
        named = (path for path in titles if _is_named(fold(f"{WIKI_FOLDER}/{path}"), name))
        return next(named, None) or next((p for p in titles if fold(titles[p]) == fold(name)), None)
    wanted = fold(linked_path(origin, ref.target))
    return next((path for path in titles if fold(f"{WIKI_FOLDER}/{path}") == wanted), None)


def _links(text: str) -> Iterator[re.Match[str]]:
    found = _LINK.finditer(text)
    return (k for k in found if k["name"] or (k["url"] and not NO_FILE.match(k["url"])))


def _path(link: re.Match[str], origin: str) -> str:
    return link["name"].strip() if link["name"] else linked_path(origin, link["url"].strip("<>"))


def _fragment(link: re.Match[str]) -> str:
    return link["part"] or (link["url"] or "").partition("#")[2]


def _stem(path: str) -> str:
    return fold(posixpath.basename(path)).removesuffix(".md")


def _is_named(folded_path: str, name: str) -> bool:
    return f"/{folded_path}".endswith(f"/{fold(name.strip()).removesuffix('.md')}.md")
