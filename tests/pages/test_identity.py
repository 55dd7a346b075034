"""An edit follows its subject through a move, and never lands on another made from one template."""

import shutil

import pytest

from tests.notes import KILN, filler
from wiki_build.ingest.tracking import edited_moves

REMARK = "Never lend them a wheel again."
TERMS = (
    "The studio lends its wheels for one season at a time.\n\n"
    "Damage is repaired at the cost of the borrower.\n\n"
    "Either side may call the loan off with two weeks of warning.\n\n"
)
条款 = "工作室每次出借拉坯机一个季度。\n\n损坏由借用方负责修理。\n\n任何一方可以提前两周通知终止借用。\n\n"


def loan(name, fee=40, title="# {} loan\n\n"):
    return f"{title.format(name)}{TERMS}The borrower is {name} and owes {fee} euros a week.\n"


def is_move(old, new, **others):
    return bool(edited_moves(dict([old]), dict([new]), others, others.get))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (("a.md", loan("Norvik")), ("b.md", loan("Belmar", 55))),
        (
            ("a.md", loan("Norvik", title="# Loan\n\n")),
            ("b.md", loan("Belmar", title="# Loan\n\n")),
        ),
        (("norvik.md", loan("norvik", title="")), ("belmar.md", loan("belmar", title=""))),
        (("norvik/x.md", loan("Norvik", title="")), ("belmar/x.md", loan("Belmar", title=""))),
        (("a.md", f"# Norvik\n\n{TERMS}Fee: 40"), ("b.md", f"# Belmar\n\n{TERMS}Fee: 55")),
        (("2030-01-04.md", f"{TERMS}It rained."), ("2030-01-05.md", f"{TERMS}It was dry.")),
        (("2030-01-04.md", TERMS), ("2030-01-05.md", f"{TERMS}It was dry.")),
        (("a.md", f"# Week 3\n\n{TERMS}Rain."), ("b.md", f"# Week 4\n\n{TERMS}Rain and sun.")),
        (
            ("甲.md", f"# 借约\n\n{条款}借用方是华星公司。"),
            ("乙.md", f"# 借约\n\n{条款}借用方是蓝海公司。"),
        ),
        (("a.md", f"{条款}借用人是张伟。"), ("b.md", f"{条款}借用人是李娜。")),
        (
            ("a.md", f"# 东方借约\n\n{条款}每周四十元。"),
            ("b.md", f"# 长城借约\n\n{条款}每周五十元。"),
        ),
    ],
)
def test_two_notes_from_one_template_are_no_move(old, new):
    assert not is_move(old, new)


@pytest.mark.parametrize("names", [("a.md", "b.md"), ("spring/bill.md", "autumn/bill.md")])
@pytest.mark.parametrize(
    "lines",
    [
        ("Invoice no. 1041", "Invoice no. 1042"),
        ("Due on 4 March.", "Due on 5 March."),
        ("Date: 04/03/2030", "Date: 04/09/2030"),
        ("Date: 2030-03-04", "Date: 2030-09-04"),
        ("3 wheels cost 120 euros.", "5 wheels cost 200 euros."),
        ("日期：3月4日", "日期：9月4日"),
    ],
)
def test_the_next_invoice_is_no_move(names, lines):
    assert not is_move(*zip(names, (f"# Bill\n\n{TERMS}{line}" for line in lines), strict=True))


def test_under_one_title_the_files_names_tell_the_subjects_apart():
    fish, tyres = (f"# Loan\n\n{TERMS}They sell {what}." for what in ("fish", "tyres"))
    assert not is_move(("loan-norvik.md", fish), ("loan-belmar.md", tyres))
    assert is_move(("loan.md", fish), ("belmar.md", tyres))
    assert is_move(("norvik.md", fish), ("belmar.md", f"{fish} They pay late."))


def test_a_third_note_shows_what_is_only_the_template():
    old, new = ("rain.md", f"{TERMS}we threw bowls"), ("sun.md", f"{TERMS}nobody came today")
    assert not is_move(old, new, other=f"{TERMS}the roof leaked")
    assert is_move(old, ("sun.md", f"{old[1]} too"), other=f"{TERMS}the roof leaked")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (("a.md", loan("Norvik")), ("b.md", loan("Norvik", title="# Wheels on hire\n\n"))),
        (("a.md", loan("Norvik")), ("b.md", loan("Norvik", 55, "# Hire to {}\n\n"))),
        (("a.md", loan("Norvik")), ("old/b.md", f"{loan('Norvik')}\nAsk Belmar about it.")),
        (("a.md", f"{loan('Norvik')}Ask Anna."), ("old/a.md", f"{loan('Norvik')}Ask Boris.")),
        (("draft.md", loan("Norvik", title="")), ("final.md", loan("Norvik", 55, ""))),
        (("01-kiln-v1.md", KILN), ("02-kiln-v2.md", KILN.replace("nine", "ten"))),
        (("甲.md", f"# 借约\n\n{条款}每周四十元。"), ("乙.md", f"# 借约\n\n{条款}每周五十元。")),
    ],
)
def test_a_renamed_note_with_an_edit_is_a_move(old, new):
    assert is_move(old, new, other=loan("Ostrum", 70))


