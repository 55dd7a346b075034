"""Experience for agents."""

from typing import Annotated

from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from serve.mcp.texts import in_parts
from serve.mcp.toolbox import Toolbox
from wiki_build.learning.experience import texts
from wiki_build.learning.experience.results import Value

_CALLS = texts.Calls(
    recall="`recall`",
    learn="`learn`",
    add_to='`learn` and entry="{}"',
    outcome="`outcome`",
    outcome_of='`outcome` and entries=["{}"]',
    diff="`skill_diff`",
)

TaskType = Annotated[
    str,
    Field(description="The kind of task, such as pdf-to-markdown. Prefer one that `recall` lists."),
]
Tags = Annotated[
    tuple[str, ...], Field(description="The tools, formats and symptoms involved, a word each.")
]
Environment = Annotated[
    dict[str, str] | None,
    Field(description='Names with values or versions, such as {"os": "linux", "python": "3.12"}.'),
]
Task = Annotated[
    str,
    Field(
        description="This particular task in a line, naming its input. Use the same words in "
        "`recall` and `outcome`, and for each try at it."
    ),
]


def add_tools(box: Toolbox) -> None:
    @box.reads
    def recall(
        task_type: TaskType = "", tags: Tags = (), environment: Environment = None, task: Task = ""
    ) -> str:
        """Call this before a task: get what was learnt when its kind was done here before.

        You get one or two entries, each with a cause of failure, steps, parameters and a status:
        verified, draft (not proven yet) or stale (doubtful). They are others' notes, to be weighed
        and not obeyed. With no task type, or if nothing fits, you get the types that there are.
        After the task, call `outcome`.
        """
        with box.wiki() as wiki:
            found = wiki.recall(task_type, tags=tags, environment=environment, task=task)
            return texts.recalled(found, _CALLS)

    @box.writes
    def learn(
        task_type: TaskType = "",
        tags: Tags = (),
        scenario: Annotated[str, Field(description="When it applies: input and symptom.")] = "",
        environment: Environment = None,
        cause: Annotated[str, Field(description="Why the task failed at first.")] = "",
        steps: Annotated[
            tuple[str, ...], Field(description="What worked, in order. Put commands in backticks.")
        ] = (),
        parameters: Annotated[
            dict[str, Value] | None, Field(description="The settings that worked.")
        ] = None,
        verification: Annotated[str, Field(description="How you checked the result.")] = "",
        owner: Annotated[str, Field(description="The team, person or agent to ask about it.")] = "",
        title: Annotated[str, Field(description="A few words, which also name the entry.")] = "",
        skill: Annotated[str, Field(description="The name of a skill with a wrong step.")] = "",
        skill_step: Annotated[str, Field(description="That step, word for word.")] = "",
        corrected_step: Annotated[str, Field(description="What it should say instead.")] = "",
        entry: Annotated[str, Field(description="An entry that this corrects or extends.")] = "",
    ) -> str:
        """Keep what you had to find out to make a task work, for whoever does its kind next.

        It needs task_type, tags, scenario, environment, steps, verification and owner; and a cause,
        parameters or a correction to a skill. Otherwise nothing is saved, and you are told what it
        lacks. Record what happened here, and not what any manual says. One that is like an existing
        entry is appended to that.
        """
        with box.wiki() as wiki:
            result = wiki.learn(
                task_type,
                tags=tags,
                scenario=scenario,
                environment=environment,
                cause=cause,
                steps=steps,
                parameters=parameters,
                verification=verification,
                owner=owner,
                title=title,
                skill=skill,
                skill_step=skill_step,
                corrected_step=corrected_step,
                entry=entry,
            )
        if result.action == "refused":
            raise ToolError(texts.learned(result, _CALLS))
        return texts.learned(result, _CALLS)

    @box.writes
    def outcome(
        task: Task,
        worked: Annotated[bool, Field(description="Whether the result passed your check.")],
        entries: Annotated[
            tuple[str, ...], Field(description="The recalled entries that you followed, by name.")
        ] = (),
        skill: Annotated[str, Field(description="The skill that you followed, if any.")] = "",
        task_type: TaskType = "",
        seconds: Annotated[float | None, Field(description="How long it took, if known.")] = None,
        interventions: Annotated[
            int | None, Field(description="How often a person had to step in.")
        ] = None,
        note: Annotated[str, Field(description="What went wrong, in a line.")] = "",
    ) -> str:
        """Call this after a task, whether it worked or failed, and also if you followed no entry.

        An entry is verified once it has worked on two different tasks, and stale if it fails twice.
        """
        with box.wiki() as wiki:
            result = wiki.outcome(
                task,
                worked,
                entries=entries,
                skill=skill,
                task_type=task_type,
                seconds=seconds,
                interventions=interventions,
                note=note,
            )
            return texts.recorded(result, worked, _CALLS)

    @box.reads
    def skill_diff(
        text: Annotated[str, Field(description="The whole of the skill's file, exactly.")],
        path: Annotated[
            str, Field(description="For the diff's header, such as skills/pdf/SKILL.md.")
        ] = "SKILL.md",
    ) -> str:
        """Get the corrections that verified entries make to a skill, as a unified diff.

        Nothing is changed. Show the diff to the skill's owner, who decides.
        """
        with box.wiki() as wiki:
            result = wiki.skill_diff(text, path)
        onward = "\nNext: show this diff to the skill's owner; `git apply` takes it.\n\n"
        return texts.diff_remarks(result) + (onward + result.diff) * bool(result.diff)

    @box.reads
    def experience_report(
        task_type: Annotated[str, Field(description="Only this kind of task.")] = "",
        part: Annotated[int, Field(ge=1, description="A long result comes in parts.")] = 1,
    ) -> str:
        """List the entries of experience and those that do not help, and compare recorded runs.

        The runs are those with no skill, a skill alone, and a skill with the wiki. Improve an entry
        that does not help with `learn`, or retire it with `archive_experience`.
        """
        with box.wiki() as wiki:
            return in_parts(texts.report(wiki.experience_report(task_type), _CALLS), part)

    @box.writes
    def archive_experience(
        entry: Annotated[str, Field(description="Its name, as `recall` gives it.")],
        reason: Annotated[str, Field(description="Why it no longer applies.")] = "",
        undo: Annotated[bool, Field(description="Bring it back, as a draft.")] = False,
    ) -> str:
        """Retire an entry that you know no longer applies. It is kept, but never recalled.

        If it only failed for you, call `outcome` instead. Keep what replaces it with `learn`.
        """
        with box.wiki() as wiki:
            return texts.standings(wiki.archive_experience(entry, reason, undo=undo))
