"""Asking in the viewer, and voting on and filing its answers."""

import json
import re
import threading
from dataclasses import replace
from urllib.parse import quote

from playwright.sync_api import expect

from serve import Scope, Wiki
from serve.local import build_here
from serve.tokens import Tokens
from tests.notes import KILN, TEA
from tests.viewer.steps import (
    GATEWAY,
    PHONE,
    TIMEOUT,
    UPLOADER,
    ask,
    assert_accessible,
    link,
    look_for_builds,
    title,
)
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
    cited[0] = replace(cited[0], context="Kiln › Do not:", text="- open it **hot** [1]")
    wiki = Scripted(sample.root, Answer(True, QUOTED, cited, [], [], confidence="high"), [])
    wiki.may_end.set()
    page = visit(serve(wiki), "#/ask")
    ask(page, "May I open it?")
    expect(page.locator(".answer .context")).to_have_text(["Kiln › Do not:", "Kiln › Cones"])
    expect(page.locator(".verdict")).to_have_text("Answer Quoted from the wiki")
    expect(page.locator(".answer mark")).to_have_text(["Wait a day."])
    expect(page.locator(".answer ul > li > ol > li")).to_have_text(["Wait a day."])
    expect(page.locator(".answer ul > li").last).to_have_text("pass **kwargs or 2 ** 3 1")
    expect(page.locator(".answer :is(th, td)")).to_have_text(["Cone", "Heat", "6", "a | b"])
    expect(page.locator(".citations .state")).to_have_text(["superseded"])

    wiki.reply = replace(wiki.reply, found=False, confidence="low")
    ask(page, "And tomorrow?")
    expect(page.locator(".answer.unsure h3")).to_have_text("No clear answer")
    unsure = page.locator(".turn").last
    expect(unsure.locator(".closest .context")).to_have_text(["Kiln › Do not:"])
    expect(unsure.locator(".closest .quote li")).to_have_text(["open it **hot** [1]"])
    expect(unsure.locator("mark, .answer .prose, .shelve")).to_have_count(0)
    assert_accessible(page)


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


def test_no_conversation_or_typed_word_is_lost(visit, serve, sample):
    reply = Answer(True, "So.", [], [], [], confidence="high", history=(Turn("Why?", "So."),))
    wiki = Scripted(sample.root, reply, [Step("search", UPLOADER, "a hit", "Uploader")])
    page = visit(serve(wiki), "#/ask")
    questions, field = page.locator(".turn h2"), page.locator("#question")
    retry, new = (page.get_by_role("button", name=n) for n in ("Try again", "New question"))

    field.fill("One?")
    page.locator(".send").dblclick()
    expect(page.locator(".step")).to_have_count(1)
    # Where the button is by now, as it is for a follow-up.
    page.locator(".send").dispatch_event("click", {"detail": 2})
    field.fill("Half a tho")
    expect(page.locator(".waiting")).to_be_visible()
    page.reload()
    expect(page.locator(".notice")).to_have_text("This question was interrupted.")
    expect(field).to_have_value("Half a tho")
    assert len(wiki.asked) == 1
    wiki.may_end.set()
    retry.press("Enter")
    expect(page.locator(".turn")).to_be_focused()
    expect(page.locator(".answer")).to_have_count(1)

    # The connection ends before the answer.
    page.route("**/ask/stream", lambda route: route.fulfill(body=": ping\n\n"), times=1)
    ask(page, "Two?")
    expect(page.locator(".notice")).to_contain_text("does not answer")
    retry.click()
    expect(page.locator(".answer")).to_have_count(2)
    assert (wiki.asked[-1].question, wiki.asked[-1].history) == ("Two?", reply.history)

    new.click()
    expect(page.locator(".earlier a")).to_have_text(["One?"])
    for count, question in enumerate(("Three?", "Four?"), 1):
        ask(page, question)
        expect(page.locator(".answer")).to_have_count(count)
    page.get_by_role("button", name="Bad").last.click()
    page.get_by_label("What was wrong?").fill("Half a comm")
    link(page, "Index").click()
    expect(title(page)).to_have_text("Index")
    first, second = ["One?", "Two?"], ["Three?", "Four?"]
    for move, shown in ((page.go_back, second), (page.go_back, first), (page.reload, first)):
        move()
        expect(questions).to_have_text(shown)
    page.go_forward()
    expect(questions).to_have_text(second)
    expect(page.get_by_label("What was wrong?")).to_have_value("Half a comm")
    assert len(wiki.asked) == 5
    assert_accessible(page)


