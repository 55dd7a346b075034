"""Whatever is typed and whatever the sources do meanwhile, no typed word is lost."""

import itertools
import random
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from checks.acceptance import check_wiki
from wiki_build.pages.editing.comparing import adopted
from wiki_build.pages.editing.notes import Change, Note, note_text, read_note
from wiki_build.pages.editing.overlay import Overlay
from wiki_build.pages.editing.pieces import parts_of
from wiki_build.pages.rendering.seal import sealed

SUBJECTS = ["kiln", "glaze", "harbour", "tide", "hive", "绿茶"]
BLOCKS = [
    "{0}.",
    "{0}.",
    "{0}. {1}.",
    "- {0}\n- {1}",
    "> {0}.",
    "```\n{0}\n\n{1}\n```",
    "## {0}",
    "| a | b |\n|---|---|\n| {0} | {1} |",
]
TYPINGS = [
    "{line} {word}",
    "{word} {line}",
    "{line}\n{word}",
    "{line}\n\n{word}\n",
    "{line}\n- {word}",
    "{line}\n\n## {word}\n\nUnder it.\n",
    "{line}\n\n```\n{word}\n```\n",
    "{line}\n\n我的备注{word}。\n",
    "{half}{word} {rest}",
    "{half}\n\n{word}\n\n{rest}",
    "{word}",
]
TYPED, FACT = re.compile(r"typed\d+x"), re.compile(r"fact\d+x")
OFF_THE_PAGE = r'(?s)(?:"set aside"|"is_lapsed":true)[^\n]*\n(.*?)(?=<!-- |\Z)'


def block(dice, numbers):
    facts = (f"The {dice.choice(SUBJECTS)} has fact{next(numbers)}x in it" for _ in range(2))
    return dice.choice(BLOCKS).format(*facts)


def type_at_random(text, dice, numbers):
    """One keystroke's worth, anywhere. A line with no typed word in it may be deleted."""
    lines, word = text.split("\n"), f"typed{next(numbers)}x"
    body = lines.index("---", 1) + 1
    at = dice.randrange(body, len(lines))
    line, chance = lines[at], dice.random()
    if chance < 0.1:
        lines.insert(body - 1, f"key_{word[5:-1]}: {word}")
    elif chance < 0.25:
        lines[at : at + 1] = [line] * bool(TYPED.search(line))
    elif chance < 0.3:
        lines.insert(dice.randrange(body, len(lines)), lines.pop(at))
    else:
        half = re.match(r"(?:[^ (\[]* ){0,3}", line)[0]
        typing = dice.choice(TYPINGS[:-1] if TYPED.search(line) else TYPINGS)
        lines[at] = typing.format(line=line, word=word, half=half, rest=line[len(half) :])
    return "\n".join(lines)


def change_source(folder, dice, numbers, away):
    name = dice.choice(["a.md", "b.md", "c.md"])
    file = folder.root / "raw" / name
    if name in away:
        folder.write({name: away.pop(name)})
    elif dice.random() < 0.12 and not away:
        away[name] = file.read_text("utf-8")
        file.unlink()
    else:
        blocks = file.read_text("utf-8").split("\n\n\n")
        at = dice.randrange(len(blocks))
        reworded = FACT.sub(lambda _: f"fact{next(numbers)}x", blocks[at], count=1)
        options = [[reworded], [reworded], [blocks[at], block(dice, numbers)], blocks[: at == 0]]
        blocks[at : at + 1] = dice.choice(options)
        folder.write({name: "\n\n\n".join(blocks)})


def without_former_titles(folder, path):
    """These alone outlast their source's words."""
    former = folder.fields(path).get("former_titles", ())
    _, front, body = folder.text(path).split("---\n", 2)
    for title in former:
        front = front.replace(yaml.safe_dump([title], allow_unicode=True, width=999), "")
    return front + body


