"""Each of the ten checks catches the faults planted for it, and none raises a false alarm."""

import dataclasses
import json
import re
import shutil
from contextlib import contextmanager

import pytest
from msgspec.structs import replace

from checks import acceptance
from checks.acceptance import CHECKS, AcceptanceChecks, Check, check_wiki
from checks.suite import failure_at, present
from tests.conftest import Folder, WrittenFolder
from tests.endpoint import Endpoint
from tests.fake_model import FakeModel, kind_of, parts_of
from tests.notes import BICYCLE, KILN, TEA
from wiki_build.hashing import digest_bytes
from wiki_build.models.local import ENGLISH_MODEL
from wiki_build.pages.rendering.seal import sealed, unsealed
from wiki_build.pipeline.state import begin_build
from wiki_build.pipeline.steps import derive
from wiki_build.pipeline.survey import Request
from wiki_build.store.ledger import open_ledger

GLAZE = """\
# Glaze

Ada Moss mixes the glaze for the [kiln](kiln.md), and it is not safe
to taste. Keep it above -5 degrees, at 1.5 kg a litre.

## Recipe

- Weigh the feldspar.
- Add the silica.
- Sieve it twice.

```sh
mix --speed 40
```

![A test tile](tile.png) See [the recipe](#recipe).

Never pour it down the drain.
"""
ODD = """\
---
category: Markup
type: recipe
---
# Odd markup

A Vec<T>, un<span>broken</span> words<!-- a remark --> and R&amp;D, a [lost link](gone.md),
![a lost image](gone.png), [[glaze#Recipe|a wikilink]], [the kiln][ref](in brackets) and a note.[^1] ^block

<Figure caption="A `Box<T>`" file-name="main.rs" number="2">

```md
## Not a section, [not a link](nowhere.md) and no citation: ([L1](../../raw/kiln.md#L1-L1))
```

</Figure>

<div class="linux">

So $f[x](y)$, `[[code]]` and the cache ([L2](tea.md)) stay as they are.

</div>

:::tip Save often
It helps.
:::

$$
A[i](j)
=
B
$$

| Tea | Link |
|---|---|
| `a|[b](c)` | [[tea\\|green]] ![[tile.png\\|30x20]] |

<table><tr><td><a href="kiln.md"><img src="tile.png" alt="tile"></a></td></tr></table>

## An *odd* [heading](tea.md) {#odd}

See [above](#odd).

[^1]: A footnote.

    With a second paragraph.

[ref]: kiln.md "Title"
"""
CHINESE = "# 绿茶\n\n绿茶应当密封后放入冰箱冷藏，不能受潮。\n\n## 冲泡\n\n:::tip\n水温以 80 度为宜。\n:::\n"
SOURCES = {
    "kiln.md": KILN,
    "tea.md": TEA,
    "glaze.md": GLAZE,
    "odd.md": ODD,
    "茶/绿茶.md": CHINESE,
    "县志.txt": "".join(f"第{n}年河水上涨，县里修了新的堤坝。" for n in range(120)),
    "plain_notes.txt": "Notes\n\n# *No* [markup](a.md) at https://example.org/a_b\n\nTea    7\nRice   9\n",
    "empty.md": "",
    "tile.png": b"",
}
TABLES = '[types.recipe]\nfolder = "recipes"\nsections = ["Idea", "Steps"]\n'
MODEL = f'[embedding]\nmodel = "{ENGLISH_MODEL}"\n'
GLAZE_PAGE, KILN_PAGE, TEA_PAGE = "concepts/glaze.md", "concepts/kiln.md", "concepts/green-tea.md"
GLAZE_FILE, KILN_FILE, TEA_FILE = (f"wiki/{page}" for page in (GLAZE_PAGE, KILN_PAGE, TEA_PAGE))
INDEX, LOG = "wiki/index.md", "wiki/log.md"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """By name. Each has had two builds, a day apart."""
    root = tmp_path_factory.mktemp("checks")
    plain = Folder(root / "plain").write(SOURCES)
    plain.configure(TABLES + MODEL)
    plain.build()
    plain.next_day()
    assert plain.write({"bicycle.md": BICYCLE}).build().ok
    folders = {"plain": plain}
    for name, top in {
        "obsidian": 'flavor = "obsidian"\n[index]\nsplit_above = 2\n',
        "stamped": 'flavor = "github"\nstamp = true\n',
    }.items():
        folders[name] = copy_of(plain, root / name)
        folders[name].configure(top + TABLES + MODEL)
        assert folders[name].build().ok
    for name, vary in {"distilled": True, "quoted": False}.items():
        shutil.copytree(plain.root / "raw", root / name / "raw")
        with Endpoint(FakeModel(vary=vary)) as endpoint:
            folders[name] = WrittenFolder(root / name, endpoint).use(tables=TABLES)
            assert folders[name].build().ok
    return folders


