"""What the judge lets a page show.

It is asked last, so that an edit needs one question. Until then, what has no verdict is presumed
true. If any of that is not accepted after all, its readers run again.
"""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from wiki_build.distill.judge import Case, Verdict, summary_key
from wiki_build.engine.database import Database
from wiki_build.pages.titles import tidy
from wiki_build.pipeline.rules.inputs import (
    HEARD,
    PRESUMING,
    VERDICTS,
    PagePlan,
    source_path,
    source_text,
)
from wiki_build.pipeline.rules.reading import outline_of
from wiki_build.text.words import content_stems, held_by


class Cases:
    """Those that come up on one page."""

    def __init__(self, db: Database, *, is_listing: bool = False) -> None:
        self._db, self._is_listing = db, is_listing
        # If it is listing: those without a verdict, and those that are rejected, with the reason.
        self.unheard: dict[str, Case] = {}
        self.rejected: dict[str, tuple[Case, str]] = {}

    def admits(self, key: str, case: Callable[[], Case]) -> bool:
        verdict = verdict_on(self._db, key)
        if self._is_listing and not verdict.is_current:
            self.unheard[key] = case()
        elif self._is_listing and verdict.objection:
            self.rejected[key] = case(), verdict.objection
        return verdict.is_accepted or (not verdict.is_current and self._db.get(PRESUMING))


def verdict_on(db: Database, key: str) -> Verdict:
    verdict = db.get(VERDICTS).on(key)
    if not verdict.is_current:
        db.get(HEARD)
    return verdict


def stems_not_in(db: Database, sources: Iterable[str], text: str) -> set[str]:
    """Those of the text that none of the sources has, in its words or its path."""
    stems = content_stems(text)
    for source in sources if stems else ():
        stems -= held_by(f"{source_path(db, source)} {source_text(db, source)}", stems)
    return stems


# A word that the writer made up in rejected text goes from its labels too.


def without_made_up_words(db: Database, family: Sequence[PagePlan]) -> Sequence[PagePlan]:
    """Titles, headings and tags are too short to judge, but come from the same replies."""
    sources = sorted({source for plan in family for source in plan.sources})
    stems = stems_not_in(db, sources, " ".join(_rejected(db, family)))
    return [_without(db, plan, stems) for plan in family] if stems else family


def _rejected(db: Database, family: Sequence[PagePlan]) -> Iterator[str]:
    for plan in family:
        # No source has the words of a translation.
        if any(finding.stand_in and finding.stand_in.is_foreign for finding in plan.findings):
            continue
        texts = {
            finding.case: finding.claim.block.text for finding in plan.findings if finding.case
        }
        if summary := plan.standing.summary:
            texts[summary_key(summary, plan.grounds_of(summary)[1])] = summary.markdown
        yield from (text for key, text in texts.items() if verdict_on(db, key).objection)


def _without(db: Database, plan: PagePlan, stems: set[str]) -> PagePlan:
    def sound(text: str, otherwise: str = "") -> str:
        return otherwise if held_by(text, stems) else text

    def all_sound(texts: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(filter(sound, texts))

    topic, labels, arrangement = plan.topic, plan.standing.labels, plan.standing.arrangement
    title = sound(topic.title, db.get(outline_of, plan.sources[0]).topics[0].title)
    topic = replace(
        topic, title=title, context=sound(topic.context, title), aliases=all_sound(topic.aliases)
    )
    labels = replace(labels, title=sound(labels.title), category=sound(labels.category))
    labels = replace(labels, aliases=all_sound(labels.aliases), tags=all_sound(labels.tags))
    moves = {claim: heading for claim, heading in arrangement.moves.items() if sound(heading)}
    arrangement = replace(arrangement, moves=moves)
    findings = (replace(f, topic=sound(f.topic, tidy(f.claim.under))) for f in plan.findings)
    return dataclasses.replace(
        plan,
        topic=topic,
        lines=tuple(line._replace(heading=sound(line.heading)) for line in plan.lines),
        findings=tuple(findings),
        standing=dataclasses.replace(plan.standing, labels=labels, arrangement=arrangement),
    )
