"""Question sets: JSON Lines with `question`, `answers`, and `gold` sources named from raw/."""

import json
from pathlib import Path
from statistics import mean


def read_questions(file):
    rows = [json.loads(line) for line in Path(file).read_text("utf-8").splitlines()]
    for row in rows:
        row["gold"] = [f"raw/{name.removesuffix('.md')}.md" for name in row.get("gold", ())]
    return rows


def recall(row, pages):
    """The share of a question's gold among the sources of those pages."""
    found = [any(gold in page.sources for page in pages) for gold in row["gold"]]
    return mean(found) if found else 0