def copy_of(folder, root, *, ledger=True):
    shutil.copytree(folder.root, root, ignore=shutil.ignore_patterns(*[".wiki"] * (not ledger)))
    copy = Folder(root)
    copy.now = folder.now
    return copy


@pytest.fixture
def wiki(built, tmp_path):
    """A copy of a built project; as a "clone", without its ledger."""
    return lambda name="plain": copy_of(
        built[name.removesuffix(" clone")], tmp_path / "copy", ledger=not name.endswith(" clone")
    )


def failures(checks):
    assert all(f.reason and f.fix for check in checks for f in check.failures)
    assert all(check.passed != bool(check.failures) for check in checks)
    return {c.number: {(f.path, f.line) for f in c.failures} for c in checks if not c.passed}


def on_disk(folder):
    return failures(check_wiki(folder.project).checks)


def line_of(text, mark):
    return mark if isinstance(mark, int) else text.count("\n", 0, text.index(mark)) + 1


def changed(text, pattern, new):
    result, count = re.subn(pattern, new, text, count=1)
    assert count, pattern
    return result


def edit(file, pattern, new):
    def plant(root):
        (root / file).write_text(changed((root / file).read_text("utf-8"), pattern, new), "utf-8")

    return plant


def delete(file):
    return lambda root: (root / file).unlink()


def create(file, text):
    return lambda root: (root / file).write_text(text, "utf-8")


def move(file, new):
    return lambda root: (root / file).rename(root / new)


def duplicate(file, new):
    return lambda root: shutil.copy(root / file, root / new)


def named(name):
    """As if a build had given the page that name."""

    def plant(root):
        (root / KILN_FILE).rename(root / "wiki/concepts" / name)
        for file in (file for file in (root / "wiki").rglob("*") if file.is_file()):
            path, text = file.relative_to(root / "wiki").as_posix(), file.read_text("utf-8")
            text = re.sub(r"(?:(?<=concepts/)|(?<=\())kiln\.md", name, text)
            file.write_text(sealed(path, unsealed(text)) if ".md" in path else text, "utf-8")

    return plant


def swapped(one, other):
    return rf"(?s)({one})(.*)({other})", r"\3\2\1"


