"""The commands that build, and that say what a build would do or has done, and why.

What they print is worded in `wiki_build/messages.py`.
"""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from serve import Wiki
from wiki_build import messages
from wiki_build.pipeline.report import ModelUse, Progress, Report
from wiki_build.pipeline.survey import FirstLook, Request, look_first
from wiki_build.project import Project
from wiki_build.schedule.handover import NotDoneError, call, hand_over
from wiki_build.store.lock import writer_lock
from wiki_cli.output import F, command, is_attended, print_aside, print_result, progress_bar

# With so many new sources, a build has more to do than the second process.
_MANY_TEXTS = 100
# The key under which click's context has what `__main__` saw.
FIRST_LOOK = "first look"


def _request_options(run: F) -> F:
    for option in (
        click.option(
            "--redo/--keep",
            default=None,
            help="Whether to ask again for replies from an earlier model or prompt.",
        ),
        click.option(
            "--allow-empty", is_flag=True, help="Accept that a folder's sources are all gone."
        ),
        click.option("--force", is_flag=True, help="Rebuild even what is up to date."),
        click.argument("targets", nargs=-1),
    ):
        run = option(run)
    return run


def _request(
    targets: tuple[str, ...], force: bool, allow_empty: bool, redo: bool | None
) -> Request:
    request = Request(targets, force, allow_empty)
    return request if redo is None else replace(request, outdated="redo" if redo else "keep")


@command
@_request_options
@click.option("--wait/--no-wait", default=True, help="Whether to wait for another running build.")
def build(root: Path, /, wait: bool, **options: Any) -> None:
    """Compile what has changed.

    TARGETS are sources, folders of sources, or pages; with any, other changes wait.
    """
    look = click.get_current_context().meta.get(FIRST_LOOK)
    build_and_report(Project.open(root), _request(**options), look, wait=wait)


@command
@_request_options
def plan(root: Path, /, **options: Any) -> None:
    """Show what a build would do and cost, and change nothing."""
    from wiki_build.pipeline.steps import plan_build

    report = plan_build(Project.open(root), _request(**options))
    print_result(report, messages.planned, ok=report.ok)


def build_and_report(
    project: Project, request: Request, look: FirstLook | None = None, *, wait: bool = True
) -> None:
    look = look or look_first(project, request)
    if (report := look.idle) is None:
        if not wait:
            with writer_lock(project.state, wait=False):
                pass  # It has raised if a build is running, for which another process would wait.
        if request.outdated is None and project.settings.models.writer:
            request = _after_pricing(project, request)
        with progress_bar() as progress:
            report = hand_over(project, request, progress, may_use_server=False)
            report = report or build_alone(project, request, progress, look, wait=wait)
    print_result(report, messages.built, ok=report.ok)


def build_alone(
    project: Project,
    request: Request,
    progress: Progress,
    look: FirstLook,
    *,
    wait: bool = True,
    keeps_second: bool = False,
) -> Report:
    """With `keeps_second`, the second process stays until the caller shuts it down."""
    with _loading_aside(project, look, keeps_second):
        from assets.run import run_build

        return run_build(project, request, progress, wait=wait)


@contextmanager
def _loading_aside(project: Project, look: FirstLook, keeps_second: bool) -> Iterator[None]:
    """Imports are most of a small build, so two processes share them."""
    from wiki_build.second_process import SecondProcess, running

    if running() or sys.modules.keys() & {"sentence_transformers", "great_expectations"}:
        yield
        return
    second = SecondProcess()
    with nullcontext() if keeps_second else second, _collecting_no_imports():
        from wiki_build.models.encoder import load_ahead
        from wiki_build.models.local import locate_model

        if look.new_texts:
            named = project.settings.embedding.model
            model = look.model if named == "auto" else named
            second.submit(load_ahead, model and locate_model(model, project.root))
        from checks.suite import load_great_expectations

        if 0 < look.new_texts < _MANY_TEXTS and not project.settings.models.writer:
            # This process would only wait for the encoder.
            load_great_expectations()
        else:
            second.submit(load_great_expectations)
        yield


@contextmanager
def _collecting_no_imports() -> Iterator[None]:
    """The libraries bring nearly a million lasting objects, which are not worth a visit."""
    young, *older = gc.get_threshold()
    gc.set_threshold(1_500_000, *older)
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(young, *older)


def price_of_new_recipe(project: Project, request: Request) -> ModelUse:
    from wiki_build.pipeline.consulting import has_new_recipe

    if not has_new_recipe(project):
        return ModelUse()
    from wiki_build.pipeline.steps import plan_build

    return plan_build(project, request).model


def _after_pricing(project: Project, request: Request) -> Request:
    try:
        use: ModelUse = call(project, "price", request)
    except NotDoneError:
        use = price_of_new_recipe(project, request)
    if not use.calls:
        return request
    news = "A model or its instructions have changed. Asking it again takes about"
    print_aside(f"{news} {messages.model_use(use)}.")
    if not is_attended():
        print_aside("Going on; `wiki build --keep` would keep the earlier replies.")
    elif not click.confirm("Ask it again? No keeps the earlier replies.", err=True):
        return replace(request, outdated="keep")
    return request


@command
def status(root: Path) -> None:
    """Show the last build, what is pending, and all that needs you."""
    print_result(Wiki(root).status(), messages.status)


@command
@click.argument("name", metavar="PAGE|SOURCE")
def explain(root: Path, name: str) -> None:
    """Show what it rests on, what rests on it, and why it was last rebuilt."""
    print_result(Wiki(root).explain(name), messages.explanation)


@command
@click.argument("sources", nargs=-1)
@click.option("--ask", is_flag=True, help="Ask the writer about those passages again, and build.")
def coverage(root: Path, sources: tuple[str, ...], ask: bool) -> None:
    """Show which passages reached no page, and why.

    SOURCES are sources or folders of sources; with none, all.
    """
    if not ask:
        print_result(Wiki(root).coverage(sources), messages.coverage)
        return
    from wiki_build.tools.reviewing import reopen

    request = reopen(project := Project.open(root), sources)
    if not request.targets:
        print_aside("The writer left nothing out, so there is nothing to ask again.")
    build_and_report(project, request)
