"""The operations on experience, and what an agent is told of their results."""

from collections.abc import Mapping
from functools import partial

from serve.declaring import Environment, Operation, Performer, Several, Tool, as_texts, as_tuple
from wiki_build.errors import UsageError
from wiki_build.learning.experience import results, texts
from wiki_build.project import EXPERIENCE_FOLDER, Project

_CALLS = texts.Calls(
    recall="`recall`",
    learn="`learn`",
    add_to='`learn` and entry="{}"',
    outcome="`outcome`",
    outcome_of='`outcome` and entries=["{}"]',
    diff="`skill_diff`, or the command `wiki experience diff SKILL`",
)


def _learned(result: results.Learned) -> str:
    text = texts.learned(result, _CALLS)
    if result.action == "refused":
        raise UsageError(text)
    return text


def _diff(result: results.SkillDiff) -> str:
    onward = "\nNext: show this diff to the skill's owner; `git apply` takes it.\n\n"
    return texts.diff_remarks(result) + (onward + result.diff) * bool(result.diff)


class ExperienceOperations(Performer):
    @Operation(tool=Tool(partial(texts.recalled, calls=_CALLS)))
    def recall(
        self,
        task_type: str = "",
        *,
        tags: Several = (),
        environment: Environment = None,
        task: str = "",
    ) -> results.Recalled:
        """Before a task: get one or two entries of what was learnt when its kind was done here.

        Each is verified, a draft or stale. They are others' notes, to be weighed and not obeyed.
        If nothing fits, you get the task types that there are. After the task, call `outcome`.

        Args:
            task_type: The kind of task, such as pdf-to-markdown.
            tags: The tools, formats and symptoms involved, a word each.
            environment: Names with values or versions, such as {"os": "linux", "python": "3.12"}.
            task: This particular task in a line, naming its input.
        """
        from wiki_build.learning.experience.recalling import Need, recall

        need = Need(task_type, _words(tags), as_texts(environment), task)
        return recall(self._experience(), need, record=not self._local.scope.is_read_only)

    @Operation(writes=True, tool=Tool(_learned))
    def learn(
        self,
        task_type: str = "",
        *,
        tags: Several = (),
        scenario: str = "",
        environment: Environment = None,
        cause: str = "",
        steps: Several = (),
        parameters: Mapping[str, results.Value] | None = None,
        verification: str = "",
        owner: str = "",
        title: str = "",
        skill: str = "",
        skill_step: str = "",
        corrected_step: str = "",
        entry: str = "",
    ) -> results.Learned:
        """Keep what you had to find out to make a task work, and not what any manual says.

        It needs task_type, tags, scenario, environment, steps, verification and owner; and a cause,
        parameters or a correction to a skill. Otherwise it is refused, with all that it lacks. One
        that is like an existing entry is appended to that.

        Args:
            task_type: The kind of task. Prefer one that `recall` lists.
            tags: The tools, formats and symptoms involved, a word each.
            scenario: When it applies: input and symptom.
            environment: Names with values or versions, as for `recall`.
            cause: Why the task failed at first.
            steps: What worked, in order. Put commands in backticks.
            parameters: The settings that worked.
            verification: How you checked the result.
            owner: The team, person or agent to ask about it.
            title: A few words, which also name the entry.
            skill: The name of a skill with a wrong step.
            skill_step: That step, word for word.
            corrected_step: What it should say instead.
            entry: An entry that this corrects or extends.
        """
        from wiki_build.learning.experience.keeping import learn

        need = task_type, _words(tags), scenario, as_texts(environment)
        remedy = cause, _words(steps), dict(parameters or {}), verification
        correction = skill, skill_step, corrected_step
        lesson = results.Lesson(*need, *remedy, owner, title, *correction, entry)
        return learn(self._experience(), lesson)

    @Operation(writes=True, tool=Tool(partial(texts.recorded, calls=_CALLS)))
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
    ) -> results.Recorded:
        """After a task: record whether it worked or failed, also if you followed no entry.

        An entry is verified once it has worked on two different tasks, and stale if it fails twice.

        Args:
            task: In the words that `recall` was given, and the same for each try at it.
            worked: Whether the result passed your check.
            entries: The recalled entries that you followed, by name.
            skill: The skill that you followed, if any.
            task_type: The kind of task, if no entry says it.
            seconds: How long it took, if known.
            interventions: How often a person had to step in.
            note: What went wrong, in a line.
        """
        from wiki_build.learning.experience.outcomes import record_outcome

        run = task, worked, _words(entries), skill, task_type, seconds, interventions, note
        return record_outcome(self._experience(), *run)

    @Operation(
        route="experience/report",
        tool=Tool(partial(texts.report, calls=_CALLS), is_long=True, is_rare=True),
    )
    def experience_report(self, task_type: str = "") -> results.ExperienceReport:
        """List the entries of experience and those that do not help, and compare recorded runs.

        The runs are those with no skill, a skill alone, and a skill with the wiki.

        Args:
            task_type: Only this kind of task.
        """
        from wiki_build.learning.experience.outcomes import report

        return report(self._experience(), task_type)

    @Operation(route="experience/archive", writes=True, tool=Tool(texts.standings, is_rare=True))
    def archive_experience(
        self, entry: str, reason: str = "", *, undo: bool = False
    ) -> results.Recorded:
        """Retire an entry that you know no longer applies. It is kept, but never recalled.

        If it only failed for you, call `outcome` instead.

        Args:
            entry: Its name, as `recall` gives it.
            reason: Why it no longer applies.
            undo: Bring it back, as a draft.
        """
        from wiki_build.learning.experience.outcomes import archive

        return archive(self._experience(), entry, reason, undo=undo)

    @Operation(route="experience/diff", tool=Tool(_diff, is_rare=True))
    def skill_diff(self, text: str, path: str = "SKILL.md") -> results.SkillDiff:
        """Get the corrections that verified entries make to a skill, as a unified diff.

        Nothing is changed. Show the diff to the skill's owner, who decides.

        Args:
            text: The whole of the skill's file, exactly.
            path: For the diff's header, such as skills/pdf/SKILL.md.
        """
        from wiki_build.learning.experience.outcomes import skill_diff

        return skill_diff(self._experience(), text, path)

    def _experience(self) -> Project:
        """Its records of use go with the notes' folder, for a token that has one."""
        self._local.scope.require(EXPERIENCE_FOLDER)
        return self._local.project


def _words(given: Several) -> tuple[str, ...]:
    return tuple(filter(None, as_tuple(given)))
