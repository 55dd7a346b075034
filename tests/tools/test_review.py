"""What waits for a person is listed with a diff, and their decision is remembered."""

import shutil

import pytest

from checks.acceptance import check_wiki
from tests.notes import KILN, TEA, THREE, long_document, note
from wiki_build.pages.rendering import page as rendering

PAGE, STUDIO = "concepts/kiln.md", "concepts/studio.md"


def items(folder):
    return {(item["kind"], item["path"]): item for item in folder.json("review")["items"]}


def is_sound(folder):
    return folder.differences() == {} and check_wiki(folder.project).ok


@pytest.fixture
def reviewed(folder):
    folder.write({"kiln.md": KILN}).build()
    folder.configure("review = true")
    return folder


def test_a_new_page_is_nowhere_until_it_is_accepted(reviewed):
    reviewed.edit("kiln.md", "yard", "[yard](studio.md)")
    reviewed.write({"studio.md": note("Studio", "The zebra room holds the kiln."), "tea.md": TEA})
    report = reviewed.json("build", status=1)
    assert report["pages"]["held"] == ["concepts/green-tea.md", STUDIO]
    assert reviewed.titles() == ["Kiln"] and "[yard](../../raw/studio.md)" in reviewed.text(PAGE)
    assert all(hit.path == PAGE for hit in reviewed.reader().search("zebra room"))
    assert "+The zebra room holds the kiln." in items(reviewed)["page", STUDIO]["diff"]
    assert "review" in reviewed.run("coverage").output and is_sound(reviewed)
    assert "wiki review accept" in reviewed.run("status").output

    reviewed.json("review", "accept", STUDIO, status=1)
    reviewed.json("review", "reject", "--all")
    assert "[yard](studio.md)" in reviewed.text(PAGE) and is_sound(reviewed)
    # Also with review off, and in a clone.
    reviewed.configure("")
    shutil.rmtree(reviewed.root / ".wiki")
    assert reviewed.build().ok and reviewed.titles() == ["Kiln", "Studio"]


def test_a_child_page_can_be_accepted_before_its_parent(reviewed):
    reviewed.write({"pots.md": long_document("Pots", "Throwing", "Glazing", "Firing")}).build()
    reviewed.json("review", "accept", "concepts/pots-glazing.md", status=1)
    assert "\n- [Pots: Glazing]" in reviewed.text("index.md") and is_sound(reviewed)


@pytest.mark.parametrize("verb", ["accept", "reject"])
def test_a_new_link_waits_and_the_decision_lasts(folder, verb):
    folder.write(THREE).build()
    folder.configure("review = true")
    folder.edit("tea.md", "tin.", "tin, on the [bicycle](bicycle.md).")
    assert folder.json("build")["to_review"] == 1 and folder.links() == []
    assert (
        "+- Bicycle — “Green tea keeps best in a sealed tin, on the bicycle.”"
        in items(folder)["link", "concepts/green-tea.md"]["diff"]
    )
    folder.json("review", verb, "link")
    folder.configure("")
    folder.edit("tea.md", "two", "three")
    assert folder.build().to_review == 0 and is_sound(folder)
    assert len(folder.links()) == (verb == "accept")


def test_a_page_that_waits_keeps_its_id_when_the_one_it_replaced_has_gone(reviewed):
    reviewed.write({"studio.md": note("Studio", "The zebra room holds the kiln.")}).build()
    reviewed.json("review", "accept", "--all")
    reviewed.write({"studio.md": TEA}).build()
    waiting = items(reviewed)
    assert list(waiting) == [("page", "concepts/green-tea.md")] and is_sound(reviewed)
    reviewed.build(force=True)
    assert items(reviewed) == waiting and reviewed.titles() == ["Kiln"]


def test_a_decision_takes_in_no_other_change(reviewed):
    reviewed.write({"tea.md": TEA}).build()
    reviewed.edit("kiln.md", "nine", "ten")
    assert reviewed.json("review", "accept", "--all")["sources"]["changed"] == []
    assert reviewed.json("build")["sources"]["changed"] == ["raw/kiln.md"]


def test_approved_pages_are_what_was_shown_and_cost_nothing_more(written):
    written.use(top="review = true").model.vary = True
    written.write(THREE).json("build", status=1)
    shown = [line[1:] for line in items(written)["page", PAGE]["diff"].splitlines()[1:]]
    assert written.json("review", "accept", "--all")["model"]["calls"] == 0
    assert written.text(PAGE).splitlines()[:-2] == shown and is_sound(written)


