"""Each change runs exactly the targets that depend on it."""

import os
import shutil

import pytest

from tests.conftest import Folder
from tests.notes import KILN, TEA, THREE, long_document
from wiki_build import hashing
from wiki_build.errors import UsageError
from wiki_build.models.local import MULTILINGUAL_MODEL
from wiki_build.pipeline.survey import Request, is_current, take_survey
from wiki_build.store.ledger import open_ledger

KILN_PAGE, TEA_PAGE, BICYCLE_PAGE = (
    "concepts/kiln.md",
    "concepts/green-tea.md",
    "concepts/bicycle.md",
)
PAGES = [BICYCLE_PAGE, TEA_PAGE, KILN_PAGE]


@pytest.fixture
def built(folder):
    folder.write(THREE).build()
    return folder


def targets(path, *kinds):
    return [f"{kind}:{path}" for kind in kinds]


def for_all_pages(*kinds):
    return [f"{kind}:{page}" for kind in kinds for page in PAGES]


def test_nothing_runs_twice_whatever_the_file_times(built):
    os.utime(built.root / "raw/kiln.md", (0, 0))
    built.next_day()
    before = built.wiki_files()
    assert built.build().ran == []
    assert built.wiki_files() == before


def test_an_edit_of_equal_size_and_time_is_seen(built):
    file = built.root / "raw/kiln.md"
    times = file.stat()
    built.edit("kiln.md", "1240", "1260")
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert built.json("build")["pages"]["written"] == [KILN_PAGE]


def test_one_sentence(built):
    built.edit("kiln.md", "nine hours", "eleven hours")
    report = built.build()
    assert report.ran == sorted(
        targets("raw/kiln.md", "document", "outline")
        + targets(KILN_PAGE, "claims", "wording", "profile", "card", "embedding", "page")
        # In so small a wiki, every page is every other's neighbour.
        + for_all_pages("neighbours", "links")
    )
    assert (report.pages.written, report.embedded) == ([KILN_PAGE], 1)
    assert report.pages.reasons == {KILN_PAGE: "raw/kiln.md changed"}


def test_a_blank_line_stops_at_the_wording(built):
    built.next_day()
    built.edit("kiln.md", "# Kiln\n", "# Kiln\n\n")
    report = built.build()
    assert report.ran == sorted(
        targets("raw/kiln.md", "document", "outline")
        + targets(KILN_PAGE, "claims", "wording", "page")
    )
    assert report.embedded == 0
    assert "kiln.md#L4-L4" in built.text(KILN_PAGE)
    assert str(built.fields(KILN_PAGE)["updated"]) == "2030-01-01"


def test_an_edit_spares_the_other_pages_of_its_source(folder):
    folder.write({"mill.md": long_document("Mill", "Water wheel", "Millstones", "Flour sieve")})
    folder.build()
    folder.next_day()
    folder.edit(
        "mill.md", "Record 5 on the millstones was taken", "Record 5 on the millstones was made"
    )
    report = folder.build()
    assert (report.pages.written, report.embedded) == (["concepts/mill-millstones.md"], 1)
    fields = folder.fields("concepts/mill-millstones.md")
    assert (str(fields["created"]), str(fields["updated"])) == ("2030-01-01", "2030-01-02")


def test_a_move_reads_and_embeds_nothing(built):
    built.next_day()
    built.move("tea.md", "drinks/tea.md")
    report = built.build()
    assert report.ran == sorted(
        [
            "outline:raw/drinks/tea.md",
            "listing:index.md",
            "listing:meta/pages.json",
            *targets(TEA_PAGE, "claims", "card", "page"),
        ]
    )
    sources = report.sources
    assert (sources.moved, sources.added, sources.removed) == (["raw/drinks/tea.md"], [], [])
    assert "../../raw/drinks/tea.md#L3-L3" in built.text(TEA_PAGE)
    assert "ingested 2030-01-01" in built.text(TEA_PAGE)


def test_renaming_a_file_that_names_its_page_embeds_nothing(folder):
    folder.write({"old name.md": "Nothing here is a heading."}).build()
    folder.move("old name.md", "new name.md")
    report = folder.build()
    assert report.embedded == 0
    assert (report.pages.written, report.pages.removed) == (
        ["concepts/new-name.md"],
        ["concepts/old-name.md"],
    )


def test_a_move_with_an_edit_is_the_same_source(built):
    built.next_day()
    built.move("kiln.md", "studio/oven.md")
    built.edit("studio/oven.md", "nine", "ten")
    report = built.build()
    assert report.sources.moved == report.sources.changed == ["raw/studio/oven.md"]
    assert report.embedded == 1
    assert str(built.fields(KILN_PAGE)["created"]) == "2030-01-01"


