"""The last answer of `wiki ask`, kept for a follow-up question or a vote."""

from contextlib import suppress

import click
import msgspec

from wiki_build.answering.results import Answer, Turn
from wiki_build.errors import UsageError
from wiki_build.project import SETTINGS_FILE, Project


def keep_answer(project: Project, answer: Answer) -> None:
    # A project that cannot be written to can still be asked.
    with suppress(OSError):
        project.conversation_file.parent.mkdir(exist_ok=True)
        project.conversation_file.write_bytes(msgspec.json.encode(answer.history))
        # So that a vote on it has its trail, which the conversation lacks.
        project.last_answer_file.write_bytes(msgspec.json.encode(answer))


def mention_the_navigator(project: Project) -> None:
    """Once, to someone who has a chat model and gets only quotes."""
    if project.settings.models.writer and not project.settings.models.navigator:
        with suppress(OSError):
            project.conversation_file.with_name("navigator-mentioned").touch(exist_ok=False)
            click.echo(
                "For answers in a model's words, copy the lines of [models.writer] under "
                f"[models.navigator] in {SETTINGS_FILE}. Questions are then sent to that model.",
                err=True,
            )


def last_conversation(project: Project) -> tuple[Turn, ...]:
    if (history := _history(project)) is None:
        raise UsageError(
            "There is no earlier question to follow up. Ask one without `--follow-up` first."
        )
    return history


def last_answer(project: Project) -> Answer:
    if not (history := _history(project)):
        raise UsageError("There is no answer to vote on. Ask a question with `wiki ask` first.")
    with suppress(OSError, msgspec.DecodeError):
        kept = msgspec.json.decode(project.last_answer_file.read_bytes(), type=Answer)
        if kept.history == history:
            return kept
    return Answer(bool(history[-1].pages), history[-1].answer, [], [], [], history=history)


def _history(project: Project) -> tuple[Turn, ...] | None:
    try:
        return msgspec.json.decode(project.conversation_file.read_bytes(), type=tuple[Turn, ...])
    except (OSError, msgspec.DecodeError):
        return None
