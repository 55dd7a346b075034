"""Experience for agents. Its records of use go with the notes' folder, for a token that has one."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from serve.operations.base import Operation, Performer, Several, as_tuple
from wiki_build.learning.experience.results import (
    Archiving,
    ExperienceReport,
    Learned,
    Lesson,
    Need,
    Recalled,
    Recorded,
    Reporting,
    Run,
    Skill,
    SkillDiff,
    Value,
)
from wiki_build.project import EXPERIENCE_FOLDER, Project

if TYPE_CHECKING:
    from wiki_build.learning.access import Access


def _project(access: "Access") -> Project:
    access.scope.require(EXPERIENCE_FOLDER)
    return access.project


def _learn(access: "Access", lesson: Lesson) -> Learned:
    """Keep what made a task work. If `action` is "refused", `lacks` says all that is missing."""
    from wiki_build.learning.experience.keeping import learn

    return learn(_project(access), lesson)


def _recall(access: "Access", need: Need) -> Recalled:
    """The one or two entries that fit a task, or else the task types that there are."""
    from wiki_build.learning.experience.recalling import recall

    return recall(_project(access), need, record=not access.scope.is_read_only)


def _outcome(access: "Access", run: Run) -> Recorded:
    """Record how a task ended, with the entries and the skill that were followed."""
    from wiki_build.learning.experience.outcomes import record_outcome

    return record_outcome(_project(access), run)


def _report(access: "Access", asked: Reporting) -> ExperienceReport:
    """All entries, those that do not help, and runs with and without a skill and the wiki."""
    from wiki_build.learning.experience.report import report

    return report(_project(access), asked)


def _archive(access: "Access", asked: Archiving) -> Recorded:
    """Keep an entry from being recalled, for a reason; or bring it back."""
    from wiki_build.learning.experience.outcomes import archive

    return archive(_project(access), asked)


def _diff(access: "Access", skill: Skill) -> SkillDiff:
    """The verified corrections to a skill's text, as a unified diff."""
    from wiki_build.learning.experience.skills import skill_diff

    return skill_diff(_project(access), skill)


LEARN = Operation("learn", Lesson, Learned, _learn, writes=True)
RECALL = Operation("recall", Need, Recalled, _recall, writes=False)
OUTCOME = Operation("outcome", Run, Recorded, _outcome, writes=True)
REPORT = Operation("experience/report", Reporting, ExperienceReport, _report, writes=False)
ARCHIVE = Operation("experience/archive", Archiving, Recorded, _archive, writes=True)
DIFF = Operation("experience/diff", Skill, SkillDiff, _diff, writes=False)
OPERATIONS: tuple[Operation[Any, Any], ...] = (LEARN, RECALL, OUTCOME, REPORT, ARCHIVE, DIFF)


class ExperienceMethods(Performer):
    def learn(
        self,
        task_type: str = "",
        *,
        tags: Several = (),
        steps: Several = (),
        environment: Mapping[str, str] | None = None,
        parameters: Mapping[str, Value] | None = None,
        **texts: str,
    ) -> Learned:
        """`texts` are the other fields of a `Lesson`, such as `scenario` and `owner`."""
        lesson = Lesson(
            task_type,
            tags=_several(tags),
            steps=_several(steps),
            environment=_as_text(environment),
            parameters=dict(parameters or {}),
            **texts,
        )
        return self.perform(LEARN, lesson)

    def recall(
        self,
        task_type: str = "",
        *,
        tags: Several = (),
        environment: Mapping[str, str] | None = None,
        task: str = "",
    ) -> Recalled:
        return self.perform(RECALL, Need(task_type, _several(tags), _as_text(environment), task))

    def outcome(
        self,
        task: str,
        worked: bool,
        *,
        entries: Several = (),
        skill: str = "",
        task_type: str = "",
        seconds: float | None = None,
        interventions: int | None = None,
        note: str = "",
    ) -> Recorded:
        figures = (seconds, interventions)
        run = Run(task, bool(worked), _several(entries), skill, task_type, *figures, note)
        return self.perform(OUTCOME, run)

    def experience_report(self, task_type: str = "") -> ExperienceReport:
        return self.perform(REPORT, Reporting(task_type))

    def archive_experience(self, entry: str, reason: str = "", *, undo: bool = False) -> Recorded:
        return self.perform(ARCHIVE, Archiving(entry, reason, undo))

    def skill_diff(self, text: str, path: str = "SKILL.md") -> SkillDiff:
        return self.perform(DIFF, Skill(text, path))


def _several(given: Several) -> tuple[str, ...]:
    return tuple(filter(None, as_tuple(given)))


def _as_text(environment: Mapping[str, str] | None) -> dict[str, str]:
    return {name: str(value) for name, value in (environment or {}).items()}
