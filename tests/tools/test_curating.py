"""Merging, splitting, renaming, deleting and forgetting."""

import shutil

import pytest

from tests.notes import KILN, THREE

KILN_PAGE = "concepts/kiln.md"
OVEN = "# Oven\n\nThe oven has a chimney of firebrick.\n"
SECRET = (
    "# Kiln\n\nThe zyzzyva code opens the yard gate.\n\n## Quokka savings plan\n\n"
    + "The quokka account holds our savings. " * 8
)
MORE = "# Kilns\n\nShelves are washed with alumina.\n"


def traces(folder, *words):
    files = (f for f in folder.root.rglob("*") if f.is_file() and "raw" not in f.parts)
    return [f for f in files if any(word.encode() in f.read_bytes().lower() for word in words)]


def test_deleting_a_source_removes_its_claims_with_the_model_down(written):
    written.write(
        THREE | {"a.md": SECRET.replace("\n\n## ", "\n\nThe gate is red.\n\n## "), "more.md": MORE}
    ).build()
    assert len(written.fields(KILN_PAGE)["sources"]) == 3
    written.go_down()
    for name in ("a.md", "kiln.md"):
        written.delete(name)
        written.build()
        assert "zyzzyva" not in "".join(written.pages().values())
        assert not any("zyzzyva" in hit.text for hit in written.reader().search("zyzzyva code"))
        assert written.differences() == {}
    assert "alumina" in written.everything() and "propane" not in written.everything()
    assert written.titles() == ["Bicycle", "Green tea", "Kilns"]


def test_a_merge_outlasts_edits_moves_and_a_new_model(written):
    written.write(THREE | {"oven.md": OVEN}).build()
    assert written.json("merge", "Oven", KILN_PAGE)["pages"]["removed"] == [KILN_PAGE]
    written.edit("kiln.md", "nine", "ten")
    written.move("oven.md", "studio/oven.md")
    written.use(name="openai/better").build()
    card = written.cards()["concepts/oven.md"]
    assert (card["sources"], card["aliases"]) == (["raw/kiln.md", "raw/studio/oven.md"], ["Kiln"])
    assert written.differences() == {}


@pytest.mark.parametrize("taken_out", [(), ("raw/kiln.md",), ("raw/more.md",)])
def test_a_split_is_never_merged_again(written, taken_out):
    written.write({"kiln.md": KILN, "more.md": MORE}).build()
    written.json("split", "Kiln", *taken_out)
    written.use(name="openai/better").build()
    assert sorted(card["sources"] for card in written.cards().values()) == [
        ["raw/kiln.md"],
        ["raw/more.md"],
    ]
    assert written.asked("merge") == [] and written.differences() == {}
    written.json("merge", "Kiln", "Kilns")
    assert written.titles() == ["Kiln"]


@pytest.mark.parametrize("mode", ["distill", "verbatim", None])
def test_a_rename_is_kept_costs_nothing_and_links_follow(written, mode):
    written.use(mode) if mode else written.configure("")
    written.write(THREE | {"tea.md": "# Tea\n\nThe cups come from the [kiln](kiln.md).\n"}).build()
    assert written.json("rename", "Kiln", "The big oven")["model"]["calls"] == 0
    written.edit("kiln.md", "nine", "ten")
    written.build()
    assert "Kiln" in written.fields("concepts/the-big-oven.md")["aliases"]
    assert "[The big oven](the-big-oven.md)" in written.text("concepts/tea.md")
    assert written.differences() == {}
    written.json("rename", "The big oven", "")
    assert KILN_PAGE in written.cards()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (("merge", "Kiln", "Kiln"), "with itself"),
        (("merge", "Kiln", "Raku"), "Raku is not a page"),
        (("split", "Bicycle"), "cannot be split"),
        (("split", "Kiln", "raw/tea.md"), "does not cite raw/tea.md"),
        (("split", "Kiln", "raw/kiln.md", "raw/more.md"), "all the sources"),
        (("rename", "Kiln", "x" * 200), "too long"),
        (("forget", "raw/raku.md"), "is not a source"),
        (("forget", "--undo", "raw/tea.md"), "not a forgotten file"),
    ],
)
def test_a_wrong_command_says_why_and_changes_nothing(written, command, message):
    written.write(THREE | {"more.md": MORE}).build()
    ledger = written.project.ledger_file.read_bytes()
    assert message in written.json(*command, status=2)["error"]
    assert written.project.ledger_file.read_bytes() == ledger