# The check, the project, the fault, the file that is blamed with the text on its line (or the
# number of that), and the other checks that fail.
FAULTS = {
    "a changed number": (1, "plain", edit(KILN_FILE, "1240", "1200"), KILN_FILE, "1200", ()),
    "a number's first digit": (1, "plain", edit(KILN_FILE, "1240", "240"), KILN_FILE, "240 deg", ()),
    "an inserted not": (1, "plain", edit(GLAZE_FILE, "Add the", "Do not add the"), GLAZE_FILE, "Do not", ()),
    "a deleted not": (1, "plain clone", edit(GLAZE_FILE, r"is not safe\n", "is safe\n"), GLAZE_FILE, "is safe\n", ()),
    "a deleted first word": (1, "plain", edit(GLAZE_FILE, "Never pour", "Pour"), GLAZE_FILE, "Pour it", (10,)),
    "a swapped name": (1, "obsidian", edit(GLAZE_FILE, "\nAda Moss", "\nEve Moss"), GLAZE_FILE, "Eve", ()),
    "a lost minus": (1, "plain", edit(GLAZE_FILE, r"-5 (.*\(\[)", r"5 \1"), GLAZE_FILE, "above 5", ()),
    "a changed command": (1, "plain", edit(GLAZE_FILE, "speed 40", "speed 400"), GLAZE_FILE, "speed 400", ()),
    "a Chinese negation": (1, "plain", edit("wiki/concepts/绿茶.md", r"不能(受潮。 \()", r"能\1"), "wiki/concepts/绿茶.md", "，能受潮", (10,)),
    "no citation": (1, "plain", edit(KILN_FILE, "\nA glaze", "\nIt is blue.\n\nA glaze"), KILN_FILE, "It is blue", ()),
    "text under Sources": (1, "plain", edit(KILN_FILE, r"\Z", "It is blue.\n"), KILN_FILE, "It is blue", ()),
    "a made-up heading": (1, "plain", edit(GLAZE_FILE, "### Recipe", "### Recipe\n\n### Edible"), GLAZE_FILE, "Edible", ()),
    "other lines": (1, "plain", edit(KILN_FILE, r"\[L5\](.*)L5-L5", r"[L3]\1L3-L3"), KILN_FILE, "1240", ()),
    "a changed source": (1, "plain clone", edit("raw/kiln.md", "nine", "ten"), KILN_FILE, "1240", (7,)),
    "a source's new first word": (1, "plain", edit("raw/kiln.md", "A glaze", "Not a glaze"), KILN_FILE, "1240", (7,)),
    "a summary": (1, "plain", edit(KILN_FILE, "summary: .*", "summary: It is blue."), KILN_FILE, "summary", ()),
    "a summary in a clone": (1, "plain clone", edit(KILN_FILE, "summary: .*", "summary: It is blue."), KILN_FILE, "summary", ()),
    "a link's reason": (1, "plain", edit(GLAZE_FILE, r"(kiln.md\) — ).*", r"\1it is blue"), GLAZE_FILE, "is blue", ()),
    "a restatement": (1, "distilled", edit(KILN_FILE, "1240", "1200"), KILN_FILE, "1200", ()),
    "a quote": (1, "distilled", edit(KILN_FILE, "hours.”", "days.”"), KILN_FILE, "days", ()),
    "a quote's source": (1, "distilled", edit("raw/kiln.md", "nine", "ten"), KILN_FILE, "hours.”", (7,)),
    "a claim's source": (1, "quoted clone", edit("raw/kiln.md", "reaches", "never reaches"), KILN_FILE, "1240", (7,)),
    "a field missing": (2, "plain", edit(KILN_FILE, "created: .*\n", ""), KILN_FILE, 1, ()),
    "an impossible date": (2, "plain", edit(KILN_FILE, "updated: .*", "updated: 2030-13-01"), KILN_FILE, "updated", ()),
    "tags that are no list": (2, "plain clone", edit(KILN_FILE, r"tags: \[\]", "tags: clay"), KILN_FILE, "tags", ()),
    "an unknown type": (2, "plain", edit(KILN_FILE, "type: concept", "type: oven"), KILN_FILE, "type", ()),
    "another folder's type": (2, "plain", edit(KILN_FILE, "type: concept", "type: entity"), KILN_FILE, "type", ()),
    "broken YAML": (2, "plain", edit(KILN_FILE, "title: Kiln", "title: [Kiln"), KILN_FILE, 1, ()),
    "a further section": (3, "plain", edit(KILN_FILE, "## Related", "## Gossip\n\n## Related"), KILN_FILE, "Gossip", ()),
    "sections out of order": (3, "plain", edit(GLAZE_FILE, *swapped("## Overview", "## Details")), GLAZE_FILE, "## Overview", ()),
    "no Related": (3, "plain", edit(KILN_FILE, "(?s)## Related.*(## Sources)", r"\1"), KILN_FILE, "## Sources", ()),
    "another type's section": (3, "plain", edit("wiki/recipes/odd-markup.md", "## Steps", "## Details"), "wiki/recipes/odd-markup.md", "## Details", ()),
    "a Chinese section twice": (3, "plain clone", edit("wiki/concepts/绿茶.md", "## 详情", "## 概述 "), "wiki/concepts/绿茶.md", "## 概述 ", ()),
    "a wrong ingest date": (4, "plain", edit(KILN_FILE, "ingested 2030-01-01", "ingested 2030-01-02"), KILN_FILE, "ingested", ()),
    "a wrong date in a clone": (4, "obsidian clone", edit(KILN_FILE, "ingested 2030-01-01", "ingested 2030-01-02"), KILN_FILE, "ingested", ()),
    "no ingest date": (4, "plain", edit(KILN_FILE, " — ingested .*", ""), KILN_FILE, "- [raw/", ()),
    "a source not listed": (4, "plain", edit(KILN_FILE, r"- \[raw/.*\n", ""), KILN_FILE, "## Sources", ()),
    "a source too many": (4, "plain", edit(KILN_FILE, r"(- \[raw/)kiln(.*)kiln(.*\n)", r"\g<0>\1tea\2tea\3"), KILN_FILE, "- [raw/tea", ()),
    "a colon": (5, "plain clone", named("kiln-a:b.md"), "wiki/concepts/kiln-a:b.md", 1, ()),
    "a device": (5, "plain clone", named("aux.md"), "wiki/concepts/aux.md", 1, ()),
    "a reserved name": (5, "plain clone", named("agents.md"), "wiki/concepts/agents.md", 1, ()),
    "a long name": (5, "plain clone", named("窑" * 70 + ".md"), f"wiki/concepts/{'窑' * 70}.md", 1, ()),
    "a clash of case": (5, "plain", duplicate(KILN_FILE, "wiki/concepts/Kiln.md"), "wiki/concepts/Kiln.md", 1, (8,)),
    "a page renamed": (5, "plain", move(KILN_FILE, "wiki/concepts/kiln?.md"), "wiki/concepts/kiln?.md", 1, (6, 8, 10)),
    "a broken link": (6, "plain", edit(GLAZE_FILE, r"\(kiln.md\)", "(oven.md)"), GLAZE_FILE, "oven.md", ()),
    "a broken wikilink": (6, "obsidian", edit(GLAZE_FILE, r"concepts/kiln\|", "concepts/oven|"), GLAZE_FILE, "oven|", ()),
    "a lost image": (6, "plain clone", delete("raw/tile.png"), GLAZE_FILE, "tile.png", ()),
    "a lost anchor": (6, "plain", edit(GLAZE_FILE, "#recipe", "#method"), GLAZE_FILE, "#method", ()),
    "a citation's heading": (6, "obsidian", edit(GLAZE_FILE, "raw/glaze#Recipe", "raw/glaze#Method"), GLAZE_FILE, "#Method", ()),
    "a citation that misleads": (6, "stamped", edit(KILN_FILE, "#L8-L8", "#L6-L6"), KILN_FILE, "1240", ()),
    "lines beyond the end": (6, "plain", edit(KILN_FILE, r"\[L5\](.*)L5-L5", r"[L5–95]\1L5-L95"), KILN_FILE, "1240", ()),
    "a source not ingested": (7, "plain", create("raw/new.md", "New."), "raw/new.md", 1, ()),
    "a source not ingested in a clone": (7, "plain clone", create("raw/new.md", "New."), "raw/new.md", 1, ()),
    "a source added to": (7, "plain", edit("raw/kiln.md", r"\Z", "It is blue.\n"), "raw/kiln.md", "blue", ()),
    "a source gone": (7, "plain", delete("raw/empty.md"), "raw/empty.md", 1, ()),
    "a source added to in a clone": (7, "plain clone", edit("raw/kiln.md", r"\Z", "\nIt is blue.\n"), "raw/kiln.md", 1, ()),
    "a distilled source added to": (7, "distilled clone", edit("raw/kiln.md", r"\Z", "\nIt is blue.\n"), "raw/kiln.md", 1, ()),
    "a source's new tag": (7, "plain clone", edit("raw/odd.md", "type: recipe", "tags: [blue]"), "raw/odd.md", 1, ()),
    "a source gone in a clone": (7, "plain clone", delete("raw/empty.md"), "raw/empty.md", 1, ()),
    "no list of sources": (7, "plain clone", delete("wiki/meta/sources.json"), "wiki/meta/sources.json", 1, ()),
    "a wrong stamp": (7, "stamped clone", edit("raw/kiln.md", "2030-01-01", "2029-01-01"), "raw/kiln.md", "2029", ()),
    "no stamp": (7, "stamped clone", edit("raw/kiln.md", "wiki_ingested", "written"), "raw/kiln.md", 1, ()),
    "no row": (8, "plain", edit(INDEX, r"- \[Kiln.*\n", ""), KILN_FILE, 1, ()),
    "no row in a part": (8, "obsidian clone", edit("wiki/index/general.md", r".*\|Kiln\].*\n", ""), KILN_FILE, 1, ()),
    "a row twice": (8, "plain", edit(INDEX, r"- \[Kiln.*\n", r"\g<0>\g<0>"), INDEX, "[Kiln", ()),
    "a row out of format": (8, "plain", edit(INDEX, r"(kiln.md\)) — ", r"\1: "), INDEX, "[Kiln", ()),
    "a row's summary": (8, "plain", edit(INDEX, "burns propane", "burns wood"), INDEX, "[Kiln", ()),
    "a row for no page": (8, "plain", edit(INDEX, r"- \[Kiln", r"- [Oven](concepts/oven.md) — Hot.\n\g<0>"), INDEX, "[Oven", (6,)),
    "an old entry changed": (9, "plain", edit(LOG, "raw/tea.md", "raw/coffee.md"), LOG, "coffee", ()),
    "the newest entry gone": (9, "plain", edit(LOG, "(?s)## 2030-01-02.*?(## )", r"\1"), LOG, 3, ()),
    "the newest entry last": (9, "plain clone", edit(LOG, "(?s)(## 2030-01-02.*?)(## .*)(<!--)", r"\2\1\3"), LOG, 3, ()),
    "no log": (9, "plain", delete(LOG), LOG, 1, (6,)),
    "a paragraph gone": (10, "plain", edit(KILN_FILE, "A glaze firing.*\n", ""), KILN_FILE, "propane. ([", ()),
    "code gone": (10, "obsidian", edit(GLAZE_FILE, r"(?s)```sh.*?\]\]\)\n", ""), GLAZE_FILE, "L8–10", ()),
    "an item gone": (10, "plain", edit(GLAZE_FILE, "- Add the silica.\n", ""), GLAZE_FILE, "L8–10", (1,)),
    "a claim gone": (10, "distilled", edit(KILN_FILE, ".*1240.*\n", ""), KILN_FILE, "[L3](../../raw/kiln.md#L3-L3)</sup>\n\n## Details", ()),
    "a page gone": (10, "plain clone", delete(TEA_FILE), TEA_FILE, 1, (6, 8)),
}  # fmt: skip


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught_by_its_check(wiki, fault):
    number, project, plant, file, mark, others = FAULTS[fault]
    folder = wiki(project)
    plant(folder.root)
    found = on_disk(folder)
    text = "" if isinstance(mark, int) else (folder.root / file).read_text("utf-8")
    assert (file.removeprefix("wiki/"), line_of(text, mark)) in found.get(number, ())
    assert found.keys() == {number, *others}


