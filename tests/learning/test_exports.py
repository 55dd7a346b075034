import asyncio
import base64
import re
import shlex
import shutil
from dataclasses import replace

import httpx
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from serve import Client, Scope, Wiki
from serve.mcp.server import create_server
from tests.conftest import Folder
from tests.exported import Html, check_bundle, check_skill, llms_rows, split
from tests.notes import KILN
from tests.serve.test_mcp import call
from tests.serving import serving
from wiki_build.answering.results import Page
from wiki_build.errors import UsageError, WikiError
from wiki_build.learning.exports import writing
from wiki_build.learning.exports.making import Row, llms_files, section, skill, skill_name
from wiki_build.learning.exports.results import Export, ExportedFile
from wiki_build.learning.exports.writing import with_section, write_export
from wiki_build.models.local import ENGLISH_MODEL
from wiki_cli.main import cli

PNG = b"\x89PNG\r\n\x1a\n not much of a picture"
HOSTILE = 'a]: b) [c](javascript:x) <script> "d" --- *e* | {{f}}'
NOTES = {
    "studio/kiln.md": """\
---
tags: [no, "1.10"]
---
# Kiln

The kiln burns propane.[^src-kiln] %%The key is under the mat.%%

![The door|120](door.png) and [the manual](manual.zip), or [the maker](https://example.org/a_(b)).

## Firing log, `cone` 6

| step | where |
|---|---|
| glaze | [[CLAUDE\\|the rules]] |

```md
[[kiln]] and [a link](../../raw/nowhere.md) are only code here.
```

[^src-kiln]: It once burnt wood.
""",
    "studio/door.png": PNG,
    "studio/manual.zip": b"PK",
    "CLAUDE.md": "# Claude\n\nGlazes are mixed on Fridays; see [the log](studio/kiln.md#firing-log-cone-6).\n",
    "aux.md": f"---\ntitle: '{HOSTILE}'\ncategory: Optional\n---\n\nThe wheel turns to the left.\n",
    "茶/绿 茶 (新).md": "# 绿茶的冲泡\n\n绿茶用八十度的水冲泡，参见[窑](../studio/kiln.md)。\n",
    "clay.csv": "clay,cone\nporcelain,10\nstoneware,6\n",
}
OWN_PAGES = {
    "AGENTS.md": "# Our agents\n\nSee [[Kiln]], [the log][log] and [[Nowhere]].\n\n[log]: concepts/kiln.md#Firing%20log,%20cone%206\n",
    "My notes/index.md": '# Rota\n\n<a href="../AGENTS.md">Agents</a> sweep <img src="gone.png" alt="the yard">.\n',
}


def configure(folder, flavor, more=""):
    folder.configure(f'flavor = "{flavor}"\n{more}\n[embedding]\nmodel = "{ENGLISH_MODEL}"')


def contents(root):
    return {f.relative_to(root).as_posix(): f.read_bytes() for f in root.rglob("*") if f.is_file()}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("exports") / "studio").write(NOTES)
    for path, text in OWN_PAGES.items():
        folder.file(path).parent.mkdir(parents=True, exist_ok=True)
        folder.file(path).write_text(text)
    configure(folder, "github")
    assert folder.build().ok
    return folder


@pytest.fixture
def studio(built, tmp_path):
    return Folder(shutil.copytree(built.root, tmp_path / "studio"))


def test_the_sample_meets_the_rules_and_each_citation_shows_its_lines(sample, tmp_path):
    result = sample.json("export", "--to", str(tmp_path))
    assert [each["format"] for each in result["exported"]] == ["skill", "skill", "agents", "bundle"]
    assert result["warnings"] == []
    check_skill(tmp_path / ".agents/skills/project-wiki")
    check_skill(tmp_path / ".claude/skills/project-wiki")
    bundle = tmp_path / "wiki-export"
    assert check_bundle(bundle) > 200
    for path, card in sample.cards().items():
        fields, body = split((bundle / path).read_text("utf-8"))
        assert [source["title"] for source in fields["sources"]] == card["sources"]
        for source in fields["sources"]:
            copy = (bundle / path).parent / source["resource"]
            written = (sample.root / source["title"]).read_text("utf-8")
            assert copy.read_text("utf-8").count("\n") == written.count("\n")
            assert copy.read_text("utf-8").endswith(re.sub(r"(?s)\A---\n.*?\n---\n", "", written))
            assert f"[^{source['id']}])" in body
        spans = r"#L\d+-L\d+"
        assert re.findall(spans, body) == re.findall(spans, sample.text(path))
    assert f"wiki -C {sample.root} " in (tmp_path / "AGENTS.md").read_text()


