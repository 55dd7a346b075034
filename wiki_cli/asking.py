"""The commands that ask, search and vote. They use the project's server while one is running."""

import re
import sys
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import msgspec

import serve
from serve.texts import correction, snippet, status_label
from wiki_build.answering.results import (
    CONTEXT_MARK,
    MOST_EXPLORERS,
    Answer,
    Citation,
    Excerpt,
    Excerpts,
    Hit,
    Step,
    Turn,
)
from wiki_build.errors import UsageError, WikiError
from wiki_build.learning.requests import Filed, Kept, Vote, gaps_text, saved_text
from wiki_build.messages import printable
from wiki_build.project import SETTINGS_FILE, Project
from wiki_build.text.language import one_line
from wiki_cli.output import (
    F,
    command,
    list_option,
    number_option,
    print_aside,
    print_json,
    print_result,
    wants_json,
)

_MARKED = re.compile(r"\*\*\S.*\*\*")
_STATES = {
    "trusted": "",
    "unchanged": ", unchanged",
    "moved": ", unchanged but moved to these lines",
    "changed": ", CHANGED",
    "missing": ", GONE or moved",
}


def _filter_options(run: F) -> F:
    for flag, name, text in (
        ("--folder", "folders", "Only pages in this folder, or with a source in it."),
        ("--tag", "tags", "Only pages with this tag."),
        ("--type", "types", "Only pages of this type."),
    ):
        run = list_option(flag, name, each=flag[2:].upper(), help=text)(run)
    return run