def test_each_check_has_three_faults_and_one_that_it_alone_catches():
    for number in range(1, 11):
        own = [others for check, *_, others in FAULTS.values() if check == number]
        assert len(own) >= 3 and () in own


@pytest.mark.parametrize("clone", ["", " clone"])
@pytest.mark.parametrize("name", ["plain", "obsidian", "stamped", "distilled", "quoted"])
def test_an_unharmed_wiki_passes_and_is_not_written_to(wiki, name, clone):
    folder = wiki(name + clone)
    before = folder.snapshot()
    report = check_wiki(folder.project)
    assert failures(report.checks) == {} and report.ok
    assert [check.number for check in report.checks] == list(range(1, 11))
    assert bool(report.judged_by) == (name in ("distilled", "quoted") and not clone)
    assert folder.snapshot() == before


@pytest.mark.parametrize("name", ["plain", "plain clone", "distilled clone", "stamped clone"])
def test_a_change_that_alters_nothing_passes(wiki, name):
    folder = wiki(name)
    for file in (*folder.root.glob("raw/*.md"), *folder.root.glob("wiki/**/*.*")):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    folder.edit("odd.md", "a remark", "another and longer remark")
    edit("raw/tea.md", r"\Z", "\n\n<!-- To do: oolong. -->\n")(folder.root)
    assert on_disk(folder) == {}


