"""The commands that merge, split, rename and forget, each followed by a build."""

from pathlib import Path

import click

from wiki_build.build.report import Report
from wiki_build.ledger.lock import writer_lock
from wiki_build.ledger.records import Problem
from wiki_build.ledger.store import Ledger
from wiki_build.project import Project
from wiki_cli import show
from wiki_cli.building import build_and_report, finish
from wiki_cli.output import json_option


@click.command()
@click.argument("page")
@click.argument("others", nargs=-1, required=True)
@json_option
@click.pass_obj
def merge(root: Path, page: str, others: tuple[str, ...]) -> None:
    """Make OTHERS part of PAGE, in this and every later build."""
    from wiki_build.curating import pages

    project = Project.open(root)
    build_and_report(project, pages.merge(project, page, others))


@click.command()
@click.argument("page")
@click.argument("sources", nargs=-1)
@json_option
@click.pass_obj
def split(root: Path, page: str, sources: tuple[str, ...]) -> None:
    """Give what SOURCES say on PAGE a page of its own. With none, undo all its merges."""
    from wiki_build.curating import pages

    project = Project.open(root)
    build_and_report(project, pages.split(project, page, sources))


@click.command()
@click.argument("page")
@click.argument("title")
@json_option
@click.pass_obj
def rename(root: Path, page: str, title: str) -> None:
    """Give PAGE a TITLE that later builds keep. "" takes it back."""
    from wiki_build.curating import pages

    project = Project.open(root)
    build_and_report(project, pages.rename(project, page, title))


@click.command()
@click.argument("source")
@click.option("--undo", is_flag=True, help="Compile a forgotten file again.")
@json_option
@click.pass_obj
def forget(root: Path, source: str, undo: bool) -> None:
    """Take SOURCE out of the wiki and purge its text. The file itself is left alone."""
    from wiki_build.curating.forgetting import remember

    project = Project.open(root)
    if undo:
        build_and_report(project, remember(project, source))
    else:
        finish(_forget_everywhere(project, source), show.forgotten)


def _forget_everywhere(project: Project, source: str) -> Report:
    from checks.gate import Rules
    from wiki_build.curating import forgetting
    from wiki_build.learning.exports import refreshing

    # First, while the ledger still has the source by which a bundle is known as this wiki's.
    foreign = refreshing.find_bundles(project, everywhere=True) if project.state.exists() else []
    report = forgetting.forget(project, source, Rules(), _clear_history)
    with writer_lock(project.state):
        refreshing.refresh_bundles(project, report)
    left = dict.fromkeys(foreign, "seems to be of another wiki")
    left |= dict.fromkeys(refreshing.bundles_elsewhere(project), "lies outside the project")
    fix = "was not rewritten. If it holds the forgotten text, export it again or delete it."
    report.warnings += [Problem(p, f"is a bundle that {why}, and {fix}") for p, why in left.items()]
    return report


def _clear_history(project: Project, ledger: Ledger) -> list[Problem]:
    """By default all of it is in `.wiki/`, and Dagster need not be loaded."""
    if (
        project.settings.workers.executor != "celery"
        and not (project.root / "dagster.yaml").exists()
    ):
        return []
    from assets.history import clear_history

    return clear_history(project, ledger)