@pytest.mark.parametrize("verb", ["accept", "reject"])
def test_a_merge_that_the_writer_missed_is_proposed(written, verb):
    written.alter("merge", lambda reply, _: [pair.update(same=False) for pair in reply["pairs"]])
    pumps = {
        "a.md": note("Heat pump", "A heat pump moves heat indoors."),
        "b.md": note("Heat pumps", "Heat pumps warm a house."),
    }
    assert written.write(pumps).build().ok
    (item,) = items(written).values()
    assert item["kind"] == "merge" and "+Heat pumps warm a house." in item["diff"]
    assert written.json("status")["needs_you"][0]["command"].endswith(item["id"])
    written.json("review", verb, item["id"])
    written.build(force=True)
    assert (len(written.titles()), items(written)) == (1 if verb == "accept" else 2, {})


def test_a_page_that_fails_a_rule_keeps_what_was_accepted_less_what_is_gone(folder, monkeypatch):
    folder.write(THREE | {"studio.md": note("Studio", "The [kiln](kiln.md) is ours.")}).build()
    folder.edit("kiln.md", "nine", "ten")
    folder.write(
        {
            "oven.md": note("Oven", "It bakes for ten hours."),
            "hob.md": note("Hob", "See the [oven](oven.md)."),
        }
    )
    sealed = rendering.sealed
    with monkeypatch.context() as patch:
        patch.setattr(
            rendering,
            "sealed",
            lambda path, text, says: sealed(
                path, text.replace("ten hours. (", "six hours. ("), says
            ),
        )
        report = folder.build()
        assert report.pages.held == [PAGE, "concepts/oven.md"] and not report.checks[0].passed
        assert "propane" in folder.text(PAGE) and "hours" not in folder.everything()
        assert "[oven](../../raw/oven.md)" in folder.text("concepts/hob.md") and is_sound(folder)
        assert "+It bakes for six hours." in items(folder)["held", "concepts/oven.md"]["diff"]
        folder.json("review", "reject", "held")
    assert folder.build(force=True).ok and "ten hours" in folder.text(PAGE)


def test_an_edited_index_is_set_aside_only_when_its_editor_agrees(folder):
    folder.write({"kiln.md": KILN}).build()
    folder.type("index.md", "# Index", "# Index\n\nMy preface.")
    report = folder.write({"tea.md": TEA}).json("build", status=1)
    assert [check["number"] for check in report["checks"] if not check["passed"]] == [8]
    assert "-My preface." in items(folder)["held", "index.md"]["diff"]
    assert "Accept it" in folder.json("review", "reject", "index.md", status=2)["error"]
    folder.json("review", "accept", "index.md")
    assert "My preface." in (folder.root / "notes/edits/set-aside/index-1.md").read_text("utf-8")
    assert is_sound(folder)


@pytest.mark.parametrize("arguments", [["accept"], ["accept", "nothing"], ["nothing"]])
def test_a_decision_must_name_what_it_is_about(reviewed, arguments):
    assert "`wiki review`" in reviewed.json("review", *arguments, status=2)["error"]


def test_a_decision_on_a_conflict_waits_for_a_newer_edit(folder):
    folder.write({"kiln.md": KILN}).build()
    folder.type(PAGE, "nine hours", "eleven hours")
    folder.edit("kiln.md", "nine", "ten")
    folder.build()
    folder.type(PAGE, "## Related", "Mine.\n\n## Related")
    assert "Run `wiki build`" in folder.json("review", "accept", "--all", status=2)["error"]


def test_neither_forgetting_nor_cloning_approves_a_link(folder):
    folder.write(THREE).build()
    folder.configure("review = true")
    folder.edit("tea.md", "tin.", "tin, on the [bicycle](bicycle.md).")
    folder.build()
    folder.json("forget", "raw/kiln.md")
    assert (folder.links(), list(items(folder))) == ([], [("link", "concepts/green-tea.md")])
    shutil.rmtree(folder.root / ".wiki")
    assert folder.build().to_review == 1 and folder.links() == []


def test_decisions_on_pages_outlast_a_change_of_mode(written):
    written.use("verbatim").write({"kiln.md": KILN}).build()
    written.use("verbatim", top="review = true").write({"tea.md": TEA}).build()
    written.json("review", "reject", "--all")
    for top in ("review = true", ""):
        assert written.use(top=top).build().ok and written.titles() == ["Kiln"]
