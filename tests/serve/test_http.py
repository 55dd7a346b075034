import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from queue import Queue
from urllib.parse import quote

import httpx
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from serve import Client, Wiki
from tests.notes import KILN, note
from tests.serving import serving
from wiki_build.answering.results import Answer, Step
from wiki_build.errors import UsageError, WikiError

QUESTION = "What is the upload timeout, and why was it not raised?"
TOKEN = "open-sesame"
PATIENCE = 60


def web(url):
    return httpx.Client(base_url=url, trust_env=False, verify=False, timeout=PATIENCE)


@pytest.fixture(scope="module")
def http(sample):
    with serving(sample.root) as url, web(url) as client:
        yield client


@pytest.fixture(scope="module")
def locked(sample):
    with serving(sample.root, TOKEN) as url, web(url) as client:
        yield client


def error_of(response, status):
    assert response.status_code == status, response.text
    assert list(response.json()) == ["error"]
    return response.json()["error"]


def events_of(response):
    found = re.findall(r"event: (\w+)\ndata: (.*)\n\n", response.text)
    return [(name, json.loads(data)) for name, data in found]


@pytest.mark.parametrize("kind", [None, "application/json", "application/x-www-form-urlencoded"])
def test_ask_returns_what_the_command_prints_whatever_the_content_type(http, sample, kind):
    headers = {"Content-Type": kind} if kind else {}
    reply = http.post("/api/ask", content=json.dumps({"question": QUESTION}), headers=headers)
    assert reply.json()["found"]
    assert reply.json() == sample.json("ask", QUESTION)


def test_the_stream_has_each_step_and_then_the_answer(http):
    answer = http.post("/api/ask", json={"question": QUESTION}).json()
    stream = http.post("/api/ask/stream", json={"question": QUESTION})
    assert stream.headers["content-type"].startswith("text/event-stream")
    assert events_of(stream) == [*(("step", step) for step in answer["trail"]), ("answer", answer)]

    ((name, failure),) = events_of(http.post("/api/ask/stream", json={"question": " "}))
    assert (name, failure["status"]) == ("error", 400)
    assert "empty" in failure["error"]


class Endless(Wiki):
    """Its walk goes on until it is stopped."""

    def __init__(self, root):
        super().__init__(root)
        self.stopped = threading.Event()

    def answer(self, question, on_step=None):
        try:
            for _ in range(PATIENCE * 100):
                on_step(Step("search", "a.md", "again"))
                self.stopped.wait(0.01)
        except Exception:
            self.stopped.set()
            raise
        return Answer(False, "", [], [], [])


def test_steps_arrive_during_the_walk_and_leaving_stops_it(folder):
    def leave(step):
        raise KeyError(step.reason)

    wiki = Endless(folder.root)
    with serving(wiki) as url, Client(url) as client, web(url) as http:
        with pytest.raises(KeyError, match="again"):
            client.ask("Why?", on_step=leave)
        assert wiki.stopped.wait(PATIENCE)

        wiki.stopped.clear()
        with pytest.raises(httpx.ReadTimeout):
            http.post("/api/ask", json={"question": "Why?"}, timeout=httpx.Timeout(9, read=0.3))
        assert wiki.stopped.wait(PATIENCE)


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [(WikiError("The model is down."), 503, "is down"), (KeyError("secret"), 500, "its own")],
)
def test_a_failure_is_one_message(folder, monkeypatch, error, status, words):
    def fail(*_):
        raise error

    monkeypatch.setattr(Wiki, "answer", fail)
    with serving(folder.root) as url, web(url) as http:
        message = error_of(http.post("/api/ask", json={"question": "Why?"}), status)
        stream = http.post("/api/ask/stream", json={"question": "Why?"})
    assert words in message and "secret" not in message
    assert events_of(stream) == [("error", {"error": message, "status": status})]


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b"", 422, "`question` is missing"),
        (b"\xff", 422, "Invalid JSON"),
        (b"[]", 422, "should be an object"),
        (b"{}", 422, "`question` is missing"),
        (b'{"question": 7}', 422, "`question`: Input should be a valid string"),
        (b'{"question": "\\ud800"}', 422, "Invalid JSON"),
        (b'{"question": "a", "tag": ["b"]}', 422, "`tag` is not a known key"),
        (b'{"question": "a", "tags": "b"}', 422, "`tags`"),
        (b'{"question": "a", "history": [{"question": "b", "x": 1}]}', 422, "`history.0.x`"),
        (b'{"question": ""}', 400, "empty"),
        pytest.param(b"[" * 100_000, 422, "Invalid JSON", id="deep"),
        pytest.param(b" " * 2_000_000, 413, "over 1 MB", id="huge"),
    ],
)
def test_a_bad_body_is_refused_in_clear_words(http, body, status, words):
    assert words in error_of(http.post("/api/ask", content=body), status)


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/api/search", 422, "`q` is missing"),
        ("/api/search?q=tide&limit=0", 422, "`limit`"),
        ("/api/search?q=tide&tags=software", 422, "`tags` is not a known key"),
        ("/api/index?type=recipe", 400, "No page has the type recipe"),
        ("/api/page?name=Nowhere", 404, "No page is called Nowhere"),
        ("/api/ask", 405, "no GET"),
        ("/docs", 404, "/openapi.json"),
    ],
)
def test_a_bad_query_is_refused_in_clear_words(http, path, status, words):
    assert words in error_of(http.get(path), status)


