"""Part of stage 3: a word that the writer made up in rejected text goes from its labels too."""

import dataclasses
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from wiki_build.build.admitting import grounds_of, stems_not_in
from wiki_build.build.page_plan import PagePlan
from wiki_build.build.state import Build
from wiki_build.build.targets import OUTLINE
from wiki_build.judging.cases import summary_key
from wiki_build.judging.verdicts import Verdicts
from wiki_build.pages.titles import tidy
from wiki_build.text.words import held_by


def without_made_up_words(build: Build, family: Sequence[PagePlan]) -> Sequence[PagePlan]:
    """Titles, headings and tags are too short to judge, but come from the same replies."""
    if build.judge is None:
        return family
    sources = {source for plan in family for source in plan.sources}
    stems = stems_not_in(build, sources, " ".join(_rejected(build.judge.verdicts, family)))
    return [_without(build, plan, stems) for plan in family] if stems else family


def _rejected(verdicts: Verdicts, family: Sequence[PagePlan]) -> Iterator[str]:
    for plan in family if verdicts.has_rejections else ():
        yield from (f.claim.block.text for f in plan.findings if verdicts.objection(f.case))
        summary = plan.standing.summary
        if summary and verdicts.objection(summary_key(summary, grounds_of(plan, summary)[1])):
            yield summary.markdown


def _without(build: Build, plan: PagePlan, stems: set[str]) -> PagePlan:
    def sound(text: str, otherwise: str = "") -> str:
        return otherwise if held_by(text, stems) else text

    def all_sound(texts: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(filter(sound, texts))

    topic, labels, arrangement = plan.topic, plan.standing.labels, plan.standing.arrangement
    title = sound(topic.title, build.rebuilder.value(OUTLINE, plan.sources[0]).topics[0].title)
    standing = dataclasses.replace(
        plan.standing,
        labels=replace(
            labels,
            title=sound(labels.title),
            aliases=all_sound(labels.aliases),
            tags=all_sound(labels.tags),
            category=sound(labels.category),
        ),
        arrangement=replace(
            arrangement, moves={claim: to for claim, to in arrangement.moves.items() if sound(to)}
        ),
    )
    return dataclasses.replace(
        plan,
        topic=replace(
            topic,
            title=title,
            context=sound(topic.context, title),
            aliases=all_sound(topic.aliases),
        ),
        lines=tuple(line._replace(heading=sound(line.heading)) for line in plan.lines),
        findings=tuple(
            replace(f, topic=sound(f.topic, tidy(f.claim.under))) for f in plan.findings
        ),
        standing=standing,
    )
