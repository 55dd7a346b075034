"""A link is shown with the author's sentence or a shared subject, or not at all."""

import pytest

from tests.notes import KILN, filler, note
from tests.pages.test_hand_edits import settled
from wiki_build.ingest.parsing.reader import read_document
from wiki_build.pages.wording import pointers_in

ALIKE = {
    "a.md": note("Monday", "Simmer the soup gently, add salt, and stir it often."),
    "b.md": note("Tuesday", "Simmer the stew gently, add pepper, and stir it often."),
}


def reasons(folder):
    return {(link["from"][9:-3], link["to"][9:-3]): link["reason"] for link in folder.links()}


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        (
            "Come here. Book a *firing* two days\nahead [here](k.md). Pay later.",
            "Book a firing two days ahead here.",
        ),
        ("## Firing\n\nSee [the kiln](k.md).", "Firing: See the kiln."),
        ("Never touch:\n\n- the saw\n- [the kiln](k.md)\n- the vat", "Never touch: the kiln"),
        ("天冷了。烧制之前请先阅读[窑炉](k.md)的说明。谢谢。", "烧制之前请先阅读窑炉的说明。"),
        (f"{'Wait, ' * 60}and then fire [the kiln](k.md).", "and then fire the kiln."),
    ],
)
def test_the_sentence_of_a_link(text, sentence):
    ((_, found),) = pointers_in(read_document(text, "markdown").blocks)
    assert found == sentence or (found[0] == "…" and found.endswith(sentence) and len(found) < 250)


def test_the_sentence_shows_at_both_ends_as_text_until_it_is_struck_out(folder):
    said = "Our \\*best\\* pots come out of [it](kiln.md) on Fridays."
    folder.write({"kiln.md": KILN, "shop.md": note("Shop", f"We open at six.\n\n{said}")}).build()
    reason = "— “Our \\*best\\* pots come out of it on Fridays.”\n"
    assert reason in folder.text("concepts/shop.md") and reason in folder.text("concepts/kiln.md")
    folder.type("concepts/shop.md", "(kiln.md) on Fridays.", "(kiln.md) on Mondays.")
    settled(folder)
    assert "Fridays" not in folder.text("concepts/kiln.md")


def test_pages_that_are_merely_alike_show_no_link_but_a_walk_has_one(folder):
    folder.write(ALIKE).build()
    assert folder.links() == [] and "No related pages yet." in folder.text("concepts/monday.md")
    assert [link.title for link in folder.reader().links("Monday", "pepper")] == ["Tuesday"]


def test_a_subject_is_what_the_other_page_has_a_heading_for_unless_all_have_it(folder):
    def glazing(name):
        said = "Sieve the wood ash twice, since wood ash makes a glaze run."
        return note(name, f"A glaze melts in the kiln.\n\n## Washing wood ash\n\n{said}")

    folder.write({"a.md": glazing("Tenmoku"), "b.md": glazing("Celadon")}).build()
    assert (
        reasons(folder)["tenmoku", "celadon"] == "also discusses wood ash under “Washing wood ash”"
    )
    folder.write({f"{n}.md": glazing(f"Batch {n}") for n in range(20, 40)})
    settled(folder)
    assert ("tenmoku", "celadon") not in reasons(folder)


def test_a_name_in_passing_is_no_subject(folder):
    said = "Ask Larkfield Holdings."
    pages = {f"{n}.md": note(n, f"{filler(n)}\n\n{said}") for n in ("Lease", "Roof")}
    assert folder.write(pages).build().ok and folder.links() == []


def test_a_row_that_a_person_typed_in_outlasts_its_reason(folder):
    folder.write(ALIKE | {"a.md": f"{ALIKE['a.md']}\nSee [this](b.md).\n"}).build()
    folder.type("concepts/monday.md", "(tuesday.md) — ", "(tuesday.md) — my favourite; ")
    folder.build()
    folder.write(ALIKE)
    settled(folder)
    assert "(tuesday.md) — my favourite" in folder.text("concepts/monday.md")