PIECES = [
    "\0",
    "\ud800",
    "\u2028",
    "..",
    "/",
    "\\",
    "%",
    "'",
    '"',
    "*",
    " ",
    "潮",
    "tide",
    "a" * 300,
]
ODD = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=4).map("".join)
QUERIES = ["search?q=", "page?name=", "links?name=", "links?name=Gateway&question=", "source?path=", "index?folder=", "index?tag="]  # fmt: skip


@settings(max_examples=12)
@example(text="\0", number=10**30, key="folders")
@example(text="\ud800", number=0, key="types")
@given(text=ODD, number=st.sampled_from([-1, 0, 1, 2**31, 10**30]), key=st.sampled_from(["types", "folders"]))  # fmt: skip
def test_no_input_is_an_error_of_the_server(http, text, number, key):
    encoded = quote(text, errors="surrogatepass")
    replies = [http.get(f"/api/{query}{encoded}") for query in QUERIES]
    replies.append(http.get(f"/api/search?q=tide&limit={number}"))
    turn = {"question": text, "pages": [text]}
    for body in (
        {"question": text, "history": [turn]},
        {"question": "tide", "explorers": number, key: [text]},
    ):
        replies.append(http.post("/api/ask", content=json.dumps(body)))
    for reply in replies:
        assert reply.status_code in (200, 400, 404, 422), reply.request.url
        assert ("error" in reply.json()) == reply.is_error


def test_a_name_may_begin_with_a_tilde(http):
    error_of(http.get("/api/page?name=~draft"), 404)
    error_of(http.get("/api/index?folder=~%00"), 400)


