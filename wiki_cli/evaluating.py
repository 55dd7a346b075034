"""The command that measures how far answers can be relied on, and whether the wiki pays."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from serve import Wiki
from wiki_build import messages
from wiki_build.answering.results import MOST_EXPLORERS
from wiki_build.text.language import one_line, shorten
from wiki_build.text.phrases import counted
from wiki_build.tools.evaluation.results import NAMES, amount
from wiki_cli.output import ALL_IN_JSON, command, number_option, print_result, progress_bar

if TYPE_CHECKING:
    from wiki_build.tools.evaluation.results import Evaluation, Miss, Row

_MOST_LISTED = 10
_QUESTION_SIZE = 110


@command
@click.argument("questions")
@number_option("-k", default=5, help="How many pages or chunks count.")
@number_option("--explorers", default=1, most=MOST_EXPLORERS, help="How many walk at once.")
@click.option("--local", is_flag=True, help="Do without the chat model.")
def eval_(root: Path, questions: str, k: int, explorers: int, local: bool) -> None:
    """Score answers to your own questions, beside plain retrieval.

    QUESTIONS is a JSON Lines file, or - for standard input. Only `question` is required:

    \b
    {"question": "What is the timeout?", "answers": ["20 seconds"], "gold": ["uploader.md"]}
    {"question": "Who is on call?", "gold": [{"source": "rota.md", "lines": [3, 5]}]}
    {"question": "One that the sources do not answer?", "gold": []}
    """
    from wiki_build.tools.evaluation import run
    from wiki_build.tools.evaluation.cases import read_questions

    lines, wiki = read_questions(questions, root), Wiki(root)
    snapshot = wiki.snapshot()
    with progress_bar() as bar:
        found = run.evaluate(
            snapshot, lines, wiki.answer, k=k, explorers=explorers, local=local, progress=bar
        )
    print_result(found, _as_text, ok=not found.failed)


def _as_text(found: Evaluation) -> str:
    figures = [[_heading(found)], _reliability(found), _table(found), _legend(found)]
    wrong = (r for r in found.questions if r.judged and r.judged.found and not r.judged.right)
    parts = [
        *(figures if found.scored else []),
        found.verdict,
        _listing("Warnings", found.warnings),
        _listing("Given as found, but wrong", [_named(row) for row in wrong]),
        _listing("The walk missed", [_miss(miss) for miss in found.missed]),
        _listing("Failed", _failures(found)),
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _heading(found: Evaluation) -> str:
    model = found.model or "no chat model"
    heading = (
        f"{counted(found.scored, 'question')}, {counted(found.explorers, 'explorer')}, {model}."
    )
    if spent := found.spent if found.model else None:
        cost = f", and cost {amount('cost', spent.cost)}" if spent.cost else ""
        heading += f" This run took {counted(spent.tokens, 'token')}{cost}."
    return heading


def _reliability(found: Evaluation) -> list[str]:
    figures = found.reliability
    answerable = counted(figures.answerable, "answerable question")
    meanings = {
        "right": f"of {answerable}: the answer quotes a gold line",
        "first": "of them: its first citation does",
        "answered": "of them: it is right, and given as found",
        "precision": f"of {counted(figures.found, 'answer')} given as found: it is right",
        "declined": f"of {counted(figures.unanswerable, 'unanswerable question')}: "
        "no answer is given as found",
    }
    shares = {name: getattr(figures, name) for name in meanings}
    return [
        f"{n:<10}{share:>6.1%} {meanings[n]}" for n, share in shares.items() if share is not None
    ]


def _table(found: Evaluation) -> list[str]:
    labels = {
        "recall": f"recall@{found.k}",
        "all_gold": f"all-gold@{found.k}",
        "answer_read": "answer within the text read",
        "answer_given": "answer given",
        "tokens_read": "text read, estimated tokens",
        "tokens": "model tokens" if found.model else "handed on, estimated tokens",
        "cost": "cost",
        "seconds": "time, warm median",
    }
    rows: list[tuple[str, ...]] = [("", "walk", "BM25", "hybrid")]
    for name, label in labels.items():
        values = [getattr(figures, name) for figures in found.methods.values()]
        if any(value is not None for value in values):
            rows.append((label, *(_cell(name, value) for value in values)))
    width = max(len(label) for label, *_ in rows)
    return [label.ljust(width) + "".join(c.rjust(11) for c in cells) for label, *cells in rows]


def _cell(name: str, value: float | None) -> str:
    if value is None:
        return "–"
    if name.startswith("tokens"):
        return amount("tokens", value)
    if name in ("cost", "seconds"):
        return amount("cost" if name == "cost" else "seconds", value)
    return f"{value:.1%}"


def _legend(found: Evaluation) -> list[str]:
    return [
        f"The text read is the walk's first {counted(found.k, 'page')}, or the best {found.k} of "
        f"{counted(found.chunks, 'chunk')} of the sources.",
        "Plain retrieval answers with one call of the model over those."
        if found.model
        else "Handed on to a reader is the walk's answer, or those chunks.",
    ]


def _named(case: Miss | Row) -> str:
    return f"{_id(case.id)}: {shorten(one_line(case.question), _QUESTION_SIZE)}"


def _miss(miss: Miss) -> str:
    rivals = " and ".join(NAMES[method] for method in miss.found_by)
    lack = f"{_named(miss)}\n    lacks {', '.join(miss.lacks) or 'the answer'}"
    return f"{lack}; found by {rivals}" if rivals else lack


def _failures(found: Evaluation) -> list[str]:
    return [
        f"{shorten(', '.join(_id(row.id) for row in rows), 60)}: {cause}"
        for cause, rows in messages.grouped(found.questions, lambda row: row.error).items()
        if cause
    ]


def _id(given: Any) -> str:
    return given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)


def _listing(heading: str, items: list[str]) -> list[str]:
    return messages.listing(heading, items, _MOST_LISTED, ALL_IN_JSON)
