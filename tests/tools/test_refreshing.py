"""`wiki add --refresh`, against a site of the test's own."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from wiki_build.errors import WikiError
from wiki_build.hashing import digest_text
from wiki_build.schedule.jobs import refresh_on_schedule
from wiki_build.tools import refreshing

DATE = "Tue, 01 Jan 2030 00:00:00 GMT"
STEPS = "".join(f"<p>In step {n} the kiln climbs by {n}0 degrees, and then rests.</p>" for n in range(1, 9))  # fmt: skip


def page(body=STEPS, title="Firing"):
    return f"<title>{title}</title><h1>{title}</h1>{body}"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server
        site.asked.append((self.path, self.headers["If-None-Match"], self.headers["If-Modified-Since"]))  # fmt: skip
        served = site.once.pop(self.path, None) or site.pages.get(self.path, (404, {}))
        (status, headers), body = ((200, {}), served) if isinstance(served, str) else (served, "")
        kind = "text/html" if body.startswith("<") else "text/plain"
        headers = {"ETag": f'"{digest_text(body)[:8]}"', "Last-Modified": DATE, "Content-Type": kind} | headers  # fmt: skip
        is_same = headers["ETag"] == self.headers["If-None-Match"]
        self.send_response(304 if is_same else status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(b"" if is_same else body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def site(folder, monkeypatch):
    """With /firing added. Its clock moves only by sleeping."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,)).start()
        site.pages, site.once, site.asked, site.slept = {"/firing": page()}, {}, [], []
        site.url, start = f"http://127.0.0.1:{site.server_port}", int(time.time())
        clock = SimpleNamespace(time=lambda: start + sum(site.slept), sleep=site.slept.append)
        monkeypatch.setattr(refreshing, "time", clock)
        site.path = folder.json("add", f"{site.url}/firing")["added"][0]["path"]
        site.file = folder.root / site.path
        site.asked.clear()
        yield site
        site.shutdown()


def refresh(folder, *options, status=0):
    return folder.json("add", "--refresh", *options, status=status)


def test_only_what_changed_is_fetched_written_and_rebuilt(folder, site):
    site.pages["/tea.md"] = "# Tea\n\nGreen tea keeps for a year in the cold."
    folder.json("add", f"{site.url}/tea.md")
    folder.configure("stamp = true")
    folder.build()
    folder.move("tea.md", "green.md")
    folder.build()
    site.asked.clear()
    assert refresh(folder)["unchanged"] == [site.path, "raw/green.md"]
    assert [(path, bool(tag), date) for path, tag, date in site.asked] == [
        ("/robots.txt", False, None),
        ("/firing", True, DATE),
        ("/tea.md", True, DATE),
    ]
    site.pages["/firing"] += "<script>visit = 2</script>"
    site.pages["/tea.md"] = site.pages["/tea.md"].replace("a year", "six months")
    assert refresh(folder)["changed"] == ["raw/green.md"]
    assert folder.build().sources.changed == ["raw/green.md"]
    assert "six months" in folder.text("concepts/tea.md")


@pytest.mark.parametrize(
    ("served", "said"),
    [
        ((404, {}), "404"),
        ((500, {}), "500"),
        (page("<form><input type=password></form>", "Sign in"), "sign in"),
        (page(f"<p>{'Members get much more. ' * 30}</p><input type=password>", "Club"), "password"),
        (page(f"{STEPS[:200]}<p>Subscribe to read on.</p>"), "Subscribe"),
        (page("<p>Nichts.</p>"), "a third"),
        ((302, {"Location": "/"}), "another page"),
        ("Plain words", "another format"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 15 else "",
)
def test_a_good_copy_is_never_replaced_by_a_failure_or_a_wall(folder, site, served, said):
    before = site.file.read_bytes()
    site.pages |= {"/firing": served, "/": page(f"<p>{'We sell clay. ' * 60}</p>", "Home")}
    (kept,) = refresh(folder, status=1)["kept"]
    assert kept["path"] == site.path and said in kept["reason"]
    assert site.file.read_bytes() == before


def test_an_edit_is_written_over_only_on_request(folder, site):
    site.file.write_text(site.file.read_text("utf-8") + "<p>My own remark.</p>", "utf-8")
    assert "edited" in refresh(folder, status=1)["kept"][0]["reason"]
    edited, said = site.file.read_bytes(), refresh(folder, "--replace", site.path)
    assert said["changed"] == [site.path]
    assert (folder.root / said["old_versions"][site.path]).read_bytes() == edited
    assert "remark" not in site.file.read_text("utf-8")
    assert folder.run("add", "--refresh", "raw/none.html").exit_code == 2


def test_a_page_that_the_first_release_added_is_refreshed_and_a_browsers_is_not(folder, site):
    folder.project.origins_file.unlink()
    folder.write({"Saved by hand.html": site.file.read_text("utf-8")})
    site.pages["/firing"] += "<p>It cools overnight.</p>"
    result = refresh(folder)
    assert (result["changed"], result["unchanged"]) == ([site.path], [])
    (folder.root / ".wikiignore").write_text("firing*")
    assert refresh(folder)["unchanged"] == []


def test_a_key_in_an_address_stays_out_of_the_sources_and_is_still_sent(folder, site):
    key = "Zq81mVx0Lr5TbN7cYw3HdK9a"
    site.pages[address := f"/glazes?id=7&token={key}"] = page(title="Glazes")
    path = folder.json("add", site.url + address)["added"][0]["path"]
    saved = (folder.root / path).read_text("utf-8")
    assert f"{site.url}/glazes?id=7" in saved and key not in saved
    site.pages[address] += "<p>It cools overnight.</p>"
    assert refresh(folder, path)["changed"] == [path]
    assert key not in (folder.root / path).read_text("utf-8")


def test_robots_txt_and_retry_after_are_obeyed(folder, site):
    site.pages["/robots.txt"] = "User-agent: *\nDisallow: /fir*g$"
    assert "robots.txt" in refresh(folder, status=1)["kept"][0]["reason"]
    assert [path for path, *_ in site.asked] == ["/robots.txt"]
    site.pages["/robots.txt"] = "User-agent: wiki-build\nCrawl-delay: 7"
    site.once["/firing"] = (429, {"Retry-After": "20"})
    assert refresh(folder)["unchanged"] == [site.path]
    assert [pause for pause in site.slept if pause] == [7, 20]
    site.once["/firing"] = (503, {"Retry-After": "3600"})
    assert "60 minutes" in refresh(folder, status=1)["kept"][0]["reason"]
    site.asked.clear()
    assert (refresh(folder, status=1)["unreachable"], site.asked) == (1, [])


def test_a_schedule_tells_of_a_change_and_once_of_a_dead_page(folder, site):
    def run(gist=()):
        turn = SimpleNamespace(name="web", before=SimpleNamespace(gist=gist))
        return refresh_on_schedule(folder.project, turn)

    folder.configure('[schedules.web]\njob = "refresh"')
    assert folder.project.settings.schedules["web"].cron == "@weekly" and run().news is None
    site.pages["/firing"] += "<p>It cools overnight.</p>"
    assert run().news.text == f"Fetched anew: {site.path}"
    site.pages["/firing"] = (410, {})
    assert "410" in (first := run()).news.text and run(first.gist).news is None
    site.pages["/firing"] = (500, {})
    with pytest.raises(WikiError, match="No page could be fetched"):
        run()
