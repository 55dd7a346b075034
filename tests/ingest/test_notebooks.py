"""Jupyter notebooks."""

import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.hiding_places import reading
from tests.ingest.test_html import picture
from wiki_build.ingest.converters.interface import UnreadableError, figure_address
from wiki_build.ingest.parsing.reader import read_document

convert = reading("notebook")


def read(*cells):
    metadata = {"kernelspec": {"language": "R"}}
    return convert(json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4}).encode())


def prose(source):
    return {"cell_type": "markdown", "source": source.splitlines(keepends=True)}


def code(*outputs, count=1):
    return {"cell_type": "code", "source": "brew()", "outputs": outputs, "execution_count": count}


def stream(text):
    return {"output_type": "stream", "name": "stdout", "text": text}


def result(**forms):
    return {
        "output_type": "execute_result",
        "data": {k.replace("_", "/"): v for k, v in forms.items()},
    }


def test_a_formula_that_a_cell_shows_is_kept():
    shown = result(text_plain="<IPython.core.display.Math object>", text_latex="$x^2$")
    assert "```latex\n$x^2$\n```" in read(code(shown)).markdown


def test_cells_and_outputs():
    converted = read(
        prose("# Tea\n\n![A pot](attachment:pot.png) ![x.png](data:image/png;base64,AAAA)"),
        prose(""),
        code(
            stream("10%\r100%\n\x1b[31mhot\x1b[0m\n"),
            result(text_plain=["7"], text_html="<b>7</b>"),
            result(text_plain="<Figure size 640x480 with 1 Axes>", image_png="AAAA"),
            result(text_plain="<IPython.core.display.HTML object>", text_html="<b>x</b>"),
            {"output_type": "error", "ename": "Empty", "evalue": "no tea", "traceback": ["In [3]"]},
        ),
    )
    assert converted.markdown == (
        "<!-- at: cell 1 -->\n\n# Tea\n\nA pot \n\n<!-- at: cell 3 -->\n\n"
        "```r\nbrew()\n```\n\n```output\n100%\nhot\n7\nEmpty: no tea\n```\n\n**x**\n"
    )
    assert converted.warnings == ("was read without 1 rich output",)


def test_format_3():
    output = {"output_type": "pyout", "text": ["7"]}
    cells = [
        {"cell_type": "heading", "level": 2, "source": ["Tea"]},
        {"cell_type": "code", "language": "python", "input": ["brew()"], "outputs": [output]},
    ]
    assert convert(json.dumps({"worksheets": [{"cells": cells}]}).encode()).markdown == (
        "<!-- at: cell 1 -->\n\n## Tea\n\n<!-- at: cell 2 -->\n\n"
        "```python\nbrew()\n```\n\n```output\n7\n```\n"
    )


def test_a_long_output_is_cut_with_a_mark():
    text = read(code(stream("".join(f"step {n}\n" for n in range(100)) + "x " * 900))).markdown
    assert "step 19\n[… 71 lines left out]\nstep 91" in text and text.endswith(" […]\n```\n")


def test_a_second_run_gives_the_same_text():
    first = code(stream("a\n"), stream("<Pot at 0x7f00aa11>\n"), count=1)
    assert read(first) == read(code(stream("a\n<Pot at 0x7f99bb22>\n"), count=9))


OPENERS = ["```", "~~~~", "<!--", "-->", "$$", "%%", "<script>", "</script>", "<pre>", "</pre>"]
LINES = st.sampled_from([*OPENERS, "<table>", "</table>", "- a", "  ```", "> ```", "b", "", ":::"])
CELLS = st.lists(LINES, max_size=4).map("\n".join)


@given(CELLS, CELLS)
def test_no_cell_swallows_another(before, after):
    markdown = read(prose(before), prose("## Kept"), prose(after)).markdown
    blocks = read_document(markdown, "copy").blocks
    assert ("heading", "Kept") in [(block.kind, block.text) for block in blocks]


@pytest.mark.parametrize(
    ("data", "said"), [(b'{"cells": [', "not valid JSON"), (b"[]", "not a notebook")]
)
def test_what_is_no_notebook_is_refused(data, said):
    with pytest.raises(UnreadableError, match=said):
        convert(data)


def test_an_empty_notebook_says_so():
    assert read(prose("")).why_empty == "has no cell with text"


def test_a_named_command_is_no_comment():
    markdown = read(prose("Use %%time or %%bash, not `%%sh`.")).markdown
    assert read_document(markdown, "copy").blocks[0].text == "Use %%time or %%bash, not %%sh."


def test_plots_and_attachments_are_figures_unless_a_tag_removes_them():
    red, blue, green = (base64.b64encode(picture(c)).decode() for c in ("red", "blue", "green"))
    converted = read(
        prose("![A pot](attachment:a%20b.png)") | {"attachments": {"a b.png": {"image/png": red}}},
        code(result(image_png=f"{blue}\n")),
        code(result(image_png=green)) | {"metadata": {"tags": ["remove-output"]}},
    )
    pot, plot = (figure_address(picture(colour), "png") for colour in ("red", "blue"))
    assert list(converted.figures) == [pot, plot] and f"![A pot]({pot})" in converted.markdown
    assert f"![]({plot})\n\n<!-- at: cell 3 -->" in converted.markdown
