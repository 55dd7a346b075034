"""Check a built wiki against its sources, with a stock parser and none of the product's code.

python -m benchmarks.audit PROJECT
"""

import json
import os
import re
import sys
from collections import defaultdict
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

PARSER = MarkdownIt("commonmark").enable("table").use(front_matter_plugin)
PARSER.use(footnote_plugin, inline=False, move_to_end=False)
IS_WEB = re.compile(r"[a-z][a-z0-9+.-]+:|//", re.IGNORECASE)
INVISIBLE = re.compile(r"<!--.*?-->|<(script|style)\b.*?</\1>", re.DOTALL)
TAG = r"""</?[A-Za-z][\w-]*(?:\s(?:"[^"]*"|'[^']*'|[^<>])*)?/?>"""


def read(file):
    return file.read_text(encoding="utf-8-sig")


def letters(text):
    return re.sub(r"[\W_]", "", text).casefold()


def links_in(text, *, wikilinks=False):
    """Each link and image as (target, label, is_image). Wikilink targets start with `[[`."""
    for token in PARSER.parse(text):
        children = token.children or []
        for piece in [token, *children]:
            if piece.type.startswith("html_"):
                html = INVISIBLE.sub("", piece.content)
                for name, target in re.findall(r'\b(href|src)="([^"]*)"', html):
                    yield target, "", name == "src"
        for index, child in enumerate(children):
            if child.type == "image":
                yield child.attrs["src"], child.content, True
            elif child.type == "link_open":
                end = next(
                    i for i in range(index, len(children)) if children[i].type == "link_close"
                )
                label = "".join(piece.content for piece in children[index:end])
                yield child.attrs["href"], label, False
            elif wikilinks and child.type == "text":
                for name, label in re.findall(r"\[\[([^\]|]+)\|?([^\]]*)\]\]", child.content):
                    yield f"[[{name}", label or name, False


def headings_in(text):
    """Each heading as (line, the text of it)."""
    tokens = PARSER.parse(text)
    for opening, inline in zip(tokens, tokens[1:], strict=False):  # noqa: RUF007
        if opening.type == "heading_open":
            shown = [c.content for c in inline.children if c.type in ("text", "code_inline")]
            yield opening.map[0] + 1, "".join(shown)


def broken_links(project):
    broken = []
    for file in sorted((project / "wiki").rglob("*.md")):
        for target, _, _ in links_in(read(file)):
            if IS_WEB.match(target):
                continue
            name, _, fragment = target.partition("#")
            found, fragment = file.parent / unquote(name.partition("?")[0]), unquote(fragment)
            if not found.is_file():
                is_sound = False
            elif not fragment or found.suffix == ".pdf":
                is_sound = True
            elif lines := re.fullmatch(r"L(\d+)-L(\d+)", fragment):
                count = len(found.read_bytes().splitlines())
                is_sound = 1 <= int(lines[1]) <= int(lines[2]) <= count
            else:
                slugs = (re.sub(r"[^\w\- ]", "", h.lower()) for _, h in headings_in(read(found)))
                is_sound = fragment in {slug.replace(" ", "-") for slug in slugs}
            if not is_sound:
                broken.append(f"{file.relative_to(project)}: {target}")
    return broken


def pages_by_source(project):
    pages = defaultdict(list)
    for page in json.loads(read(project / "wiki/meta/pages.json")):
        for source in page["sources"]:
            pages[source].append(project / "wiki" / page["path"])
    return pages


def source_lines(text):
    """Each line outside comments, scripts and front matter, as (number, text, is_code)."""
    tokens = PARSER.parse(text)
    kinds = {}
    for token in tokens:
        if token.type in ("fence", "code_block", "front_matter"):
            kinds |= dict.fromkeys(range(*token.map), token.type)
    lines = text.split("\n")
    prose = "\n".join("" if row in kinds else line for row, line in enumerate(lines))
    # Markup can span lines, so it is taken out of the whole text. Code spans are not markup.
    markup = rf"(`+)[^`\n]+\2|{TAG}|\]\([^)\s]*(?:\s+\"[^\"]*\")?\)|\]\[[^\]]*\]|\{{#[^}}]*\}}"
    prose = re.sub(
        rf"(?:{INVISIBLE.pattern})|{markup}|^\[[^\]^]+\]:\s*\S+[^\n]*|^\s*:::+ *\w*",
        lambda m: m[0] if m[2] else "\0" + "\n" * m[0].count("\n"),
        prose,
        flags=re.DOTALL | re.MULTILINE,
    )
    for row, line in enumerate(prose.split("\n")):
        if row not in kinds:
            yield row + 1, line, False
        elif kinds[row] != "front_matter":
            yield row + 1, lines[row], True


