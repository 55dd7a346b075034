"""A judge's verdicts on the model-labelled claims in judge-claims.json.

python -m benchmarks.judge PROJECT

The judge is the one in PROJECT/wiki.toml. A chat model gets the prompts of a build. If `entailment`
is set, that model is tried in its place, on the English claims.
"""

import json
import sys
from collections import Counter
from pathlib import Path

from wiki_build.distill.judge import INSTRUCTIONS, Brief, Case, hearings
from wiki_build.models.entailment import entailed
from wiki_build.models.gateway import Gateway
from wiki_build.project import Project

CLAIMS = json.loads(Path(__file__).with_name("judge-claims.json").read_text("utf-8"))["claims"]


def case_of(claim):
    evidence = claim["headings"], claim["passage"]
    return Case(str(claim["id"]), "claim", claim["claim"], evidence, ("source",), "page")


def accepted_by_chat(model, cases):
    gateway, accepted = Gateway("judge", model), set()
    questions = hearings(
        cases, INSTRUCTIONS, "", 10**6, brief=Brief({}, {}, ""), on_opinion=lambda _: None
    )
    for question in questions:
        reading = question.read(gateway.ask(question.prompt, lambda _: None), is_retry=False)
        assert not reading.faults, reading.faults
        for record in reading.records:
            accepted.update(json.loads(bytes(record.value)).get("accepted", ()))
    return accepted


def main():
    models = Project.open(sys.argv[1]).settings.models
    claims = [claim for claim in CLAIMS if claim["language"] == "en" or not models.entailment]
    cases = list(map(case_of, claims))
    if models.entailment:
        said = entailed(models.entailment, [("\n".join(c.evidence), c.text) for c in cases])
        accepted = {case.key for case, ok in zip(cases, said, strict=True) if ok}
    else:
        accepted = accepted_by_chat(models.chat_judge, cases)
    for language in sorted({claim["language"] for claim in claims}):
        own = [claim for claim in claims if claim["language"] == language]
        counts = Counter((claim["supported"], str(claim["id"]) in accepted) for claim in own)
        false, true = (sum(counts[label, ok] for ok in (True, False)) for label in (False, True))
        print(f"{language}: caught {counts[False, False]} of {false};", end=" ")
        print(f"false alarms {counts[True, False]} of {true}")
    for claim in claims:
        if claim["supported"] != (str(claim["id"]) in accepted):
            print(f"wrong on {claim['id']} ({claim['fault'] or 'true'}): {claim['claim']}")


if __name__ == "__main__":
    main()
