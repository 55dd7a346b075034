"""The rules that a reply goes through, and seeded histories with a writer."""

import random
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.fake_model import parts_of
from wiki_build.distill.quotes import find_quote, invents, markdown_of, plain_line, span_in_source
from wiki_build.text.numbers import figures_in, numbers_in

PIECES = [
    "[",
    "]",
    "(x)",
    "[[",
    "]]",
    "<b>",
    "`",
    "```",
    "\n",
    " ",
    "*",
    "_",
    "#",
    "- ",
    "1. ",
    "$",
    "$$",
    "\\[",
    "\\]",
    "\\",
    "!",
    "a",
    "茶",
    ":",
    ">",
    "|",
    "&lt;",
    "http://a.b",
]


@pytest.mark.parametrize(
    ("quote", "text", "found"),
    [
        ("burns propane", "The kiln burns\npropane. It is hot.", "burns\npropane."),
        ("THE KILN burns", "“The **kiln** burns” well", "“The **kiln** burns”"),
        ("The kiln … hot", "The kiln is old. The kiln gets very hot.", "The kiln gets very hot."),
        ("5 degrees", "It fell to -5 degrees", "-5 degrees"),
        ("密封后,放入冰箱", "绿茶应当密封后，放入冰箱冷藏。", "密封后，放入冰箱"),
        ("by Nuçdôlä", "Made by Nuc\u0327do\u0302la\u0308 here", "by Nuc\u0327do\u0302la\u0308"),
        ("reaches 1200", "It reaches 12000", None),
        ("burns … kiln", "The kiln burns", None),
        ("…", "The kiln burns", None),
    ],
)
def test_finding_a_quote(quote, text, found):
    span = find_quote(quote, text)
    assert (span and text[span[0] : span[1]]) == found


def test_a_quote_is_found_in_the_source_around_its_links():
    raw, visible = (
        "See it. The [gate](sub/stores.md) stores all. Done.",
        "See it. The gate stores all. Done.",
    )
    _, (start, end) = span_in_source(find_quote("gate stores all", visible), visible, raw)
    assert raw[start:end] == "[gate](sub/stores.md) stores all."


@pytest.mark.parametrize(
    ("said", "markdown"),
    [
        (
            "So \\[ a^2 \\] holds.\n```tex\n\\[ a^2 \\]\n```",
            "So $$a^2$$ holds.\n\n```tex\n\\[ a^2 \\]\n```",
        ),
        ("Use `[[ -d x ]]` for [[Kiln|the oven]].", "Use `[[ -d x ]]` for the oven."),
        ("It costs $5, or $6 **with** tax.", "It costs $5, or $6 with tax."),
        (
            "The array a\\[0\\], log \\[draft\\], \\*per\\* firing",
            "The array a\\[0\\], log \\[draft\\], \\*per\\* firing",
        ),
        (
            "Open _src/main.rs_ in `a_b_`, as snake_case_name.",
            "Open src/main.rs in `a_b_`, as snake_case_name.",
        ),
        ("1. Light it", "1\\. Light it"),
    ],
)
def test_a_models_words_as_markdown(said, markdown):
    assert markdown_of(said) == markdown


def test_a_name_loses_the_marks_of_a_heading():
    assert [plain_line(name) for name in ("## **Kiln**", "C#", "#6")] == ["Kiln", "C#", "#6"]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_a_model_can_write_nothing_but_text_and_code(said):
    tokens = MarkdownIt("commonmark").parse(markdown_of(said))
    assert {token.type for token in tokens} <= {
        "paragraph_open",
        "inline",
        "paragraph_close",
        "fence",
    }
    assert {child.type for token in tokens for child in token.children or ()} <= {
        "text",
        "code_inline",
    }


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("twenty-five days", 25),
        ("二十五牛·米", 25),
        ("一万两千", 12000),
        ("in March", 3),
        ("7,200 mm", 7200),
        ("３.１０ V", "3.1"),
    ],
)
def test_numbers_however_spelt(text, number):
    assert Decimal(number) in numbers_in(text)
    assert figures_in(text) <= numbers_in(text)


def make_capricious(folder, chance):
    """Its replies are valid, and follow no sense."""

    def notes(reply, data):
        reply["subjects"] = [
            each
            | {"name": chance.choice([each["name"], "Kiln", "Gas kiln", "Glazes"]), "parts": [p]}
            for each in reply["subjects"]
            for p in each["parts"]
        ]
        for part in parts_of(reply):
            part["topic"] = chance.choice(["", "Care", "Use"])
            part["claims"][0]["from"] += [chance.choice(data["blocks"])[0]]

    def review(reply, data):
        for page in reply["pages"]:
            same, conflict, moved = (chance.sample(range(1, 7), 2) for _ in range(3))
            moves = [{"claims": moved, "heading": chance.choice(["Care", "Overview"])}]
            page.update(same=[same], conflicts=[conflict], moves=moves)

    folder.alter("notes", notes)
    folder.alter("review", review)
    folder.alter(
        "merge", lambda reply, _: [p.update(same=chance.random() < 0.5) for p in reply["pairs"]]
    )


@pytest.mark.parametrize(("mode", "seed"), [("distill", 2), ("verbatim", 4)])
def test_any_history_ends_as_a_fresh_derivation_with_no_deleted_fact(written, mode, seed):
    chance, sources, gone = random.Random(seed), {}, set()
    written.use(mode, tables="[pages]\nmax_size = 1000", parallel=1).model.vary = True
    make_capricious(written, random.Random(seed))

    def fact():
        return (
            f"The {''.join(chance.choices('aeiouqxz', k=9))} is kept in the yard, behind the shed."
        )

    def save(name):
        title, facts = sources[name]
        written.write({name: "\n\n".join([f"# {title}", *facts])})

    for step in range(14):
        name = chance.choice(sorted(sources)) if sources else None
        action = (
            chance.choice(["add", "add", "edit", "cut", "move", "delete"])
            if len(sources) > 2
            else "add"
        )
        if action == "add":
            sources[f"{step}.md"] = (
                chance.choice(["Kiln", "Kilns", "Tea", "Kiln shelf"]),
                [fact() for _ in range(3)],
            )
            save(f"{step}.md")
        elif action in ("edit", "cut"):
            facts = sources[name][1]
            gone.add(facts.pop(chance.randrange(len(facts))))
            facts += [fact()] * (action == "edit" or not facts)
            save(name)
        elif action == "move":
            sources[f"moved/{step}.md"] = sources.pop(name)
            written.move(name, f"moved/{step}.md")
        else:
            gone.update(sources.pop(name)[1])
            written.delete(name)
        is_down = chance.random() < 0.3
        written.go_down("no_credit" if is_down else None)
        assert written.build().ok or is_down
        assert written.differences() == {}
        assert not any(said[4:13] in written.everything() for said in gone)
        if not is_down:
            assert all(
                said in written.everything() for _, facts in sources.values() for said in facts
            )
            assert written.build(force=True).model.calls == 0


@pytest.mark.parametrize(
    ("address", "is_invented"),
    [
        ("https://www.kilns.example", False),
        ("www.kilns.example/gas", False),
        ("https://glaze.test", False),
        ("https://www.kilns.ex", True),
        ("https://www.kilns", True),
        ("https://clay.test", True),
    ],
)
def test_the_start_of_a_sources_address_is_another_address(address, is_invented):
    evidence = "See https://www.kilns.example/gas. 另见https://glaze.test网站。"
    assert invents(f"It is at {address}.", evidence) == is_invented