def test_a_renamed_heading_keeps_the_page_and_its_links(folder):
    folder.write(
        {"kiln.md": KILN, "studio.md": "# Studio\n\nSee [[kiln]] and [this](kiln.md)."}
    ).build()
    folder.next_day()
    folder.edit("kiln.md", "# Kiln", "# Gas oven")
    report = folder.build()
    assert (report.pages.removed, report.embedded) == ([KILN_PAGE], 1)
    assert str(folder.fields("concepts/gas-oven.md")["created"]) == "2030-01-01"
    assert "See [kiln](gas-oven.md) and [this](gas-oven.md)." in folder.text("concepts/studio.md")


def test_a_revert_and_a_restored_source_cost_nothing(built):
    built.edit("kiln.md", "nine", "ten")
    built.delete("tea.md")
    built.build()
    built.next_day()
    assert built.write(THREE).build().embedded == 0
    assert str(built.fields(TEA_PAGE)["created"]) == "2030-01-01"
    assert "ingested 2030-01-01" in built.text(TEA_PAGE)


def test_deleted_text_is_nowhere(built):
    built.edit("kiln.md", "The kiln stands in the yard and burns propane.\n", "")
    built.delete("tea.md")
    assert built.build().pages.removed == [TEA_PAGE]
    reader = built.reader()
    shown = [
        built.everything(),
        reader.search("propane tin"),
        reader.ask("What does the kiln burn?"),
    ]
    assert "propane" not in str(shown)
    assert "sealed tin" not in str(shown)
    assert built.differences() == {}


def test_the_reason_for_a_lost_link_is_the_removal(built):
    built.write({"tin.md": "# Storing leaves\n\nKeep tea leaves in a closed tin."}).build()
    built.delete("tin.md")
    assert built.build().pages.reasons == {TEA_PAGE: "concepts/storing-leaves.md was removed"}


def test_deleting_the_only_source_leaves_no_page_or_hit(folder):
    folder.write({"tea.md": TEA}).build()
    folder.delete("tea.md")
    folder.build()
    assert sorted(folder.wiki_files()) == [
        "SCHEMA.md",
        "index.md",
        "log.md",
        "meta/links.json",
        "meta/pages.json",
        "meta/sources.json",
    ]
    assert folder.reader().search("tea") == []
    assert not folder.reader().ask("How is tea kept?").found


def test_a_page_deleted_by_hand_comes_back(built):
    before = built.text(KILN_PAGE)
    built.file(KILN_PAGE).unlink()
    report = built.build()
    assert report.ran == [f"page:{KILN_PAGE}"]
    assert report.pages.reasons == {KILN_PAGE: "its file was missing"}
    assert built.text(KILN_PAGE) == before


def test_an_unresolved_link_is_an_input(built):
    built.write({"studio.md": "# Studio\n\nWe also try [[Raku]] in summer."}).build()
    assert "We also try Raku in summer." in built.text("concepts/studio.md")
    built.write({"raku.md": "# Raku\n\nPots leave the fire while they glow."}).build()
    assert "We also try [Raku](raku.md) in summer." in built.text("concepts/studio.md")


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ('flavor = "github"', ["listing:index.md", *for_all_pages("page")]),
        ("[index]\nsplit_above = 50", ["listing:index.md"]),
        ("[links]\nlimit = 5", for_all_pages("links")),
        ("[pages]\nmin_size = 500", [f"outline:raw/{name}" for name in THREE]),
        ('language = "en"', for_all_pages("wording")),
        ("# Only a comment.", []),
    ],
)
def test_a_setting_reruns_what_reads_it(built, setting, expected):
    built.configure(setting)
    assert built.build().ran == sorted(expected)
    assert built.differences() == {}


def test_another_model_embeds_again_and_going_back_does_not(built):
    built.configure(f'[embedding]\nmodel = "{MULTILINGUAL_MODEL}"')
    assert built.build().embedded == 9
    assert built.reader().search("自行车")[0].path == BICYCLE_PAGE
    built.configure("")
    assert built.build().embedded == 0
    assert built.differences() == {}


def test_a_newcomer_never_takes_a_name(built):
    built.write({"a/first.md": "# Kiln\n\nAnother kiln is electric."}).build()
    assert built.cards()[KILN_PAGE]["sources"] == ["raw/kiln.md"]
    built.delete("kiln.md")
    built.build()
    assert built.cards()["concepts/kiln-first.md"]["sources"] == ["raw/a/first.md"]


