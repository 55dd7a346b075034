"""Asking, searching, the index and the graph in the viewer."""

import json
import re
import threading
from dataclasses import replace

from playwright.sync_api import expect

from serve import Scope, Wiki
from serve.local import build_here
from serve.tokens import Tokens
from tests.notes import KILN, TEA
from tests.viewer.steps import GATEWAY, PHONE, TIMEOUT, UPLOADER, ask, link, title
from wiki_build.answering.results import Answer, Citation, Disagreement, Step, Turn
from wiki_build.errors import WikiError
from wiki_build.learning.requests import Cited


class Scripted(Wiki):
    """Takes two steps, and answers only when the test lets it."""

    def __init__(self, root, answer, steps):
        super().__init__(root)
        self.reply, self.steps, self.asked, self.may_end = answer, steps, [], threading.Event()

    def health(self):
        return replace(super().health(), policy="model")

    def answer(self, question, on_step=None):
        self.asked.append(question)
        if question.question == "Fail":
            raise WikiError("The model is down.")
        for step in self.steps:
            on_step(step)
        assert self.may_end.wait(60)
        return self.reply


QUOTED = """\
§ Kiln › Do not:
- open it hot
  1. **Wait a day.**
- pass **kwargs or 2 ** 3 [1]

§ Kiln › Cones
| Cone | Heat |
| --- | --- |
| 6 | a \\| b |
[2]"""


def test_quotes_keep_their_shape_and_an_unsure_answer_looks_unsure(visit, serve, sample):
    cited = [Citation("raw/a.md", (1, 1), "q", "", status=s) for s in ("", "superseded")]
    wiki = Scripted(sample.root, Answer(True, QUOTED, cited, [], [], confidence="high"), [])
    wiki.may_end.set()
    page = visit(serve(wiki), "#/ask")
    ask(page, "May I open it?")
    expect(page.locator(".answer .context")).to_have_text(["Kiln › Do not:", "Kiln › Cones"])
    expect(page.locator(".answer mark")).to_have_text(["Wait a day."])
    expect(page.locator(".answer ul > li > ol > li")).to_have_text(["Wait a day."])
    expect(page.locator(".answer ul > li").last).to_have_text("pass **kwargs or 2 ** 3 1")
    expect(page.locator(".answer :is(th, td)")).to_have_text(["Cone", "Heat", "6", "a | b"])
    expect(page.locator(".citations .state")).to_have_text(["superseded"])

    wiki.reply = replace(wiki.reply, found=False, confidence="low")
    ask(page, "And tomorrow?")
    expect(page.locator(".answer.unsure h3")).to_have_text("No clear answer")
    expect(page.locator(".answer.unsure .context")).to_have_count(2)
    expect(page.locator(".answer.unsure mark")).to_have_count(0)


def test_a_search_shows_its_correction(visit, site):
    page = visit(site, "#/search?q=batery")
    expect(page.locator(".corrected")).to_have_text("Showing results for “battery”.")
    expect(page.locator(".hits mark").first).to_have_text("battery", ignore_case=True)


def test_a_long_index_grows_as_it_is_scrolled(visit, site, sample):
    card = sample.cards()[GATEWAY] | {"depth": 0}
    pages = [card | {"title": f"Page {number}"} for number in range(300)]
    page = visit(site, "viewer/icon.svg")
    page.route("**/contents", lambda route: route.fulfill(json={"name": "", "pages": pages}))
    page.goto("/")
    expect(page.locator(".rows li")).to_have_count(200)
    page.keyboard.press("End")
    expect(page.locator(".rows li")).to_have_count(300)
    page.get_by_label("Filter pages").fill("page 299")
    expect(page.locator(".rows .title")).to_have_text(["Page 299"])


