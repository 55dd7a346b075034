"""Cold, one-edit and no-op builds of a folder, beside the cost of encoding alone.

python -m benchmarks.builds FOLDER
"""

import json
import statistics
import sys
import tempfile

from benchmarks.measuring import measure, project_from, wiki
from wiki_build.answering.published import open_published
from wiki_build.build.targets import WORDING
from wiki_build.project import Project

FLOOR = """
import json, sys
from sentence_transformers import SentenceTransformer
model, texts = json.load(open(sys.argv[1], encoding="utf-8"))
SentenceTransformer(model, local_files_only=True).encode(texts, normalize_embeddings=True)
"""


def floor(project):
    """A fresh process that loads the model and encodes exactly what the build encoded."""
    with open_published(Project.open(project)) as published:
        wordings = [published.value(WORDING, page) for page in published.pages]
        texts = sorted({text for w in wordings for text in w.model_input})
        job = project / ".floor.json"
        job.write_text(json.dumps([published.generation.model, texts]))
    run = measure(sys.executable, "-c", FLOOR, str(job))
    if run.status:
        sys.exit("Encoding alone failed.")
    return run, len(texts)


def show(name, runs, note=""):
    seconds = statistics.median(run.seconds for run in runs)
    print(f"{name:<18}{seconds:7.2f} s{max(run.megabytes for run in runs):7.0f} MB  {note}")


def main():
    with tempfile.TemporaryDirectory() as folder:
        project = project_from(sys.argv[1], folder)
        cold, report = wiki(project, "build")
        alone, count = floor(project)
        show("encoding alone", [alone], f"{count} passages")
        pages, ratio = report["pages"]["total"], cold.seconds / alone.seconds
        show("cold build", [cold], f"{pages} pages, {report['embedded']} passages, {ratio:.2f} x")
        show("no-op", [wiki(project, "build")[0] for _ in range(9)], "median of 9")

        sources = sorted((project / "raw").rglob("*.md"))
        edits, shifts, written = [], [], []
        for number in (1, 2, 3):
            source = sources[len(sources) * number // 4]
            with source.open("a", encoding="utf-8") as file:
                file.write(f"\nThis closing sentence was added in trial {number}.\n")
            run, report = wiki(project, "build")
            edits.append(run)
            written.append(len(report["pages"]["written"]))
            source.write_bytes(source.read_bytes().replace(b"\n\n", b"\n\n\n", 1))
            shifts.append(wiki(project, "build")[0])
        show("one new sentence", edits, f"median of 3; pages written: {written}")
        show("one blank line", shifts, "median of 3")


if __name__ == "__main__":
    main()
