"""Where in a user's own file the words of its Markdown copy stand."""

import re
from contextlib import suppress

from wiki_build.answering.snapshot import Snapshot
from wiki_build.build.rules.reading import outline_of
from wiki_build.documents.places import place_at
from wiki_build.sources.formats import format_of
from wiki_build.sources.scan import read_source

_MOST_WORDS = 12
# Between two words there may be signs, and the name of a role such as :func:.
_GAP = r"(?::[\w:]+:`|[\W_])+?"


def place_in_original(snapshot: Snapshot, source: str, line: int, text: str) -> str:
    """Its page or slide; or, in reStructuredText, the one line where `text` begins."""
    if format_of(source) != "rst":
        return place_at(snapshot.value(outline_of, snapshot.source_ids[source]).places, line)
    words = re.findall(r"[^\W_]+", text)
    with suppress(OSError, ValueError):
        if words and (snapshot.project.root / source).is_file():
            own = read_source(snapshot.project, source).decode(errors="replace")
            for count in (_MOST_WORDS, _MOST_WORDS // 2):
                found = [*re.finditer(rf"(?<![^\W_]){_GAP.join(words[:count])}", own)]
                if len(found) == 1:
                    return "line " + str(own.count("\n", 0, found[0].start()) + 1)
    return ""
