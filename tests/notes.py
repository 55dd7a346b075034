"""Small sources that many tests share."""

KILN = """\
# Kiln

The kiln stands in the yard and burns propane.

A glaze firing reaches 1240 degrees after nine hours.
"""
TEA = """\
# Green tea

Green tea keeps best in a sealed tin.

Steep the leaves for two minutes at 80 degrees.
"""
BICYCLE = """\
# Bicycle

The bicycle chain needs oil every month.

Its tyres hold four bars of pressure.
"""
THREE = {"kiln.md": KILN, "tea.md": TEA, "bicycle.md": BICYCLE}


def filler(subject, sentences=14):
    """Enough distinct prose on a subject to earn a page of its own."""
    return "\n\n".join(
        f"Record {number} on the {subject} was taken at dawn, and it differs from the last one."
        for number in range(sentences)
    )


def long_document(title, *headings):
    sections = (f"## {heading}\n\n{filler(heading.lower())}" for heading in headings)
    return (
        "\n\n".join([f"# {title}", f"This guide describes the {title.lower()}.", *sections]) + "\n"
    )


def note(title, fact):
    return f"# {title}\n\n{fact}\n"


def harbour():
    """A ferry's builder, founder and town lie one, two and three steps from its timetable."""
    ferries = {
        f"ferries/route-{n}.md": note(f"Ferry route {n}", f"A ferry leaves the {pier} pier at {n}.")
        for n, pier in enumerate(("south", "east", "west", "old", "fish", "coal"), 1)
    }
    return ferries | {
        "ferries/night.md": "---\ntags: [boats/night]\n---\n"
        + note("Night ferry", "The night ferry was built by Quillon Marine Works."),
        "firms/yard.md": "---\ntype: entity\n---\n"
        + note("A shipyard", "Quillon Marine Works was founded in 1921 at Sedgemouth."),
        "places/town.md": note("Sedgemouth (town)", "The town has 4,200 inhabitants."),
        "fares/board.md": note("Fare board", "A return ticket costs 12 crowns, paid on board."),
        "fares/leaflet.md": note("Visitors", "A return ticket costs 15 crowns. Dogs go free."),
        "kiln.md": KILN,
        "tea.md": TEA,
    }
