"""Callouts, folds and links to a page of a PDF, which a build writes as plain Markdown.

Each block's citation leads to the lines that its author wrote. Only markup is taken from those.
"""

import posixpath
import re
from html import escape, unescape
from urllib.parse import unquote

from serve.viewer.addresses import SOURCE, Addresses
from wiki_build.ingest.parsing.syntax import CALLOUT, CONTAINER, container_label
from wiki_build.text.links import file_links
from wiki_build.text.markup import loose_key

_CITED = re.compile(rf'<a class="cite" href="{SOURCE}([^"?]+)\?lines=(\d+)-(\d+)"')
_SUMMARY = re.compile(r"(?s)<p><b>(.*?)</b>(?:<br>)?(.*)")
_LINK = re.compile(r'<a class="" href="(#/[^"]+)"[^<>]*>(.*?)</a>')
_QUOTE = "<blockquote>\n<p>"
_DETAILS = re.compile(r"<(/?)details\b([^<>]*)>", re.IGNORECASE)


def restored(blocks: list[str], addresses: Addresses) -> str:
    """`blocks` are the HTML of a page's outermost blocks."""
    pieces: list[str] = []
    # The source and the last line of each fold that is open.
    folds: list[tuple[str, int]] = []
    for html, (path, first, last) in zip(blocks, _origins(blocks), strict=True):
        while folds and (path != folds[-1][0] or first > folds[-1][1]):
            folds.pop()
            pieces.append("</details>")
        if path and (_QUOTE in html or _LINK.search(html) or _SUMMARY.match(html)):
            lines = addresses.lines_of(path)
            written = lines[first - 1 : last]
            html = _with_pdf_pages(_with_callouts(html, written), written, addresses)
            if (summary := _SUMMARY.match(html)) and (fold := _fold_at(lines, first, last)):
                folds.append((path, fold[0]))
                html = _opened(summary[1], summary[2], is_open=fold[1])
        pieces.append(html)
    return "".join(pieces) + "</details>" * len(folds)


def _origins(blocks: list[str]) -> list[tuple[str, int, int]]:
    """A list, a quote or a caption has no citation within it, and goes by the next one."""
    origins = [("", 0, 0)]
    for html in reversed(blocks):
        if cited := _CITED.findall(html):
            origins.append((unquote(cited[-1][0]), int(cited[-1][1]), int(cited[-1][2])))
        else:
            origins.append(origins[0 if html.startswith("<h2") else -1])
    return origins[:0:-1]


def _with_callouts(html: str, lines: list[str]) -> str:
    for line in (line.lstrip("> \t") for line in lines):
        marker = CALLOUT.match(line) or CONTAINER.fullmatch(line)
        if marker and marker[1]:
            sign = "-" if marker[1] == "details" else line[: marker.start(2)].strip()[-1]
            names = (container_label(line, language)[0].strip("* ·") for language in ("en", "zh"))
            label = "|".join(re.escape(escape(name or marker[2][:2])) for name in names)
            opening = f"{_QUOTE}[!{marker[1]}]{sign if sign in '+-' else ''} "
            html = re.sub(f"{_QUOTE}(?=(?:<strong>)?(?:{label}))", opening, html, count=1)
    return html


def _fold_at(lines: list[str], first: int, last: int) -> tuple[int, bool] | None:
    """The last line of the `<details>` whose summary stands there, and whether it is open."""
    if "<summary" not in "".join(lines[first - 1 : last]).lower():
        return None
    start = next((n for n in range(first, 0, -1) if "<details" in lines[n - 1].lower()), first)
    depth, is_open = 0, None
    for number, line in enumerate(lines[start - 1 :], start):
        for tag in _DETAILS.finditer(line):
            if tag[1] and not depth:
                continue
            depth += -1 if tag[1] else 1
            is_open = "open" in tag[2].replace("=", " ").split() if is_open is None else is_open
            if not depth:
                return number, is_open
    return None


def _opened(summary: str, rest: str, *, is_open: bool) -> str:
    rest = re.sub(r'\A (?=<span class="cites">.*</span></p>)', "", rest)
    kind = "cited" if rest.startswith('<span class="cites">') else ""
    return f'<details{" open" * is_open}><summary>{summary}</summary><p class="{kind}">{rest}'


def _with_pdf_pages(html: str, lines: list[str], addresses: Addresses) -> str:
    wanted = [
        (loose_key(link.label or link.name + link.part), unquote(link.name), page[1])
        for link in file_links("\n".join(lines))
        if (page := re.match(r"#page=(\d+)", link.part))
    ]

    def to_its_page(link: re.Match[str]) -> str:
        words = loose_key(unescape(re.sub("<[^<>]*>", "", link[2])))
        for each in wanted:
            label, name, page = each
            if label == words and (pdf := addresses.pdf_behind(link[1], posixpath.basename(name))):
                wanted.remove(each)
                return f'<a href="{pdf}?page={page}">{link[2]}</a>'
        return link[0]

    return _LINK.sub(to_its_page, html) if wanted else html
