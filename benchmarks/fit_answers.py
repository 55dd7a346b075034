"""Fits the weights that rank passages and decide `found`, and scores each set without itself.

python -m benchmarks.fit_answers PROJECT…

Each built project has a questions.jsonl, in the form that `wiki eval` takes, with `gold` lines.
"""

import json
import sys
from dataclasses import asdict
from functools import cache
from pathlib import Path

import torch

from serve import Wiki
from wiki_build.answering import quoting, ranking, sureness
from wiki_build.tools.evaluation.cases import Lines, judge, reliability

# The features of each set of weights, and how much a large weight costs, in units of its spread.
FEATURES = {
    "NOMINATING": "meaning, words, covered, page, length, aside, code, form",
    "RANKING": "relevance, alone, meaning, page, length, aside, form",
    "SURENESS": "base, clear relevance, meaning, quotes' share, page's share, unknown words, "
    "states it",
    "SURENESS_WITHOUT_RERANKER": "base, meaning, covered, quotes' share, page's share, "
    "unknown words",
}
PENALTY = 5e-3
# `found` is to be right at least so often, over the sets that are fitted on.
PRECISION = 0.84


class Trial:
    """One question, with what was weighed for it."""

    def __init__(self, wiki, case):
        self.gold = [Lines(each["source"], *each["lines"]) for each in case["gold"]]
        history, seen = [], []
        for earlier in case.get("earlier", ()):
            history = wiki.ask(earlier, history=history, record=False).history
        choose = quoting.choose
        quoting.choose = lambda *given: seen.append(choose(*given)) or seen[-1]
        try:
            self.answer = wiki.ask(case["question"], history=history, record=False)
        finally:
            quoting.choose = choose
        self.choice = seen[0][0]
        self.is_whole = len(seen[0]) == 1
        self.judged = judge(self.answer, self.gold)

    def is_gold(self, quote):
        return Lines(quote.source, quote.passage.first, quote.passage.last).is_among(self.gold)

    def labelled(self, found):
        return [(each.features, self.is_gold(each.quote)) for each in found]


def minimised(loss, rows):
    spread = torch.cat(rows).std(0)
    found = torch.zeros(len(spread), requires_grad=True)
    optimiser = torch.optim.LBFGS([found], max_iter=100, line_search_fn="strong_wolfe")

    def step():
        optimiser.zero_grad()
        total = loss(found) + PENALTY * (found * spread).square().sum()
        total.backward()
        return total

    optimiser.step(step)
    return found.detach()


def matrix(name, all_features):
    return torch.tensor(
        [[float(s.get(n, 0)) for n in FEATURES[name].split(", ")] for s in all_features]
    )


def named(name, values):
    return {n: round(float(v), 2) for n, v in zip(FEATURES[name].split(", "), values, strict=True)}


def fit_order(name, lists):
    """Under these weights, the first of each list is most likely a gold passage."""
    lists = [each for each in lists if any(is_gold for _, is_gold in each)]
    rows = [matrix(name, [features for features, _ in each]) for each in lists]
    pad = torch.nn.utils.rnn.pad_sequence
    features = pad(rows, batch_first=True)
    labels = pad([torch.tensor([1 + gold for _, gold in each]) for each in lists], batch_first=True)

    def loss(found):
        scores = features @ found
        every, gold = (scores.masked_fill(labels < n, -1e4).logsumexp(1) for n in (1, 2))
        return (every - gold).mean()

    return named(name, minimised(loss, rows))


def fit_sureness(name, sets):
    """Logistic regression, with the threshold at which `PRECISION` is just reached."""
    trials = [
        t
        for each in sets
        for t in each
        if t.is_whole and t.choice.features and not t.choice.lacking
    ]
    features = matrix(name, [trial.choice.features for trial in trials])
    right = torch.tensor([any(map(t.is_gold, t.choice.quotes)) for t in trials]).float()
    logistic = torch.nn.functional.binary_cross_entropy_with_logits
    found = minimised(lambda found: logistic(features @ found, right), [features])
    scores, order = (features @ found).sort(descending=True)
    precision = right[order].cumsum(0) / torch.arange(1, len(order) + 1)
    found[0] -= scores[(precision >= PRECISION).nonzero().max()]
    return named(name, found)


def use(**fitted):
    for name, values in fitted.items():
        weights = getattr(sureness if name.startswith("SURENESS") else ranking, name)
        weights.clear()
        weights.update(values)


def fit(sets, has_reranker):
    """On the trials of those sets."""
    trials = [trial for each in sets for trial in each]
    if not has_reranker:
        return {"SURENESS_WITHOUT_RERANKER": fit_sureness("SURENESS_WITHOUT_RERANKER", sets)}
    nominees = [t.labelled(t.choice.ranking.scorer.nominees(60)) for t in trials if t.gold]
    return {
        "NOMINATING": fit_order("NOMINATING", nominees),
        "RANKING": fit_order("RANKING", [t.labelled(t.choice.ranked) for t in trials]),
        "SURENESS": fit_sureness("SURENESS", sets),
    }


def figures(trials):
    found = asdict(reliability([trial.judged for trial in trials]))
    return {name: 100 * share for name, share in found.items() if isinstance(share, float)}


def run(project):
    lines = Path(project, "questions.jsonl").read_text("utf-8").splitlines()
    wiki = Wiki(project)
    return [Trial(wiki, json.loads(line)) for line in lines]


def main(projects):
    scores = cache(ranking.relevance)
    ranking.relevance = lambda model, question, texts, embedder: [
        scores(model, question, (t,), embedder)[0] for t in texts
    ]
    has_reranker = Wiki(projects[0]).snapshot().project.settings.asking.reranker != "none"
    sets = {project: run(project) for project in projects}
    for project in projects:
        use(**fit([trials for other, trials in sets.items() if other != project], has_reranker))
        print(project, {name: round(value, 1) for name, value in figures(run(project)).items()})
    for name, values in fit(sets.values(), has_reranker).items():
        print(f"{name} = {values}")


if __name__ == "__main__":
    main(sys.argv[1:])
