"""The wording of news. It is plain text, which each service escapes in its own way."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from wiki_build.ledger.records import NewsItem, Problem

_MOST_NAMED = 3
_MOST_DETAILED = 100
_LABELS = {
    "added": "Sources added",
    "changed": "Sources changed",
    "moved": "Sources moved",
    "removed": "Sources removed",
    "pages_written": "Pages written",
    "pages_removed": "Pages removed",
    "pages_held": "Pages held for `wiki review`",
}


class Message(NamedTuple):
    text: str
    # For a receiver of plain JSON.
    details: dict[str, object]


def compose(
    project: str, items: Sequence[NewsItem], given_up: Sequence[Problem], overdue: Sequence[Problem]
) -> Message:
    """What needs a person comes first, since a service may cut the end off."""
    changes = _gathered(items)
    cost = round(sum(item.cost for item in items), 6)
    lines = [*_problems("Gave up on", given_up), *_problems("Overdue:", overdue)]
    lines += changes_in_words(changes, most=_MOST_NAMED)
    lines += [f"Cost: {cost:.4f}"] * bool(cost)
    told = [item for item in items if item.text]
    lines += [f"{item.job}: {item.text}" for item in told]
    details = {
        "project": project,
        "changes": {what: paths[:_MOST_DETAILED] for what, paths in changes.items()},
        "cost": cost,
        "given_up": [{"path": p.path, "reason": p.reason} for p in given_up[:_MOST_DETAILED]],
        "overdue": [problem.path for problem in overdue],
        "jobs": [{"name": item.job, "output": item.text} for item in told],
    }
    return Message("\n".join([f"Wiki {project}", *lines]), details)


def changes_in_words(changes: Mapping[str, Sequence[str]], most: int | None) -> list[str]:
    return [
        f"{label} ({len(changes[what])}): {_named(changes[what], most)}"
        for what, label in _LABELS.items()
        if what in changes
    ]


def _gathered(items: Iterable[NewsItem]) -> dict[str, list[str]]:
    paths: dict[str, set[str]] = defaultdict(set)
    for item in items:
        for what, own in item.changes.items():
            paths[what].update(own)
    paths["changed"] -= paths["added"]
    return {what: sorted(own) for what, own in paths.items() if own}


def _problems(label: str, problems: Iterable[Problem]) -> list[str]:
    """One outage can stop hundreds of sources."""
    by_reason = defaultdict(list)
    for problem in problems:
        by_reason[problem.reason].append(problem.path)
    lines = [f"{label} {_named(paths, _MOST_NAMED)}: {why}" for why, paths in by_reason.items()]
    rest = len(lines) - _MOST_NAMED
    return lines[:_MOST_NAMED] + [f"And {rest} more; see `wiki status`."] * (rest > 0)


def _named(paths: Sequence[str], most: int | None) -> str:
    rest = len(paths) - len(paths[:most])
    return ", ".join(paths[:most]) + f" and {rest} more" * bool(rest)
