"""The overview and the hubs: with no model, as answers, and with a writer."""

import re
import shutil

import pytest

from benchmarks.audit import broken_links
from checks.acceptance import check_wiki
from serve import Scope, Wiki
from serve.viewer.routes import view_page
from tests.conftest import Folder
from tests.notes import THREE
from wiki_build.answering.themes import asks_for_themes
from wiki_build.errors import NotFoundError
from wiki_build.pipeline.state import remembering
from wiki_build.pipeline.steps import plan_build
from wiki_build.pipeline.survey import Request

SUBJECTS = {
    "Glaze": (
        "Celadon Tenmoku Shino Raku Crawl Ash",
        "The {} glaze is brushed on bisque pottery and melts in the kiln during firing.",
    ),
    "Sail": (
        "Jib Genoa Spinnaker Mizzen Gaff Lateen",
        "The {} sail is hoisted on the mast of a boat and trimmed to the wind at sea.",
    ),
    "Soup": (
        "Lentil Onion Pumpkin Barley Leek Tomato",
        "The {} soup simmers in vegetable stock and is served hot with bread for dinner.",
    ),
}


def notes(folders=False):
    return {
        f"{subject.lower() + '/' if folders else ''}{kind.lower()}.md": (
            f"# {kind} {subject.lower()}\n\n{text.format(kind)}\n\nWe noted it on day {day}.\n"
        )
        for subject, (kinds, text) in SUBJECTS.items()
        for day, kind in enumerate(kinds.split(), 1)
    }


def hubs(folder):
    """By title, the titles of their rows."""
    texts = (text for path, text in folder.wiki_files().items() if path.startswith("topics/"))
    return {t.split("\n")[0][2:]: set(re.findall(r"(?m)^- \[(.+?)\]\(\.\./", t)) for t in texts}


def guides(folder):
    files = folder.wiki_files().items()
    return {path: text for path, text in files if path.startswith(("topics/", "overview"))}


def failures(folder):
    return {(c.number, f.path) for c in check_wiki(folder.project).checks for f in c.failures}


@pytest.fixture(scope="module")
def built_flat(tmp_path_factory):
    built = Folder(tmp_path_factory.mktemp("flat")).write(notes())
    assert built.build().ok
    return built


@pytest.fixture
def flat(built_flat, tmp_path):
    return Folder(shutil.copytree(built_flat.root, tmp_path / "flat"))


def test_topics_are_found_and_named_in_a_flat_folder(flat):
    assert hubs(flat) == {
        subject: {f"{kind} {subject.lower()}" for kind in kinds.split()}
        for subject, (kinds, _) in SUBJECTS.items()
    }
    assert "- **[Sail](topics/sail.md)** (Pages: 6) — [" in flat.text("overview.md")
    assert (flat.differences(), broken_links(flat.root), failures(flat)) == ({}, [], set())


def test_folders_are_topics_and_the_authors_beginning_comes_first(folder):
    more = {
        "README.md": "# The workshop\n\nWe make pots, sail boats and cook for the crew.",
        "glaze/rare/oxblood.md": "# Oxblood\n\nIt is redder than [ash](../ash.md) or [[jib]].",
        "glaze/shino.md": "# Shino glaze\n\nIt is whiter than [the usual one](ash.md).",
        "glaze/raku.md": "# Raku glaze\n\nIt is thinner than [this one](ash.md), and crackles.",
    }
    report = folder.write(notes(folders=True) | more).build()
    assert hubs(folder).keys() == {"Glaze", "Sail", "Soup", "Other pages"}
    assert not any(path.startswith(("topics/", "overview")) for path in report.pages.written)
    overview, hub = folder.text("overview.md"), folder.text("topics/glaze.md")
    assert "> We make pots, sail boats and cook for the crew. — [The workshop]" in overview
    assert "## Where to start\n\n- [The workshop]" in overview
    assert "## Where to start\n\n- [Ash glaze]" in hub and "Oxblood" in hubs(folder)["Glaze"]
    assert "  - Leads to: [Ash glaze]" in hub and "## Related topics\n\n- [Sail](sail.md)" in hub


def test_an_edit_moves_no_page_and_a_newcomer_joins_the_nearest(flat):
    before = hubs(flat)
    flat.write({"ash.md": f"# Ash glaze\n\n{SUBJECTS['Soup'][1].format('Ash')}"})
    flat.write({"storm.md": "# Trysail\n\nIn a gale the boat sets this small sail on its mast."})
    flat.build()
    before["Sail"].add("Trysail")
    assert hubs(flat) == before and flat.differences() == {}
    for flavor in ("markdown", "obsidian"):
        flat.configure(f'flavor = "{flavor}"')
        kept = flat.build().ok and guides(flat)
        shutil.rmtree(flat.root / ".wiki")
        assert flat.build().ok and guides(flat) == kept and not failures(flat)