def body_of(page):
    """Without its related pages, whose reasons may quote a sentence."""
    return re.split(
        r"(?s)\n## (?:Related|相关页面)\n(?!.*\n## (?:Related|相关页面)\n)", read(page)
    )[0]


def lost_lines(project):
    """The number of lines of prose and code, and those that are on none of their source's pages."""
    pages, total, lost = pages_by_source(project), 0, []
    for source in sorted((project / "raw").rglob("*.md")):
        path = source.relative_to(project).as_posix()
        text = "\n".join(body_of(page).partition("\n---\n")[2] for page in pages[path])
        squeezed = letters(text)
        for number, line, is_code in source_lines(read(source)):
            # Between two pieces of markup, the words must stand together and in order.
            pieces = [letters(piece) for piece in re.split(r"\0|\[\[[^\]|]*\||[\[\]]", line)]
            if line.strip() if is_code else any(pieces):
                total += 1
                if not (line.rstrip() in text if is_code else all(p in squeezed for p in pieces)):
                    lost.append(f"{path}:{number}: {line.strip()[:80]}")
    return total, lost


def intended_source(source, target, sources):
    """The file that a link means, judged leniently: the ends of the two paths agree."""
    name = unquote(target.removeprefix("[[").partition("#")[0])
    if not name:
        return source
    bare = re.sub(r"\.(md|html)$", "", name).rstrip("/").lower()
    if target.startswith("[["):
        found = [s for s in sources if s.as_posix().lower().endswith(f"/{bare}.md")]
    elif name.startswith("/"):
        found = [
            s for s in sources if bare.endswith("/" + s.as_posix().rpartition("/raw/")[2][:-3])
        ]
    else:
        wanted = os.path.normpath(source.parent / bare).lower()
        found = [s for s in sources if str(s).lower() in (f"{wanted}.md", f"{wanted}/index.md")]
    return min(found, key=lambda s: s.parent != source.parent, default=None)


def anchor_line(source, fragment):
    text = read(source)
    for number, line in enumerate(text.split("\n"), start=1):
        if f"{{#{fragment}}}" in line or f'id="{fragment}"' in line:
            return number
    return next((n for n, h in headings_in(text) if letters(h) == letters(fragment)), None)


def misled_links(project):
    """The number of links to a place in the sources, and those that miss that place's page."""
    sources, pages = sorted((project / "raw").rglob("*.md")), pages_by_source(project)
    starts = defaultdict(list)
    for path, files in pages.items():
        for page in files:
            cited = [int(last) for last in re.findall(r"#L\d+-L(\d+)\)\)", read(page))]
            # A parent repeats the opening of its child, which begins later and is the holder.
            starts[project / path] += [(last, -min(cited), page) for last in cited]
    total, misled = 0, []
    for source in sources:
        led = defaultdict(set)
        for page in pages[source.relative_to(project).as_posix()]:
            for target, label, _ in links_in(body_of(page)):
                found = Path(os.path.normpath(page.parent / unquote(target.partition("#")[0])))
                led[letters(label)].add(found)
                led[""].add(found)
        for target, label, is_image in links_in(read(source), wikilinks=True):
            meant = (
                None
                if is_image or IS_WEB.match(target)
                else intended_source(source, target, sources)
            )
            fragment = unquote(target.partition("#")[2])
            line = anchor_line(meant, fragment) if meant and fragment else 0
            if meant is None or (line is None and meant == source):
                continue
            total += 1
            # The page that holds the first cited text from that line on.
            holder = min((s for s in starts[meant] if s[0] >= (line or 0)), default=(None,))[-1]
            if holder not in led[letters(label.rpartition("|")[2])]:
                misled.append(f"{source.relative_to(project)}: {target}")
    return total, misled


def main():
    project = Path(sys.argv[1]).resolve()
    broken = broken_links(project)
    (lines, lost), (links, misled) = lost_lines(project), misled_links(project)
    for kind, found in (("broken", broken), ("lost", lost), ("misled", misled)):
        for item in found:
            print(kind, item, file=sys.stderr)
    print(f"broken links: {len(broken)}")
    print(f"lines on a page: {lines - len(lost)} of {lines}")
    print(f"links that lead to their page: {links - len(misled)} of {links}")


if __name__ == "__main__":
    main()
