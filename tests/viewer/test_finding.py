"""Search, the index and the graph in the viewer."""

import re

from playwright.sync_api import expect

from tests.viewer.steps import GATEWAY, PHONE, UPLOADER, assert_accessible, link, title

# Whether the first marked word is within the lines that its paragraph shows.
_IS_SHOWN = """p => p.querySelector("mark").getBoundingClientRect().bottom
    <= p.getBoundingClientRect().bottom"""


def middle_of(canvas):
    box = canvas.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_search_corrects_sets_apart_and_opens_at_the_passage(visit, site):
    page = visit(site, "#/search", **PHONE)
    for typed, meant in (("batery", "battery"), ("timout", "timeout"), ("calib", "calibrat")):
        page.locator("#query").fill(typed)
        expect(page.locator(".corrected")).to_contain_text(f"Showing results for “{meant}")
        expect(page.locator(".hits mark").first).to_contain_text(meant, ignore_case=True)
    page.locator("#query").fill("xqzvwk")
    expect(page.locator(".results h2")).to_have_text("Nothing found")

    page.locator("#query").fill("moisture")
    holding = page.locator(".hits:not(.near) li")
    expect(holding).to_have_text([re.compile("bag of desiccant")])
    assert holding.locator("p").evaluate(_IS_SHOWN)
    expect(page.locator(".near li").first).to_be_visible()
    expect(page.locator(".near mark")).to_have_count(0)
    assert_accessible(page)
    page.locator("#query").fill("desiccant")
    expect(holding.locator("mark")).to_have_text(["desiccant"] * 2)
    holding.filter(has_text="50 g").locator(".title").click()
    expect(page.locator(".sought", has_text="desiccant")).to_be_in_viewport()
    page.go_back()
    page.get_by_label("Type").select_option("decision")
    page.locator("#query").fill('"desiccant"')
    expect(page.locator(".empty")).to_contain_text("Only pages with type “decision”")


def test_the_index_opens_with_the_overview_and_grows_as_it_is_scrolled(visit, site, sample):
    page = visit(site, "#/index", **PHONE)
    expect(page.locator(".rows .title").nth(0)).to_have_text("Overview")
    expect(page.locator(".rows .title").nth(1)).to_have_text("Tidewatch")
    assert_accessible(page)
    page.goto("/#/index?category=现场")
    expect(page.locator(".side [aria-current]", has_text="现场")).to_be_in_viewport(ratio=0.95)

    card = sample.cards()[GATEWAY] | {"depth": 0}
    pages = [card | {"title": f"Page {number}"} for number in range(300)]
    page.route("**/contents", lambda route: route.fulfill(json={"name": "", "pages": pages}))
    page.goto("/viewer/icon.svg")
    page.goto("/#/index")
    rows = page.locator(".rows li")
    expect(rows).to_have_count(200)
    link(page, "Page 199").focus()
    expect(rows).to_have_count(300)
    expect(link(page, "Page 199")).to_be_focused()
    page.get_by_label("Filter pages").fill("page 299")
    expect(page.locator(".rows .title")).to_have_text(["Page 299"])


def test_the_graph_by_mouse_and_by_keys(visit, site, sample):
    page = visit(site, f"#/graph/{UPLOADER}")
    canvas, card, finder = page.locator("canvas"), page.locator(".card"), page.locator("#find")
    expect(title(page)).to_have_text("Uploader")
    expect(page.locator(".legend")).not_to_contain_text("现场")
    link(page, "Whole wiki").click()
    expect(page.locator(".legend")).to_contain_text("现场")
    page.get_by_label("Colour").select_option("type")
    expect(page.locator(".legend button")).to_have_text(["concept", "decision", "entity"])
    expect(canvas).to_have_attribute("aria-busy", "false")

    # Finding a page puts it in the middle.
    finder.fill("gateway")
    finder.fill("")
    x, y = middle_of(canvas)
    page.mouse.move(x + 100, y + 100)
    page.mouse.down()
    page.mouse.move(x + 180, y + 140)
    page.mouse.up()
    page.mouse.move(x + 80, y + 40)
    expect(card).to_contain_text("the single receiver")
    card.get_by_text("Neighbourhood").hover()
    expect(card).to_contain_text("the single receiver")
    assert_accessible(page)
    page.mouse.click(x + 80, y + 40)
    expect(page.locator("article h1")).to_have_text("Gateway")

    page.go_back()
    finder.fill("no such page")
    expect(card).to_have_text("No page matches")
    named = sample.cards()[GATEWAY]["aliases"]
    finder.fill(next(alias for alias in named if "gateway" not in alias.lower()))
    finder.press("Enter")
    expect(card.get_by_role("link", name="Gateway")).to_be_focused()
    # On its label, and well clear of the dot.
    page.mouse.click(x + 20, y + 19)
    expect(page.locator("article h1")).to_have_text("Gateway")

    page.go_back()
    visited = []
    for key in ("ArrowRight", "ArrowRight", "ArrowLeft"):
        canvas.press(key)
        visited.append(card.locator(".title").inner_text())
    assert len(set(visited)) > 1
    canvas.press("Enter")
    expect(page.locator("article h1")).to_have_text(visited[-1])


def test_many_categories_and_a_low_dot_on_a_phone(visit, site, sample):
    card = sample.cards()[GATEWAY]
    pages = [card | {"title": f"Page {n}", "category": f"Group {n}"} for n in range(16)]
    page = visit(site, "viewer/icon.svg", **PHONE)
    page.route("**/api/graph", lambda route: route.fulfill(json={"pages": pages, "links": []}))
    page.goto("/#/graph")
    canvas = page.locator("canvas")
    expect(canvas).to_have_attribute("aria-busy", "false")
    look = """keys => keys.map(key => getComputedStyle(key, "::before"))
        .map(s => [s.backgroundColor, s.borderRadius, s.clipPath].join())"""
    assert len(set(page.locator(".legend button").evaluate_all(look))) == 16

    page.locator("#find").fill("page 7")
    page.locator("#find").fill("")
    for _ in range(3):
        canvas.press("Shift+ArrowUp")
    x, y = middle_of(canvas)
    page.touchscreen.tap(x, y + 180)
    expect(page.locator(".card .title")).to_have_text("Page 7")
    assert page.url.endswith("#/graph")
    page.touchscreen.tap(x, y + 180)
    expect(page.locator("article h1")).to_have_text("Gateway")
