"""A file that is moved to the path of another."""

from tests.notes import KILN, THREE


def move_over(folder, old, new):
    (folder.root / "raw" / old).replace(folder.root / "raw" / new)
    return folder.build().sources


def test_a_file_that_replaces_another_subject_keeps_its_replies(written):
    written.write(THREE).build()
    assert written.asked()
    sources = move_over(written, "kiln.md", "tea.md")
    assert (sources.moved, sources.removed) == (["raw/tea.md"], ["raw/tea.md"])
    assert written.asked("notes") == []
    assert not written.differences() and written.run("check").exit_code == 0


def test_a_later_version_goes_on_as_the_file_that_it_replaces(folder):
    folder.write({"kiln.md": KILN, "kiln (1).md": f"{KILN}\nLet it cool for a day.\n"}).build()
    sources = move_over(folder, "kiln (1).md", "kiln.md")
    assert (sources.changed, sources.removed) == (["raw/kiln.md"], ["raw/kiln (1).md"])