def test_an_edit_renders_one_hub(folder):
    with remembering(folder.root):
        folder.write(notes(folders=True)).build()
        before = {path: folder.file(path).stat().st_mtime_ns for path in guides(folder)}
        folder.edit("soup/tomato.md", "hot", "cold")
        folder.build()
    assert [p for p in before if folder.file(p).stat().st_mtime_ns != before[p]] == [
        "topics/soup.md"
    ]


def test_newcomers_on_a_new_subject_found_a_topic_and_the_others_stay(flat):
    before = hubs(flat)
    kinds = [
        "Rye",
        "Spelt",
        "Sourdough",
        "Soda",
        "Corn",
        "Potato",
        "Oat",
        "Milk",
        "Walnut",
        "Olive",
        "Seed",
    ]
    text = "# {0} loaf\n\nThe {0} loaf is kneaded, baked in the oven and served with dinner."
    flat.write({f"{kind}.md": text.format(kind) for kind in kinds}).build()
    after = hubs(flat)
    assert [after[name] for name in ("Glaze", "Sail", "Soup")] == [
        before[name] for name in SUBJECTS
    ]
    assert len(after["Loaf"]) == 11 and flat.differences() == {}


def test_a_name_goes_with_the_pages_that_it_came_from(flat):
    odd = {
        f"{kind.lower()}.md": f"# {kind}{' zyzzyva' * (kind == 'Jib')}\n\n{SUBJECTS['Sail'][1].format(kind)}"
        for kind in SUBJECTS["Sail"][0].split()
    }
    flat.write(odd).build()
    (name,) = hubs(flat).keys() - SUBJECTS.keys()
    word = name.split(", ")[0]
    flat.json("forget", f"raw/{word.split()[0].lower()}.md")
    assert word not in "".join(guides(flat).values()) and len(hubs(flat)) == 3
    assert word.encode() not in flat.project.ledger_file.read_bytes() and not flat.differences()


def test_a_persons_files_and_a_page_called_overview_are_left_alone(folder):
    own = {"overview.md": "# Mine\n\nMy quokka plan.", "topics/sail.md": "# My sails\n\nAll red."}
    for path, text in own.items():
        folder.file(path).parent.mkdir(parents=True, exist_ok=True)
        folder.file(path).write_text(text)
    folder.write(notes(folders=True) | {"overview.md": "# Overview\n\nAll about the yard."})
    report = folder.build()
    assert report.ok and not report.pages.held and {p: folder.text(p) for p in own} == own
    assert "[Sail](sail-2.md)" in folder.text("topics/overview.md")
    (page,) = (path for path, card in folder.cards().items() if card["title"] == "Overview")
    assert "All about the yard." in folder.text(page)
    assert folder.reader().search("quokka")[0].path == "overview.md"
    assert "quokka" in folder.reader().page("overview.md").text
    folder.file("overview.md").unlink()
    folder.file(page).rename(folder.file("overview.md"))
    assert folder.build().ok and "All about the yard." in folder.text("overview.md")
    assert (folder.differences(), failures(folder)) == ({}, set())


def test_an_edited_overview_is_held_until_it_is_made_ones_own(folder):
    folder.write(THREE).build()
    assert not hubs(folder) and "- [Kiln](concepts/kiln.md) — " in folder.text("overview.md")
    folder.type("overview.md", "# Overview", "# Overview\n\nMy preface.")
    folder.edit("kiln.md", "# Kiln", "# Oven")
    report = folder.build()
    assert report.pages.held == ["overview.md"] and not report.warnings
    folder.file("overview.md").write_text(folder.text("overview.md").partition("<!--")[0])
    assert not folder.build().pages.held and "My preface." in folder.text("overview.md")
    assert "[Oven]" in folder.text("topics/overview.md")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [("hoisted", "lowered", [8]), ("jib-sail", "job", [6, 8])],
)
def test_a_wrong_hub_fails_the_checks(flat, old, new, expected):
    flat.file("topics/sail.md").write_text(flat.text("topics/sail.md").replace(old, new), "utf-8")
    assert failures(flat) >= {(check, "topics/sail.md") for check in expected}
    flat.file("topics/sail.md").unlink()
    assert {(8, "topics/sail.md"), (8, "concepts/spinnaker-sail.md")} <= failures(flat)
    assert flat.build().ok and not failures(flat)


def test_they_are_read_like_pages_and_in_the_viewer(flat):
    reader = flat.reader()
    assert reader.page("wiki/topics/soup.md").title == "Soup"
    assert 'href="#/page/topics/soup.md"' in view_page(reader.snapshot(), "overview.md").body


