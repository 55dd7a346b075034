"""Saving a decision as a note, and marking the one that it reverses."""

import datetime
import posixpath
from contextlib import suppress
from dataclasses import dataclass, replace
from urllib.parse import quote

from wiki_build.answering.browsing import find_page
from wiki_build.answering.scoped.notes import hidden_decisions
from wiki_build.build.rules.composing import claims_of
from wiki_build.build.rules.linking import links_of
from wiki_build.documents.reader import read_document
from wiki_build.errors import NotFoundError, UsageError
from wiki_build.hashing import digest_value
from wiki_build.learning import decision_words
from wiki_build.learning.access import Access
from wiki_build.learning.keeping import UNPUBLISHED, free_note_path, publish
from wiki_build.learning.requests import Capture, Captured
from wiki_build.ledger.lock import notes_lock
from wiki_build.notes import decisions
from wiki_build.notes.cleaning import fit_to_keep
from wiki_build.notes.decisions import Decision
from wiki_build.notes.saving import notes_in, save_note
from wiki_build.pages.titles import file_title
from wiki_build.project import DECISIONS_FOLDER, WIKI_FOLDER
from wiki_build.text.front_matter import fields_of
from wiki_build.text.language import detect_language, fold, one_line
from wiki_build.text.markup import heading_slug
from wiki_build.text.words import is_content_word, rarity, stem, words

_NO_DECISION = "none"
# Of an earlier decision's words, the share that a reversal repeats; and its lead over the next.
_SAME_MATTER, _CLEAR_LEAD = 0.5, 1.5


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
    with notes_lock(project.state):
        notes = dict(notes_in(project, DECISIONS_FOLDER))
        hidden = hidden_decisions(notes, access.scope)
        known = [_earlier(path, note) for path, note in notes.items() if path not in hidden]
        twins = [e for e in known if fields_of(e.text).get("capture") == key]
        same = next((each for each in twins if not each.is_superseded), None)
        others = [each for each in known if each is not same]
        old, warnings = _reversed(access, request.reverses.strip(), text, decision, others)
        if request.pin or old or decision.rejected or decision_words.speaks_of_reversal(text):
            decision = replace(decision, exact_words=text)
        if same:
            path, note, title = same.path, same.text, same.title
            warnings += ["It was captured before, and that note is kept."] * (not old)
        else:
            path = free_note_path(project, DECISIONS_FOLDER, decision.date, decision.title)
            note, title = decisions.decision_note(decision, key), decision.title
        # The new one first, so that the notice on the old one never leads nowhere.
        if old:
            note = decisions.as_superseding(
                note, old.title, _from(path, old.path), decision.language
            )
        if old or not same:
            save_note(project, path, note)
        if old:
            address, language = _from(old.path, path), detect_language(old.decided)
            marked = decisions.as_superseded(old.text, decision.date, title, address, language)
            save_note(project, old.path, marked)
    options = [each.option for each in decision.rejected]
    is_pinned = bool(decision.exact_words)
    result = Captured(path, "", title, warnings, options, is_pinned, old.path if old else "")
    return _published(access, result) if request.build else result


def _decision(access: Access, request: Capture, text: str) -> Decision:
    if not any(map(str.isalnum, text)):
        raise UsageError('Say what was decided, as in "We chose A over B, because …".')
    try:
        date = datetime.date.fromisoformat(
            request.date or access.project.clock().date().isoformat()
        )
    except ValueError as error:
        raise UsageError(f"{request.date[:40]} is not a date. Write it as 2030-01-31.") from error
    found = decision_words.sort_words(text)
    found.reasons += filter(None, (fit_to_keep(each, "A reason") for each in request.reasons))
    for given in filter(None, (fit_to_keep(each, "An option") for each in request.rejected)):
        rejection = decision_words.rejection_from(given)
        found.reject(rejection.option, rejection.reason)
    return Decision(
        title=one_line(fit_to_keep(request.title, "The title"))
        or decision_words.title_for(found.decided),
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
    fragment = (
        f"#{quote(heading_slug(under))}" if under and (record.number or record.is_distilled) else ""
    )
    return title, quote(snapshot.source_path(record.source)) + fragment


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
    is_said = decision_words.speaks_of_reversal(text)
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
    its_own = {fold(each.option) for each in decision_words.sort_words(earlier.decided).rejected}
    options = {fold(each.option) for each in decision.rejected} - its_own
    return any(option in fold(earlier.decided) for option in options)


def _from(note: str, other: str) -> str:
    return posixpath.relpath(other, posixpath.dirname(note))


def _published(access: Access, result: Captured) -> Captured:
    warnings = publish(access, [*filter(None, (result.note, result.supersedes))])
    page, related = "", []
    with suppress(UsageError):
        snapshot = access.snapshot()
        for own, record in snapshot.pages.items():
            if (
                record.sources
                and not record.number
                and snapshot.source_path(record.source) == result.note
            ):
                links = snapshot.value(links_of, own).links
                page = record.path
                related = [
                    snapshot.pages[link.to].path for link in links if link.to in snapshot.pages
                ]
    warnings += [UNPUBLISHED] * (not page and not warnings)
    return replace(result, page=page, related=related, warnings=result.warnings + warnings)
