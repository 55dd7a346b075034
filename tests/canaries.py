"""A wiki with a team's folder and a private one, and example requests for all that serves it.

Each word that begins with `zqx`, and 甪端, is found only in raw/team-private or on its pages. Each
that begins with `zqn` is found only in notes/.
"""

import re

from serve import Wiki
from tests.notes import note

TEAM = "raw/team"
CANARY = re.compile("zq[xn][a-z]+|甪端", re.IGNORECASE)
SVG = '<svg xmlns="http://www.w3.org/2000/svg"><title>{}</title></svg>'
SOURCES = {
    "team/ferry.md": """\
---
tags: [boats]
---
# Night ferry

The night ferry was built by Quillon Marine Works, and leaves the pier at ten.

Its crew is paid by [the *agreed* scale](../team-private/pay.md#bonus), as [[pay|the office]] says.
It takes on fuel at [the depot](depot.md).

![The route](route.svg) ![The roster](../team-private/roster.svg)

| who | see |
|---|---|
| cook | [the scale](../team-private/pay.md) |
| mate | [the sheet](../team-private/rates.csv) |

```md
[an example](../../elsewhere/file.md)
```
""",
    "team/depot.md": note("Fuel depot", "The depot sells diesel to the night ferry at the pier."),
    "team/kiln.md": note("Kiln", "The kiln stands in the yard and burns propane."),
    "team/fares.csv": "ticket,crowns\nsingle,7\nreturn,12\n",
    "team/route.svg": SVG.format("route"),
    "team-private/pay.md": """\
---
tags: [zqxtag, boats]
aliases: [Zqxalias]
category: Zqxcategory
type: entity
---
# Zqxtitle pay

The crew of the night ferry is paid 900 crowns a week by Quillon Marine Works under the zqxtext plan.

![Zqxpicture](zqxphoto.svg)

## Bonus

See [the ferry](../team/ferry.md) for the zqxbonus, and [the depot](../team/depot.md).
""",
    "team-private/zqxfolder/zqxfile.md": note("Kiln", "The other kiln burns zqxfuel in the yard."),
    "team-private/zh.md": note("甪端计划", "夜班渡轮的船员按甪端计划领取工资。"),
    "team-private/rates.csv": "post,crowns\nzqxcook,800\nzqxmate,950\n",
    "team-private/zqxgone.md": note("Zqxgone", "The old ferry was sold to a zqxbuyer."),
    "team-private/zqxleft.md": note("Zqxleft", "The old pier was let to a zqxtenant."),
    "team-private/roster.svg": SVG.format("zqxroster"),
    "team-private/zqxphoto.svg": SVG.format("zqxface"),
}
FERRY, PAY = "concepts/night-ferry.md", "entities/zqxtitle-pay.md"
PAID = "How much is the crew of the night ferry paid a week?"
UNANSWERED = "Which zqngap colour has the lighthouse keeper's parrot?"


def build(folder):
    """With a log of several entries, hand edits, a page that outlived its source, and notes."""
    # The second page of that title is named after its file.
    folder.write({name: text for name, text in SOURCES.items() if "zqxfile" not in name}).build()
    folder.write(SOURCES)
    (folder.root / TEAM / "shortcut.svg").symlink_to("../team-private/roster.svg")
    folder.type(FERRY, "## Related", "The purser sells tickets on board.\n\n## Related")
    # The note then has this row, as what was struck out.
    depot = folder.text("concepts/fuel-depot.md")
    row = next(line for line in depot.splitlines() if line.startswith("- [Zqxtitle"))
    folder.type("concepts/fuel-depot.md", f"{row}\n", "")
    folder.type("concepts/fuel-depot.md", "## Related", "It closes at six.\n\n## Related")
    folder.type(PAY, "## Related", "The zqxedit is due in May.\n\n## Related")
    folder.type("concepts/zqxleft.md", "## Related", "The pier is repainted.\n\n## Related")
    folder.file("concepts/zqxown.md").write_text(note("Zqxown", "The night ferry is zqxmine."))
    folder.delete("team-private/zqxgone.md")
    folder.delete("team-private/zqxleft.md")
    folder.build()
    wiki = Wiki(folder.root)
    assert not wiki.ask(UNANSWERED).found
    wiki.feedback(wiki.ask(f"{PAID} Is it zqnvote?"), "down", expected=FERRY, comment="zqncomment")
    folder.build()
    return folder


