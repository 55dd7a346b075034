"""The time from saving a sentence until its page holds it, under `wiki watch` or `wiki up`.

python -m benchmarks.watch FOLDER [up]
"""

import statistics
import sys
import tempfile
import time
from contextlib import suppress

from benchmarks.measuring import project_from, wiki
from tests.running import free_port, running, until

SAVES = 20


def save(project, source, sentence):
    """Seconds until a page has it. That may be a new one, if its section has grown enough."""
    start, since = time.perf_counter(), time.time() - 1

    def is_on_a_page():
        # A page may be replaced or removed just now.
        with suppress(FileNotFoundError):
            pages = (p for p in project.glob("wiki/*/*.md") if p.stat().st_mtime > since)
            return any(sentence in page.read_text("utf-8") for page in pages)

    with source.open("a", encoding="utf-8") as file:
        file.write(f"\n{sentence}\n")
    until(is_on_a_page, patience=30)
    return time.perf_counter() - start


def main():
    with tempfile.TemporaryDirectory() as folder:
        project = project_from(sys.argv[1], folder)
        wiki(project, "build")
        sources = sorted((project / "raw").rglob("*.md"))
        is_up = sys.argv[2:] == ["up"]
        command = ["up", "--port", 0, "--ui-port", free_port()] if is_up else ["watch"]
        times = []
        with running(project, *command) as watcher:
            watcher.says("Watching")
            if is_up:
                watcher.says("Dagster's UI")
            for number in range(SAVES):
                time.sleep(3)
                source = sources[len(sources) * number // SAVES]
                times.append(save(project, source, f"This sentence was saved in trial {number}."))
            time.sleep(3)
            with sources[1].open("a", encoding="utf-8") as file:
                file.write("\nThis sentence is for a build by hand.\n")
            handed, _ = wiki(project, "build", "--force", str(sources[1]))
        wiki(project, "verify")
    print(" ".join(f"{seconds:.2f}" for seconds in times))
    print(
        f"first {times[0]:.2f} s, median {statistics.median(times):.2f} s, worst {max(times):.2f} s"
    )
    print(f"`wiki build --force SOURCE` just after a save, handed over: {handed.seconds:.1f} s")


if __name__ == "__main__":
    main()
