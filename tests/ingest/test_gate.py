import random
import shutil

import pytest

from serve import Wiki
from tests.conftest import Folder
from tests.distill.test_verbatim_writer import ONE_LINE, at_each_subject
from tests.notes import BICYCLE, KILN, TEA, THREE, note
from wiki_build.ingest.admission import has_marker, without_marker
from wiki_build.pipeline.survey import Request, report_if_idle
from wiki_build.store.ledger import open_ledger
from wiki_build.tools import inbox

GATE = '[gate]\nswitches = ["keep", "读过"]\nmarker = "#wiki"\n'
BREAD = """\
# Sourdough

A starter is ready when it doubles within six hours of a feed. Cold slows the yeast more than it
slows the bacteria, so a night in the fridge makes the loaf more sour. Salt tightens the gluten and
should go in after the flour has soaked. Steam keeps the crust soft while the loaf is still rising.

Whole rye ferments faster than white wheat, because its bran carries more enzymes. A dough that
spreads on the bench has usually proofed for too long. Let the loaf cool before you cut it, since
the crumb sets only as the starch loses heat. A linen cloth keeps it better than plastic does.
"""
OOLONG = """\
# 乌龙茶

乌龙茶是半发酵茶，做青决定了它的香气。摇青使叶缘受损，多酚因此在边缘先氧化。
杀青用高温让酶失去活性，发酵就停在这一步。焙火越重，茶汤越醇厚，花香却会减少。

冲泡时要用刚烧开的水，因为低温逼不出香气。第一泡宜短，以后每泡延长十秒左右。
存放时应当避光密封，轻焙的茶最好放进冰箱。受潮的茶可以低温复焙，但风味回不到从前。
"""


def clipping(text, keep="false", read="false"):
    return f"---\nkeep: {keep}\n读过: {read}\n---\n{text}"


def kept(text):
    return clipping(text, "true", "true")


def waiting(folder):
    return {each["path"]: each["reason"] for each in folder.json("inbox")["waiting"]}


def idle_report(folder):
    """As if Dagster had been told of the last build."""
    with open_ledger(folder.project.ledger_file, write=True) as ledger:
        ledger.assets.delete(ledger.assets.keys())
    folder.project.dagster_home.mkdir(exist_ok=True)
    return report_if_idle(folder.project, Request())


def admit(folder, *names):
    inbox.admit(folder.project, names)
    return folder.build()


@pytest.fixture
def gated(folder):
    folder.configure(GATE)
    return folder


def test_a_clipping_waits_is_compiled_and_is_retracted(gated):
    gated.configure(f"stamp = true\n{GATE}")
    gated.write({"kiln.md": clipping(KILN, keep="true"), "tea.md": kept(TEA)})
    (skipped,) = gated.build().sources.skipped
    assert skipped.path == "raw/kiln.md" and "`读过` is off. Set it to true" in skipped.reason
    assert gated.titles() == ["Green tea"]
    assert "wiki_ingested" not in (gated.root / "raw/kiln.md").read_text("utf-8")

    gated.edit("kiln.md", "false", "yes")
    assert gated.build().sources.added == ["raw/kiln.md"]
    page = gated.text("concepts/kiln.md")
    assert "propane" in page and "读过" not in gated.everything()

    gated.edit("kiln.md", "keep: true", "keep: ")
    assert "is switched off" in gated.run("check").stdout
    assert gated.build().pages.removed == ["concepts/kiln.md"]
    assert "propane" not in gated.everything()
    assert all("kiln" not in hit.path for hit in Wiki(gated.root).search("propane kiln"))

    gated.edit("kiln.md", "keep: ", "keep: on")
    assert gated.build().embedded == 0
    assert gated.text("concepts/kiln.md") == page


def test_waiting_files_are_reported_and_are_no_work(gated):
    gated.write({"kiln.md": clipping(KILN), "tea.md": TEA, "scan.pdf": "%PDF"}).build()
    gated.edit("kiln.md", "keep: false", "keep: true")
    gated.move("tea.md", "green.md")
    gated.write({"new.txt": "A line."})
    skipped = {each.path: each.reason for each in idle_report(gated).sources.skipped}
    assert list(skipped) == ["raw/green.md", "raw/kiln.md", "raw/new.txt", "raw/scan.pdf"]
    assert "`keep`" not in skipped["raw/kiln.md"]
    assert len(gated.json("plan", "raw/new.txt")["sources"]["skipped"]) == 4
    inbox.admit(gated.project, ["raw/kiln.md"])
    assert idle_report(gated) is None


