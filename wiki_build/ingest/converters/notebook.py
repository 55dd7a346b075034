"""Reading a Jupyter notebook, in format 3 or 4."""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from markdown_it.tree import SyntaxTreeNode

from wiki_build.ingest.converters import interface
from wiki_build.ingest.converters.interface import Converted, Findings, UnreadableError
from wiki_build.ingest.converters.web import convert_html
from wiki_build.ingest.formats import COPY
from wiki_build.ingest.parsing.hidden import without_hidden
from wiki_build.ingest.parsing.markdown import is_closed_fence
from wiki_build.ingest.parsing.model import place_mark
from wiki_build.ingest.parsing.syntax import PARSER
from wiki_build.text.language import TERMINAL_ESCAPE
from wiki_build.text.markup import fenced

Json = dict[str, Any]

_MOST_LINES = 30
_LONGEST_LINE = 300
_FIX = "Open it in Jupyter and save it again."
_UNPRINTABLE = re.compile(r"[\0-\x08\x0e-\x1f]")
_BASE64 = re.compile(r"(?:data:[\w/+.-]+;base64,)[\w+/=]+|[A-Za-z0-9+/]{400,}=*")
_EMBEDDED_IMAGE = re.compile(
    r"!\[([^\[\]]*)\]\(((?:attachment|data):[^)\"]*?)(?: \"[^)]*)?\)"
    r"|<img\b[^<>]*\bsrc=[\"']?((?:attachment|data):[^<>\"']*)[^<>]*>"
)
_NOT_WORDS = re.compile(r"(?s)\]\([^()]*\)|<!--.*?-->|<[^<>]*>")
_REMOVING = re.compile(r"remove[-_ ]?(cell|input|source|code|output|stdout|stderr)")
# These differ from run to run, or stand for a picture.
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,}")
_PLACEHOLDER = re.compile(r"\[?<[\w.]+[^\n]*(?:\bobject|\bat 0x\w+|\bAxes\b[^\n]*)>\]?")
_WIDGET = "application/vnd.jupyter.widget-view+json"
_OPENER = re.compile(r"^( {0,3})(<!--|\$\$(?!.*\$\$)|<(?:script|style|pre|table)\b)", re.I)
_CODE_OR_PERCENT = re.compile(r"((`+).+?\2|\\.)|%(?=%)")
_CELL_MAGIC = re.compile(r"%%(bash|sh|sql|html|javascript|js|ruby|perl|latex|R)\b")


def convert(data: bytes, findings: Findings) -> Converted:
    try:
        notebook = json.loads(findings.decode(data))
    except json.JSONDecodeError as error:
        raise UnreadableError(f"is not valid JSON at line {error.lineno}. {_FIX}") from error
    if not isinstance(notebook, dict) or not {"cells", "worksheets"} & notebook.keys():
        raise UnreadableError(f"is not a notebook of format 3 or 4. {_FIX}")
    cells = [c for part in notebook.get("worksheets") or [notebook] for c in part.get("cells", ())]
    metadata = notebook.get("metadata") or {}
    language = (metadata.get("kernelspec") or {}).get("language")
    language = language or (metadata.get("language_info") or {}).get("name") or ""
    blocks, sources = [], []
    for number, cell in enumerate(cells, 1):
        source, outputs = _shown(cell, findings)
        own = [_cell(cell, source, language, findings), *_outputs(outputs, findings)]
        if "".join(own).strip():
            blocks += [place_mark(f"cell {number}"), *own]
        sources.append(_NOT_WORDS.sub("", _BASE64.sub("", source)))
    title = metadata.get("title")
    markdown = interface.document(blocks, title=title if isinstance(title, str) else "")
    why_empty = "" if markdown else "has no cell with text"
    return Converted(markdown, why_empty=why_empty, own_text="\n".join(sources))


def _shown(cell: Json, findings: Findings) -> tuple[str, list[Json]]:
    """Its source and outputs, but for those that its tags remove. `hide-cell` only folds."""
    source, outputs = _joined(cell.get("source", cell.get("input"))), cell.get("outputs") or []
    tags = str((cell.get("metadata") or {}).get("tags")).lower()
    parts = set() if findings.keeps_hidden else set(_REMOVING.findall(tags))
    if parts & {"cell", "input", "source", "code"}:
        source = ""
        findings.withheld["hidden cell" if "cell" in parts else "hidden input"] += 1
    kept = [o for o in outputs if not parts & {"cell", "output", o.get("name", o.get("stream"))}]
    findings.withheld["hidden output"] += len(kept) < len(outputs) and "cell" not in parts
    return source, kept


