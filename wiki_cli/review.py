"""The command that lists what waits for a person, and takes their decisions."""

from collections.abc import Sequence
from pathlib import Path

import click

from wiki_build.errors import UsageError
from wiki_build.ledger.records import ReviewItem
from wiki_build.project import WIKI_FOLDER, Project
from wiki_cli.building import build_and_report
from wiki_cli.output import json_option, print_result

_MOST_LINES = 12
# What accepting and rejecting do.
_CHOICES = {
    "held": ("publish it as the diff shows", "leave it"),
    "conflict": ("follow the source", "keep the hand edit"),
    "remnant": ("drop the page", "keep it"),
    "page": ("publish it", "never publish it"),
    "link": ("add the link", "never add it"),
    "merge": ("merge them", "keep them apart"),
    "feedback": ("let the feedback count", "discard it, with all its effects"),
    "chat": ("write the note", "drop it for good"),
}


@click.command()
@click.argument("names", nargs=-1, metavar="[accept|reject] [ITEM]...")
@click.option("--all", "everything", is_flag=True, help="Decide on all that is listed.")
@json_option
@click.pass_obj
def review(root: Path, names: tuple[str, ...], everything: bool) -> None:
    """List what waits for you, with a diff, or accept or reject it.

    An ITEM is an id from the list, a path, or a kind: held, conflict, page, link, merge, feedback
    or chat.
    """
    from checks.review import review_list_with_chats

    project = Project.open(root)
    verb = names[0] if names[:1] in (("accept",), ("reject",)) else ""
    names, items = names[bool(verb) :], review_list_with_chats(project)
    chosen = _chosen(items, names) if names else items
    if not verb:
        print_result({"items": chosen}, lambda _: _listed(chosen, is_whole=bool(names)))
    elif not (names or everything):
        raise UsageError(f"Name what to {verb}, by an id from `wiki review`, or add --all.")
    else:
        _decide(project, chosen, accepts=verb == "accept")


def _decide(project: Project, items: Sequence[ReviewItem], *, accepts: bool) -> None:
    from wiki_build.curating.reviewing import decide

    if request := decide(project, items, accepts=accepts):
        build_and_report(project, request)
    else:
        rejected = [item.id for item in items]
        print_result({"rejected": rejected}, lambda _: f"Rejected: {', '.join(rejected)}.")


def _chosen(items: Sequence[ReviewItem], names: Sequence[str]) -> list[ReviewItem]:
    chosen: list[ReviewItem] = []
    for name in names:
        found = [i for i in items if name in (i.id, i.kind, i.path, f"{WIKI_FOLDER}/{i.path}")]
        if not found:
            raise UsageError(f"Nothing called {name} waits for review. `wiki review` lists it all.")
        chosen += found
    return list(dict.fromkeys(chosen))


def _listed(items: Sequence[ReviewItem], *, is_whole: bool) -> str:
    entries = []
    for item in items:
        diff = [line for line in item.diff.splitlines() if not line.startswith("@@")]
        if not is_whole and len(diff) > _MOST_LINES:
            # Of a page that comes or goes, the text tells more than the front matter.
            has_fields = diff[0] in ("+---", "----") and diff[0] in diff[1:]
            start = diff.index(diff[0], 1) + 2 if has_fields else 0
            rest = f"(`wiki review {item.id}` shows all {len(diff)} lines)"
            diff = [*diff[start : start + _MOST_LINES], rest]
        accepting, rejecting = _CHOICES[
            "remnant" if item.subject.startswith("remnant:") else item.kind
        ]
        choice = f"`wiki review accept {item.id}` to {accepting}"
        if not item.subject.startswith(("file:", "opinion:")):
            choice += f", or `wiki review reject {item.id}` to {rejecting}"
        path = item.path if item.kind == "chat" else f"{WIKI_FOLDER}/{item.path}"
        heading = f"{item.id}  {item.kind}: {path} {item.reason}"
        entries.append(
            "\n".join([heading, *(f"    {line}".rstrip() for line in diff), f"  {choice}."])
        )
    return "\n\n".join(entries) or "Nothing waits for review."
