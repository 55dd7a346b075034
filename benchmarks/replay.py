"""Replay a history of edits, and check the wiki after each.

python -m benchmarks.replay FOLDER PATCHES [distill]

With `distill`, the writer is the fake model, which words each reply differently.
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.audit import broken_links, letters, read
from benchmarks.measuring import project_from, wiki
from serve import Wiki
from tests.endpoint import Endpoint
from tests.fake_model import FakeModel, settings_for
from wiki_build.answering.snapshot import open_published
from wiki_build.distill.units import units_of
from wiki_build.pipeline.rules.composing import wording_of
from wiki_build.pipeline.rules.reading import document_of, findings_of
from wiki_build.project import Project


def page_files(project):
    return {
        file.relative_to(project / "wiki").as_posix(): (file.read_bytes(), file.stat().st_mtime_ns)
        for file in (project / "wiki").glob("*/*.md")
        if file.parent.name != "topics"
    }


def passages(project):
    with open_published(Project.open(project)) as published:
        wordings = [published.value(wording_of, page) for page in published.pages]
    return {text for wording in wordings for text in wording.model_input}


def claims_by_block(project):
    """By source and block text: its claims' wording, and the headings and the block above it."""
    found = {}
    with open_published(Project.open(project)) as published:
        for source in {
            s for page in published.pages.values() if page.is_distilled for s in page.sources
        }:
            units = units_of(published.value(document_of, source))
            repeats = Counter(unit.text for unit in units)
            for finding in published.value(findings_of, source).findings:
                unit = units[finding.unit]
                context = [units[n].text for n in (*unit.headings, unit.number - 1)]
                # Equal blocks are told apart by their headings.
                place = finding.claim.under if repeats[unit.text] > 1 else ""
                if finding.is_restated:
                    entry = found.setdefault((source, unit.text, place), (set(), context))
                    entry[0].add(finding.claim.block.text)
    return found


def visible(markdown):
    return letters(re.sub(r"\]\([^)]*\)|\{#[^}]*\}|</?(span|sup|div)\b[^>]*>", "", markdown))


def deleted_sentences(patch, project):
    """Those that the patch took out, and that now stand in no source."""
    remaining = "\0".join(visible(read(file)) for file in (project / "raw").rglob("*.md"))
    lines = [line[1:] for line in read(patch).split("\n") if re.match(r"-(?!--)", line)]
    sentences = {s for line in lines for s in re.split(r"(?<=[。！？])", line)}
    return [s for s in sorted(sentences) if len(visible(s)) >= 10 and visible(s) not in remaining]


def traces_of(sentence, project, wiki_text):
    reader = Wiki(project)
    answer = reader.ask(sentence, record=False)
    places = {
        "a file": [wiki_text],
        "a search hit": [
            visible(t) for hit in reader.search(sentence) for t in (hit.text, hit.quote)
        ],
        "an answer": [visible(t) for t in (answer.answer, *(c.quote for c in answer.citations))],
    }
    return [place for place, texts in places.items() if any(visible(sentence) in t for t in texts)]


def replay(project, patch, seen):
    before, claims_before = page_files(project), claims_by_block(project)
    subprocess.run(["patch", "-s", "-p1", "-i", str(patch)], cwd=project / "raw", check=True)
    for backup in (project / "raw").rglob("*.orig"):
        backup.unlink()
    run, report = wiki(project, "build")
    wiki(project, "verify")
    after, faults = page_files(project), broken_links(project)
    touched = sorted(path for path in after if after[path] != before.get(path))
    changed = sorted(path for path in after if after[path][0] != before.get(path, [None])[0])
    if not touched == changed == report["pages"]["written"]:
        faults.append("the pages written are not those whose bytes changed")
    new = passages(project) - seen
    seen |= new
    if report["embedded"] != len(new):
        faults.append(f"{report['embedded']} passages embedded, but {len(new)} are new")
    # The log is history: it keeps the file name of a page whose heading has gone.
    files = [f for f in (project / "wiki").rglob("*") if f.is_file() and f.name != "log.md"]
    cards = json.loads(read(project / "wiki/meta/pages.json"))
    own = {c["path"] for c in cards if set(c["sources"]) & set(report["sources"]["changed"])}
    wiki_text = "\0".join(visible(read(file)) for file in files)
    deleted = deleted_sentences(patch, project)
    faults += [f"in {place}: {s}" for s in deleted for place in traces_of(s, project, wiki_text)]
    claims = claims_by_block(project)
    untouched = claims.keys() & claims_before.keys()
    reworded = [block for block in untouched if claims[block][0] != claims_before[block][0]]
    faults += [f"reworded: {b[1]}" for b in reworded if claims[b][1] == claims_before[b][1]]
    writing = {
        "calls": report["model"]["calls"],
        "prompt characters": report["model"]["prompt_chars"],
        "untouched blocks": len(untouched),
        "of those reworded": len(reworded),
    }
    return (writing if claims else {}) | {
        "sources": len(report["sources"]["changed"]),
        "pages written": len(touched),
        "of other sources": len(set(touched) - own),
        "passages embedded": report["embedded"],
        "seconds": round(run.seconds, 1),
        "deleted sentences": len(deleted),
    }, faults


def main():
    with tempfile.TemporaryDirectory() as folder, Endpoint(FakeModel(vary=True)) as endpoint:
        project = project_from(sys.argv[1], folder)
        if sys.argv[3:]:
            (project / "wiki.toml").write_text(settings_for(endpoint.url, sys.argv[3]))
        print("pages:", wiki(project, "build")[1]["pages"]["total"])
        seen, rows, fault_count = passages(project), [], 0
        for patch in sorted(Path(sys.argv[2]).resolve().glob("*.patch")):
            row, faults = replay(project, patch, seen)
            print(patch.name, json.dumps(row), *faults, flush=True)
            rows.append(row)
            fault_count += len(faults)
    for name in rows[0]:
        values = [row[name] for row in rows]
        print(
            f"{name}: median {statistics.median(values)}, worst {max(values)}, sum {sum(values):g}"
        )
    sys.exit(f"{fault_count} faults" if fault_count else 0)


if __name__ == "__main__":
    main()
