"""The commands. Each imports what it needs when it runs, so that the quick ones stay quick."""

import io
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_args

import click
import msgspec

from wiki_build.build.survey import Request, report_if_idle
from wiki_build.errors import WikiError
from wiki_build.project import Project, enclosing_project
from wiki_build.settings import Flavor
from wiki_cli import show

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
_WANTS_JSON = "wiki.json"


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except WikiError as error:
            if ctx.meta.get(_WANTS_JSON):
                click.echo(msgspec.json.encode({"error": str(error)}).decode())
            click.echo(f"Error: {error}", err=True)
            ctx.exit(error.exit_status)
        except KeyboardInterrupt:
            click.echo("Interrupted. Nothing is lost; the next build goes on from here.", err=True)
            ctx.exit(130)


def _note_json(ctx: click.Context, _: click.Parameter, value: bool) -> None:
    if value:
        ctx.meta[_WANTS_JSON] = True


json_option = click.option(
    "--json", is_flag=True, expose_value=False, callback=_note_json, help="Print JSON alone."
)


def request_options(command: F) -> F:
    for option in (
        click.option(
            "--allow-empty", is_flag=True, help="Accept that a folder's sources are all gone."
        ),
        click.option("--force", is_flag=True, help="Rebuild even what is up to date."),
        click.argument("targets", nargs=-1),
    ):
        command = option(command)
    return command


def _print(value: T, as_text: Callable[[T], str]) -> None:
    if click.get_current_context().meta.get(_WANTS_JSON):
        click.echo(msgspec.json.encode(value).decode())
    else:
        click.echo(show.printable(as_text(value)))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("-C", "root", type=Path, metavar="DIR", help="Run in the project DIR.")
@json_option
@click.version_option(package_name="wiki-build")
@click.pass_context
def cli(ctx: click.Context, root: Path | None) -> None:
    """make for knowledge: compile documents into a linked, cited Markdown wiki."""
    ctx.obj = root or (Path() if ctx.invoked_subcommand == "init" else enclosing_project(Path()))


@cli.command()
@click.argument("folders", nargs=-1)
@click.option("--flavor", type=click.Choice(get_args(Flavor)), help="How links are written.")
@json_option
@click.pass_obj
def init(root: Path, folders: tuple[str, ...], flavor: Flavor | None) -> None:
    """Start a project, with FOLDERS (or raw/) as its sources."""
    from wiki_build.scaffold import init_project

    project = init_project(root, folders, flavor)
    settings = project.settings
    _print(
        {"root": str(project.root), "sources": settings.sources, "flavor": settings.flavor},
        show.started,
    )


@cli.command()
@request_options
@click.option("--wait/--no-wait", default=True, help="Whether to wait for another running build.")
@json_option
@click.pass_obj
def build(root: Path, targets: tuple[str, ...], force: bool, allow_empty: bool, wait: bool) -> None:
    """Compile what has changed.

    TARGETS are sources, folders of sources, or pages; with any, other changes wait.
    """
    project, request = Project.open(root), Request(targets, force, allow_empty)
    report = report_if_idle(project, request)
    if report is None:
        from wiki_cli.progress import progress_bar

        with progress_bar() as progress:
            from assets.run import run_build

            report = run_build(project, request, progress, wait=wait)
    _print(report, show.built)
    sys.exit(0 if report.ok else 1)


@cli.command()
@click.argument("question", nargs=-1, required=True)
@json_option
@click.pass_obj
def ask(root: Path, question: tuple[str, ...]) -> None:
    """Answer QUESTION with cited quotes, or say that nothing was found."""
    from serve import Wiki

    _print(Wiki(root).ask(" ".join(question)), show.answer)


@cli.command()
@click.argument("query", nargs=-1, required=True)
@click.option(
    "-n", "--limit", type=click.IntRange(min=1), default=10, help="The most pages to show."
)
@json_option
@click.pass_obj
def search(root: Path, query: tuple[str, ...], limit: int) -> None:
    """Find pages by their words and their meaning."""
    from serve import Wiki

    _print(
        {"hits": Wiki(root).search(" ".join(query), limit)}, lambda found: show.hits(found["hits"])
    )


@cli.command()
@json_option
@click.pass_obj
def status(root: Path) -> None:
    """Show the last build, what is pending, and every warning."""
    from wiki_build.answering.status import project_status

    _print(project_status(Project.open(root)), show.status)


@cli.command()
@request_options
@json_option
@click.pass_obj
def plan(root: Path, targets: tuple[str, ...], force: bool, allow_empty: bool) -> None:
    """Show what a build would do, and change nothing."""
    from wiki_build.build.pipeline import plan_build

    report = plan_build(Project.open(root), Request(targets, force, allow_empty))
    _print(report, show.planned)
    sys.exit(0 if report.ok else 1)


@cli.command()
@click.argument("name", metavar="PAGE|SOURCE")
@json_option
@click.pass_obj
def explain(root: Path, name: str) -> None:
    """Show what it rests on, what rests on it, and why it was last rebuilt."""
    from serve import Wiki

    _print(Wiki(root).explain(name), show.explanation)


@cli.command()
@json_option
@click.pass_obj
def verify(root: Path) -> None:
    """Derive everything again, and compare it with the wiki."""
    from checks.verify import verify as verify_project

    verdict = verify_project(Project.open(root))
    _print(verdict, show.verdict)
    sys.exit(0 if verdict.ok else 1)


@cli.command()
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
@click.option("--open/--no-open", "browse", default=None, help="Whether to open a browser.")
@click.pass_obj
def ui(root: Path, port: int, browse: bool | None) -> None:
    """Open Dagster's UI on the project. Builds can be started there."""
    from assets.ui import serve_ui

    in_browser = sys.stdout.isatty() if browse is None else browse
    sys.exit(serve_ui(Project.open(root), port, lambda url: _announce(url, in_browser)))


def _announce(url: str, in_browser: bool) -> None:
    click.echo(f"Dagster's UI is at {url}. Press Ctrl-C to stop it.")
    if in_browser:
        click.launch(url)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # A pipe on Windows, or a bare locale, would otherwise choke on Chinese.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    cli(prog_name="wiki")
