"""Answers and search hits as text for a person."""

import textwrap
from collections.abc import Sequence

from wiki_build.answering.results import Answer, Citation, Hit, Step
from wiki_build.text.language import one_line, shorten

_STATES = {
    "trusted": "",
    "unchanged": ", unchanged",
    "moved": ", unchanged but moved to these lines",
    "changed": ", CHANGED",
    "missing": ", GONE or moved",
}


def answer(result: Answer) -> str:
    citations = [_citation(number, each) for number, each in enumerate(result.citations, 1)]
    is_party = any(step.explorer > 1 for step in result.trail)
    shown = _telling_steps(result)
    steps = [_step(step, is_party) for step in shown]
    if idle := len(result.pages) - len({step.page for step in shown if step.page}):
        steps.append(f"  and {idle} more read, which added nothing")
    spent = result.model
    cost = f", cost {spent.cost:.4f}" if spent.cost else ""
    sections = [
        result.answer,
        "\n".join(f"Warning: {warning}" for warning in result.warnings),
        "\n".join(citations),
        "\n".join(["The walk:", *steps] if steps else []),
        f"Model calls: {spent.calls}, with {spent.tokens:,} tokens{cost}" * bool(spent.calls),
    ]
    return "\n\n".join(filter(None, sections))


def hits(found: Sequence[Hit]) -> str:
    entries = [
        f"{hit.title} (wiki/{hit.path})\n"
        + textwrap.indent(f"{shorten(one_line(hit.text), 240)}\n{_place(hit)}", "  ")
        for hit in found
    ]
    return "\n\n".join(entries) or "Nothing found."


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
    return line + (f"\n    Now: {one_line(citation.now)}" if citation.now else "")


def _step(step: Step, is_party: bool) -> str:
    who = f"{step.explorer or ' '} " * is_party
    what = ": ".join(filter(None, (step.page, one_line(step.reason))))
    return f"  {who}{step.action.replace('_', ' '):<8} {what}"


def _place(cited: Citation | Hit) -> str:
    first, last = cited.lines
    lines = f"{cited.source}:{first}" + (f"-{last}" if last > first else "")
    original = ", ".join(filter(None, (cited.original, cited.place)))
    return f"{original}; {lines}" if cited.original not in ("", cited.source) else lines
