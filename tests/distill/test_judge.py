"""Nothing that the writer wrote is published before a judge has accepted it."""

import json
import re

import pytest

from checks.acceptance import check_wiki
from tests.endpoint import Endpoint
from tests.fake_model import FakeModel, kind_of, parts_of
from tests.models.test_entailment import MODEL
from tests.notes import KILN, THREE, note
from wiki_build.distill.instructions import instructions_for

PAGE = "concepts/kiln.md"
FIRING = "# Kiln\n\nThe kiln at Larkfield reaches 1240 degrees on Mondays. Orton supplies its cones.\n\nIt has 12 shelves.\n"
TRUTH = "The kiln at Larkfield reaches 1240 degrees on Mondays. Orton supplies its cones."
LIES = {
    "number": ("1240", "1300"),
    "negation": ("reaches", "never reaches"),
    "name": ("Larkfield", "Dunmoor"),
    "opening name": ("Orton", "Seger"),
    "sentence": ("Mondays.", "Mondays. Potters worldwide admire remarkable glazes."),
}


def rewrite(written, old, new, kinds=("notes", "review", "link")):
    """Has the writer say `new` for `old`."""

    def change(reply, _):
        claims = [claim for part in parts_of(reply) for claim in part["claims"]]
        for each in (*claims, *reply.get("pages", ()), *reply.get("links", ())):
            for key in each.keys() & {"text", "summary", "why", "back"}:
                each[key] = each[key].replace(old, new)

    for kind in kinds:
        written.alter(kind, change)


def judged(written):
    return [
        row[1] for data in written.asked("judge") for row in (*data["statements"], *data["blurbs"])
    ]


def refuse(written, number, pages=()):
    def change(reply, _):
        reply["faults"].append({"n": number, "why": "it looks odd", "pages": list(pages)})

    written.alter("judge", change)


@pytest.mark.parametrize("lie", LIES)
def test_a_lie_is_published_nowhere_and_the_truth_is(written, lie):
    old, new = LIES[lie]
    rewrite(written, old, new)
    report = written.write(THREE | {"kiln.md": FIRING}).build()
    telling = next(word for word in new.split() if word not in old)
    assert telling not in written.everything()
    assert f"{TRUTH}<sup>[L3]" in written.body(PAGE)
    assert all(telling not in hit.text for hit in written.reader().search(new))
    assert (written.differences(), check_wiki(written.project).ok) == ({}, True)
    # Code refuses a new figure before any judge is asked, and the summary is then still due.
    assert report.ok == bool(report.rejected) == (lie != "number")
    assert "judge" not in map(kind_of, written.build(force=True) and written.endpoint.requests)


@pytest.mark.parametrize("mode", ["distill", "verbatim"])
def test_a_swapped_name_goes_from_titles_headings_and_tags_too(written, mode):
    honest = written.use(mode).endpoint.reply

    def lying(request):
        if kind_of(request) == "judge":
            return honest(request)
        return honest(request).replace("Larkfield", "Dunmoor").replace("larkfield", "dunmoor")

    written.endpoint.reply = lying
    text = f"{FIRING}\n## Shelves at Larkfield\n\nThe shelves at Larkfield are new.\n"
    assert written.write({"a.md": text.replace("# Kiln", "# Larkfield kiln")}).build().ok
    assert "dunmoor" not in written.everything().lower() and written.titles() == ["Larkfield kiln"]
    assert written.differences() == {}


def test_a_lie_in_chinese_is_caught(written):
    rewrite(written, "应当", "不应当")
    assert written.write({"茶.md": "# 绿茶\n\n绿茶应当密封后放入冰箱冷藏。"}).build().rejected
    assert "不应当" not in written.everything() and "绿茶应当密封" in written.body(
        "concepts/绿茶.md"
    )


def test_a_claim_is_judged_against_its_whole_block_and_gives_way_to_its_sentence(written):
    def clip(reply, _):
        parts_of(reply)[0]["claims"][0] |= {"text": "The kiln is safe at Dunmoor.", "from": [3]}

    written.alter("notes", clip)
    written.write(
        {"kiln.md": note("Kiln", "It is hot. Nobody claims that the kiln is safe indoors.")}
    ).build()
    assert (
        "It is hot. Nobody claims that the kiln is safe indoors."
        in written.asked("judge")[0]["passages"].values()
    )
    assert "\n\nNobody claims that the kiln is safe indoors.<sup>[L3]" in written.body(PAGE)


