"""Reading pages and sources in the viewer."""

import re
from urllib.parse import quote

import httpx
from playwright.sync_api import expect

from tests.viewer.steps import PHONE, TIMEOUT, assert_accessible, link, look_for_builds, title


def test_from_the_index_to_a_page_its_source_and_back(visit, site, sample):
    page = visit(site, "#/index", viewport={"width": 1200, "height": 500})
    rows = page.locator(".rows li")
    expect(rows).to_have_count(len(sample.cards()))
    page.get_by_label("Folder").select_option("raw/hardware")
    page.get_by_label("Tag").select_option("radio")
    expect(rows).to_have_text([re.compile("Gateway.*the single receiver")])
    assert_accessible(page)
    link(page, "Gateway").click()
    expect(page.locator("article header")).to_contain_text("entity#hardware#radioUpdated")
    expect(page.locator(".related li").first).to_contain_text(
        re.compile("Uploader “.*The uploader empties it.”")
    )

    link(page, "L35–36").scroll_into_view_if_needed()
    link(page, "L35–36").click()
    lines = (sample.root / "raw/hardware/gateway.md").read_text("utf-8").split("\n")
    expect(page.locator("mark")).to_have_text(lines[34:36])
    expect(page.locator("mark").first).to_be_in_viewport()
    expect(page.locator(".notice")).to_have_count(0)

    page.go_back()
    expect(link(page, "L35–36")).to_be_in_viewport()
    page.go_back()
    expect(page.get_by_label("Tag")).to_have_value("radio")
    expect(rows).to_have_count(1)
    page.goto("/#/page/Gateway?at=sources")
    expect(page.locator(".sources h2")).to_be_in_viewport()
    page.goto("/#/page/concepts/no-such.md")
    expect(title(page)).to_have_text("No such page")


def test_a_chinese_phone(visit, site):
    page = visit(site, locale="zh-CN", color_scheme="dark", **PHONE)
    expect(page.locator(".tabs a")).to_have_text(["索引", "提问", "搜索", "关系图", "管理"])
    views = {
        "": "article .prose a",
        "index": ".rows",
        "page/concepts/台风季准备.md": "article[lang=zh]",
        "page/concepts/packet-format.md": "article[lang=en] pre",
        "page/concepts/gauge-power-budget.md": "article table",
        "source/raw/software/uploader.md": ".lines",
        "search?q=台风": ".hits",
        f"ask?q={quote(TIMEOUT)}": ".answer",
        "graph": "canvas[aria-busy=false]",
    }
    for address, sign in views.items():
        page.goto(f"/#/{address}")
        expect(page.locator(sign).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 390, address
    page.get_by_label("查找页面").fill("台风季准备")
    page.get_by_label("查找页面").fill("")
    page.locator("canvas").tap()
    expect(page.locator(".card")).to_contain_text("台风季准备")
    page.locator("canvas").tap()
    expect(page.locator("article h1")).to_have_text("台风季准备")


def test_a_token_is_asked_for_and_kept(visit, serve, sample):
    token = "a-long-token-for-this-test-alone"
    page = visit(serve(sample.root, token), "#/page/concepts/tide-gauge.md")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("refused")
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(page.locator("article img")).to_have_js_property("naturalWidth", 560)
    page.reload()
    expect(title(page)).to_have_text("Tide gauge")


def test_it_follows_builds(visit, serve, folder):
    page = visit(serve(folder.root), "#/source/raw/kiln.txt?lines=3-3")
    field = page.locator("#address")
    field.fill("half ped")
    field.evaluate("field => field.setSelectionRange(5, 5)")
    folder.write({"kiln.txt": "Kiln\n\nIt fires at cone six.\n"}).build()
    folder.edit("kiln.txt", "six", "ten")
    with page.expect_response("**/view/about"):
        look_for_builds(page)
    # This view would give way to the source, were nobody typing in it.
    page.keyboard.type("ty", delay=300)
    expect(field).to_have_value("half typed")
    field.clear()
    field.blur()
    look_for_builds(page)
    expect(page.locator("mark")).to_have_text("It fires at cone six.")
    expect(page.locator(".notice")).to_contain_text("has changed")
    folder.build()
    look_for_builds(page)
    expect(page.locator(".line").last).to_have_text("It fires at cone ten.")
    expect(page.locator(".notice")).to_have_text(re.compile("^The cited text has changed.*six"))
    expect(page.locator("mark")).to_have_count(0)


BAIT = "<img src=x onerror=window.ran=1>"
SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><script>top.ran=1</script></svg>'
)
SOURCE = f"""---
title: Kiln {BAIT}
tags: ["{BAIT}"]
aliases: ["Oven {BAIT}"]
category: {BAIT}
description: A kiln {BAIT}
---
The kiln fires pots `{BAIT}` as [`{BAIT}`](tea.md) says. {"long" * 60}

![drawing](drawing.svg) ![remote](https://example.invalid/a.png)
"""
# The build cleans the HTML of sources, but leaves a page that a person put in the wiki as it is.
OWN_PAGE = f"""# Own

<script>window.ran=1</script><style>body {{ display: none }}</style>
<div class="toast" id="query" style="position:fixed;inset:0">Cover</div></div></article></main>

{BAIT} <a href="javascript:window.ran=1">Run</a> <iframe src="https://example.invalid"></iframe>
"""


def test_hostile_html_stays_text(visit, serve, folder):
    name = f"{BAIT}.md"
    folder.write({name: SOURCE, "tea.md": "# Tea\n\nTea is brewed in pots.\n", "drawing.svg": SVG})
    folder.file("concepts").mkdir(parents=True)
    folder.file("concepts/own.md").write_text(OWN_PAGE, "utf-8")
    folder.build()
    kiln = next(path for path, card in folder.cards().items() if card["title"].startswith("Kiln"))
    url = serve(folder.root)
    # Without the policy, which is only the second defence.
    page = visit(url, bypass_csp=True, **PHONE)

    def assert_harmless():
        assert page.evaluate("window.ran") is None
        assert not page.locator("main :is([onerror], [src=x], script, style, iframe)").count()
        assert page.evaluate("document.documentElement.scrollWidth") == 390

    views = {
        "index": ".rows",
        "page/Tea": ".related",
        f"source/raw/{quote(name)}": ".source h1",
        "search?q=kiln": ".hits",
        "ask?q=Which kiln fires pots?": ".answer",
        "graph": ".legend",
        f"page/{quote(BAIT)}": ".empty",
        f"page/{quote(kiln)}": "article header",
    }
    for address, place in views.items():
        page.goto(f"/#/{address}")
        expect(page.locator(place, has_text=BAIT).first).to_be_visible()
        assert_harmless()
    expect(page.locator("article img")).to_have_js_property("naturalWidth", 9)
    expect(link(page, re.compile("remote"))).to_have_attribute("target", "_blank")

    page.goto("/#/page/concepts/own.md")
    page.get_by_text("Run", exact=True).click()
    assert page.get_by_text("Cover").evaluate("cover => cover.attributes.length") == 0
    assert_harmless()

    image = httpx.get(f"{url}/api/view/image?path=raw/drawing.svg", trust_env=False)
    assert image.headers["content-security-policy"].startswith("sandbox; default-src 'none'")
    shell = httpx.get(url, trust_env=False).headers["content-security-policy"]
    assert "default-src 'none'; script-src 'self'; style-src 'self';" in shell
    assert httpx.get(f"{url}/viewer/..%2Froutes.py", trust_env=False).status_code == 404
