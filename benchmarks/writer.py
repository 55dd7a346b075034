"""What builds send to the writer and the judge, counted at a fake endpoint.

python -m benchmarks.writer FOLDER [distill|verbatim]
"""

import os
import random
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.measuring import WIKI, wiki
from checks.acceptance import AcceptanceChecks
from tests.endpoint import Endpoint, prompt_of
from tests.fake_model import FakeModel, kind_of, settings_for
from wiki_build.pipeline.steps import build_directly, plan_build
from wiki_build.pipeline.survey import Request
from wiki_build.project import Project

DOCUMENTS, SMALLEST, LARGEST = 25, 1500, 5000
SUBJECTS = ("Notes", "Links", "Publishing", "Commands", "Workspace")
PROSE = re.compile(r"(?m)^[A-Z][^\n`|]{30,}?(?=\.(?: |$))")


class Bench:
    def __init__(self, corpus, mode, folder, endpoint):
        self.corpus, self.mode, self.folder, self.endpoint = corpus, mode, folder, endpoint
        fitting = (f for f in corpus.rglob("*.md") if SMALLEST <= f.stat().st_size <= LARGEST)
        self.names = sorted(file.relative_to(corpus).as_posix() for file in fitting)[:DOCUMENTS]

    def project(self, name, parallel=8):
        project = self.folder / name
        for document in self.names:
            (project / "raw" / document).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.corpus / document, project / "raw" / document)
        settings = settings_for(self.endpoint.url, self.mode, parallel=parallel)
        (project / "wiki.toml").write_text(settings)
        self.endpoint.reset()
        return project

    def sent(self, project):
        """By a build in this process, which sends what the command sends and starts sooner."""
        self.endpoint.reset()
        report = build_directly(Project.open(project), Request(), AcceptanceChecks())
        assert report.ok, report.sources.failed
        return len(self.endpoint.requests), self.endpoint.chars


def first_build(bench, project):
    corpus = sum(len((project / "raw" / name).read_text("utf-8")) for name in bench.names)
    replies, model = [], bench.endpoint.reply
    bench.endpoint.reply = lambda request: (replies.append(said := model(request)), said)[1]
    planned = wiki(project, "plan")[1]["model"]["prompt_chars"]
    pages, endpoint = wiki(project, "build")[1]["pages"]["total"], bench.endpoint
    print(f"corpus: {corpus} characters in {len(bench.names)} documents; {pages} pages")
    print(f"first build: {len(endpoint.requests)} calls, {endpoint.chars} characters,", end=" ")
    print(f"{endpoint.chars / corpus:.2f} times the corpus")
    judged = [request for request in endpoint.requests if kind_of(request) == "judge"]
    chars = sum(len(prompt_of(request)) for request in judged)
    print(f"of that, to the judge: {len(judged)} calls, {chars} characters,", end=" ")
    print(f"{chars / corpus:.2f} times the corpus")
    endpoint.reply, written = model, sum(map(len, replies))
    print(f"replies: {written} characters, {written / corpus:.2f} times the corpus")
    print(
        f"prompts and five times the replies: {(endpoint.chars + 5 * written) / corpus:.2f} times"
    )
    print(f"its plan: {planned} characters, {planned / endpoint.chars - 1:+.1%}")
    return project


def overlapping(bench):
    """The same documents with no headings but a title, which five of them share."""
    project = bench.project("overlapping")
    for number, name in enumerate(bench.names):
        file = project / "raw" / name
        text = re.sub(r"(?s)\A---\n.*?\n---\n|(?m:^#+ [^\n]*\n)", "", file.read_text("utf-8"))
        file.write_text(f"# {SUBJECTS[number % len(SUBJECTS)]}\n\n{text}", "utf-8")
    return project


