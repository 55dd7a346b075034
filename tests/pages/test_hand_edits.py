"""What a person types into a page stays, and the rest of the page follows its sources."""

import shutil

import pytest

from benchmarks.audit import broken_links
from checks.acceptance import check_wiki
from tests.notes import KILN, THREE, filler, note
from wiki_build.pages.rendering.disk import WikiFolder

PAGE = "concepts/kiln.md"
NOTE = "notes/edits/concepts/kiln.md"
FIRST, SECOND = KILN.split("\n\n")[1], KILN.split("\n\n")[2].strip()


@pytest.fixture
def built(folder):
    folder.write(THREE).build()
    return folder


def failing(folder):
    return [check.number for check in check_wiki(folder.project).checks if not check.passed]


def settled(folder, to_review=0):
    report = folder.build()
    assert (report.ok, report.to_review) == (True, to_review)
    assert (folder.differences(), failing(folder)) == ({}, [])
    return report


def body(folder, path=PAGE):
    return folder.text(path).partition("\n\n# ")[2].partition("\n\n## Related")[0]


def line_with(folder, words, path=PAGE):
    return next(line for line in body(folder, path).splitlines() if words in line)


def test_paragraphs_a_section_tags_and_fields_outlast_changes_to_the_source(built):
    built.type(PAGE, f"\n\n{SECOND}", f"\n\nThe zebra cone bends first.\n\n{SECOND}")
    built.type(PAGE, "## Related", "## My notes\n\n- Ask about *shelves*.\n\n## Related")
    built.type(PAGE, "tags: []", "tags: [pottery]\n# where it is\nshelf: B2\nseen: 2030-01-05")
    assert failing(built) == [1, 3]
    assert settled(built).pages.adopted == [PAGE]
    built.edit("kiln.md", "nine hours.", "ten hours.\n\nIt cools overnight.")
    built.edit("kiln.md", "# Kiln\n", "# Kiln\n\n")
    assert settled(built).pages.written == [PAGE]
    assert body(built) == (
        "Kiln\n\n## Overview\n\n"
        f"{FIRST} ([L4](../../raw/kiln.md#L4-L4))\n\n"
        "The zebra cone bends first.\n\n"
        f"{SECOND.replace('nine', 'ten')} ([L6](../../raw/kiln.md#L6-L6))\n\n"
        "It cools overnight. ([L8](../../raw/kiln.md#L8-L8))\n\n"
        "## My notes\n\n- Ask about *shelves*."
    )
    assert "# where it is\nshelf: B2\nseen: 2030-01-05\n---" in built.text(PAGE)
    assert built.fields(PAGE)["tags"] == built.cards()[PAGE]["tags"] == ["pottery"]
    assert "- **Hand edits**: `concepts/kiln.md`" in built.text("log.md")


def test_a_persons_words_are_found_and_cited_from_their_note(built):
    built.type(PAGE, "## Related", "The zebra cone bends first.\n\n## Related")
    built.type(PAGE, "nine hours", "eleven hours")
    settled(built)
    for words in ("zebra cone", "eleven hours"):
        hit = built.reader().search(words)[0]
        lines = (built.root / hit.source).read_text("utf-8").split("\n")
        assert (hit.path, hit.source) == (PAGE, NOTE) and words in hit.text
        assert lines[hit.lines[0] - 1] == hit.quote
    assert "nine" not in built.reader().ask("How many hours does a glaze firing take?").answer


def test_a_changed_statement_is_marked_and_its_citation_follows(built):
    built.type(PAGE, "nine hours", "eleven hours")
    settled(built)
    built.edit("kiln.md", "burns propane.", "burns wood.\n")
    settled(built)
    assert line_with(built, "eleven").endswith("(edited from [L6](../../raw/kiln.md#L6-L6))")
    assert "wood" in body(built) and "nine" not in body(built)


