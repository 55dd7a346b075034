"""A distilled page as an article: its citations, its lead, its figures and its composed topics."""

import re
import shutil

import pytest

from checks.acceptance import check_wiki
from serve.viewer.routes import view_page
from tests.fake_model import parts_of
from tests.notes import KILN, note

PAGE = "concepts/kiln.md"
OPENING = "The kiln stands in the yard."
FUEL, HEAT, SHELVES = (
    "The kiln burns propane from a red tank.",
    "The kiln reaches 1240 degrees.",
    "The kiln holds 12 shelves.",
)
JOINED = "The kiln burns propane from a red tank and reaches 1240 degrees."
MEETING = {
    "a.md": note("Kiln", f"{OPENING}\n\n{FUEL}"),
    "b.md": note("Kiln", f"{OPENING}\n\n{HEAT}"),
}


def composing(written, *texts):
    """Has the writer tell the fuel and the heat in one sentence: the next of these each time."""
    texts = list(texts)

    def compose(reply, data):
        for topic, said in zip(data["topics"], reply["topics"], strict=True):
            claims = [claim for under in topic["claims"].values() for claim in under]
            pair = [n for n, text in claims if "propane" in text or "degrees" in text]
            if len(pair) == 2 and not any(set(pair) == set(d[0]) for d in topic.get("draft", ())):
                text = texts.pop(0) if len(texts) > 1 else texts[0]
                rest = [{"from": [n], "text": ""} for n, _ in claims if n not in pair]
                said["paragraphs"] = [[{"from": pair, "text": text}, *rest]]

    written.alter("prose", compose)
    return written


@pytest.fixture
def composed(written):
    assert composing(written, JOINED).write(MEETING).build().ok
    return written


def is_sound(written):
    return (written.differences(), check_wiki(written.project).ok) == ({}, True)


@pytest.mark.parametrize(
    ("flavor", "cited", "folded"),
    [
        (
            "github",
            "hours.<sup>[L5](../../raw/kiln.md?plain=1#L5-L5)</sup>\n",
            "<details><summary>In the sources' own words</summary>\n\n- [L3](",
        ),
        ("obsidian", "hours.^[ [[raw/kiln#Kiln|L5]] ]\n", "own words\n> - [[raw/kiln#Kiln|L3]] “"),
    ],
)
def test_citations_are_raised_and_quotes_are_folded(written, flavor, cited, folded):
    written.use(top=f'flavor = "{flavor}"').model.vary = True
    assert written.write({"kiln.md": KILN}).build().ok and is_sound(written)
    assert cited in written.text(PAGE) and folded in written.text(PAGE)
    view = view_page(written.reader().snapshot(), PAGE)
    assert 'hours. <span class="cites"><a class="cite"' in view.body and "^[" not in view.body
    assert re.search(r"(?s)<details><summary[^>]*>.*“A glaze firing.*</details>", view.cited)

    written.type(PAGE, "“A glaze firing reaches 1240", "“A glaze firing reaches 1250")
    assert not check_wiki(written.project).ok
    written.type(PAGE, "1250", "1240")
    written.type(PAGE, "nine hours.", "eleven hours.")
    assert written.build().ok and is_sound(written)
    assert "eleven hours. (edited from [" in written.body(PAGE)


def test_a_bundle_has_its_citations_in_brackets(written):
    written.use(top='flavor = "obsidian"').write({"kiln.md": KILN}).build()
    assert written.run("export", "bundle").exit_code == 0
    (file,) = set(written.root.glob("*/concepts/kiln.md")) - {written.file(PAGE)}
    assert re.search(r"nine hours\. \(\[L5\]\(\S+#L5-L5\)\[\^src-kiln\]\)", file.read_text("utf-8"))


def test_what_the_lead_says_in_full_is_not_said_again(written):
    lead = "In the yard stands the kiln, which burns propane."
    written.alter("review", lambda reply, _: reply["pages"][0].update(summary=lead))
    written.write({"kiln.md": KILN}).build()
    assert written.body(PAGE).count("propane") == 1 and "Overview" not in written.body(PAGE)
    assert written.reader().search("propane")[0].quote == KILN.splitlines()[2]
    written.type(PAGE, "burns propane.<", "burns wood.<")
    assert written.build().ok and "propane" not in written.body(PAGE)
    assert not any("propane" in hit.text for hit in written.reader().search("kiln burns propane"))