def edits(bench, project):
    """In each document, the first sentence of prose and one at random, each then reverted."""
    chance, costs, errors, reverts = random.Random(1), [], [], 0
    for file in (project / "raw" / name for name in bench.names):
        text = file.read_text("utf-8")
        ends = [match.end() for match in PROSE.finditer(text)]
        for end in sorted({ends[0], chance.choice(ends)}) if ends else ():
            file.write_text(f"{text[:end]}, at least on weekdays{text[end:]}", "utf-8")
            planned = plan_build(Project.open(project), Request()).model.prompt_chars
            costs.append(bench.sent(project))
            errors += [abs(planned / costs[-1][1] - 1)] if costs[-1][1] else []
            file.write_text(text, "utf-8")
            reverts += bench.sent(project)[0]
    for name, values in zip(("calls", "characters"), zip(*costs, strict=True), strict=True):
        print(
            f"one sentence, {len(costs)} times: {name} median {statistics.median(values):g},",
            end=" ",
        )
        print(f"worst {max(values)}")
    print(f"their plans: median error {statistics.median(errors):.0%},", end=" ")
    print(f"{sum(error <= 0.25 for error in errors)} of {len(errors)} within 25%")
    print(f"all their reverts: {reverts} calls")


def free_changes(bench, project):
    calls = defaultdict(int)
    for number, name in enumerate(bench.names):
        file = project / "raw" / name
        file.write_text(
            re.sub(r"\n\n(?=[#A-Z])", "\n\n\n", file.read_text("utf-8"), count=1), "utf-8"
        )
        calls["a blank line"] += bench.sent(project)[0]
        (project / "raw/moved").mkdir(exist_ok=True)
        file = file.rename(project / "raw/moved" / file.name)
        calls["a move"] += bench.sent(project)[0]
        file.rename(file.with_name(f"renamed {number}.md"))
        calls["a rename"] += bench.sent(project)[0]
        calls["nothing"] += bench.sent(project)[0]
    for change, count in calls.items():
        print(f"{change}, for each document in turn: {count} calls")
    wiki(project, "verify")


def kill_halfway(bench):
    project, endpoint = bench.project("killed"), bench.endpoint
    endpoint.delay = 0.5
    process = subprocess.Popen([WIKI, "-C", str(project), "build"], stderr=subprocess.DEVNULL)
    halfway = 20 if bench.mode == "distill" else 4
    while len(endpoint.spans) < halfway or len(endpoint.requests) == len(endpoint.spans):
        time.sleep(0.005)
    os.kill(process.pid, signal.SIGKILL)
    in_flight = len(endpoint.requests) - len(endpoint.spans)
    process.wait()
    before = [request["messages"] for request in endpoint.requests]
    stored = wiki(project, "status")[1]["spent"]["total"]["calls"]
    endpoint.reset()
    wiki(project, "build")
    again = sum(request["messages"] in before for request in endpoint.requests)
    print(f"kill -9 after {len(before)} calls, {in_flight} of them unanswered:", end=" ")
    print(f"{stored} replies were kept, and {again} calls were made again")


def model_share(bench, parallel):
    """For each kind of question, from its first request to its last reply."""
    project, endpoint = bench.project(f"parallel-{parallel}", parallel), bench.endpoint
    times, model = defaultdict(list), endpoint.reply

    def note(request):
        times[kind_of(request)].append(time.monotonic())

    endpoint.delay, endpoint.fault = 0.2, note
    endpoint.reply = lambda request: (model(request), note(request))[0]
    wiki(project, "build")
    endpoint.reply = model
    seconds = sum(max(each) - min(each) for each in times.values())
    print(f"{parallel} at once: {len(endpoint.requests)} calls in {seconds:.2f} s")
    return seconds


def main():
    mode = sys.argv[2] if len(sys.argv) > 2 else "distill"
    with tempfile.TemporaryDirectory() as folder, Endpoint(FakeModel(vary=True)) as endpoint:
        bench = Bench(Path(sys.argv[1]), mode, Path(folder), endpoint)
        if mode == "distill":
            print("with five documents on each subject:")
            edits(bench, first_build(bench, overlapping(bench)))
            print("as they are:")
        project = first_build(bench, bench.project("first"))
        edits(bench, project)
        free_changes(bench, project)
        kill_halfway(bench)
        print(f"sooner by {model_share(bench, 1) / model_share(bench, 8):.1f} times")


if __name__ == "__main__":
    main()