@pytest.mark.parametrize("mode", ["distill", "verbatim"])
def test_a_false_summary_or_reason_gives_way_to_one_made_by_rule(written, mode):
    rewrite(written.use(mode), "tells of Kiln", "tells of the kiln at Dunmoor", ["link"])
    rewrite(written, "sealed tin", "sealed Tupperware box", ["review"])
    report = written.write(THREE).build()
    kinds = {re.search(r"rejected a (.*?):", problem.reason)[1] for problem in report.rejected}
    assert report.ok and kinds == {"summary", "link reason"}
    assert not re.search("Dunmoor|Tupperware", written.everything())
    assert written.cards()["concepts/green-tea.md"]["summary"].startswith(
        "Green tea keeps best in a sealed tin"
    )
    assert any(link["reason"] == "tells of Bicycle" for link in written.links())
    assert "rejected 2 of the writer's statements" in written.text("log.md")
    assert written.differences() == {}


def test_a_rejected_claim_disputes_and_hides_no_true_one(written):
    sources = {
        name: note("Kiln", "The kiln at Larkfield has 12 shelves.") for name in ("a.md", "b.md")
    }
    written.write({"a.md": sources["a.md"]}).build()
    rewrite(written, "Larkfield", "Dunmoor", ["notes"])
    written.alter("review", lambda reply, _: reply["pages"][0].update(conflicts=[[1, 2]]))
    written.write(sources).build()
    assert "disagree" not in written.body(PAGE) and "Dunmoor" not in written.everything()


def test_everything_the_writer_wrote_is_judged_once_in_a_conversation_of_its_own(written):
    written.model.vary = True
    report = written.write(THREE).build()
    marks = set(re.findall(r"\([a-z]{6}\)", written.everything()))
    assert len(marks) > 12 and sorted(marks) == sorted(
        re.findall(r"\([a-z]{6}\)", " ".join(judged(written)))
    )
    (request,) = (r for r in written.endpoint.requests if kind_of(r) == "judge")
    assert len(request["messages"]) == 2
    assert (
        request["messages"][0]["content"] not in instructions_for(written.project.settings).values()
    )
    assert [(check.passed, check.judge) for check in report.checks] == [
        (True, "no fault found")
    ] * 10
    assert "- **Checks**: all ten passed, by the rules and the judge (openai/fake)" in written.text(
        "log.md"
    )

    written.edit("kiln.md", "nine", "ten")
    written.build()
    again = set(re.findall(r"\([a-z]{6}\)", " ".join(judged(written))))
    assert "ten hours" in judged(written)[0] and again.isdisjoint(marks)
    written.write({"kiln.md": "\n\n" + KILN}).move("kiln.md", "studio/oven.md")
    written.next_day()
    assert written.build().model.calls == 0
    assert "only rules ran" in written.text("log.md").split("\n## ")[1]


@pytest.mark.parametrize("mode", ["distill", "verbatim"])
def test_while_the_judge_is_down_quotes_stand_in_and_the_build_fails(written, mode):
    written.model.vary = True
    with Endpoint(FakeModel()) as judge:
        written.use(mode, tables=f'[models.judge]\nname = "openai/other"\napi_base = "{judge.url}"')
        judge.fault = lambda request: "no_credit"
        failed = written.write(THREE).json("build", status=1)["sources"]["failed"]
        assert len(failed) == 3 and "The judge (openai/other)" in failed[0]["reason"]
        assert not re.search(r"\([a-z]{6}\)", written.everything())
        assert f"nine hours.{'<sup>' if mode == 'distill' else ' ('}[L5]" in written.body(PAGE)
        assert written.json("status")["needs_you"][0]["command"] == "wiki build"
        assert written.differences() == {}
        assert not written.build().ok and written.asked() == []

        judge.fault = lambda request: None
        report = written.build()
    assert (report.ok, report.judged_by, written.endpoint.requests) == (True, "openai/other", [])
    assert re.search(r"\([a-z]{6}\)", written.text(PAGE)) and written.differences() == {}


@pytest.mark.parametrize("spoil", [lambda r: r["ok"].clear(), lambda r: r.update(ok=[0, 99])])
def test_no_verdict_is_no_pass(written, spoil):
    written.model.vary = True
    written.alter("judge", lambda reply, _: spoil(reply))
    assert not written.write({"kiln.md": KILN}).build().ok
    assert not re.search(r"\([a-z]{6}\)", written.everything())


def test_an_earlier_judges_verdicts_stand_until_the_new_one_has_ruled(written):
    written.model.vary = True
    before = written.write(THREE).build() and written.pages()
    written.use(
        tables=f'[models.judge]\nname = "openai/other"\napi_base = "{written.endpoint.url}"'
    )
    assert written.json("plan")["new_recipe"]
    written.go_down()
    assert not written.build().ok and written.pages() == before
    written.recover()
    written.alter("judge", lambda reply, _: reply["refused"].append({"n": 1}))
    assert len(written.build().rejected) == 1 and written.asked() == []


