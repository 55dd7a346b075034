"""No hand edit, formatter or clone keeps text that a source has lost; no typed word goes with it."""

import re
import shutil

import pytest

from tests.notes import KILN, THREE, note
from tests.pages.test_hand_edits import FIRST, NOTE, PAGE, SECOND, body, line_with, settled
from wiki_build.pages.editing.pieces import Piece
from wiki_build.pages.editing.word_diff import carried_over, patch_of, patched, typed_words

COPY = "sources/raw/deal.html.md"
DEAL = "<h1>Deal</h1><p>We rent the <em>quarry</em> in May.</p><ol><li>Sign<li>Pay</ol>"


@pytest.fixture
def built(folder):
    folder.write(THREE).build()
    return folder


def notes(folder):
    return "\n".join(file.read_text("utf-8") for file in folder.root.glob("notes/**/*.md"))


def is_gone(folder, words):
    found = "".join(hit.text for hit in folder.reader().search(words))
    return words not in folder.everything() + notes(folder) + found


def clone(folder):
    shutil.rmtree(folder.root / ".wiki")


@pytest.mark.parametrize(
    ("was", "text", "typed"),
    [
        ("It takes nine hours.", "It takes eleven hours.", "eleven"),
        ("The kiln is hot.", "The kiln is hot. Mind the kiln door.", "Mind the kiln door."),
        ("The code is Zorblat.", "Zorblat is the new code.", "is the new"),
        ("It burns propane.", "Ask the landlord about it.", "Ask the landlord about it."),
        ("窑里烧的是丙烷。", "窑里烧的是木柴。", "木柴。"),
        ("  - a  saw\n    for wood", "  - a fine saw for\twood", "fine"),
    ],
)
def test_typed_words_are_told_from_the_sources(was, text, typed):
    patch = patch_of(was, text)
    assert (typed_words(was, text), patched(was, patch)) == (typed, text)
    assert "Zorblat" not in str(patch) and "propane" not in str(patch)


@pytest.mark.parametrize(
    ("now", "merged"),
    [
        ("We recieve clay.", "We receive clay."),
        ("We recieve clay. The key is ‹masked›.", "We receive clay. The key is ‹masked›."),
        ("We get clay. The key is plum7.", "We receive clay. The key is plum7."),
        ("The key is plum7.", None),
    ],
)
def test_a_correction_is_carried_over_without_what_the_source_lost(now, merged):
    was = "We recieve clay. The key is plum7."
    assert carried_over(was, was.replace("recieve", "receive"), now) == merged


@pytest.mark.parametrize("how", ["sentence", "file", "forgotten", "ignored"])
def test_a_corrected_statement_goes_with_its_source(built, how):
    built.type(PAGE, "nine hours", "eleven hours")
    built.type(PAGE, line_with(built, "propane") + "\n\n", "")
    settled(built)
    if how == "sentence":
        built.write({"kiln.md": note("Kiln", "It is blue.")})
    elif how == "file":
        built.delete("kiln.md")
    elif how == "forgotten":
        built.json("forget", "raw/kiln.md")
    else:
        (built.root / ".wikiignore").write_text("kiln.md\n")
    settled(built, to_review=1)
    assert is_gone(built, "1240") and is_gone(built, "propane")
    assert "eleven" in notes(built) and "eleven" not in built.everything()
    assert "-eleven" in built.json("review")["items"][0]["diff"]
    if how == "forgotten":
        assert "Kiln" not in notes(built) and not (built.root / NOTE).exists()
    elif how == "ignored":
        built.json("review", "accept", "--all")
        assert settled(built) and "eleven" in notes(built)
    else:
        settled(built.write({"kiln.md": KILN}))
        assert "eleven hours. (edited from" in body(built) and "propane" not in body(built)


@pytest.mark.parametrize("rest", ["", " Its lock opens with ‹masked›."])
def test_a_corrected_paragraph_keeps_no_part_that_its_source_lost(folder, rest):
    first = "The kiln stands in the yrad and burns propane all day."
    folder.write({"kiln.md": note("Kiln", f"{first} Its lock opens with plum7.")}).build()
    folder.type(PAGE, "\n\nThe kiln stands in the yrad", "\n\nThe kiln stands in the yard")
    settled(folder)
    settled(folder.write({"kiln.md": note("Kiln", first + rest)}), to_review=1)
    assert is_gone(folder, "plum7") and "in the yard" in body(folder)
    folder.json("review", "reject", "--all")
    assert "yrad" not in body(folder) and "edited from" in body(folder)


def test_a_corrected_summary_goes_with_its_statement(built):
    built.type(PAGE, "summary: The kiln stands", "summary: The kiln squats")
    settled(built)
    built.edit("kiln.md", FIRST, "")
    settled(built, to_review=1)
    assert is_gone(built, "propane") and "squats" in notes(built)