def test_a_claim_stays_if_the_judge_finds_more_in_it_than_in_the_lead(written):
    def refuse(reply, data):
        texts = data["passages"]
        numbers = [n for n, _, places in data["statements"] if texts[str(places[-1])] == OPENING]
        reply["refused"] += [{"n": n, "why": "it lacks the cold"} for n in numbers]

    written.alter("review", lambda reply, _: reply["pages"][0].update(summary=OPENING))
    written.alter("judge", refuse)
    report = written.write({"kiln.md": note("Kiln", "The kiln stands cold in the yard.")}).build()
    assert report.ok and not report.rejected and is_sound(written)
    assert f"{OPENING}<sup>" in written.body(PAGE) and "stands cold" in written.body(PAGE)


@pytest.mark.parametrize("fate", ["skipped", "elsewhere"])
def test_code_keeps_its_lead_in(written, fate):
    def part_them(reply, data):
        numbers = [n for n, _, text in data["blocks"] if text == "Light it so:"]
        for part in parts_of(reply):
            part["claims"] = [c for c in part["claims"] if c["from"][0] not in numbers]
        if fate == "skipped":
            reply["skipped"].append({"from": numbers, "why": "filler"})
        else:
            claims = [{"from": [n], "text": ""} for n in numbers]
            reply["subjects"][0]["parts"].append({"topic": "Odds", "claims": claims})

    written.alter("notes", part_them)
    examples = "".join(f"\nLight it so:\n\n```sh\nfire {n}\n```\n" for n in ("low", "high"))
    assert written.write({"kiln.md": KILN + examples}).build().ok and is_sound(written)
    assert re.findall(r"Light it so:\S+\n\n```sh\nfire (\w+)", written.body(PAGE)) == [
        "low",
        "high",
    ]


def test_a_lead_in_stays_before_its_code_whatever_words_it_borrows(written):
    said = "A red propane tank for the yard kiln is ordered like this:"

    def borrow(reply, data):
        first, second = (n for n, _, text in data["blocks"] if text.endswith(":"))
        for claim in (c for part in parts_of(reply) for c in part["claims"]):
            claim.update({"from": [second, first], "text": said} if second in claim["from"] else {})

    written.alter("notes", borrow)
    examples = "Take a red propane tank for the yard kiln:\n\n```\ntank\n```\n\nOrder it so:\n\n```\norder\n```"
    assert written.write({"kiln.md": note("Kiln", f"{OPENING}\n\n{examples}")}).build().ok
    assert re.search(rf"(?s)```\ntank\n.*{said}<sup>[^\n]*\n\n```\norder", written.body(PAGE))


def test_a_claim_stands_at_the_block_that_it_names_first(written):
    said = "Potters keep copies of the signed kiln rental paperwork."

    def borrow(reply, data):
        *_, first, _, last = (n for n, role, _ in data["blocks"] if role == "text")
        for claim in (c for part in parts_of(reply) for c in part["claims"]):
            claim.update({"from": [last, first], "text": said} if last in claim["from"] else {})

    written.alter("notes", borrow)
    steps = "Send the signed kiln rental paperwork.\n\nWait a week.\n\nPotters keep copies."
    assert written.write({"kiln.md": note("Kiln", f"{OPENING}\n\n{steps}")}).build().ok
    assert written.body(PAGE).index(said) > written.body(PAGE).index("a week")


def test_a_table_under_another_topic_keeps_its_heading(written):
    def one_topic(reply, _):
        claims = [claim for part in parts_of(reply) for claim in part["claims"]]
        reply["subjects"][0]["parts"] = [{"topic": "Cones", "claims": claims}]

    written.alter("notes", one_topic)
    tables = (f"## {name}\n\n| Cone | Heat |\n|---|---|\n| {n} | {n}00 |\n\n" for name, n in (("Safe", 6), ("Never *use*", 9)))  # fmt: skip
    assert written.write({"1.2/kiln.md": note("Kiln", "".join(tables))}).build().ok
    page = written.text(PAGE)
    assert re.findall(r"(?m)^(.+)\n\n\| Cone", page) == ["### Cones", "*Never use:*"]
    assert "category: '1.2'" not in page and is_sound(written)


