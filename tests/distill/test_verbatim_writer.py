"""`verbatim` mode with a writer: it describes and divides, and rewrites nothing."""

import re

import pytest

from tests.notes import THREE, long_document

KILN_PAGE = "concepts/kiln.md"
SUBJECTS = ("glaze", "clay", "wheel", "brush")
ONE_LINE = " ".join(
    f"Remark {n} on the {s} was made at dawn, and it differs from the last one."
    for s in SUBJECTS
    for n in range(30)
)


@pytest.fixture
def quoting(written):
    written.model.vary = True
    return written.use("verbatim")


def at_each_subject(reply, data):
    reply["topics"] = [
        {"block": 1, "opens": f"Remark 0 on the {s}", "title": s.title()} for s in SUBJECTS[1:]
    ]


def test_the_text_is_untouched_and_the_rest_is_the_writers(quoting):
    quoting.configure("")
    quoting.write(THREE).build()
    before = quoting.body(KILN_PAGE)
    assert quoting.use("verbatim").build().ok
    fields = quoting.fields(KILN_PAGE)
    assert quoting.body(KILN_PAGE) == before
    assert re.match(r"[\w ]+ \(\w{6}\), The kiln stands", fields["summary"])
    assert (fields["aliases"], fields["confidence"]) == (["About Kiln"], 1.0)
    assert quoting.links() and all("tells of" in link["reason"] for link in quoting.links())
    assert quoting.differences() == {}


def test_the_writers_title_names_the_file_and_outlasts_a_rename(quoting):
    quoting.alter("review", lambda reply, _: reply["pages"][0].update(title="Propane kiln"))
    quoting.write({"untitled 3.txt": "The kiln stands in the yard and burns propane."}).build()
    quoting.move("untitled 3.txt", "misc.txt")
    quoting.build()
    assert (list(quoting.cards()), quoting.asked()) == (["concepts/propane-kiln.md"], [])


def test_a_new_title_asks_again_only_about_the_pages_that_show_it(quoting):
    text = long_document("Kiln", "Firing stoneware with propane", "Usage", "Stacking damp pots")
    assert quoting.write({"kiln.md": text}).build().ok and len(quoting.titles()) == 4
    quoting.edit("kiln.md", "# Kiln", "# Oven")
    assert quoting.build().ok
    asked = [page["title"] for data in quoting.asked("review") for page in data["pages"]]
    assert sorted(asked) == ["Oven", "Oven: Usage"] and quoting.differences() == {}


def test_with_the_writer_down_pages_are_published_with_summaries_by_rule(quoting):
    quoting.go_down()
    report = quoting.write(THREE).build()
    assert len(report.sources.failed) == len(report.sources.added) == 3
    assert quoting.fields(KILN_PAGE)["summary"] == "The kiln stands in the yard and burns propane."
    quoting.recover()
    assert quoting.build().ok and quoting.fields(KILN_PAGE)["aliases"] == ["About Kiln"]


@pytest.mark.parametrize("name", ["studio.txt", "studio.md"])
def test_text_without_headings_is_cut_where_its_topics_change(quoting, name):
    quoting.alter("boundaries", at_each_subject)
    assert quoting.write({name: ONE_LINE}).build().ok
    assert quoting.titles() == ["Brush", "Clay", "Studio", "Wheel"]
    texts = [
        quoting.body(f"concepts/{page}.md").partition("## Overview")[2]
        for page in ("studio", *SUBJECTS[1:])
    ]
    assert [set(re.findall(r"on the (\w+)", text)) for text in texts] == [
        {subject} for subject in SUBJECTS
    ]
    assert re.sub(r"\(\[L1\]\S*\)", "", " ".join(texts)).split() == ONE_LINE.split()

    quoting.edit(name, "Remark 12 on the wheel was made", "Remark 12 on the wheel was written")
    quoting.build()
    assert quoting.body("concepts/brush.md").endswith(texts[-1])
    assert "was written" in quoting.body("concepts/wheel.md")
    assert quoting.asked("boundaries") == [] and quoting.differences() == {}


def test_a_boundary_that_is_not_in_the_text_is_refused(quoting):
    quoting.alter(
        "boundaries",
        lambda reply, _: reply.update(topics=[{"block": 1, "opens": "Cheese", "title": "Cheese"}]),
    )
    (problem,) = quoting.write({"studio.txt": ONE_LINE}).build().sources.failed
    assert "not in the text" in problem.reason and quoting.titles() == ["Studio"]