def test_a_removed_statement_stays_off_the_page_its_summary_and_search(built):
    built.type(PAGE, line_with(built, "propane") + "\n\n", "")
    assert failing(built) == [10]
    settled(built)
    built.edit("kiln.md", "nine", "ten")
    settled(built)
    assert "propane" not in built.everything() and "ten hours" in body(built)
    assert all("propane" not in hit.text for hit in built.reader().search("propane"))


def test_items_rows_and_code_are_edited_one_by_one(folder):
    parts = "# Kit\n\n- a saw\n- a file\n- a rasp\n\n| Tool | Kg |\n|---|---|\n| axe | 2 |\n\n```\nrun\n\nit\n```\n"
    folder.write({"kit.md": parts}).build()
    page = "concepts/kit.md"
    folder.type(page, "- a file\n", "- my plane\n- my chisel\n")
    folder.type(page, "| axe | 2 |", "| axe | 2 |\n| maul | 4 |")
    folder.type(page, "run\n\nit", "run\n\n  it twice")
    settled(folder)
    folder.edit("kit.md", "a rasp", "a fine rasp")
    folder.edit("kit.md", "axe | 2", "axe | 3")
    settled(folder)
    assert "- a saw\n- my plane\n- my chisel\n- a fine rasp\n\n(edited from [L3–5]" in body(
        folder, page
    )
    assert "| axe | 3 |\n| maul | 4 |\n\n(edited from [L7–9]" in body(folder, page)
    assert "run\n\n  it twice\n```\n\n(edited from [L11–15]" in body(folder, page)


def test_a_statement_that_was_moved_keeps_following_its_source(built):
    first, second = line_with(built, "propane"), line_with(built, "nine")
    built.type(PAGE, f"{first}\n\n{second}", f"{second}\n\n{first}")
    settled(built)
    built.edit("kiln.md", "# Kiln\n", "# Kiln\n\n")
    settled(built)
    assert body(built).index("#L6-L6") < body(built).index("#L4-L4")
    built.edit("kiln.md", FIRST, "")
    built.edit("kiln.md", "nine", "ten")
    settled(built)
    assert "propane" not in body(built) and "nine" not in body(built)


@pytest.mark.parametrize(
    ("verb", "stays", "goes"), [("accept", "ten", "eleven"), ("reject", "eleven", "ten ")]
)
def test_a_passage_changed_on_both_sides_goes_to_review(built, verb, stays, goes):
    built.type(PAGE, "nine hours", "eleven hours")
    built.edit("kiln.md", "nine", "ten")
    settled(built, to_review=1)
    assert line_with(built, "eleven").endswith("hours.") and "L5" in line_with(built, "ten hours")
    # Another edit does not settle it by the way.
    built.type(PAGE, "## Related", "More of mine.\n\n## Related")
    settled(built, to_review=1)
    (item,) = built.json("review")["items"]
    assert item["diff"].splitlines()[1:] == [
        f"-{SECOND.replace('nine', 'eleven')}",
        f"+{SECOND.replace('nine', 'ten')}",
    ]
    assert built.json("status")["needs_you"][0]["command"] == f"wiki review accept {item['id']}"
    assert built.json("review", verb, item["id"])["to_review"] == 0
    built.edit("kiln.md", "propane", "wood")
    settled(built)
    assert f"{stays} hours" in body(built) and goes not in body(built)
    assert "eleven hours" in (built.root / NOTE).read_text("utf-8")


def test_a_conflict_ends_when_the_source_is_put_back_or_one_side_is_deleted(built):
    built.type(PAGE, "nine hours", "eleven hours")
    built.edit("kiln.md", "nine", "ten")
    settled(built, to_review=1)
    built.edit("kiln.md", "ten", "nine")
    settled(built)
    built.edit("kiln.md", "nine", "ten")
    settled(built, to_review=1)
    built.type(PAGE, line_with(built, "ten hours") + "\n\n", "")
    settled(built)
    assert "(edited from" in line_with(built, "eleven")


