"""Giving the rules the settings, people's decisions and the models' replies."""

import json
from collections import defaultdict
from functools import cache, cached_property, partial
from typing import Any

from wiki_build.distill.boundaries import BOUNDARIES
from wiki_build.distill.groups import MERGES, Regrouping
from wiki_build.distill.introductions import INTRODUCTIONS
from wiki_build.distill.judge import Verdicts
from wiki_build.distill.notes import NOTES
from wiki_build.distill.prose import COMPOSITIONS
from wiki_build.distill.replies import Refusals, ReplyKind
from wiki_build.distill.reviews import REVIEWS
from wiki_build.distill.translations import TRANSLATIONS
from wiki_build.engine.rules import Input
from wiki_build.links.judging import LINK_VERDICTS
from wiki_build.models.vectors import stored_vector
from wiki_build.pages.rendering.disk import LINKS_JSON
from wiki_build.pipeline.rules import inputs
from wiki_build.pipeline.rules.inputs import LinkDecisions
from wiki_build.pipeline.rules.linking import links_of
from wiki_build.pipeline.state import Build
from wiki_build.store.decisions import ACCEPTED, REJECTED, decided_links, settlements, supersessions


def provide_start(build: Build) -> None:
    """All that is known before any source is read."""
    db, decisions, scan = build.db, build.decisions, build.survey.scan
    settings = {name: getattr(build.settings, name) for name in inputs.SETTINGS_READ}
    db.provide(inputs.SETTING, settings | {inputs.WRITER: bool(build.writer)})
    files = {"vaults": tuple(sorted(scan.vaults)), "attachments": tuple(sorted(scan.attachments))}
    db.provide(inputs.FILES, files | {"source folders": scan.folders})
    db.provide(inputs.VECTORS, {"": lambda model, text: stored_vector(build.ledger, model, text)})

    reopened: dict[str, dict[str, int]] = defaultdict(dict)
    for key, times in decisions.reopened.items():
        source, _, block = key.partition(":")
        reopened[source][block] = int(times)
    db.provide(inputs.REOPENED, reopened)
    db.provide(inputs.TITLES, decisions.titles)
    regrouping = Regrouping(*map(dict, (decisions.groups, decisions.merged, decisions.leaders)))
    db.provide(inputs.REGROUPING, {"": regrouping})
    db.provide(inputs.SUPERSESSIONS, {"": supersessions(decisions)})
    db.provide(inputs.SETTLEMENTS, {"": settlements(decisions)})
    accepted, rejected = (decided_links(decisions, which) for which in (ACCEPTED, REJECTED))
    on_links = {
        p: LinkDecisions(frozenset(accepted[p]), frozenset(rejected[p]))
        for p in accepted | rejected
    }
    db.provide(inputs.LINK_DECISIONS, on_links)
    db.provide(inputs.APPROVED, {"": _Approvals(build).has})

    before = list(build.pages_before.values()) if build.settings.mode == "distill" else []
    db.provide(inputs.QUOTED, {r.source: True for r in before if r.sources and not r.is_distilled})
    db.provide(inputs.ESTABLISHED, {m: True for r in before if r.is_distilled for m in r.marks})
    db.provide(inputs.EXPECTED, {})
    presume(build, bool(build.writer and build.writer.approach != "do without"))
    provide_languages(build)
    provide_replies(build)
    if build.writer:
        build.writer.shared.listeners.append(partial(provide_replies, build))


def provide_languages(build: Build) -> None:
    build.db.provide(inputs.KEPT_LANGUAGE, build.decisions.languages)
    build.db.provide(inputs.PHRASEBOOKS, build.settings.phrasebooks(build.decisions.phrases))


def presume(build: Build, is_presuming: bool) -> None:
    """Whether what has no verdict counts as accepted."""
    build.db.provide(inputs.PRESUMING, {"": is_presuming})


def provide_replies(build: Build) -> None:
    db, writer = build.db, build.writer
    kinds: dict[Input[Any], ReplyKind[Any]] = {
        inputs.INTRODUCTIONS: INTRODUCTIONS,
        inputs.NOTES: NOTES,
        inputs.BOUNDARIES: BOUNDARIES,
        inputs.MERGES: MERGES,
        inputs.TRANSLATIONS: TRANSLATIONS,
        inputs.REVIEWS: REVIEWS,
        inputs.COMPOSITIONS: COMPOSITIONS,
        inputs.LINK_VERDICTS: LINK_VERDICTS,
    }
    for source, kind in kinds.items():
        # Replies are only added to.
        stamp = writer and (writer.replies, writer.replies.count_of(kind.name))
        db.provide(source, writer.replies.by_key(kind) if writer else {}, stamp)
    refusals = {"": Refusals(writer.replies, writer.gateway.settings)} if writer else {}
    db.provide(inputs.REFUSALS, refusals)
    verdicts = {"": Verdicts(writer.replies)} if writer else {}
    db.provide(inputs.VERDICTS, verdicts)
    db.provide(inputs.HEARD, {key: each.count for key, each in verdicts.items()})


class _Approvals:
    """The links of a new page, both ways, are approved with it."""

    def __init__(self, build: Build) -> None:
        self._build = build
        self._published = cache(partial(build.db.published, links_of))

    def has(self, page: str, other: str) -> bool:
        build = self._build
        if not (build.was_published(page) and build.was_published(other)):
            return True
        if before := self._published(page):
            return any(link.to == other for link in before.links)
        return (build.path_of(page), build.path_of(other)) in self._on_disk

    @cached_property
    def _on_disk(self) -> set[tuple[str, str]]:
        """A clone has no other record of the links that were approved with their pages."""
        try:
            rows = json.loads(self._build.wiki.text(LINKS_JSON))
            return {(row["from"], row["to"]) for row in rows}
        except (ValueError, LookupError, TypeError):
            return set()
