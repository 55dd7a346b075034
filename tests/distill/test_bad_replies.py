"""However bad a reply is, nothing false is published, nothing is lost, and it is not kept."""

import re

import pytest

from tests.fake_model import data_of, kind_of, parts_of
from tests.notes import KILN, THREE, filler

KILN_PAGE = "concepts/kiln.md"


def on_kiln(fault):
    return lambda request: (
        fault if kind_of(request) == "notes" and "propane" in str(data_of(request)) else None
    )


@pytest.mark.parametrize("fault", ["fenced", "think", "chatty"])
def test_wrapping_costs_no_further_call(written, fault):
    written.go_down(fault)
    assert written.write({"kiln.md": KILN}).build().ok
    assert written.asked() == ["notes", "review"]


@pytest.mark.parametrize(
    "fault", ["cut_off", "empty", "reasoning_only", "not_json", "wrong_shape", "too_long"]
)
def test_a_source_whose_replies_are_all_bad_fails_alone_and_is_tried_again(written, fault):
    written.endpoint.fault = on_kiln(fault)
    report = written.write(THREE).build()
    assert [problem.path for problem in report.sources.failed] == ["raw/kiln.md"]
    words = "`thinking`" if fault == "reasoning_only" else "No usable reply"
    assert words in report.sources.failed[0].reason
    assert (written.titles(), report.sources.added) == (
        ["Bicycle", "Green tea"],
        ["raw/bicycle.md", "raw/tea.md"],
    )
    assert len(written.asked("notes")) <= 2 + 7
    assert written.differences() == {}
    written.recover()
    assert written.build().sources.added == ["raw/kiln.md"]
    assert len(written.asked("notes")) == 1


def test_a_reply_that_is_cut_off_is_asked_for_in_smaller_parts(written):
    def if_long(request):
        return (
            "cut_off"
            if kind_of(request) == "notes" and str(data_of(request)).count("'text'") > 4
            else None
        )

    written.endpoint.fault = if_long
    assert written.write({"mill.md": f"# Mill\n\n{filler('mill')}"}).build().ok
    assert written.body("concepts/mill.md").count("taken at dawn") == 14


def test_a_block_that_was_left_out_is_asked_about_alone(written):
    lies = iter(["leaves_out"])
    written.model.lie = lambda request: next(lies, None)
    assert written.write({"kiln.md": KILN}).build().ok
    assert [role for _, role, _ in written.asked("notes")[1]["blocks"]] == [
        "heading",
        "context",
        "text",
    ]
    assert "1240" in written.body(KILN_PAGE)


def test_a_claim_from_no_sentence_is_refused_and_the_sources_words_stand_in(written):
    written.write(THREE).build()
    written.model.lie = lambda request: "invents"
    written.edit("kiln.md", "nine hours", "ten hours")
    (problem,) = written.build().sources.failed
    assert "it left out the block at line 5" in problem.reason
    assert "after ten hours.<sup>[L5]" in written.body(KILN_PAGE)
    assert "cheese" not in written.everything() and "nine hours" not in written.everything()


def test_an_invented_claim_among_true_ones_is_left_out_with_the_reason(written):
    invented = {"from": [2], "text": "It runs on goat cheese."}
    written.alter("notes", lambda reply, _: parts_of(reply)[0]["claims"].append(invented))
    report = written.write({"kiln.md": KILN}).build()
    assert report.ok and "cheese" not in written.everything()
    assert written.body(KILN_PAGE).count("propane") == 1
    assert "rejected a claim" in report.rejected[0].reason


@pytest.mark.parametrize("numbers", [[3, 2], [2], [4], [5], [1], []])
def test_a_claim_cites_its_own_sentence_however_the_writer_counts(written, numbers):
    def miscount(reply, _):
        claims = [{"from": numbers, "text": "Cones come from Orton in wooden crates."}]
        parts_of(reply)[0]["claims"] = [*claims, {"from": [2]}, {"from": [4]}]

    written.alter("notes", miscount)
    text = (
        "It is blue.\nOrton sends the cones in wooden crates.\nNobody knows its age.\n\nIt hums.\n"
    )
    written.trust()
    written.write({"kiln.md": f"# Kiln\n\n{text}"}).build()
    cited = re.search(r"in wooden crates\.<sup>\[L(\d)(?:–(\d))?\]", written.body(KILN_PAGE))
    assert cited.groups() == ("4", None)


def test_a_true_claim_under_the_wrong_number_is_placed(written):
    written.model.lie = lambda request: "wrong_block"
    assert written.write({"kiln.md": KILN}).build().ok
    assert "nine hours.<sup>[L5]" in written.body(KILN_PAGE)


