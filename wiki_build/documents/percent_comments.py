"""Telling Obsidian's `%%` comments from the other uses of that sign.

In a vault, Obsidian's rule holds. Elsewhere `%%` is as often a batch variable, a notebook's
command or an operator, so it hides text only where a pair stands as a comment's would.
"""

import re

from wiki_build.documents.code_map import CodeMap
from wiki_build.text.links import WIKILINK

_REACH = 200
_AFTER_NUMBER = re.compile(r"(?:\d|%[\d.]*[dfs])\Z")
_LINE_OPENING = r"[ \t>]*(?:(?:[-*+]|\d+[.)]) +)?"
_STARTS = re.compile(rf"{_LINE_OPENING}|.*[.!?。！？][\"”’)）*_]*\s*")
_FROM_VAULT = re.compile(rf"{WIKILINK}|^[ >]*%%$|%%\S[^%\n]*(?<=\S)%%(?!\w)", re.MULTILINE)
_PARAGRAPH_BREAK = re.compile(r"\n[ \t>]*\n")
# Each is tried on what stands before and after a sign in its line, with \0 in its place.
_OPERATOR = re.compile(r"(?<![\w'’])(?:\d+|[b-z]|\w+\(\w*\)) ?\0 ?(?:\d+|[b-z])(?![\w'’])")
_LITERAL = re.compile(r"`\0|\0`|([\"'*])\0\1|://\S*\0")
_VARIABLE = re.compile(r"(?:^|[\s*_\"'(\[=/\\])\0[A-Za-z~]")
_NAMED = re.compile(r"\w \0(?: (?:operator|signs?|symbol|and|or|is|to|for|in|as|means)\b|[,.;]\s)")


def comment_end(text: str, at: int, code: CodeMap, *, in_vault: bool) -> int | None:
    """Where the comment ends that the `%%` at `at` opens; None if it opens none."""
    if _is_percent_sign(text, at):
        return None
    closer = text.find("%%", at + 2)
    if in_vault:
        return len(text) if closer < 0 else closer + 2
    before, after = _around(text, at)
    opening = f"{before}\0{after}"
    if _OPERATOR.search(opening) or _LITERAL.search(opening):
        return None
    if closer >= 0:
        return closer + 2 if _is_pair(text, at, closer, code) else None
    # Only a note from a vault leaves one open.
    is_alone = not (before + after).strip(" \t>")
    could_be = _STARTS.fullmatch(before) and not _VARIABLE.match(opening)
    return len(text) if is_alone or (could_be and _FROM_VAULT.search(text)) else None


def _is_pair(text: str, opener: int, closer: int, code: CodeMap) -> bool:
    (before, after), (last, following) = _around(text, opener), _around(text, closer)
    opening, closing = f"{before}\0{after}", f"{last}\0{following}"
    starts, ends = bool(_STARTS.fullmatch(before)), not following.strip()
    if starts and not after.strip():
        return True
    if "`\0`" in closing or (_VARIABLE.search(closing) and not (starts and after[0] == " ")):
        return False
    if before[-1:] in ("'", '"') and following.startswith(before[-1]) and " " not in after[:1]:
        # As in LIKE '%%name%%'.
        return " " in text[opener:closer]
    leads = not last.strip(" \t>")
    if _PARAGRAPH_BREAK.search(text, opener, closer) or (leads and not ends):
        is_cell = leads and _VARIABLE.search(opening) and text.find("%%", closer + 2) >= 0
        if is_cell or _NAMED.search(closing) or (code.block_at(closer) and not starts):
            return False
        return (ends or not leads) if starts else (ends and not leads)
    if _NAMED.search(opening) and _NAMED.search(closing):
        return False
    # In "run %%time first. %% A remark %%", the second sign opens the comment.
    is_uneven = last.endswith(" ") and (not after.startswith(" ") or _NAMED.search(opening))
    return not (is_uneven and following.count("%%") % 2)


def _around(text: str, at: int) -> tuple[str, str]:
    before, after = text[max(0, at - _REACH) : at], text[at + 2 : at + 10 * _REACH]
    return before.rpartition("\n")[2], after.partition("\n")[0]


def _is_percent_sign(text: str, at: int) -> bool:
    """As in "from 5%% to 6%%", but not in "since 2020%%or so%%"."""

    def follows_number(offset: int) -> bool:
        return bool(_AFTER_NUMBER.search(text, max(0, offset - 8), offset))

    if not follows_number(at):
        return False
    rest = _around(text, at)[1]
    if re.match(r"[^\W\d]", rest) and rest.count("%%") % 2:
        return False
    return not rest.count("%%") % 2 or follows_number(at + 2 + rest.find("%%"))
