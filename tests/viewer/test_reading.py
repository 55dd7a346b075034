"""What authors wrote, where citations lead, and keeping the reader's place."""

import base64
import re

import httpx
from PIL import Image
from playwright.sync_api import expect

from serve import Scope, Wiki
from serve.tokens import Tokens
from tests.notes import note
from tests.pdfs import Sheet, pdf_of
from tests.viewer.steps import PHONE, ask, assert_accessible, link, look_for_builds, title
from wiki_build.learning.requests import Cited

MARKUP = r"""# Kiln

It takes $Q = m c \Delta T$. See the [cache L2](tea.md), [the fees](rules.pdf#page=2) and [a scan](scan.pdf#page=1).

\[
\begin{aligned} a &= b \\ c &= d + e \end{aligned}
\]

- [x] Load it
- [ ] Fire it

> [!warning]
> The door is hot.

> [!tip]- Cooling
> Open the vent.

<details>
<summary>The log</summary>

<div class="gas">

Cone six was reached at noon.

</div>

</details>

It is swept on Fridays.

```mermaid
flowchart LR
  A[装窑] --> B[Fire]
```

```python
def fire(): pass
```
"""
TEA = note("Tea", "Tea is brewed in pots.")
FEES = "A berth costs nine crowns a night."


def test_markup_citations_and_originals(visit, serve, folder):
    first = Sheet().heading("Harbour Rules", size=20).paragraph("Boats enter from the south.")
    rules = pdf_of(first, Sheet().heading("Mooring fees").paragraph(FEES))
    files = {"kiln.md": MARKUP, "tea.md": TEA, "rules.pdf": rules, "scan.pdf": pdf_of(Sheet())}
    Image.new("L", (40, 40), "white").save(folder.root / "raw/receipt.png")
    files[".wikiignore"] = "!receipt.png\n"
    folder.write(files | {"own.html": "<h1>Own</h1><p>It is ours.</p><p hidden>Secret</p>"}).build()
    url = serve(folder.root, owner := "a-long-token-for-this-test-alone")

    def enter(token, address, **options):
        page = visit(url, address, **options)
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        return page

    page = enter(owner, "")
    expect(title(page)).to_have_text("Overview")
    link(page, "Kiln").click()
    expect(page.locator("p > math")).to_have_text([re.compile("𝑄|Q"), re.compile("=.*=")])
    expect(page.locator("mtd").first).to_have_css("text-align", "right")
    expect(page.locator("li:has(.done), li:has(.task)")).to_have_text(["☑ Load it", "☐ Fire it"])
    expect(page.locator("[data-callout=warning]")).to_have_text("WarningThe door is hot.")
    expect(page.locator("pre .keyword").first).to_have_text("def")
    drawing = page.locator(".diagram img")
    assert drawing.evaluate("image => image.naturalWidth") > 150
    assert "装窑" in base64.b64decode(drawing.get_attribute("src").partition(",")[2]).decode()
    expect(page.get_by_text("It is swept on Fridays.")).to_be_visible()
    for summary, words in (("Cooling", "Open the vent."), ("The log", "Cone six was reached")):
        expect(page.get_by_text(words)).to_be_hidden()
        page.locator("summary", has_text=summary).press("Enter")
        expect(page.get_by_text(words)).to_be_visible()
    expect(link(page, "cache L2")).to_have_attribute("href", "#/page/concepts/tea.md")

    card = page.locator(".quote-card")
    link(page, "L9–10").focus()
    expect(card.locator("li")).to_have_text(["☑ Load it", "☐ Fire it"])
    assert_accessible(page)
    page.keyboard.press("Escape")
    expect(card).to_have_count(0)
    link(page, "L29").hover()
    expect(card).to_contain_text("It is swept on Fridays.")

    link(page, "Ask").click()
    ask(page, "What does the kiln take?")
    expect(page.locator(".citations math").first).to_have_attribute("alttext", r"Q = m c \Delta T")
    assert "$" not in page.locator(".outcome").inner_text()
    page.goto("/#/search?q=load")
    expect(page.locator(".hits .prose li")).to_have_text(["☑ Load it", "☐ Fire it"])
    expect(page.locator(".hits .prose mark")).to_have_text("Load")
    link(page, "Kiln").click()
    page.locator("summary", has_text="Cooling").click()

    for name, label in (("a scan", "Page 1 of 1"), ("the fees", "Page 2 of 2")):
        link(page, name).click()
        expect(page.get_by_alt_text(label)).to_have_js_property("naturalHeight", 2200)
        page.go_back()
        expect(page.get_by_text("Open the vent.")).to_be_visible()
    page.goto("/#/page/Harbour Rules")
    link(page, re.compile(r"^p\. 2")).click()
    expect(page.get_by_alt_text("Page 2 of 2")).to_be_visible()
    expect(page.locator(".original .prose")).to_have_text(FEES)
    assert_accessible(page)
    with page.expect_download() as download:
        page.get_by_label("Download the original").click()
    assert download.value.path().read_bytes() == rules

    # It reaches every folder and may write, and is still not the owner's.
    token, _ = Tokens(folder.root).add("colleague", Scope())
    page = enter(token, "#/page/Harbour Rules", color_scheme="dark", **PHONE)
    chip = link(page, re.compile(r"^p\. 2"))
    box = chip.bounding_box()
    assert box["width"] >= 44
    page.touchscreen.tap(box["x"] + 20, box["y"] + box["height"] / 2 + 21)
    expect(page.locator(".quote-card")).to_contain_text(FEES)
    page.locator(".quote-card a").tap()
    expect(page.locator("mark")).to_have_text(FEES)
    expect(page.locator(".source header :is(button, a)")).to_have_count(0)
    assert_accessible(page)

    def original(key, route="original", **query):
        headers = {"Authorization": f"Bearer {key}"}
        return httpx.get(f"{url}/api/view/{route}", params=query, headers=headers, trust_env=False)

    assert original(token, path="raw/own.html").status_code == 403
    assert original(token, path="raw/rules.pdf", page=1).status_code == 403
    scans = [original(key, "image", path="raw/./receipt.png") for key in (token, owner)]
    assert [scan.status_code for scan in scans] == [403, 200]
    assert original(owner, path="wiki.toml").status_code == 404
    assert original(owner, path="raw/own.html", page=1).status_code == 400
    html = original(owner, path="raw/own.html")
    assert "Secret" in html.text and html.headers["content-type"] == "application/octet-stream"
    assert html.headers["content-security-policy"].startswith("sandbox;")


