"""Obsidian's properties and Logseq's outlines."""

import pytest

from serve import Scope, Wiki
from tests.conftest import Folder
from tests.ingest.test_sites import outline, read, shown
from tests.ingest.test_vaults import SMALL_MODEL
from wiki_build.ingest.parsing.hidden import without_hidden

ALL = ("*",)
ID = "0a1b2c3d-0000-4000-8000-0123456789ab"
FILES = {
    "vault/.obsidian/app.json": "{}",
    "vault/Supplier.md": "---\ntags: [firm]\ntrade: importer of feldspar\nsalary: hush\n---\n",
    "vault/Celadon.md": (
        '---\norigin: Longquan # hush\nfrom: "[[Supplier]]"\nminerals:\n  - wollastonite\n'
        "password: hush1234\n---\n# Green glaze\n\nFire it in reduction.\n"
    ),
    "vault/Glazes.md": "---\ntags: [index]\ncreated: 2030-01-01\n---\n## All\n\n![[Glazes.base#All]]\n",
    "site/wheel.md": (
        "---\nowner: hush\nreviewed: yearly\n---\n{% alert %}\nOil the bearing monthly.\n"
        '{% endalert %}\n\nSee [the glaze]({% link vault/Celadon.md %}) in {% chat "pots" %}.\n'
    ),
    "graph/logseq/config.edn": "{}",
    "graph/logseq/bak/pages/Wedge/2030.md": "- hush",
    "graph/pages/Wedge.md": (
        "title:: Wedging clay\ntags:: clay, [[hand work]]\nalias:: Kneading\n\n"
        f"- Fold it forty times.\n  id:: {ID}\n  collapsed:: true\n\t- Then rest.\n"
    ),
    "graph/pages/Shed___Rules.md": "- Sweep up after [[Kneading]].\n",
    "graph/journals/2030_01_02.md": f"- Recall (({ID}))\n- Read [[Shed/Rules]].\n",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("kept") / "project").write(FILES)
    folder.configure(f'[reading]\nproperties = ["reviewed", "!salary"]\n{SMALL_MODEL}')
    folder.report = folder.build()
    return folder


def test_what_a_reader_sees_is_published_and_nothing_else(built):
    assert built.report.ok and not built.report.pages.held
    assert built.titles() == [
        "2030-01-02",
        "Green glaze",
        "Shed/Rules",
        "Supplier",
        "Wedging clay",
        "Wheel",
    ]
    assert {problem.path: problem.reason for problem in built.report.sources.skipped} == {
        "raw/graph/logseq": "Logseq's settings and backups",
        "raw/vault/Glazes.md": "no text besides a query and front matter and headings",
    }
    sources = [built.reader().source(card["sources"][0]).text for card in built.cards().values()]
    assert "hush" not in built.everything() + "".join(sources) and "Longquan" in "".join(sources)
    assert "- from: [Supplier](supplier.md)" in built.text("concepts/green-glaze.md")
    assert "- reviewed: yearly" in built.text("concepts/wheel.md")
    assert "See [the glaze](green-glaze.md) in pots." in built.text("concepts/wheel.md")


@pytest.mark.parametrize(
    ("words", "lines", "quote"),
    [
        ("Longquan", (2, 2), "origin: Longquan"),
        ("wollastonite", (4, 5), "minerals:\n  - wollastonite"),
        ("importer of feldspar", (3, 3), "trade: importer of feldspar"),
    ],
)
def test_a_property_is_found_and_quoted_from_its_lines(built, words, lines, quote):
    hit = built.reader().search(words)[0]
    assert (tuple(hit.lines), hit.quote) == (lines, quote)


def test_logseqs_names_and_references_work(built):
    fields, day = built.fields("concepts/wedging-clay.md"), built.text("concepts/2030-01-02.md")
    assert (fields["aliases"], fields["tags"]) == (["Kneading"], ["clay", "hand-work"])
    assert "Recall [↪ Fold it forty times.](wedging-clay.md)" in day
    assert "[Shed/Rules](shed-rules.md)" in day
    assert "[Kneading](wedging-clay.md)" in built.text("concepts/shed-rules.md")
    assert ID[:8] not in built.everything() and "::" not in built.everything()


def test_an_answer_quotes_the_block_that_a_reference_stands_for(built):
    question = "What should I recall?"
    assert "Fold it forty times." in built.reader().ask(question).answer
    narrow = Wiki(built.root, scope=Scope(["raw/graph/journals"])).ask(question)
    assert "Recall" in repr(narrow) and "forty" not in repr(narrow)


def test_a_reference_shows_no_words_from_outside_a_scope(built):
    page = Wiki(built.root, scope=Scope(["raw/graph/journals"])).page("concepts/2030-01-02.md")
    assert "Recall …" in repr(page) and "forty" not in repr(page)