def test_quoted_pages_cannot_be_merged(folder):
    folder.write(THREE).build()
    assert 'mode = "distill"' in folder.json("merge", "Kiln", "Bicycle", status=2)["error"]


@pytest.mark.parametrize("mode", ["distill", "verbatim"])
@pytest.mark.parametrize("is_deleted", [False, True])
def test_forgetting_purges_the_text_and_leaves_the_file(written, mode, is_deleted):
    written.use(mode).write(THREE | {"a.md": SECRET}).json("build")
    written.edit("a.md", "yard gate", "garden gate")
    written.build()
    kept = (written.root / "raw/a.md").read_bytes()
    if is_deleted:
        written.delete("a.md")
        written.build()
    assert traces(written, "zyzzyva", "quokka")
    written.endpoint.reset()
    written.json("forget", "raw/a.md")
    assert (traces(written, "zyzzyva", "quokka"), written.asked()) == ([], [])
    assert written.reader().search("propane")[0].source == "raw/kiln.md"
    assert written.differences() == {}
    report = written.json("build")
    assert traces(written, "zyzzyva", "quokka") == [] and written.asked("notes") == []
    if not is_deleted:
        assert (written.root / "raw/a.md").read_bytes() == kept
        assert "forgotten" in report["sources"]["skipped"][0]["reason"]
        written.move("a.md", "b.md")
        assert written.build().sources.added == []
        written.json("forget", "--undo", "raw/a.md")
        assert "zyzzyva" in written.everything()


def test_decisions_outlast_a_model_that_names_subjects_differently(written):
    def rename_all(reply, data):
        assert len(data["earlier"]) == 1
        reply["subjects"][0]["name"] = f"Thing {data['earlier'][0][::-1]}"

    written.write(THREE | {"oven.md": OVEN}).build()
    written.json("merge", "Kiln", "Oven")
    written.json("rename", "Bicycle", "My bike")
    written.alter("notes", rename_all)
    assert written.use(name="openai/better").build().ok
    assert written.titles() == ["My bike", "Thing aet neerG", "Thing nliK"]


def test_a_source_that_was_away_during_a_merge_returns_to_the_merged_page(written):
    written.write({"kiln.md": KILN, "oven.md": OVEN, "more.md": MORE}).build()
    written.delete("more.md")
    written.build()
    written.json("merge", "Oven", "Kiln")
    written.write({"more.md": MORE}).build()
    assert written.titles() == ["Oven"]


@pytest.mark.parametrize("name", ["raw/a.md", "raw/b.md"])
def test_a_file_is_forgotten_with_its_former_names_also_just_after_a_move(written, name):
    written.use("verbatim").write(
        THREE | {"a.md": "# Quokka plan\n\nThe account holds our savings.\n"}
    ).build()
    written.edit("a.md", "Quokka plan", "Savings")
    written.build()
    written.move("a.md", "b.md")
    written.json("forget", name)
    written.build()
    assert traces(written, "quokka", "savings") == []


def test_forgetting_a_copy_spares_the_original(written):
    written.write({"kiln.md": KILN, "copy.md": KILN}).build()
    written.json("forget", "raw/copy.md")
    written.delete("copy.md")
    written.build()
    assert written.fields(KILN_PAGE)["sources"] == ["raw/kiln.md"]


def test_a_clone_without_the_ledger_takes_up_the_decisions(written):
    written.write(THREE | {"oven.md": OVEN, "a.md": SECRET}).build()
    written.json("merge", "Kiln", "Oven")
    written.json("rename", "Bicycle", "My bike")
    written.json("forget", "raw/a.md")
    shutil.rmtree(written.project.state)
    assert written.build().ok and "zyzzyva" not in str(written.endpoint.requests)
    assert written.titles() == ["Green tea", "Kiln", "My bike"]


def test_forgetting_leaves_the_history_of_other_pages(written):
    written.write(THREE).build()
    written.json("rename", "Bicycle", "My bike")
    written.json("forget", "raw/tea.md")
    assert "concepts/bicycle.md" in written.text("log.md") and "green-tea" not in written.text(
        "log.md"
    )
