"""What is done around every reader: keeping its result, finding its losses, showing its figures."""

import io
import re
import shutil
import time

import pytest
from PIL import Image

from tests.card_format import card, picture
from wiki_build.answering.browsing import read_image
from wiki_build.answering.scope import Scope
from wiki_build.errors import NotFoundError
from wiki_build.ingest.converters import isolation
from wiki_build.ingest.converters.cache import load_source
from wiki_build.ingest.converters.loading import converted, loss_warnings
from wiki_build.ingest.formats import added_formats
from wiki_build.pages.rendering.linking import linked_path

RED, BLUE = picture("red"), picture("blue")
KILN = "# Kiln\n\nThe kiln has three shelves.\n\n![The shelves]({})\n"
TEA = card("# Tea\n\nWarm the pot first.\n")


@pytest.fixture(autouse=True)
def conversions(tmp_path_factory, monkeypatch):
    """Installs the format, and gives the process id of each conversion so far."""
    site = tmp_path_factory.mktemp("site")
    (info := site / "cards-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: cards\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[wiki_build.formats]\ncard = tests.card_format:convert")
    (tally := site / "tally").touch()
    monkeypatch.setenv("CARD_TALLY", str(tally))
    monkeypatch.syspath_prepend(site)
    added_formats.cache_clear()
    isolation.stop_idle()
    yield lambda: tally.read_text().split()
    added_formats.cache_clear()


def kept(folder):
    return b"".join(file.read_bytes() for file in folder.project.conversions.iterdir())


def figures(folder):
    files = folder.project.wiki.rglob("*.png")
    return {file.relative_to(folder.root).as_posix(): file.read_bytes() for file in files}


def shown(folder, page):
    urls = re.findall(r"!\[The shelves\]\((.*?)\)|^\[\./figure:.*\]: (.*)", folder.text(page), re.M)
    return [(folder.root / linked_path(page, "".join(url))).read_bytes() for url in urls]


def test_a_file_is_converted_once_until_a_build_is_forced(folder, conversions, tmp_path_factory):
    (file := tmp_path_factory.mktemp("outside") / "tea.card").write_text(TEA)
    folder.json("add", str(file))
    folder.json("plan")
    assert folder.build().pages.written == ["concepts/tea.md"]
    folder.move("tea.card", "drinks/tea.card")
    folder.build()
    assert folder.json("check")["ok"] and not folder.differences()
    assert "Warm" in folder.run("grep", "pot").stdout
    assert len(conversions()) == 1
    folder.build(force=True)
    assert len(conversions()) == 2


def test_a_conversion_is_done_again_if_damaged_or_of_other_settings(folder, conversions):
    data = card("Shown <!-- aside --> password = Xk29fjq81LmzPq77\n").encode()
    text = load_source(folder.project, "a.card", data).text
    assert b"Shown" in kept(folder) and not re.search(b"aside|Xk29", kept(folder))
    (file,) = folder.project.conversions.iterdir()
    file.write_bytes(file.read_bytes().replace(b"Shown", b"Shorn"))
    assert load_source(folder.project, "a.card", data).text == text
    folder.configure('[reading]\ninclude = ["comments"]')
    load_source(folder.project, "a.card", data)
    assert len(conversions()) == 3


def test_gc_and_forget_drop_conversions(folder):
    for version in ("oldest", "second"):
        folder.write({"tea.card": TEA, "kiln.card": card(f"{KILN}\n{version}\n", [RED])}).build()
    assert folder.json("gc", "--dry-run")["conversions"] == 1 and b"oldest" in kept(folder)
    folder.json("gc")
    assert b"oldest" not in kept(folder) and b"second" in kept(folder)
    folder.write({"kiln.card": card(f"{KILN}\nthird\n", [BLUE])}).build()
    folder.json("forget", "raw/kiln.card")
    assert b"shelves" not in kept(folder) and b"Warm" in kept(folder)
    assert not figures(folder)