def test_switches_as_people_write_them(gated):
    values = ["true", "True", "YES", "on", '"true"', "'1'", "是", "✔️", "true # at last"]
    gated.write({f"on-{n}.md": clipping(TEA, value, value) for n, value in enumerate(values)})
    gated.write({f"{c}.md": kept(OOLONG).encode(c) for c in ("utf-8-sig", "utf-16", "gbk")})
    gated.write(
        {
            "crlf.md": kept(TEA).replace("\n", "\r\n"),
            "toml.md": '+++\nKeep = true\n"读过" = 1\n+++\nText.',
            "after-list.md": "---\ntags:\n  - a\nmore: {b: [c]}\nkeep: y\n读过: y\n---\nText.",
        }
    )
    faults = {
        "no.md": (clipping(TEA, "否", "0"), "`keep` is off and `读过` is off"),
        "date.md": (clipping(TEA, "true", "2030-01-01"), "`读过` is neither on nor off"),
        "list.md": (clipping(TEA, "[true]", "true"), "`keep` is neither on nor off"),
        "nested.md": ("---\nmy:\n  keep: true\n读过: true\n---\n", "`keep` is not set"),
        "body.md": ("Text.\n\nkeep: true\n读过: true\n", "`keep` is not set"),
        "broken.md": (clipping(TEA, "true", "true\ntitle: a: b"), "not valid YAML near line 4"),
        "deep.md": (clipping(TEA, "[" * 50_000), "not valid YAML"),
        "bare.md": ("+++\nkeep = true\n读过 = true\n+++\n", "not valid TOML"),
        "open.md": ("---\nkeep: true\n读过: true\n\nText.", "is never closed"),
        "late.md": ("\n" + kept(TEA), "is not on line 1"),
        "plain.txt": (kept(TEA), "it has no marker"),
    }
    found = waiting(gated.write({name: text for name, (text, _) in faults.items()}))
    assert found.keys() == {f"raw/{name}" for name in faults}
    for name, (_, reason) in faults.items():
        assert reason in found[f"raw/{name}"]


@pytest.mark.parametrize(
    ("text", "is_marked"),
    [
        ("Text.\n\n #Wiki\u3000\n", True),
        ("```\ncode\n```\n#wiki", True),
        ("```a``` is inline.\n#wiki", True),
        ("Use #wiki here.\n#wikis\n> #wiki", False),
        ("````\n```\n#wiki\n````", False),
        ("- ~~~sh\n  #wiki\n  ~~~", False),
        ("Code:\n\n    #wiki\n", False),
    ],
)
def test_the_marker_is_a_line_of_its_own_outside_code(text, is_marked):
    assert has_marker(text, "#wiki", "markdown") == is_marked
    blanked = without_marker(text, "#wiki", "markdown")
    assert (blanked != text, len(blanked)) == (is_marked, len(text))


@pytest.mark.parametrize("flavor", ["markdown", "obsidian"])
def test_the_marker_is_on_no_page_and_links_to_waiting_files_hold(folder, flavor):
    folder.configure(f'flavor = "{flavor}"\n[gate]\nmarker = "Into the wiki"')
    tools = "# Tools\n\n- A rib smooths.\nInto the wiki\n- A wire cuts.\n\n[Tea](tea.md), [[tea]]."
    text = "Into the wiki\nThe pump is blue.\nInto the wiki\nIt lifts water."
    assert folder.write({"tools.md": tools, "pump.txt": text, "tea.md": TEA}).build().ok
    assert "into the wiki" not in folder.everything().lower()
    (hit, *_) = Wiki(folder.root).search("lifts water")
    assert (hit.quote, hit.lines) == ("It lifts water.", (4, 4))
    assert folder.json("check")["ok"] and folder.differences() == {}
    assert [source["share"] for source in folder.json("coverage")["sources"]] == [1, None, 1]
    folder.configure(f'flavor = "{flavor}"')
    assert folder.build().ok and "Into the wiki" in folder.text("concepts/tools.md")


def test_turning_the_gate_on_retracts_all_but_notes_and_unreadable_files(folder):
    folder.write({"../notes/added/idea.md": note("Idea", "Wedge the clay twice.")})
    folder.write({"../notes/mine.md": note("Mine", "The user's own notes wait like any file.")})
    folder.configure('sources = ["raw", "notes"]')
    folder.write(THREE).build()
    folder.configure(f'sources = ["raw", "notes"]\n{GATE}')
    folder.write({"tea.md": b"\0\1"})
    assert [each.path for each in folder.build().sources.failed] == ["raw/tea.md"]
    assert folder.titles() == ["Green tea", "Idea"]
    folder.write(THREE).configure("")
    folder.build()
    folder.configure(GATE)
    assert folder.build().ok and folder.titles() == ["Idea"]


