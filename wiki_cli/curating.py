"""The commands by which a person decides on pages and sources, each followed by a build."""

from collections.abc import Sequence
from pathlib import Path

import click

from wiki_build import messages
from wiki_build.errors import UsageError
from wiki_build.pipeline.report import Report
from wiki_build.project import WIKI_FOLDER, Project
from wiki_build.store.ledger import Ledger
from wiki_build.store.lock import writer_lock
from wiki_build.store.records import Problem, ReviewItem
from wiki_cli.building import build_and_report
from wiki_cli.output import command, print_result

_MOST_LINES = 12


@command
@click.argument("page")
@click.argument("others", nargs=-1, required=True)
def merge(root: Path, page: str, others: tuple[str, ...]) -> None:
    """Make OTHERS part of PAGE, in this and every later build."""
    from wiki_build.tools import reviewing

    project = Project.open(root)
    build_and_report(project, reviewing.merge(project, page, others))


@command
@click.argument("page")
@click.argument("sources", nargs=-1)
def split(root: Path, page: str, sources: tuple[str, ...]) -> None:
    """Give what SOURCES say on PAGE a page of its own. With none, undo all its merges."""
    from wiki_build.tools import reviewing

    project = Project.open(root)
    build_and_report(project, reviewing.split(project, page, sources))


@command
@click.argument("page")
@click.argument("title")
def rename(root: Path, page: str, title: str) -> None:
    """Give PAGE a TITLE that later builds keep. "" takes it back."""
    from wiki_build.tools import reviewing

    project = Project.open(root)
    build_and_report(project, reviewing.rename(project, page, title))


@command
@click.argument("source")
@click.option("--undo", is_flag=True, help="Compile a forgotten file again.")
def forget(root: Path, source: str, undo: bool) -> None:
    """Take SOURCE out of the wiki and purge its text. The file itself is left alone."""
    from wiki_build.tools.forgetting import remember

    project = Project.open(root)
    if undo:
        build_and_report(project, remember(project, source))
    else:
        report = _forget_everywhere(project, source)
        print_result(report, messages.forgotten, ok=report.ok)


def _forget_everywhere(project: Project, source: str) -> Report:
    from checks.acceptance import AcceptanceChecks
    from serve.site.forgetting import rewrite_sites
    from wiki_build.learning.exports import refreshing
    from wiki_build.tools import forgetting

    # First, while the ledger still has the source by which a bundle is known as this wiki's.
    foreign = refreshing.find_bundles(project, everywhere=True) if project.state.exists() else []
    sites = refreshing.find_sites(project, refreshing.exported_folders(project))
    report = forgetting.forget(project, source, AcceptanceChecks(), _clear_history)
    with writer_lock(project.state):
        rewrite_sites(project, sites, report)
        refreshing.refresh_bundles(project, report)
    left = dict.fromkeys(foreign, "seems to be of another wiki")
    left |= dict.fromkeys(refreshing.bundles_elsewhere(project), "lies outside the project")
    fix = "was not rewritten. If it holds the forgotten text, export it again or delete it."
    report.warnings += [Problem(p, f"is a bundle that {why}, and {fix}") for p, why in left.items()]
    return report


def _clear_history(project: Project, ledger: Ledger) -> list[Problem]:
    """By default all of it is in `.wiki/`, and Dagster need not be loaded."""
    has_own_settings = (project.root / "dagster.yaml").exists()
    if project.settings.workers.executor != "celery" and not has_own_settings:
        return []
    from assets.history import clear_history

    return clear_history(project, ledger)


@command
@click.argument("names", nargs=-1, metavar="[accept|reject] [ITEM]...")
@click.option("--all", "everything", is_flag=True, help="Decide on all that is listed.")
@click.option("--side", type=int, default=0, metavar="N", help="The side of a dispute to accept.")
def review(root: Path, names: tuple[str, ...], everything: bool, side: int) -> None:
    """List what waits for you, with a diff, or accept or reject it.

    An ITEM is an id from the list, a path, or a kind: held, conflict, page, link, merge, version,
    dispute, feedback or chat.
    """
    from checks.review import review_list_with_chats
    from wiki_build.tools.reviewing import items_named

    project = Project.open(root)
    verb = names[0] if names[:1] in (("accept",), ("reject",)) else ""
    names, items = names[bool(verb) :], review_list_with_chats(project)
    chosen = items_named(items, names) if names else items
    if not verb:
        text = "\n\n".join(_item(item, is_whole=bool(names)) for item in chosen)
        print_result({"items": chosen}, text or "Nothing waits for review.")
    elif not (names or everything):
        raise UsageError(f"Name what to {verb}, by an id from `wiki review`, or add --all.")
    else:
        if verb == "accept" and not side:
            # Disputes wait, unless they were named alone: each needs its own choice.
            others = [item for item in chosen if item.kind != "dispute"]
            chosen = others if others or not names else chosen
        _decide(project, chosen, accepts=verb == "accept", side=side)


def _decide(project: Project, items: Sequence[ReviewItem], *, accepts: bool, side: int) -> None:
    from wiki_build.tools.reviewing import decide

    if request := decide(project, items, accepts=accepts, side=side):
        build_and_report(project, request)
    else:
        rejected = [item.id for item in items]
        print_result({"rejected": rejected}, f"Rejected: {', '.join(rejected)}.")


def _item(item: ReviewItem, is_whole: bool) -> str:
    from wiki_build.tools.reviewing import choices_of

    diff = [line for line in item.diff.splitlines() if not line.startswith("@@")]
    if not is_whole and len(diff) > _MOST_LINES:
        # Of a page that comes or goes, the text tells more than the front matter.
        has_fields = diff[0] in ("+---", "----") and diff[0] in diff[1:]
        start = diff.index(diff[0], 1) + 2 if has_fields else 0
        rest = f"(`wiki review {item.id}` shows all {len(diff)} lines)"
        diff = [*diff[start : start + _MOST_LINES], rest]
    accepting, rejecting = choices_of(item)
    side = " --side N" * (item.kind == "dispute")
    choice = f"`wiki review accept {item.id}{side}` to {accepting}"
    if rejecting:
        choice += f", or `wiki review reject {item.id}` to {rejecting}"
    path = item.path if item.kind == "chat" else f"{WIKI_FOLDER}/{item.path}"
    heading = f"{item.id}  {item.kind}: {path} {item.reason}"
    return "\n".join([heading, *(f"    {line}".rstrip() for line in diff), f"  {choice}."])
