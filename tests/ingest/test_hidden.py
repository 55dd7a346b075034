"""What a note marks as private or hides from its reader."""

import json
import re
import shutil

import pytest

from tests.ingest.test_gate import idle_report
from wiki_build.errors import NotFoundError
from wiki_build.ingest.parsing.hidden import without_hidden, without_hidden_fields
from wiki_build.ingest.parsing.reader import read_document
from wiki_build.ingest.private import private_marks

KILN = "# Kiln\n\nThe kiln is fired on Fridays.\n"
DIARY = "# Quarrel with the landlord\n\nHe raised the rent for the kiln shed.\n"


def said(text, syntax="markdown", **options):
    visible = without_hidden(text, syntax, **options).text
    assert visible.count("\n") == text.count("\n")
    return " | ".join(block.text for block in read_document(visible, syntax).blocks)


@pytest.mark.parametrize(
    "front",
    [
        "---\nprivate: true\n---\n",
        "---\ntitle: A: b\ntags: [oops\n\nDraft: Yes  # for now\n...\n",
        "\n---\n  'PUBLISH' : \"False\"\n---\n",
        "---\npublished: false\n",
        '+++\ntitle = "A"\ndraft = true\n[menu]\nweight = 1\n+++\n',
        '---\n{"title": "A", "Private": true}\n---\n',
        "---\n{title: A, draft: true}\n---\n",
        ';;;\n"title": "A",\n"draft": true\n;;;\n',
        '{\n  "draft": true\n}\n',
        "---\nprivate:\n  true\n---\n",
        "---\nprivate: &all true\n---\n",
        "+++\n[menu]\nweight = 1\n[extra]\nprivate = true\n+++\n",
        "title:: A\nprivate:: true\n\n",
        "Title: A\nDraft: true\n\n",
        "---\ndraft: 1\n---\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_private_marks_in_any_front_matter(front, encoding):
    assert private_marks((front + KILN).replace("\n", "\r\n").encode(encoding), "markdown")


@pytest.mark.parametrize(
    "front",
    [
        "---\nstatus: draft\nprivate: false\ndraft:\npublish: true\npublished: 2030-01-01\n---\n",
        "---\nrepository:\n  private: true\nabout: |\n  draft: true\n---\n",
        "---\ndraft: yes and no\npublic: no idea\n---\n",
        "+++\n[repository]\nprivate = true\n+++\n",
        "# Settings\n\n---\nprivate: true\n---\n",
        "```yaml\nprivate: true\n```\n",
        "Draft: 1\nDate: 2 January\n\n",
    ],
)
def test_what_marks_nothing(front):
    assert not private_marks((front + KILN).encode(), "markdown")


def test_a_notebook_has_its_front_matter_in_its_first_cell():
    cells = [{"cell_type": "raw", "source": ["---\n", "draft: true\n", "---"]}]
    assert private_marks(json.dumps({"cells": cells}).encode(), "notebook") == ["draft: true"]


@pytest.mark.parametrize("is_clone", [False, True])
@pytest.mark.parametrize(
    "change",
    [{"diary.md": f"---\nprivate: true\n---\n{DIARY}"}, {"../.gitignore": "diary.md"}],
)
def test_a_note_that_becomes_private_leaves_no_name_behind(folder, change, is_clone):
    folder.write({"kiln.md": KILN, "diary.md": DIARY}).build()
    if is_clone:
        shutil.rmtree(folder.root / ".wiki")
    assert folder.write(change).run("check").exit_code == 1
    report = folder.build()
    assert report.ok and [problem.path for problem in report.taken_out] == ["raw/diary.md"]
    assert [problem.path for problem in report.sources.skipped] == ["raw/diary.md"]
    assert not [word for word in ("diary", "landlord", "rent") if word in folder.everything()]
    assert folder.text("log.md").count("\n## ") == 2
    assert folder.run("check").exit_code == 0 and not folder.differences()


def test_a_hand_edit_keeps_no_page_of_a_private_note_and_returns_with_it(folder):
    page = "concepts/quarrel-with-the-landlord.md"
    folder.write({"kiln.md": KILN, "diary.md": DIARY}).build()
    folder.type(page, "\n## Related", "\nCall a lawyer.\n\n## Related")
    assert folder.write({".gitignore": "diary.md"}).build().ok
    assert not re.search("landlord|lawyer", folder.everything())
    folder.delete("diary.md")
    assert folder.build().ok and not re.search("landlord|lawyer", folder.everything())
    assert folder.write({"diary.md": DIARY, ".gitignore": ""}).build().ok
    assert "Call a lawyer." in folder.text(page) and not folder.differences()


def test_another_clone_takes_up_the_log_without_the_name(folder, tmp_path):
    folder.write({"kiln.md": KILN, "diary.md": DIARY}).build()
    other = type(folder)(shutil.copytree(folder.root, tmp_path / "other"))
    folder.write({"../.gitignore": "diary.md"}).build()
    other.delete("diary.md")
    shutil.rmtree(other.root / "wiki")
    shutil.copytree(folder.root / "wiki", other.root / "wiki")
    assert other.build().ok and other.text("log.md") == folder.text("log.md")


def test_a_folder_that_is_all_private_is_not_taken_for_an_unplugged_drive(folder):
    folder.write({"kiln.md": KILN, "diary.md": DIARY}).build()
    assert folder.write({".gitignore": "*.md"}).build().ok and not folder.cards()


def test_private_notes_are_let_in_by_name_or_by_kind(folder):
    marks = {"a.md": "private: true", "b.md": "draft: true", "c.md": "publish: false"}
    folder.write({name: f"---\n{mark}\n---\nAbout {name}." for name, mark in marks.items()})
    assert not folder.write({".wikiignore": "!*.md"}).build().sources.added
    assert idle_report(folder)
    assert folder.write({".wikiignore": "!c.md"}).build().sources.added == ["raw/c.md"]
    folder.configure('[reading]\ninclude = ["drafts"]')
    assert folder.build().sources.added == ["raw/b.md"]


def test_an_ignored_image_is_neither_linked_nor_served(folder):
    from wiki_build.answering.browsing import read_image

    files = {"kiln.md": f"{KILN}\n![Plan](plan.png)", "plan.png": "A", ".gitignore": "plan.png"}
    folder.write(files).build()
    assert "plan.png" not in folder.everything()
    with pytest.raises(NotFoundError):
        read_image(folder.reader().snapshot(), "raw/plan.png")


@pytest.mark.parametrize(
    "hidden",
    [
        "<!-- hush -->",
        "<!-- hush\n\n```\nhush -->",
        "<div hidden>\n\n<div>hush</div>\n\n# hush\n\n</div>",
        '<SPAN style="color: red; DISPLAY : none">hush <span>hush</span> hush</SPAN>',
        "<p style='visibility:hidden'>hush</p>",
        '<span style="font-size:0px">hush</span>',
        '<span class="note d-none">hush</span>',
        '<span style="position: absolute; left: -9999px">hush</span>',
        '<div style="max-height: 0; overflow: hidden">hush</div>',
        '<span style="color: transparent">hush</span>',
        '<span style="{% if wide %}width: 9em;{% endif %} display: none">hush</span>',
        '<span style="opacity: 0 !important; transition: opacity 1s">hush</span>',
        '<style>@media screen { #a { clip: rect(0 0 0 0) } }</style><b id="a">hush</b>',
        '<span style="opacity: 0; animation: none">hush</span>',
        '<img hidden src="hush.png" alt="hush">',
        '<input type="hidden" value="hush">',
        '<span x-show="n > 1" style="display:none">hush</span>',
        '<div hidden><div v-if="a < b">hush</div> hush</div>',
        "<div hidden><div title='</div>'>hush</div><!-- </div> --> hush</div>",
        '<p style="display: /* for now */ none">hush</p>',
        '<style>/* Drafts. */ .draft {display: none}</style><b class="draft">hush</b>',
        '<style><!-- .cloak {display: none} --></style><b class="cloak">hush</b>',
        "<pre hidden>hush</pre>",
        "<div hidden/>hush</div>",
        "<template>hush</template>",
        "<dialog>hush</dialog>",
        '<style>p, .aside {\n display: none\n}</style><b class="aside">hush</b>',
        "<script>hush()</script>",
        "[//]: # (hush)",
        '[comment]: <> "hush"',
        "{% comment %}\nhush\n{% endcomment %}",
        "%%hush%%",
        "%% hush, hush %%",
        "%%\nhush\n\n- hush\n%%",
        "%% hush\n\nhush %%",
        "%%hush\n\nhush%%",
    ],
)
@pytest.mark.parametrize("form", ["One.\n\n{}\n\nTwo.", "One. {}\n\nTwo."])
def test_what_a_reader_does_not_see_is_not_in_the_text(hidden, form):
    if not (hidden.startswith("%%") and "\n" in hidden) or "\n\n{}" in form:
        assert said(form.format(hidden)) == "One. | Two."
    assert "hush" not in without_hidden(form.format(hidden)).text


@pytest.mark.parametrize(
    "text",
    [
        "Enter **%%info** and run the cell.\n\nIt prints the session.",
        "Write %%i for the variable.\n\nNever run it twice.\n\nIn a second loop write %%j instead.",
        "for %%f in (*.txt) do type %%~nf",
        "%%time\nrun()\n\nIt is slow.\n\n%%bash\nls",
        "In R, 5 %% 2 is 1 and x %% y the remainder.",
        "Use %% to print a percent sign.\n\nThat is all.\n\nSo %% is doubled.",
        "The %% operator is like the %% in R.",
        "%% First section\nx = 1\n\n%% Second section\ny = 2",
        "Write LIKE '%%name%%' there.",
        "Up 5%% or 6%%.",
        "Write %%i, which `%%` begins.",
        "`<!-- a -->` and `<b hidden>b</b>`\n\n```\n<!-- c -->\n%%d%%\n```",
        '<span aria-hidden="true">a</span> <p class="hidden md:block" style="opacity: 0.5">b</p>',
        '<div style="height: 0; overflow: hidden; padding-bottom: 56.25%"><iframe src="a"></iframe></div>',
        '<div style="max-height: 0; overflow: hidden; transition: max-height 1s">A fold.</div>',
        '<img style="color: transparent" src="a.png"> <Tabs.Item style="color: red">a</Tabs.Item>',
        "<template #footer>\n\nShown by the site.\n\n</template>",
    ],
)
def test_outside_a_vault_these_hide_nothing(text):
    assert without_hidden(text) == (text, ())


@pytest.mark.parametrize(
    ("attributes", "is_shown"),
    [
        ("style={{color: 'red', display: 'none'}}", False),
        ("style={{ fontSize: 0 }}", False),
        ('className="hidden"', False),
        ("onClick={() => go(1)} hidden", False),
        ("hidden={false}", True),
        ("style={{display: 'flex'}}", True),
    ],
)
def test_hidden_elements_in_mdx(attributes, is_shown):
    assert said(f"<div {attributes}>One.</div>\n\nTwo.", "mdx") == "One. | " * is_shown + "Two."


def test_tags_and_comments_hide_in_preformatted_html_too():
    text = "<pre>\nls <!-- hush -->\n<span hidden>hush</span>pwd %%a%% <?php b ?>\n</pre>"
    assert "hush" not in without_hidden(text, in_vault=True).text
    assert said(text, in_vault=True) == "ls pwd %%a%% <?php b ?>"


@pytest.mark.parametrize(
    "text",
    [
        '> Fire it <span\n> style="display:none">hush</span> slowly.',
        "> > <div\n> > hidden>hush</div>\n\nFire it slowly.",
        "| a | b | c |\n|-|-|-|\n| 5` | <!-- hush --> | `slowly |",
    ],
)
def test_neither_a_quote_nor_a_stray_backtick_keeps_text_from_being_hidden(text):
    assert "hush" not in without_hidden(text).text
    assert "slowly" in said(text)


def test_a_comment_in_mdx_may_be_of_either_kind():
    assert said("One. {/* hush */}\n\n{\n  // hush\n  // hush\n}\n\nTwo.", "mdx") == "One. | Two."


def test_an_empty_element_in_a_hidden_one_opens_nothing():
    assert said("<div hidden><div onClick={() => a} /> hush</div>\n\nTwo.", "mdx") == "Two."


@pytest.mark.parametrize("entry", ["secret: hush", "origin: Longquan # hush"])
def test_the_last_entry_is_cleared_in_a_file_that_ends_with_its_front_matter(entry):
    assert "hush" not in without_hidden_fields(f"---\n{entry}\n---")


def test_a_site_s_page_may_be_private_and_a_description_may_have_a_comment(folder):
    note = "---\ndescription: Wet clay <!-- hush -->\n---\n# Clay\n\nKeep it damp."
    folder.write({"a.html": "---\ndraft: true\n---\n<p>Do hush up.</p>", "b.md": note}).build()
    assert "Wet clay" in folder.everything() and "hush" not in folder.everything()


def test_a_comment_beside_other_percent_signs_goes_and_is_reported():
    text = (
        "Run %%time first. %% hush %%\n\nUse %% for a sign.\n\n%%\nhush\n%%\n\nDone %%hush%% now."
    )
    assert said(text) == "Run %%time first. | Use %% for a sign. | Done now."
    [warning] = without_hidden(text).warnings
    assert warning.startswith("line 1 and 2 more: text between %%")


@pytest.mark.parametrize("opening", ["%%", "<!--", "<div hidden>", "See [[Kiln]]. %% "])
def test_what_is_never_closed_hides_the_rest_with_a_warning(opening):
    visible = without_hidden(f"One.\n\n{opening}\nhush\n\nhush\n")
    assert "hush" not in visible.text and "never closed" in visible.warnings[0]


def test_obsidians_rule_holds_from_when_a_folder_is_a_vault(folder):
    folder.write({"a.md": "Enter %%info there.\n\nThen wait."}).build()
    assert "Enter \\%%info there." in folder.everything() and "Then wait." in folder.everything()
    assert folder.write({".obsidian/app.json": "{}"}).build().ok
    assert "Then wait." not in folder.everything() and not folder.differences()


def test_hidden_text_is_counted_and_can_be_let_in(folder):
    text = "---\nbid: forty\n---\n# Clay\n\nDo not <!-- ever --> buy it wet.\n\n<p hidden>Haggle.</p>\n"
    assert folder.write({"a.md": text}).build().left_out == {"comments": 1, "hidden": 1}
    [hit] = folder.reader().search("buy clay")
    assert hit.quote == "Do not <!-- left out: a comment --> buy it wet."
    source = folder.reader().source("raw/a.md").text
    assert hit.quote == source.split("\n")[5]
    assert not [word for word in ("forty", "ever", "Haggle") if word in source]
    folder.configure('[reading]\ninclude = ["comments", "hidden"]')
    assert folder.build().ok and not folder.differences()
    assert "Do not ( ever ) buy it wet." in folder.everything() and "Haggle." in folder.everything()


def test_what_a_converted_file_hides_is_counted_too(folder):
    page = "<h1>Clay</h1><p>Keep it damp.</p><p hidden>Haggle.</p><p hidden>Pay late.</p>"
    assert folder.write({"a.html": page}).build().left_out == {"hidden": 2}


def test_php_is_left_out_unless_it_is_shown_as_code():
    text = "Open daily.\n\n<?php $rota = 'x'; ?>\n\n```php\n<?php echo 1; ?>\n```\n"
    assert "rota" not in said(text) and "echo 1" in said(text)


def test_a_saved_login_page_is_skipped_with_the_reason(folder):
    login = "<h1>Log in first</h1><form><input type=password><button>Log in</button></form>"
    folder.write({"kiln.md": KILN, "members.html": login})
    assert "raw/members.html: only asks you to sign in" in folder.run("build").output
    assert folder.titles() == ["Kiln"]
