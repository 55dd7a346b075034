"""The admonitions and tabs of MkDocs and MyST, and what MyST, CriticMarkup and Sphinx hide."""

import pytest

from tests.ingest.test_hidden import said
from tests.ingest.test_rst import convert
from tests.ingest.test_sites import read, shown
from wiki_build.ingest.converters.loading import run_reader

TABS = """\
=== "Windows"

    Run the installer. <!-- hush
hush -->

    !!! warning "Hot"
        ```
        fire <!-- kept -->
        ```
        Then type this:
===+ "Linux"

    ```
    make
    ```
{~~hush~>Both~~} are free.

1. Load it.

    === "Gas"

        Leave a gap.

    === "Wood"

        Stoke it.

2. Close it.
"""


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('!!! note "Lid"\n    Shut it.', "> **Note** · Lid\n>\n> Shut it."),
        ("???+ tip\n\tDry it.\n\n\n\tWait.\nFire.", "> **Tip**\n>\n> Dry it.\n>\n> Wait.\n\nFire."),
        ('!!! info inline end "Lid"', "> **Info** · Lid"),
        ('!!! note we need the "lid"\n    Yes.', '> **Note** · we need the "lid"\n>\n> Yes.'),
        ('=== "Gas"\n\n    ```\n      a\n    ```\n', "**Gas**\n\n```\n  a\n```"),
        ("!!! note\n    - a\n    {% assign b = 1 %}\n- c", "> **Note**\n>\n> - a\n\n- c"),
        ("!!! note\n    <!-- a -->\n\nFire.", "> **Note**\n\nFire."),
        ("/// tab | Gas\nLight it.\n///", "> **Gas**\n>\n> Light it."),
        ("/// note\n:fire: It is hot.\n///", "> **Note**\n>\n> :fire: It is hot."),
        ("```{warning}\n:class: wide\nIt is hot.\n```", "> **Warning**\n>\n> It is hot."),
        ("::::{tab-set}\n:::{tab-item} Gas\nLight it.\n:::\n::::", "> **Gas**\n>\n> Light it."),
        *((text, text) for text in ("??? who knows", "!!! wow", "```\n!!! note\n    a\n```")),
    ],
)  # fmt: skip
def test_a_box_is_prose_under_its_title(source, expected):
    assert shown(source) == expected


def test_a_passage_keeps_its_lines_and_the_titles_of_its_boxes():
    blocks = [block for block in read(TABS).blocks if block.kind != "caption"]
    assert [(p.first, p.text, p.context) for block in blocks for p in block.passages] == [
        (3, "Run the installer.", ("Windows",)),
        (8, "fire <!-- kept -->", ("Run the installer.", "Windows", "Warning · Hot")),
        (10, "Then type this:", ("Windows", "Warning · Hot")),
        (14, "make", ("Linux",)),
        (16, "Both are free.", ()),
        (18, "Load it.", ("Both are free.",)),
        (20, "Gas; Leave a gap.", ("Both are free.", "Gas", "Load it.")),
        (24, "Wood; Stoke it.", ("Both are free.", "Wood", "Load it.")),
        (28, "Close it.", ("Both are free.",)),
    ]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Fire {--hush\n\nhush--}\nit{>>hush<<}.", "Fire it."),
        ("{==Fire==} on {~~hush~>Friday~~}{++ at{>>hush<<} dawn++}.", "Fire on Friday at dawn."),
        ("Type `{--a--}` or {--help}.", "Type {--a--} or {--help}."),
        ("Add {--a|--b}.\n\nWait.\n\n```\n{i--}\n```", "Add {--a|--b}. | Wait. | {i--}"),
        ("$x^{++a}$ or $y^{b++}$ {{-- c --}}", "$x^{++a}$ or $y^{b++}$ {{-- c --}}"),
        ("% hush <!--\nSee {ref}`lid`.\n\n```\n% kept\n```", "See {ref}lid. | % kept"),
        ("```{note}\n% hush\nDry it.\n```", "Note Dry it."),
        ("---\nmyst: {}\n---\n- Dry it.\n  %% hush\n- Wait.", "Dry it. Wait."),
        ("%%\nhush\n%%\n\n```{note}\nDry it.\n```", "Note Dry it."),
        ("%% a\nhush %%\n\n%% b %% hush\n\nSee {ref}`lid`.", "See {ref}lid."),
        ("% of pots cracked", "% of pots cracked"),
        ("% cracked\n\n```{r}\na\n```\n\n```\n(b)=\n```", "% cracked | a | (b)="),
    ],
)
def test_what_the_authors_tool_hides_stays_out(source, expected):
    assert said(source) == expected
    assert "hush" not in shown(source)


def test_comments_can_be_let_in():
    assert said("{a}`b`{>>c<<}\n%d", include=("comments",)) == "{a}b(c) (d)"


@pytest.mark.parametrize(
    "hidden",
    [
        ".. rst-class:: hidden\n\nhush",
        ".. rst-class:: wide hidden\n\n   hush",
        ".. container:: hidden\n\n   hush",
        ".. note::\n   :class: hidden\n\n   hush",
    ],
)
def test_restructured_text_of_a_hidden_class_stays_out(hidden):
    data = f"One.\n\n{hidden}\n\nTwo.\n".encode()
    assert convert(data).markdown.split() == ["One.", "Two."]
    assert "hush" in run_reader("rst", data, ("hidden",)).markdown
