"""The process that the first slow command leaves behind, so that the next is quick.

It does for commands what `wiki serve` and `wiki watch` do, and nothing by itself. It serves one at
a time, in that caller's environment. If it cannot be as a new process would, it ends.
"""

import gc
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue

from filelock import FileLock

from checks.suite import load_great_expectations
from serve.local import Wiki
from wiki_build import ENVIRONMENT, second_process
from wiki_build.answering.navigator import model as navigator
from wiki_build.files import make_state_folder
from wiki_build.hashing import digest_bytes
from wiki_build.ingest.converters.isolation import stop_idle
from wiki_build.ingest.ignoring import global_file
from wiki_build.models import reranker
from wiki_build.models.encoder import import_library
from wiki_build.pipeline.state import remembering
from wiki_build.running import installation
from wiki_build.schedule.handover import Caller, taking_calls
from wiki_build.settings.table import seconds
from wiki_build.store.lock import writer_lock
from wiki_cli.__main__ import collect_garbage_rarely
from wiki_cli.resident import work_for

# In seconds. A command that waited longer for its turn would have loaded all by itself.
_PATIENCE, _BETWEEN_LOOKS, _TO_STOP = 5, 1, 5
# After so long with no command, it loads what it had left to a second process.
_TO_SETTLE = 5
# Of one user, over all projects.
_MOST_PROCESSES = 2
# So many modules are a library that has been loaded.
_MANY_MODULES = 100


class _Background:
    def __init__(self, wiki: Wiki) -> None:
        self._wiki, self._work = wiki, work_for(wiki, keeps_second=True)
        self._state = wiki.project.state
        self._turn = threading.Lock()
        self._callers: SimpleQueue[Caller] = SimpleQueue()
        self._environment, self._last_caller = ENVIRONMENT, 0
        # What it and its children write to standard error is for the caller.
        self._errors, written = os.pipe()
        os.dup2(written, 2)
        os.set_blocking(self._errors, False)

    def run(self) -> None:
        root = self._wiki.root
        with remembering(root), taking_calls(root, (), self._line_up) as record:
            # One that does not fit is hung up on as this process ends, and then starts another.
            while (caller := self._next([record, *_mark_use(root)])) and caller.fits:
                modules = len(sys.modules)
                self._serve(caller)
                self._turn.release()
                caller.is_done.set()
                if len(sys.modules) > modules + _MANY_MODULES:
                    gc.freeze()

    def _line_up(self, caller: Caller) -> None:
        if caller.fits and caller.kind != "read":
            # A build would have to wait for a running one in any process.
            say = partial(caller.tell, "stderr")
            with writer_lock(self._state, on_wait=lambda text: say(f"{text}\n")):
                pass
        is_wanted = caller.fits or caller.is_heavy
        if is_wanted and self._turn.acquire(timeout=_PATIENCE * caller.is_heavy):
            self._callers.put(caller)
            caller.is_done.wait()

    def _next(self, marks: list[Path]) -> Caller | None:
        """None once it has been idle for long enough, or one of the files is gone."""
        os.chdir("/")
        end = time.time() + seconds(self._wiki.project.settings.background.idle)
        has_collected, since = False, time.time()
        while True:
            with suppress(Empty):
                return self._callers.get(timeout=_BETWEEN_LOOKS)
            if time.time() > end or not all(map(Path.exists, marks)):
                return None
            if not has_collected:
                # A build leaves few objects, but large ones, so the collector would wait long.
                gc.collect()
                has_collected = True
            if time.time() > since + _TO_SETTLE and (second := second_process.running()):
                second.shutdown()
                _load_libraries()

    def _serve(self, caller: Caller) -> None:
        # Only what differs, since what libraries have set must stay.
        before, self._environment = self._environment, caller.environment
        for name in before.keys() - caller.environment.keys():
            os.environ.pop(name, None)
        os.environ.update(caller.environment.items() - before.items())
        os.chdir(caller.folder)
        if caller.pid != self._last_caller:
            # A new process would know of no earlier failure or pause, and would ask git again.
            reranker.forget_failures()
            navigator.forget_endpoints()
            global_file.cache_clear()
        self._last_caller = caller.pid
        if (second := second_process.running()) and second.has_ended:
            second.shutdown()
        self._overheard()
        caller.on_leaving, caller.overheard = _interrupt, self._overheard
        caller.serve(self._work)
        caller.tell()
        caller.overheard = str
        stop_idle()

    def _overheard(self) -> str:
        with suppress(BlockingIOError):
            return os.fsdecode(os.read(self._errors, 2**16))
        return ""


def _load_libraries() -> None:
    """A question needs the encoder here, and one process takes less memory than two."""
    load_great_expectations()
    import_library()
    # Later collections pass over all this, but must not pass over the builds' garbage.
    gc.unfreeze()
    gc.collect()
    gc.freeze()


def _mark_use(root: Path) -> list[Path]:
    """This process's file among those of the last used. It takes the place of the oldest."""
    with suppress(OSError, RuntimeError):
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        own = cache / "wiki-build/background" / digest_bytes(os.fsencode(root))[:16]
        own.parent.mkdir(parents=True, exist_ok=True)
        own.touch()
        others = sorted(set(own.parent.iterdir()) - {own}, key=os.path.getmtime, reverse=True)
        for file in others[_MOST_PROCESSES - 1 :]:
            file.unlink(missing_ok=True)
        return [own]
    return []


def _interrupt() -> None:
    """As Ctrl-C would have, and by force if that does not end it."""
    signal.alarm(_TO_STOP)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)


def main(root: Path, wanted: str) -> None:
    collect_garbage_rarely()
    # The command that started it may have been told to ignore these.
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.default_int_handler)
    try:
        if installation() == wanted:
            wiki = Wiki(root)
            make_state_folder(wiki.project.state)
            with FileLock(wiki.project.state / "background.lock", _BETWEEN_LOOKS):
                _Background(wiki).run()
    finally:
        # As a terminal would, it passes an interrupt on to the models that are commands.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        with suppress(OSError):
            os.killpg(os.getpid(), signal.SIGINT)
        stop_idle()
        # After any fault too, which its caller then meets. A normal exit would wait for threads.
        os._exit(0)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
