"""The author's links, and the links that the build chooses."""

import random
import re
from collections import Counter

import numpy as np
import pytest

from tests.notes import KILN, TEA, long_document
from wiki_build.ingest.parsing.markdown import read_markdown
from wiki_build.links.neighbours import Space
from wiki_build.links.resolver import LinkableSource, Resolver
from wiki_build.models.vectors import page_point, point_matrix
from wiki_build.pages.editing.rebasing import following
from wiki_build.pages.outline import Target, make_outline
from wiki_build.settings import PageSettings
from wiki_build.text.words import proper_names, tagged_words

SOURCES = {
    "raw/tools/kiln.md": "---\naliases: [Oven]\n---\n"
    + long_document("Kiln", "Loading {#load}", "Slow cooling", "Repairs")
    + '\nA crack. ^a1\n\n<a id="old-name"></a>\n\n### Bricks\n\nSoft.',
    "raw/tools/index.md": "# Tools\n\nSee [it](/site/tools/kiln).",
    "raw/intro.md": "# Welcome\n\nText.",
    "raw/north/log.md": "North.",
    "raw/south/log.md": "South.",
    "raw/c.md": "# C\n\n## Loops\n\n### Notes\n\nOne.\n\n## Types\n\n### Notes {#n}\n\nTwo.",
    "raw/c#.md": "# C#\n\nText.",
    "raw/茶 叶.md": "茶。",
}


@pytest.fixture(scope="module")
def resolver():
    sources = {}
    for path, text in SOURCES.items():
        outline = make_outline(read_markdown(text), path[4:], PageSettings(), set())
        sources[path] = LinkableSource(outline, tuple(topic.title for topic in outline.topics))
    return Resolver(sources, ["raw/img/plan.png"], ("raw",))


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("../tools/kiln.md", "Kiln"),
        ("../tools/kiln.html#slow-cooling", "Kiln: Slow cooling"),
        ("../tools/KILN?x=1#load", "Kiln: Loading"),
        ("../tools/kiln#old-name", "Kiln: Repairs#Bricks"),
        ("../tools/kiln.md#absent", "Kiln"),
        ("../tools/", "Tools"),
        ("/tools/kiln", "Kiln"),
        ("/site/tools/kiln.html#repairs", "Kiln: Repairs"),
        ("/site/intro", "Welcome"),
        ("/blog/intro", None),
        ("[[c#Types#Notes", "C#Notes"),
        ("../%E8%8C%B6%20%E5%8F%B6.md", "茶 叶"),
        ("kiln.md", "Kiln"),
        ("../elsewhere/kiln.md", None),
        ("#absent", None),
        ("../../LICENSE", "LICENSE"),
        ("../../../LICENSE", None),
        ("https://example.org/kiln.md", "https://example.org/kiln.md"),
        ("Java\tScript:run()", None),
        ("[[Kiln", "Kiln"),
        ("[[tools/kiln#Slow cooling", "Kiln: Slow cooling"),
        ("[[Kiln#^a1", "Kiln: Repairs"),
        ("[[Oven", "Kiln"),
        ("[[Welcome", "Welcome"),
        ("[[Kiln: Repairs", "Kiln: Repairs"),
        ("[[C#", "C#"),
        ("[[log", "South: Log"),
        ("[[north/log", "North: Log"),
        ("[[plan.png", "raw/img/plan.png"),
        ("[[Kilns", None),
    ],
)
def test_where_a_link_leads(resolver, written, expected):
    found = resolver.resolve(
        "raw/south/log.md",
        Target(written.removeprefix("[["), written[0] == "["),
        lambda path: path == "LICENSE",
    )
    assert ("#".join(filter(None, (found.where, found.heading))) or None) == expected


def test_dead_links_and_images_become_text_and_one_warning_each(folder):
    text = "# Rota\n\nSee [the *old* plan](old.md), [[Raku]] and ![a map](map.png).\n"
    report = folder.write({"rota.md": text}).build()
    assert "See the *old* plan, Raku and *(image: a map)*." in folder.text("concepts/rota.md")
    assert [warning.reason for warning in report.warnings] == [
        f"line 3: the {what} leads to nothing in the sources; shown as text"
        for what in ("link “old.md”", "link “Raku”", "image “map.png”")
    ]
    assert folder.write({"rota.md": f"\n{text}"}).build().warnings == []
    folder.write({"map.png": b""})
    assert folder.json("build")["pages"]["written"] == ["concepts/rota.md"]


def test_a_file_outside_the_sources_is_an_input_too(folder):
    folder.write({"rota.md": "# Rota\n\n![map](../map.png)"}).json("build")
    (folder.root / "map.png").touch()
    folder.json("build")
    assert "![map](../../map.png)" in folder.text("concepts/rota.md")


def test_a_wikilink_falls_back_on_its_definition(folder):
    folder.write(
        {"kiln.md": KILN, "rota.md": "# Rota\n\nSee [[firing]].\n\n[firing]: kiln.md"}
    ).build()
    assert "See [firing](kiln.md)." in folder.text("concepts/rota.md")


def test_chinese_names_are_linked_without_spaces(folder):
    folder.write(
        {"龙井.md": "产于杭州。", "绿茶.md": "不经发酵。", "日记.md": "我们常喝的龙井属于绿茶。"}
    ).build()
    reasons = {
        link["to"]: link["reason"] for link in folder.links() if link["from"] == "concepts/日记.md"
    }
    assert reasons == {
        f"concepts/{name}.md": f"解释了本页提到的“{name}”" for name in ("龙井", "绿茶")
    }


