"""Check that each quote on a distilled page stands in the lines that it cites.

python -m benchmarks.quotes PROJECT
"""

import re
import sys
from pathlib import Path
from urllib.parse import unquote

from benchmarks.audit import PARSER, broken_links, letters, read

LINK_TARGET = re.compile(r"\]\([^)]*\)|\]\[[^\]]*\]|\[\^[^\]]*\]|(?m:^\s*\d+[.)] )")


def quotes_on(page):
    """Each as (file, first line, last line, words), from the rows under the last heading."""
    for token in PARSER.parse(read(page).rpartition("\n## ")[2]):
        if token.type == "inline" and token.children[0].type == "link_open":
            cited = re.fullmatch(r"([^?#]*).*#L(\d+)-L(\d+)", token.children[0].attrs["href"])
            text = "".join(child.content for child in token.children[3:])
            for words in text.strip()[1:-1].split("” “") if cited else ():
                yield page.parent / unquote(cited[1]), int(cited[2]), int(cited[3]), words


def false_quotes(project):
    """How many there are in all, and those that are not where they are said to be."""
    quotes = [quote for page in sorted(project.glob("wiki/*/*.md")) for quote in quotes_on(page)]
    false = []
    for file, first, last, words in quotes:
        lines = "\n".join(read(file).split("\n")[first - 1 : last])
        if not any(letters(words) in letters(text) for text in (lines, LINK_TARGET.sub("", lines))):
            false.append(f"{file.name}:{first}-{last}: {words}")
    return len(quotes), false


def main():
    count, false = false_quotes(Path(sys.argv[1]))
    broken = broken_links(Path(sys.argv[1]))
    print(f"{count} quotes, {len(false)} not in their lines; {len(broken)} broken links")
    print(*false, *broken, sep="\n")
    sys.exit(bool(false or broken))


if __name__ == "__main__":
    main()
