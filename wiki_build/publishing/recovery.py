"""Reading names and dates back from a wiki whose ledger is missing, as in a fresh clone."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date

import yaml

from wiki_build.documents.metadata import load_front_matter
from wiki_build.publishing.disk import WikiFolder, is_page


@dataclass(frozen=True)
class FoundPage:
    path: str
    created: str
    updated: str
    says: str


@dataclass
class Recovered:
    # By source path and title.
    pages: dict[tuple[str, str], FoundPage] = field(default_factory=dict)
    by_path: dict[str, FoundPage] = field(default_factory=dict)
    ingested: dict[str, str] = field(default_factory=dict)


def recover(folder: WikiFolder, paths: Iterable[str]) -> Recovered:
    recovered = Recovered()
    seals = {path: seal for path in sorted(paths) if is_page(path) and (seal := folder.seal(path))}
    # A copy that someone made of a page must not be taken for the page.
    for path in sorted(seals, key=lambda path: not seals[path].is_intact):
        text = folder.text(path)
        try:
            fields = load_front_matter(text.removeprefix("---\n").partition("\n---\n")[0])
            sources, title = list(map(str, fields["sources"])), str(fields["title"])
            created, updated = (str(date.fromisoformat(fields[k])) for k in ("created", "updated"))
        except (yaml.YAMLError, LookupError, TypeError, ValueError):
            continue
        found = recovered.by_path[path] = FoundPage(path, created, updated, seals[path].says)
        # The last section lists the sources in the same order.
        dates = re.findall(r"(?m)^- .*(\d{4}-\d\d-\d\d)$", text.rpartition("\n## ")[2])
        for source in sources:
            recovered.pages.setdefault((source, title), found)
        for source, ingested in zip(sources, dates, strict=False):
            recovered.ingested.setdefault(source, ingested)
    return recovered
