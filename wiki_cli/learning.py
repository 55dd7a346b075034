"""The commands that record decisions and experience, and recall them."""

import json
import sys
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click
import msgspec

import serve
from serve import Wiki
from wiki_build import messages
from wiki_build.errors import UsageError
from wiki_build.learning.experience import texts
from wiki_build.learning.experience.results import Lesson
from wiki_build.learning.requests import Captured
from wiki_cli.asking import kept_text
from wiki_cli.output import (
    F,
    command,
    list_option,
    located,
    print_aside,
    print_json,
    print_result,
    wants_json,
)

_CALLS = texts.Calls(
    recall="`wiki recall`",
    learn="`wiki learn`",
    add_to="`wiki learn --entry {}`",
    outcome="`wiki outcome`",
    outcome_of="`wiki outcome TASK --entry {} --worked` or `--failed`",
    diff="`wiki experience diff SKILL`",
)


def _pairs(_: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if option.name == "parameters" and not all("=" in each[1:] for each in given):
        raise click.BadParameter("write each as NAME=VALUE.")
    return {name: value for name, _, value in (each.partition("=") for each in given)}


_tag_option = list_option("--tag", "tags", each="TAG", help="A tool, format or symptom involved.")
_environment_option = list_option(
    "--env",
    "environment",
    each="NAME=VALUE",
    callback=_pairs,
    help="Where it runs, such as python=3.12.",
)


def _text_option(flag: str, text: str, metavar: str = "TEXT") -> Callable[[F], F]:
    return click.option(flag, default="", metavar=metavar, help=text)


@command
@click.argument("task_type", default="")
@_tag_option
@_environment_option
@_text_option("--task", "This particular task, in a line.")
def recall(root: Path, /, **need: Any) -> None:
    """Before a task: show the one or two entries of experience that fit it."""
    result = Wiki(root).recall(**need)
    print_result(result, texts.recalled(result, _CALLS))


@command
@click.argument("file", default="")
@_text_option("--task-type", "The kind of task, such as pdf-to-markdown.", "TYPE")
@_tag_option
@_text_option("--scenario", "When it applies: input and symptom.")
@_environment_option
@_text_option("--cause", "Why the task failed at first.")
@click.option("--step", "steps", multiple=True, help="What worked; once for each step.")
@list_option(
    "--param", "parameters", each="NAME=VALUE", callback=_pairs, help="A setting that worked."
)
@_text_option("--verification", "How the result was checked.")
@_text_option("--owner", "Who answers for it.", "NAME")
@_text_option("--title", "A few words, which also name the entry.")
@_text_option("--skill", "A skill with a wrong step.", "NAME")
@_text_option("--skill-step", "That step, word for word.")
@_text_option("--corrected-step", "What it should say instead.")
@_text_option("--entry", "Add it to this entry.", "NAME")
def learn(root: Path, /, file: str, **options: Any) -> None:
    """Keep what made a task work, as an entry of experience.

    FILE has the fields as a JSON object. With -, or with no option, standard input is read.
    """
    given = {name: value for name, value in options.items() if value}
    if not (file or given or sys.stdin.isatty()):
        file = "-"
    result = Wiki(root).learn(**(vars(_read_lesson(root, file)) if file else {}) | given)
    print_result(result, texts.learned(result, _CALLS), ok=result.action != "refused")


def _read_lesson(root: Path, file: str) -> Lesson:
    name = "Standard input" if file == "-" else file
    data = sys.stdin.buffer.read() if file == "-" else _read(located(root, file))
    keys = [each.name for each in fields(Lesson)]
    try:
        given = json.loads(data) if data.strip() else {}
        lesson = msgspec.convert(given, Lesson)
    except (ValueError, RecursionError) as error:
        cause = str(error).replace("`$.", "`")
        raise UsageError(f"{name} is not an entry in JSON: {cause}. Correct it.") from error
    if unknown := [key for key in given if key not in keys]:
        raise UsageError(f"{name}: no field is called `{unknown[0]}`. Use {', '.join(keys)}.")
    return lesson


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise UsageError(f"{file} cannot be read: {error.strerror}. Check its path.") from error


@command
@click.argument("task")
@click.option("--worked/--failed", default=None, help="How it ended.")
@list_option("--entry", "entries", each="NAME", help="An entry that was followed.")
@_text_option("--skill", "The skill that was followed.", "NAME")
@_text_option("--task-type", "The kind of task, if no entry says it.", "TYPE")
@click.option("--seconds", type=float, metavar="N", help="How long it took.")
@click.option("--interventions", type=int, metavar="N", help="How often a person stepped in.")
@_text_option("--note", "What went wrong, in a line.")
def outcome(root: Path, /, **run: Any) -> None:
    """After a task: record how it ended. TASK says in a line which task it was."""
    if run["worked"] is None:
        raise UsageError("Say how the task ended, with --worked or --failed.")
    result = Wiki(root).outcome(**run)
    print_result(result, texts.recorded(result, run["worked"], _CALLS))


@command
@click.argument("task_type", default="")
def report(root: Path, task_type: str) -> None:
    """Show which entries do not help, and compare runs with and without them."""
    result = Wiki(root).experience_report(task_type)
    print_result(result, texts.report(result, _CALLS))


@command
@click.argument("entry")
@click.argument("reason", nargs=-1)
@click.option("--undo", is_flag=True, help="Bring it back, as a draft.")
def archive(root: Path, entry: str, reason: tuple[str, ...], undo: bool) -> None:
    """Keep ENTRY from being recalled, for REASON."""
    result = Wiki(root).archive_experience(entry, " ".join(reason), undo=undo)
    print_result(result, texts.standings)


@command
@click.argument("skill")
def diff(root: Path, skill: str) -> None:
    """Print the verified corrections to SKILL, a file or its folder, as a diff."""
    file = located(root, skill)
    file = (file / "SKILL.md" if file.is_dir() else file).resolve()
    # Neither git nor patch follows a path that leads up.
    base = Path.cwd() if file.is_relative_to(Path.cwd()) else file.parent.parent
    try:
        text = _read(file).decode()
    except UnicodeDecodeError as error:
        raise UsageError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error
    result = Wiki(root).skill_diff(text, file.relative_to(base).as_posix())
    if wants_json():
        print_json(result)
        return
    if sys.stdout.isatty():
        click.echo(messages.printable(result.diff.replace("\r\n", "\n")), nl=False)
    else:  # For another program, byte for byte.
        click.echo(result.diff.encode(), nl=False)
    where = "" if base == Path.cwd() else f" in {base}"
    onward = f"\nTo take them, pipe this to `git apply` or `patch -p1`{where}." * bool(result.diff)
    print_aside(texts.diff_remarks(result) + onward)


experience = click.Group(
    "experience",
    [report, archive, diff],
    help="Report on the entries of experience, archive one, or correct a skill by them.",
)


@command
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@list_option("--why", "reasons", each="REASON", help="A further reason.")
@list_option("--rejected", each="OPTION", help='A rejected option, or "option: why".')
@list_option("--about", each="PAGE", help="A page that it concerns.")
@click.option(
    "--reverses", default="", metavar="DECISION", help='The one that it supersedes, or "none".'
)
@click.option("--pin", is_flag=True, help="Keep the exact words in any case.")
@click.option("--title", default="", help="Of its page.")
@click.option("--date", default="", metavar="YYYY-MM-DD", help="If it was not decided today.")
@click.option("--build/--no-build", default=True, help="Whether to publish it at once.")
def capture(root: Path, /, words: tuple[str, ...], **options: Any) -> None:
    """Record a decision, with its reasons and rejected options. "-" reads standard input."""
    text = " ".join(words)
    if text == "-":
        text = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace")
    print_result(serve.connect(root).capture(text, **options), _captured)


def _captured(done: Captured) -> str:
    return kept_text(
        done,
        f"Captured “{done.title}”" + f" as wiki/{done.page}" * bool(done.page) + ".",
        f"Rejected: {'; '.join(done.rejected)}" * bool(done.rejected),
        f"Supersedes: {done.supersedes}" * bool(done.supersedes),
        f"Linked to: {', '.join(done.related)}" * bool(done.related),
    )