def test_a_page_follows_what_it_takes_from_other_files_and_from_the_settings(folder):
    folder.write({name: text for name, text in FILES.items() if not name.startswith("vault")})
    folder.write({"site/_config.yml": "oil: linseed", "site/oil.md": "We use {{ site.oil }} oil."})
    folder.configure(SMALL_MODEL)
    assert folder.build().ok and "yearly" not in folder.everything()
    folder.edit("graph/pages/Wedge.md", "forty", "sixty")
    assert folder.build().ok and "Fold it sixty times." in folder.text("concepts/2030-01-02.md")
    folder.edit("site/_config.yml", "linseed", "walnut")
    assert folder.build().ok and "We use walnut oil." in folder.text("concepts/oil.md")
    assert folder.run("check").exit_code == 0
    folder.configure(f'[reading]\nproperties = ["Reviewed"]\n{SMALL_MODEL}')
    assert folder.build().ok and "yearly" in folder.text("concepts/wheel.md")
    assert not folder.differences()


def test_properties_reach_the_writer_and_pass_the_checks(written):
    assert (report := written.write(FILES).build()).ok and not report.pages.held
    assert "Longquan" in written.everything()
    assert "hush1234" not in repr(written.endpoint.requests)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("a: [x, 'y, z']\nb:\nc: null\nd: [[E, f]]", "- a: x, y, z\n- d: [E, f](E,%20f)"),
        ('a: "\\u7a91\\nhot"\nb: >-\n  one\n\n  two # three', "- a: 窑 hot\n- b: one two # three"),
        ("size:\n  high: 3\n  wide: 4\nlist:\n- x\n# hush\n- y", "- size: high: 3; wide: 4\n- list: x, y"),
        ("a: x *b* <i> %%hush%%", "- a: x \\*b\\* \\<i>"),
        ("a: x\ncssclasses: wide\ntags: t\nb: <% tp.date %>\nc: y", "- a: x\n\n- c: y"),
        ('{\n  "a": "x",\n  "b": [\n    "y"\n  ]\n}', "- a: x\n- b: y"),
        ("a: see https://x.org/a_b. And [b](c.md)", "- a: see <https://x.org/a_b>. And [b](c.md)"),
        ("secret: sunflower\nbackup codes: [ab-1, cd-2]", "- secret: ‹masked›\n- backup codes: ‹masked›, ‹masked›"),
        ("aliases: [Oven]\ntags: [#gear]", "- aliases: Oven\n- tags: gear"),
        ("wiki_ingested: 2030-01-01", ""),
    ],
)  # fmt: skip
def test_properties(fields, expected):
    assert shown(f"---\n{fields}\n---\n", ALL) == expected


def test_listed_keys_are_shown_from_toml_too():
    text = '+++\nowner = "hush"\ncones = ["six", "ten"]\n+++\nText.'
    assert shown(text, ("cones",)) == "- cones: six, ten\n\nText."


@pytest.mark.parametrize(
    "body",
    [
        "```base\nviews: []\n```",
        "![[Pots.base]]",
        "`$= dv.pages().length`",
        "- {{query (todo now)}}",
    ],
)
def test_a_query_alone_makes_no_page(body):
    assert not read(f"---\ntags: [index]\n---\n{body}", ALL).blocks


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("- DONE Mix\n  :LOGBOOK:\n  CLOCK: [2030-01-02]\n  :END:\n- Sieve\n\t-\n-", "- DONE Mix\n- Sieve"),
        ("kind:: [[Tool]]\nicon:: x\n\n- Rib\n  price:: 4", "kind: [Tool](Tool)\n\n- Rib  \n  price: 4"),
        (f"- {{{{embed (({ID}))}}}} [so]((({ID})))", f"- […]((({ID}))) [so]((({ID})))"),
        ("- {{embed [[A]]}} [b]([[C d]]) {{cloze e}}", "- [A](A) [b](C%20d) e"),
        ("- ![a](b.png){:height 1, :width 2} {{video https://x.org}}", "- ![a](b.png) <https://x.org>"),
        ("- #+BEGIN_TIP\n  Dry it.\n  #+END_TIP\n- a #+BEGIN_COMMENT\n  hush\n  #+END_COMMENT", "- **Tip**  \n  Dry it.\n  \n- a"),
        ("- a\n\t-\n\t  #+BEGIN_COMMENT\n\t  hush\n\t  #+END_COMMENT\n\t- {{cloze b}}", "- a\n\t- b"),
        ("- a\n\t-\n\t  b", "- a\n\t- b"),
        ("- #+BEGIN_SRC c\n  id:: 1\n  #+END_SRC", "- ```c\n  id:: 1\n  ```"),
        ("Some prose.\n\nid:: 7\ncone:: 6", "Some prose.\n\nid:: 7  \ncone:: 6"),
    ],
)  # fmt: skip
def test_logseqs_markup(source, expected):
    assert shown(source) == expected


@pytest.mark.parametrize("name", ["Shed___Rules.md", "Shed%2FRules.md"])
def test_a_namespace_is_in_the_title(name):
    assert outline("- Sweep up.", name).topics[0].title == "Shed/Rules"


@pytest.mark.parametrize("in_vault", [True, False])
@pytest.mark.parametrize(
    "text",
    ["With $p %% q$ it holds, and so for $r %% s$.", r"If \(up %% down\) then \(left %% right\)."],
)
def test_percent_signs_in_formulas_open_no_comment(text, in_vault):
    assert without_hidden(text, in_vault=in_vault).text == text
    assert "hush" not in without_hidden("It is $5 %%hush in US$ too%%.", in_vault=in_vault).text