def test_the_sources_side_of_a_conflict_can_be_edited_too(folder):
    folder.write({"kiln.md": note("Kiln", "It takes nine hours.")}).build()
    folder.type(PAGE, "nine hours. (", "eleven hours. (")
    folder.edit("kiln.md", "nine", "ten")
    settled(folder, to_review=1)
    folder.type(PAGE, "ten hours. (", "ten long hours. (")
    settled(folder, to_review=1)
    assert "eleven hours" in body(folder) and "ten long hours. (edited from" in body(folder)


def test_when_the_sources_go_only_the_persons_text_stays_until_they_return(built):
    built.type(PAGE, "## Related", "My remark on zebras.\n\n## Related")
    built.delete("kiln.md")
    settled(built, to_review=1)
    assert body(built) == "Kiln\n\nMy remark on zebras." and "propane" not in built.everything()
    assert built.reader().search("zebras")[0].path == PAGE
    built.type(PAGE, "zebras.\n\n", "zebras and okapis.\n\n")
    settled(built, to_review=1)
    built.write({"kiln.md": KILN})
    settled(built)
    assert "okapis" in body(built) and "propane" in body(built)


@pytest.mark.parametrize("verb", ["accept", "reject"])
def test_a_page_without_sources_is_dropped_or_kept_for_good(built, verb):
    built.type(PAGE, "## Related", "My remark.\n\n## Related")
    built.delete("kiln.md")
    built.build()
    built.json("review", verb, PAGE)
    settled(built)
    assert built.file(PAGE).exists() == (verb == "reject")
    assert "My remark." in (built.root / NOTE).read_text("utf-8")


@pytest.mark.parametrize(
    "place", ["concepts/My Oven.md", "Oven.md", "studio/hot/窑.md", "concepts/Kiln.md"]
)
def test_a_page_stays_where_it_was_put_and_links_follow(folder, place):
    studio = "concepts/studio.md"
    folder.write(THREE | {"studio.md": note("Studio", "The [kiln](kiln.md) is ours.")}).build()
    folder.type(
        studio,
        "## Related",
        "See [[kiln]], [[concepts/kiln|it]], [this](kiln.md) and `[[kiln]]`.\n\n## Related",
    )
    folder.type(PAGE, "## Related", "Near the [studio](studio.md).\n\n## Related")
    folder.build()
    folder.file(place).parent.mkdir(parents=True, exist_ok=True)
    folder.file(PAGE).rename(folder.file(place))
    settled(folder)
    folder.edit("kiln.md", "# Kiln", "# Furnace")
    settled(folder)
    assert folder.cards()[place]["title"] == "Furnace" and PAGE not in folder.wiki_files()
    assert broken_links(folder.root) == []
    assert "`[[kiln]]`" in folder.text(studio)
    if place != "concepts/Kiln.md":
        assert f"[[wiki/{place[:-3]}|kiln]], [[wiki/{place[:-3]}|it]]" in folder.text(studio)


def test_links_that_an_editor_rewrites_after_a_rename_are_no_edit(folder):
    folder.write(THREE | {"studio.md": note("Studio", "The [kiln](kiln.md) is ours.")}).build()
    folder.file(PAGE).rename(folder.file("concepts/Oven.md"))
    for path in ("concepts/studio.md", "index.md"):
        folder.file(path).write_text(folder.text(path).replace("kiln.md)", "Oven.md)"), "utf-8")
    settled(folder)
    assert [file.name for file in (folder.root / "notes").rglob("*.md")] == ["Oven.md"]


def test_a_link_that_was_pointed_elsewhere_is_an_edit(folder):
    folder.write(THREE | {"studio.md": note("Studio", "The [kiln](kiln.md) is ours.")}).build()
    folder.type("concepts/studio.md", "[kiln](kiln.md)", "[kiln](bicycle.md)")
    settled(folder)
    assert "[kiln](bicycle.md)" in folder.text("concepts/studio.md")


@pytest.mark.parametrize("is_renamed", [False, True])
def test_a_links_other_heading_is_an_edit_unless_that_was_renamed(folder, is_renamed):
    kiln = KILN.replace("A glaze", "## Firing\n\nA glaze")
    studio = note("Studio", "The [kiln](kiln.md#firing) is ours.")
    folder.write({"kiln.md": kiln, "studio.md": studio}).build()
    folder.type("concepts/studio.md", "kiln.md#firing", "kiln.md#zebra")
    if is_renamed:
        folder.type(PAGE, "### Firing", "### Zebra")
    assert folder.build().ok
    assert ("kiln.md#zebra) is ours. (edited" in folder.text("concepts/studio.md")) != is_renamed