@pytest.mark.parametrize(
    "text",
    [
        "A glaze firing reaches 1200 degrees.",
        "Read more at https://example.org/kilns.",
        "Very hot. " * 80,
    ],
)
def test_a_claim_that_adds_a_figure_an_address_or_a_sermon_gives_way_to_its_quote(written, text):
    written.alter("notes", lambda reply, _: parts_of(reply)[1]["claims"][0].update(text=text))
    assert written.write({"kiln.md": KILN}).build().ok
    assert text[:30] not in written.everything()
    assert "reaches 1240 degrees after nine hours.<sup>[L5]" in written.body(KILN_PAGE)


def test_code_is_shown_even_if_the_writer_only_describes_it(written):
    written.trust()
    described = {"text": "A command fires it."}
    written.alter("notes", lambda reply, _: parts_of(reply)[-1]["claims"][-1].update(described))
    written.write({"kiln.md": f"{KILN}\n```sh\nfire --now\n```\n"}).build()
    assert "```sh\nfire --now\n```" in written.body(KILN_PAGE)


def test_a_number_in_words_may_be_restated_in_digits(written):
    written.trust()
    written.alter(
        "notes",
        lambda reply, _: parts_of(reply)[1]["claims"][0].update(
            text="It takes 9 hours to reach 1,240."
        ),
    )
    written.write({"kiln.md": KILN}).build()
    assert "It takes 9 hours to reach 1,240." in written.body(KILN_PAGE)


def test_a_models_markup_stays_text(written):
    written.trust()
    written.model.lie = lambda request: "markup"
    written.write({"kiln.md": KILN}).build()
    assert "\n\\# Glaze Chemistry x \\<b>The kiln stands" in written.body(KILN_PAGE)
    assert "javascript" not in written.everything()


@pytest.mark.parametrize("name", ["no", "1.10", "Input/Output", "index", "Long " * 60, "../../up"])
def test_any_title_and_summary_come_back_from_yaml_in_a_file_of_the_wiki(written, name):
    summary = 'Firing: "low" or #6 \\1'

    def rename(reply, _):
        reply["subjects"][0]["name"] = name

    written.alter("notes", rename)
    written.alter("review", lambda reply, _: reply["pages"][0].update(summary=summary))
    written.write({"kiln.md": f"{KILN}\nUse cone 6, on shelf 1.\n"}).build()
    (path,) = written.cards()
    assert path.count("/") == 1 and path != "concepts/index.md" and len(path) < 110
    assert name.startswith(written.fields(path)["title"].rstrip("…"))
    assert written.fields(path)["summary"] == summary


def test_a_page_whose_summary_fails_is_published_named_and_alone_asked_about_again(written):
    def spoil(reply, data):
        for page, said in zip(data["pages"], reply["pages"], strict=True):
            if page["title"] == "Kiln" and not is_mended:
                said["summary"] = "It reaches 9000 degrees."

    is_mended = False
    written.alter("review", spoil)
    (problem,) = written.write(THREE).build().sources.failed
    assert problem.path == "raw/kiln.md" and "that its page lacks" in problem.reason
    assert written.fields(KILN_PAGE)["summary"] == "The kiln stands in the yard and burns propane."
    is_mended = True
    assert written.build().ok
    assert [page["title"] for data in written.asked("review") for page in data["pages"]] == ["Kiln"]
    assert written.asked("notes") == []


def test_a_model_that_is_bad_throughout_is_given_up_on(written):
    written.go_down("not_json")
    report = written.write({f"{n}.md": f"{KILN}\nNote {n}.\n" for n in range(40)}).build()
    assert len(report.sources.failed) == 40
    assert report.model.calls < 50


def test_an_invented_address_reaches_no_summary_and_no_reason(written):
    written.alter(
        "link",
        lambda reply, _: [
            link.update(why="see www.invented.example", back="") for link in reply["links"]
        ],
    )
    assert written.write(THREE).build().ok
    assert written.links() and "invented" not in written.everything()
    written.alter(
        "review", lambda reply, _: reply["pages"][0].update(summary="See https://invented.example.")
    )
    assert not written.write({"clay.md": "Clay is dug in May."}).build().ok
    assert "invented" not in written.everything()


def test_a_block_that_is_named_only_for_a_pronoun_is_still_asked_about(written):
    def forget_the_warning(reply, data):
        if len(data["blocks"]) == 3 and data["blocks"][2][1] == "text":
            del reply["subjects"][0]["parts"][0]

    written.alter("notes", forget_the_warning)
    written.write(
        {"kiln.md": "# Kiln\n\nNever light the kiln with its door shut.\n\nIt is blue.\n"}
    ).build()
    assert "door shut" in written.body(KILN_PAGE)


def test_a_new_model_does_not_trip_over_a_source_that_has_become_a_schedule(written):
    written.write(THREE).build()
    written.write({"kiln.md": "# Kiln\n\n09:00 load\n10:00 fire\n"}).build()
    assert written.use(name="openai/better").run("build").exit_code == 0
    assert written.titles() == ["Bicycle", "Green tea"]
