"""`wiki export site`: its files, what they must not hold, and reading it in a browser."""

import base64
import io
import re
import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import lxml.html
import pytest
from PIL import Image
from playwright.sync_api import expect

from serve import Wiki
from tests import canaries
from tests.conftest import Folder
from tests.notes import note
from tests.viewer.steps import PHONE, assert_accessible, link, title
from wiki_build.learning.exports.refreshing import refresh_bundles
from wiki_build.learning.requests import Cited

KILN = """\
# Kiln <b> & "oven"

The kiln is fired to 1200 degrees, as [the glaze](glaze.md#mixing) and [nothing](glaze.md#gone) need.

![The kiln](kiln.png) ![A plan](plan.svg) ![Lost](lost.png) ![Far](https://example.org/far.png)

## Query

Its wifi password: Zq7vT9kA47xx

<!-- zqxcomment -->

Cooling takes two days. The heat is $E = mc^2$, and `</script><script>alert(1)</script>` is text.

```mermaid
graph LR; Clay --> Pot
```

## Related

A page has this heading again at its end.
"""
GLAZE = "# Glaze\n\nA glaze is glass.\n\n## Mixing\n\n" + "".join(
    f"Bucket {n} is stirred by hand.\n\n" for n in range(40)
)
POTTERY = {
    "open/kiln.md": KILN,
    "open/glaze.md": f"{GLAZE}The scales are calibrated weekly.\n",
    "open/tea.md": note("茶歇", "工作室下午三点供应绿茶，杯子放在窑边的架子上。"),
    "open/plan.svg": canaries.SVG.format("plan"),
    "office/rent.md": note(
        "Rent", "The rent is paid to a walrus, for [the kiln](../open/kiln.md)."
    ),
}


@pytest.fixture(scope="module")
def pottery(tmp_path_factory):
    picture = io.BytesIO()
    Image.new("RGB", (40, 20), "brown").save(picture, "PNG")
    made = Folder(tmp_path_factory.mktemp("site") / "pottery")
    made.write(POTTERY | {"open/kiln.png": picture.getvalue()}).build()
    made.file("search.md").write_text(note("Search", "We search for [[Glaze]] by hand."))
    made.build()
    made.json("export", "site")
    return made


@pytest.fixture
def own(pottery, tmp_path):
    return Folder(shutil.copytree(pottery.root, tmp_path / "pottery"))


def everything(site):
    """The names and the text of all its files, with the images that stand in them."""
    files = sorted(file for file in site.rglob("*") if file.is_file())
    text = "\n".join(f"{f.relative_to(site)}\n{f.read_text('utf-8', 'replace')}" for f in files)
    images = map(base64.b64decode, re.findall(r";base64,([\w+/=]+)", text))
    return text + "".join(image.decode(errors="replace") for image in images)


def broken_links(site):
    """Also what a page would load from elsewhere, and ids that it has twice."""
    trees = {f: lxml.html.fromstring(f.read_text("utf-8")) for f in site.resolve().rglob("*.html")}
    ids, broken = {file: tree.xpath("//@id") for file, tree in trees.items()}, []
    assert trees
    for file, tree in trees.items():
        broken += [(file.name, "ids")] * (len(ids[file]) != len(set(ids[file])))
        broken += [(file.name, "image")] * len(tree.xpath("//img[not(@src)]"))
        for element, _, address, _ in tree.iterlinks():
            url = urlsplit(address)
            if url.scheme == "data" or (url.scheme and element.tag == "a"):
                continue
            target = (file.parent / unquote(url.path)).resolve()
            is_inside = not url.netloc and target.is_relative_to(site.resolve())
            has_place = not url.fragment or unquote(url.fragment) in ids.get(target, ())
            if not (is_inside and target.is_file() and has_place):
                broken.append((file.name, address))
    return broken


