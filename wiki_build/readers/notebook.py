"""Reading a Jupyter notebook, in format 3 or 4."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from markdown_it.tree import SyntaxTreeNode

from wiki_build.documents.leaves import is_closed_fence
from wiki_build.documents.places import place_mark
from wiki_build.documents.syntax import PARSER
from wiki_build.readers import markup
from wiki_build.readers.interface import Converted, UnreadableError
from wiki_build.sources.decode import decode, guess_warnings
from wiki_build.text.language import TERMINAL_ESCAPE
from wiki_build.text.markup import fenced
from wiki_build.text.phrases import counted

Json = dict[str, Any]

_MOST_LINES = 30
_LONGEST_LINE = 300
_FIX = "Open it in Jupyter and save it again."
_UNPRINTABLE = re.compile(r"[\0-\x08\x0e-\x1f]")
_BASE64 = re.compile(r"(?:data:[\w/+.-]+;base64,)[\w+/=]+|[A-Za-z0-9+/]{400,}=*")
_EMBEDDED_IMAGE = re.compile(
    r"!\[([^\[\]]*)\]\((?:attachment|data):[^)]*\)|<img\b[^<>]*\bsrc=[\"']?(?:attachment|data):[^<>]*>"
)
# These differ from run to run, or stand for a picture.
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,}")
_PLACEHOLDER = re.compile(r"\[?<[\w.]+[^\n]*(?:\bobject|\bat 0x\w+|\bAxes\b[^\n]*)>\]?")
_WIDGET = "application/vnd.jupyter.widget-view+json"
_OPENER = re.compile(r"^( {0,3})(<!--|\$\$(?!.*\$\$)|<(?:script|style|pre|table)\b)", re.I)
_CODE_OR_PERCENT = re.compile(r"((`+).+?\2|\\.)|%(?=%)")
_CELL_MAGIC = re.compile(r"%%(bash|sh|sql|html|javascript|js|ruby|perl|latex|R)\b")


def convert(data: bytes) -> Converted:
    text, guess = decode(data)
    try:
        notebook = json.loads(text)
    except json.JSONDecodeError as error:
        raise UnreadableError(f"is not valid JSON at line {error.lineno}. {_FIX}") from error
    if not isinstance(notebook, dict) or not {"cells", "worksheets"} & notebook.keys():
        raise UnreadableError(f"is not a notebook of format 3 or 4. {_FIX}")
    cells = [
        c for sheet in notebook.get("worksheets") or [notebook] for c in sheet.get("cells", ())
    ]
    metadata = notebook.get("metadata") or {}
    language = (metadata.get("kernelspec") or {}).get("language")
    language = language or (metadata.get("language_info") or {}).get("name")

    lost: Counter[str] = Counter()
    blocks: list[str] = []
    for number, cell in enumerate(cells, 1):
        if own := [block for block in _cell(cell, language or "", lost) if block.strip()]:
            blocks += [place_mark(f"cell {number}"), *own]
    counts = ", ".join(counted(count, noun) for noun, count in sorted(lost.items()) if count)
    warnings = (*guess_warnings(guess), *[f"was read without {counts}"] * bool(counts))
    title = metadata.get("title")
    markdown = markup.document(blocks, title=title if isinstance(title, str) else "")
    return Converted(markdown, warnings, "" if markdown else "has no cell with text")


def _cell(cell: Json, language: str, lost: Counter[str]) -> Iterator[str]:
    source = _joined(cell.get("source", cell.get("input")))
    match cell.get("cell_type"):
        case "markdown":
            yield _contained(source, lost)
        case "heading":
            yield f"{'#' * cell.get('level', 1)} {' '.join(source.split())}" * bool(source.strip())
        case "code":
            magic = _CELL_MAGIC.match(source)
            name = magic[1] if magic else cell.get("language") or language
            yield fenced(_BASE64.sub("…", source), name.lower())
            yield from _outputs(cell.get("outputs") or [], lost)
        case _:
            yield fenced(source)


def _contained(source: str, lost: Counter[str]) -> str:
    """Jupyter shows each cell apart, so nothing that one leaves open may reach the next."""
    source, images = _EMBEDDED_IMAGE.subn(_description, source)
    lost["picture"] += images
    lines = _BASE64.sub("…", source).strip("\n").split("\n")
    tree = SyntaxTreeNode(PARSER.parse("\n".join(lines)))
    for node in tree.walk():
        if node.type in ("inline", "html_block") and not node.tag and node.map:
            for at in range(*node.map):
                # In a notebook, %% opens a command and never a comment.
                lines[at] = _CODE_OR_PERCENT.sub(lambda match: match[1] or "\\%", lines[at])
                if node.type == "inline":
                    # Had it closed within the cell, it would not have been read as a paragraph.
                    lines[at] = _OPENER.sub(r"\1\\\2", lines[at])
    if tree.children and (last := tree.children[-1]).type == "fence" and not is_closed_fence(last):
        lines.append(last.markup)
    return "\n".join(lines)


def _description(image: re.Match[str]) -> str:
    is_file_name = re.fullmatch(r"image|.*\.\w{3,4}", image[1] or "image")
    return "" if is_file_name else image[1]


def _outputs(outputs: list[Json], lost: Counter[str]) -> Iterator[str]:
    # How a stream is divided among outputs is a matter of timing.
    texts: list[str] = []
    for output in outputs:
        kind, forms = output.get("output_type"), output.get("data", output)
        if kind == "stream":
            texts.append(_joined(output.get("text")))
        elif kind in ("error", "pyerr"):
            texts.append(f"{output.get('ename', '')}: {output.get('evalue', '')}\n")
        elif any(form.startswith("image/") or form in ("png", "jpeg", "svg") for form in forms):
            lost["picture"] += 1
        elif "text/markdown" in forms:
            texts.append(_joined(forms["text/markdown"]) + "\n")
        else:
            plain = _joined(forms.get("text/plain", forms.get("text")))
            if plain and not _PLACEHOLDER.fullmatch(plain) and _WIDGET not in forms:
                texts.append(plain + "\n")
            elif any("html" in form or "json" in form for form in forms):
                lost["rich output"] += 1
    yield fenced(_cut(_as_displayed("".join(texts)), lost), "output")


def _as_displayed(text: str) -> list[str]:
    text = _UNPRINTABLE.sub("", TERMINAL_ESCAPE.sub("", text))
    text = _BASE64.sub("…", _ADDRESS.sub("", text))
    # A progress bar writes over its own line.
    return [line.rstrip().rpartition("\r")[2] for line in text.strip("\n").split("\n")]


def _cut(lines: list[str], lost: Counter[str]) -> str:
    """The end is kept too, since that is where results stand."""
    if len(lines) > _MOST_LINES + 1:
        head, tail = lines[: _MOST_LINES * 2 // 3], lines[-_MOST_LINES // 3 :]
        lost["output line"] += len(lines) - _MOST_LINES
        lines = [*head, f"[… {len(lines) - _MOST_LINES:,} lines left out]", *tail]
    return "\n".join(
        f"{line[:_LONGEST_LINE]} […]" if len(line) > _LONGEST_LINE else line for line in lines
    )


def _joined(source: str | list[str] | None) -> str:
    return "".join(source or "").replace("\r\n", "\n")