@command
@click.argument("words", metavar="QUESTION", nargs=-1)
@number_option(
    "--explorers", default=1, most=MOST_EXPLORERS, help="How many take different routes at once."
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
    options["history"] = _last_conversation(project) if follow_up else ()
    if batch is not None:
        _answer_all(root, batch, options)
        return
    wiki = serve.connect(root)
    answer = wiki.ask(" ".join(words), **options)
    _keep_answer(project, answer)
    if not wants_json():
        click.echo(_answer(answer, with_walk=walk))
    elif not is_filed:
        print_json(answer)
    if not options["local"]:
        _mention_the_navigator(project)
    if is_filed:
        filed = wiki.file(answer, page=page, title=title) if answer.found else None
        text = _filed(filed) if filed else "Nothing was filed."
        print_result({**msgspec.to_builtins(answer), "filed": filed}, f"\n{text}")


@command
@click.argument("query", nargs=-1, required=True)
@number_option("-n", "--limit", default=10, help="The most pages to show.")
@_filter_options
def search(root: Path, /, query: tuple[str, ...], limit: int, **filters: tuple[str, ...]) -> None:
    """Find pages by their words and their meaning."""
    text = " ".join(query)
    hits = serve.connect(root).search(text, limit, **filters)
    print_result({"hits": hits}, lambda _: _hits(hits, text))


@command
@click.argument("pattern")
@click.option("-E", "--regex", is_flag=True, help="Take PATTERN as a regular expression.")
@click.option("-i", "--ignore-case", is_flag=True, help="Let capitals and small letters match.")
@list_option("--folder", "folders", each="PATH", help="Only this folder or file.")
@number_option("-n", "--limit", default=100, help="The most lines to show.")
def grep(root: Path, /, pattern: str, **options: Any) -> None:
    """Find the lines of sources that have exactly PATTERN."""
    print_result(serve.connect(root).grep(pattern, **options), _matches)


@command
@click.argument("name")
def symbol(root: Path, /, name: str) -> None:
    """Print the code of a function, a class or a method, such as Kiln.fire."""
    print_result(serve.connect(root).symbol(name), _definitions)


def _answer_all(root: Path, file: str, options: dict[str, Any]) -> None:
    from wiki_build.tools.evaluation.cases import read_questions

    lines, wiki, failures = read_questions(file, root), serve.connect(root), 0
    # What is wrong for all questions, such as a filter, is said once.
    wiki.index(types=options["types"], tags=options["tags"], folders=options["folders"])
    for line in lines:
        try:
            row = msgspec.to_builtins(wiki.ask(line.question, record=False, **options))
        except WikiError as error:
            row, failures = {"error": str(error)}, failures + 1
            print_aside(f"Error: {line.error(str(error))}")
        print_json({"id": line.id, **row})
    sys.exit(1 if failures else 0)


@command
@click.argument("vote", type=click.Choice(["up", "down"]))
@list_option("--page", "pages", each="PAGE", help="A page that should have been found.")
@click.option("-m", "--comment", default="", help="What was wrong, for whoever reviews it.")
def feedback(root: Path, vote: Vote, pages: tuple[str, ...], comment: str) -> None:
    """Vote on the last answer of `wiki ask`. The next build takes it in."""
    answer = _last_answer(Project.open(root))
    saved = serve.connect(root).feedback(answer, vote, expected=pages, comment=comment)
    print_result(saved, saved_text)


@command
@number_option("-n", "--limit", default=50, help="The most to show.")
def gaps(root: Path, limit: int) -> None:
    """List the questions that found nothing, and still do, the most asked first."""
    print_result(serve.connect(root).gaps(limit), gaps_text)


def _keep_answer(project: Project, answer: Answer) -> None:
    # A project that cannot be written to can still be asked.
    with suppress(OSError):
        project.conversation_file.parent.mkdir(exist_ok=True)
        project.conversation_file.write_bytes(msgspec.json.encode(answer.history))
        # So that a vote on it has its trail, which the conversation lacks.
        project.last_answer_file.write_bytes(msgspec.json.encode(answer))


def _mention_the_navigator(project: Project) -> None:
    """Once, to someone who has a chat model and gets only quotes."""
    if project.settings.models.writer and not project.settings.models.navigator:
        with suppress(OSError):
            project.conversation_file.with_name("navigator-mentioned").touch(exist_ok=False)
            print_aside(
                "For answers in a model's words, copy the lines of [models.writer] under "
                f"[models.navigator] in {SETTINGS_FILE}. Questions are then sent to that model."
            )


def _last_conversation(project: Project) -> tuple[Turn, ...]:
    if (history := _history(project)) is None:
        raise UsageError(
            "There is no earlier question to follow up. Ask one without `--follow-up` first."
        )
    return history


def _last_answer(project: Project) -> Answer:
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


# Answers, search hits and saved notes as text for a person.


def _answer(result: Answer, *, with_walk: bool) -> str:
    """With a terminal's styles, which click drops elsewhere."""
    citations = [_citation(number, each) for number, each in enumerate(result.citations, 1)]
    spent = result.model
    cost = f", cost {spent.cost:.4f}" if spent.cost else ""
    sections = [
        "\n".join(f"Warning: {warning}" for warning in result.warnings),
        "\n".join(["Closest, but not an answer:"] * (result.confidence == "low") + citations),
        _walk(result) * with_walk,
        f"Model calls: {spent.calls}, with {spent.tokens:,} tokens{cost}" * bool(spent.calls),
    ]
    return "\n\n".join([_styled(result), *map(printable, filter(None, sections))])


def _hits(found: list[Hit], query: str) -> str:
    entries = [
        f"{hit.title} (wiki/{hit.path}){status_label(hit.status)}\n"
        + f"  {CONTEXT_MARK}{one_line(hit.context)}\n" * (hit.context not in ("", hit.title))
        + f"  {snippet(hit, query, 240)}\n  {_place(hit)}"
        for hit in found
    ]
    return "\n\n".join([*correction(found), *entries]) or "Nothing found."


def _matches(found: Excerpts) -> str:
    lines = [f"{_place(e)}{status_label(e.status)}: {e.text}" for e in found.excerpts]
    more = "There are more. Raise `--limit`, or give a `--folder`."
    return "\n".join(lines + [more] * found.has_more) or "Nothing found."


def _definitions(found: Excerpts) -> str:
    listings = [f"{_place(e)}{status_label(e.status)}\n{e.text}" for e in found.excerpts]
    more = "There are more. Put the class or the file before the name."
    return "\n\n".join(listings + [more] * found.has_more)


def _filed(done: Filed) -> str:
    where = f" {'as' if done.is_founded else 'on'} wiki/{done.page}" * bool(done.page)
    inferences = f"Labelled as inferences: {done.inferences}" * bool(done.inferences)
    return kept_text(done, f"Filed{where}.", inferences)


def kept_text(done: Kept, first: str, *details: str) -> str:
    rest = (f"  {line}" for line in (*details, f"Note: {done.note}") if line)
    later = ["Run `wiki build` to publish it."] * (not done.page and not done.warnings)
    return "\n".join([first, *rest, *later, *(f"Warning: {each}" for each in done.warnings)])


def _styled(result: Answer) -> str:
    lines = printable(result.answer).split("\n")
    for number, line in enumerate(lines):
        if line.startswith(CONTEXT_MARK):
            lines[number] = click.style(line, fg="cyan")
        elif result.found:
            lines[number] = _MARKED.sub(lambda marked: click.style(marked[0], bold=True), line)
    if result.confidence != "low":
        return "\n".join(lines)
    closest = textwrap.indent("\n".join(lines[1:]), "    ")
    return f"{click.style(lines[0], fg='yellow', bold=True)}\n{closest}"


def _walk(result: Answer) -> str:
    is_party = any(step.explorer > 1 for step in result.trail)
    shown = _telling_steps(result)
    steps = [_step(step, is_party) for step in shown]
    if idle := len(result.pages) - len({step.page for step in shown if step.page}):
        steps.append(f"  and {idle} more read, which added nothing")
    return "\n".join(["The walk:", *steps] if steps else [])


def _telling_steps(result: Answer) -> list[Step]:
    """A local walk reads its fill, so it is shown only as far as the last page that is cited."""
    steps, unseen = result.trail[:-1], {citation.page for citation in result.citations}
    if result.policy == "local" and result.found and not result.model.calls:
        for count, step in enumerate(steps, 1):
            if not (unseen := unseen - {step.page}):
                return steps[:count]
    return steps


def _citation(number: int, citation: Citation) -> str:
    page = f"wiki/{citation.page}" if citation.page else "on no page"
    line = f"[{number}] {_place(citation)} ({page}){_STATES[citation.state]}"
    line += status_label(citation.status)
    return line + (f"\n    Now: {one_line(citation.now)}" if citation.now else "")


def _step(step: Step, is_party: bool) -> str:
    who = f"{step.explorer or ' '} " * is_party
    what = ": ".join(filter(None, (step.page, one_line(step.reason))))
    return f"  {who}{step.action.replace('_', ' '):<8} {what}"


def _place(cited: Citation | Hit | Excerpt) -> str:
    first, last = cited.lines
    lines = f"{cited.source}:{first}" + (f"-{last}" if last > first else "")
    original = ", ".join(filter(None, (cited.original, cited.place)))
    return f"{original}; {lines}" if cited.original not in ("", cited.source) else lines
