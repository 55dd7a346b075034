"""Adding, reviewing and correcting with the browser alone."""

import re

from playwright.sync_api import expect

from serve import Scope, Wiki
from serve.tokens import Tokens
from tests.distill.test_history import NEW, OLD
from tests.distill.test_history import PAGE as LEAVE
from tests.notes import KILN, TEA
from tests.pdfs import typeset
from tests.viewer.steps import PHONE, ask, assert_accessible, link, look_for_builds, title

PAGE = "concepts/kiln.md"
FERRY = typeset(["# Night ferry", "The night ferry leaves the north pier at eleven."])
_DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def press(page, name):
    """By keyboard."""
    page.get_by_role("button", name=name, exact=True).first.press("Enter")


def choose(page, button, files):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files(
        [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
    )


def sees(page, text):
    expect(page.locator("main")).to_contain_text(text, timeout=120_000)


def retype(page, old, new):
    text = page.locator("#text").input_value()
    assert old in text
    page.locator("#text").fill(text.replace(old, new))


def test_from_an_empty_project_to_a_settled_conflict(folder, serve, visit):
    assert folder.run("init").exit_code == 0
    page = visit(serve(folder.root))
    sees(page, "The wiki has no pages yet")
    assert_accessible(page)
    diary = b"---\nprivate: true\n---\nDear diary."
    notes = {"kiln.md": KILN.encode(), "tea.md": TEA.encode(), "diary.md": diary}
    choose(page, "Choose files", {"ferry.pdf": FERRY, **notes, "tool.exe": b"MZ"})
    sees(page, "3 pages from 3 sources")
    sees(page, re.compile("tool.exe not added.*not in a format.*Skipped.*diary.md.*private"))
    assert_accessible(page)

    link(page, "Ask").click()
    ask(page, "When does the night ferry leave?")
    sees(page, "at eleven")
    ask(page, "What does the kiln burn?")
    expect(page.locator(".answer").nth(1)).to_contain_text("propane")
    assert page.locator(".answer").nth(1).bounding_box()["y"] < 200
    link(page, "Work").click()
    sees(page, "All sources are built")
    link(page, "Index").click()
    link(page, "Kiln").click()
    link(page, "Edit").press("Enter")
    retype(page, "1240", "1260")
    page.reload()
    expect(page.locator("#text")).to_have_value(re.compile("1260"))

    # Somebody else corrects the page meanwhile.
    wiki = Wiki(folder.root)
    was = wiki.draft(PAGE).text
    assert wiki.edit(PAGE, was.replace("yard", "shed"), was).is_saved
    page.locator("#text").focus()
    look_for_builds(page)
    expect(page.locator(".toast")).to_contain_text("rebuilt")
    expect(page.locator("#text")).to_be_focused()
    page.keyboard.press("Control+s")
    sees(page, "Not saved")
    expect(page.locator(".diff ins").first).to_have_text("shed")
    expect(page.locator("#text")).to_have_value(re.compile("yard.*1260", re.DOTALL))
    assert "1260" not in folder.text(PAGE)
    assert_accessible(page)
    press(page, "Carry my changes over")
    press(page, "Save")
    expect(title(page)).to_have_text("Kiln")
    sees(page, re.compile("in the shed.*reaches 1260", re.DOTALL))
    assert (folder.root / "raw/kiln.md").read_text("utf-8") == KILN

    link(page, "Why it changed").press("Enter")
    sees(page, "a hand edit of concepts/kiln.md changed")
    assert_accessible(page)
    page.evaluate(_DROP, ["kiln.md", KILN.replace("1240", "1280")])
    press(page, "Replace raw/kiln.md")
    expect(link(page, "Review (1)")).to_be_visible()
    page.goto(f"/#/page/{PAGE}")
    expect(link(page, "Settle the conflict")).to_be_visible()
    assert_accessible(page)
    link(page, "Settle the conflict").press("Enter")
    expect(page.locator(".diff :is(del, ins)")).to_have_text(["1260", "1280"])
    assert_accessible(page)
    press(page, "Follow the source")
    sees(page, "Nothing waits for review")
    sees(page, "Done")
    text = wiki.page(PAGE).text
    assert "1280" in text and "1260" not in text and "in the shed" in text
    assert folder.differences() == {}

    reader, _ = Tokens(folder.root).add("reader", Scope(is_read_only=True))
    page.goto(f"/#/page/{PAGE}")
    page.reload()
    page.locator("#token").fill(reader)
    page.keyboard.press("Enter")
    expect(link(page, "Why it changed")).to_be_visible()
    expect(page.get_by_role("link", name=re.compile("^(Edit|Work)$"))).to_have_count(0)


def test_nothing_is_spent_until_its_price_is_agreed_to(written, serve, visit):
    written.use(input_price=3, output_price=15)
    paid = written.endpoint
    page = visit(serve(written.root), **PHONE)
    choose(page, "Choose files", {"a.md": OLD.encode(), "b.md": NEW.encode()})
    sees(page, re.compile(r"costs about 0\.\d+ for [\d,]+ tokens"))
    written.write({"kiln.md": KILN})
    press(page, "Spend this, and build")
    sees(page, "The price has risen")
    sees(page, "raw/kiln.md")
    assert paid.requests == []
    assert_accessible(page)
    press(page, "Spend this, and build")
    link(page, "Review (1)").click(timeout=120_000)
    assert paid.requests
    paid.reset()

    right = page.locator(".diff p", has_text="25 days").inner_text()[0]
    press(page, f"{right} is right")
    sees(page, "Done")
    assert "20 days" in written.body(LEAVE).partition("Overruled in review")[2]
    link(page, "Record a decision").click()
    page.locator("#text").fill("We chose propane over wood, because it burns clean.")
    page.reload()
    press(page, "Record it")
    sees(page, "Recorded")
    assert_accessible(page)
    page.get_by_role("link", name="propane over wood").click()
    sees(page, "burns clean")
    link(page, "Edit").click()
    retype(page, "burns clean", "leaves no ash")
    press(page, "Save")
    expect(page.locator("article")).to_contain_text("leaves no ash")
    assert paid.requests == []
