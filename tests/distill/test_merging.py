"""Several sources on one page: which subjects are one, and how their claims fit together."""

import re

from tests.notes import THREE, note

KILN_PAGE = "concepts/kiln.md"
SHOP = "# Shop\n\nThe shop sells clay and glaze.\n\nThe shop opens at 8 on weekdays.\n"


def test_one_subject_across_spelling_plural_and_language(written):
    names = ["Heat Pump", "heat pumps", "HeatPump", "热泵 (heat pump)", "热泵"]
    facts = [
        "It moves heat.",
        "They need power.",
        "One hums a little.",
        "它在冬天除霜。",
        "它很省电。",
    ]
    written.write(
        {
            f"{n}.md": note(name, fact)
            for n, (name, fact) in enumerate(zip(names, facts, strict=True))
        }
    ).build()
    (card,) = written.cards().values()
    assert card["sources"] == [f"raw/{number}.md" for number in range(5)]
    assert {name.lower() for name in (card["title"], *card["aliases"])} == {
        name.lower() for name in names
    }
    assert all(fact in written.text(card["path"]) for fact in facts)
    assert written.differences() == {}


def test_the_writer_is_told_which_other_subjects_a_source_mentions(written):
    written.write(
        THREE | {"visit.md": note("Visit", "We saw the kiln, and drank green tea.")}
    ).build()
    assert [data["elsewhere"] for data in written.asked("notes") if "elsewhere" in data] == [
        ["Green tea", "Kiln"]
    ]


def test_like_names_are_only_nominated(written):
    names = [
        "Draft Lease",
        "Final Lease",
        "Lease",
        "C",
        "C++",
        "C#",
        "Larkfield Ltd.",
        "Larkfield Limited",
        "Larkfield Go",
    ]
    written.write(
        {f"{n}.md": note(name, f"Fact number {n} is true.") for n, name in enumerate(names)}
    ).build()
    merged = [card for card in written.cards().values() if len(card["sources"]) > 1]
    assert [card["sources"] for card in merged] == [["raw/6.md", "raw/7.md"]]
    assert "Larkfield Go" not in merged[0]["aliases"]
    assert len(written.cards()) == len(names) - 1
    assert written.build(force=True).model.calls == 0


def test_no_verdict_merges_names_with_other_numbers(written):
    written.alter("notes", lambda reply, _: reply["subjects"][0].update(english="Pump"))
    written.write(
        {"a.md": note("Pump 3", "Its seal leaks."), "b.md": note("Pump 4", "Its motor is new.")}
    ).build()
    assert written.titles() == ["Pump 3", "Pump 4"]


def test_merging_is_not_transitive(written):
    def same_unless_both_are_long(reply, data):
        names = {number: own[0] for number, own, _ in data["subjects"]}
        for pair in reply["pairs"]:
            pair["same"] = "Lease" in (names[n] for n in data["pairs"][pair["pair"] - 1][1:])

    written.alter("merge", same_unless_both_are_long)
    written.write({"draft.md": note("Draft Lease", "The rent is 90.")}).build()
    written.write({"lease.md": note("Lease", "It runs a year.")}).build()
    written.write({"final.md": note("Final Lease", "The rent is 95.")}).build()
    assert written.titles() == ["Draft Lease", "Final Lease"]


def test_a_repeated_claim_stands_once_with_all_its_citations(written):
    reworded = "On weekdays the shop opens at 8."
    written.write(
        {
            "north/log.md": SHOP,
            "south/log.md": note("Shop", reworded),
            "c.md": note("Shop", reworded),
        }
    ).build()
    (line,) = [
        line for line in written.body("concepts/shop.md").splitlines() if "opens at 8" in line
    ]
    assert line.count("opens at 8") == 1
    assert all(label in line for label in ("[north/log.md L5]", "[south/log.md L3]", "[c L3]"))
    written.go_down()
    written.delete("north/log.md")
    written.build()
    assert written.body("concepts/shop.md").count("opens at 8") == 1


def test_sources_that_disagree_stand_side_by_side_until_they_agree(written):
    written.write({"a.md": SHOP, "b.md": note("Shop", "The shop opens at 10 on weekdays.")}).build()
    dispute = written.body("concepts/shop.md").partition("> **The sources disagree**\n>\n")[2]
    assert sorted(
        re.findall(r"(?m)^> - The shop opens at (\d+) on weekdays\.<sup>\[(\w) L", dispute)
    ) == [("10", "b"), ("8", "a")]
    assert written.fields("concepts/shop.md")["confidence"] < 0.7
    written.edit("b.md", "10", "8")
    written.build()
    assert "disagree" not in written.text("concepts/shop.md")