def test_an_admission_follows_its_file_and_gives_way(gated):
    gated.write({"a.md": clipping(BREAD)})
    assert admit(gated, "raw").sources.added == ["raw/a.md"]
    gated.move("a.md", "food/b.md")
    gated.edit("food/b.md", "six", "five")
    gated.write({"copy.md": clipping(KILN)})
    assert gated.build().sources.moved == ["raw/food/b.md"]
    assert gated.differences() == {} and idle_report(gated)

    text = (gated.root / "raw/food/b.md").read_text("utf-8")
    gated.delete("food/b.md")
    gated.build()
    assert "raw/food/b.md" in waiting(gated.write({"food/b.md": TEA}))
    assert gated.write({"food/b.md": text}).build().sources.added == ["raw/food/b.md"]
    assert gated.json("inbox")["admitted"] == ["raw/food/b.md"]

    gated.edit("food/b.md", "keep: false", "keep: true")
    assert gated.build().pages.total == 1
    gated.edit("food/b.md", "keep: true", "keep: false")
    assert gated.build().pages.total == 0
    assert gated.json("inbox")["waiting"][1]["declined"]


def test_an_admission_ends_once_the_file_admits_itself(gated):
    admit(gated.write({"tea.md": TEA}), "raw/tea.md")
    gated.write({"tea.md": f"{TEA}\n#wiki\n"}).build()
    assert list(waiting(gated.write({"tea.md": TEA}))) == ["raw/tea.md"]


def test_a_clone_agrees_on_admissions_and_withdrawals(gated, tmp_path):
    admit(gated.write(THREE), "raw/kiln.md", "raw/tea.md")
    no_ledger = shutil.ignore_patterns(".wiki")
    clone = Folder(shutil.copytree(gated.root, tmp_path / "clone", ignore=no_ledger))
    assert list(waiting(clone)) == ["raw/bicycle.md"]
    inbox.withdraw(clone.project, ["raw/tea.md"])
    assert clone.build().ok and clone.titles() == ["Kiln"]
    shutil.copytree(clone.root / "wiki", gated.root / "wiki", dirs_exist_ok=True)
    assert list(waiting(gated)) == ["raw/bicycle.md", "raw/tea.md"]


def test_rules_tell_knowledge_from_the_rest(gated):
    def lines(pattern):
        return "\n".join(pattern.format(n=n, word=w) for n, w in enumerate(BREAD.split()[2:40], 10))

    dross = {
        "links": lines("- [How to think about {word} in the kitchen](https://example.org/{n})"),
        "tasks": lines("- [ ] 记得在周末以前把 {word} 的事情办完。"),
        "log lines": lines("2030-01-01 09:{n} The worker called {word} has started again."),
        "repetition": lines("The reading of gauge {n} was within its limits."),
        "boilerplate": lines("扫码关注 {word}，转载请注明出处。"),
        "code": "```\n" + lines("{word} = load({n})") + "\n```",
        "stub": BICYCLE,
        "raw/bread.md": BREAD.replace("Sourdough", "Bread").replace("\nslows", " slows"),
    }
    gated.write({f"dross-{n}.md": text for n, text in enumerate(dross.values())})
    rated = gated.write({"bread.md": BREAD, "茶.md": OOLONG}).json("inbox", "--rate")["waiting"]
    assert {each["path"] for each in rated[:2]} == {"raw/bread.md", "raw/茶.md"}
    assert rated[1]["score"] >= 50 and rated[2]["score"] < 25
    reasons = {each["path"]: each["why"] for each in rated}
    for number, kind in enumerate(dross):
        assert kind in reasons[f"raw/dross-{number}.md"]


def test_the_command_admits_the_worthy_and_withdraws(gated):
    gated.write({"bread.md": BREAD, "kiln.md": KILN})
    assert "Waiting: 2 files" in gated.run("inbox").stdout
    assert gated.json("inbox", "--admit")["sources"]["added"] == ["raw/bread.md"]
    (copy, _) = gated.write({"copy.txt": BREAD}).json("inbox", "--rate")["waiting"][::-1]
    assert copy["score"] < 10 and "raw/bread.md" in copy["why"]
    gated.delete("copy.txt")
    assert gated.json("inbox", "--withdraw", "raw")["sources"]["removed"] == ["raw/bread.md"]
    assert gated.json("inbox", "--admit")["sources"]["added"] == []
    for wrong in (["--withdraw"], ["--withdraw", "raw"], ["--admit", "raw/no.md"], ["raw"]):
        assert gated.json("inbox", *wrong, status=2)["error"]
    gated.configure("")
    assert "The gate is off" in gated.run("inbox", "--rate").stdout
    assert "The gate is off" in gated.json("inbox", "--admit", status=2)["error"]