def test_search_and_a_real_answer(visit, site):
    page = visit(site, "#/search")
    page.locator("#query").fill(TIMEOUT)
    expect(page.locator(".hits li", has_text="20 seconds").locator("mark").first).to_be_visible()
    link(page, "Ask this instead").click()
    expect(page.locator(".walk")).to_contain_text("Uploader")
    expect(page.locator(".answer:not(.not-found) mark")).to_contain_text("20 seconds")
    page.locator(".answer a.mark").first.click()
    expect(page.locator(".line mark", has_text="20 seconds")).to_be_in_viewport()
    page.go_back()
    expect(page.locator(".answer")).to_contain_text("20 seconds")


def test_the_walk_is_shown_before_its_answer(visit, serve, sample):
    source, history = "raw/hardware/gateway.md", (Turn("Why?", "So.", (GATEWAY,)),)
    citations = [
        Citation(source, (9, 10), "The gateway", GATEWAY, "changed"),
        Citation(source, (40, 41), "A healthy gateway", "", "moved"),
    ]
    text = "Read a[1] or [2] first. [1][2]\n\n```\nb = [1]\n\nc [2]\n```\n[2]\n\nEnd with a[1]"
    text += "\n\nThe sources disagree: the mast [1][2]"
    doubts = [Disagreement("the mast", (1, 2))], ["Explorer 3 failed."]
    steps = [
        Step("search", UPLOADER, "a hit", "Uploader", explorer=2),
        Step("navigate", GATEWAY, "it runs there", "Gateway", UPLOADER, 1),
    ]
    reply = Answer(True, text, citations, [], steps, *doubts, history=history)
    wiki = Scripted(sample.root, reply, steps)
    page = visit(serve(wiki), "#/ask?q=Why%3F")

    # A link alone, which any site could make, spends nothing.
    expect(page.locator("#question")).to_have_value("Why?")
    assert not wiki.asked
    page.get_by_label("Explorers").select_option("3")
    page.get_by_label("Verify").check()
    page.get_by_label("Without the model").check()
    page.get_by_label("Type").select_option("entity")
    page.get_by_role("button", name="Ask").click()
    lanes = ["Explorer 1.*Gateway.*Link from Uploader.*it runs there", "Explorer 2.*Uploader"]
    expect(page.locator(".lane")).to_have_text(list(map(re.compile, lanes)))
    expect(page.locator(".answer")).to_have_count(0)

    wiki.may_end.set()
    expect(page.locator(".answer a.mark")).to_have_text(["1", "2", "2"])
    assert page.locator(".answer pre").inner_text() == "b = [1]\n\nc [2]"
    expect(page.locator(".state")).to_have_text(["changed in the source", "moved in the source"])
    expect(page.locator(".answer .mark.outdated")).to_have_text(["1"])
    expect(page.locator(".notice")).to_contain_text(["Explorer 3 failed.", "disagree the mast"])
    first = wiki.asked[0]
    assert (first.explorers, first.verify, first.local, first.types) == (3, True, True, ("entity",))
    page.locator(".citations .place").last.click()
    expect(page.locator("mark").first).to_contain_text("A healthy gateway")
    page.go_back()

    ask(page, "And then?")
    expect(page.locator(".answer")).to_have_count(2)
    page.get_by_role("button", name="New question").click()
    ask(page, "Fail")
    expect(page.locator(".turn")).to_have_text([re.compile("The model is down")])
    assert [question.history for question in wiki.asked] == [(), history, ()]


def test_the_graph_can_be_searched_dragged_and_clicked(visit, site):
    page = visit(site, f"#/graph/{UPLOADER}")
    expect(title(page)).to_have_text("Uploader")
    expect(page.locator(".legend")).not_to_contain_text("现场")
    link(page, "Whole wiki").click()
    expect(page.locator(".legend")).to_contain_text("现场")
    page.get_by_label("Colour").select_option("type")
    expect(page.locator(".legend button")).to_have_text(["concept", "decision", "entity"])
    expect(page.locator("canvas")).to_have_attribute("aria-busy", "false")

    # Finding a page puts it in the middle.
    page.get_by_label("Find a page").fill("gateway")
    page.get_by_label("Find a page").fill("")
    box = page.locator("canvas").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x + 100, y + 100)
    page.mouse.down()
    page.mouse.move(x + 180, y + 140)
    page.mouse.up()
    page.mouse.move(x + 80, y + 40)
    expect(page.locator(".card")).to_contain_text("the single receiver")
    page.mouse.click(x + 80, y + 40)
    expect(page.locator("article h1")).to_have_text("Gateway")


