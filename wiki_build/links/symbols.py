"""Finding the names of classes, functions and modules in prose.

Unlike a title, such a name counts only in its own case, and an ordinary word only if set as code.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from wiki_build.pages.wording import Wording

_NAME = re.compile(r"[A-Za-z_]\w*(?:(?:\.|::|/)[A-Za-z_]\w*)*", re.ASCII)
_JOINT = re.compile(r"(\.|::|/)")
# No sentence has such a word by chance.
_PLAINLY_CODE = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[^\W_](?:_|\.|::)\w")


class Mention(NamedTuple):
    name: str
    # The heading under which it first stands, and how often the page has it.
    under: str
    times: int


class SymbolFinder:
    def __init__(self, pages: Mapping[str, str]) -> None:
        """`pages` has the one that defines each name."""
        self._pages = pages

    def find(self, wording: Wording) -> dict[str, Mention]:
        """By page."""
        in_code = {
            n for phrase in wording.marked if phrase[:1] == "`" for n in _NAME.findall(phrase)
        }
        found: dict[str, Mention] = {}
        under = ""
        for role, text in wording.passages:
            for written in _NAME.findall(text) if role in ("prose", "heading") else ():
                name = self._known_part(written)
                # `open` or `run` may be anybody's.
                if name and (
                    _PLAINLY_CODE.search(name) or (written in in_code and not name.islower())
                ):
                    before = found.get(self._pages[name], Mention(name, under, 0))
                    found[self._pages[name]] = before._replace(times=before.times + 1)
            under = text if role == "heading" else under
        return found

    def _known_part(self, written: str) -> str:
        """The longest start of it that is known: `Signer.sign` names `Signer`.

        Or its end, if it starts with a known package, which may have passed the name on.
        """
        pieces = _JOINT.split(written)
        starts = ("".join(pieces[:end]) for end in range(len(pieces), 0, -2))
        start = next((name for name in starts if name in self._pages), "")
        after = _JOINT.split(written[len(start) :])[2:3]
        return after[0] if start.islower() and after and after[0] in self._pages else start
