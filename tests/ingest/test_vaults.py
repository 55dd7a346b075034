"""Obsidian vaults, Notion exports and MDX."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.conftest import Folder
from tests.ingest.test_reading import MARKUP, WORD
from tests.vault import FILES, KILN
from wiki_build.ingest.parsing.hidden import without_hidden
from wiki_build.ingest.parsing.model import Metadata, place_mark, without_refs
from wiki_build.ingest.parsing.reader import READERS
from wiki_build.links.resolver import LinkableSource, Resolver
from wiki_build.models.local import ENGLISH_MODEL
from wiki_build.pages.outline import Target, make_outline
from wiki_build.settings import PageSettings

SMALL_MODEL = f'\n[embedding]\nmodel = "{ENGLISH_MODEL}"\n'


def read(text, syntax="markdown"):
    return READERS[syntax](without_hidden(text, syntax, in_vault=True).text)


def shown(text, syntax="markdown"):
    return "\n\n".join(without_refs(block.parts) for block in read(text, syntax).blocks)


def contents(root):
    return {file: file.is_file() and file.read_bytes() for file in root.rglob("*")}


def started(folder, *sources):
    (folder.root / "raw").rmdir()
    assert folder.run("init", *sources).exit_code == 0
    folder.configure((folder.root / "wiki.toml").read_text("utf-8") + SMALL_MODEL)
    return folder.build()


@pytest.fixture(scope="module")
def vault(tmp_path_factory):
    """Built from a project beside it."""
    folder = Folder(tmp_path_factory.mktemp("vault") / "project")
    folder.write({f"../../vault/{name}": text for name, text in FILES.items()})
    folder.before = contents(folder.root.parent / "vault")
    folder.report = started(folder, "../vault")
    return folder


def test_a_vault_is_compiled_where_it_lies_and_never_changed(vault):
    assert vault.report.ok and not vault.report.pages.held
    assert contents(vault.root.parent / "vault") == vault.before
    assert {card["title"]: card["category"] for card in vault.cards().values()} == {
        "Kiln": "Workshop",
        "绿茶": "茶",
        "Wheel guide": "Docs",
        "Wood ash: a glaze for nothing": "Clippings",
        "Celadon": "Studio / Stock",
        **dict.fromkeys(["Studio", "Glazes", "Stock"], "Studio"),
        **dict.fromkeys(["Firing day", "Prices"], "General"),
    }
    assert [problem.reason[:31] for problem in vault.report.warnings] == [
        "line 60: this %% comment is nev",
        "line 4: the link “A potter” lea",
        "line 13: the link “../vault/id_",
        "line 6: the link “Workshop” lea",
    ]


def test_links_embeds_and_exports_lead_to_their_pages(vault):
    def targets(page):
        body = vault.text(f"concepts/{page}.md").partition("## Related")[0]
        return re.findall(r"\]\((?!\.\./)([^)]+)\)", body)

    cooling = ["kiln.md#cooling"] * 3
    assert targets("firing-day") == ["kiln.md", *cooling, "kiln.md", "wheel-guide.md", "prices.md"]
    assert targets("studio") == ["glazes.md", "stock.md", "celadon.md"]
    assert targets("wood-ash-a-glaze-for-nothing") == ["https://example.org/ash_glaze?a=1"]
    assert 'src="../../../vault/Attachments/pot.png"' in vault.text("concepts/firing-day.md")
    assert "Tenmoku" in vault.text("concepts/stock.md")
    fields = vault.fields("concepts/kiln.md")
    assert fields["tags"] == ["Pottery", "equipment/kiln", "gear", "窑", "🔥"]
    assert (fields["aliases"], fields["summary"]) == (["Oven", "The big one"], "Our gas kiln")


def test_comments_are_in_no_page_hit_or_answer(vault):
    questions = ["What does the kiln burn?", "When is the damper opened?", "hush shelves cone"]
    said = [vault.reader().ask(question).citations for question in questions]
    said += [vault.reader().search(question) for question in questions[:2]]
    shown = vault.reader().source(vault.cards()["concepts/kiln.md"]["sources"][0]).text
    assert "hush" not in shown and "damper" in shown and shown.count("\n") == KILN.count("\n")
    assert "damper" in repr(said) and "hush" not in repr(said) + vault.everything()


def test_a_project_may_be_the_vault_itself(folder):
    files = {"a/b/Kiln.md": KILN, "a/b/Day.md": "We lit [[Oven]].", ".obsidian/app.json": "{}"}
    assert started(folder.write({f"../{name}": text for name, text in files.items()})).ok
    assert {name: (folder.root / name).read_text("utf-8") for name in files} == files
    assert "We lit [[wiki/concepts/kiln|Oven]]." in folder.text("concepts/day.md")
    assert folder.titles() == ["Day", "Kiln"] and not folder.build().ran


def test_comments_reach_no_model(written):
    assert written.write({"Kiln.md": KILN}).build().ok
    sent = repr(written.endpoint.requests)
    assert "propane" in sent and "hush" not in sent + written.everything()


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("%%a%%     Text %%b%% here%%c%%.", "Text here."),
        ("One\n%%a%%\ntwo", "One\ntwo"),
        ("One\n%%a%%\n---", "One\n\n---"),
        ("# Head %%a\n\nb%% tail", "Head\n\ntail"),
        ("- %%a%%\n    - child", "- \n    - child"),
        ("- a `\n- b %%c%% `", "- a `\n- b `"),
        ("Since 2020%% or so %% it is 5%% or %d%%.", "Since 2020 it is 5\\%% or %d\\%%."),
        ("\\%% and `%%`\n\n    %%time", "\\%% and `%%`\n\n    %%time"),
        ("%%\n```\n%%\n\nText %%a%%\n\n```\n%%b%%\n```", "Text\n\n```\n%%b%%\n```"),
        ("Use <%= name %> <% tp.file.title %>here.", "Use <%= name %> here."),
        ("> [!my-kind|wide]\n> Text.", "> **My-kind**  \n> Text."),
        ("- > [!NOTE] See [[Kiln]]", "- > **Note** · See Kiln"),
        ("> Text\n> [!note]", "> Text\n> [!note]"),
        ("==A *b*==, a==b and c==d, x == y", "<mark>A *b*</mark>, a==b and c==d, x == y"),
        ("Hot^[see [[Kiln]]], not ^[a-z]+ or 2^[n]", "Hot (see Kiln), not ^[a-z]+ or 2^[n]"),
        ("<aside>\n💡\n\nOne.\n\n</aside>", "> 💡\n>\n> One."),
        ("Status: Fired\nCone:: 6", "Status: Fired  \nCone:: 6"),
    ],
)
def test_obsidians_markup(source, expected):
    assert shown(source) == expected


@pytest.mark.parametrize("block", ["- a\n- b", "> a", "| a |\n|---|\n| b |", "Text."])
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_a_block_id_names_what_stands_before_it(block, gap):
    first, heading = read(f"{block}{gap}^b-1\n\n# Next").blocks
    assert (first.parts, first.anchors, heading.anchors) == ((block,), ("b-1",), ())


def test_tags():
    text = (
        "---\ntag: Clay\ntags:\n  - #a/b\n---\n# Head #cafe\n\n#clay, #Ü_1 好。#绿茶，#🍵 #y2k/\n\n"
        "#1 #2nd #fff #00FF7f C# a#b https://x.org/#c [#d](#e) [[A #f]] `#g` \\#h &#35; #include"
    )
    assert set(read(text).metadata.tags) == {"Clay", "a/b", "cafe", "Ü_1", "绿茶", "🍵", "y2k"}


def test_in_a_copy_obsidians_signs_are_text():
    text = "#clay %%a%% ==b== c^[d e] and %% more ^f"
    assert (
        shown(text, "copy") == text.replace("%%", "\\%%")
        and not READERS["copy"](text).metadata.tags
    )


@pytest.mark.parametrize(
    "fields",
    [
        '{"title": "A: b", "tags": ["c", "d"], "aliases": ["E"], "category": null}',
        'title: "A: b"\ntags:\n\t- c\n\t- "#d"\naliases: [[E]]\ncategory: ~\ntype:',
        'title: Old\ntitle: "[[A: b]]"\ntags: c\ntags: [d, C]\nalias: "[[F|E]]"',
        "title: A: b\ntags: [#c, #d]\naliases: E\ncategory: [oops",
        "Title: 'A: b'\nTags: c，d\naliases:\n- E\n-\ndescription: <% tp.file.title %>",
    ],
)
def test_odd_front_matter(fields):
    document = read(f"---\n{fields}\n---\nText.")
    assert document.metadata == Metadata("A: b", tags=("c", "d"), aliases=("E",))
    assert [block.text for block in document.blocks] == ["Text."]


def test_mdx():
    text = FILES["docs/guide.mdx"]
    assert shown(text, "mdx").split("\n\n") == [
        "Centre the clay before you open it.",
        "**Kick wheel**\nKick **slowly** at first.",
        "- Keep your back straight\n    - and your elbows in",
        "```js\nimport speed from 'wheel';\n  speed({/* shown */});\n```",
        "**Electric**",
        "Press the pedal gently.",
        "import duties are high on clay.",
    ]
    assert [(remark.line, remark.text) for remark in read(text, "mdx").left_out] == [
        (1, "front matter"),
        (4, "an import or export"),
        (9, "an import or export"),
        (15, "a comment"),
    ]


def test_a_link_finds_a_source_of_any_format():
    sections = (f"{place_mark(f'p. {n}')}\n\n# Part {n}\n\n{'Some words. ' * 300}" for n in (1, 2))
    document = READERS["copy"]("\n\n".join(sections))
    outline = make_outline(document, "a.md", PageSettings(), set())
    names = ["a.md", "a.html", "b.mdx", "c.rst", "d.html", "e/index.rst", "manual.pdf"]
    pages = {name: [f"{name} {topic.title}" for topic in outline.topics] for name in names}
    sources = {f"raw/{name}": LinkableSource(outline, tuple(pages[name])) for name in names}
    resolver = Resolver(sources, (), ("raw",))

    def found(text, is_wikilink=False):
        return resolver.resolve("raw/x.md", Target(text, is_wikilink)).where

    links = ["a", "a.html", "b.html", "c.html", "d", "e/", "manual.pdf"]
    assert [found(link) for link in links] == [pages[name][0] for name in names]
    assert found("manual.pdf#page=2", True) == "manual.pdf A: Part 2"


PRIVATE = st.sampled_from(["%%hush%%", "%%\nhush\n\n```\nhush%%", "%% hush\n- hush %%"])
PLAIN = [piece for piece in MARKUP if not re.search(r"[`~$\\\t]|  |^ $", piece)]
SIGNS = ["==", "^[", "#", "> [!tip]- ", "<A b={", "}>", "</A>", "<A>\n  ", "<>", "{/*", "\n^"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PLAIN) | WORD | PRIVATE, max_size=20).map("".join))
def test_comments_go_and_all_else_is_quoted_from_its_lines(text):
    text = "Start " + re.sub("%%%%", "%% %%", text)
    blocks, lines = read(text).blocks, without_hidden(text, in_vault=True).text.split("\n")
    assert "hush" not in repr(blocks)
    assert all(word in repr(blocks) for word in re.findall(r"word\d+", text))
    for passage in (passage for block in blocks for passage in block.passages):
        assert passage.quote in "\n".join(lines[passage.first - 1 : passage.last])


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*MARKUP, *SIGNS * 3, "%%"]) | WORD, max_size=30).map("".join))
def test_no_mixture_of_signs_stops_a_reader(text):
    for syntax in ("markdown", "mdx"):
        lines = without_hidden(text, syntax, in_vault=True).text.split("\n")
        assert len(lines) == text.count("\n") + 1
        for passage in (p for block in read(text, syntax).blocks for p in block.passages):
            assert passage.quote in "\n".join(lines[passage.first - 1 : passage.last])
