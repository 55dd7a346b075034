"""Reading names and dates back from a wiki whose ledger is missing, as in a fresh clone."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

from wiki_build.errors import WikiError
from wiki_build.pages.rendering.disk import WikiFolder, is_guide, is_page, write_durably
from wiki_build.pages.rendering.seal import seal_of
from wiki_build.project import Project
from wiki_build.store.decisions import Decisions
from wiki_build.store.ledger import Ledger, open_ledger
from wiki_build.store.records import Problem
from wiki_build.text.front_matter import fields_of


@dataclass(frozen=True)
class FoundPage:
    path: str
    created: str
    updated: str
    says: str
    # Its former titles, and then the present one; none if it was never renamed.
    titles: tuple[str, ...]


@dataclass
class Recovered:
    # By source path and title.
    pages: dict[tuple[str, str], FoundPage] = field(default_factory=dict)
    by_path: dict[str, FoundPage] = field(default_factory=dict)
    ingested: dict[str, str] = field(default_factory=dict)
    hubs: list[str] = field(default_factory=list)


def recover(folder: WikiFolder, paths: Iterable[str]) -> Recovered:
    recovered = Recovered()
    retitled: dict[tuple[str, str], FoundPage] = {}
    seals = {path: seal for path in sorted(paths) if is_page(path) and (seal := folder.seal(path))}
    recovered.hubs = [path for path, seal in seals.items() if is_guide(path, seal)]
    # A copy that someone made of a page must not be taken for the page.
    for path in sorted(seals, key=lambda path: not seals[path].is_intact):
        text = folder.text(path)
        fields = fields_of(text)
        try:
            sources, title = list(map(str, fields["sources"])), str(fields["title"])
            created, updated = (str(date.fromisoformat(fields[k])) for k in ("created", "updated"))
        except (LookupError, TypeError, ValueError):
            continue
        former = fields.get("former_titles")
        titles = (*map(str, former), title) if isinstance(former, list) else ()
        found = recovered.by_path[path] = FoundPage(
            path, created, updated, seals[path].says, titles
        )
        # A person's title leaves the source's as the first alias.
        aliases = fields.get("aliases") if seals[path].revision is not None else None
        for alias in aliases[:1] if isinstance(aliases, list) else ():
            retitled |= {(source, str(alias)): found for source in sources}
        # The last section lists the sources in the same order.
        dates = re.findall(r"(?m)^- .*(\d{4}-\d\d-\d\d)$", text.rpartition("\n## ")[2])
        for source in sources:
            recovered.pages.setdefault((source, title), found)
        for source, ingested in zip(sources, dates, strict=False):
            recovered.ingested.setdefault(source, ingested)
    recovered.pages = retitled | recovered.pages
    return recovered


def missing_ledger(project: Project, ledger: Ledger, recovered: Recovered) -> list[Problem]:
    """A warning, if pages were built with a ledger that is gone. Raises rather than pay twice."""
    # A backup from before `wiki forget` is restored without its generation.
    if ledger.published().number or Decisions.load(ledger).purged:
        return []
    backup = project.relative(project.backup_file)
    if project.settings.models.writer and (time := _time_of_paid_backup(project)):
        raise WikiError(
            f"{project.ledger_file} is missing or empty, and with it the models' replies. Nothing "
            f"was changed. `wiki restore` brings back its backup of {time}. To start afresh and "
            f"pay for them again, delete {backup}."
        )
    # A first build that was killed leaves pages too, and its vectors.
    if not recovered.by_path or ledger.vectors.last():
        return []
    reason = (
        "was missing or empty. Names and dates are read back from the pages, and hand edits and "
        "notes are kept; vectors and a model's replies are made again. `wiki restore FILE` brings "
        "back a backup."
    )
    return [Problem(project.relative(project.ledger_file), reason)]


def _time_of_paid_backup(project: Project) -> str:
    with suppress(WikiError), open_ledger(project.backup_file) as backup:
        if backup.replies.last():
            return backup.published().time.replace("T", " ")
    return ""


def note_unfinished(project: Project, texts: Mapping[str, str]) -> None:
    """Before they are written. Once such a page is edited, nothing else tells it from a copy."""
    seals = (seal_of(path, text) for path, text in texts.items() if is_page(path))
    if checks := {seal.check for seal in seals if seal}:
        write_durably(project.unfinished_seals, "\n".join(sorted(checks | unfinished(project))))


def unfinished(project: Project) -> set[str]:
    try:
        return set(project.unfinished_seals.read_text("ascii", errors="replace").split())
    except FileNotFoundError:
        return set()