def test_the_list_of_sources_is_the_same_whatever_they_hide(tmp_path):
    lists = []
    for word in ("4711", "820365"):
        hiding = f"---\nsalary: {word}\n---\n{KILN}\nIt is blue.<!-- {word} -->\n\npassword: x{word}Zq9\n"
        files = {"kiln.md": hiding, f"{word}.md": f"---\nprivate: true\n---\n{word}"}
        files |= {"../.gitignore": "own_*", f"own_{word}.py": f"class Plan{word}: pass"}
        folder = Folder(tmp_path / word).write(files)
        assert folder.build().ok and word not in folder.everything()
        lists.append(folder.text("meta/sources.json"))
    assert lists[0] == lists[1] and "raw/kiln.md" in lists[0]


def test_a_source_that_the_writer_has_not_begun_fails_in_a_clone_too(written):
    written.write({"kiln.md": KILN}).build()
    written.go_down()
    assert not written.write({"tea.md": TEA}).build().ok
    assert on_disk(written) == {7: {("raw/tea.md", 1)}}
    shutil.rmtree(written.root / ".wiki")
    assert on_disk(written) == {7: {("raw/tea.md", 1)}}


def test_verify_names_an_edit_and_not_what_it_outdates_in_the_ledger(wiki):
    folder = wiki()
    folder.type(KILN_PAGE, "1240", "1200")
    reasons = folder.differences()
    assert reasons.pop(KILN_PAGE) == "was edited by hand"
    assert set(reasons.values()) <= {"differs from a fresh build"}
    folder.edit("tea.md", "tin", "jar")
    assert folder.differences()["raw/tea.md"] == "has changed since the last build"


