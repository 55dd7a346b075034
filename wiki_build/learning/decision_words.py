"""Sorting what somebody said into a decision, its reasons and its rejected options.

Words are only moved, never reworded. What no rule knows is kept among the reasons.
"""

import re
from dataclasses import dataclass, field

from wiki_build.notes.decisions import Rejection
from wiki_build.text.language import fold, one_line, shorten
from wiki_build.text.sentences import split_sentences

_TITLE_SIZE = 90
_BULLET = re.compile(r"\s*(?:[-*•]|\d+[.)])\s+")
_BECAUSE = re.compile(
    r",?\s+(?<!not )(?<!just )(?<!only )because\s+|,\s+(?:since|as)\s+(?=it |they |we |the |our )"
    r"|[，,]?\s*(?<!不是)(?:是?因为|由于|原因是|理由是)[：:]?\s*",
    re.IGNORECASE,
)
_BECAUSE_FIRST = re.compile(
    r"(?:because|since)\s+([^,]+),\s+(we\b.+)|(?:因为|由于)(.+?)[，,]\s*(?:所以|因此)(.+)", re.I
)
_OPTION = r"(?P<option>(?:[^,;:，；：。]|[,:](?=\d))+)"
_NO_OPTION = r"(?:because|only|just|yet|least|before|until|later|more|less)\b"
_CHOOSES = (
    r"\b(?:chose|chosen?|choos\w+|pick\w*|prefer\w*|select\w*|favou?r\w*|(?:went|go\w*) with)"
)
# The sentence says what was chosen, and names the other option on the way.
_BESIDE = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\b(?:rather than|instead of|in place of|as opposed to)\s+{_OPTION}",
        rf"{_CHOOSES}\b[^,;]{{1,80}}?\sover\s+(?!\d|the (?:next|last|past)\b){_OPTION}",
        rf"(?:,|\sand)\s+not\s+(?!{_NO_OPTION}){_OPTION}",
        r"\b(?:switch|mov|migrat|chang)\w*\s[^,;]{0,60}?\bfrom\s+"
        r"(?P<option>[^,;]{1,60}?)\s(?:back )?to\s",
        r"\breplac(?:e|es|ed|ing)\s+(?P<option>[^,;]{1,60}?)\s(?:with|by)\s",
        rf"(?:而不是|而非|而不用|而不选择?)\s*{_OPTION}",
        r"从\s*(?P<option>[^，；。]{1,30}?)\s*(?:改为|改成|改用|改回|换成|换回|迁移到|切换到)",
    )
]
# The sentence is about the rejected option, and so is its reason.
_AGAINST = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"^(?:(?:we|i|the team)\s+(?:have\s+|also\s+)*)?(?:reject(?:ed)?:?|ruled? out"
        rf"|decided? against|turned down|(?:will not|won't|are not going to) use)\s+{_OPTION}",
        r"^(?P<option>[^,;]{1,60}?)\s(?:was|were|is|are|has been)\s(?:rejected|ruled out)\b",
        r"\b(?:considered|looked at|tried|evaluated)\s+(?P<option>[^,;]{1,60}?),?\sbut\s+"
        r"(?P<why>.+)",
        rf"(?:否决了?|放弃了?|排除了?|不采用|不选择?|没有?选择?|不使用|不用)\s*{_OPTION}",
        r"(?:考虑过|试过|评估过)\s*(?P<option>[^，；。]{1,30}?)\s*[，,]\s*(?:但是?|可是|不过)(?P<why>.+)",
    )
]
# "Redis for the queue" names Redis, but "waiting for approval" is all one.
_PURPOSE = re.compile(r"((?:(?!\w+ing\b)\S+\s){1,3}?)(?:for|as)\s.*")
_REVERSES = re.compile(
    r"\b(?:revers(?:e|es|ed|ing|al)|revert\w*|overturn\w*|supersed\w+|no longer|after all|back to"
    r"|changed? (?:of|our|my) minds?|(?:switch|mov|migrat)\w* [^,;]{0,60}?\bfrom)\b"
    r"|改为|改成|改用|改回|换成|换回|不再|推翻|撤销|撤回",
    re.IGNORECASE,
)
_PREAMBLE = re.compile(
    r"(?:decision\s*:|(?:we|i)(?:'ve| have)? (?:decided|agreed) (?:to|that)\b"
    r"|(?:我们)?决定(?:[：:]|了)?)\s*",
    re.IGNORECASE,
)


