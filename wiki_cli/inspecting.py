"""The commands that say how the wiki stands, and why."""

import sys
from pathlib import Path

import click

from wiki_build.project import Project
from wiki_cli import show
from wiki_cli.output import json_option, print_result


@click.command()
@json_option
@click.pass_obj
def status(root: Path) -> None:
    """Show the last build, what is pending, and all that needs you."""
    from checks.review import chat_needs, review_list
    from wiki_build.answering.status import project_status

    project = Project.open(root)
    state = project_status(project, review_list)
    state.needs_you += chat_needs(project)
    print_result(state, show.status)


@click.command()
@click.argument("name", metavar="PAGE|SOURCE")
@json_option
@click.pass_obj
def explain(root: Path, name: str) -> None:
    """Show what it rests on, what rests on it, and why it was last rebuilt."""
    from serve import Wiki

    print_result(Wiki(root).explain(name), show.explanation)


@click.command()
@json_option
@click.pass_obj
def verify(root: Path) -> None:
    """Derive everything again, and compare it with the wiki."""
    from checks.verify import verify as verify_project

    verdict = verify_project(Project.open(root))
    print_result(verdict, show.verdict)
    sys.exit(0 if verdict.ok else 1)