@pytest.mark.parametrize("flavor", ["github", "obsidian"])
def test_figures_are_shown_and_follow_their_source(folder, flavor):
    folder.configure(f'flavor = "{flavor}"')
    assert folder.write({"kiln.card": card(KILN, [RED]), "tea.card": TEA}).build().ok
    assert shown(folder, "concepts/kiln.md") == shown(folder, "sources/raw/kiln.card.md") == [RED]

    folder.move("kiln.card", "窑 (2)/kiln.card")
    assert folder.build().ok and shown(folder, "concepts/kiln.md") == [RED]
    assert folder.write({"窑 (2)/kiln.card": card(KILN, [BLUE])}).build().ok
    assert shown(folder, "concepts/kiln.md") == [*figures(folder).values()] == [BLUE]
    assert folder.json("check")["ok"] and not folder.differences()

    (folder.root / ".wikiignore").write_text("kiln.card\n")
    folder.build()
    assert not folder.file("sources/raw/窑 (2)").exists() and b"shelves" not in kept(folder)


def test_a_lost_figure_is_made_again_and_an_edited_one_is_never_lost(folder):
    folder.write({"kiln.card": card(KILN, [RED]), "tea.card": TEA}).build()
    (path,) = figures(folder)
    inside = path.removeprefix("wiki/")
    (folder.root / path).unlink()
    shutil.rmtree(folder.project.conversions)
    assert [c["number"] for c in folder.json("check", status=1)["checks"] if not c["passed"]] == [6]
    assert folder.differences() == {inside: "is missing"}
    shutil.rmtree(folder.project.conversions)
    folder.json("build")
    assert figures(folder) == {path: RED}

    (folder.root / path).write_bytes(BLUE)
    folder.build()
    assert folder.differences() == {inside: "was edited by hand"}
    folder.delete("kiln.card")
    assert ".wiki/edited/" in folder.build().warnings[0].reason and not figures(folder)
    assert (folder.project.edited_copies / inside).read_bytes() == BLUE


def test_a_format_that_is_uninstalled_leaves_nothing_behind(folder):
    folder.write({"kiln.card": card(KILN, [RED]), "tea.md": "Keep it dry.\n"}).build()
    added_formats().clear()
    assert folder.build().sources.removed == ["raw/kiln.card"]
    assert not folder.file("sources").exists()


def test_a_figure_is_served_to_those_who_may_read_its_source(folder):
    folder.write({"open/kiln.card": card(KILN, [RED]), "shut/a.card": card(KILN, [BLUE])}).build()
    ours, theirs = sorted(figures(folder))
    whole = folder.reader()
    assert read_image(whole.snapshot(), theirs).content == BLUE
    scoped = whole.within(Scope(("raw/open", "wiki"))).snapshot()
    assert read_image(scoped, ours).content == RED
    with pytest.raises(NotFoundError):
        read_image(scoped, theirs)


def test_only_pictures_that_are_shown_are_kept_and_without_their_metadata():
    exif = Image.Exif()
    exif[0x010E], exif[0x0112] = "At home", 6
    photo = picture("green", "JPEG", exif=exif, comment="At home")
    text = "![a]({})\n\n<div hidden>\n\n![b]({})\n\n</div>\n\n![c]({})\n"
    loaded = converted(".card", card(text, [photo, RED, b"<script>", BLUE]).encode())
    ((name, data),) = loaded.figures.items()
    assert name in loaded.text and b"At home" not in data
    assert dict(Image.open(io.BytesIO(data)).getexif()) == {0x0112: 6}


def test_files_are_converted_side_by_side(folder, conversions, monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 2)
    cards = {
        f"{n}.card": card(f"# {n}\n\nKeep the {n} dry.\n", waits_for=2) for n in ("tea", "clay")
    }
    report = folder.write(cards | {"bad.card": "{"}).build()
    assert [problem.path for problem in report.sources.failed] == ["raw/bad.card"]
    assert len(set(conversions())) == len(report.pages.written) == 2


def test_an_interrupted_build_does_not_wait_for_a_reader(monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 2)

    def task(seconds):
        return isolation.isolated(600, time.sleep, int(seconds))

    done = isolation.on_all_cores(task, ["500", "0"])
    assert next(done)[0] == "0"
    (slow,) = isolation._busy.values()
    done.close()
    assert slow.wait(60)