@dataclass
class Sorted:
    decided: str = ""
    reasons: list[str] = field(default_factory=list)
    rejected: list[Rejection] = field(default_factory=list)

    def reject(self, option: str, reason: str = "") -> None:
        for at, known in enumerate(self.rejected):
            if fold(known.option) == fold(option):
                joined = "; ".join(dict.fromkeys(filter(None, (known.reason, reason))))
                self.rejected[at] = Rejection(known.option, joined)
                return
        self.rejected.append(Rejection(option, reason))


def sort_words(text: str) -> Sorted:
    rows = (_BULLET.sub("", row, 1) if _BULLET.match(row) else row for row in _rows(text))
    parts = [_head_and_reason(each) for row in rows for each in split_sentences(one_line(row))]
    against = [next(filter(None, (p.search(head) for p in _AGAINST)), None) for head, _ in parts]
    # The decision is the first sentence that does more than turn something down.
    main = next((at for at, match in enumerate(against) if not match), 0)
    found = Sorted(parts[main][0] if parts else text)
    for pattern in _BESIDE:
        for match in pattern.finditer(found.decided):
            found.reject(_option(match))
    for at, ((head, reason), rejection) in enumerate(zip(parts, against, strict=True)):
        if rejection and (at == main or _is_all_of(rejection, head)):
            found.reject(_option(rejection), reason or rejection.groupdict().get("why") or "")
            continue
        if rejection:
            found.reject(_option(rejection))
        if at != main:
            found.reasons.append(_whole(head, reason))
        elif subject := next((r for r in found.rejected if _opens(reason, r.option)), None):
            found.reject(subject.option, reason)
        elif reason:
            found.reasons.append(_whole("", reason))
    return found


def rejection_from(words: str) -> Rejection:
    """From "OPTION: REASON", or the same with "because"."""
    option, reason = _head_and_reason(one_line(words))
    if not reason:
        option, reason = [*re.split(r":\s+|：", option, maxsplit=1), ""][:2]
    return Rejection(option, reason)


def speaks_of_reversal(text: str) -> bool:
    return bool(_REVERSES.search(text))


def title_for(decided: str) -> str:
    rest = decided[match.end() :] if (match := _PREAMBLE.match(decided)) else decided
    return shorten(_capitalised(rest or decided).replace("`", ""), _TITLE_SIZE)


def _rows(text: str) -> list[str]:
    """A line that was only wrapped goes on in lower case."""
    return [row for row in re.sub(r"\n(?=[ \t]*[a-z])", " ", text).split("\n") if row.strip()]


def _head_and_reason(sentence: str) -> tuple[str, str]:
    sentence = sentence.strip().rstrip(".。")
    if first := _BECAUSE_FIRST.fullmatch(sentence):
        return first[2] or first[4], first[1] or first[3]
    head, *reason = _BECAUSE.split(sentence, maxsplit=1)
    return (head, reason[0]) if head and reason else (sentence, "")


def _whole(head: str, reason: str) -> str:
    is_chinese = not reason[:1].isascii() or not head[-1:].isascii()
    if head and reason:
        return f"{head}，因为{reason}" if is_chinese else f"{head}, because {reason}"
    if head:
        return head
    return f"因为{reason}" if re.search(r"[\u4e00-\u9fff]", reason) else f"Because {reason}"


def _is_all_of(match: re.Match[str], head: str) -> bool:
    """Or else the sentence says more than its row under the rejected options would."""
    before, after = head[: match.start()], head[match.end() :]
    is_plain = re.fullmatch(r"(?:we|i|also|我们|我|也|\s)*", before, re.IGNORECASE)
    return bool(is_plain) and not after.strip() and _option(match) == match["option"].strip()


def _option(match: re.Match[str]) -> str:
    words = match["option"].strip()
    return (named[1] if (named := _PURPOSE.fullmatch(words)) else words).strip()


def _opens(reason: str, option: str) -> bool:
    return fold(reason).startswith(fold(option))


def _capitalised(text: str) -> str:
    """Not a name such as "iOS" or "npm's"."""
    first = text.partition(" ")[0]
    return text[:1].upper() + text[1:] if first.isalpha() and first.islower() else text
