"""What a reader does in the viewer, and the sample's names."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True}
UPLOADER, GATEWAY = "concepts/uploader.md", "entities/gateway.md"
TIMEOUT = "What is the upload timeout?"


def title(page):
    return page.locator("main h1").first


def link(page, name):
    return page.get_by_role("link", name=name, exact=True).first


def ask(page, question):
    page.locator("#question").fill(question)
    page.keyboard.press("Enter")


def look_for_builds(page):
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def assert_accessible(page):
    """axe-core finds nothing serious on the screen as it is."""
    # Halfway through a fade, all text is faint.
    expect(page.locator("main[aria-busy=true]")).to_have_count(0)
    page.evaluate("document.getAnimations().forEach((each) => each.cancel())")
    # Its own requests for stylesheets would breach the viewer's policy.
    options = {"resultTypes": ["violations"], "preload": False}
    found = Axe().run(page, options=options).response["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    faults = [(n["html"][:200], n["failureSummary"]) for each in serious for n in each["nodes"]]
    assert not faults, faults