def test_the_writer_orders_the_topics_of_several_sources(written):
    written.alter("review", lambda reply, _: reply["pages"][0].update(order=["Lighting", "Repair"]))
    repair = note("Kiln", f"{OPENING}\n\n## Repair\n\nPatch it.\n\n## Bricks\n\nThey are soft.")
    written.write({"a.md": repair}).build()
    written.write({"b.md": note("Kiln", f"{OPENING}\n\n## Lighting\n\nOpen the valve.")}).build()
    assert re.findall(r"(?m)^### (.*)", written.body(PAGE)) == ["Lighting", "Repair", "Bricks"]


def test_a_sentence_cites_all_its_claims_and_search_quotes_the_sources(composed):
    cited = "<sup>[b L5](../../raw/b.md#L5-L5), [a L5](../../raw/a.md#L5-L5)</sup>"
    assert f"\n\n{JOINED}{cited}\n" in composed.text(PAGE) and FUEL not in composed.body(PAGE)
    assert f"“{FUEL}”" in composed.text(PAGE) and is_sound(composed)
    (judged,) = composed.asked("judge")
    read = {(text, judged["passages"][str(at[-1])]) for _, text, at in judged["statements"]}
    assert {(FUEL, JOINED), (HEAT, JOINED)} <= read and JOINED in dict(read)
    assert composed.reader().search("red tank")[0].quote == FUEL
    assert composed.reader().ask("How many degrees does the kiln reach?").citations[0].quote == HEAT


def test_an_edit_asks_about_its_own_topic_and_a_revert_is_free(written):
    more = "\n\n## Care\n\nSweep the {} weekly.\n"
    sources = {name: text + more.format(name[0] * 3) for name, text in MEETING.items()}
    composing(written, JOINED).write(sources).build()
    before = written.pages()
    assert len(written.asked("prose")[0]["topics"]) == 2

    written.edit("b.md", HEAT, f"{HEAT}\n\n{SHELVES}")
    planned = written.json("plan")["model"]["prompt_chars"]
    report = written.build()
    ((topic,),) = (data["topics"] for data in written.asked("prose"))
    assert [text for _, text in topic["draft"]] == [JOINED] and "Sweep" not in str(topic)
    assert JOINED not in str(written.asked("judge")) and report.model.calls <= 6
    assert JOINED in written.body(PAGE) and SHELVES in written.body(PAGE)
    assert abs(planned / report.model.prompt_chars - 1) < 0.35

    written.write(sources)
    assert written.build().model.calls == 0 and written.pages() == before
    written.move("b.md", "studio/c.md")
    assert written.build().model.calls == 0 and is_sound(written)


def test_a_plan_prices_the_topics_that_are_yet_to_be_composed(written):
    written.endpoint.fault = lambda request: "no_credit" * ("encyclopedia art" in str(request))
    assert not written.write(MEETING).build().ok
    written.recover()
    written.endpoint.reset()
    assert written.json("plan")["model"]["calls"] and not written.endpoint.requests
    assert written.build().ok and "prose" in written.asked()


def test_when_a_claim_goes_its_sentence_goes_and_the_other_claims_stand_in(composed):
    composed.go_down()
    composed.edit("b.md", "1240", "1100")
    composed.build()
    assert "1240" not in composed.everything() and is_sound(composed)
    assert FUEL in composed.body(PAGE) and "reaches 1100 degrees" in composed.body(PAGE)


FLAWED = {
    "a name": JOINED.replace("a red tank", "a red Calor tank"),
    "a figure": JOINED.replace("degrees", "degrees in 9 hours"),
    "a lost figure": "The kiln burns propane from a red tank and reaches some degrees.",
    "a lost fact": "The kiln reaches 1240 degrees.  It burns.",
}


@pytest.mark.parametrize("flaw", FLAWED)
def test_a_flawed_sentence_is_sent_back(written, flaw):
    report = composing(written, FLAWED[flaw], JOINED).write(MEETING).build()
    first, second = (data["topics"][0] for data in written.asked("prose"))
    assert "refused" not in first and second["refused"]
    assert report.ok and not report.rejected and JOINED in written.body(PAGE) and is_sound(written)


@pytest.mark.parametrize("flaw", FLAWED)
def test_it_is_sent_back_only_once_and_then_its_claims_stand(written, flaw):
    assert composing(written, FLAWED[flaw]).write(MEETING).build().ok
    assert len(written.asked("prose")) == 2 and is_sound(written)
    assert FUEL in written.body(PAGE) and HEAT in written.body(PAGE)
    assert not re.search("Calor|9 hours|some degrees|It burns", written.everything())
    assert written.build(force=True).model.calls == 0


