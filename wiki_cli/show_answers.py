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
    "missing": ", GONE",
}


def answer(result: Answer) -> str:
    citations = [_citation(number, each) for number, each in enumerate(result.citations, 1)]
    is_party = any(step.explorer > 1 for step in result.trail)
    # The last step only says what the answer shows.
    steps = [_step(step, is_party) for step in result.trail[:-1]]
    spent = result.model
    cost = f", cost {spent.cost:.4f}" if spent.cost else ""
    sections = [
        result.answer,
        "\n".join(citations),
        "\n".join(["The walk:", *steps] if steps else []),
        f"Model calls: {spent.calls}, with {spent.tokens:,} tokens{cost}" * bool(spent.calls),
        "\n".join(f"Warning: {warning}" for warning in result.warnings),
    ]
    return "\n\n".join(filter(None, sections))


def hits(found: Sequence[Hit]) -> str:
    entries = [
        f"{hit.title} (wiki/{hit.path})\n"
        + textwrap.indent(
            f"{shorten(one_line(hit.text), 240)}\n{_place(hit.source, hit.lines)}", "  "
        )
        for hit in found
    ]
    return "\n\n".join(entries) or "Nothing found."


def _citation(number: int, citation: Citation) -> str:
    page = f"wiki/{citation.page}" if citation.page else "on no page"
    line = f"[{number}] {_place(citation.source, citation.lines)} ({page}){_STATES[citation.state]}"
    return line + (f"\n    Now: {one_line(citation.now)}" if citation.now else "")


def _step(step: Step, is_party: bool) -> str:
    who = f"{step.explorer or ' '} " * is_party
    what = ": ".join(filter(None, (step.page, one_line(step.reason))))
    return f"  {who}{step.action.replace('_', ' '):<8} {what}"


def _place(source: str, lines: tuple[int, int]) -> str:
    first, last = lines
    return f"{source}:{first}" + (f"-{last}" if last > first else "")
