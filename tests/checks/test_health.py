"""`wiki health`: each kind is found where it was planted, and nowhere else."""

import re
import subprocess
import sys
from datetime import timedelta
from functools import partial
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

import pytest

from assets import PROJECT_VARIABLE
from assets.definitions import defs
from checks.acceptance import AcceptanceChecks
from checks.health.connections import Connections
from checks.health.duplicates import likely_duplicates, merge_subject
from checks.health.examination import examine, repair, summarise
from tests.conftest import REPOSITORY
from tests.notes import KILN, TEA, note
from wiki_build.answering.snapshot import open_published
from wiki_build.models.local import ENGLISH_MODEL
from wiki_build.pipeline.rules.similarity import neighbours_of
from wiki_build.pipeline.steps import build_directly
from wiki_build.store.lock import writer_lock
from wiki_build.tools import reviewing

PAGE = "concepts/kiln.md"
LINKED = {"kiln.md": f"{KILN}\nAfter a firing we drink [[tea]].\n", "tea.md": TEA}
ENGLISH = f'[embedding]\nmodel = "{ENGLISH_MODEL}"\n'


@pytest.fixture
def healthy(folder):
    folder.write(LINKED).build()
    return folder


def found(folder, kind):
    return [finding for finding in examine(folder.project).findings if finding.kind == kind]


def places(finding):
    return [str(place) for place in (finding.place, *finding.others)]


def damage(folder, path, pattern, replacement):
    text, count = re.subn(pattern, replacement, folder.text(path), count=1, flags=re.MULTILINE)
    assert count
    folder.file(path).write_text(text, "utf-8")


def duplicates(folder):
    with open_published(folder.project) as published:
        names = {p: Path(published.source_path(r.source)).stem for p, r in published.pages.items()}
        return {frozenset((names[d.one], names[d.other])) for d in likely_duplicates(published)}


def test_a_healthy_wiki_has_no_findings(healthy):
    assert examine(healthy.project).findings == []
    assert summarise(healthy.project) == {}


def test_nothing_built_is_wrong_usage(folder):
    assert "Run `wiki build`" in folder.json("health", status=2)["error"]
    assert not folder.project.state.exists()


DAMAGE = {
    "a cited file": ("broken_link", PAGE, "kiln.md#L3-L3", "oven.md#L3-L3"),
    "a citation": ("broken_link", PAGE, "#L3-L3", "#L90-L95"),
    "a field": ("missing_field", PAGE, r"^type: .*\n", ""),
    "a heading": ("format_drift", PAGE, r"^## Sources\n", ""),
    "a row of Sources": ("format_drift", PAGE, r"^- \[raw/kiln.*\n", ""),
    "the order of dates": ("wrong_date", PAGE, "^updated: .*", "updated: 2029-01-01"),
    "a date to come": ("wrong_date", PAGE, "^updated: .*", "updated: 2031-01-01"),
    "another date": ("wrong_date", PAGE, "^created: .*", "created: 2029-01-01"),
    "a row of the index": ("not_in_index", "index.md", r"^- \[Kiln\].*\n", ""),
}


@pytest.mark.parametrize("what", DAMAGE)
def test_a_fault_is_found_and_repaired(healthy, what):
    kind, path, pattern, replacement = DAMAGE[what]
    before = healthy.text(path)
    damage(healthy, path, pattern, replacement)
    health = examine(healthy.project)
    assert not health.ok
    assert kind in health.counts
    assert all(finding.reason and finding.fix for finding in health.findings)

    repaired = repair(
        healthy.project, partial(build_directly, healthy.project, checker=AcceptanceChecks())
    )
    assert (repaired.findings, repaired.fixed) == ([], health.findings)
    assert healthy.text(path) == before


def test_wrong_dates_are_told_apart(healthy):
    damage(healthy, PAGE, "^updated: .*", "updated: 2029-01-01")
    damage(healthy, "concepts/green-tea.md", "^updated: .*", "updated: 2031-01-01")
    tea, kiln = found(healthy, "wrong_date")
    assert "in the future" in tea.reason
    assert "before" in kiln.reason
    assert healthy.text(PAGE).split("\n")[kiln.line - 1] == "updated: 2029-01-01"


