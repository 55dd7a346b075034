"""Which language a page is in, and a subject's claims in that language."""

import dataclasses
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from wiki_build.distill import instructions
from wiki_build.distill.findings import Finding
from wiki_build.distill.groups import Group, Member
from wiki_build.distill.notes import Subject
from wiki_build.distill.quotes import invents, plain_line
from wiki_build.distill.replies import in_order
from wiki_build.distill.translations import (
    Original,
    in_translation,
    is_foreign,
    is_translatable,
    translated_parts,
)
from wiki_build.distill.units import Unit, units_of
from wiki_build.engine.database import Database
from wiki_build.ingest.parsing.draft import Draft
from wiki_build.ingest.parsing.model import without_refs
from wiki_build.pages.claims import Claim
from wiki_build.pages.titles import tidy
from wiki_build.pipeline.rules.inputs import (
    KEPT_LANGUAGE,
    PHRASEBOOKS,
    REFUSALS,
    SOURCES,
    TRANSLATIONS,
    rule,
    settings,
    source_text,
)
from wiki_build.pipeline.rules.reading import document_of
from wiki_build.text.language import Language, detect_language, primary
from wiki_build.text.phrases import is_built_in
from wiki_build.text.words import language_in

_MOST_PASSAGES, _MOST_CHARACTERS = 40, 6000


class Translating(Struct, frozen=True):
    """What a family's language asks of the build."""

    language: str
    wanted: tuple[Original, ...]
    # The subjects that are in another, and must keep this one when they are left alone.
    foreign: tuple[str, ...]


@rule(SOURCES)
def third_language_of(db: Database, source: str) -> str | None:
    """One that is neither English nor Chinese. It takes a whole source to tell."""
    blocks = db.get(document_of, source).blocks
    prose = [p.text for block in blocks for p in block.passages if not p.is_code]
    sample = " ".join(prose[:: len(prose) // _MOST_PASSAGES + 1])[:_MOST_CHARACTERS]
    return None if is_built_in(tag := language_in(sample)) else tag


def with_words(db: Database, tag: str) -> Language:
    """For `phrase`. Results hold the tag alone."""
    return db.maybe(PHRASEBOOKS, tag) or tag


def in_one_language(db: Database, group: Group) -> tuple[Group, Translating]:
    """That of the setting; or the one that its page has had; or else that of its first source."""
    own = {member.id: _language_of(db, member) for member in group.members}
    members, chosen = group.members, settings(db).language
    if chosen != "auto":
        language, foreign = chosen, []
    else:
        kept = (db.maybe(KEPT_LANGUAGE, member) for member in own)
        language = next(filter(None, kept), own[members[0].id])
        foreign = sorted(member for member in own if own[member] != language)
        members = tuple(sorted(members, key=lambda member: member.id in foreign))
    done: list[Member] = []
    wanted: dict[str, Original] = {}
    for member in members:
        translator = _Translator(db, member, own[member.id], language, members[0].subject.name)
        subject = member.subject if done else translator.subject()
        findings = tuple(map(translator.finding, member.findings))
        done.append(dataclasses.replace(member, subject=subject, findings=findings))
        wanted |= translator.wanted
    return Group(group.id, tuple(done)), Translating(language, (*wanted.values(),), (*foreign,))


def _language_of(db: Database, member: Member) -> str:
    claims = (finding.stand_in or finding.claim for finding in member.findings)
    prose = " ".join(p.text for claim in claims for p in claim.block.passages if not p.is_code)
    named = f"{member.subject.name} {prose}"
    return db.maybe(third_language_of, member.source) or detect_language(named)


class _Translator:
    """Of one source's subject."""

    def __init__(self, db: Database, member: Member, own: str, into: str, about: str) -> None:
        self._db, self._member, self._own, self._into, self._about = db, member, own, into, about
        self.wanted: dict[str, Original] = {}

    def subject(self) -> Subject:
        subject = self._member.subject
        is_known = subject.english and primary(self._into) == "en" and self._own != "en"
        name = subject.english if is_known else self._heading(subject.name)
        aliases = (*subject.aliases, subject.name)
        return subject if name == subject.name else replace(subject, name=name, aliases=aliases)

    def finding(self, finding: Finding) -> Finding:
        if finding.stand_in:
            finding = replace(finding, stand_in=self._marked(finding.stand_in, self._own))
        # The writer has been told the language that is set.
        is_told = finding.case and settings(self._db).language != "auto"
        claim = self._marked(finding.claim, self._into if is_told else self._own)
        if finding.is_waiting or finding.is_declined:
            return replace(finding, claim=claim)
        topic, caption = map(self._heading, (finding.topic, finding.caption))
        finding, block = replace(finding, topic=topic, caption=caption), claim.block
        if not claim.is_foreign:
            return finding
        if not (parts := translated_parts(block.parts, self._text)):
            return replace(finding, claim=claim)
        if without_refs(parts) == without_refs(block.parts):
            return finding
        units, draft = self._source
        return in_translation(finding, parts, units[finding.unit], draft)

    def _marked(self, claim: Claim, presumed: str) -> Claim:
        text = without_refs(claim.block.parts)
        is_other = is_translatable(claim.block) and is_foreign(text, presumed, self._into)
        return replace(claim, is_foreign=True) if is_other else claim

    def _heading(self, text: str) -> str:
        said = tidy(plain_line(self._text(text))) if is_foreign(text, self._own, self._into) else ""
        return said if said and not invents(said, text) else text

    def _text(self, text: str) -> str:
        """An outdated translation stands in until the next has come."""
        original = Original(self._member.source, self._into, text, self._about)
        said, is_current = self._stored.get(original.key, ("", False))
        if not (is_current or self._db.get(REFUSALS).of(instructions.TRANSLATE, original)):
            self.wanted[original.key] = original
        return said

    @cached_property
    def _stored(self) -> dict[str, tuple[str, bool]]:
        replies = reversed(in_order(self._db.maybe(TRANSLATIONS, self._member.source)))
        return {k: (text, r.is_current) for r in replies for k, text in r.value.texts.items()}

    @cached_property
    def _source(self) -> tuple[list[Unit], Draft]:
        db, source = self._db, self._member.source
        return units_of(db.get(document_of, source)), Draft(source_text(db, source))
