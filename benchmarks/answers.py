"""The walk's recall, its "not found", its explorers and its speed, on a built project.

python -m benchmarks.answers PROJECT QUESTIONS [--explorers] [--delay SECONDS]

`--explorers` compares three with one. `--delay` also times both under the fake model.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, median, quantiles

from benchmarks.questions import read_questions, recall
from serve import Wiki

TIMED_QUESTIONS = 40


def answer_all(wiki, rows, **options):
    """The answers, and the seconds that each took. The first question only warms it up."""
    wiki.ask("a question that loads the models", record=False, **options)
    answers, seconds = [], []
    for row in rows:
        start = time.perf_counter()
        answers.append(wiki.ask(row["question"], record=False, **options))
        seconds.append(time.perf_counter() - start)
    return answers, seconds


def all_gold(label, rows, answers):
    found = sum(recall(row, answer.pages) == 1 for row, answer in zip(rows, answers, strict=True))
    pages = mean(len(answer.pages) for answer in answers)
    print(f"{label}: all gold read for {found} of {len(rows)}; {pages:.1f} pages a question")


@contextmanager
def configured(project, settings):
    """A copy of what answering reads, with these settings."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(
            project / ".wiki", f"{folder}/.wiki", ignore=shutil.ignore_patterns("dagster")
        )
        Path(folder, "wiki.toml").write_text(settings, "utf-8")
        yield Wiki(folder)


def time_the_model(project, rows, delay):
    command = [sys.executable, "-m", "tests.fake_model", "0", "--delay", str(delay)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as model:
        try:
            url = model.stdout.readline().split()[-1]
            settings = f'[models.navigator]\nname = "openai/fake"\napi_base = "{url}"'
            with configured(project, settings) as wiki:
                runs = {n: answer_all(wiki, rows, explorers=n) for n in (1, 3)}
        finally:
            model.terminate()
    for count, (answers, seconds) in runs.items():
        assert all(answer.policy == "model" for answer in answers)
        calls = mean(answer.model.calls for answer in answers)
        print(
            f"{count} under the fake model: {mean(seconds):.2f} s and {calls:.1f} calls a question"
        )
    ratios = [three / one for one, three in zip(runs[1][1], runs[3][1], strict=True)]
    print(
        f"three to one: {sum(runs[3][1]) / sum(runs[1][1]):.2f} in all, "
        f"{median(ratios):.2f} at the median, {max(ratios):.2f} at worst; "
        f"over 1.5 for {sum(ratio > 1.5 for ratio in ratios)} of {len(rows)}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("project", type=Path)
    parser.add_argument("questions")
    parser.add_argument("--explorers", action="store_true")
    parser.add_argument("--delay", type=float)
    options = parser.parse_args()
    wiki, rows = Wiki(options.project), read_questions(options.questions)
    answers, seconds = answer_all(wiki, rows)
    recalls = [recall(row, answer.pages[:5]) for row, answer in zip(rows, answers, strict=True)]
    print(
        f"{wiki.health().pages} pages; recall@5 {100 * mean(recalls):.1f}; "
        f"not found {sum(not answer.found for answer in answers)} of {len(rows)}; "
        f"median {1000 * median(seconds):.0f} ms, p95 {1000 * quantiles(seconds, n=20)[-1]:.0f} ms"
    )
    if options.explorers:
        all_gold("one explorer", rows, answers)
        all_gold("three explorers", rows, answer_all(wiki, rows, explorers=3)[0])
        with configured(options.project, "[asking]\npages = 12") as patient:
            all_gold("one explorer with their pages", rows, answer_all(patient, rows)[0])
    if options.delay:
        time_the_model(options.project, rows[:TIMED_QUESTIONS], options.delay)


if __name__ == "__main__":
    main()
