"""A chat server on this machine, which speaks like OpenAI, Ollama, Anthropic and Gemini."""

import json
import math
import re
import threading
import time
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CHINESE = re.compile("[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff]")
SPOILED = {
    "fenced": lambda good: f"```json\n{good}\n```",
    "think": lambda good: f'<think>They want {{"some": "JSON"}}.</think>\n\n{good}',
    "chatty": lambda good: f"Sure! Here is {{your}} JSON [1]:\n{good}\nAsk for {{more}} any time.",
    "cut_off": lambda good: good[: len(good) // 2],
    "empty": lambda good: "",
    "reasoning_only": lambda good: "",
    # It thinks up to the limit for a reply.
    "thinks_on": lambda good: "",
    # As LM Studio does under a schema.
    "reply_in_reasoning": lambda good: "",
    "declined": lambda good: good[: len(good) // 2],
    "not_json": lambda good: "I am sorry, but I cannot help with that.",
    "wrong_shape": lambda good: '{"unasked": [1, 2, 3]}',
}
# The status, the error's code and message, and the headers.
REFUSALS = {
    "rate_limit": (429, "rate_limit_exceeded", "Rate limit reached.", {"Retry-After": "1"}),
    "long_rate_limit": (429, "rate_limit_exceeded", "Rate limit reached.", {"Retry-After": "3600"}),
    "server_error": (500, "server_error", "The server had an error.", {}),
    "no_credit": (429, "insufficient_quota", "You exceeded your current quota.", {}),
    "bad_key": (401, "invalid_api_key", "Incorrect API key provided: KEY.", {}),
    "too_long": (400, "context_length_exceeded", "The maximum context length is 4096 tokens.", {}),
    "no_schema": (400, "invalid_request_error", "response_format is not supported.", {}),
}


def tokens(text):
    return math.ceil((len(text) + 2 * len(CHINESE.findall(text))) / 3.8)


def schema_of(request):
    names = ("response_format", "format", "output_format")
    own = next(filter(None, map(request.get, names)), None)
    return own or request.get("output_config", {}).get("format")


def prompt_of(request):
    if "contents" in request:
        contents = [each["parts"] for each in (request["system_instruction"], *request["contents"])]
    else:
        contents = [request.get("system", ""), *(each["content"] for each in request["messages"])]
    text = "".join(c if isinstance(c, str) else "".join(b["text"] for b in c) for c in contents)
    schema = schema_of(request)
    return text + (json.dumps(schema, separators=(",", ":"), ensure_ascii=False) if schema else "")


class Endpoint:
    """`reply(request)` gives the good reply.

    A fault is `hang`, a name from SPOILED or REFUSALS, a tuple like those of REFUSALS, or a
    status, a whole body and headers. Each reply has `thinking` tokens of thought before it, and
    `usage` is added to what OpenAI's says of itself.
    """

    def __init__(self, reply, port=0, delay=0.0):
        self.reply = reply
        self.delay = delay
        self.fault = lambda request: None
        self.thinking, self.usage = 0, {}
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._at_once = 0
        self.reset()
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.endpoint = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def serve_forever(self):
        self._server.serve_forever(poll_interval=0.02)

    def reset(self):
        """Forgets what was received, and the faults still queued."""
        with self._lock:
            self.requests, self.keys, self.spans = [], [], []
            self.chars = self.most_at_once = 0
            self._queued = deque()

    def play(self, *names):
        self._queued.extend(names)

    def _answer(self, path, request, key):
        """The status, body and headers; or None, to hang up."""
        if self._closed.is_set():
            return None
        start = time.monotonic()
        with self._lock:
            self.requests.append(request)
            self.keys.append(key)
            self.chars += len(prompt_of(request))
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
            queued = [self._queued.popleft()] if self._queued else []
        try:
            fault = queued[0] if queued else self.fault(request)
            if self._closed.wait(None if fault == "hang" else self.delay):
                return None
            if fault == "no_schema" and not schema_of(request):
                fault = None
            if fault is None or (isinstance(fault, str) and fault in SPOILED):
                return 200, self._completion(path, request, fault), {}
            if len(fault) == 3 and not isinstance(fault, str):
                return fault
            status, code, message, headers = REFUSALS[fault] if isinstance(fault, str) else fault
            error = {"message": message.replace("KEY", key), "type": code, "code": code}
            return status, {"error": error}, headers
        finally:
            with self._lock:
                self._at_once -= 1
                self.spans.append((start, time.monotonic()))

    def _completion(self, path, request, fault):
        good = self.reply(request)
        text = SPOILED.get(fault, str)(good)
        limit = (
            request.get("max_tokens")
            or request.get("max_completion_tokens")
            or request.get("generationConfig", {}).get("max_output_tokens")
            or request.get("options", {}).get("num_predict", math.inf)
        )
        thinking = {"thinks_on": limit, "reasoning_only": 6}.get(fault, min(self.thinking, limit))
        thought = good if fault == "reply_in_reasoning" else "Hmm," * int(thinking * 0.95)
        limit -= thinking
        is_cut = fault == "cut_off" or tokens(text) > limit or not limit
        while tokens(text) > limit:
            text = text[: len(text) * limit // tokens(text)]
        end = "declined" if fault == "declined" else "cut" if is_cut else "done"
        read, written = tokens(prompt_of(request)), tokens(text) + tokens(thought)
        body = _shape_at(path)(text, thought, end, read, written) | {"model": request.get("model")}
        body.get("usage", {}).update(self.usage)
        return body


def _openai(text, thought, end, read, written):
    reason = {"done": "stop", "cut": "length", "declined": "content_filter"}[end]
    message = {"role": "assistant", "content": text, "reasoning_content": thought or None}
    return {
        "id": "reply",
        "object": "chat.completion",
        "created": 0,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        },
    }


def _ollama(text, thought, end, read, written):
    return {
        "message": {"role": "assistant", "content": text}
        | ({"thinking": thought} if thought else {}),
        "done": True,
        "done_reason": "length" if end == "cut" else "stop",
        "prompt_eval_count": read,
        "eval_count": written,
    }


def _anthropic(text, thought, end, read, written):
    thinking = {"type": "thinking", "thinking": thought, "signature": ""}
    return {
        "id": "reply",
        "type": "message",
        "role": "assistant",
        "content": [thinking] * bool(thought) + [{"type": "text", "text": text}] * bool(text),
        "stop_reason": {"done": "end_turn", "cut": "max_tokens", "declined": "refusal"}[end],
        "usage": {"input_tokens": read, "output_tokens": written},
    }


def _gemini(text, thought, end, read, written):
    reason = {"done": "STOP", "cut": "MAX_TOKENS", "declined": "RECITATION"}[end]
    content = {"role": "model", "parts": [{"text": text}] * bool(text)}
    return {
        "candidates": [{"content": content, "finishReason": reason}],
        "usageMetadata": {
            "promptTokenCount": read,
            "candidatesTokenCount": tokens(text),
            "thoughtsTokenCount": tokens(thought),
            "totalTokenCount": read + written,
        },
    }


def _shape_at(path):
    endings = {
        "/chat/completions": _openai,
        "/api/chat": _ollama,
        "/v1/messages": _anthropic,
        ":generateContent": _gemini,
    }
    path = path.partition("?")[0]
    is_known = path.startswith(("/v1/", "/api/"))
    return next((shape for end, shape in endings.items() if is_known and path.endswith(end)), None)


class _Server(ThreadingHTTPServer):
    request_queue_size = 512


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # A client may time out, or be killed.
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        if self.path == "/v1/models":
            self._send(200, {"object": "list", "data": [{"id": "fake", "object": "model"}]}, {})
        else:
            self._send(404, {"error": {"message": "No such path."}}, {})

    def do_POST(self):
        body = self.rfile.read(length := int(self.headers["Content-Length"]))
        key = self.headers["x-api-key"] or self.headers.get("Authorization", "").partition(" ")[2]
        if len(body) < length:
            self.close_connection = True
        elif not _shape_at(self.path):
            self._send(404, {"error": {"message": "No such path."}}, {})
        elif answer := self.server.endpoint._answer(self.path, json.loads(body), key):
            self._send(*answer)
        else:
            self.close_connection = True

    def _send(self, status, body, headers):
        content = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