def test_a_title_a_summary_and_a_category_reach_the_index(built):
    built.type(PAGE, "# Kiln", "# Big oven")
    built.type(PAGE, f"summary: {FIRST}", "summary: 'Hot: very'")
    built.type(PAGE, "category: General", "category: Studio")
    settled(built)
    assert "## Studio\n\n- [Big oven](concepts/kiln.md) — Hot: very (also: Kiln)" in built.text(
        "index.md"
    )
    built.json("rename", PAGE, "Furnace")
    assert "concepts/furnace.md" in built.cards()


def test_what_the_build_owns_is_restored_and_what_was_typed_there_is_set_aside(built):
    before = built.text(PAGE)
    built.type(PAGE, "type: concept", "type: oddity\nbroken: [oops")
    built.type(PAGE, "#L3-L3", "#L30-L30")
    built.type(PAGE, "- [raw/kiln.md](../../raw/kiln.md) — ingested 2030-01-01", "")
    warnings = settled(built).warnings
    assert built.text(PAGE) == before
    kept = (built.root / NOTE).read_text("utf-8")
    assert "type: oddity" in kept and "broken: [oops" in kept
    assert len(warnings) == 2 and all(NOTE in warning.reason for warning in warnings)


def test_an_own_page_is_indexed_and_linked_to_and_never_touched(built):
    mine = (
        "---\ntags: [mine]\n---\n# Raku\n\nRaku pots leave the [[Kiln]] red hot. See [[Nowhere]].\n"
    )
    built.file("Raku notes.md").write_text(mine, "utf-8")
    built.edit("tea.md", "tin.", "tin, or a [[Raku]] jar.")
    settled(built)
    assert built.cards()["Raku notes.md"] == built.cards()["Raku notes.md"] | {
        "title": "Raku",
        "tags": ["mine"],
        "sources": [],
    }
    assert "[Raku](../Raku%20notes.md) jar" in built.text("concepts/green-tea.md")
    assert "[Raku](../Raku%20notes.md) — " in built.text(PAGE)
    hit = built.reader().search("red hot pots")[0]
    assert (hit.source, hit.lines) == ("wiki/Raku notes.md", (6, 6))
    assert built.json("explain", "Raku")["rests_on"] and built.text("Raku notes.md") == mine
    built.file("Raku notes.md").unlink()
    settled(built)
    assert "Raku%20notes" not in built.everything()


def test_an_edit_saved_from_an_older_version_is_told_from_the_sources_change(built):
    stale = built.text(PAGE)
    built.edit("kiln.md", "nine", "ten")
    built.build()
    built.file(PAGE).write_text(stale.replace("## Related", "Mine.\n\n## Related"), "utf-8")
    settled(built)
    assert "Mine." in body(built) and "nine" not in body(built)


def test_saving_a_much_older_version_loses_no_field_that_was_typed_since(built):
    built.type(PAGE, "category: General", "category: Shed")
    built.type(PAGE, "tags: []", "tags: [clay]")
    built.build()
    stale = built.text(PAGE)
    built.type(PAGE, "category: Shed", "category: Studio\nshelf: B2")
    built.type(PAGE, "- clay", "- clay\n- pottery")
    built.build()
    built.edit("kiln.md", "nine", "ten")
    built.build()
    built.file(PAGE).write_text(stale.replace("## Related", "Mine.\n\n## Related"), "utf-8")
    settled(built)
    fields = built.fields(PAGE)
    assert (fields["shelf"], fields["tags"]) == ("B2", ["clay", "pottery"]) and "Mine." in body(
        built
    )
    assert "Studio" in (built.root / NOTE).read_text("utf-8")


