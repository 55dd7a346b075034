"""A document's topics, each of which becomes a page, with their titles, anchors and category."""

import posixpath
import re
from collections import Counter
from collections.abc import Mapping
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from wiki_build.hashing import digest_text
from wiki_build.ingest.parsing.model import Block, Document, Module, Ref, refs_in, without_refs
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.ingest.paths import id_in, without_id
from wiki_build.pages import titles
from wiki_build.pages.code_pages import CodePage, CodeTopic, code_pages
from wiki_build.pages.cutting import Cut, cut_pages, section_tree
from wiki_build.pages.editions import is_version
from wiki_build.settings import PageSettings
from wiki_build.text.language import fold
from wiki_build.text.markup import loose_key
from wiki_build.text.words import spelled_out

# Books and courses in one folder number their files by chapter and section: ch04-01-…, 2.3 ….
_NUMBERED = re.compile(r"([A-Za-z]*\d{0,2})[-_.](\d{1,2})(?!\d)")


class Target(Struct, frozen=True, order=True, array_like=True):
    """Where an author's link points, as it was written."""

    text: str
    is_wikilink: bool = False
    fallback: str = ""

    @classmethod
    def of(cls, ref: Ref) -> "Target":
        return cls(ref.target, ref.is_wikilink, ref.fallback)


class Destination(Struct, frozen=True, omit_defaults=True):
    kind: Literal["page", "file", "web", "nowhere"]
    # A page's id, a path from the project, or an address.
    where: str = ""
    # On a page; for a file, the fragment as it was written.
    heading: str = ""
    # Set when the author should be told, even if the link could be kept.
    problem: str = ""
    # Those of the block that a reference stands for.
    words: str = ""


class Topic(Struct, frozen=True):
    title: str
    # The headings that lead to it, and the same as the source's own words for an embedding model.
    place: tuple[str, ...]
    context: str
    aliases: tuple[str, ...]
    type: str
    parent: int | None
    # Positions among the document's blocks, and hashes of their texts.
    blocks: tuple[int, ...]
    marks: tuple[str, ...]
    # The author's links and images, each with its label.
    links: tuple[tuple[Target, str], ...]
    code: CodeTopic | None = None
    # The position of the heading that its title stands for.
    heading: int | None = None
    # False if its title is only a piece of its text, for want of a name.
    is_named: bool = True


class Outline(Struct, frozen=True):
    topics: tuple[Topic, ...] = ()
    # From the front matter or the folder, if there is one.
    category: str = ""
    tags: tuple[str, ...] = ()
    # The document's, repeated so that a build need not load every document to report them.
    warnings: tuple[str, ...] = ()
    # A link's fragment, by `loose_key`, to a topic and the heading on its page ("" for its top).
    anchors: dict[str, tuple[int, str]] = {}
    # Also the document's.
    places: tuple[tuple[int, str], ...] = ()
    code: Module | None = None
    keywords: tuple[str, ...] = ()
    is_superseded: bool = False
    superseded_by: str = ""
    supersedes: tuple[str, ...] = ()
    addresses: tuple[str, ...] = ()
    referable: dict[str, str] = {}


