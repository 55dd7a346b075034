"""What is searched of a page: one row a passage.

Rows name a page and a position and hold no line numbers. The text of a hit always comes from the
ledger, so that a search can show nothing but what is published.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wiki_build.models.vectors import Vector, in_context
from wiki_build.pages.claims import PageClaims
from wiki_build.pages.wording import Wording
from wiki_build.text.language import UNSPACED

_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
# People type CO2 for CO₂.
_AS_TYPED = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")


@dataclass(frozen=True, slots=True)
class Row:
    page: str
    position: int
    # In searchable form.
    text: str
    vector: Vector | None


def rows_of(
    page: str,
    wording: Wording,
    claims: Callable[[], PageClaims],
    vector_of: Callable[[str], Vector | None],
) -> list[Row]:
    """Only a page of code needs its `claims`, which are slow to load."""
    context, embedded = vector_of(wording.context), set(wording.embedded)
    aliases = (alias for alias in wording.aliases if alias not in wording.title)
    names = " ".join((wording.title, *aliases))
    passages = claims().passages if wording.texts("gist") else ()
    opening = next((n for n, (role, _) in enumerate(wording.passages) if role == "prose"), 0)
    rows = []
    for position, (role, text) in enumerate(wording.passages):
        # A word or two of heading is near to almost any query.
        vector = vector_of(text) if text in embedded and role != "heading" else None
        under = wording.under[position]
        if vector is not None:
            above = [each for each in map(vector_of, under[-2:]) if each is not None]
            vector = in_context(in_context(vector, _mean(above)), context)
        # A name in code is found whole, and by the words in it.
        words = f"{text}\n{passages[position][1].text}" if role == "gist" else text
        keywords = wording.keywords if position == opening else ()
        searched = searchable("\n".join((names, *keywords, *under, words)))
        rows.append(Row(page, position, searched, vector))
    return rows


def _mean(vectors: list[Vector]) -> Vector | None:
    return np.mean(vectors, axis=0, dtype=np.float32) if vectors else None


def searchable(text: str) -> str:
    """Chinese as single characters and pairs: a segmenter would hide 茶 inside 绿茶."""

    def spread(match: re.Match[str]) -> str:
        run = match[0]
        return f" {' '.join([*run, *(run[i : i + 2] for i in range(len(run) - 1))])} "

    return text if text.isascii() else _UNSPACED_RUN.sub(spread, text.translate(_AS_TYPED))