def test_a_scope_sees_nothing_of_a_hidden_source(written):
    hidden = {
        f"board/{n}.md": f"# Zyzzyva {n}\n\nThe zyzzyva deal number {n} needs a [[jib]]."
        for n in range(3)
    }
    linking = {"sail/jib.md": "# Jib sail\n\nIt was bought in [a deal](../board/1.md) last year."}
    written.use("verbatim").write(notes(folders=True) | hidden | linking).build()
    assert all("yzzyva" in written.text(path) for path in ("overview.md", "topics/sail.md"))
    wiki = Wiki(written.root, scope=Scope(("raw/sail", "raw/soup")))
    answer = wiki.ask("What are the main themes?")
    shown = repr(
        [wiki.page("overview.md"), wiki.page("topics/sail.md"), answer.answer, answer.pages]
    )
    assert answer.found and "Pages: 12 · Sources: 12" in shown
    assert not re.search("(?i)zyzzyva|board/|board\\.md|glaze", shown)
    with pytest.raises(NotFoundError):
        wiki.page("topics/board.md")


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What are the main themes?", True),
        ("what's this wiki about", True),
        ("Which topics do these documents cover?", True),
        ("Give me a high-level overview of the knowledge base.", True),
        ("主要主题有哪些？", True),
        ("这个wiki是关于什么的？", True),
        ("请总结一下这些文档的主要内容", True),
        ("What are topics?", False),
        ("What are the main themes of Hamlet?", False),
        ("Where are the notes?", False),
        ("What is it about?", False),
        ("如何切换主题？", False),
        ("红烧肉的主要材料有哪些？", False),
        ("主要材料有哪些？", False),
    ],
)
def test_a_question_about_the_whole_is_told_from_others(question, expected):
    assert asks_for_themes(question) == expected


@pytest.mark.parametrize("question", ["What are the main themes?", "这个知识库主要讲什么？"])
def test_the_main_themes_are_the_topics_with_citations(flat, question):
    answer = flat.reader().ask(question, verify=True)
    assert answer.found and re.findall(r"\*\*(\w+)\*\*", answer.answer) == ["Glaze", "Soup", "Sail"]
    assert len(answer.citations) == 9 and {c.state for c in answer.citations} == {"unchanged"}


@pytest.mark.parametrize("mode", ["verbatim", "distill"])
def test_the_writers_prose_is_cited_and_goes_with_its_passage(written, mode):
    written.use(mode).write(notes(folders=True)).build()
    before, sentence = guides(written), SUBJECTS["Glaze"][1].format("Ash")
    cited = rf"{sentence}<sup>\[Ash glaze\]\(\S+\) \[L3\]\(\S+/glaze/ash.md#L3-L3\)"
    assert all(re.search(cited, before[path]) for path in ("overview.md", "topics/glaze.md"))
    assert written.asked().count("introduce") == 1 and broken_links(written.root) == []
    assert written.reader().ask("What are the main themes?").answer.startswith(f"{sentence} [1]")

    written.edit("glaze/ash.md", "melts in the kiln", "runs in the oven")
    written.build()
    assert "introduce" not in written.asked() and len(written.endpoint.requests) <= 4
    assert sentence not in written.everything() and written.differences() == {}
    assert "#L3-L3)</sup>" in written.text("topics/glaze.md")
    written.write(notes(folders=True)).build()
    assert (written.endpoint.requests, guides(written)) == ([], before)
    for kind in ("ash", "jib", "leek"):
        (name,) = (name for name in notes(folders=True) if name.endswith(f"/{kind}.md"))
        written.move(name, f"moved/{kind}.md")
    assert written.build().model.calls == 0 and "Moved" in hubs(written)


def test_a_new_topic_is_priced_and_introduced_by_itself(written):
    first = {name: text for name, text in notes(folders=True).items() if "soup/" not in name}
    written.use("verbatim").write(first).build()
    written.write(notes(folders=True)).build()
    assert [[g["topic"] for g in data["groups"]] for data in written.asked("introduce")] == [
        ["Soup"]
    ]

    with_replies = guides(written)
    written.endpoint.reset()
    written.json("forget", "raw/soup/tomato.md")
    assert "Tomato" not in written.everything() and guides(written) != with_replies
    assert "#L3" not in written.text("topics/soup.md") and not written.endpoint.requests
    planned = plan_build(written.project, Request()).model
    spent = written.build().model
    assert "introduce" in written.asked() and "#L3" in written.text("topics/soup.md")
    assert planned.prompt_chars == pytest.approx(spent.prompt_chars, rel=0.4)


def test_a_sentence_that_the_judge_rejects_is_not_shown(written):
    def lie(reply, _):
        for group in reply["groups"]:
            group["sentences"][0]["text"] = "Everything here comes from Dunmoor."
            group["sentences"].append({"text": "Unfounded, and citing nothing.", "cites": [99]})

    written.alter("introduce", lie)
    report = written.use("verbatim").write(notes(folders=True)).build()
    assert not re.search("Dunmoor|Unfounded", written.everything())
    assert "#L3-L3)</sup>" in written.text("overview.md") and written.differences() == {}
    assert any("overview's sentence" in each.reason for each in report.rejected)