def test_no_build_sends_a_waiting_file_and_a_return_is_free(written):
    written.use(tables=GATE).write({"kiln.md": f"#wiki\n{KILN}", "tea.md": clipping(TEA)}).build()
    sent, pages = str(written.endpoint.requests), written.pages()
    assert "propane" in sent and "Steep" not in sent and "#wiki" not in sent
    written.write({"kiln.md": KILN}).build()
    assert written.titles() == []
    report = written.write({"kiln.md": f"#wiki\n{KILN}"}).build()
    assert (report.model.calls, report.embedded, written.pages()) == (0, 0, pages)


def test_the_writer_rates_each_text_once_and_forget_purges_it(written):
    written.use(tables=GATE).write({"bread.md": clipping(BREAD), "kiln.md": KILN, "e.md": ""})
    assert written.json("inbox", "--rate", "--local")["model"]["calls"] == 0
    found = written.json("inbox", "--rate")
    assert [each["rated_by"] for each in found["waiting"]] == ["model", "model", "rules"]
    assert "A starter is ready" in found["waiting"][0]["why"]
    assert found["model"]["calls"] == written.json("status")["spent"]["total"]["calls"] == 2

    written.build()
    written.move("bread.md", "loaf.md")
    written.edit("loaf.md", "keep: false", "keep: true")
    assert written.json("inbox", "--rate")["model"]["calls"] == 0
    written.edit("loaf.md", "linen", "cotton")
    assert b"A starter is ready" in written.project.ledger_file.read_bytes()
    written.json("forget", "raw/loaf.md")
    assert b"A starter is ready" not in written.project.ledger_file.read_bytes()
    found = written.json("inbox", "--rate")
    assert (found["waiting"][0]["rated_by"], found["model"]["calls"]) == ("model", 0)


@pytest.mark.parametrize("cause", ["credit", "budget.day_tokens", "no score from 0 to 100"])
def test_rules_stand_in_for_the_writer(written, cause):
    cap = "[budget]\nday_tokens = 50\n" * cause.startswith("budget")
    written.use(tables=GATE + cap).write({"bread.md": BREAD})
    written.alter("rating", lambda reply, _: reply.update(score=900))
    if cause == "credit":
        written.go_down()
    found = written.json("inbox", "--rate")
    assert found["waiting"][0]["rated_by"] == "rules" and cause in found["warnings"][0]
    assert bool(written.endpoint.requests) != bool(cap)


def test_any_mix_of_switching_and_editing_equals_a_full_build(gated):
    dice = random.Random(7)
    gated.configure(f"stamp = true\n{GATE}")
    texts = {
        name: text + "\nSee [the kiln](kiln.md) and [[tea]].\n" for name, text in THREE.items()
    }
    states, admitted = dict.fromkeys(texts, clipping), set()
    forms = [kept, clipping, lambda text: f"{text}\n#wiki\n"]
    gated.write({name: clipping(text) for name, text in texts.items()})
    for step in range(8):
        for name in dice.sample(sorted(texts), 2):
            action = dice.choice(["switch", "edit", "decide"])
            if action == "edit":
                texts[name] += f"\nIt was checked in week {step}.\n"
            elif action == "decide" and name in admitted:
                admitted.remove(name)
                inbox.withdraw(gated.project, [f"raw/{name}"])
            elif action == "decide" and states[name] is clipping:
                admitted.add(name)
                inbox.admit(gated.project, [f"raw/{name}"])
            else:
                states[name] = dice.choice([form for form in forms if form is not states[name]])
                admitted.discard(name)
            gated.write({name: states[name](texts[name])})
        assert gated.build().ok
        compiled = {source for card in gated.cards().values() for source in card["sources"]}
        assert compiled == {f"raw/{n}" for n in texts if n in admitted or states[n] is not clipping}
        assert idle_report(gated) and gated.differences() == {}


def test_the_marker_stays_off_pages_that_the_writer_cuts(written):
    written.use("verbatim", tables=GATE).alter("boundaries", at_each_subject)
    assert written.write({"studio.txt": f"{ONE_LINE}\n\n#wiki\n"}).build().ok
    assert len(written.titles()) == 4 and "#wiki" not in written.everything()


def test_reports_count_the_waiting_files(gated):
    gated.write(THREE).build()
    for command in ("build", "plan", "status"):
        said = gated.run(command).stdout
        assert "Waiting: 3 files" in said and "kiln.md" not in said and "put Markdown" not in said