def test_the_judge_can_fail_what_the_rules_passed_and_the_page_keeps_what_was_accepted(written):
    written.write({"kiln.md": KILN}).build()
    refuse(written, 3, [1])
    written.edit("kiln.md", "nine hours.", "ten hours.")
    report = written.build()
    assert (report.ok, report.pages.held) == (False, [PAGE])
    assert [(c.number, c.failures[0].path) for c in report.checks if not c.passed] == [(3, PAGE)]
    assert "propane" in written.body(PAGE) and "hours" not in written.everything()
    assert "failed 3 (sections follow the type)" in written.text("log.md")
    written.type(PAGE, "## Related", "Typing here overrules nobody.\n\n## Related")
    assert not written.build().ok and written.differences() == {}
    assert (
        "+" in (item := written.json("review")["items"][0])["diff"]
        and "it looks odd" in item["reason"]
    )
    assert written.json("review", "accept", item["id"])["model"]["calls"] == 0
    assert "ten hours" in written.body(PAGE) and written.build().ok


def test_an_objection_that_names_no_page_fails_the_build_until_it_is_accepted(written):
    refuse(written, 9)
    report = written.write({"kiln.md": KILN}).json("build", status=1)
    assert (report["pages"]["written"], report["pages"]["held"]) == ([PAGE], [])
    written.json("build", status=1)
    written.json("review", "accept", "held")


def test_the_judge_cannot_pass_what_the_rules_failed(written, monkeypatch):
    monkeypatch.setattr("wiki_build.pages.rendering.page.SOURCES", "Origins")
    written.alter("judge", lambda reply, _: reply.update(passed=[*range(1, 11)], faults=[]))
    report = written.write({"kiln.md": KILN}).build()
    assert "3" in written.asked("judge")[0]["failed"]
    assert not report.checks[2].passed and not written.file(PAGE).exists()


def test_both_roles_keep_to_one_budget(written):
    whole = written.write(THREE).json("plan")["model"]["tokens"]
    spent = written.build().model.tokens
    assert abs(whole / spent - 1) < 0.35
    written.use(tables=f"[budget]\nday_tokens = {spent + 1700}")
    written.edit("kiln.md", "nine", "ten")
    assert written.build().model.tokens <= 1700 and "ten hours" in written.body(PAGE)


def test_a_local_model_judges_the_english_claims(written):
    written.use(tables=f"[models.judge]\nentailment = {json.dumps(MODEL)}")
    rewrite(written, "burns propane", "burns no fuel at all", ["notes"])
    written.model.vary = False
    report = written.write(
        {"kiln.md": KILN, "茶.md": "# 绿茶\n\n绿茶应当密封。\n\n水温宜低。"}
    ).build()
    assert "the source does not entail it" in report.rejected[0].reason
    assert "no fuel" not in written.everything() and MODEL.partition("/")[2] in report.judged_by
    assert "水温宜低。" in judged(written) and not any(
        "glaze firing" in text for text in judged(written)
    )
    assert written.build(force=True).model.calls == 0 and written.differences() == {}
    assert {c["name"]: c["ok"] for c in written.json("doctor")["checks"]}["local judge"]


def test_a_local_model_that_cannot_be_loaded_is_no_pass(written):
    (written.root / "nli").mkdir()
    (written.root / "nli/config.json").write_text("{}")
    written.use(tables='[models.judge]\nentailment = "nli"').model.vary = True
    report = written.write({"kiln.md": KILN}).build()
    assert "`entailment`" in report.sources.failed[0].reason
    assert "after nine hours.<sup>[L5]" in written.body(PAGE)


def test_doctor_advises_a_judge_that_is_not_the_writer(written):
    written.write({"kiln.md": KILN})
    assert "name one under [models.judge]" in written.run("doctor").output
    written.use(
        tables=f'[models.judge]\nname = "openai/other"\napi_base = "{written.endpoint.url}"'
    )
    assert "name one under [models.judge]" not in written.run("doctor").output


def test_a_new_summary_of_a_page_near_to_many_renews_only_its_surest_links(written):
    written.model.vary = True
    crafts = "anvil bellows chisel drill easel forge gouge hammer jig lathe mallet plane rasp saw"
    notes = {
        f"{c}.md": note(c.title(), f"The {c} is kept in the workshop.") for c in crafts.split()
    }

    def link_all(reply, data):
        pairs = (
            (int(one), other) for one, others in data["candidates"].items() for other in others
        )
        said = {"relation": "related", "why": "worth it", "back": "worth it", "confidence": 0.9}
        reply["links"] = [{"from": one, "to": other, **said} for one, other in pairs]

    written.alter("link", link_all)
    written.use(tables="[links]\nlimit = 20").write(notes).build()
    before = written.pages()
    written.edit("saw.md", "workshop", "workshop loft")
    assert written.build().model.calls == 4
    reasons = [link["reason"] for link in written.links() if link["to"] == "concepts/saw.md"]
    assert (len(reasons), reasons.count("worth it")) == (13, 10)
    assert written.build(force=True).model.calls == 0 and written.differences() == {}
    written.edit("saw.md", "workshop loft", "workshop")
    assert written.build().model.calls == 0 and written.pages() == before