def test_the_place_outlasts_builds_reloads_and_a_new_name(visit, serve, folder):
    steps = [f"Step {n} of the firing takes {n + 10} minutes." for n in range(30)]
    sought = "The damper is closed at cone six, and stays closed until the kiln has cooled to 90"
    fold = "> [!tip]- Cooling\n> Open the vent."
    folder.write({"kiln.md": note("Kiln", "\n\n".join([*steps[:22], fold, sought, *steps[22:]]))})
    folder.build()
    url = serve(folder.root)
    page = visit(url, "#/search?q=damper", viewport={"width": 1200, "height": 500})
    hit = Wiki(folder.root).search("damper")[0]
    on_page, in_source = page.evaluate(
        "hit => import('./viewer/addresses.js').then(m => [m.passageAddress(hit), m.citedAddress(hit)])",
        {"page": hit.path, "source": hit.source, "lines": hit.lines, "quote": hit.quote},
    )
    page.locator(".hits a").first.click()
    marked = page.locator(".sought")
    expect(marked).to_have_text([re.compile(sought)])
    expect(marked).to_be_in_viewport()
    page.get_by_text("Cooling").click()
    page.mouse.move(0, 0)
    top = marked.bounding_box()["y"]

    def assert_in_place():
        expect(page.get_by_text("Open the vent.")).to_be_visible()
        expect(marked).to_have_text([re.compile(sought)])
        assert abs(marked.bounding_box()["y"] - top) < 2

    table = "| cone | °C |\n|---|---|\n" + "".join(f"| {n} | {n}00 |\n" for n in range(8))
    folder.edit("kiln.md", "# Kiln\n\n", f"# Gas kiln\n\nCones are read by eye.\n\n{table}\n")
    folder.build()
    look_for_builds(page)
    expect(title(page)).to_have_text("Gas kiln")
    expect(page).to_have_url(re.compile("gas-kiln.md"))
    assert_in_place()
    expect(page.locator("summary", has_text="Cooling")).to_be_focused()
    page.reload()
    assert_in_place()
    page.goto(f"/{in_source}")
    expect(page.locator("mark")).to_have_text(sought)
    page.go_back()
    assert_in_place()

    # A chip has only lines, and its words are noted when it is opened.
    marked.get_by_role("link").click()
    expect(page.locator("mark")).to_have_text(sought)
    folder.edit("kiln.md", "Cones are", "It is blue.\n\nCones are")
    folder.build()
    look_for_builds(page)
    expect(page.locator(".line", has_text="It is blue.")).to_have_count(1)
    expect(page.locator("mark")).to_have_text(sought)
    expect(page.locator("mark")).to_be_in_viewport()
    (folder.root / "raw/kiln.md").rename(folder.root / "raw/oven.md")
    folder.build()
    look_for_builds(page)
    expect(title(page)).to_have_text("raw/oven.md")
    expect(page.locator("mark")).to_have_text(sought)
    page.goto(f"/{on_page}")
    expect(marked).to_have_text([re.compile(sought)])
    (folder.root / "raw/oven.md").rename(folder.root / "raw/kiln.md")
    folder.edit("kiln.md", "cooled to 90", "cooled to 900")
    folder.build()
    look_for_builds(page)
    for address in (page.url, f"/{in_source}", f"/{on_page}"):
        page.goto(address)
        expect(page.locator(".notice")).to_contain_text("The cited text has changed")
        expect(page.locator("mark, .sought")).to_have_count(0)


def test_a_model_s_page_with_a_dispute_an_inference_and_a_stale_answer(visit, serve, written):
    shop = "The shop opens at 8 on weekdays.\n\nIt sells clay by the sack.\n\nIt has a blue door."
    other = note("Shop", "The shop opens at 10 on weekdays.")
    written.write({"a.md": note("Shop", shop), "b.md": other}).build()
    wiki, (clay, door) = Wiki(written.root), (Cited("raw/a.md", (n, n)) for n in (5, 7))
    said = "So a potter could stock up there. [1]\n\nIt has a blue door. [2]"
    wiki.file_answer("Is it of use?", said, (clay, door), page="concepts/shop.md")
    written.edit("a.md", "blue", "green")
    written.build()

    page = visit(serve(written.root), "#/page/concepts/shop.md?source=raw/b.md&lines=3-3")
    sides = page.locator("[data-callout=warning]", has_text="The sources disagree").locator("li")
    expect(sides).to_have_count(2)
    expect(page.locator(".sought")).to_have_text([re.compile("opens at 10")])
    expect(page.locator(".inference .badge")).to_have_text("Inference")
    expect(page.locator(".prose .notice")).to_contain_text("Stale")
    sides.filter(has_text="at 8").get_by_role("link").hover()
    expect(page.locator(".quote-card")).to_have_text("The shop opens at 8 on weekdays. raw/a.md L3")
    assert_accessible(page)