def test_facts_in_several_tables_give_the_same_failures(wiki, monkeypatch):
    folder = wiki()
    for fault in ("a row twice", "a changed number", "a broken link", "a page gone"):
        FAULTS[fault][2](folder.root)
    found = on_disk(folder)
    monkeypatch.setattr(acceptance, "_MOST_FACTS", 1)
    assert on_disk(folder) == found and found.keys() == {1, 6, 8, 10}


def test_a_new_check_is_a_function_and_a_row(wiki, monkeypatch):
    def no_propane(evidence, page):
        yield present("propane" not in page.markdown.text, failure_at(page, 0, "it burns."))

    monkeypatch.setitem(CHECKS, 11, Check("nothing burns", no_propane))
    folder = wiki()
    assert (KILN_PAGE, 1) in on_disk(folder)[11]
    with staged(folder) as draft:
        assert inspected(draft, KILN_PAGE) == {11: {(KILN_PAGE, 1)}}


def test_a_broken_seal_alone_fails_no_quoted_statement(wiki):
    folder = wiki("obsidian clone")
    for path in folder.cards().keys() - {"concepts/县志.md"}:
        folder.type(path, "\nconfidence:", "\nshelf: B2\nconfidence:")
    assert on_disk(folder) == {}


def test_without_a_ledger_a_broken_seal_leaves_restatements_unconfirmed(wiki):
    folder = wiki("distilled clone")
    folder.type(KILN_PAGE, "\nconfidence:", "\nshelf: B2\nconfidence:")
    (check,) = (check for check in check_wiki(folder.project).checks if not check.passed)
    assert check.number == 1 and all("cannot be confirmed" in f.reason for f in check.failures)


def test_what_people_wrote_or_copied_and_what_was_forgotten_is_left_alone(wiki):
    folder = wiki()
    assert folder.run("forget", "raw/bicycle.md").exit_code == 0
    folder.file("concepts/KILN.md").write_text("Mine, with a [[dead link]].")
    shutil.copy(folder.file(KILN_PAGE), folder.file("concepts/kiln copy?.md"))
    assert on_disk(folder) == {}