def test_awkward_names_and_links_give_the_same_sound_bundle_in_every_flavor(studio):
    warnings = studio.json("export", "bundle")["warnings"]
    bundle = studio.root / "wiki-export"
    check_bundle(bundle)
    files = contents(bundle)
    kiln = files["concepts/kiln.md"].decode()
    assert "![The door](../references/images/door.png)" in kiln
    assert files["references/images/door.png"] == PNG
    assert " and the manual, or [the maker](https://example.org/a_%28b%29)" in kiln
    assert "| glaze | [the rules](claude-page.md) |" in kiln
    assert "[[kiln]] and [a link](../../raw/nowhere.md) are only code" in kiln
    assert "propane.[^src-kiln] ([L6](../references/kiln.txt#L6-L6)[^_src-kiln])" in kiln
    assert split(kiln)[0]["tags"][:2] == ["no", "1.10"]
    assert b"(kiln.md#firing-log-cone-6)" in files["concepts/claude-page.md"]
    assert files["agents-page.md"].decode().split("\n\n")[2] == (
        "See [Kiln](concepts/kiln.md), [the log](concepts/kiln.md#firing-log-cone-6) and Nowhere."
    )
    assert (
        b'<a href="../agents-page.md">Agents</a> sweep the yard.' in files["my-notes/index-page.md"]
    )
    assert "[绿茶的冲泡](concepts/绿茶的冲泡.md)" in files["llms.txt"].decode()
    assert b"porcelain" in files["references/clay.txt"]
    assert not any(b"under the mat" in data for data in files.values())
    assert [w.partition(":")[0] for w in warnings] == [
        "AGENTS.md",
        "My notes/index.md",
        "concepts/kiln.md",
    ]
    for name in ("llms.txt", "concepts/index.md", "log.md"):
        shown = Html(files[name].decode())
        assert "<script>" in shown.words and "script" not in shown.tags
        assert not any(address.startswith("javascript") for address in shown.addresses)

    configure(studio, "obsidian")
    studio.build()
    assert "[[raw/studio/kiln#" in studio.text("concepts/kiln.md")
    assert studio.json("export", "bundle")["exported"][0]["written"] == []
    assert contents(bundle) == files


def test_exporting_again_changes_nothing_and_later_removes_what_is_gone(studio):
    studio.run("export")
    before = studio.snapshot()
    assert studio.run("export").stdout.count("unchanged)") == 4
    assert studio.snapshot() == before
    bundle = studio.root / "wiki-export"
    (bundle / "CNAME").write_text("mine")
    (bundle / "log.md").write_bytes((bundle / "log.md").read_bytes().replace(b"\n", b"\r\n"))
    studio.delete("clay.csv")
    studio.edit("studio/kiln.md", "propane", "butane")
    studio.next_day()
    studio.build()
    placed = studio.json("export", "bundle")["exported"][0]
    assert placed["removed"] == ["concepts/clay.md", "references/clay.txt"]
    assert (bundle / "CNAME").read_text() == "mine"
    assert not any(b"porcelain" in data for data in contents(bundle).values())
    assert "## 2030-01-02\n\n* **Update**: [Kiln]" in (bundle / "log.md").read_text()
    check_bundle(bundle)


def test_no_export_becomes_a_source(folder):
    (folder.root / "raw").rmdir()
    (folder.root / "kiln.md").write_text(KILN)
    (folder.root / "AGENTS.md").write_text("# House rules\n\nSweep the yard on Fridays.\n")
    folder.build()
    pages = {path: text for path, text in folder.wiki_files().items() if path != "log.md"}
    folder.json("export")
    for inner in ("docs", "docs/skills"):
        folder.json("export", "--to", str(folder.root / inner))
    report = folder.build()
    assert report.ok and not report.pages.written and not report.pages.removed
    assert pages.items() <= folder.wiki_files().items()
    assert [each.path for each in report.sources.skipped if "export" in each.reason] == [
        "docs/AGENTS.md", "docs/skills/AGENTS.md", "docs/skills/project-wiki", "docs/skills/wiki-export", "docs/wiki-export", "wiki-export"]  # fmt: skip
    assert folder.differences() == {}