@contextmanager
def hosting(folder):
    class Files(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_each_page_and_hub_is_a_file_and_no_link_is_broken(sample, pottery, tmp_path):
    assert sample.json("export", "site", "--to", str(tmp_path))["warnings"] == []
    site, hubs = tmp_path / "wiki-site", [p for p in sample.wiki_files() if p.startswith("topics/")]
    assert hubs and all((site / p).with_suffix(".html").is_file() for p in (*sample.cards(), *hubs))
    assert "<h1>Overview</h1>" in (site / "index.html").read_text("utf-8")
    assert broken_links(site) == broken_links(pottery.root / "wiki-site") == []
    assert str(sample.root) not in everything(site)
    text = everything(pottery.root / "wiki-site")
    assert "‹masked›" in text and "Zq7vT9" not in text and "zqxcomment" not in text
    assert [file.suffix for file in (pottery.root / "wiki-site/images").iterdir()] == [".png"]


def test_nothing_hidden_and_nothing_asked_is_in_its_files(folder):
    canaries.build(folder)
    question = "Which zqnasked pier has the fuel depot?"
    Wiki(folder.root).file_answer(question, "So it is. [1]", [canaries.BUILT], page=canaries.FERRY, build=False)  # fmt: skip
    cited = [Cited("raw/team/kiln.md", (3, 3))]
    Wiki(folder.root).file_answer("What zqnfuel is burnt?", "Propane. [1]", cited, title="Zqnfuel", build=False)  # fmt: skip
    folder.build()
    assert "zqnasked" in folder.text(canaries.FERRY) and "Zqnfuel" in folder.titles()
    site = folder.root / "wiki-site"

    folder.json("export", "site", "--whole-sources")
    text = everything(site).lower()
    asked = ("zqnasked", "zqnfuel", "zqngap", "zqnvote", "zqncomment", "zqxfiled", "for the record")
    assert "zqxtext" in text and "zqxroster" in text and broken_links(site) == []
    assert [words for words in (*asked, "notes/answers") if words in text] == []

    # A later export keeps the folders.
    for options in (("--folder", canaries.TEAM), ("--whole-sources",)):
        assert "of the sources in raw/team." in folder.run("export", "site", *options).stdout
        text = everything(site)
        assert "Quillon" in text and "The purser sells" in text and broken_links(site) == []
        assert canaries.CANARY.findall(text) == [] and "team-private" not in text
    assert "only for a site" in folder.json("export", "--folder", "raw", status=2)["error"]
    assert "raw/team?" in folder.json("export", "site", "--folder", "raw/taem", status=2)["error"]


def test_a_source_gives_only_its_cited_lines_unless_more_is_asked_for(written):
    lines = ["The kiln is fired to 1200 degrees.", "The kiln has a zqxstruck lid.", "The kiln cools for two days."]  # fmt: skip
    written.use().write({"kiln.md": note("Kiln", "\n\n".join(lines))})
    written.write({"fares.csv": "ticket,password\nsingle,Zq7vT9kA47xx\n"}).build()
    path = next(path for path, card in written.cards().items() if card["title"] == "Kiln")
    struck = re.search(r"The kiln has a zqxstruck lid\.<sup>.*?</sup>", written.body(path))[0]
    written.type(path, struck, "")
    written.build()
    site = written.root / "wiki-site"
    written.json("export", "site")
    assert lines[2] in (site / "sources/kiln.html").read_text("utf-8")
    assert "zqxstruck" not in everything(site) and broken_links(site) == []
    written.json("export", "site", "--whole-sources")
    assert lines[1] in (site / "sources/kiln.html").read_text("utf-8")
    assert "single" in everything(site) and "Zq7vT9" not in everything(site)


def test_builds_skip_it_and_a_later_export_removes_only_its_own_files(own):
    site = own.root / "wiki-site"
    own.json("export", "site", "--to", str(own.root / "raw"))
    (site / "CNAME").write_text("pots.example.org")
    assert own.json("export", "site")["exported"][0]["written"] == []
    own.edit("office/rent.md", "# Rent", "---\nprivate: true\n---\n# Rent")
    refresh_bundles(own.project, report := own.build())
    warnings = {warning.path: warning.reason for warning in report.warnings}
    assert all(
        "still has raw/office/rent.md" in warnings[p] for p in ("wiki-site", "raw/wiki-site")
    )
    assert len(own.cards()) == 4
    own.json("export", "site")
    assert "walrus" not in everything(site) and (site / "CNAME").exists()
    assert not list(site.rglob("rent.*")) and broken_links(site) == []
    (site / "index.html").write_text("Mine.")
    assert "has been edited" in own.json("export", "site", status=2)["error"]


def test_forgetting_rewrites_each_site_as_it_was_exported(own, tmp_path):
    own.json(
        "export", "site", "--to", str(own.root / "a"), "--folder", "raw/open", "--name", "Pots"
    )
    # As in a clone, nothing says where these two lie.
    own.project.bundles_file.unlink()
    own.json("export", "site", "--to", str(tmp_path / "far"))
    report = own.json("forget", "raw/open/tea.md")
    assert report["sites"] == ["a/wiki-site", "wiki-site"]
    assert [warning["path"] for warning in report["warnings"] if "site" in warning["path"]] == [
        str(tmp_path / "far/wiki-site")
    ]
    whole, limited = everything(own.root / "wiki-site"), everything(own.root / "a/wiki-site")
    assert "茶" not in whole + limited and "walrus" in whole
    assert "walrus" not in limited and "· Pots</title>" in limited
    own.json("export", "site", "--to", str(own.root / "b"), "--folder", "raw/office")
    own.json("forget", "raw/office/rent.md")
    emptied = own.root / "b/wiki-site"
    assert "walrus" not in everything(emptied) and broken_links(emptied) == []


def test_a_reader_browses_searches_and_follows_citations_in_a_hosts_subfolder(pottery, visit):
    with hosting(pottery.root.parent) as url:
        page = visit(url, "pottery/wiki-site/")
        expect(title(page)).to_have_text("Overview")
        expect(page.locator(".tabs a")).to_have_text(["Index", "Search", "Graph"])
        link(page, "Index").click()
        page.locator("#narrow").fill("oven")
        expect(page.locator(".rows li")).to_have_count(1)
        page.locator(".rows .title").click()
        expect(page.locator(".outline")).to_contain_text("Query")
        expect(page.locator("article math")).to_be_visible()
        expect(page.locator("article")).to_contain_text("</script><script>alert(1)</script>")
        page.wait_for_load_state()
        assert page.evaluate("[...document.images].map((i) => i.naturalWidth > 0)") == [True] * 4

        chip = page.locator("p:has-text('Cooling') .cite")
        chip.focus()
        expect(page.locator(".quote-card")).to_contain_text("Cooling takes two days.")
        assert_accessible(page)
        page.keyboard.press("Enter")
        expect(title(page)).to_have_text("raw/open/kiln.md")
        expect(page.locator(".line.sought")).to_contain_text("Cooling takes two days.")
        assert_accessible(page)
        page.go_back()

        expect(chip).to_be_visible()
        page.keyboard.press("/")
        for query, titles in {"茶": "茶歇", "xqzvwk": "", "哪里供应绿茶": "茶歇", "walr": "Rent", "calibrating": "Glaze"}.items():  # fmt: skip
            page.locator("#query").fill(query)
            expect(page.locator(".hits .title")).to_have_text(titles.split())
        page.locator(".hits .title").click()
        expect(page.locator(".sought")).to_contain_text("calibrated weekly")
        expect(page.locator(".sought")).to_be_in_viewport()

        link(page, "Show in the graph").click()
        page.locator("#find").fill("oven")
        page.locator(".card .title").click()
        expect(page).to_have_url(re.compile(r"/pottery/wiki-site/\w+/kiln[\w-]*\.html$"))
        # Before its host goes, from which it may still be loading.
        page.close()


def test_it_reads_without_scripts_and_searches_from_a_disk_in_chinese(pottery, visit):
    url = pottery.root.as_uri()
    page = visit(url, (pottery.root / "wiki-site/index.html").as_posix()[1:], java_script_enabled=False)  # fmt: skip
    link(page, "Index").click()
    link(page, "Rent").click()
    link(page, "the kiln").click()
    expect(page.locator("article math")).to_be_visible()
    page.locator("p:has-text('Cooling') .cite").click()
    expect(page.locator(".line:has(:target)")).to_contain_text("Cooling takes two days.")

    page = visit(url, (pottery.root / "wiki-site/index.html").as_posix()[1:], locale="zh-CN", **PHONE)  # fmt: skip
    link(page, "搜索").click()
    page.locator("#query").fill("绿茶")
    page.locator(".hits .title").click()
    expect(title(page)).to_have_text("茶歇")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
