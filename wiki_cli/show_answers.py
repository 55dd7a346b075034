"""Answers, search hits and saved notes as text for a person."""

import re
import textwrap

import click

from serve.texts import correction, snippet, status_label
from wiki_build.answering.results import (
    CONTEXT_MARK,
    Answer,
    Citation,
    Excerpt,
    Excerpts,
    Hit,
    Step,
)
from wiki_build.learning.requests import Captured, Filed, Kept
from wiki_build.messages import printable
from wiki_build.text.language import one_line

_MARKED = re.compile(r"\*\*\S.*\*\*")
_STATES = {
    "trusted": "",
    "unchanged": ", unchanged",
    "moved": ", unchanged but moved to these lines",
    "changed": ", CHANGED",
    "missing": ", GONE or moved",
}


def answer(result: Answer, *, with_walk: bool) -> str:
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


def hits(found: list[Hit], query: str) -> str:
    entries = [
        f"{hit.title} (wiki/{hit.path}){status_label(hit.status)}\n"
        + f"  {CONTEXT_MARK}{one_line(hit.context)}\n" * (hit.context not in ("", hit.title))
        + f"  {snippet(hit, query, 240)}\n  {_place(hit)}"
        for hit in found
    ]
    return "\n\n".join([*correction(found), *entries]) or "Nothing found."


def matches(found: Excerpts) -> str:
    lines = [f"{_place(e)}{status_label(e.status)}: {e.text}" for e in found.excerpts]
    more = "There are more. Raise `--limit`, or give a `--folder`."
    return "\n".join(lines + [more] * found.has_more) or "Nothing found."


def definitions(found: Excerpts) -> str:
    listings = [f"{_place(e)}{status_label(e.status)}\n{e.text}" for e in found.excerpts]
    more = "There are more. Put the class or the file before the name."
    return "\n\n".join(listings + [more] * found.has_more)


def captured(done: Captured) -> str:
    return _kept(
        done,
        f"Captured “{done.title}”" + f" as wiki/{done.page}" * bool(done.page) + ".",
        f"Rejected: {'; '.join(done.rejected)}" * bool(done.rejected),
        f"Supersedes: {done.supersedes}" * bool(done.supersedes),
        f"Linked to: {', '.join(done.related)}" * bool(done.related),
    )


def filed(done: Filed) -> str:
    where = f" {'as' if done.is_founded else 'on'} wiki/{done.page}" * bool(done.page)
    inferences = f"Labelled as inferences: {done.inferences}" * bool(done.inferences)
    return _kept(done, f"Filed{where}.", inferences)


def _kept(done: Kept, first: str, *details: str) -> str:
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
