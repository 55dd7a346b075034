"""Signs that decide what a text means reach every place where it is shown."""

import json

import pytest

from checks.reading.wording import departure, page_wording, source_wording
from wiki_build.distill.quotes import markdown_of
from wiki_build.ingest.parsing.hidden import without_hidden
from wiki_build.ingest.parsing.model import without_refs
from wiki_build.ingest.parsing.reader import read_document
from wiki_build.text.numbers import figures_in

CULTURE = """# Culture

The culture holds 10<sup>6</sup> cells in CO<sub>2</sub>. Its price is <del>200</del> <ins>350</ins> euros.

~~The largest flask is 50 ml. It is cheap.~~

The timeout is ~~30 seconds~~ 90 seconds, in a room of 12 m<sup>2</sup>
"""


def blocks(text, syntax="markdown"):
    return read_document(without_hidden(text, syntax).text, syntax).blocks


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("10<sup>-3</sup> mol of H<sub>2</sub>O", "10⁻³ mol of H₂O"),
        ("2<sup>k+1</sup>, x<sub>max</sub>, e<sup>*x*</sup>", "2^(k+1), x_(max), e^(x)"),
        ("The 1<sup>st</sup> Acme<sup>®</sup> fact<sup>[2]</sup>", "The 1st Acme® fact[2]"),
        ("It is ~~30 **or** 40~~ 90 s", "It is 90 s"),
        ('<s>1</s> <strike>2</strike> <span style="text-decoration: line-through">3</span> 4', "4"),
        ("`~~a~~` and \\~~b\\~~ and ~~ c ~~", "~~a~~ and ~~b~~ and ~~ c ~~"),
        ("- ~~Buy milk~~\n- Buy tea", "Buy tea"),
        ("| a | b |\n|---|---|\n| ~~1~~ | ~~2~~ |\n| 3 | 4 |", "a, b; a: 3, b: 4"),
        ("# ~~Old prices~~", "~~Old prices~~"),
        ("<del>\n\nOld.\n\nOlder.\n\n</del>\n\nNew.", "New."),
        (f"Now. ~~{'It was so. ' * 500}Once.~~ Then.", "Now. Then."),
    ],
)
def test_plain_text_means_what_the_markup_did(source, text):
    assert " ".join(filter(None, (block.text for block in blocks(source)))) == text


def test_a_page_keeps_a_strike_however_it_was_written():
    [block] = blocks(
        '<font style="text-decoration:line-through">200</font> <strike>300</strike> 350'
    )
    assert (
        without_refs(block.parts).count("<del>") == without_refs(block.parts).count("</del>") == 2
    )


@pytest.mark.parametrize("syntax", ["markdown", "text"])
def test_signs_that_one_reader_takes_for_markup_are_escaped(syntax):
    [block] = blocks("Wait 5~10 min and 20~30 s, then write %%i and %%j.", syntax)
    assert "20\\~30 s, then write \\%%i and \\%%j." in without_refs(block.parts)
    assert block.text == "Wait 5~10 min and 20~30 s, then write %%i and %%j."
    assert markdown_of("5~10 min, ~20 s") == "5\\~10 min, ~20 s"


def test_a_power_is_not_a_longer_figure():
    assert figures_in("10⁶ cells") == {10, 6}


def test_summaries_hits_and_answers_keep_the_meaning(folder):
    assert folder.write({"a.md": CULTURE}).build().ok
    assert "10⁶ cells in CO₂. Its price is 350 euros." in folder.text("index.md")
    assert "~~The largest flask is 50 ml. It is cheap.~~" in folder.text("concepts/culture.md")
    wiki = folder.reader()
    assert "10⁶" in wiki.search("CO2")[0].text
    shown = [wiki.ask(q).answer for q in ("What is the timeout?", "What is the largest flask?")]
    assert "is 90 seconds" in shown[0] and "50 ml" not in shown[1]


def test_a_writer_is_shown_no_struck_text_as_standing(written):
    assert written.write({"a.md": CULTURE}).build().ok
    sent = repr(written.endpoint.requests)
    assert (
        "10⁶" in sent
        and "30 seconds" not in sent
        and "200" not in written.body("concepts/culture.md")
    )
    assert "12 m²" in written.body("concepts/culture.md")
    assert all("~~" in line for line in written.everything().split("\n") if "50 ml" in line)
    assert written.run("check").exit_code == 0


@pytest.mark.parametrize("opening", [lambda n: ">" * n, lambda n: "  " * n + "-"])
def test_text_that_is_nested_past_the_parsers_limit_is_published_and_found(folder, opening):
    rows = "\n".join(f"{opening(depth)} Reply depth{depth}x says so." for depth in range(1, 130))
    report = folder.write({"a.md": f"---\nbid: forty\n---\n# Thread\n\n{rows}\n"}).build()
    assert report.ok and "nested too deeply" in report.warnings[0].reason
    assert "depth120x" in folder.reader().search("depth120x")[0].text
    assert "forty" not in folder.everything()


@pytest.mark.parametrize(
    ("was", "said", "shown"),
    [("-5", "5", "-5"), ("−5", "5", "−5"), ("5", "-5", "5"), ("-5", "minus 5", "minus 5")],
)
def test_a_writer_cannot_turn_a_sign(written, was, said, shown):
    def turn(reply, _):
        reply.update(json.loads(json.dumps(reply), object_hook=reworded))

    def reworded(each):
        return each | {"text": line.format(said)} if "from" in each else each

    line = "The slip is kept at {} degrees in the shed."
    written.alter("notes", turn)
    written.trust()
    assert written.write({"slip.md": f"# Slip\n\n{line.format(was)}\n"}).build().ok
    assert line.format(shown) in written.body("concepts/slip.md")


def test_check_one_misses_a_minus_on_a_distilled_page_but_not_a_hyphen():
    def departs(page, source):
        said = page_wording(page, page, is_exact=False)
        return departure(said, source_wording(source, is_exact=False), may_be_part=True) is not None

    assert departs("Keep it at 5 degrees.", "Keep it at -5 degrees.")
    assert departs("Keep it at -5 degrees.", "Keep it at 5 degrees.")
    assert not departs("Keep it at -5 or -6.", "Keep it at -<b>5</b> or &#45;6.")
    assert not departs("Keep it at 2-5 degrees.", "Keep it at **2**-5 degrees.")


@pytest.mark.parametrize("end", ["</details>", "</DETAILS>\n</div>"])
def test_the_summary_of_a_fold_says_nothing_of_what_follows_it(end):
    text = (
        f"# Kiln\n\n<details>\n<summary>Before 2020</summary>\n\nUse wood.\n\n{end}\n\nUse gas.\n"
    )
    contexts = [block.passages[0].context for block in read_document(text, "markdown").blocks]
    assert contexts[-2:] == [("Kiln", "Before 2020"), ("Kiln",)]