def test_a_clone_keeps_the_edits_and_tells_them_from_old_source_text(built):
    built.type(PAGE, "## Related", "Adopted.\n\n## Related")
    built.file(PAGE).rename(built.file("Oven.md"))
    built.build()
    before = built.wiki_files()
    shutil.rmtree(built.root / ".wiki")
    assert settled(built).pages.written == [] and built.wiki_files() == before
    built.type("Oven.md", "Adopted.", "Adopted.\n\nNot yet.")
    shutil.rmtree(built.root / ".wiki")
    built.edit("kiln.md", "nine", "ten")
    settled(built)
    assert "nine" not in built.everything()
    assert all(words in built.text("Oven.md") for words in ("Adopted.", "Not yet.", "ten hours"))


def test_an_edit_follows_its_section_into_the_parent_page(folder):
    glazes = f"## Glazes\n\n{filler('glaze', 40)}"
    folder.write({"a.md": f"# Pots\n\n{filler('pot', 40)}\n\n{glazes}\n"}).build()
    (page,) = (path for path in folder.cards() if "glazes" in path)
    folder.type(page, "## Related", "Mine.\n\n## Related")
    folder.configure("[pages]\nsplit_size = 9000")
    settled(folder)
    assert list(folder.cards()) == ["concepts/pots.md"]
    assert body(folder, "concepts/pots.md").endswith("Mine.")


def test_edits_of_both_pages_outlast_a_merge(written):
    written.write({"kiln.md": KILN, "oven.md": note("Oven", "The oven has four shelves.")}).build()
    for path, shelf in ((PAGE, "A1"), ("concepts/oven.md", "B2")):
        written.type(path, "## Related", f"Mine at {shelf}.\n\n## Related")
        written.type(path, "\ntype:", f"\nshelf: {shelf}\ntype:")
    written.json("merge", "Kiln", "Oven")
    settled(written)
    assert written.titles() == ["Kiln"] and written.fields(PAGE)["shelf"] == "A1"
    assert "Mine at A1." in body(written) and "Mine at B2." in body(written)
    assert "shelf: B2" in (written.root / NOTE).read_text("utf-8")


def test_an_edit_asks_no_model_and_is_sent_to_none(written):
    written.write(THREE).build()
    written.type(PAGE, "nine hours.<", "secretly eleven hours.<")
    written.file("Mine.md").write_text("# Mine\n\nA secretly kept page on the kiln.", "utf-8")
    settled(written)
    assert written.endpoint.requests == []
    written.edit("kiln.md", "propane", "wood")
    settled(written)
    assert written.asked() and "secretly" not in str(written.endpoint.requests)


def test_deleting_the_note_drops_the_edits_and_deleting_the_page_does_not(built):
    before = built.text(PAGE)
    built.type(PAGE, "## Related", "Mine.\n\n## Related")
    built.file(PAGE).rename(built.file("Oven.md"))
    built.build()
    built.file("Oven.md").unlink()
    assert built.json("build")["pages"]["written"] == ["Oven.md"] and "Mine." in built.text(
        "Oven.md"
    )
    shutil.rmtree(built.root / "notes")
    assert built.json("build")["pages"]["removed"] == ["Oven.md"]
    assert body(built) in before


def test_a_damaged_note_stops_the_build_and_changes_nothing(built):
    built.type(PAGE, "## Related", "Mine.\n\n## Related")
    built.build()
    file, before = built.root / NOTE, built.wiki_files()
    file.write_text(file.read_text("utf-8").replace('"kind"', "kind"), "utf-8")
    assert f"{NOTE} cannot be read" in built.json("build", status=1)["error"]
    assert built.wiki_files() == before


def test_a_page_saved_in_another_encoding_is_left_alone(built):
    data = built.text(PAGE).replace("## Related", "Café.\n\n## Related").encode("cp1252")
    built.file(PAGE).write_bytes(data)
    built.edit("kiln.md", "nine", "ten")
    assert built.build().pages.held == [PAGE] and built.file(PAGE).read_bytes() == data