def _cell(cell: Json, source: str, language: str, findings: Findings) -> str:
    def figure(image: re.Match[str]) -> str:
        kind, _, name = (image[2] or image[3]).partition(":")
        forms = (cell.get("attachments") or {}).get(unquote(name), {})
        forms = forms if kind == "attachment" else {"png": name.partition(",")[2]}
        return _figure(forms, image[1] or "", findings)

    match cell.get("cell_type"):
        case "markdown":
            return _contained(_EMBEDDED_IMAGE.sub(figure, source))
        case "heading":
            return f"{'#' * cell.get('level', 1)} {' '.join(source.split())}" * bool(source.strip())
        case "code":
            magic = _CELL_MAGIC.match(source)
            name = magic[1] if magic else cell.get("language") or language
            return fenced(_BASE64.sub("…", source), name.lower())
    return fenced(source)


def _figure(forms: Json, description: str, findings: Findings) -> str:
    description = "" if re.fullmatch(r"image|.*\.\w{3,4}", description) else description
    for encoded in (forms[form] for form in forms if re.search("(png|jpeg|gif|webp)$", form)):
        with suppress(ValueError):
            if address := findings.figure(base64.b64decode(_joined(encoded))):
                return f"![{description}]({address})"
    return description


def _contained(source: str) -> str:
    """Jupyter shows each cell apart, so nothing that one leaves open may reach the next."""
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


def _outputs(outputs: list[Json], findings: Findings) -> Iterator[str]:
    # How a stream is divided among outputs is a matter of timing.
    printed, rendered = "", []
    for output in outputs:
        kind, forms = output.get("output_type"), output.get("data", output)
        plain = _joined(forms.get("text/plain", forms.get("text")))
        if kind in ("error", "pyerr"):
            printed += f"{output.get('ename', '')}: {output.get('evalue', '')}\n"
        elif figure := _figure(forms, "", findings):
            rendered.append(figure)
        elif "text/markdown" in forms:
            whole = _contained(_joined(forms["text/markdown"]))
            rendered.append(without_hidden(whole, COPY, findings.include).text)
            findings.withheld["hidden passage"] += rendered[-1] != whole
        elif kind == "stream":
            printed += plain
        elif plain and not _PLACEHOLDER.fullmatch(plain) and _WIDGET not in forms:
            printed += f"{plain}\n"
        elif "text/latex" in forms and "text/html" not in forms:
            rendered.append(fenced(_joined(forms["text/latex"]), "latex"))
        elif shown := convert_html(_joined(forms.get("text/html")), findings).markdown:
            rendered.append(shown)
        elif any(re.search("html|json|image|svg", form) for form in forms):
            findings.lost["rich output"] += 1
    yield from (fenced(_cut(_as_displayed(printed), findings), "output"), *rendered)


def _as_displayed(text: str) -> list[str]:
    text = _UNPRINTABLE.sub("", TERMINAL_ESCAPE.sub("", text))
    text = _BASE64.sub("…", _ADDRESS.sub("", text))
    # A progress bar writes over its own line.
    return [line.rstrip().rpartition("\r")[2] for line in text.strip("\n").split("\n")]


def _cut(lines: list[str], findings: Findings) -> str:
    """The end is kept too, since that is where results stand."""
    if len(lines) > _MOST_LINES + 1:
        head, tail = lines[: _MOST_LINES * 2 // 3], lines[-_MOST_LINES // 3 :]
        findings.lost["output line"] += len(lines) - _MOST_LINES
        lines = [*head, f"[… {len(lines) - _MOST_LINES:,} lines left out]", *tail]
    return "\n".join(
        f"{line[:_LONGEST_LINE]} […]" if len(line) > _LONGEST_LINE else line for line in lines
    )


def _joined(source: str | list[str] | None) -> str:
    return "".join(source or "").replace("\r\n", "\n")