def test_a_sources_summary_gives_way_to_a_correction(folder):
    folder.write({"kiln.md": f"---\ndescription: A propane oven for pots.\n---\n{KILN}"}).build()
    folder.type(PAGE, "nine hours", "eleven hours")
    assert settled(folder) and "oven for pots" in folder.cards()[PAGE]["summary"]
    folder.type(PAGE, "burns propane. (", "burns butane. (")
    assert settled(folder) and "propane" not in folder.everything()


def test_a_models_summary_gives_way_to_a_correction(written):
    written.model.vary = True  # Or the summary would say all of the claim, and stand for it.
    written.write(THREE).build()
    opening, _, rest = written.text(PAGE).partition("\n## ")
    assert "propane" in opening.partition("\n# ")[2]
    written.file(PAGE).write_text(f"{opening}\n## {rest.replace('propane', 'butane', 1)}", "utf-8")
    settled(written)
    assert "propane" not in body(written) + written.text("index.md")
    assert written.endpoint.requests == []


@pytest.mark.parametrize("committed", ["no note", "an older note"])
@pytest.mark.parametrize("has_source_changed", [False, True])
def test_a_clone_keeps_edits_whose_note_was_not_committed(built, committed, has_source_changed):
    built.type(PAGE, "## Related", "Mine.\n\n## Related")
    built.build()
    older = (built.root / NOTE).read_bytes()
    built.type(PAGE, "Mine.", "Mine.\n\nAnd newer.")
    built.type(PAGE, "nine hours", "eleven hours")
    built.type(PAGE, line_with(built, "propane") + "\n\n", "")
    built.type(PAGE, "tags: []", "tags: [pottery]\nshelf: B2")
    built.type(PAGE, "# Kiln", "# Big oven")
    built.build()
    before = built.text(PAGE)
    clone(built)
    (built.root / NOTE).write_bytes(older)
    if committed == "no note":
        shutil.rmtree(built.root / "notes")
    if has_source_changed:
        built.edit("kiln.md", "hours.", "hours.\n\nIt is blue.")
    settled(built)
    blue = "It is blue. ([L7](../../raw/kiln.md#L7-L7))\n\n"
    assert built.text(PAGE).replace(blue, "").split("<!--")[0] == before.split("<!--")[0]
    assert (blue in built.text(PAGE)) == has_source_changed and "And newer." in notes(built)


def test_a_clone_keeps_a_remark_on_a_page_whose_seal_has_no_marks(built):
    built.type(PAGE, "## Related", "Mine.\n\n## Related")
    built.build()
    built.file(PAGE).write_text(re.sub(r" r1 =\S+ -->", " -->", built.text(PAGE)), "utf-8")
    built.edit("kiln.md", SECOND, "")
    clone(built)
    shutil.rmtree(built.root / "notes")
    assert settled(built, to_review=1) and "Mine." in body(built) and is_gone(built, "1240")


def test_what_a_stricter_formatter_does_to_prose_and_fields_is_no_edit(folder):
    text = "It is hot  \nand &copy; ``a`b``.\n\n***\n\n    light it\n\n    wait"
    before = folder.write({"kiln.md": note("Kiln", text)}).build() and folder.text(PAGE)
    for old, new in {
        "---\ntitle": f"{'_' * 70}\n\ntitle",
        "---\n\n# Kiln": "\n# Kiln",
        "\n\n---\n": f"\n\n{'_' * 70}\n",
        "hot  \nand &copy; ``a`b``": "hot\\\nand © `` a`b ``",
        "    light it\n\n    wait": "```\nlight it\n\nwait\n```",
    }.items():
        folder.type(PAGE, old, new)
    assert settled(folder) and (folder.text(PAGE), notes(folder)) == (before, "")


def test_a_clone_follows_a_note_that_was_changed_after_the_last_build(built):
    built.type(PAGE, "## Related", "Mine.\n\n## Related")
    built.build()
    file = built.root / NOTE
    file.write_text(file.read_text("utf-8").replace("Mine.", "Ours."), "utf-8")
    clone(built)
    assert settled(built) and "Ours." in body(built) and "Mine." not in body(built)


@pytest.mark.parametrize("is_file_gone", [False, True])
def test_a_clone_drops_what_the_source_of_an_edited_page_has_lost(folder, is_file_gone):
    lost = "It burns propane.\n\n- propane is heavy\n\n## On propane\n\n```\npropane\n```\n\n"
    folder.write(THREE | {"kiln.md": note("Kiln", lost + SECOND)}).build()
    folder.type(PAGE, "\n\n- propane", "\n\nMy zebra remark.\n\n- propane")
    folder.edit("kiln.md", lost, "")
    if is_file_gone:
        folder.delete("kiln.md")
    clone(folder)
    settled(folder, to_review=int(is_file_gone))
    assert is_gone(folder, "propane") and "My zebra remark." in body(folder)