def make_outline(
    document: Document,
    place: str,
    sizes: PageSettings,
    types: set[str],
    starts: Mapping[int, str] | None = None,
) -> Outline:
    """`place` is the source's path within its source folder.

    `starts` has a title for each block that begins a topic although no heading says so.
    """
    root = section_tree(document, titles.file_title(place))
    warnings = tuple(f"line {warning.line}: {warning.text}" for warning in document.warnings)
    if not root.size:
        return Outline(warnings=warnings)
    folder = posixpath.dirname(place)
    shelves = (part for part in folder.split("/") if part and not is_version(part))
    folders = " / ".join(map(titles.name_as_title, shelves))
    if document.code:
        pages = code_pages(document.blocks, document.code, place, sizes.max_size)
        anchors = _anchors([page.cut for page in pages], document.blocks)
        anchors |= {loose_key(page_anchor(number)): (number, "") for number in range(len(pages))}
        names = _numbered([page.cut.heading for page in pages])
        topics = tuple(_code_topic(p, n, document) for p, n in zip(pages, names, strict=True))
        return Outline(topics, folders, (), warnings, anchors, code=document.code)
    stated_title = titles.tidy_stated(document.metadata.title)
    own_title = root.heading or ("" if titles.is_unnamed(stated_title) else stated_title)
    title = own_title or _makeshift_title(document, place)
    cuts = cut_pages(root, title, document.blocks, sizes, starts or {})

    bare = titles.unnumbered([titles.tidy(b.text) for b in document.blocks if b.kind == "heading"])
    for cut in cuts:
        cut.heading = bare.get(cut.heading, cut.heading)
    names = _titles(cuts, document.blocks, titles.name_as_title(posixpath.basename(folder)))
    definitions = {b.defines: i for i, b in reversed(list(enumerate(document.blocks))) if b.defines}
    topics = tuple(
        _topic(cut, name, own_title, document, types, definitions)
        for cut, name in zip(cuts, names, strict=True)
    )
    if not own_title and titles.is_unnamed(titles.file_title(place)):
        topics = tuple(replace(topic, is_named=False) for topic in topics)
    metadata, anchors = document.metadata, _anchors(cuts, document.blocks)
    return Outline(
        topics,
        metadata.category or folders,
        metadata.tags,
        warnings,
        anchors,
        document.places,
        keywords=metadata.keywords,
        is_superseded=metadata.is_superseded,
        superseded_by=metadata.superseded_by,
        supersedes=metadata.supersedes,
        addresses=metadata.addresses,
        referable=document.referable,
    )


def _makeshift_title(document: Document, place: str) -> str:
    """The file's name; or, if that is only an id, the first heading or sentence."""
    name = titles.file_title(place)
    prose = (b for b in document.blocks if b.kind in ("heading", "paragraph", "list", "quote"))
    openings = (b.passages[0] for b in prose if b.passages and not b.passages[0].is_code)
    texts = (each.items[0].text if each.items else each.text for each in openings)
    named = (t for t in texts if not (titles.is_unnamed(t) or titles.is_generic(t)))
    return (titles.is_unnamed(name) and titles.opening_words(next(named, ""))) or name


def page_anchor(number: int) -> str:
    """By which a module's page links to that of a class."""
    return f"#page-of-class-{number}"


def _code_topic(page: CodePage, title: str, document: Document) -> Topic:
    topic = _topic(page.cut, title, "", document, set(), {})
    borrowed = dict(page.topic.borrowed)
    classes = dict.fromkeys(borrowed[at] for at in topic.blocks if at in borrowed)
    return replace(
        topic,
        context=" ".join(spelled_out(title)),
        aliases=page.aliases,
        type="entity",
        links=(*topic.links, *((Target(page_anchor(number)), "") for number in classes)),
        code=page.topic,
    )


def _titles(cuts: list[Cut], blocks: tuple[Block, ...], folder: str) -> list[str]:
    root = cuts[0].heading
    if folder and titles.is_generic(root) and fold(folder) != fold(root):
        root = titles.in_context(root, folder)
    repeats = Counter(fold(cut.heading) for cut in cuts)
    names, subjects = [root], [root]
    for cut in cuts[1:]:
        context = subjects[cut.parent or 0]
        opening = next((blocks[i].text for i in cut.blocks[:2] if not blocks[i].level), "")
        alone = cut.is_peer or (
            not cut.is_continuation and titles.stands_alone(cut.heading, context, opening)
        )
        is_unique = repeats[fold(cut.heading)] == 1 and not titles.is_unnamed(cut.heading)
        if cut.blocks and blocks[cut.blocks[0]].kind == "table" and titles.is_range(cut.heading):
            names.append(titles.part_of_table(cut.heading, context))
        elif (alone and is_unique) or fold(cut.heading) == fold(context):
            names.append(cut.heading)
        else:
            names.append(titles.in_context(cut.heading, context))
        says_nothing = titles.is_generic(cut.heading) or titles.is_unnamed(cut.heading)
        subjects.append(context if says_nothing else cut.heading)
    return _numbered(names)


