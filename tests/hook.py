"""A server on this machine that receives webhooks, and replies as a test tells it to."""

import json
import threading
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "t0ps3cretT0ken"
# Each service's way to say yes, all in one.
ACCEPTED = {"ok": True, "code": 0, "errcode": 0}


class Hook:
    """`bodies` (parsed), `sizes` and `paths` list every request, also those that were refused.

    `reply` queues one reply; with none queued, each request gets the status in `status`.
    """

    def __init__(self):
        self.bodies, self.sizes, self.paths = [], [], []
        self.status = 200
        self._queued = deque()
        self._closed = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hook = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/hook/{TOKEN}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def reply(self, status=200, body="", headers=None, times=1):
        """The body is text, or a value to send as JSON. The status "hang" sends nothing."""
        self._queued.extend([(status, body, headers or {})] * times)

    def _answer(self, path, content):
        self.paths.append(path)
        self.sizes.append(len(content))
        self.bodies.append(json.loads(content))
        if self._queued:
            return self._queued.popleft()
        return self.status, ACCEPTED if self.status == 200 else "", {}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        status, body, headers = self.server.hook._answer(self.path, content)
        if not self.headers["Content-Type"].startswith("application/json"):
            status = 415
        if status == "hang":
            self.server.hook._closed.wait()
            return
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Length": len(data), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass
