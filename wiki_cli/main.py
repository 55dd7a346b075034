"""The commands. Each imports what it needs when it runs, so that the quick ones stay quick."""

from pathlib import Path
from typing import Any

import click

from wiki_build.errors import INTERRUPTED, INTERRUPTED_STATUS, WikiError, naming_a_full_disk
from wiki_build.project import LEDGER_FILE, enclosing_project
from wiki_build.schedule.handover import as_command
from wiki_build.store.ledger import refuse_other_formats
from wiki_cli import (
    asking,
    building,
    checking,
    curating,
    evaluating,
    exporting,
    learning,
    serving,
    setup,
    sources,
    unattended,
    upkeep,
)
from wiki_cli.output import json_option, print_aside, print_json, wants_json

# The first section says what each command does, and the others only name theirs.
_SECTIONS = {
    "Every day": (setup.init, sources.add, building.build, asking.ask, building.status),
    "Search": (asking.search, asking.grep, asking.symbol),
    "Share": (serving.serve, serving.mcp, serving.token, exporting.export),
    "Run unattended": (unattended.up, unattended.watch, unattended.ui, unattended.worker),
    "Take in more": (sources.inbox, sources.mine, learning.capture),
    "Curate": (curating.review, curating.merge, curating.split, curating.rename, curating.forget),
    "Improve answers": (asking.feedback, asking.gaps, evaluating.eval_),
    "Keep experience": (learning.recall, learning.learn, learning.outcome, learning.experience),
    "Look into it": (building.plan, building.explain, building.coverage),
    "Check it": (checking.check, checking.health, checking.verify, setup.doctor),
    "Look after it": (upkeep.gc, upkeep.backup, upkeep.restore, upkeep.stop),
}
# These stay, and load all that they need.
_STAYING = ("serve", "mcp", "up", "watch", "ui", "worker")


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        (first, everyday), *others = _SECTIONS.items()
        with formatter.section(first):
            formatter.write_dl([(f"{c.name}", c.get_short_help_str(limit=200)) for c in everyday])
        with formatter.section("More (`wiki COMMAND --help` says what each does)"):
            formatter.write_dl(
                [(title, ", ".join(f"{c.name}" for c in own)) for title, own in others]
            )

    def invoke(self, ctx: click.Context) -> Any:
        # A newer ledger is refused before the command's own options are read.
        has_json_option = "--json" in ctx.args
        try:
            with naming_a_full_disk(ctx.params["root"] or Path.cwd()):
                return super().invoke(ctx)
        except WikiError as error:
            if has_json_option or wants_json():
                print_json({"error": str(error)})
            print_aside(f"Error: {error}")
            ctx.exit(error.exit_status)
        except KeyboardInterrupt:
            print_aside(INTERRUPTED)
            ctx.exit(INTERRUPTED_STATUS)


@click.group(
    cls=_Commands,
    commands=[command for section in _SECTIONS.values() for command in section],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.option("-C", "root", type=Path, metavar="DIR", help="Run in the project DIR.")
@json_option
@click.version_option(package_name="wiki-build")
@click.pass_context
def cli(ctx: click.Context, root: Path | None) -> None:
    """make for knowledge: compile documents into a linked, cited Markdown wiki."""
    ctx.meta[building.FIRST_LOOK] = ctx.obj
    ctx.obj = root or (Path() if ctx.invoked_subcommand == "init" else enclosing_project(Path()))
    refuse_other_formats(ctx.obj / LEDGER_FILE)
    if ctx.invoked_subcommand == "forget":
        ctx.with_resource(upkeep.ending_background_if_changed(ctx.obj))
    elif ctx.invoked_subcommand not in _STAYING:
        ctx.with_resource(as_command(ctx.obj))