def _numbered(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    for index, name in enumerate(names):
        seen[fold(name)] += 1
        if seen[fold(name)] > 1:
            names[index] = f"{name} ({seen[fold(name)]})"
    return names


def _topic(
    cut: Cut,
    title: str,
    own_title: str,
    document: Document,
    types: set[str],
    definitions: dict[str, int],
) -> Topic:
    blocks, metadata = document.blocks, document.metadata
    held = list(cut.blocks)
    labels = list(blocks[cut.heading_block].footnotes) if cut.heading_block is not None else []
    labels += [label for index in held for label in blocks[index].footnotes]
    for label in labels:  # It grows: a footnote can use another.
        if label in definitions and definitions[label] not in held:
            held.append(definitions[label])
            labels += blocks[held[-1]].footnotes

    is_root = cut.parent is None
    aliases = [*metadata.aliases, metadata.title] if is_root else [cut.heading]
    if cut.is_continuation or (not is_root and titles.is_generic(cut.heading)):
        aliases = []
    page_type = "comparison" if titles.is_comparison(cut.heading) else "concept"
    return Topic(
        title=title,
        place=cut.place,
        context=": ".join(filter(None, (own_title, *cut.place[-1:]))),
        aliases=tuple(dict.fromkeys(a for a in aliases if a and fold(a) != fold(title))),
        type=metadata.type if is_root and metadata.type in types else page_type,
        parent=cut.parent,
        blocks=tuple(held),
        marks=tuple(digest_text(blocks[index].text)[:8] for index in held),
        links=tuple(
            (Target.of(ref), plain_text(without_refs(ref.label)))
            for index in held
            for ref in refs_in(blocks[index].parts)
        ),
        heading=cut.heading_block,
        is_named=is_root or (cut.heading_block is not None and not titles.is_range(cut.heading)),
    )


def _anchors(cuts: list[Cut], blocks: tuple[Block, ...]) -> dict[str, tuple[int, str]]:
    homes: dict[int, tuple[int, str]] = {}
    for number, cut in enumerate(cuts):
        heading = ""
        for index in [cut.heading_block, *cut.blocks]:
            if index is not None:
                if blocks[index].kind == "heading" and index != cut.heading_block:
                    heading = blocks[index].text
                homes[index] = number, heading
    anchors: dict[str, tuple[int, str]] = {}
    for index in sorted(homes):
        for anchor in blocks[index].anchors:
            anchors.setdefault(loose_key(anchor), homes[index])
    # Names that an author gave win over those made from headings. Repeats count up from 1.
    repeats: Counter[str] = Counter()
    above: list[Block] = []
    for index in sorted(homes):
        if blocks[index].kind == "heading":
            key = loose_key(blocks[index].text)
            above = [heading for heading in above if heading.level < blocks[index].level]
            for ancestor in above:
                anchors.setdefault(f"{loose_key(ancestor.text)}#{key}", homes[index])
            above.append(blocks[index])
            anchors.setdefault(f"{key}{repeats[key] or ''}", homes[index])
            repeats[key] += 1
    return anchors


# The category under which the index lists a source's pages.


class Heading(NamedTuple):
    """All that decides a source's category."""

    path: str
    category: str
    # Of its first page, and whether it has more.
    title: str
    has_parts: bool

    @classmethod
    def of(cls, path: str, outline: Outline) -> "Heading":
        title = "".join(topic.title for topic in outline.topics[:1])
        return cls(path, outline.category, title, len(outline.topics) > 1)


def categories(headings: Mapping[str, Heading]) -> dict[str, str]:
    """For each source: the author's category or folder; else its chapter; else its own title.

    A lone page with none of these has no category.
    """
    numbers = {each: _NUMBERED.match(posixpath.basename(each.path)) for each in headings.values()}
    chapters = {
        number[1]: each.title
        for each in sorted(numbers, reverse=True)
        if (number := numbers[each]) and not int(number[2]) and each.title and not each.category
    }
    folders = set(map(without_id, {posixpath.dirname(each.path) for each in numbers}))
    result = {}
    for source, each in headings.items():
        number = numbers[each]
        # A folder that only wraps an export has left an empty name.
        category = " / ".join(filter(None, each.category.split(" / ")))
        name = posixpath.splitext(each.path)[0]
        if not category and id_in(name) and without_id(name) in folders:
            # Notion puts a page beside the folder of its children.
            category = titles.file_title(each.path)
        chapter = chapters.get(number[1]) if number else ""
        result[source] = category or chapter or (each.title if each.has_parts else "")
    return result