@pytest.mark.parametrize("surviving_writes", range(4))
def test_no_crash_loses_an_edit(built, monkeypatch, surviving_writes):
    built.type(PAGE, "## Related", "Mine.\n\n## Related")
    built.edit("kiln.md", "nine", "ten")
    write, count = WikiFolder.write, iter(range(surviving_writes))
    with monkeypatch.context() as patch:
        patch.setattr(WikiFolder, "write", lambda *a: (next(count), write(*a)))
        patch.setattr("wiki_build.engine.database.Database.commit", lambda _: next(iter(())))
        with pytest.raises(StopIteration):
            built.build()
    built.type(PAGE, "Mine.", "Mine.\n\nAnd more.")
    settled(built)
    assert body(built).count("Mine.") == 1 and "And more." in body(built)
    assert "nine" not in body(built)


def test_notes_are_no_sources_where_the_project_is_its_own_source_folder(folder):
    (folder.root / "raw").rmdir()
    (folder.root / "kiln.md").write_text(KILN)
    folder.build()
    folder.type(PAGE, "## Related", "Mine.\n\n## Related")
    folder.build()
    assert folder.json("build")["sources"]["added"] == [] and folder.titles() == ["Kiln"]


@pytest.mark.parametrize(
    ("old", "new"), [("---\ntitle", "Mine.\n---\ntitle"), ("---\n\n# Kiln", "\nMine.\n\n# Kiln")]
)
def test_broken_front_matter_does_not_become_the_persons_text(built, old, new):
    built.type(PAGE, old, new)
    settled(built)
    built.delete("kiln.md")
    built.build()
    assert "Mine." in built.text(PAGE) and "propane" not in built.everything()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("([L3](../../raw/kiln.md#L3-L3))", "([zebra L12](https://example.org/a))"),
        ("([L3](../../raw/kiln.md#L3-L3))", "([zebra L12](../../raw/tea.md#L3-L3))"),
        ("kiln.md#L3-L3", "kiln.md#L3-L3-zebra"),
        ("kiln.md#L3-L3", "zebra/kiln.md#L3-L3"),
        ("[raw/kiln.md](../../raw/", "[raw/kiln.md](../../raw/zebra/"),
        ("linked_pages: []", "linked_pages: [zebra.md]"),
        ("type: concept", "type: concept  # zebra"),
        ("[raw/kiln.md](../../raw/kiln.md)", '[raw/kiln.md](../../raw/kiln.md "zebra")'),
    ],
)
def test_words_typed_into_the_builds_own_parts_are_kept_somewhere(built, old, new):
    built.type(PAGE, old, new)
    settled(built)
    assert "zebra" in (built.root / NOTE).read_text("utf-8")


def test_a_clone_with_a_changed_source_keeps_what_was_typed_into_a_citations_target(built):
    built.type(PAGE, "kiln.md#L3-L3", "kiln.md#L3-L3-zebra")
    built.edit("kiln.md", "# Kiln\n", "# Kiln\n\n")
    shutil.rmtree(built.root / ".wiki")
    settled(built)
    text = (built.root / NOTE).read_text("utf-8")
    assert "zebra" in text and "L5" not in text and "zebra" not in built.text(PAGE)


def test_a_citation_that_an_editor_repoints_is_told_from_one_that_was_typed_into(folder):
    folder.configure('flavor = "obsidian"')
    folder.write({"kiln.md": KILN.replace("A glaze", "## Firing\n\nA glaze")}).build()
    folder.edit("kiln.md", "## Firing", "## Glazing")
    folder.move("kiln.md", "studio/kiln.md")
    text = folder.text(PAGE).replace("[[raw/", "[[raw/studio/").replace("#Firing|", "#Glazing|")
    folder.file(PAGE).write_text(text.replace("#Kiln|", "#Kiln zebra|"), "utf-8")
    settled(folder)
    text = (folder.root / NOTE).read_text("utf-8")
    assert "#Kiln zebra|" in text and "Glazing" not in text


