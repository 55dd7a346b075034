"""reStructuredText, as docutils and Sphinx projects write it."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.hiding_places import reading
from wiki_build.ingest.parsing.reader import read_document

convert = reading("rst")


def markdown(text):
    return convert(text.encode()).markdown.strip()


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (":class:`~shop.Kettle` and :py:meth:`!Kettle.boil`", "`Kettle` and `Kettle.boil`"),
        (":func:`pour <shop.pour>`, :code:`List<int>`, `x`", "`pour`, `List<int>`, `x`"),
        (":doc:`green_tea`, :doc:`Pots </ware/pots>`", "[green tea](green_tea.rst), [Pots](/ware/pots.rst)"),
        (":ref:`water-heat` or :ref:`this <far>`", "water heat or this"),
        ("See :pep:`8` and :issue:`3`.", "See PEP 8 and issue 3."),
        ("Boil less. :issue:`3`, :pr:`4`", "Boil less. issue 3, pull request 4"),
        (":brew:`slowly` at :math:`\\pi r^2`, H\\ :sub:`2`\\ O", "slowly at $\\pi r^2$, H<sub>2</sub>O"),
        ("`Shop`_ and `gone`_\n\n.. _Shop: https://example.com/a_(b)", "[Shop](https://example.com/a_%28b%29) and gone"),
        ("|t| |v|\n\n.. |t| replace:: *green* tea", "*green* tea |v|"),
        ("2 \\* 3, [x], <b> and an *open star", "2 \\* 3, \\[x\\], \\<b> and an \\*open star"),
        ("绿茶要\n低温冲泡。", "绿茶要低温冲泡。"),
        (".. code-block:: python\n   :caption: pot.py\n   :linenos:\n\n   if hot:\n       pour()", "pot.py\n\n```python\nif hot:\n    pour()\n```"),
        ("Run::\n\n  brew", "Run:\n\n```\nbrew\n```"),
        (".. note:: Keep it\n   dry.\n\n   And dark.", "> **Note**: Keep it dry.\n>\n> And dark."),
        (".. note::\n\n   :Heat: low", "> **Note**\n>\n> **Heat**  \n> low"),
        (".. versionchanged:: 2.0\n   Boils less.", "> **Changed in version 2.0**: Boils less."),
        (".. deprecated:: 1.1", "> **Deprecated since version 1.1**"),
        (".. tasting-note:: Smoky\n   :colour: red\n\n   With ``pine``.", "> **Tasting note**: Smoky\n>\n> With `pine`.\n>\n> Colour: red"),
        (".. toctree::\n   :maxdepth: 2\n\n   pots/index\n   Cups <cups>", "- [pots](pots/index.rst)\n- [Cups](cups.rst)"),
        (
            ".. class:: Pot(size)\n\n   Holds tea.\n\n   .. method:: pour(cup)\n      pour()\n      :noindex:\n\n      :param cup: Where to.",
            "## `Pot`\n\n`Pot(size)`\n\nHolds tea.\n\n### `Pot.pour`\n\n`pour(cup)`\n\n`pour()`\n\n**param cup**  \nWhere to.",
        ),
        ("Sencha : green\n   Steamed.\n\n-q, --quiet  Say less.", "**Sencha (green)**  \nSteamed.\n\n**`-q, --quiet`**  \nSay less."),
        ("3. Warm\n\n   * the pot\n4. Pour", "3. Warm\n   - the pot\n4. Pour"),
        ("=== ===\nTea Kg\n=== ===\na|b 7\n=== ===", "| Tea | Kg |\n| --- | --- |\n| a\\|b | 7 |"),
        (
            "+---+---+\n| A | B |\n+===+===+\n| x | 1 |\n|   +---+\n|   | 2 |\n+---+---+",
            "| A | B |\n| --- | --- |\n| x | 1 |\n| x | 2 |",
        ),
        (".. list-table:: Teas\n   :header-rows: 1\n   :widths: auto\n\n   * - A\n   * - ``x``", "Teas\n\n| A |\n| --- |\n| `x` |"),
        ('.. csv-table::\n   :header: A, B\n\n   "x, y", 2', "| A | B |\n| --- | --- |\n| x, y | 2 |"),
        ("Hot [#why]_.\n\n.. rubric:: Footnotes\n\n.. [#why] It brews.", "Hot [^1].\n\n[^1]: It brews."),
        (".. figure:: img/pot.png\n   :alt: A pot\n\n   Of clay.", "![A pot](img/pot.png)\n\nOf clay."),
        (".. math:: a = b\n   :label: x", "$$a = b$$"),
        (":orphan:\n\nTea\n===\n\nDry.", "# Tea\n\nDry."),
        (".. _heat:\n\nWater\n=====\n\n:ref:`heat`", '<a id="heat"></a>\n\n# Water\n\n[Water](#heat)'),
        ("word " * 3000, ("word " * 3000).strip()),
    ],
    ids=lambda text: text[:20],
)  # fmt: skip
def test_markup(source, expected):
    result = convert(source.encode())
    assert (result.markdown.strip(), result.warnings) == (expected, ())


def test_nothing_is_read_but_the_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.txt").write_text("private")
    (tmp_path / "docutils.conf").write_text("[general]\ntab_width: 2\n")
    result = convert(
        b"Tea::\n\n  a\tb\n\n.. include:: other.txt\n.. raw:: html\n   :file: other.txt\n"
        b".. csv-table::\n   :file: other.txt\n"
    )
    assert result.markdown == "Tea:\n\n```\na     b\n```\n\n[other.txt](other.txt)\n"
    assert result.warnings == (
        "has 3 directives whose content was left out (csv-table, include, raw)",
    )


def test_a_file_of_directives_alone_says_why_it_is_empty():
    result = convert(b"API\n===\n\n.. module:: shop\n.. autoclass:: Pot\n   :members:\n")
    assert not result.markdown and "autoclass" in result.why_empty
    assert markdown("Tea\n===\n\nDry.\n\nAPI\n---\n\n.. autoclass:: Pot").startswith(
        "# Tea\n\nDry."
    )


def test_malformed_markup_is_kept_and_reported():
    result = convert(b"Tea.\n\n=== ===\nA   B\n=== ===\ntoo-wide 7\n=== ===\n")
    assert "too-wide 7" in result.markdown and "Malformed" not in result.markdown
    assert result.warnings[0].startswith("has 1 malformed block")


OPENINGS = ["", "- ", "1. ", ":field: ", "| ", ">>> ", ".. note:: ", ".. odd:: ", ".. function:: "]
OPENINGS += [".. versionadded:: ", ".. topic:: ", ".. list-table:: ", ".. [1] ", "-x  ", "# "]
WRAPPERS = ["{}", "*{}*", "``{}``", ":odd:`{}`", "`{}`_", "|{}|", "<!-- {}", "{}::", "%%{}%%"]
LINES = st.tuples(
    st.sampled_from(["\n", "\n\n", "\n   ", "\n\n   ", "\n=======\n\n", "\n\n      "]),
    st.sampled_from(OPENINGS),
    st.sampled_from(WRAPPERS),
)


@given(st.lists(LINES, min_size=1, max_size=8))
def test_no_word_is_lost(lines):
    text = "Start.\n" + "".join(
        gap + opening + wrapper.format(f"w{number}")
        for number, (gap, opening, wrapper) in enumerate(lines)
    )
    blocks = read_document(markdown(text), "copy").blocks
    assert set(re.findall(r"w\d", " ".join(b.text for b in blocks))) == set(
        re.findall(r"w\d", text)
    )