def test_no_path_leads_out_of_the_wiki_and_its_sources(folder):
    secret = folder.root.parent / "private" / "secret.md"
    secret.parent.mkdir()
    secret.write_text("# Secret\n\nswordfish\n")
    folder.write({"kiln.md": KILN}).configure("# swordfish\n")
    (folder.root / "raw/door").symlink_to(secret.parent)
    folder.build()
    for planted in ("raw/late.md", "wiki/concepts/late.md", "raw/kiln.md", "wiki/concepts/kiln.md"):
        (folder.root / planted).unlink(missing_ok=True)
        (folder.root / planted).symlink_to(secret)
    paths = [
        *("../private/secret.md", "raw/../../private/secret.md", "..\\private\\secret.md"),
        *("..%2Fprivate%2Fsecret.md", "%2e%2e/private/secret.md", "..%252Fprivate%252Fsecret.md"),
        *(str(secret), "raw/door/secret.md", "raw/late.md", "concepts/late.md", "raw/kiln.md%00"),
        *("wiki.toml", "../wiki.toml", ".wiki/ledger.db", "../.wiki/ledger.db", "raw", ""),
    ]
    with serving(folder.root) as url, web(url) as http:
        for path in paths:
            for route in ("source?path=", "page?name=", "links?name="):
                error_of(http.get(f"/api/{route}{path}"), 404)
        for path in ("..%2F..%2Fpyproject.toml", "%2e%2e/routes.py", str(secret)):
            error_of(http.get(f"/viewer/{path}"), 404)
        source = http.get("/api/source?path=raw/kiln.md").json()
        assert source == {"path": "raw/kiln.md", "text": KILN, "is_outdated": True, "copy": ""}
        assert "propane" in http.get("/api/page?name=Kiln").json()["text"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Host": "localhost.evil.example"},
        {"Host": "127.0.0.1.evil.example:80", "Origin": "http://127.0.0.1.evil.example:80"},
        {"Origin": "https://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_foreign_pages_are_refused(http, headers):
    for method, path in (("POST", "ask"), ("OPTIONS", "ask"), ("GET", "index"), ("GET", "view/x")):
        reply = http.request(method, f"/api/{path}", headers=headers)
        error_of(reply, 403)
        assert not any(name.startswith("access-control") for name in reply.headers)


@pytest.mark.parametrize("host", ["127.0.0.1:8700", "localhost:8700", "[::1]:8700", "LOCALHOST"])
def test_the_servers_own_pages_are_let_in(http, host):
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
    reply = http.get("/api/health", headers=headers)
    assert reply.json()["pages"] == 21
    assert reply.headers["x-content-type-options"] == "nosniff"
    assert reply.headers["x-frame-options"] == "DENY"


def test_with_a_token_every_route_needs_it(locked):
    paths = locked.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths for method in paths[path] if path != "/api/health"]
    assert len(routes) >= 8
    for method, path in [*routes, ("get", "/api/view/x")]:
        assert "missing" in error_of(locked.request(method, path), 401)
    for wrong in (b"Bearer", b"Bearer open", b"Bearer \xe9", b"Basic open-sesame", b"open-sesame"):
        assert "wrong" in error_of(locked.get("/api/health", headers={"Authorization": wrong}), 401)
    assert locked.get("/api/health").json() == {"ok": True}
    assert locked.get("/").status_code == 200

    right = {"Authorization": f"Bearer {TOKEN}", "Host": "wiki.example"}
    assert locked.get("/api/health", headers=right).json()["pages"] == 21
    error_of(locked.get("/api/index", headers=right | {"Origin": "https://evil.example"}), 403)
    with Client(str(locked.base_url), TOKEN) as client:
        assert client.page("Gateway").title == "Gateway"
    with Client(str(locked.base_url)) as client, pytest.raises(UsageError, match="WIKI_TOKEN"):
        client.ask(QUESTION)


def test_openapi_describes_what_is_sent_and_returned(http):
    text = http.get("/openapi.json").text
    paths, schemas = json.loads(text)["paths"], json.loads(text)["components"]["schemas"]
    assert set(re.findall(r'"\$ref":"#/components/schemas/([^"]+)"', text)) <= schemas.keys()
    ask = paths["/api/ask"]["post"]
    assert ask["requestBody"]["content"]["application/json"]["schema"]["required"] == ["question"]
    name = ask["responses"]["200"]["content"]["application/json"]["schema"]["$ref"].split("/")[-1]
    answer = http.post("/api/ask", json={"question": QUESTION}).json()
    assert list(schemas[name]["properties"]) == list(answer)
    failure = ask["responses"]["4XX"]["content"]["application/json"]["schema"]["$ref"]
    assert list(schemas[failure.split("/")[-1]]["properties"]) == ["error"]
    parameters = [parameter["name"] for parameter in paths["/api/search"]["get"]["parameters"]]
    assert sorted(parameters) == ["folder", "limit", "q", "tag", "type"]


def test_clients_see_each_build_whole_from_the_first_on(folder):
    doors = ("Barn", "Cellar", "Garage")
    question = "What is the door code of the barn, the cellar and the garage?"
    seen, done = Queue(), threading.Event()

    def build(number):
        notes = {f"{d}.md": note(d, f"The {d} door code is X{number}X.") for d in doors}
        folder.write(notes).build()

    def keep_asking(client):
        try:
            while not done.wait(0.1):
                answer, hits = client.ask(question), client.search("door code")
                page = client.page("Barn")
                assert len(hits) == len(doors)
                for reply in (answer, hits):
                    assert len(set(re.findall(r"X\d+X", repr(reply)))) == 1, reply
                assert f"X{page.generation}X" in page.text
                seen.put(page.generation)
        finally:
            seen.put(None)

    with serving(folder.root) as url, Client(url) as client, ThreadPoolExecutor(8) as threads:
        assert client.health().generation == 0
        with pytest.raises(UsageError, match="Run `wiki build`"):
            client.ask(question)
        build(1)
        askers = [threads.submit(keep_asking, client) for _ in range(8)]
        try:
            for number in (2, 3):
                build(number)
                while seen.get(timeout=PATIENCE) not in (number, None):
                    pass
                if any(asker.done() for asker in askers):
                    break
        finally:
            done.set()
        for asker in askers:
            asker.result()
        assert "X3X" in client.ask(question).answer