def test_a_clone_keeps_the_typed_fields_of_a_page_whose_source_is_gone(built):
    built.type(PAGE, "tags: []", "tags: [pottery]")
    built.type(PAGE, "category: General", "category: Studio")
    built.type(PAGE, "summary: The kiln stands", "summary: The kiln squats")
    built.delete("kiln.md")
    clone(built)
    settled(built, to_review=1)
    built.type(PAGE, "## Related", "Mine.\n\n## Related")
    settled(built, to_review=1)
    card = built.cards()[PAGE]
    assert (card["tags"], card["category"]) == (["pottery"], "Studio")
    assert built.text(PAGE).count("\ntags:") == 1
    assert "propane" not in built.everything() and "squats" in notes(built)


@pytest.mark.parametrize("has_marks", [True, False])
def test_what_a_clone_cannot_tell_waits_off_the_page(built, has_marks):
    built.type(PAGE, "nine hours", "eleven hours")
    if not has_marks:
        built.file(PAGE).write_text(re.sub(r" =\S+ -->", " -->", built.text(PAGE)), "utf-8")
    built.edit("kiln.md", SECOND, "")
    clone(built)
    settled(built, to_review=1)
    assert "1240" not in built.everything() + built.reader().ask("How hot is a firing?").answer
    built.json("review", "reject", "--all")
    assert "eleven hours" in body(built)


@pytest.mark.parametrize(
    ("language", "built", "formatted", "typed"),
    [
        ("js", "f(x=>{a={'b':.50,c:'d'}})", 'f((x) => {\n  a = { b: 0.5, c: "d", };\n});', None),
        ("js", "a=b&&c||d", "a = (b && c) || d;", "a = b && (c || d);"),
        ("js", "a=b+c*d", "a = b + c * d;", "a = (b + c) * d;"),
        ("js", "say('a b')", 'say("a b");', 'say("ab");'),
        ("ts", "let n=kiln.cone", "let n = kiln.cone;", "let n = kiln.cone();"),
        ("css", "a{color:#FFF}", "a {\n  color: #fff;\n}", "a {\n  color: #ffe;\n}"),
        ("json", '{"a":[1,2]}', '{ "a": [1, 2] }', '{ "a": [1, -2] }'),
        ("yaml", "a:\n- 'x'\nb:   1", 'a:\n  - "x"\nb: 1', 'a:\n  - "x"\nb: 1 # why'),
        ("python", "if a:\n  b('c')\nd", 'if a:\n    b("c")\nd', 'if a:\n    b("c")\n    d'),
        ("sh", "rm $a  ", "rm $a", 'rm "$a"'),
    ],
)
def test_code_is_edited_only_if_it_says_something_else(language, built, formatted, typed):
    one, other, third = (Piece("", f"```{language}\n{c}\n```") for c in (built, formatted, typed))
    assert one.form == other.form != third.form


@pytest.mark.parametrize("is_clone", [False, True])
def test_formatted_code_and_copies_go_with_their_sources(folder, is_clone):
    code = "```js\nfire({cone:6,fuel:'propane'})\n```"
    folder.write(THREE | {"kiln.md": note("Kiln", code), "deal.html": DEAL}).build()
    folder.type(PAGE, "fire({cone:6,fuel:'propane'})", 'fire({ cone: 6, fuel: "propane" });')
    folder.type(COPY, "*quarry*", "_quarry_")
    folder.type(COPY, "2. Pay", "1. Pay")
    if is_clone:
        clone(folder)
    else:
        assert settled(folder).pages.held == [] and notes(folder) == ""
    folder.delete("deal.html")
    folder.delete("kiln.md")
    settled(folder)
    assert is_gone(folder, "propane") and is_gone(folder, "quarry") and notes(folder) == ""


@pytest.mark.parametrize("how", ["deleted", "forgotten", "changed", "in a clone"])
def test_of_an_edited_copy_only_the_typed_words_outlast_its_text(folder, how):
    folder.write(THREE | {"deal.html": DEAL}).build()
    folder.type(COPY, "in May.", "in May. Ask the zebra first.")
    folder.build()
    if how == "forgotten":
        folder.json("forget", "raw/deal.html")
    elif how == "changed":
        folder.edit("deal.html", "quarry", "barn")
    else:
        folder.delete("deal.html")
    if how == "in a clone":
        clone(folder)
    report = settled(folder)
    assert is_gone(folder, "quarry") and folder.file(COPY).exists() == (how == "changed")
    if how == "in a clone":
        assert "zebra" in (folder.project.edited_copies / COPY).read_text("utf-8")
        assert f"wiki/{COPY}" in [warning.path for warning in report.warnings]
    else:
        assert "\nAsk the zebra first.\n" in notes(folder)
