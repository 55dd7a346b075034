"""`SCHEMA.md`: the wiki's conventions, for people and programs that read it."""

from collections.abc import Mapping

from wiki_build.publishing.disk import SCHEMA
from wiki_build.publishing.page import RELATED, SOURCES
from wiki_build.publishing.seal import sealed
from wiki_build.settings import PageType
from wiki_build.text.markup import escape
from wiki_build.text.phrases import phrase

_TEXT = """\
# Schema

This wiki is compiled from its sources by `wiki build`. To change what a page says, edit the source
that it cites, or type into the page: the next build keeps the edit in `notes/edits/`, and the rest
of the page goes on following its sources.

## Page types

| type | folder | sections | in Chinese |
|---|---|---|---|
{types}

Sections come in this order, and an empty one is left out. Headings for topics sit below them.
Every page ends with Related and Sources.

## Front matter

| field | meaning |
|---|---|
| `title`, `aliases` | the page's name, and its other names |
| `type` | one of the types above |
| `tags` | the source's tags and the writer model's, or else the category |
| `sources` | the files that the page rests on, from the project's root; none if a person wrote it |
| `created`, `updated` | when the page first appeared, and when what it says last changed |
| `summary` | the source's description, the writer model's, or else the page's opening |
| `category` | where the index lists it |
| `linked_pages` | the pages that it links to under Related |
| `confidence` | its claims' mean: 1 if quoted or confirmed, 0.8 if restated, 0.4 if disputed |

## Citations and links

Each statement, list, table and code block is followed by its lines in the source, as in `(L10–14)`.
Where a model has restated a source, Sources gives the source's own words for those lines.
Text with no citation, or marked `(edited from L10)`, is a person's own.
Each link under Related gives the reason to follow it.

## Other files

| file | holds |
|---|---|
| `index.md` | every page by category, as `- [title](path) — summary` |
| `log.md` | what each build changed, the newest first |
| `meta/pages.json` | `path`, `title`, `type`, `aliases`, `summary`, `tags`, `category`, `sources` |
| `meta/links.json` | `from`, `to`, `kind`, `relation`, `reason`, `confidence` |

A link's kind is similarity, entity or hierarchy. Its relation is related, child or background.

The comment that ends each Markdown file is a checksum, by which a build tells its own files from
edited ones.
"""


def render_schema(types: Mapping[str, PageType]) -> str:
    rows = []
    for name, page_type in types.items():
        sections = (*page_type.sections, RELATED, SOURCES)
        chinese = "、".join(phrase(section, "zh") for section in sections)
        cells = (name, f"{page_type.folder}/", ", ".join(sections), chinese)
        rows.append("| " + " | ".join(escape(cell).replace("|", "\\|") for cell in cells) + " |")
    return sealed(SCHEMA, _TEXT.format(types="\n".join(rows)))