def test_a_remark_in_a_note_and_a_summary_of_unknown_age_are_kept(built):
    built.type(PAGE, "## Related", "Mine.\n\n## Related")
    built.build()
    file = built.root / NOTE
    file.write_text(file.read_text("utf-8").replace("-->\n", "-->\nA zebra.\n", 1), "utf-8")
    built.type(PAGE, "summary: ", "summary: An okapi. ")
    built.edit("kiln.md", "nine", "ten")
    shutil.rmtree(built.root / ".wiki")
    built.build()
    assert "A zebra." in file.read_text("utf-8") and "An okapi." in file.read_text("utf-8")


def test_a_statement_that_was_broken_up_is_still_one(folder):
    folder.write({"kiln.md": note("Kiln", "It burns propane all day. Its door sticks in winter.")})
    folder.build()
    folder.type(
        PAGE, "\n\nIt burns propane all day. ", "\n\nIt burns propane all day.\n\nMine.\n\n"
    )
    settled(folder)
    folder.edit("kiln.md", "It burns propane all day. ", "")
    settled(folder, to_review=1)
    folder.json("review", "accept", "--all")
    assert "propane" not in folder.everything()


def test_edits_follow_their_passages_when_a_page_is_split(folder):
    folder.configure("[pages]\nsplit_size = 9000")
    folder.write({"a.md": f"# Pots\n\n{filler('pot', 40)}\n\n## Glazes\n\n{filler('glaze', 40)}\n"})
    folder.build()
    page = "concepts/pots.md"
    folder.type(page, "Record 3 on the glaze", "Sample 3 on the glaze")
    folder.type(page, line_with(folder, "Record 5 on the glaze", page) + "\n\n", "")
    folder.type(page, "Record 8 on the glaze", "Mine.\n\nRecord 8 on the glaze")
    folder.configure("")
    settled(folder)
    child = body(folder, "concepts/pots-glazes.md")
    assert "Sample 3" in child and "Mine.\n\nRecord 8" in child and "Record 5" not in child
    assert "Sample" not in folder.text(page)


def test_the_same_correction_on_both_sides_is_no_conflict(built):
    built.type(PAGE, "nine hours", "ten hours")
    built.build()
    built.edit("kiln.md", "nine", "ten")
    settled(built)
    assert body(built).count("ten hours") == 1 and "edited from" not in body(built)


@pytest.mark.parametrize("heading", ["Sources", "Related", "Overview"])
def test_a_persons_section_may_have_the_name_of_the_builds(built, heading):
    built.file(PAGE).write_text(f"{built.text(PAGE)}\n## {heading}\n\nMy book.\n", "utf-8")
    settled(built)
    assert f"2030-01-01\n\n## {heading}\n\nMy book.\n" in built.text(PAGE).replace(
        "\n\n\n\n", "\n\n"
    )


def test_a_page_saved_after_its_source_went_is_pointed_out(built):
    stale = built.text(PAGE)
    built.delete("kiln.md")
    built.build()
    built.file(PAGE).write_text(stale + "Mine.\n", "utf-8")
    assert "edited after its source went" in built.build().warnings[0].reason


def test_forgetting_a_source_purges_what_a_person_removed_of_it(built):
    built.type(PAGE, line_with(built, "nine hours"), "Mine.")
    built.build()
    built.json("forget", "raw/kiln.md")
    [left] = (built.root / "notes/edits").rglob("*.md")
    stored = built.project.ledger_file.read_bytes() + left.read_bytes()
    assert b"nine hours" not in stored and "Mine." in built.text("concepts/kept-remarks.md")


def test_an_edit_stays_by_its_step_when_the_list_is_renumbered(folder):
    folder.write(
        {"kiln.md": note("Kiln", "1. Open the door.\n2. Load it.\n3. Close up.\n4. Start.")}
    )
    folder.build()
    folder.type(PAGE, "2. Load it.\n3. Close up.\n", "2. Load it.\n   - heavy pots first\n")
    settled(folder)
    steps = "1. Wear gloves.\n2. Open the door.\n3. Load it.\n4. Close up.\n5. Start."
    settled(folder.write({"kiln.md": note("Kiln", steps)}))
    assert "3. Load it.\n   - heavy pots first\n5. Start.\n" in body(folder)