@pytest.mark.parametrize("name", ["plain", "obsidian"])
def test_edits_fail_until_a_build_has_adopted_them(wiki, name):
    folder = wiki(name)
    folder.type(GLAZE_PAGE, "- Add the silica.\n", "")
    folder.type(GLAZE_PAGE, "Never pour", "Do not pour")
    folder.type(GLAZE_PAGE, "### Recipe", "### My way")
    folder.type(GLAZE_PAGE, "## Related", "## Mine\n\nSee [[nothing]].\n\n## Related")
    folder.file(TEA_PAGE).rename(folder.file("My tea?.md"))
    assert on_disk(folder).keys() == {1, 2, 3, 5, 6, 8, 10}
    assert folder.build().ok
    assert on_disk(folder) == {}
    folder.type(GLAZE_PAGE, "speed 40", "speed 50")
    assert on_disk(folder) == {1: {(GLAZE_PAGE, line_of(folder.text(GLAZE_PAGE), "speed 50"))}}
    folder.type(GLAZE_PAGE, "speed 50", "speed 40")
    shutil.rmtree(folder.root / ".wiki")
    assert on_disk(folder) == {}


def test_the_command_names_the_page_the_line_and_the_fix(wiki):
    folder = wiki()
    assert "10 of 10 checks passed. Only rules ran." in folder.run("check").stdout
    folder.type(KILN_PAGE, "1240", "1200")
    line = line_of(folder.text(KILN_PAGE), "1200")
    result = folder.run("check")
    assert result.exit_code == 1 and f"{KILN_PAGE}:{line}: “A glaze firing" in result.stdout
    report = folder.json("check", status=1)
    assert not report["ok"] and [c["passed"] for c in report["checks"]] == [False] + [True] * 9
    assert report["checks"][0]["failures"][0].keys() == {"path", "line", "reason", "fix"}


def test_no_wiki_is_an_error(folder):
    result = folder.write({"kiln.md": KILN}).run("check", "--json")
    assert result.exit_code == 1 and "no wiki" in json.loads(result.stdout)["error"]


@contextmanager
def staged(folder, request=None):
    with open_ledger(folder.project.ledger_file, snapshot=True) as ledger:
        build = begin_build(folder.project, ledger, request or Request(), approach="do without")
        draft = derive(build)
        # So that a test can plant a fault.
        yield dataclasses.replace(
            draft, files=dataclasses.replace(draft.files, texts=dict(draft.files))
        )


def inspected(draft, *pages):
    return failures(AcceptanceChecks().inspect(draft, pages or list(draft.files.pages)))


@pytest.mark.parametrize(
    ("number", "name", "path", "pattern", "new", "mark"),
    [
        (1, "plain", GLAZE_PAGE, "Never pour", "pour", "pour it"),
        (1, "distilled", KILN_PAGE, "hours.”", "days.”", "days"),
        (1, "distilled", KILN_PAGE, "## Details\n", "## Details\n\nIt is blue.\n", "blue"),
        (1, "quoted", KILN_PAGE, "1240", "1200", "1200"),
        (2, "plain", KILN_PAGE, "type: concept", "type: entity", "type"),
        (3, "plain", KILN_PAGE, "## Overview", "## Opening", "## Opening"),
        (4, "plain", KILN_PAGE, "ingested 2030", "ingested 2031", "ingested"),
        (6, "obsidian", GLAZE_PAGE, r"concepts/kiln\|", "concepts/oven|", "oven|"),
        (8, "plain", "index.md", "burns propane", "burns wood", "burns wood"),
        (9, "plain", "log.md", "raw/tea.md", "raw/coffee.md", "coffee"),
        (10, "plain", KILN_PAGE, "A glaze firing.*", "", 23),
    ],
)
def test_the_gate_catches_a_staged_fault(built, number, name, path, pattern, new, mark):
    with staged(built[name]) as draft:
        draft.files.texts[path] = changed(draft.files[path], pattern, new)
        assert inspected(draft) == {number: {(path, line_of(draft.files[path], mark))}}