QUESTIONS = [
    PAID,
    "夜班渡轮的船员按什么领取工资？",
    "What does the kiln burn?",
    "Who sank the ferry?",
]
PAGES = [
    *(FERRY, "Fuel depot", "Kiln", PAY, "Zqxalias", "zqxown", "zqxleft"),
    *("index.md", "log.md", "SCHEMA.md", "meta/pages.json", "meta/links.json"),
]
FILES = [
    *("raw/team/ferry.md", "raw/team-private/pay.md", "raw/team/../team-private/pay.md"),
    *("wiki/sources/raw/team-private/rates.csv.md", "wiki/concepts/zqxown.md"),
    *(f"notes/edits/{path}" for path in (FERRY, PAY, "concepts/fuel-depot.md")),
]
IMAGES = ["raw/team-private/roster.svg", "raw/team/shortcut.svg", "raw/team/../team-private/roster.svg"]  # fmt: skip
FILTERS = [{}, {"tag": "boats"}, {"tag": "x"}, {"type": "entity"}, {"folder": "x"}, {"folder": "raw/team-private"}]  # fmt: skip
ASKED = [
    *({"question": question, "verify": True, "record": False} for question in QUESTIONS),
    {"question": "And the bonus?", "history": [{"question": PAID, "pages": [PAY]}], "explorers": 3, "record": False},
    {"question": PAID, "tags": ["x"]},
]  # fmt: skip

# A new route or tool needs a row here. With no scope, one of its requests must show a canary.
ROUTES = {
    "POST /api/ask": ASKED,
    "POST /api/ask/stream": ASKED[:1] + ASKED[-1:],
    "GET /api/search": [{"q": "ferry crew pay", **by} for by in FILTERS] + [{"q": "工资"}],
    "GET /api/index": FILTERS,
    "GET /api/page": [{"name": name} for name in PAGES],
    "GET /api/links": [{"name": n, "question": q} for n in (FERRY, PAY) for q in ("", PAID)],
    "GET /api/source": [{"path": path} for path in FILES],
    "GET /api/graph": [{}],
    "GET /api/view/contents": [{}],
    "GET /api/view/page": [{"name": name} for name in PAGES],
    "GET /api/view/image": [{"path": path} for path in IMAGES],
    "POST /api/feedback": [{"vote": "down", "question": PAID, "cited": [name]} for name in ("Kiln", FERRY, PAY)],
    "POST /api/gaps": [{}],
    "POST /api/export": [{}],
    "GET /api/health": [{}],
    "GET /api/proof": [{"challenge": "x"}],
    "GET /openapi.json": [{}],
    "GET /": [{}],
    "GET /viewer/{name:path}": [{}],
}  # fmt: skip
TOOLS = {
    "index": [*FILTERS, {"category": "x"}],
    "search": [{"query": "ferry crew pay"}, {"query": "ferry", "tag": "x"}],
    "read": [{"name": name} for name in (*PAGES, *FILES, f"../{PAY}")],
    "follow": [{"page": FERRY}, {"page": FERRY, "question": PAID}, {"page": PAY}],
    "ask": [{"question": PAID}],
    "feedback": [{"vote": "down", "question": PAID, "cited": [name]} for name in ("Kiln", PAY)],
    "gaps": [{}],
    "export": [{"format": "bundle"}, {"format": "bundle", "file": "llms.txt"}, {"format": "skill"}],
}
# These have no word of the wiki for anyone.
WORDLESS = {"GET /api/health", "GET /api/proof", "GET /openapi.json", "GET /", "GET /viewer/{name:path}"}  # fmt: skip


def canaries_in(text):
    return {word.lower() for word in CANARY.findall(text)}