def test_voting_and_filing_by_keyboard_and_the_marks_on_pages(visit, serve, folder):
    folder.write({"kiln.md": KILN, "tea.md": TEA}).build()
    may_build = threading.Event()
    wiki = Wiki(folder.root, build=lambda *asked: may_build.wait(60) and build_here(*asked))
    url = serve(wiki)
    page = visit(url, "#/ask?q=What does the kiln burn%3F")
    up, down, file = (page.get_by_role("button", name=n) for n in ("Good", "Bad", "File this"))
    said = page.locator(".reactions")

    down.press("Enter")
    page.keyboard.press("Escape")
    expect(said.locator("form")).to_have_count(0)
    page.keyboard.press("Enter")
    page.keyboard.type("Nowhere\n")
    expect(said).to_contain_text("The feedback was not saved. No page is called Nowhere.")
    page.get_by_label("Which page had it?").fill("Green tea")
    page.keyboard.press("Tab")
    page.keyboard.type("<b>Wrong</b>\n")
    expect(said.locator(".done a")).to_have_text("Green tea")
    expect(down).to_have_attribute("aria-pressed", "true")
    expect(down).to_be_focused()
    up.press("Enter")

    file.press("Enter")
    expect(said).to_contain_text("Filing, and building its page…")
    page.keyboard.press("Enter")
    # The view is drawn anew, as after a build, while the request is under way.
    link(page, "Index").click()
    page.go_back()
    expect(file).to_be_disabled()
    may_build.set()
    expect(said).to_contain_text("Filed on the page: Kiln")
    page.reload()
    expect(up).to_be_disabled()
    said.get_by_role("link", name="Kiln").click()
    expect(page.locator("h3", has_text="What does the kiln burn?")).to_be_visible()
    expect(page.locator("p.filed")).to_contain_text("Filed on")
    [votes] = (folder.root / "notes/feedback").iterdir()
    vote = json.loads(votes.read_text())
    assert (vote["kind"], vote["comment"]) == ("down", "<b>Wrong</b>")
    assert [vote[key][0]["path"] for key in ("cited", "expected")] == [
        "concepts/kiln.md",
        "concepts/green-tea.md",
    ]

    old = wiki.capture("We fire on Mondays, because the yard is empty.")
    wiki.capture("We now fire on Sundays, because gas is cheaper.", reverses=old.page)
    cited = Cited("raw/kiln.md", (3, 3)), Cited("raw/kiln.md", (5, 5))
    wiki.file_answer("窑安全吗？", "窑不在室内。[1]\n\n烧窑要一整天。[2]", cited)
    folder.edit("kiln.md", "nine", "ten")
    folder.build()
    page.reload()
    expect(page.locator(".inference .badge")).to_have_text("推论，未经评审")
    expect(page.locator(".prose .notice")).to_contain_text("已过时")
    page.goto(f"/#/page/{old.page}")
    expect(page.locator("header .badge")).to_have_text(["decision", "superseded"])
    expect(page.locator(".notice a").first).to_contain_text("Sundays")

    token, _ = Tokens(folder.root).add("reader", Scope(is_read_only=True))
    page = visit(url, "#/ask?q=What does the kiln burn%3F", locale="zh-CN", **PHONE)
    page.get_by_label("令牌").fill(token)
    page.keyboard.press("Enter")
    for name, words in (("回答得好", "无权提交反馈"), ("归档此回答", "无权归档回答")):
        page.get_by_role("button", name=name).click()
        expect(page.locator(".reactions")).to_contain_text(words)
        expect(page.get_by_role("button", name=name)).to_be_disabled()
    assert len(votes.read_text().splitlines()) == 1