def remark(folder, path, after="a week. ("):
    line = next(line for line in folder.text(path).splitlines() if after in line)
    folder.type(path, line, f"{line}\n\n{REMARK}")
    folder.build()


def with_remark(folder):
    return [card["title"] for path, card in folder.cards().items() if REMARK in folder.text(path)]


@pytest.mark.parametrize("how", ["other file", "overwritten", "later", "in a clone"])
def test_a_remark_stays_with_its_subject(folder, how):
    folder.write({"a.md": loan("Norvik"), "kiln.md": KILN}).build()
    remark(folder, "concepts/norvik-loan.md")
    folder.delete("a.md")
    if how == "later":
        folder.build()
    elif how == "in a clone":
        shutil.rmtree(folder.root / ".wiki")
    report = folder.write({"b.md" if how == "other file" else "a.md": loan("Belmar")}).build()
    assert (with_remark(folder), report.to_review) == (["Norvik loan"], 1)
    assert "Belmar loan" in folder.titles() and folder.differences() == {}


def test_a_remark_on_a_distilled_page_stays_with_its_subject(written):
    written.write({"a.md": loan("Norvik"), "kiln.md": KILN}).build()
    written.type("concepts/norvik-loan.md", "## Related", f"{REMARK}\n\n## Related")
    written.build()
    written.delete("a.md")
    written.write({"b.md": loan("Belmar")}).build()
    assert with_remark(written) == ["Norvik loan"] and "Belmar loan" in written.titles()


def test_an_admission_does_not_pass_to_the_next_note_from_a_template(folder):
    folder.configure('[gate]\nmarker = "#wiki"\n')
    folder.write({"a.md": loan("Norvik"), "kiln.md": f"{KILN}\n#wiki\n"}).build()
    folder.json("inbox", "--admit", "raw/a.md")
    assert folder.titles() == ["Kiln", "Norvik loan"]
    folder.delete("a.md")
    folder.write({"b.md": loan("Belmar")}).build()
    assert folder.titles() == ["Kiln"]


def test_a_path_and_a_title_that_are_used_again_bring_no_remark_along(folder):
    folder.write({"a.md": loan("Norvik", title="# Loan\n\n"), "kiln.md": KILN}).build()
    remark(folder, "concepts/loan.md")
    folder.delete("a.md")
    folder.build()
    folder.write({"a.md": loan("Belmar", title="# Loan\n\n")}).build()
    pages = [folder.text(path) for path in folder.cards()]
    assert [("Belmar" in text) for text in pages if REMARK in text] == [False]
    assert folder.differences() == {}


@pytest.mark.parametrize("is_clone", [False, True])
def test_a_renamed_note_keeps_its_remark(folder, is_clone):
    folder.write({"a.md": loan("Norvik")}).build()
    remark(folder, "concepts/norvik-loan.md")
    folder.move("a.md", "b.md")
    if is_clone:
        shutil.rmtree(folder.root / ".wiki")
    else:
        folder.edit("b.md", "Norvik loan", "Wheels on hire")
    assert folder.build().to_review == 0 and len(folder.cards()) == 1
    assert with_remark(folder) == folder.titles()


@pytest.mark.parametrize("padding", ["", filler("wheel", 40)], ids=["one page", "a page each"])
def test_a_remark_on_one_section_does_not_pass_to_the_next(folder, padding):
    def loans(*names):
        sections = (loan(name, title=f"## {name}\n\n{padding}\n\n") for name in names)
        return {"a.md": "# Loans\n\nThese are our loans.\n\n" + "\n".join(sections)}

    def under_heading():
        texts = (folder.text(path) for path in folder.cards())
        above = (text.partition(REMARK)[0] for text in texts if REMARK in text)
        return [max(("Norvik", "Ostrum", "Belmar"), key=text.rfind) for text in above]

    folder.write(loans("Ostrum", "Norvik")).build()
    (path,) = (path for path in folder.cards() if "is Norvik" in folder.text(path))
    remark(folder, path, "is Norvik")
    assert folder.write(loans("Ostrum", "Belmar")).build().to_review == 1
    assert under_heading() == ["Norvik"] * bool(padding) and folder.differences() == {}
    assert REMARK in folder.json("review")["items"][0]["diff"]
    assert folder.write(loans("Norvik", "Ostrum", "Belmar")).build().to_review == 0
    assert under_heading() == ["Norvik"]
    folder.edit("a.md", "## Norvik", "## Wheels on hire")
    assert folder.build().to_review == 0 and len(with_remark(folder)) == 1
