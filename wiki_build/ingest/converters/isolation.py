"""Running a reader in a process of its own, so that a hang or a crash costs one file.

A process is kept for the next file, and ends when this one does. The libraries of process pools do
not fit: `multiprocessing` and pebble run a user's main script again, and loky fails every task when
one crashes, has no time limit, and leaves its workers behind when it is killed.
"""

import atexit
import contextlib
import faulthandler
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from typing import Any, TypeVar

from wiki_build.ingest.converters.interface import StoppedError, UnreadableError
from wiki_build.processes import OWN_GROUP

T = TypeVar("T")
Item = TypeVar("Item")

MAX_MEMORY_BYTES = 8 * 2**30
_MOST_PROCESSES = 8
# After so long a task the process is ended, which gives its memory back.
_LONG_TASK = 5
_FIX = "Save it again or in another format, or split it."

_turns = threading.Semaphore(_MOST_PROCESSES)
_idle: "list[subprocess.Popen[bytes]]" = []
# By the thread that waits for each.
_busy: "dict[int, subprocess.Popen[bytes]]" = {}
# In a reader's process, the time limit of its task.
_seconds = 0.0


def isolated(seconds: float, function: Callable[..., T], *arguments: object) -> T:
    """`function` must be importable. Whatever goes wrong in it is an `UnreadableError`."""
    with _turns:
        process = _busy[threading.get_ident()] = _free_process()
        started, is_reusable = time.monotonic(), False
        assert process.stdin and process.stdout
        try:
            pickle.dump((seconds, function, arguments), process.stdin)
            process.stdin.flush()
            outcome: T | UnreadableError = pickle.load(process.stdout)
            is_reusable = time.monotonic() - started < _LONG_TASK
        except (OSError, EOFError, pickle.UnpicklingError):
            if time.monotonic() - started < seconds:
                raise StoppedError(f"crashed its reader, or took all its memory. {_FIX}") from None
            raise StoppedError(
                f"was not read within {seconds:g} s. Split it, or raise `reading.seconds`."
            ) from None
        finally:
            del _busy[threading.get_ident()]
            (_idle.append if is_reusable else _stop)(process)
    if isinstance(outcome, UnreadableError):
        raise outcome
    return outcome


def on_all_cores(
    task: Callable[[Item], T], items: Iterable[Item], count: int | None = None
) -> Iterator[tuple[Item, Future[T]]]:
    """For a task that waits for another process. Each item comes as soon as its task is done."""
    # Unlike `os`, it knows a container's share of the cores.
    from loky import cpu_count

    threads: list[int] = []
    count = count or min(cpu_count(), _MOST_PROCESSES)
    pool = ThreadPoolExecutor(count, initializer=lambda: threads.append(threading.get_ident()))
    try:
        futures = {pool.submit(task, item): item for item in items}
        yield from ((futures[future], future) for future in as_completed(futures))
    finally:
        # After Ctrl-C, nobody should wait for a long file.
        pool.shutdown(wait=False, cancel_futures=True)
        for process in filter(None, map(_busy.get, threads)):
            process.kill()
        stop_idle(keep=1)


def renew_time_limit() -> None:
    """For a reader that has finished one of many slow steps, such as a page of OCR."""
    if _seconds:
        # This timer also ends C code that holds the interpreter, and needs no living parent.
        faulthandler.dump_traceback_later(_seconds, exit=True)


@atexit.register
def stop_idle(keep: int = 0) -> None:
    with contextlib.suppress(IndexError):
        while True:
            _stop(_idle.pop(keep))


def _free_process() -> "subprocess.Popen[bytes]":
    with contextlib.suppress(IndexError):
        while (process := _idle.pop()).poll() is not None:
            _stop(process)
        return process
    # With -P, a file in the project cannot stand in for a library.
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import _main; _main()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        # Ctrl-C is for the build, which must not take it for a crash.
        **OWN_GROUP,
    )


def _stop(process: "subprocess.Popen[bytes]") -> None:
    with contextlib.suppress(OSError), process:
        process.kill()


def _outcome(function: Callable[..., Any], arguments: tuple[object, ...]) -> object:
    try:
        return function(*arguments)
    except UnreadableError as error:
        return UnreadableError(str(error))
    except ImportError as error:
        return UnreadableError(f"needs a library that does not load ({error}). Install it again.")
    except RecursionError:
        return UnreadableError(f"is nested too deeply. {_FIX}")
    except MemoryError:
        return StoppedError(f"needs more than {MAX_MEMORY_BYTES // 2**30} GB to be read. Split it.")
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        return UnreadableError(f"is damaged, or not what its extension says ({cause}). {_FIX}")


def _main() -> None:
    global _seconds
    # What a library prints must not get among the outcomes.
    outcomes = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    if sys.platform != "win32":
        import resource

        # Not the address space, of which threaded libraries reserve far more than they use.
        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    with contextlib.suppress(EOFError):
        while True:
            _seconds, function, arguments = pickle.load(sys.stdin.buffer)
            renew_time_limit()
            outcome = _outcome(function, arguments)
            faulthandler.cancel_dump_traceback_later()
            pickle.dump(outcome, outcomes)
            outcomes.flush()
            del outcome, arguments