def test_filters_are_named_and_each_lane_has_its_own_steps(visit, site):
    page = visit(site, "#/ask?type=decision&explorers=3")
    ask(page, "Why LoRa?")
    page.get_by_role("button", name="New question").click()
    expect(page.locator(".turn")).to_have_count(0)
    ask(page, "How heavy is the bag of desiccant?")
    expect(page.locator(".not-found")).to_be_visible()
    expect(page.locator(".filtered")).to_have_text("Only pages with type “decision”")
    page.get_by_role("button", name="Ask without the filters").click()
    expect(page.locator(".outcome")).to_contain_text("50 g")
    expect(page.locator(".filtered")).to_have_count(0)
    expect(page.get_by_label("Type")).to_have_value("")

    lanes = page.locator(".lane:not([data-explorer='0'])").all()
    assert len(lanes) == 3
    for lane in lanes:
        read, revisited = (
            set(lane.locator(f".step{which} > a").all_inner_texts())
            for which in (":not([data-action=back])", "[data-action=back]")
        )
        assert read and revisited <= read


FIRING = """\
# Firing

## Cones

| Cone | Heat |
|---|---|
| six | 1222 degrees |
| ten | **1285** degrees |

## Before a firing

- Sweep the [shelves](kiln.md).
- Check the gas hose for cracks.
"""


def test_an_answer_outlasts_builds(visit, serve, folder):
    folder.write({"kiln.md": KILN, "tea.md": TEA, "firing.md": FIRING}).build()
    page = visit(serve(folder.root), "#/ask?q=What heat is cone ten%3F")
    card = page.locator(".citations > li").first
    expect(card.locator("th, td").last).to_have_text("1285 degrees")
    expect(card.locator("th")).to_have_text(["Cone", "Heat"])
    page.goto("/#/ask?q=What do I check before a firing%3F")
    expect(card.locator("li").last).to_have_text("Check the gas hose for cracks.")
    expect(card).not_to_contain_text("](")

    page.goto("/#/ask?q=" + quote("How long do I steep green tea? " * 11))
    page.get_by_role("button", name="File this").click()
    page.get_by_label("at most 300 characters").fill("How long is green tea steeped?")
    page.keyboard.press("Enter")
    expect(page.locator(".reactions")).to_contain_text("Filed on the page: Green tea")

    page.goto("/#/ask?q=What does the kiln burn%3F")
    page.get_by_role("button", name="Bad").click()
    fields = page.locator("#question"), page.get_by_label("What was wrong?")
    for field in fields:
        field.fill("ad")
        field.press("ArrowLeft")
        page.keyboard.type("b")
        folder.edit("kiln.md", "# Kiln\n", f"# Kiln\n\nIt has {fields.index(field) + 2} doors.\n")
        folder.build()
        with page.expect_response("**/view/contents"):
            look_for_builds(page)
        page.keyboard.type("c")
        expect(field).to_have_value("abcd")
    card.locator(".place").click()
    expect(page.locator(".line mark")).to_have_text([re.compile("burns propane")])
    page.go_back()
    card.locator(".title").click()
    expect(page.locator(".sought")).to_contain_text(["burns propane"])
    page.go_back()

    folder.delete("kiln.md")
    folder.build()
    page.get_by_role("button", name="Send").click()
    expect(page.locator(".reactions .done")).to_have_text("Saved for the next build.")
    [votes] = (folder.root / "notes/feedback").iterdir()
    assert json.loads(votes.read_text())["comment"] == "abcd"


def test_errors_and_small_targets_on_a_chinese_phone(visit, site):
    page = visit(site, "#/ask?q=台风&tag=无", locale="zh-CN", color_scheme="dark", **PHONE)
    notice = page.locator(".notice")
    expect(notice.locator("span")).to_have_text("没有页面符合筛选条件“无”，请清除或更换筛选。")
    notice.get_by_text("详情").tap()
    expect(notice.get_by_text("No page has the tag 无.")).to_be_visible()
    page.goto("/#/page/no.such.md")
    expect(page.locator(".empty")).to_contain_text("没有名为 no.such.md 的页面。")
    # One that has no translation.
    page.goto("/#/search?q=%00")
    expect(notice.locator("span")).to_have_text("服务器无法处理这个请求。")
    expect(notice.locator("details")).to_contain_text("The query is empty.")

    page.goto(f"/#/ask?q={quote(TIMEOUT)}")
    mark = page.locator("a.mark").first
    mark.scroll_into_view_if_needed()
    size = "m => ['width', 'height'].map(s => parseFloat(getComputedStyle(m, '::after')[s]))"
    assert min(mark.evaluate(size)) >= 44
    assert_accessible(page)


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
    expect(page.locator(".answer")).to_contain_text("propane")
    expect(page.locator(".reactions button")).to_have_count(0)
    assert len(votes.read_text().splitlines()) == 1
