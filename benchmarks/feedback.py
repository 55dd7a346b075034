"""What simulated feedback on half of the questions does to recall, on that half and the other.

python -m benchmarks.feedback PROJECT QUESTIONS [--seed N]

An answer that cites all its gold is voted up. Any other is voted down, with the gold as the pages
that should have been found. Each half has its turn, in a copy of the project.
"""

import argparse
import random
import shutil
import tempfile
import time
from pathlib import Path
from statistics import mean

from benchmarks.answers import answer_all
from benchmarks.questions import read_questions, recall
from checks.verify import verify
from serve import Wiki
from serve.local import build_here
from wiki_build.pipeline.survey import Request
from wiki_build.project import FEEDBACK_FOLDER, Project


def vote(wiki, rows, answers):
    """Returns how many were voted up."""
    pages, up = wiki.index(), 0
    for row, answer in zip(rows, answers, strict=True):
        if set(row["gold"]) <= {citation.source for citation in answer.citations}:
            wiki.feedback(answer, "up")
            up += 1
        else:
            gold = [page.path for page in pages if set(page.sources) & set(row["gold"])]
            wiki.feedback(answer, "down", expected=gold)
    return up


def compare(label, rows, before, after):
    old, new = (
        [recall(row, answer.pages[:5]) for row, answer in zip(rows, answers, strict=True)]
        for answers in (before, after)
    )
    pairs = list(zip(old, new, strict=True))
    print(
        f"  {label} ({len(rows)}): recall@5 {100 * mean(old):.1f} before, {100 * mean(new):.1f} "
        f"after; {sum(b > a for a, b in pairs)} better, {sum(b < a for a, b in pairs)} worse; "
        f"not found {sum(not a.found for a in before)} before, "
        f"{sum(not a.found for a in after)} after",
        flush=True,
    )


def take_turn(project, taught, held_out, before):
    wiki = Wiki(project.root)
    shutil.rmtree(project.root / FEEDBACK_FOLDER, ignore_errors=True)
    up = vote(wiki, taught, [before[row["question"]] for row in taught])
    start = time.perf_counter()
    report = build_here(project, Request())
    print(
        f"{up} up and {len(taught) - up} down. The build took {time.perf_counter() - start:.0f} s, "
        f"wrote {len(report.pages.written)} pages and embedded {report.embedded} texts"
    )
    seen = {gold for row in taught for gold in row["gold"]}
    apart = [row for row in held_out if seen.isdisjoint(row["gold"])]
    rows = [*taught, *held_out]
    after = by_question(rows, answer_all(wiki, rows)[0])
    parts = {"with feedback": taught, "held out": held_out, "of those, sharing no gold": apart}
    for label, part in parts.items():
        if part:
            compare(label, part, *([a[row["question"]] for row in part] for a in (before, after)))


def by_question(rows, answers):
    return {row["question"]: answer for row, answer in zip(rows, answers, strict=True)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("project", type=Path)
    parser.add_argument("questions")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rows = read_questions(options.questions)
    random.Random(options.seed).shuffle(rows)
    halves = rows[: len(rows) // 2], rows[len(rows) // 2 :]
    with tempfile.TemporaryDirectory() as folder:
        left_out = shutil.ignore_patterns("dagster", "running")
        project = Project.open(shutil.copytree(options.project, f"{folder}/copy", ignore=left_out))
        shutil.rmtree(project.root / FEEDBACK_FOLDER, ignore_errors=True)
        build_here(project, Request())
        before = by_question(rows, answer_all(Wiki(project.root), rows)[0])
        take_turn(project, *halves, before)
        take_turn(project, *reversed(halves), before)
        print(f"verify holds: {verify(project).ok}")


if __name__ == "__main__":
    main()