def test_what_a_formatter_does_is_no_edit(folder):
    text = "It is *very* hot.\n\n> Keep the door shut.\n\n- one\n- two\n\n| a | b |\n|---|---|\n| c | d |\n\n窑很热，要小心。"
    before = folder.write({"kiln.md": note("Kiln", text)}).build() and folder.wiki_files()
    for old, new in {
        "*very* hot. (": "_very_\nhot.\n(",
        "> Keep the ": "> Keep\n> the ",
        "- one\n- two": "* one\n* two",
        "|---|---|\n| c |": "| ----- | --- |\n| c     |",
        "窑很热，要小心。 (": "窑很热，\n要小心。 (",
    }.items():
        folder.type(PAGE, old, new)
    folder.type("index.md", ") — ", ") —\n  ")
    settled(folder)
    assert not (folder.root / "notes").exists()
    assert folder.wiki_files() | {"log.md": ""} == before | {"log.md": ""}


def test_a_clone_with_a_changed_source_leaves_earlier_edits_as_they_are(built):
    built.type(PAGE, "nine hours", "eleven hours")
    built.build()
    shutil.rmtree(built.root / ".wiki")
    built.edit("kiln.md", "propane.", "propane.\n\nIt is blue.")
    built.type(PAGE, "## Related", "Mine.\n\n## Related")
    settled(built)
    assert "Mine." in body(built) and "It is blue." in body(built)
    assert "edited from" in line_with(built, "eleven") and "nine" not in body(built)


def test_a_changed_row_of_sources_is_restored_and_not_doubled(built):
    built.type(PAGE, "ingested 2030-01-01", "ingested 2020-01-01")
    assert "2020-01-01" in settled(built).warnings[0].reason + (built.root / NOTE).read_text(
        "utf-8"
    )
    assert built.text(PAGE).count("ingested") == 1


def test_a_summary_made_by_rule_follows_a_correction(built):
    built.type(PAGE, "burns propane. (", "burns butane. (")
    settled(built)
    assert built.cards()[PAGE]["summary"] == FIRST.replace("propane", "butane")


def test_accidents_are_not_taken_for_edits_in_silence(built):
    tea, bicycle = "concepts/green-tea.md", "concepts/bicycle.md"
    built.file(PAGE).write_text(built.text(PAGE).partition(" degrees")[0], "utf-8")
    built.type(tea, "## Related", "<<<<<<< HEAD\nOne.\n=======\nTwo.\n>>>>>>> theirs\n\n## Related")
    built.type(bicycle, "## Related", "```\nopen\n\n## Related")
    built.edit("tea.md", "two", "three")
    report = built.build()
    assert (report.pages.held, report.to_review) == ([tea], 2) and SECOND in body(built)
    assert [warning.path for warning in report.warnings] == [f"wiki/{bicycle}"]


@pytest.mark.parametrize("is_swap", [True, False])
def test_a_page_can_take_the_name_that_another_gave_up(built, is_swap):
    tea = "concepts/green-tea.md"
    built.file(PAGE).rename(built.file("Oven.md"))
    built.file(tea).rename(built.file(PAGE))
    if is_swap:
        built.file("Oven.md").rename(built.file(tea))
    assert settled(built).warnings == []
    titles = {path: card["title"] for path, card in built.cards().items()}
    assert (titles[PAGE], titles[tea if is_swap else "Oven.md"]) == ("Green tea", "Kiln")


def test_a_page_that_another_was_moved_over_is_written_under_a_new_name(built):
    built.file("concepts/green-tea.md").replace(built.file(PAGE))
    settled(built)
    assert built.cards()[PAGE]["title"] == "Green tea" and len(built.cards()) == 3


def test_a_page_that_was_only_formatted_is_not_reported_as_edited(built):
    built.file(PAGE).write_bytes(built.text(PAGE).replace("\n", "\r\n").encode())
    assert built.build().pages.adopted == [] and "Hand edits" not in built.text("log.md")