def test_claims_with_other_figures_are_never_folded(written):
    written.alter(
        "review",
        lambda reply, _: reply["pages"][0].update(summary="Well", same=[[1, 2, 3]], conflicts=[]),
    )
    written.write(
        {"a.md": note("Well", "Its depth is 4 m."), "b.md": note("Well", "Its depth is 9 m.")}
    ).build()
    assert all(
        f"is {depth} m" in written.body("concepts/well.md").partition("##")[2] for depth in (4, 9)
    )


def test_the_writer_brings_related_claims_together(written):
    def move(reply, data):
        claims = [claim for under in data["pages"][0]["claims"].values() for claim in under]
        reply["pages"][0]["moves"] = [
            {"claims": [c[0] for c in claims if "week" in c[-1]], "heading": "Hours"}
        ]

    written.alter("review", move)
    written.write({"a.md": SHOP, "b.md": note("Shop", "It is shut at weekends.")}).build()
    under_hours = written.body("concepts/shop.md").partition("### Hours")[2]
    assert "weekdays" in under_hours and "weekends" in under_hours and "clay" not in under_hours


def test_many_notes_on_one_subject_make_requests_that_fit_the_window(written):
    written.use(window=2048, parallel=8)
    notes = {
        f"{n}.md": note(
            "Harbour Office",
            f"Ship {'ABCDEFGH'[n % 8]}{'abcde'[n // 8 % 5]}{'vwxyz'[n // 40]} paid its dues at noon.",
        )
        for n in range(200)
    }
    report = written.write(notes).build()
    assert report.ok and report.pages.written == ["concepts/harbour-office.md"]
    assert len(written.cards()["concepts/harbour-office.md"]["sources"]) == 200
    assert max(len(str(request["messages"])) for request in written.endpoint.requests) < 2048 * 3
    assert written.build(force=True).model.calls == 0


def claims_in(page):
    return [claim for under in page["claims"].values() for claim in under]


def test_claims_that_one_covered_stand_apart_when_it_goes(written):
    def longest_covers_all(reply, data):
        claims = sorted(claims_in(data["pages"][0]), key=lambda claim: -len(claim[-1]))
        reply["pages"][0]["same"] = [[claim[0] for claim in claims]] if len(claims) > 2 else []
        reply["pages"][0]["summary"] = "Kiln"

    written.alter("review", longest_covers_all)
    facts = {
        "a.md": "It is in the yard and burns propane.",
        "b.md": "It is in the yard.",
        "c.md": "It burns propane.",
    }
    written.write({name: note("Kiln", fact) for name, fact in facts.items()}).build()
    assert facts["c.md"] not in written.body(KILN_PAGE).partition("##")[2]
    written.delete("a.md")
    written.build()
    assert all(
        facts[name] in written.body(KILN_PAGE).partition("##")[2] for name in ("b.md", "c.md")
    )


def test_a_dispute_ends_when_one_side_goes(written):
    def wood_against_all(reply, data):
        claims = claims_in(data["pages"][0])
        reply["pages"][0].update(
            same=[], conflicts=[[c[0] for c in claims]] * ("wood" in str(claims))
        )

    written.alter("review", wood_against_all)
    fuels = {"a.md": "wood", "b.md": "propane", "c.md": "propane gas"}
    written.write(
        {name: note("Kiln", f"The kiln burns only {fuel}.") for name, fuel in fuels.items()}
    ).build()
    assert "disagree" in written.text(KILN_PAGE)
    written.delete("a.md")
    written.build()
    assert "disagree" not in written.text(KILN_PAGE)


def test_two_that_each_match_a_third_are_not_merged_through_it(written):
    written.alter("merge", lambda reply, _: [pair.update(same=True) for pair in reply["pairs"]])
    pumps = {"3.md": note("Pump 3", "It leaks oil."), "4.md": note("Pump 4", "It is new.")}
    written.write(pumps | {"p.md": note("Pump", "It is in the cellar.\n\nIt is blue.")}).build()
    assert not any(
        {"raw/3.md", "raw/4.md"} <= set(card["sources"]) for card in written.cards().values()
    )
    assert written.build().model.calls == 0