@pytest.mark.parametrize(
    ("seed", "mode"), [(0, "markdown"), (1, "github"), (127, "obsidian"), (3, "distill")]
)
def test_hand_edits_mixed_with_source_edits(written, seed, mode):
    dice, numbers, away, typed, retyped = random.Random(seed), itertools.count(), {}, set(), set()
    if mode != "distill":
        written.configure(f'flavor = "{mode}"\n[pages]\nmin_size = 80\nsplit_size = 250')
    for name in ("a.md", "b.md", "c.md"):
        blocks = [f"# On fact{next(numbers)}x", *(block(dice, numbers) for _ in range(8))]
        written.write({name: "\n\n\n".join(blocks)})
    written.build()
    for step in range(12):
        for path in dice.choices(sorted(written.cards()), k=3):
            retyped |= set(FACT.findall(written.text(path)))
            text = type_at_random(written.text(path), dice, numbers)
            written.file(path).write_text(text, "utf-8")
            typed |= set(TYPED.findall(text))
        if dice.random() < 0.3:
            written.file(path).rename(written.file(f"moved {step}.md"))
        for _ in range(dice.randrange(3)):
            change_source(written, dice, numbers, away)
        assert written.build().ok
        pages = "\n".join(without_former_titles(written, path) for path in written.cards())
        notes = "\n".join(file.read_text("utf-8") for file in written.root.glob("notes/**/*.md"))
        aside = "".join(re.findall(OFF_THE_PAGE, notes))
        assert typed <= set(TYPED.findall(pages + aside))
        # What is on a page is a source's or a person's, and what is new reaches a page.
        sources = "\n".join(file.read_text("utf-8") for file in written.root.glob("raw/*"))
        stated = set(FACT.findall(re.sub(r"(?m)^#.*", "", sources))) - retyped
        assert stated <= set(FACT.findall(pages)) <= set(FACT.findall(sources + notes))
        assert written.differences() == {}
    assert len(typed) > 15
    assert [
        check.failures for check in check_wiki(written.project).checks if not check.passed
    ] == []


BUILT = """\
---
title: Kiln
tags: []
---

# Kiln

## Overview

One thing. ([L3](a.md#L3-L3)) Another thing. ([L4](a.md#L4-L4))

- a saw
- a file

([L6–7](a.md#L6-L7))

### Code

```sh
run

it
```

([L9–13](a.md#L9-L13))

One thing. ([L15](a.md#L15-L15))

## Related

- [Tea](tea.md) — close in subject

## Sources

- [a.md](a.md) — ingested 2030-01-01
"""


@settings(max_examples=150)
@given(st.integers(0, 10**6))
def test_adopting_a_page_twice_changes_nothing_and_keeps_every_word(seed):
    dice, numbers, note = random.Random(seed), itertools.count(), Note("a.md")
    page = BUILT
    for _ in range(4):
        edited = type_at_random(type_at_random(page, dice, numbers), dice, numbers)
        note = adopted(note, BUILT, note, sealed("a.md", edited), lambda *_: False, is_certain=True)
        page = Overlay(BUILT, note).page("en")
        aside = " ".join(change.text for change in note.changes if change.kind == "set aside")
        assert set(TYPED.findall(edited)) <= set(TYPED.findall(page + note.title + aside))
        assert Overlay(BUILT, note).conflicts == []
        again = adopted(note, BUILT, note, page, lambda *_: False, is_certain=True)
        forms = (
            [p.form for p in parts_of(t).pieces if p.words]
            for t in (page, Overlay(BUILT, again).page("en"))
        )
        assert next(forms) == next(forms)


@given(st.lists(st.sampled_from(["<!-- edit {", "}", " -->", "\n", "\\", "a", " ", "茶", '"'])))
def test_a_note_reads_back_whatever_it_holds(parts):
    text = f"x{''.join(parts)}x"
    note = Note(
        "a.md", title=text, changes=(Change("changed", text, text), Change("removed")), file="n"
    )
    assert read_note("n", note_text(note)) == note
