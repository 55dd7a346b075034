"""Make random edits to small projects, build after every few, and compare with a full rebuild.

python -m benchmarks.edits [--edits N] [--seed S] [--each N] [--real-vectors]

Seeds are taken in turn from S, and each gets its own project. So `--seed S --edits 50` repeats
one that failed. The vectors are made up unless `--real-vectors` is given: see `benchmarks.trials`.
"""

import argparse
import itertools
import json
import sys
import time
import traceback
from collections import Counter
from contextlib import nullcontext

from benchmarks.trials import Trial, scratch_folder, take_shortcuts
from checks.acceptance import AcceptanceChecks
from tests.endpoint import Endpoint
from wiki_build.pipeline.state import remembering
from wiki_build.pipeline.steps import build_directly
from wiki_build.pipeline.survey import Request

_EDITS_AT_ONCE = [1, 1, 1, 2, 3, 4, 6]
_VERIFY_EVERY = 3


def run_seed(trial, edits, counts):
    def build(request):
        trial.steps.append(f"build {request.occasion} {' '.join(request.targets)}")
        counts["builds"] += 1
        report = build_directly(trial.project, request, AcceptanceChecks())
        assert not report.sources.failed, report.sources.failed
        counts["rejected by the judge"] += len(report.rejected)
        return report

    dice = trial.dice
    report = build(Request())
    for step in itertools.count(1):
        if report.to_review and dice.random() < 0.4 and (request := trial.decide()):
            counts["decisions in review"] += 1
            build(request)
        trial.edit(min(dice.choice(_EDITS_AT_ONCE), edits - trial.editor.counts.total()))
        if (luck := dice.random()) < 0.1:
            build(Request((dice.choice(trial.editor.sources()),)))
        elif luck < 0.25 and trial.mode:
            build(Request(occasion="save"))
        report = build(Request())
        is_last = trial.editor.counts.total() == edits
        if is_last or step % _VERIFY_EVERY == 0:
            counts["runs of verify"] += 1
            trial.verify()
        if is_last:
            break
    trial.compare()
    counts["comparisons with a full rebuild"] += 1
    counts["seeds that end with over 20 pages"] += report.pages.total > 20


def run(edits, first_seed=0, each=50):
    counts, kinds, projects, failed = Counter(), Counter(), Counter(), []
    with Endpoint(None) as endpoint:
        for seed, done in enumerate(range(0, edits, each), start=first_seed):
            with scratch_folder() as folder:
                trial = Trial(folder / "project", seed, endpoint, parallel=1)
                try:
                    # Every other seed builds as the watcher does.
                    with remembering(trial.root) if seed % 2 else nullcontext():
                        run_seed(trial, min(each, edits - done), counts)
                except Exception:
                    failed.append(seed)
                    print(trial.tell_of(traceback.format_exc()), file=sys.stderr)
            kinds += trial.editor.counts
            projects[trial.kind] += 1
            counts["calls"] += len(endpoint.requests)
    return {
        "edits": kinds.total(),
        "by kind": dict(kinds.most_common()),
        "seeds": dict(sorted(projects.items())),
        **counts,
        "failed seeds": failed,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--edits", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0, help="the first")
    parser.add_argument("--each", type=int, default=50, help="edits for each seed")
    parser.add_argument("--real-vectors", action="store_true")
    options = parser.parse_args()
    take_shortcuts(real_vectors=options.real_vectors)
    figures = run(options.edits, options.seed, options.each)
    print(json.dumps(figures | {"CPU seconds": round(time.process_time())}, indent=2))
    return bool(figures["failed seeds"])


if __name__ == "__main__":
    sys.exit(main())
