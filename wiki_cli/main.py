"""The commands. Each imports what it needs when it runs, so that the quick ones stay quick."""

import gc
import io
import sys
from pathlib import Path
from typing import Any

import click
import msgspec

from wiki_build.errors import WikiError
from wiki_build.full_disk import naming_a_full_disk
from wiki_build.ledger.store import refuse_newer
from wiki_build.project import LEDGER_FILE, Project, enclosing_project
from wiki_cli import (
    adding,
    asking,
    building,
    capturing,
    checking,
    coverage,
    evaluating,
    experience,
    exporting,
    feedback,
    health,
    inbox,
    mining,
    review,
    serving,
    setup,
    show,
    tokens,
    unattended,
    upkeep,
    working,
)
from wiki_cli.output import json_option, print_result, wants_json


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        # A newer ledger is refused before the command's own options are read.
        has_json_option = "--json" in ctx.args
        try:
            with naming_a_full_disk(ctx.params["root"] or Path.cwd()):
                return super().invoke(ctx)
        except WikiError as error:
            if has_json_option or wants_json():
                click.echo(msgspec.json.encode({"error": str(error)}).decode())
            click.echo(f"Error: {error}", err=True)
            ctx.exit(error.exit_status)
        except KeyboardInterrupt:
            click.echo("Interrupted. Nothing is lost; the next build goes on from here.", err=True)
            ctx.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("-C", "root", type=Path, metavar="DIR", help="Run in the project DIR.")
@json_option
@click.version_option(package_name="wiki-build")
@click.pass_context
def cli(ctx: click.Context, root: Path | None) -> None:
    """make for knowledge: compile documents into a linked, cited Markdown wiki."""
    ctx.obj = root or (Path() if ctx.invoked_subcommand == "init" else enclosing_project(Path()))
    refuse_newer(ctx.obj / LEDGER_FILE)


cli.add_command(setup.init)
cli.add_command(adding.add)
cli.add_command(building.build)
cli.add_command(asking.ask)
cli.add_command(asking.search)


@cli.command()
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


cli.add_command(building.plan)
cli.add_command(checking.check)
cli.add_command(health.health)
cli.add_command(coverage.coverage)
cli.add_command(evaluating.evaluate)


@cli.command()
@click.argument("name", metavar="PAGE|SOURCE")
@json_option
@click.pass_obj
def explain(root: Path, name: str) -> None:
    """Show what it rests on, what rests on it, and why it was last rebuilt."""
    from serve import Wiki

    print_result(Wiki(root).explain(name), show.explanation)


@cli.command()
@json_option
@click.pass_obj
def verify(root: Path) -> None:
    """Derive everything again, and compare it with the wiki."""
    from checks.verify import verify as verify_project

    verdict = verify_project(Project.open(root))
    print_result(verdict, show.verdict)
    sys.exit(0 if verdict.ok else 1)


for command in (
    *capturing.COMMANDS,
    *feedback.COMMANDS,
    *experience.COMMANDS,
    *exporting.COMMANDS,
    unattended.up,
    unattended.watch,
    unattended.ui,
    inbox.inbox,
    mining.mine,
    review.review,
    building.merge,
    building.split,
    building.rename,
    building.forget,
    *upkeep.COMMANDS,
    setup.doctor,
    serving.serve,
    serving.mcp,
    tokens.token,
    working.worker,
):
    cli.add_command(command)


def main() -> None:
    # The heavy libraries leave millions of lasting objects, which each collection would visit.
    gc.set_threshold(200_000, 20, 20)
    for stream in (sys.stdout, sys.stderr):
        # A pipe on Windows, or a bare locale, would otherwise choke on Chinese.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    cli(prog_name="wiki")
