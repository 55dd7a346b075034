"""A real server on a free loopback port, in a thread of the test's own process."""

import threading
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager

from serve import Wiki
from serve.http.server import run_server


@contextmanager
def serving(wiki, token=None, *, announce=False, host="127.0.0.1"):
    """Yields the address, with no final slash. `wiki` is a Wiki or a project's root."""
    wiki = wiki if isinstance(wiki, Wiki) else Wiki(wiki)
    ready, stop = Future(), threading.Event()
    with ThreadPoolExecutor(1) as thread:
        options = {"on_ready": ready.set_result, "stop": stop, "announce": announce}
        running = thread.submit(run_server, wiki, host, 0, token, **options)
        try:
            wait([ready, running], return_when=FIRST_COMPLETED)
            yield ready.result() if ready.done() else running.result()
        finally:
            stop.set()
    running.result()
