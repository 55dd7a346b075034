"""`wiki ask` and the searches. They use the project's server while one is running."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import click
import msgspec

import serve
from wiki_build.answering.results import MOST_EXPLORERS, Question
from wiki_build.errors import UsageError, WikiError
from wiki_build.project import Project
from wiki_cli import show_answers
from wiki_cli.capturing import show_filed
from wiki_cli.conversation import keep_answer, last_conversation, mention_the_navigator
from wiki_cli.output import json_option, print_result, wants_json

F = TypeVar("F", bound=Callable[..., Any])


def _filter_options(command: F) -> F:
    for flag, name, text in (
        ("--folder", "folders", "Only pages in this folder, or with a source in it."),
        ("--tag", "tags", "Only pages with this tag."),
        ("--type", "types", "Only pages of this type."),
    ):
        metavar = flag[2:].upper()
        command = click.option(flag, name, multiple=True, metavar=metavar, help=text)(command)
    return command


@click.command()
@click.argument("words", metavar="QUESTION", nargs=-1)
@click.option(
    "--explorers",
    type=click.IntRange(1, MOST_EXPLORERS),
    default=1,
    help="How many take different routes at once.",
)
@click.option("--verify", is_flag=True, help="Read each citation again in its source.")
@click.option("-f", "--follow-up", is_flag=True, help="Go on from the last question.")
@click.option("--local", is_flag=True, help="Do without the navigator's chat model.")
@click.option("--walk", is_flag=True, help="Also print the pages that were read, and why.")
@_filter_options
@click.option("--batch", metavar="FILE", help="Answer each line of a JSON Lines file, in JSON.")
@click.option("--file", "is_filed", is_flag=True, help="Keep the answer in the wiki.")
@click.option("--page", default="", help="With --file: the page to add it to.")
@click.option("--title", default="", help="With --file: the title of a new page for it.")
@json_option
@click.pass_obj
def ask(
    root: Path, /, words: tuple[str, ...], follow_up: bool, batch: str | None, **options: Any
) -> None:
    """Answer QUESTION with citations, or say that no passage clearly answers it."""
    if bool(words) == (batch is not None):
        raise UsageError("Give either a question or `--batch FILE`.")
    is_filed, page, title, walk = map(options.pop, ("is_filed", "page", "title", "walk"))
    if (page or title) and not is_filed:
        raise UsageError("`--page` and `--title` say where an answer is filed. Add `--file`.")
    if is_filed and batch is not None:
        raise UsageError("`--file` keeps one answer, which you have read. Leave out `--batch`.")
    project = Project.open(root)
    history = last_conversation(project) if follow_up else ()
    question = Question(" ".join(words), history=history, **options)
    if batch is not None:
        _answer_all(root, batch, replace(question, record=False))
        return
    wiki = serve.connect(root)
    answer = wiki.answer(question)
    keep_answer(project, answer)
    if not wants_json():
        click.echo(show_answers.answer(answer, with_walk=walk))
    elif not is_filed:
        print_result(answer, str)
    if not question.local:
        mention_the_navigator(project)
    if is_filed:
        filed = wiki.file(answer, page=page, title=title) if answer.found else None
        text = show_filed(filed) if filed else "Nothing was filed."
        print_result({**msgspec.to_builtins(answer), "filed": filed}, lambda _: f"\n{text}")


@click.command()
@click.argument("query", nargs=-1, required=True)
@click.option(
    "-n", "--limit", type=click.IntRange(min=1), default=10, help="The most pages to show."
)
@_filter_options
@json_option
@click.pass_obj
def search(root: Path, /, query: tuple[str, ...], limit: int, **filters: tuple[str, ...]) -> None:
    """Find pages by their words and their meaning."""
    text = " ".join(query)
    hits = serve.connect(root).search(text, limit, **filters)
    print_result({"hits": hits}, lambda _: show_answers.hits(hits, text))


@click.command()
@click.argument("pattern")
@click.option("-E", "--regex", is_flag=True, help="Take PATTERN as a regular expression.")
@click.option("-i", "--ignore-case", is_flag=True, help="Let capitals and small letters match.")
@click.option(
    "--folder", "folders", multiple=True, metavar="PATH", help="Only this folder or file."
)
@click.option(
    "-n", "--limit", type=click.IntRange(min=1), default=100, help="The most lines to show."
)
@json_option
@click.pass_obj
def grep(root: Path, /, pattern: str, **options: Any) -> None:
    """Find the lines of sources that have exactly PATTERN."""
    print_result(serve.connect(root).grep(pattern, **options), show_answers.matches)


@click.command()
@click.argument("name")
@json_option
@click.pass_obj
def symbol(root: Path, /, name: str) -> None:
    """Print the code of a function, a class or a method, such as Kiln.fire."""
    print_result(serve.connect(root).symbol(name), show_answers.definitions)


def _answer_all(root: Path, file: str, template: Question) -> None:
    from wiki_build.answering.question_file import read_questions

    lines, wiki, failures = read_questions(file, root), serve.connect(root), 0
    # What is wrong for all questions, such as a filter, is said once.
    wiki.index(types=template.types, tags=template.tags, folders=template.folders)
    for line in lines:
        try:
            row = msgspec.to_builtins(wiki.answer(replace(template, question=line.question)))
        except WikiError as error:
            row, failures = {"error": str(error)}, failures + 1
            click.echo(f"Error: {line.error(str(error))}", err=True)
        click.echo(msgspec.json.encode({"id": line.id, **row}).decode())
    click.get_current_context().exit(1 if failures else 0)