def test_what_is_read_with_a_figure_stays_with_it(written):
    figure = "\n\nLight it like this.\n\n```sh\nfire\n```\n\nThat opens the valve.\n"
    composing(written, JOINED).write(MEETING | {"a.md": MEETING["a.md"] + figure}).build()
    assert not re.search("Light it|valve", str(written.asked("prose")))
    assert re.search(r"(?s)1240.*Light it[^\n]*\n\n```.*That opens", written.body(PAGE))


@pytest.mark.parametrize("has_lead_in", [True, False])
def test_an_item_is_composed_only_if_it_has_taken_in_its_lead_in(written, has_lead_in):
    def restate(reply, data):
        rows = {text: number for number, _, text in data["blocks"]}
        if lead_in := rows.get("The kiln burns:"):
            claim = {"from": [lead_in + 1, *[lead_in] * has_lead_in], "text": FUEL}
            reply["subjects"][0]["parts"] = [{"claims": [{"from": [lead_in - 1]}, claim]}]
            reply["skipped"] = [{"from": [lead_in], "why": "a lead-in"}]

    listed = note("Kiln", f"{OPENING}\n\nThe kiln burns:\n\n- propane from a red tank")
    written.alter("notes", restate)
    assert written.write(MEETING | {"a.md": listed}).build().ok and FUEL in written.body(PAGE)
    assert (FUEL in str(written.asked("prose"))) == has_lead_in


def test_a_sentence_keeps_the_authors_links_and_its_markup_is_only_text(written):
    linked = FUEL.replace("red tank", "[red tank](https://example.org/tank)")
    composing(written, f"# {JOINED} <b>[kiln](javascript:a)").trust()
    written.write(MEETING | {"a.md": MEETING["a.md"].replace(FUEL, linked)}).build()
    assert "from a [red tank](https://example.org/tank) and reaches" in written.body(PAGE)
    assert not re.search(r"javascript|(?<!\\)<b>|\n# The", written.body(PAGE)) and is_sound(written)


def test_the_writer_and_the_judge_see_that_a_claim_is_a_myth(written):
    myth = "# Kiln\n\nThe kiln stands in the yard.\n\n## Myths\n\n### Cooling\n\n{}\n"
    sources = {"a.md": myth.format("Water cools it."), "b.md": myth.format("Fans cool it.")}
    written.alter("review", lambda r, _: r["pages"][0].update(summary="Water cools it.", cites=[2]))
    written.write(sources).build()
    (topic,) = written.asked("prose")[0]["topics"]
    assert all("Myths / Cooling" in above for above in topic["claims"])
    (judged,) = written.asked("judge")
    evidence = ([judged["passages"][str(n)] for n in row[2]] for row in judged["statements"])
    assert sum("Myths" in " ".join(each) for each in evidence) >= 4
    assert all("myth" in r["messages"][0]["content"] for r in written.endpoint.requests[-3:])


@pytest.mark.parametrize("is_clone", [False, True])
def test_a_hand_edit_of_a_sentence_overrules_its_claims(composed, is_clone):
    composed.type(PAGE, "1240 degrees.<", "1300 degrees.<")
    if is_clone:
        shutil.rmtree(composed.root / ".wiki")
    assert composed.build().ok and is_sound(composed)
    assert "and reaches 1300 degrees. (edited from [b L5]" in composed.body(PAGE)
    assert not any("1240" in hit.text for hit in composed.reader().search("kiln degrees"))


def test_a_claim_that_a_person_has_corrected_is_not_composed_away(written):
    composing(written, JOINED).write({"b.md": MEETING["b.md"]}).build()
    written.type(PAGE, "1240 degrees.<", "1300 degrees.<")
    written.build()
    report = written.write(MEETING).build()
    assert report.ok and not report.to_review and is_sound(written)
    assert "1300" in written.body(PAGE) and "1240" not in written.body(PAGE)


def test_what_no_longer_holds_is_not_composed(written):
    old = {f"{n}.md": note("Kiln", f"The kiln had {n} flues.") for n in (3, 4)}
    newer = "---\nsupersedes: [3.md, 4.md]\n---\n" + MEETING["a.md"]
    composing(written, JOINED).write(MEETING | old | {"a.md": newer}).build()
    article, _, history = written.body(PAGE).partition("### What changed")
    assert JOINED in article and history.count("flues") == 2
    assert "flues" not in str(written.asked("prose"))
