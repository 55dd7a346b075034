"""SubRip and WebVTT, as paragraphs that each name their speaker and their time."""

import html
import re
from collections.abc import Iterator

from wiki_build.ingest.converters import interface
from wiki_build.ingest.converters.interface import Converted, Findings
from wiki_build.ingest.parsing.model import place_mark
from wiki_build.text.language import size

_TIME = r"(?:(\d+):)?(\d\d?):(\d\d?)(?:[.,:]\d+)?"
# A cue ends at an empty line, or where the next begins without one.
_CUE = re.compile(rf"(?m)^ *{_TIME} *--> *{_TIME}.*\n?((?:(?!(?:\d+ *\n)?[\d:., ]+-->).+\n?)*)")
_VOICE = re.compile(r"<v(?:\.[\w.-]+)?\s+([^<>]+)>")
_TAG = re.compile(
    r"<rt>.*?</rt>|</?(?:[biucv]|font|lang|ruby|span)\b[^<>]*>|<[\d:.]+>|\{\\[^{}]*\}"
)
# Another speaker begins with a sign or a name in capitals. Meeting tools put a name in each cue.
_TURN = re.compile(r"(>>|[-–](?![\d-]))? *(?:([A-Z][A-Z .'-]{1,30}\d?): )?")
_NAMED = re.compile(r"(>>)? *([^:：\n<>]{1,40})(?:: |：)")


def convert(data: bytes, findings: Findings) -> Converted:
    # Each with its start in seconds, its speaker and its lines.
    paragraphs: list[tuple[int, str, list[str]]] = []
    last_end, length = 0, 0
    for start, end, name, is_turn, words in _lines(findings.decode(data)):
        _, speaker, said = paragraphs[-1] if paragraphs else (0, "", [])
        is_full = length > (500 if said and said[-1][-1] in ".?!。？！" else 1000)
        if not said or is_turn or name not in ("", speaker) or start - last_end > 4 or is_full:
            paragraphs.append((start, name or speaker * (not is_turn), []))
            length = 0
        paragraphs[-1][2].append(words)
        last_end, length = end, length + size(words)
    blocks = []
    for start, speaker, said in paragraphs:
        time = f"{start // 3600}:{start // 60 % 60:02}:{start % 60:02}".removeprefix("0:")
        joined = re.sub("(?<=[，。？！]) ", "", " ".join(said))
        who = f"**{interface.paragraph(speaker)}** " * bool(speaker)
        blocks += [place_mark(time), f"{who}({time}) {interface.paragraph(joined)}"]
    own_text = "\n".join(line for *_, said in paragraphs for line in said)
    why_empty = "has no subtitles with their times. If it is plain text, end its name in .txt."
    return Converted(interface.document(blocks), why_empty=why_empty, own_text=own_text)


def _lines(text: str) -> Iterator[tuple[int, int, str, bool, str]]:
    """Each with its times, its speaker, and whether a nameless one takes over."""
    shown: list[str] = []
    cues = [*_CUE.finditer(text)]
    has_names = sum(bool(_NAMED.match(cue[7])) for cue in cues) * 2 > len(cues) > 1
    for cue in cues:
        start, end = (sum(int(cue[at + n] or 0) * 60 ** (2 - n) for n in range(3)) for at in (1, 4))
        marked = _TAG.sub("", _VOICE.sub("\n\\1\0", cue[7]))
        lines = [line.strip() for line in html.unescape(marked).split("\n") if line.strip()]
        # Captions that roll up begin with the lines that are still on the screen.
        again = max(n for n in range(len(lines) + 1) if not n or lines[:n] == shown[-n:])
        again, shown = again * (len(lines) > 1 or start == end or len(shown) > 1), lines
        for line in lines[again:]:
            voice, _, line = line.rpartition("\0")
            named = has_names and line == lines[0] and _NAMED.match(line)
            turn = None if voice else named or _TURN.match(line)
            sign, name = turn.groups("") if turn else ("", voice)
            if words := line[turn.end() if turn else 0 :].strip():
                yield start, end, name, bool(sign and not name), words