def test_each_kind_of_link_and_no_link_to_the_unrelated(folder):
    folder.write(
        {
            "mill.md": long_document("Mill", "Wheel", "Stones", "Sieve"),
            "tea.md": TEA,
            "leaves.md": "# Storing leaves\n\nKeep tea leaves in a closed tin, and steep them briefly.",
            "lease.md": "# Lease\n\nThe rent goes to Larkfield Holdings, by `pay_rent`.",
            "roof.md": "# Roof\n\nLeaks are reported to Larkfield Holdings before `pay_rent` runs.",
            "comets.md": "# Comets\n\nA tail points away from the sun.",
        }
    ).build()
    links = {(link["from"][9:-3], link["to"][9:-3]): link for link in folder.links()}
    meanings = {pair: (link["kind"], link["relation"]) for pair, link in links.items()}
    assert meanings["mill", "mill-wheel"] == ("hierarchy", "child")
    assert meanings["mill-wheel", "mill"] == ("hierarchy", "background")
    assert meanings["storing-leaves", "green-tea"] == ("similarity", "related")
    assert meanings["lease", "roof"] == ("entity", "related")
    assert links["lease", "roof"]["reason"] == "also discusses Larkfield Holdings and `pay_rent`"
    assert not any("comets" in pair for pair in links)


def test_link_sets_of_the_sample(sample):
    links = sample.links()
    assert max(Counter(link["from"] for link in links).values()) <= 8
    for link in links:
        assert link["from"] != link["to"]
        assert 0.5 <= link["confidence"] <= 1
        text, file = sample.text(link["from"]), re.escape(link["to"].rpartition("/")[2])
        if link["relation"] == "child":
            assert re.search(rf"(?m)^#+ \[.*\]\((.*/)?{file}\)\n\n[>*]", text)
        else:
            assert f") — {link['reason']}\n" in text


def test_scores_are_exact_and_ties_go_by_name():
    vectors = np.random.default_rng(0).normal(1, 1, size=(40, 384)).astype(np.float32)
    vectors[30] = vectors[20] = vectors[0]
    points = point_matrix([page_point([(vector, 1)], None) for vector in vectors])
    assert np.array_equal(points @ points.T, points.astype(np.int64) @ points.astype(np.int64).T)
    nearest = Space([f"{number:02}" for number in range(40)], points).nearest("20").scores
    assert ([page for page, _ in nearest[:2]], len(nearest)) == (["00", "30"], 15)


def test_an_ambiguous_wikilink_is_pointed_out(resolver):
    assert resolver.resolve("raw/south/log.md", Target("log", True)).problem == ""
    assert "raw/south/log.md too" in resolver.resolve("raw/intro.md", Target("log", True)).problem


def test_a_full_name_and_a_title_without_its_brackets_make_links(harbour):
    reasons = {(link["from"], link["to"]): link["reason"] for link in harbour.links()}
    assert "Quillon Marine Works" in reasons["concepts/night-ferry.md", "entities/a-shipyard.md"]
    assert reasons["entities/a-shipyard.md", "concepts/sedgemouth-town.md"].startswith(
        "explains “Sedgemouth”"
    )


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("New York lies east. The Hudson runs by.", {"New York", "Hudson"}),
        ("Later it rained. Ayacucho's rivers rose.", {"Ayacucho"}),
        ("It ended with the Battle of Ayacucho.", {"Battle of Ayacucho", "Battle", "Ayacucho"}),
        ("Alternatively, wait. Press Ctrl to stop.", {"Ctrl"}),
        ("Kilns crack. Old kilns crack sooner.", set()),
        ("他读了《茶经》。", {"茶经"}),
    ],
)
def test_proper_names(text, names):
    assert proper_names(text, tagged_words(text)) == names


def resolver_of(paths, folders):
    outline = make_outline(read_markdown("# Start\n\nText."), "a.md", PageSettings(), set())
    sources = {path: LinkableSource(outline, (path,)) for path in paths}
    return Resolver(sources, (), folders)


@pytest.mark.parametrize("seed", range(10))
def test_a_wikilink_leads_to_the_nearest_of_many_namesakes(seed):
    chance, folders = random.Random(seed), ("raw", "raw/a", "more", "../vault")
    made = (
        [chance.choice(folders), *chance.choices("abc", k=chance.randrange(4))] for _ in "." * 40
    )
    paths = {"/".join([*parts, chance.choice(["README.md", "x.md", "y.md"])]) for parts in made}
    resolver = resolver_of(paths, folders)
    for origin in paths:
        ranked = sorted((resolver._distance(origin, path), path) for path in paths)
        first, second, *_ = (each for each in ranked if each[1].endswith("README.md"))
        found = resolver.resolve(origin, Target("README", is_wikilink=True))
        assert (found.where, second[1] in found.problem) == (first[1], first[0] == second[0])
        assert resolver.resolve(origin, Target("Start", is_wikilink=True)).where == ranked[0][1]


def test_the_work_for_a_wikilink_does_not_grow_with_its_namesakes(monkeypatch):
    paths = [f"raw/{number}/README.md" for number in range(1200)]
    resolver, measured, distance = resolver_of(paths, ("raw",)), [], Resolver._distance
    monkeypatch.setattr(Resolver, "_distance", lambda *pair: measured.append(1) or distance(*pair))
    for name in ("README", "Start"):
        assert [resolver.resolve(p, Target(name, is_wikilink=True)).where for p in paths] == paths
    assert len(measured) < 10 * len(paths)


def test_a_typed_link_whose_label_is_in_brackets_follows_its_page():
    moved = {"concepts/kiln.md": "entities/kiln.md"}
    typed = "See [[1]](kiln.md), [![a plan](plan.png)](kiln.md#top) and `[code](kiln.md)`."
    followed = following(typed, ["concepts/tea.md"], moved, lambda path: False)
    assert followed == typed.replace("](kiln.md", "](../entities/kiln.md", 2)