@pytest.mark.parametrize(
    ("is_exported", "path", "words"),
    [
        (False, "wiki-export", "wiki-export is not from"),
        (False, "wiki-export/mine.md", "wiki-export is not from"),
        (False, ".agents/skills/project-wiki/SKILL.md", "project-wiki is not from"),
        (False, "AGENTS.md/mine.md", "not a plain file"),
        (True, "wiki-export/concepts/kiln.md", "kiln.md has been edited"),
        (True, ".agents/skills/project-wiki/SKILL.md", "SKILL.md has been edited"),
    ],
)
def test_a_persons_file_is_refused_and_nothing_is_written(
    built, tmp_path, is_exported, path, words
):
    if is_exported:
        built.json("export", "--to", str(tmp_path))
        (tmp_path / "AGENTS.md").unlink()
    (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / path).write_text("My own words.")
    before = contents(tmp_path)
    error = built.json("export", "--to", str(tmp_path), status=2)["error"]
    assert words in error and "Move it away" in error
    assert contents(tmp_path) == before


def bundle_of(**files):
    return Export([ExportedFile("bundle", f"wiki-export/{p}", t) for p, t in files.items()], [], 1)


def test_an_export_that_was_cut_short_is_finished_by_the_next(tmp_path, monkeypatch):
    write_export(bundle_of(a="1", b="1", c="1"), tmp_path)
    real = writing._replace

    def full_disk(file, data):
        if file.name == "b":
            raise OSError(28, "No space left on device", str(file))
        real(file, data)

    with monkeypatch.context() as patch, pytest.raises(WikiError, match="b cannot be written"):
        patch.setattr(writing, "_replace", full_disk)
        write_export(bundle_of(a="2", b="2", d="2"), tmp_path)
    write_export(bundle_of(b="3"), tmp_path)
    assert sorted(contents(tmp_path)) == ["wiki-export/.wiki-export", "wiki-export/b"]


def test_nothing_outside_the_folder_is_touched(tmp_path):
    write_export(bundle_of(a="1"), tmp_path)
    (tmp_path / "mine").write_text("1")
    manifest = tmp_path / "wiki-export/.wiki-export"
    manifest.write_text(manifest.read_text() + manifest.read_text().replace("  a", "  ../mine"))
    write_export(bundle_of(b="1"), tmp_path)
    with pytest.raises(WikiError, match="outside its folder"):
        write_export(bundle_of(**{"../other": "1"}), tmp_path)
    (tmp_path / "wiki-export/link").symlink_to(tmp_path)
    with pytest.raises(UsageError, match="link is not from"):
        write_export(bundle_of(**{"link/other": "1"}), tmp_path)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["mine", "wiki-export"]


def test_bad_usage(built, folder):
    assert "Run `wiki build`" in folder.json("export", status=2)["error"]
    assert not (folder.root / "AGENTS.md").exists()
    assert folder.json("export", "skill", "agents")["generation"] == 0
    inside = str(built.root / "wiki/new")
    assert "belongs to the build" in built.json("export", "--to", inside, status=2)["error"]
    assert "one line" in built.json("export", "--name", "a\n# b", status=2)["error"]
    with pytest.raises(UsageError, match="no format pdf"):
        Wiki(built.root).export("pdf")