@pytest.mark.parametrize(
    ("path", "pattern", "new", "reason"),
    [
        ("index.md", r"(- \[Kiln.*\n)", r"\1\1", "more than one row"),
        ("index.md", r"(- \[Kiln.*)\n", r"\1\n  \1\n", "more than one row"),
        ("index.md", r"- \[Kiln.*\n", "", "no row"),
        ("index.md", r"kiln\.md", "oven.md", "which is gone"),
        ("meta/pages.json", "burns propane", "burns wood", "another summary"),
    ],
)
def test_a_row_that_has_passed_can_fail_later(built, path, pattern, new, reason):
    with staged(built["plain"]) as draft:
        draft.files.texts[path] = changed(draft.files[path], pattern, new)
        results = AcceptanceChecks().inspect(draft, [])
    assert any(reason in failure.reason for failure in results[7].failures)


def test_the_gate_reads_only_the_pages_that_it_is_given(built):
    with staged(built["plain"]) as draft:
        draft.files.texts[KILN_PAGE] = changed(draft.files[KILN_PAGE], "1240", "1200")
        assert inspected(draft, TEA_PAGE) == {}


def test_the_gate_catches_an_unsafe_name_and_a_page_that_went_for_no_reason(built):
    with staged(built["plain"]) as draft:
        ids = {record.path: page for page, record in draft.pages.items()}
        draft.pages[ids[TEA_PAGE]] = replace(draft.pages[ids[TEA_PAGE]], path="concepts/nul.md")
        for by_path in (draft.files.texts, draft.files.digests, draft.files.pages):
            by_path["concepts/nul.md"] = by_path.pop(TEA_PAGE)
        gone = draft.pages.pop(ids[KILN_PAGE])
        found = inspected(draft, "concepts/nul.md")
        assert found[5] == {("concepts/nul.md", 1)}
        assert {path for path, _ in found[10]} == {KILN_PAGE}
        draft.withheld[gone.id] = gone
        assert 10 not in inspected(draft, "concepts/nul.md")


def test_the_gate_lets_go_what_a_source_lost_and_keeps_what_it_could_not_read(wiki):
    folder = wiki()
    folder.edit("glaze.md", "Never pour it down the drain.\n", "")
    folder.write({"kiln.md": b"\0\1"}).delete("tea.md")
    for request in (Request(), Request(("raw/glaze.md",))):
        with staged(folder, request) as draft:
            assert inspected(draft) == {}


def test_a_claim_may_replace_the_sentence_that_stood_in_for_it(written):
    narrow = {"text": "The kiln is in the yard."}
    written.alter("notes", lambda reply, _: parts_of(reply)[0]["claims"][0].update(narrow))
    written.endpoint.fault = lambda request: "no_credit" if kind_of(request) == "judge" else None
    assert not written.write({"kiln.md": KILN.replace("yard ", "yard\n")}).build().ok
    written.recover()
    assert written.build().ok and "The kiln is in the yard." in written.body(KILN_PAGE)


def test_the_gate_catches_a_stamp_that_harms_its_source_or_is_not_written(wiki):
    folder = wiki("stamped").write({"clay.md": "Clay is dug in May.\n"})
    with staged(folder) as draft:
        assert inspected(draft) == {}
        assert failures(AcceptanceChecks().confirm(draft))[7] == {("raw/clay.md", 1)}
        before, after = draft.sources.stamps["raw/clay.md"]
        draft.sources.stamps["raw/clay.md"] = before, after.replace(b"\n", b"\r\n")
        for source, record in draft.sources.live.items():
            if record.path == "raw/clay.md":
                digest = digest_bytes(draft.sources.stamps[record.path][1])
                draft.sources.live[source] = replace(record, digest=digest)
        assert inspected(draft) == {7: {("raw/clay.md", 1)}}


def test_the_index_and_the_log_are_confirmed_on_the_disk(wiki):
    folder = wiki()
    with staged(folder) as draft:
        assert failures(AcceptanceChecks().confirm(draft)) == {}
        edit(INDEX, r"- \[Kiln.*\n", "")(folder.root)
        delete(LOG)(folder.root)
        assert failures(AcceptanceChecks().confirm(draft)) == {
            8: {(KILN_PAGE, 1)},
            9: {("log.md", 1)},
        }
