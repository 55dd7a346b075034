"""Time and memory of `wiki mine` on generated ChatGPT exports of 50, 100 and 200 MB.

python -m benchmarks.chats [MEGABYTES…] [--recent CONVERSATIONS]

An export spans years, and only its last week is new. So each has the same number of recent
conversations, which are embedded; it is mined once with those, and once only read.
"""

import argparse
import json
import random
import resource
import sys
import tempfile
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import wordfreq

from benchmarks.measuring import measure
from tests.chats import Talk, chatgpt

MOST_MEGABYTES = 1500
# How much more a megabyte of the largest export may cost than one of the smallest.
MOST_GROWTH = 1.5


def write_export(file, megabytes, recent):
    chance, words = random.Random(0), wordfreq.top_n_list("en", 8000)

    def text(sentences):
        return " ".join(
            f"{' '.join(chance.choices(words, k=12))}.".capitalize() for _ in range(sentences)
        )

    with (
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("conversations.json", "w") as stream,
    ):
        written = count = 0
        while written < megabytes * 2**20:
            start = datetime.now() - timedelta(days=1 if count < recent else 30 + count % 900)
            texts = tuple(text(length) for _ in range(6) for length in (2, 12))
            record = json.dumps(chatgpt(Talk(f"c{count}", text(1)[:40], texts, start)))
            written += stream.write(f"{',' if count else '['}{record}".encode())
            count += 1
        stream.write(b"]")


def mine(project, *arguments):
    """Its CPU seconds, peak memory and report."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run = measure(sys.executable, "-m", "wiki_cli", "-C", project, "mine", *arguments, "--json")
    if run.status:
        sys.exit(f"wiki mine ended with {run.status}: {run.output}")
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return seconds, run.megabytes, json.loads(run.output)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("sizes", nargs="*", type=int, default=[50, 100, 200])
    parser.add_argument("--recent", type=int, default=30)
    options = parser.parse_args()
    print("| MB | conversations | reading: CPU s | peak MB | mining: CPU s | peak MB |")
    print("|---|---|---|---|---|---|")
    rates, peaks = [], []
    for size in sorted(options.sizes):
        with tempfile.TemporaryDirectory() as project:
            write_export(export := f"{Path(project, 'export.zip')}", size, options.recent)
            reading = mine(project, export, "--dry-run", "--since", "9000-01-01")
            mining = mine(project, export, "--core")
        figures = [f"{seconds:.1f} | {peak:.0f}" for seconds, peak, _ in (reading, mining)]
        print(f"| {size} | {mining[2]['sources'][0]['conversations']:,} | {' | '.join(figures)} |")
        rates.append(reading[0] / size)
        peaks.append(max(reading[1], mining[1]))
    if rates[-1] > MOST_GROWTH * rates[0] or max(peaks) > MOST_MEGABYTES:
        sys.exit(f"Reading is not proportional to size, or took more than {MOST_MEGABYTES} MB.")


if __name__ == "__main__":
    main()
