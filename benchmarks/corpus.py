"""Seeded notes for the benchmarks, with folders, headings, links, shared names and facts.

Their sentences are made of real words and mean nothing, so they serve for time and memory only.
"""

import random
from dataclasses import dataclass
from pathlib import Path

from wordfreq import top_n_list

_SHAPES = (
    "The {} of each {} is kept near the {}, so that no {} has to wait for a {}.",
    "When the {} is {}, we move the {} to {name} and check its {} again.",
    "A {} needs its own {}, because the {} would otherwise take all of the {}.",
    "It was agreed that the {} comes before the {}, unless a {} is still {}.",
    "Most of the {} goes to the {}, and the rest is left for the {} of the {}.",
    "Without a {}, the {} at {name} cannot tell one {} from another {}.",
)
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_NOTES_PER_SUBJECT = 50


@dataclass(frozen=True)
class Note:
    path: str
    text: str
    question: str


def make_notes(count, seed=0, long_share=0.1):
    chance = random.Random(seed)
    words = [w for w in top_n_list("en", 20_000)[1500:] if w.isascii() and w.isalpha() and w[3:]]

    def name():
        return "".join(chance.choices(_SYLLABLES, k=3)).title()

    subjects = [
        (name().lower(), chance.sample(words, 150), [f"{name()} Yard" for _ in range(30)])
        for _ in range(-(-count // _NOTES_PER_SUBJECT))
    ]
    titles = [f"{name()} {chance.choice(words)}" for _ in range(count)]
    paths = [
        f"{subjects[number // _NOTES_PER_SUBJECT][0]}/{title.lower().replace(' ', '-')}.md"
        for number, title in enumerate(titles)
    ]

    def note(number):
        _, own, names = subjects[number // _NOTES_PER_SUBJECT]

        def paragraph(sentences):
            shapes = chance.choices(_SHAPES, k=sentences)
            return " ".join(
                shape.format(
                    *chance.sample(own, 4), chance.choice(words), name=chance.choice(names)
                )
                for shape in shapes
            )

        title, thing = titles[number], chance.choice(own)
        linked, mentioned = chance.randrange(count), chance.randrange(count)
        blocks = [
            f"# {title}",
            f"{paragraph(2)} The {thing} of {title} lasts {chance.randrange(2, 900)} days.",
            paragraph(3),
            f"See [{titles[linked]}](../{paths[linked]}), and compare {titles[mentioned]}.",
        ]
        for _ in range(3 if chance.random() < long_share else 0):
            blocks.append(f"## The {chance.choice(own)} and the {chance.choice(own)}")
            blocks += [paragraph(5) for _ in range(4)]
        question = f"How long does the {thing} of {title} last?"
        return Note(paths[number], "\n\n".join(blocks) + "\n", question)

    return [note(number) for number in range(count)]


def write_notes(notes, project):
    for note in notes:
        file = Path(project, "raw", note.path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(note.text, encoding="utf-8")