def test_named_targets_leave_other_changes_for_later(built):
    built.edit("kiln.md", "nine", "ten")
    built.edit("tea.md", "two", "three")
    built.delete("bicycle.md")
    report = built.build("raw/kiln.md")
    assert (report.pages.written, report.pages.removed) == ([KILN_PAGE], [])
    assert built.build(f"wiki/{TEA_PAGE}").pages.written == [TEA_PAGE]
    assert built.json("build")["pages"]["removed"] == [BICYCLE_PAGE]
    with pytest.raises(UsageError, match="neither a source nor a page"):
        built.build("raw/absent.md")


def test_force_on_one_page(built):
    ran = built.build(KILN_PAGE, force=True).ran
    assert {target.partition(":")[2] for target in ran} == {"raw/kiln.md", KILN_PAGE}
    assert len(ran) == 11


def test_the_log_grows_at_the_top(built):
    old_entry = built.text("log.md").partition("# Log\n\n")[2].partition("<!--")[0]
    built.next_day()
    built.edit("kiln.md", "nine", "ten")
    built.build()
    new_entry = "## 2030-01-02 09:00\n\n- **Update**: `raw/kiln.md`\n- **Pages written**: `concepts/kiln.md`"
    new_entry += "\n- **Checks**: all ten passed; only rules ran"
    assert built.text("log.md").startswith(f"# Log\n\n{new_entry}\n\n{old_entry}")


def test_a_clone_without_the_ledger_rewrites_nothing(built):
    built.next_day()
    built.edit("kiln.md", "nine", "ten")
    built.write({"a/first.md": "# Kiln\n\nAnother kiln is electric."}).build()
    before = built.wiki_files()
    shutil.rmtree(built.root / ".wiki")
    built.next_day()
    assert built.build().pages.written == []
    assert built.wiki_files() == before
    assert built.differences() == {}


def test_pulling_another_clones_wiki_rewrites_nothing(built, tmp_path):
    other = Folder(shutil.copytree(built.root, tmp_path / "other"))
    other.next_day()
    other.edit("kiln.md", "nine", "ten")
    other.build()
    for name in ("raw", "wiki"):
        shutil.copytree(other.root / name, built.root / name, dirs_exist_ok=True)
    built.now = other.now.replace(year=2031)
    built.build()
    assert built.wiki_files() == other.wiki_files()


def test_identical_sections_keep_their_pages(folder):
    folder.write({"a.md": long_document("Guide", "Alpha", "Gas line", "Beta", "Gas line")}).build()
    assert (folder.differences(), folder.build().ran) == ({}, [])


def test_all_sources_can_move_to_another_source_folder(built):
    built.configure('sources = ["raw", "archive"]')
    for name in THREE:
        built.move(name, f"../archive/{name}")
    report = built.build()
    assert (report.ok, len(report.sources.moved), sorted(built.cards())) == (True, 3, PAGES)


@pytest.fixture
def release(monkeypatch):
    """Changes a module of the core, or the version of a library."""
    module, installed = hashing._module, hashing.installed_as

    def forget_versions():
        hashing.module_version.cache_clear()
        hashing.code_version.cache_clear()

    def release(name):
        assert f"wiki_build.{name}" in hashing._files() or installed(name)

        def changed(each):
            digest, imports = module(each)
            return digest + "2" * (each == f"wiki_build.{name}"), imports

        monkeypatch.setattr(hashing, "_module", changed)
        monkeypatch.setattr(hashing, "installed_as", lambda n: installed(n) + ["2"] * (n == name))
        forget_versions()

    yield release
    forget_versions()


@pytest.mark.parametrize("name", ["schedule.webhook", "answering.browsing", "apprise", "fastapi"])
def test_a_release_of_the_notifier_or_the_viewer_rebuilds_nothing(built, release, name):
    release(name)
    with open_ledger(built.project.ledger_file) as ledger:
        assert is_current(built.project, take_survey(built.project, ledger, Request()))
    assert built.build().ran == []


@pytest.mark.parametrize(
    ("name", "first", "spared"),
    [
        ("markdown_it", "document", ""),
        ("links.imports", "links", "embedding"),
        ("pipeline.meta", "listing", "links"),
    ],
)
def test_new_code_reruns_the_rules_that_use_it_and_rewrites_nothing(
    built, release, name, first, spared
):
    release(name)
    report = built.build()
    kinds = {target.partition(":")[0] for target in report.ran}
    assert first in kinds and spared not in kinds
    assert (report.pages.written, report.embedded) == ([], 0)
