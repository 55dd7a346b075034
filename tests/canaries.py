"""A wiki with a team's folder and a private one, and example requests for all that serves it.

Each word that begins with `zqx`, and 甪端, is found only in raw/team-private or on its pages. Each
that begins with `zqn` is found only in notes/.
"""

import re

from serve import Wiki
from tests.notes import note
from wiki_build.learning.requests import Cited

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
    "team-private/stale.md": note("Zqxstale", "The mate gets a zqxold allowance."),
    "team-private/roster.svg": SVG.format("zqxroster"),
    "team-private/zqxphoto.svg": SVG.format("zqxface"),
}
FERRY, PAY = "concepts/night-ferry.md", "entities/zqxtitle-pay.md"
PAID = "How much is the crew of the night ferry paid a week?"
UNANSWERED = "Which zqngap colour has the lighthouse keeper's parrot?"

BUILT = Cited("raw/team/ferry.md", (6, 6))
FILED = {
    "Who built the ferry, for the record?": (BUILT,),
    "Does the zqxfiled plan pay the builder?": (BUILT, Cited("raw/team-private/pay.md", (9, 9))),
    "Does the builder pay a zqxlapsed allowance?": (
        BUILT,
        Cited("raw/team-private/stale.md", (3, 3)),
    ),
}
LESSON = {
    "task_type": "mooring", "tags": ["rope"], "environment": {"tide": "low"}, "owner": "deck crew",
    "scenario": "The ferry drifts off the pier.", "cause": "One line was too slack.",
    "steps": ["Take in the stern line."], "verification": "It lay still for an hour.",
}  # fmt: skip
SECRET_LESSON = {"title": "Zqnlesson", "skill": "moor", "skill_step": "Tie up.", "corrected_step": "Tie a zqnknot."}  # fmt: skip
SKILL = {"text": "---\nname: moor\n---\nTie up.\n"}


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
    wiki.capture("We chose zqndecision rope over chain, because it is light.", build=False)
    # These lie in notes/, and are about what is private.
    first = wiki.capture("We raise the zqxwage in May.", about=PAY, build=False)
    wiki.capture("We put off the zqxraise.", reverses=first.note, build=False)
    for question, cited in FILED.items():
        marks = "".join(f"[{number}]" for number in range(1, len(cited) + 1))
        wiki.file_answer(question, f"So it is. {marks}", cited, build=False)
    folder.edit("team-private/stale.md", "zqxold", "zqxnew")
    entry = wiki.learn(**LESSON | SECRET_LESSON).entry.name
    for task in ("the first zqntask", "the second"):
        wiki.outcome(task, True, entries=entry, skill="moor")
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
    *("index.md", "log.md", "SCHEMA.md", "overview.md", "meta/pages.json", "meta/links.json"),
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
    "GET /api/view/about": [{}],
    "GET /api/view/contents": [{}],
    "GET /api/view/page": [{"name": name} for name in PAGES],
    "GET /api/view/cited": [{"path": path, "first": 1, "last": 99} for path in FILES],
    "GET /api/view/original": [{"path": path} for path in FILES],
    "GET /api/view/image": [{"path": path} for path in IMAGES],
    "POST /api/feedback": [{"vote": "down", "question": PAID, "cited": [name]} for name in ("Kiln", FERRY, PAY)],
    "POST /api/grep": [{"pattern": ".", "regex": True, "limit": 5000}, {"pattern": "pay", "folders": ["team-private"]}],
    "POST /api/symbol": [{"name": "pay"}],
    "POST /api/gaps": [{}],
    "POST /api/export": [{}],
    "POST /api/capture": [
        {"text": "We put off the raise after all.", "build": False},
        {"text": "We chose rope over chain, as it is light.", "build": False},
        {"text": "We pay the night ferry's crew weekly.", "about": [FERRY]},
        {"text": "We paint it.", "about": ["Kiln"], "build": False},
    ],
    "POST /api/file": [
        {"question": "Who built it?", "answer": "So it is. [1]", "citations": [{"source": source, "lines": [6, 9]}], "page": page, "build": False}
        for source, page in (("raw/team/ferry.md", "Kiln"), ("raw/team-private/pay.md", ""))
    ],
    "POST /api/learn": [LESSON],
    "POST /api/recall": [{}, {"task_type": "mooring"}],
    "POST /api/outcome": [{"task": "moor it", "worked": True, "entries": ["lesson"]}],
    "POST /api/experience/report": [{}],
    "POST /api/experience/archive": [{"entry": "lesson", "reason": "It is old."}],
    "POST /api/experience/diff": [SKILL],
    "GET /api/explain": [{"name": name} for name in (FERRY, PAY)],
    "GET /api/coverage": [{}],
    "GET /api/status": [{}],
    "POST /api/build": [{}],
    "GET /api/rights": [{}],
    "GET /api/activity": [{}],
    "GET /api/question_price": [{}],
    "POST /api/upload": [{"name": "pay.md"}, {"name": "pay.pdf", "replaces": "raw/team-private/pay.md"}],
    "POST /api/fetch": [{"url": "raw/team-private/pay.md"}],
    "GET /api/review": [{}],
    "POST /api/settle": [{"ids": ["0000000"], "accept": True}],
    "GET /api/draft": [{"name": name} for name in (FERRY, PAY)],
    "POST /api/edit": [{"name": name, "text": "So it is.", "was": "So it was."} for name in (FERRY, PAY)],
    "GET /api/health": [{}],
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
    "grep": [{"pattern": "zq|甪", "regex": True, "ignore_case": True, "limit": 500}],
    "gaps": [{}],
    "capture": [{"text": "We paint it.", "about": ["Kiln"], "reverses": "nothing"}],
    "file": [{"question": PAID, "page": "Kiln", "answer": "So it is. [1]", "citations": ["raw/team-private/pay.md#L9"]}],
    "learn": [LESSON],
    "recall": [{"task_type": "mooring"}],
    "outcome": [{"task": "moor it", "worked": True, "entries": ["lesson"]}],
    "experience_report": [{}],
    "archive_experience": [{"entry": "lesson", "reason": "It is old."}],
    "skill_diff": [SKILL],
    "explain": [{"name": name} for name in (FERRY, PAY)],
    "coverage": [{}],
    "status": [{}],
    "build": [{}],
    "export": [{"format": "bundle"}, {"format": "bundle", "file": "llms.txt"}, {"format": "skill"}],
}  # fmt: skip
# These have no word of this wiki, which has no code, for anyone.
WORDLESS = {"POST /api/symbol", "GET /api/health", "GET /openapi.json", "GET /", "GET /viewer/{name:path}"}  # fmt: skip
# Nor have these, with nothing to build and nothing left out. A token with folders gets neither.
WORDLESS |= {"build", "coverage"}
WORDLESS |= {"GET /api/view/about", "GET /api/rights", "GET /api/activity", "GET /api/question_price", "POST /api/upload", "POST /api/fetch", "POST /api/settle"}  # fmt: skip


def canaries_in(text):
    return {word.lower() for word in CANARY.findall(text)}
