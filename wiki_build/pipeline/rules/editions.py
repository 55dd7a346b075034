"""Each source's date and version, and which sources and claims are no longer in force."""

import posixpath

from wiki_build.distill.findings import Finding
from wiki_build.distill.groups import Group
from wiki_build.distill.history import with_fates
from wiki_build.engine.database import Database
from wiki_build.engine.rules import ONCE
from wiki_build.pages.editions import Edition, Stated, find_successors, read_edition
from wiki_build.pages.outline import Outline
from wiki_build.pipeline.notes.decisions import is_superseded
from wiki_build.pipeline.rules.inputs import (
    FILES,
    SETTLEMENTS,
    SOURCES,
    SUPERSESSIONS,
    index,
    rule,
    source_path,
)
from wiki_build.pipeline.rules.reading import document_of, outline_of


@rule(SOURCES)
def edition_of(db: Database, source: str) -> Edition:
    title = "".join(topic.title for topic in db.get(outline_of, source).topics[:1])
    return read_edition(db.get(document_of, source), title, source_path(db, source))


@rule(SOURCES)
def stated_of(db: Database, source: str) -> Stated | None:
    return stated_in(source_path(db, source), db.get(outline_of, source))


@index(ONCE)
def successor_of(db: Database, _: str) -> dict[str, str]:
    stated, decided = db.all(stated_of), db.get(SUPERSESSIONS)
    if not (stated or decided):
        return {}
    paths = {source: record.path for source, record in db.all(SOURCES).items()}
    return find_successors(stated, decided, paths, db.get(FILES, "source folders"))


def stated_in(path: str, outline: Outline) -> Stated | None:
    is_old = outline.is_superseded or is_superseded(path, outline.tags)
    said = Stated(is_old, outline.superseded_by, outline.supersedes)
    return said if is_old or said.supersedes else None


def fated_findings(db: Database, group: Group) -> list[Finding]:
    old = {m.source for m in group.members if db.entry(successor_of, m.source) is not None}
    findings = [finding for member in group.members for finding in member.findings]
    return with_fates(findings, old, db.get(SETTLEMENTS))


def edition_name(db: Database, source: str) -> str:
    """Its title, with what tells it from its other editions."""
    edition = db.get(edition_of, source)
    mark = edition.version or edition.date or posixpath.basename(source_path(db, source))
    return edition.title if mark in edition.title else f"{edition.title} ({mark})"