def test_fix_keeps_typed_words_and_takes_in_no_source(written):
    written.now = written.now.replace(year=2020)
    written.use("verbatim").write(LINKED).build()
    written.file("concepts/green-tea.md").unlink()
    damage(written, PAGE, r"^type: .*\n", "")
    damage(written, PAGE, "^## Related", "Ask Mira about [[Kilns]] first.\n\n## Related")
    written.edit("tea.md", "two", "three")
    written.write({"new.md": note("Raku", "Raku is fired fast and cooled in sawdust.")})
    written.endpoint.reset()
    broken = found(written, "broken_link")
    assert {finding.reason for finding in broken} == {"there is no wiki/concepts/green-tea.md."}

    result = written.run("health", "--fix")
    assert result.exit_code == 0, result.output
    assert "Fixed (" in result.stdout
    assert "Stale pages need `wiki build`" in result.stdout
    assert written.asked() == []
    assert "Ask Mira about [[Kilns]] first." in written.text(PAGE)
    assert written.titles() == ["Green tea", "Kiln"]
    assert written.fields(PAGE)["type"] == "concept"
    assert "two minutes" in written.text("concepts/green-tea.md")


def test_a_page_is_stale_after_90_days_if_its_source_changed(healthy):
    healthy.edit("kiln.md", "nine", "ten")
    healthy.move("tea.md", "drinks/tea.md")
    healthy.now += timedelta(days=89)
    assert found(healthy, "stale_page") == []
    healthy.next_day()
    (stale,) = found(healthy, "stale_page")
    assert (stale.path, stale.fix) == (PAGE, "Run `wiki build`.")
    assert "90 days ago, and raw/kiln.md has changed" in stale.reason
    healthy.delete("kiln.md")
    assert "raw/kiln.md has gone" in found(healthy, "stale_page")[0].reason


def test_an_orphan_is_advice_until_any_page_links_to_it(healthy):
    healthy.write({"tax.md": note("Tax return", "The tax return is due in April.")}).build()
    (orphan,) = examine(healthy.project).findings
    assert (orphan.kind, orphan.path) == ("orphan", "concepts/tax-return.md")
    assert examine(healthy.project).ok
    assert summarise(healthy.project) == {"orphan": 1}
    # The link is in the text alone, because no candidate is sure enough for Related.
    healthy.configure("[links]\nmin_confidence = 0.99\n")
    healthy.edit("tea.md", "tin.", "tin, next to the [[tax]] papers.")
    healthy.build()
    assert healthy.links() == []
    assert [finding.path for finding in found(healthy, "orphan")] == [PAGE]


@pytest.mark.parametrize(
    "link",
    ["[it](<My page (2).md#top>)", "[it](My%20page%20%282%29.md)", "[[my page (2)]]", "[[In/out]]"],
)
def test_only_pages_that_name_an_orphan_are_searched_for_a_link_to_it(healthy, link, monkeypatch):
    healthy.configure("[links]\nmin_confidence = 0.99\n")
    healthy.file("concepts/My page (2).md").write_text("# In/out\n\nThe tray is by the door.\n")
    healthy.file("concepts/other.md").write_text(f"# Other\n\nSee {link} about the door.\n")
    healthy.build()
    read, refs_of = [], Connections._refs_of
    monkeypatch.setattr(Connections, "_refs_of", lambda *of: read.append(1) or refs_of(*of))
    with open_published(healthy.project) as published:
        orphans = {finding.path for finding in Connections(published).orphans()}
    assert "concepts/My page (2).md" not in orphans and "concepts/other.md" in orphans
    assert len(read) <= 2


def test_a_name_without_a_link_is_a_missing_cross_reference(folder):
    folder.configure("[links]\nmin_confidence = 0.99\n")
    folder.write(
        {
            "glaze.md": note("Celadon glaze", "It turns green when the air is cut off."),
            "bowls.md": note("Bowls", "Dip each in celadon glaze.\n\nStir the celadon glaze well."),
            "cups.md": note("Cups", "Dip each in [[Celadon glaze]]. Celadon glaze runs."),
            "shop.md": note("Shopping", "Buy stamps, bread, a celadon glaze and printer paper."),
        }
    ).build()
    (missing,) = found(folder, "missing_link")
    assert places(missing) == [
        "wiki/concepts/bowls.md",
        "wiki/concepts/celadon-glaze.md",
        "raw/bowls.md:3",
    ]


