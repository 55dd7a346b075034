"""Is a large file read in time proportional to its size, and in how much memory?

python -m benchmarks.reading [KIND...]

Each file is loaded and parsed as a build does it, in a new process. Memory is the sum of the peaks
of that process and of its reader's.
"""

import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measuring import MAXRSS_PER_MEGABYTE
from tests.pdfs import manual
from wiki_build.ingest.converters import isolation
from wiki_build.ingest.converters.loading import load_text, parse_text
from wiki_build.ingest.formats import syntax_of
from wiki_build.settings import ReadingSettings

WORDS = "the kiln is fired slowly until a cone bends and glaze melts over 900 degrees (dry)".split()  # noqa: SIM905
CHINESE = "窑温升到九百度以后保持两个小时釉料开始熔化测温锥弯曲"


def sentences(megabytes, language):
    choose, size = random.Random(0), 0
    while size < megabytes * 2**20:
        if language == "en":
            sentence = " ".join(choose.choices(WORDS, k=choose.randint(6, 20))).capitalize() + ". "
        else:
            sentence = "".join(choose.choices(CHINESE, k=choose.randint(8, 30))) + "。"
        size += len(sentence.encode())
        yield sentence


def text(megabytes, language="en", ending="\n\n"):
    each = enumerate(sentences(megabytes, language), start=1)
    return "".join(s + ending * (number % 5 == 0) for number, s in each).encode()


def markdown(megabytes):
    paragraphs = text(megabytes).decode().replace("glaze", "*glaze*").split("\n\n")
    each = enumerate(paragraphs)
    return "".join(f"## Firing {n}\n\n" * (n % 8 == 0) + f"{p}\n\n" for n, p in each).encode()


SIZES = (12.5, 25, 50)
KINDS = {
    "text": ("a.txt", "MB", SIZES, text),
    "one-line": ("a.txt", "MB", SIZES, lambda size: text(size, ending="")),
    "chinese": ("a.txt", "MB", SIZES, lambda size: text(size, "zh")),
    "pdf": ("a.pdf", "pages", (125, 250, 500), manual),
    "markdown": ("a.md", "MB", SIZES, markdown),
}


def read(file):
    limits, start = ReadingSettings(), time.perf_counter()
    loaded = load_text(file.name, file.read_bytes(), limits)
    document = parse_text(loaded.text, syntax_of(file.name), limits)
    seconds = time.perf_counter() - start
    assert document.blocks and not document.warnings, document.failure or document.warnings
    isolation.stop_idle()
    usages = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    megabytes = sum(u.ru_maxrss for u in usages) / MAXRSS_PER_MEGABYTE
    processor = sum(u.ru_utime + u.ru_stime for u in usages)
    blocks = len(document.blocks)
    print(f"{seconds:6.1f} s {processor:6.1f} CPU s {megabytes:6.0f} MB {blocks:9,} blocks")


def main():
    if sys.argv[1:2] == ["--file"]:
        return read(Path(sys.argv[2]))
    for kind in sys.argv[1:] or KINDS:
        name, unit, sizes, make = KINDS[kind]
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                (file := Path(folder, name)).write_bytes(make(size))
                print(f"{kind:<9}{size:5g} {unit:<6}", end="", flush=True)
                subprocess.run([sys.executable, "-m", __spec__.name, "--file", file], check=True)
    return None


if __name__ == "__main__":
    main()
