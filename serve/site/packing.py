"""The viewer's styles as one file, and its modules as one script, which also runs from a disk."""

import re
from pathlib import Path

from serve.viewer.routes import STATIC

_OWN = Path(__file__).parent / "static"
_IMPORT = re.compile(r'^import (?:\{([^}]*)\} from )?"([^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(
    r"^export (?=(?:async )?(?:function\*?|const|class) \[?(\w+(?:, \w+)*))", re.MULTILINE
)
_VARIABLE = re.compile(r"^export let (\w+)", re.MULTILINE)


def styles() -> str:
    names = re.findall(r'href="viewer/([^"]+\.css)"', (STATIC / "index.html").read_text("utf-8"))
    files = (*(STATIC / name for name in names), _OWN / "site.css")
    return "\n".join(file.read_text("utf-8") for file in files)


def script() -> str:
    """Each module becomes a function, after those that it imports."""
    numbers: dict[Path, int] = {}
    pieces: list[str] = []
    # An importer must see a variable change, so these stand outside their modules.
    variables: list[str] = []

    def add(file: Path) -> str:
        def imported(match: re.Match[str]) -> str:
            module = add((file.parent / match[2]).resolve())
            names = (name.strip().replace(" as ", ": ") for name in (match[1] or "").split(","))
            constants = (name for name in names if name and name not in variables)
            return f"const {{ {', '.join(constants)} }} = {module};"

        if file not in numbers:
            numbers[file] = len(numbers)
            text = _IMPORT.sub(imported, file.read_text("utf-8"))
            variables.extend(_VARIABLE.findall(text))
            body, names = _VARIABLE.sub(r"\1", _EXPORT.sub("", text)), _EXPORT.findall(text)
            result = f"return {{ {', '.join(names)} }};"
            pieces.append(f"const module{numbers[file]} = (() => {{\n{body}\n{result}\n}})();")
        return f"module{numbers[file]}"

    add(_OWN / "main.js")
    return "\n".join(['"use strict";\n{', *(f"let {name};" for name in variables), *pieces, "}\n"])