def test_dead_links_are_grouped_by_subject(folder):
    folder.write(
        {
            **LINKED,
            "a.md": note(
                "Firing",
                "See [[Raku]] and [[Kiln#Cooling]], and ![[plan.png]].\n\n`[[Code]]` and [[Salt]].",
            ),
            "b.md": note(
                "Glazes",
                "Try [this](raku.md), [the web](https://example.org) or [that](../../other/site.html).",
            ),
            "salt.md": "",
        }
    ).build()
    assert summarise(folder.project)["undescribed"] == 2
    damage(folder, PAGE, "^## Related", "We also tried [[raku]].\n\n## Related")
    folder.file("mine.md").write_text("# Mine\n\nOn [[Kiln]] and [soda](soda-firing.md).\n")
    for _ in ("as typed", "once adopted"):
        raku, salt, soda = found(folder, "undescribed")
        assert [place.partition(":")[0] for place in places(raku)] == [
            "raw/a.md",
            "raw/b.md",
            f"wiki/{PAGE}",
        ]
        assert (places(salt), places(soda)) == (["raw/a.md:5"], ["wiki/mine.md:3"])
        assert "broken_link" not in examine(folder.project).counts
        folder.build()


def test_duplicates_are_found_across_languages_and_counterparts_are_not(folder):
    pump = "The pump is in the cellar and moves 40 litres a minute. Grease its bearing monthly."
    lease = "The tenant pays the rent on the first of each month, and keeps the garden in order."
    oven = "Bake the loaf on a hot stone for an hour, and let it cool on a rack before slicing."
    folder.write(
        {
            "heat.md": note(
                "Heat pump",
                "A heat pump moves heat from the outside air into the house. It uses a compressor.",
            ),
            "heat-zh.md": note("热泵", "热泵把室外空气中的热量搬到屋内。它依靠压缩机工作。"),
            "bike.md": note("Cargo bike", "The cargo bike carries two children."),
            "bikes.md": note("Cargo bikes", "Oil the chain of a cargo bike every month."),
            "bread.md": note("Bread", oven),
            "copy.md": note("Sunday baking", oven),
            "pump-3.md": note("Pump 3", pump),
            "pump-4.md": note("Pump 4", pump.replace("40", "60")),
            "draft.md": note("Draft lease", lease),
            "final.md": note("Final lease", lease),
            "c.md": note("C", "It is a compiled language for systems programming."),
            "cpp.md": note("C++", "It is a compiled language for systems programming."),
        }
    ).build()
    expected = [("heat", "heat-zh"), ("bike", "bikes"), ("bread", "copy")]
    assert duplicates(folder) == set(map(frozenset, expected))
    assert found(folder, "contradiction") == []

    with reviewing.deciding(folder.project) as (published, decisions):
        pair = published.page_named("Sunday baking"), published.page_named("Bread")
        decisions.reviewed[merge_subject(*pair)] = "rejected"
    assert duplicates(folder) == set(map(frozenset, expected[:2]))


def test_the_english_model_does_not_judge_chinese_pages(folder):
    folder.configure(ENGLISH)
    notes = {
        "a.md": note("陶罐", "陶罐需要慢慢烧制。"),
        "b.md": note("茶饼", "茶饼需要避潮密封。"),
    }
    folder.write(notes).build()
    with open_published(folder.project) as published:
        assert published.value(neighbours_of, published.page_named("陶罐")).scores[0][1] > 950
    assert duplicates(folder) == set()


def test_a_dispute_is_one_contradiction_and_split_pages_are_no_duplicates(written):
    written.write({"kiln.md": KILN, "other.md": KILN.replace("1240", "1280")}).build()
    assert written.titles() == ["Kiln"]
    (clash,) = found(written, "contradiction")
    assert "the sources disagree" in clash.reason
    assert sorted(places(clash)) == ["raw/kiln.md:5", "raw/other.md:5", f"wiki/{PAGE}"]
    assert summarise(written.project) == {"contradiction": 1}

    build_directly(
        written.project, reviewing.split(written.project, "Kiln", []), AcceptanceChecks()
    )
    assert len(written.titles()) == 2
    assert duplicates(written) == set()
    assert "differ only in a figure" in found(written, "contradiction")[0].reason


CLASHES = [
    ("A glaze firing reaches 1240 degrees.", "A glaze firing reaches 1280 degrees."),
    ("A bisque firing takes nine hours.", "A bisque firing takes 10 hours."),
    ("The small kiln burns propane.", "The small kiln does not burn propane."),
    ("Visitors can open the kiln door.", "Visitors can’t open the kiln door."),
    ("绿茶应当在80度的水中冲泡。", "绿茶应当在95度的水中冲泡。"),
    ("红茶需要放入冰箱冷藏。", "红茶不需要放入冰箱冷藏。"),
]
AGREEMENTS = [
    ("The shelves cool for nine hours.", "The shelves cool for 9 hours."),
    ("Listing 12 shows the whole program.", "Listing 13 shows the whole program."),
    ("It weighs 40 kilograms when it is empty.", "It weighs 70 kilograms when it is empty."),
    ("At 10 metres the pressure is 2 bar.", "At 20 metres the pressure is 3 bar."),
    ("Is the workshop open on Sundays?", "Is the workshop not open on Sundays?"),
    ("第3章介绍釉料的配方和用法。", "第4章介绍釉料的配方和用法。"),
]


