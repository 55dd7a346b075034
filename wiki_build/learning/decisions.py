"""Saving a decision as a note, and marking the one that it reverses."""

import datetime
import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from urllib.parse import quote

from wiki_build.answering.browsing import find_page
from wiki_build.answering.scoped import hidden_decisions
from wiki_build.errors import NotFoundError, UsageError
from wiki_build.hashing import digest_value
from wiki_build.ingest.parsing.reader import read_document
from wiki_build.learning.access import UNPUBLISHED, Access, free_note_path, publish
from wiki_build.learning.requests import Capture, Captured
from wiki_build.pages.titles import file_title
from wiki_build.pipeline.notes import decisions
from wiki_build.pipeline.notes.decisions import Decision, Rejection
from wiki_build.pipeline.notes.records import changing_notes, kept_out, notes_in, save_note
from wiki_build.pipeline.rules.composing import claims_of
from wiki_build.pipeline.rules.linking import links_of
from wiki_build.project import DECISIONS_FOLDER, WIKI_FOLDER
from wiki_build.text.front_matter import fields_of
from wiki_build.text.language import detect_language, fold, one_line, shorten
from wiki_build.text.markup import heading_slug
from wiki_build.text.secrets import fit_to_keep
from wiki_build.text.sentences import split_sentences
from wiki_build.text.words import is_content_word, rarity, stem, words

_TITLE_SIZE = 90
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")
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
_NO_DECISION = "none"
# Of an earlier decision's words, the share that a reversal repeats; and its lead over the next.
_SAME_MATTER, _CLEAR_LEAD = 0.5, 1.5


# Sorting what somebody said into a decision, its reasons and its rejected options.
#
# Words are only moved, never reworded. What no rule knows is kept among the reasons.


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
    rows = (_BULLET.sub("", row) for row in _rows(text))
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


def _option_and_reason(words: str) -> Sequence[str]:
    """From "OPTION: REASON", or the same with "because"."""
    option, reason = _head_and_reason(one_line(words))
    return (option, reason) if reason else re.split(r":\s+|：", option, maxsplit=1)


def _title_for(decided: str) -> str:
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


# Saving the decision, and finding the one that it reverses.


@dataclass(frozen=True)
class _Earlier:
    path: str
    text: str
    title: str
    # Its first paragraph, without the date.
    decided: str
    is_superseded: bool


def capture(access: Access, request: Capture) -> Captured:
    access.scope.require(DECISIONS_FOLDER)
    project, text = access.project, fit_to_keep(request.text, "The decision")
    decision = _decision(access, request, text)
    key = digest_value([text, decision.reasons, [r.option for r in decision.rejected]])[:12]
    with changing_notes(project):
        notes = dict(notes_in(project, DECISIONS_FOLDER))
        hidden = hidden_decisions(notes, access.scope) | kept_out(project, notes)
        known = [_earlier(path, note) for path, note in notes.items() if path not in hidden]
        twins = [e for e in known if fields_of(e.text).get("capture") == key]
        same = next((each for each in twins if not each.is_superseded), None)
        others = [each for each in known if each is not same]
        old, warnings = _reversed(access, request.reverses.strip(), text, decision, others)
        if request.pin or old or decision.rejected or _REVERSES.search(text):
            decision = replace(decision, exact_words=text)
        if same:
            path, note, title = same.path, same.text, same.title
            warnings += ["It was captured before, and that note is kept."] * (not old)
        else:
            path = free_note_path(project, DECISIONS_FOLDER, decision.date, decision.title)
            note, title = decisions.decision_note(decision, key), decision.title
        if old:
            # The new one first, so that the notice on the old one never leads nowhere.
            address, language = _from(path, old.path), decision.language
            save_note(project, path, decisions.as_superseding(note, old.title, address, language))
            address, language = _from(old.path, path), detect_language(old.decided)
            marked = decisions.as_superseded(old.text, decision.date, title, address, language)
            save_note(project, old.path, marked)
        elif not same:
            save_note(project, path, note)
    options = [each.option for each in decision.rejected]
    is_pinned = bool(decision.exact_words)
    result = Captured(path, "", title, warnings, options, is_pinned, old.path if old else "")
    return _published(access, result) if request.build else result


def _decision(access: Access, request: Capture, text: str) -> Decision:
    if not any(map(str.isalnum, text)):
        raise UsageError('Say what was decided, as in "We chose A over B, because …".')
    try:
        date = datetime.date.fromisoformat(request.date or f"{access.project.clock():%Y-%m-%d}")
    except ValueError as error:
        raise UsageError(f"{request.date[:40]} is not a date. Write it as 2030-01-31.") from error
    found = sort_words(text)
    found.reasons += filter(None, (fit_to_keep(each, "A reason") for each in request.reasons))
    for given in filter(None, (fit_to_keep(each, "An option") for each in request.rejected)):
        found.reject(*_option_and_reason(given))
    return Decision(
        title=one_line(fit_to_keep(request.title, "The title")) or _title_for(found.decided),
        date=date.isoformat(),
        language=detect_language(text),
        decided=found.decided,
        reasons=tuple(found.reasons),
        rejected=tuple(found.rejected),
        exact_words="",
        concerns=tuple(dict.fromkeys(_concern(access, name) for name in request.about)),
    )


