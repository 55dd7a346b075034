"""A real server on a free loopback port, in a thread of the test's own process."""

import sys
import threading
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import asynccontextmanager, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx2
import mcp
from mcp.client.streamable_http import streamable_http_client

from serve import Wiki
from serve.http.server import run_server

# The `wiki` command of this checkout, whichever one is installed.
WIKI = [sys.executable, "-c", "from wiki_cli.__main__ import main; main()"]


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


@asynccontextmanager
async def agent_at(url, token=None, **options):
    """The MCP SDK's own client, over HTTP."""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=120) as http,
        mcp.Client(streamable_http_client(url, http_client=http), **options) as agent,
    ):
        yield agent


@contextmanager
def stranger(status=200, body=b"<html>"):
    """Some other program's server. Yields its port, and the list of all that it is sent."""
    heard = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(f"{self.requestline}\n{self.headers}")
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server.server_port, heard
        finally:
            server.shutdown()