def test_sentences_that_differ_in_one_figure_or_a_negation_contradict(folder):
    ours, theirs = ("\n\n".join(side) for side in zip(*CLASHES, *AGREEMENTS, strict=True))
    folder.configure(ENGLISH)
    folder.write({"a.md": note("Kiln safety", ours), "b.md": note("Kiln repair", theirs)}).build()
    clashes = found(folder, "contradiction")
    assert sorted(sorted(re.findall("“(.*?)”", c.reason)) for c in clashes) == sorted(
        map(sorted, CLASHES)
    )
    assert sorted(places(clashes[0])) == ["raw/a.md:3", "raw/b.md:3"]


class Markup(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data


def test_the_command_reports_and_hostile_text_stays_text(folder):
    hostile = "<img src=x onerror=alert(1)>"
    folder.now = folder.now.replace(year=2020)
    subjects = " ".join(f"[[Subject {number}]]" for number in range(20))
    body = f"See [[{hostile}]] twice: [[{hostile}]].\n\nAnd [[{hostile}]], {subjects}."
    folder.write({**LINKED, '茶 "#1" <b>.md': note("Notes", body)}).build()
    result = folder.run("health")
    assert result.exit_code == 0
    assert "Pages that are linked to but missing (21):" in result.stdout
    assert "and 13 more, in the report" in result.stdout
    report = folder.root / ".wiki/health.html"
    assert str(report) in result.stdout

    page = Markup(report.read_text("utf-8"))
    assert hostile in page.text
    assert "Subject 19" in page.text
    assert page.tags.isdisjoint({"script", "img", "link"})
    assert not [name for name, _ in page.attributes if name == "src" or name.startswith("on")]
    links = {url for name, url in page.attributes if name == "href" and not url.startswith("#")}
    assert len(links) > 1
    assert all((report.parent / unquote(url)).is_file() for url in links)

    damage(folder, PAGE, r"^type: .*\n", "")
    told = folder.json("health", status=1)
    assert list(told) == [
        "ok",
        "generation",
        "examined",
        "pages",
        "counts",
        "findings",
        "fixed",
        "report",
    ]
    assert list(told["findings"][0]) == ["kind", "path", "file", "line", "reason", "fix", "others"]
    assert (told["ok"], told["counts"]["missing_field"]) == (False, 1)


def test_the_summary_imports_nothing_heavy(healthy):
    code = (
        "import sys; from checks.health.examination import Project, summarise;"
        "summarise(Project.open(sys.argv[1])); print(*sys.modules)"
    )
    modules = subprocess.check_output(
        [sys.executable, "-c", code, healthy.root], cwd=REPOSITORY, text=True
    )
    assert "checks.health.connections" in modules.split()
    assert {"great_expectations", "torch", "lancedb", "dagster"}.isdisjoint(modules.split())


def test_the_job_runs_while_a_build_holds_the_lock(folder, monkeypatch):
    folder.now = folder.now.replace(year=2020)
    folder.write({**LINKED, "tea.md": f"{TEA}\nSee [[Matcha]].\n"}).build()
    monkeypatch.setenv(PROJECT_VARIABLE, str(folder.root))
    job = defs().resolve_job_def("health")
    with writer_lock(folder.project.state):
        result = job.execute_in_process()
    (output,) = (event for event in result.all_events if event.is_successful_output)
    metadata = {key: entry.value for key, entry in output.step_output_data.metadata.items()}
    assert metadata["pages that are linked to but missing"] == 1
    assert metadata["pages that no other links to"] == 0
    assert metadata["findings"]["undescribed"][0]["path"] == "raw/tea.md"
    assert "Matcha" in (folder.root / metadata["report"]).read_text("utf-8")

    damage(folder, PAGE, r"^type: .*\n", "")
    failure = job.execute_in_process(raise_on_error=False).failure_data_for_node("examine_wiki")
    assert failure.user_failure_data.metadata["missing or wrong fields"].value == 1