def _concern(access: Access, name: str) -> tuple[str, str]:
    """A note links to the source of a page, as any other source would."""
    snapshot = access.snapshot()
    page = find_page(snapshot, name)
    record, title = snapshot.pages[page], snapshot.cards[page].title
    if not record.sources:
        return title, quote(f"{WIKI_FOLDER}/{record.path}")
    claims = snapshot.value(claims_of, page).claims
    under = next((claim.under for claim in claims if claim.source == record.source), "")
    address = quote(snapshot.source_path(record.source))
    is_section = under and (record.number or record.is_distilled)
    return title, f"{address}#{quote(heading_slug(under))}" if is_section else address


def _earlier(path: str, text: str) -> _Earlier:
    document = read_document(text, "markdown")
    title = next((block.text for block in document.blocks[:1] if block.kind == "heading"), "")
    opening = next((block.text for block in document.blocks if block.kind == "paragraph"), "")
    return _Earlier(
        path,
        text,
        title or document.metadata.title or file_title(posixpath.basename(path)),
        decisions.without_date(opening),
        decisions.is_superseded(path, document.metadata.tags),
    )


def _reversed(
    access: Access, name: str, text: str, decision: Decision, known: list[_Earlier]
) -> tuple[_Earlier | None, list[str]]:
    """Unless it is named, only one that leaves no doubt."""
    if name:
        return None if name == _NO_DECISION else _named(access, name, known), []
    shares = {each: _share(each.decided, text) for each in known if not each.is_superseded}
    if not shares:
        return None, []
    best, *rest = sorted(shares, key=lambda each: -shares[each])
    is_said = _REVERSES.search(text)
    if shares[best] < _SAME_MATTER / (2 if is_said else 1):
        return None, []
    is_clear = shares[best] >= _SAME_MATTER and all(
        shares[best] >= _CLEAR_LEAD * shares[other] for other in rest
    )
    if is_clear and (is_said or _rejects_its_choice(decision, best)):
        return best, []
    return None, [
        f"“{best.title}” is on the same matter, and still stands. If this reverses it, capture "
        f"the same words again with `--reverses {best.path}`."
    ]


def _named(access: Access, name: str, known: list[_Earlier]) -> _Earlier:
    paths = {access.project.relative(name), f"{DECISIONS_FOLDER}/{name}"}
    with suppress(UsageError):
        snapshot = access.snapshot()
        paths.update(snapshot.cards[find_page(snapshot, name)].sources)
    found = [each for each in known if each.path in paths or fold(each.title) == fold(name)]
    current = [each for each in found if not each.is_superseded]
    if len(current) == 1:
        return current[0]
    if current:
        choices = ", ".join(each.path for each in current)
        raise UsageError(f"Several decisions are called {name}. Name one of: {choices}.")
    if found:
        later = decisions.successor_of(found[0].path, found[0].text) or "the one that followed it"
        raise UsageError(f"{found[0].path} is superseded already. Reverse {later} instead.")
    raise NotFoundError(
        f"No decision is called {name}. Give the title or the path of one in {DECISIONS_FOLDER}/."
    )


def _share(earlier: str, text: str) -> float:
    weights = {stem(word): rarity(word) for word in words(earlier) if is_content_word(word)}
    held = weights.keys() & set(map(stem, words(text)))
    return sum(weights[each] for each in held) / (sum(weights.values()) or 1)


def _rejects_its_choice(decision: Decision, earlier: _Earlier) -> bool:
    its_own = {fold(each.option) for each in sort_words(earlier.decided).rejected}
    options = {fold(each.option) for each in decision.rejected} - its_own
    return any(option in fold(earlier.decided) for option in options)


def _from(note: str, other: str) -> str:
    return posixpath.relpath(other, posixpath.dirname(note))


def _published(access: Access, result: Captured) -> Captured:
    warnings = publish(access, [*filter(None, (result.note, result.supersedes))])
    page, related = "", []
    with suppress(UsageError):
        snapshot = access.snapshot()
        source, pages = snapshot.source_ids.get(result.note), snapshot.pages
        for own, record in pages.items():
            if record.sources and record.source == source and not record.number:
                page, links = record.path, snapshot.value(links_of, own).links
                related = [pages[link.to].path for link in links if link.to in pages]
    warnings += [UNPUBLISHED] * (not page and not warnings)
    return replace(result, page=page, related=related, warnings=result.warnings + warnings)