BEFORE = """# Studio site: Firing

Load the shelves from the back. Leave a finger's width between the pots.

Close the lid and start the first programme.

Open the vent after the first hour.

Never open the kiln above two hundred degrees.

Shelf 1 takes seven cups and is fired slowly.

Shelf 2 takes seven cups and is fired slowly.

Glaze Cone Clear 6

Sweep the floor at the end of the day.

Write the date in the log book.
"""
AFTER = """# Loading and cooling

Load the shelves from the **back**.

Leave a finger's width between the pots.

Close the lid and start the first programme. Open the vent after the first hour. Never open the kiln above two hundred degrees.

Shelf 2 takes seven cups and is fired slowly.

- Sweep the floor at the *end* of the day.
- Write the date in the log book.
"""


def test_hand_edits_hold_when_the_same_file_is_converted_to_other_text(folder):
    (page,) = folder.write({"a.card": card(BEFORE, later=AFTER)}).build().pages.written
    folder.type(page, "finger's width between the pots. (", "thumb's width between the pots. (")
    folder.type(page, "first programme", "slow programme")
    folder.type(page, "\ntags:", "\nshelf: B2\ntags:")
    folder.type(page, "Write the date", "Ask me first.\n\nWrite the date")
    for removed in ("Open the vent", "Shelf 1", "Sweep"):
        folder.type(page, re.search(f"{removed}.*\n\n", folder.text(page))[0], "")
    folder.build()

    report = folder.build(force=True)
    (page,) = folder.cards()
    body = folder.text(page).partition("## Overview")[2].partition("## Related")[0]
    assert re.sub(r" ?\((edited from )?\[L.*", "", body).split() == """
        Load the shelves from the **back**.
        Leave a thumb's width between the pots.
        Close the lid and start the slow programme. Never open the kiln above two hundred degrees.
        Shelf 2 takes seven cups and is fired slowly.
        Ask me first.
        - Write the date in the log book.
    """.split()  # fmt: skip  # noqa: SIM905
    assert folder.fields(page)["shelf"] == "B2"
    assert report.ok and not (report.to_review or report.taken_out or folder.differences())


ENGLISH = [f"Shelf {n} of the kiln takes {n * 7} cups and is fired slowly." for n in range(40)]
CHINESE = [f"第{n}层窑板可以放{n * 7}个杯子，要慢慢升温。" for n in range(40)]


@pytest.mark.parametrize("lines", [ENGLISH, CHINESE])
def test_a_loss_is_reported_with_its_place_and_none_of_its_words(lines):
    markdown = "\n".join(
        ["<!-- at: p. 1 -->", *lines[:9], "<!-- at: p. 2 -->", lines[9], *lines[12:]]
    )
    (warning,) = converted(".card", card(markdown, own_text="\n".join(lines)).encode()).warnings
    assert re.fullmatch(r"lost \d+ words of \d+ .* after line 12 of its copy \(p\. 2\)\. [A-z ]+\.", warning)  # fmt: skip


@pytest.mark.parametrize(
    ("own", "markdown"),
    [
        ("The inter-\nnational ofﬁce", "The international office"),
        ("H2O & 106 snake_case <b>", "H<sub>2</sub>O &amp; 10<sup>6</sup> snake\\_case \\<b>"),
        ("Unbelievable CUPS", "**Un**believ[able](https://example.org/a) cups"),
        ("Tea Cup\n7 9", "| Tea | 7 |\n| --- | --- |\n| Cup | 9 |"),
        ("绿茶应当\n密封", "绿茶 应当密封"),
        ("\n".join(ENGLISH * 2), "\n".join((ENGLISH * 2)[1:])),
    ],
)
def test_another_layout_is_no_loss(own, markdown):
    assert loss_warnings(own, markdown) == ()


def test_a_file_of_which_nothing_was_converted_says_so():
    assert "none of it" in converted(".card", card("\n", own_text="Tea").encode()).why_empty
