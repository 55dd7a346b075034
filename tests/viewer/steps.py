"""What a reader does in the viewer, and the sample's names."""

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