@settings(max_examples=60)
@given(
    st.sampled_from([b"", b"\xef\xbb\xbf"]),
    st.sampled_from([b"\n", b"\r\n"]),
    *[st.lists(st.sampled_from([b"", b"# Rules", "茶".encode("gbk"), b"<!-- x -->  "]))] * 2,
)
def test_the_section_is_replaced_in_place_and_the_rest_keeps_its_bytes(mark, ending, above, below):
    own, after = mark + ending.join([b"# Ours", *above, b"End"]), ending.join(below)
    own += ending * (len(above) % 2)
    old, new = (section("project-wiki", project) for project in ("", "docs"))
    first = with_section(own, old, "AGENTS.md")
    assert first.startswith(own) and with_section(first, old, "AGENTS.md") == first
    second = with_section(first + after, new, "AGENTS.md")
    old, new = (text.encode().replace(b"\n", ending) for text in (old, new))
    assert ending * 2 + old in first
    assert second == first.replace(old, new) + after


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: text.replace(b"```sh", b"My words.\n```sh", 1), "has been edited between"),
        (lambda text: text.replace(b"<!-- /", b"<!-- end "), "should have two lines"),
        (lambda text: text * 2, "should have two lines"),
        (lambda text: text.decode().encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_section_that_cannot_be_replaced_safely_is_refused(change, words):
    ours = section("project-wiki", "")
    with pytest.raises(UsageError, match=words):
        with_section(change(ours.encode()), ours, "AGENTS.md")


def test_two_wikis_share_a_repository_whose_agents_file_is_a_link(tmp_path):
    (tmp_path / "CLAUDE.md").write_text("# Rules\n")
    (tmp_path / "AGENTS.md").symlink_to("CLAUDE.md")
    for name in ("Glaze tests", "窑"):
        Folder(tmp_path / name).json(
            "export", "agents", "skill", "--to", str(tmp_path), "--name", name
        )
    text = (tmp_path / "CLAUDE.md").read_text()
    assert (tmp_path / "AGENTS.md").is_symlink() and text.startswith("# Rules\n\n<!--")
    assert "wiki -C 'Glaze tests' " in text and "wiki -C '窑' " in text
    assert (tmp_path / ".agents/skills/glaze-tests-wiki/SKILL.md").exists()
    Folder(tmp_path / "窑").json("export", "skill", "--to", str(tmp_path / ".claude/skills"))
    check_skill(tmp_path / ".claude/skills/project-wiki")


@pytest.mark.parametrize(("rules", "sections"), [("# Rules\n", 1), ("@AGENTS.md\n", 0)])
def test_a_claude_md_gets_the_section_unless_it_imports_it(folder, rules, sections):
    (file := folder.root / "CLAUDE.md").write_text(rules)
    (folder.root / ".claude").mkdir()
    (folder.root / ".claude/skills").symlink_to("../.agents/skills")
    for _ in range(2):
        assert len(folder.json("export", "agents", "skill")["exported"]) == 2 + sections
    assert file.read_text().startswith(rules)
    assert file.read_text().count("<!-- wiki-export ") == sections
    check_skill(folder.root / ".claude/skills/project-wiki")


def test_any_name_gives_a_valid_skill_of_its_own(tmp_path):
    names = [
        "",
        "wiki",
        "Claude",
        "cl-claude-aude",
        "Café",
        "茶",
        "窑",
        "-a--b-",
        "x" * 99,
        "x" * 98,
        HOSTILE,
    ]
    for name in map(skill_name, names):
        (tmp_path / name).mkdir()
        (tmp_path / name / "SKILL.md").write_text(skill(name, ""))
        check_skill(tmp_path / name)


@pytest.mark.parametrize("categories", [1, 7, 2000])
def test_llms_txt_stays_short_and_reaches_each_of_thousands_of_pages(categories):
    page = Page("", "", "concept", (), "Words. " * 15, (), "", (), "", "2030-01-01", 1)
    rows = [
        Row(
            replace(page, path=f"{n}.md", title=f"Page {n}", category=f"Shelf {n % categories}"),
            "",
            n,
        )
        for n in range(5000)
    ]
    files = llms_files("Large", rows, "en")
    assert max(map(len, files.values())) < 40_000
    top = llms_rows(files.pop("llms.txt"))
    assert top["Most linked pages"][0] == "4999.md" and top["All pages"] == list(files)
    listed = [url for text in files.values() for urls in llms_rows(text).values() for url in urls]
    assert sorted(listed) == sorted(f"../{row.page.path}" for row in rows)


def test_every_interface_gives_the_same_files_and_the_server_writes_none(studio):
    local, before = Wiki(studio.root).export(), contents(studio.root)
    with serving(studio.root) as url, Client(url) as client:
        assert client.export() == local
        files = httpx.post(f"{url}/api/export", json={"formats": ["bundle"]}).json()["files"]
        assert httpx.post(f"{url}/api/export", json={"to": "here"}).status_code == 422
    assert [base64.b64decode(file["data"]) for file in files if file["data"]] == [PNG]
    texts = {file.path: file.text for file in local.files}
    assert call(studio, "export", format="agents") == f"AGENTS.md\n\n{texts['AGENTS.md'].strip()}"
    assert "llms.txt" in call(studio, "export", format="bundle").split("\n")
    assert (
        call(studio, "export", format="bundle", file="log.md")
        == texts["wiki-export/log.md"].strip()
    )
    assert "has no ../wiki.toml" in call(
        studio, "export", fails=True, format="bundle", file="../wiki.toml"
    )
    assert contents(studio.root) == before


def test_a_scoped_bundle_is_sound_and_names_nothing_else(built, tmp_path):
    export = Wiki(built.root, scope=Scope(("raw/茶",))).export("bundle", name="Tea")
    write_export(export, tmp_path)
    check_bundle(tmp_path / "wiki-export")
    assert "wiki-export/concepts/绿茶的冲泡.md" in [file.path for file in export.files]
    # A source's text is given as its author wrote it, with any link out of the scope.
    own_link = "[窑](../studio/kiln.md)"
    assert [f.path.split("/")[1] for f in export.files if own_link in f.text] == ["references"]
    assert not re.search("(?i)kiln|claude|clay|agents", repr(export).replace(own_link, ""))


PLACEHOLDERS = {
    "TYPE": "glaze-firing",
    "TAG": "shino",
    "NAME": "kiln",
    "VALUE": "propane",
    "TASK": "Fire the shino bowls",
    "ENTRY": "shino-glaze-crawls-on-thick-bowls",
    "OWNER": "studio",
    "INPUT_AND_SYMPTOM": "Shino glaze crawls on thick bowls",
    "WHY_IT_FAILED": "The glaze was still damp when the burners were lit",
    "FIRST_STEP": "Dry the glazed bowls for 48 hours",
    "NEXT_STEP": "Hold the kiln at 90 degrees for two hours",
    "HOW_YOU_CHECKED": "None of twelve bowls showed bare clay",
    "WHAT_WENT_WRONG": "Two bowls cracked",
    "QUESTION": "What does the kiln burn?",
    "WORDS": "propane",
    "PAGE": "Kiln",
    "DECISION": "We fire on Mondays",
    "REASON": "the yard is empty then",
    "OPTION": "Fridays",
    "WHY_NOT": "glazes are mixed then",
}


@pytest.mark.parametrize(
    ("file", "folders"),
    [
        (".agents/skills/project-wiki/SKILL.md", "answers decisions experience feedback uses"),
        ("AGENTS.md", "decisions experience uses"),
    ],
)
def test_every_command_option_and_tool_that_an_agent_is_shown_works(
    studio, monkeypatch, file, folders
):
    monkeypatch.chdir(studio.root.parent)
    studio.json("export", "skill", "agents", "--to", ".")
    text = (studio.root.parent / file).read_text()
    blocks = "".join(re.findall(r"(?s)```sh\n(.*?) *```", text)).replace("\\\n", "")
    commands = [shlex.split(line) for line in blocks.splitlines()]
    # An entry has to be there before it can be followed.
    for program, *words in sorted(commands, key=lambda words: "learn" not in words):
        assert [program, *words[:2]] == ["wiki", "-C", "studio"]
        filled = [re.sub(r"[A-Z_]{3,}", lambda m: PLACEHOLDERS[m[0]], word) for word in words]
        result = CliRunner().invoke(cli, filled, catch_exceptions=False)
        assert result.exit_code == 0, (filled, result.output)
        if filled[2] == "recall":
            assert PLACEHOLDERS["ENTRY" if filled[3:] else "TYPE"] in result.output
    assert set(folders.split()) <= {each.name for each in (studio.root / "notes").iterdir()}

    used = [cli.commands[words[3]] for words in commands]
    options = {"--help", *(o for c in used for p in c.params for o in (*p.opts, *p.secondary_opts))}
    assert set(re.findall(r"`(--[\w-]+)", text)) <= options
    tools = {tool.name for tool in asyncio.run(create_server(studio.root).list_tools())}
    named = set(re.findall(r"`(\w+)`", "".join(re.findall(r"MCP tools?:? .*", text))))
    assert {"recall", "outcome", "learn", "capture"} <= named <= tools


def test_what_is_no_longer_or_not_yet_in_force_has_a_status(studio):
    wiki = Wiki(studio.root)
    old = wiki.capture("We fire on Mondays, because the yard is empty then.")
    new = wiki.capture("We now fire on Sundays, because gas is cheaper.", reverses=old.page)
    wiki.learn(
        "glaze-firing",
        tags=["shino"],
        scenario=PLACEHOLDERS["INPUT_AND_SYMPTOM"],
        environment={"kiln": "propane"},
        cause=PLACEHOLDERS["WHY_IT_FAILED"],
        steps=[PLACEHOLDERS["FIRST_STEP"]],
        verification=PLACEHOLDERS["HOW_YOU_CHECKED"],
        owner="studio",
    )

    def statuses():
        studio.build()
        studio.json("export", "bundle")
        check_bundle(studio.root / "wiki-export")
        [entry] = wiki.index(types="experience")
        files = (studio.root / "wiki-export" / path for path in (old.page, new.page, entry.path))
        return [split(file.read_text())[0].get("status") for file in files]

    assert statuses() == ["deprecated", None, "draft"]
    wiki.archive_experience(PLACEHOLDERS["ENTRY"], "The kiln was sold.")
    assert statuses()[2] == "deprecated"
