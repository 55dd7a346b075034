"""What a file itself says about being compiled, under `[gate]`."""

from dataclasses import dataclass, field

from wiki_build.project import SAVED_SOURCE_FOLDERS
from wiki_build.settings.gate import GateSettings
from wiki_build.sources.decode import NotTextError, decode
from wiki_build.sources.formats import format_of, is_converted
from wiki_build.sources.marker import has_marker
from wiki_build.sources.scan import lies_in
from wiki_build.sources.switches import BrokenFrontMatterError, State, read_switches
from wiki_build.text.markup import code_span

_WORDING: dict[State, str] = {"off": "off", "unset": "not set", "unclear": "neither on nor off"}


@dataclass(frozen=True)
class Signals:
    # What it lacks and what to do, or "" if it admits itself.
    lack: str = ""
    # Empty where they cannot be read.
    switches: dict[str, State] = field(default_factory=dict)


def read_signals(gate: GateSettings, path: str, data: bytes) -> Signals | None:
    """None if it is not text. The build then reports that, and keeps its pages."""
    if lies_in(path, SAVED_SOURCE_FOLDERS):
        return Signals()
    # Before decoding, which fails for a PDF and would let it through.
    if is_converted(path):
        return Signals("its format has no switches and no marker. Use `wiki inbox --admit`.")
    try:
        text, source_format = decode(data)[0], format_of(path)
    except NotTextError:
        return None
    if has_marker(text, gate.marker, source_format):
        return Signals()
    line = f"the line {code_span(gate.marker.strip())}"
    if not gate.switches or (gate.marker and source_format != "markdown"):
        return Signals(f"it has no marker. Add {line}, on its own and outside code.")
    if source_format != "markdown":
        return Signals("plain text has no switches. Use `wiki inbox --admit`, or `gate.marker`.")
    instead = f", or add {line}" if gate.marker else ""
    try:
        switches = read_switches(text, gate.switches)
    except BrokenFrontMatterError as error:
        return Signals(f"its front matter {error}. Correct it{instead}.")
    lacks = [f"{code_span(n)} is {_WORDING[s]}" for n, s in switches.items() if s != "on"]
    if not lacks:
        return Signals()
    fix = f"Set {'it' if len(lacks) == 1 else 'them'} to true in the front matter{instead}."
    return Signals(f"{' and '.join(lacks)}. {fix}", switches)
