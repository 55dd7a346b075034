"""What a process that stays does for commands: a server, a watcher or the background process."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from serve.local import Wiki
from serve.resident import server_work
from wiki_build.models.encoder import is_loaded
from wiki_build.pipeline.report import Report
from wiki_build.pipeline.survey import FirstLook, Request, look_first
from wiki_build.schedule.handover import Caller, Kind, Work, taking_calls
from wiki_build.second_process import running
from wiki_cli.building import build_alone, price_of_new_recipe

# With the seconds that it took.
OnBuilt = Callable[[Report, float], None]


def work_for(
    wiki: Wiki, on_built: OnBuilt = lambda *_: None, *, keeps_second: bool = False
) -> Work:
    def build(caller: Caller, request: Request) -> Report:
        project, started = wiki.project, time.monotonic()
        look = FirstLook(None) if is_loaded() or running() else look_first(project, request)
        report = build_alone(project, request, caller, look, keeps_second=keeps_second)
        on_built(report, time.monotonic() - started)
        return report

    return {
        **server_work(wiki),
        "price": lambda _, request: price_of_new_recipe(wiki.project, request),
        "build": build,
    }


def serving_commands(
    wiki: Wiki, *kinds: Kind, on_built: OnBuilt = lambda *_: None
) -> AbstractContextManager[object]:
    """For one in the foreground, which does those `kinds` of work for any caller."""
    work = work_for(wiki, on_built)
    return taking_calls(wiki.root, kinds, lambda caller: caller.serve(work))
