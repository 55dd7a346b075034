"""Warm answers from a real `wiki serve`, and then many clients asking while it is rebuilt.

python -m benchmarks.serving PROJECT QUESTIONS.jsonl

It works on a copy of the project, to whose first source folder it adds a few notes. Each build
changes one mark in all of them, so a reply with two different marks has mixed two generations.
"""

import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from benchmarks.measuring import WIKI, wiki
from serve import Client
from serve.protocol import TOKEN_VARIABLE
from wiki_build.errors import WikiError
from wiki_build.ingest.scan import source_folders
from wiki_build.project import Project
from wiki_build.store.ledger import open_ledger
from wiki_build.tools.evaluation.cases import read_questions

CLIENTS, BUILDS, MOST_QUESTIONS = 32, 3, 200
DOORS = ("Quillon barn", "Vantry cellar", "Ozmere garage")
MARKED_QUESTION = "What are the door codes of the Quillon barn, Vantry cellar and Ozmere garage?"
MARK = re.compile(r"\bZX(\d+)ZX\b")


def build_marked(project, number):
    with open_ledger(Project.open(project).ledger_file) as ledger:
        folder = (project / source_folders(Project.open(project), ledger.published())[0]).resolve()
    if not folder.is_relative_to(project):
        sys.exit(f"The source folder {folder} lies outside the project, so it was not copied.")
    for door in DOORS:
        text = f"# {door}\n\nThe door code of the {door} is ZX{number}ZX.\n"
        (folder / f"{door}.md").write_text(text, "utf-8")
    return wiki(project, "build")[0].seconds


@contextmanager
def server(project):
    command = [WIKI, "-C", project, "serve", "--port", "0"]
    variables = os.environ | {TOKEN_VARIABLE: ""}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=variables) as process:
        try:
            address = re.search(r"http://\S+", process.stdout.readline())
            yield address[0] if address else sys.exit("The server did not start.")
        finally:
            process.terminate()


def timed(call, *arguments, **options):
    start = time.perf_counter()
    return call(*arguments, **options), time.perf_counter() - start


def show(name, seconds):
    ranked = sorted(seconds)
    median, p95 = statistics.median(ranked), ranked[int(0.95 * len(ranked))]
    print(f"{name:<22}median {median * 1000:6.0f} ms   p95 {p95 * 1000:6.0f} ms   of {len(ranked)}")


def keep_asking(url, questions, seed, done):
    """Returns each reply with its time. An error counts as a reply."""
    chance, replies = random.Random(seed), []
    with Client(url) as client:
        calls = (
            lambda: client.ask(MARKED_QUESTION, local=True, record=False),
            lambda: client.ask(chance.choice(questions), local=True, record=False),
            lambda: client.search(MARKED_QUESTION),
            lambda: client.page(chance.choice(DOORS)),
        )
        while not done.is_set():
            try:
                replies.append(timed(chance.choice(calls)))
            except WikiError as error:
                replies.append((error, 0))
    return replies


def report(replies):
    errors = Counter(str(reply) for reply, _ in replies if isinstance(reply, WikiError))
    marks_by_generation, mixed, telling = defaultdict(set), 0, 0
    for reply, _ in replies:
        text = repr(reply)
        marks = set(MARK.findall(text))
        mixed += len(marks) > 1
        telling += sum(f"{door} is ZX" in text for door in DOORS) > 1
        if marks and (generation := getattr(reply, "generation", 0)):
            marks_by_generation[generation] |= marks
    torn = sum(len(marks) > 1 for marks in marks_by_generation.values())
    show(f"{CLIENTS} clients, answers", [t for reply, t in replies if hasattr(reply, "found")])
    print(f"{'errors':<22}{errors.total()} of {len(replies)} requests")
    print(f"{'mixed replies':<22}{mixed} of {telling} that quote several changed sources")
    print(f"{'mixed generations':<22}{torn} of {len(marks_by_generation)} seen")
    for message, count in errors.most_common(5):
        print(f"  {count} x {message}")
    return bool(errors or mixed or torn)


def main():
    questions = [line.question for line in read_questions(sys.argv[2])[:MOST_QUESTIONS]]
    with tempfile.TemporaryDirectory() as folder:
        project = shutil.copytree(sys.argv[1], Path(folder).resolve() / "project")
        build_marked(project, 0)
        start = time.perf_counter()
        with server(project) as url, Client(url) as client:
            ready = time.perf_counter() - start
            print(f"{'ready after':<22}{ready:.1f} s, with {client.health().pages} pages")
            first = timed(client.ask, MARKED_QUESTION, local=True, record=False)[1]
            print(f"{'first answer':<22}{first * 1000:.0f} ms")
            show(
                "warm answers",
                [timed(client.ask, q, local=True, record=False)[1] for q in questions],
            )
            show("wiki ask, served", [wiki(project, "ask", q)[0].seconds for q in questions[:9]])

            done = threading.Event()
            with ThreadPoolExecutor(CLIENTS) as threads:
                askers = [
                    threads.submit(keep_asking, url, questions, n, done) for n in range(CLIENTS)
                ]
                try:
                    builds = [build_marked(project, number) for number in range(1, BUILDS + 1)]
                    is_current = f"ZX{BUILDS}ZX" in client.page(DOORS[0]).text
                finally:
                    done.set()
            print(f"{'builds under load':<22}{', '.join(f'{seconds:.0f} s' for seconds in builds)}")
            failed = report([reply for asker in askers for reply in asker.result()])
    sys.exit("The server did not follow the last build." if not is_current else int(failed))


if __name__ == "__main__":
    main()
