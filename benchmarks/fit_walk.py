"""Fits the local navigator's weights, and measures them on questions that they were not fitted to.

python -m benchmarks.fit_walk PROJECT QUESTIONS [PROJECT QUESTIONS]…

The weights are those under which the next page of a walk is most likely a gold one.
"""

import sys
from statistics import mean

import numpy as np
import torch

from benchmarks.questions import read_questions, recall
from serve import Wiki
from wiki_build.answering.query import Query
from wiki_build.answering.scorer import LINK_WEIGHTS, PAGE_WEIGHTS, PageScorer

STEPS, CANDIDATES = 5, 100
NAMES = [*PAGE_WEIGHTS, *LINK_WEIGHTS, "late origin"]
# Large weights cost this much, in units of their features' spread.
PENALTY = 1e-3


class Case:
    def __init__(self, snapshot, row):
        self.row, self.cards = row, list(snapshot.cards.values())
        self.scorer = PageScorer(Query(snapshot, row["question"]))

    def walk(self, weights, seen=None):
        """Its recall. With no weights it takes only gold pages. Each step is noted in `seen`."""
        read = []
        for _ in range(STEPS):
            found = {source for page in read for source in self.cards[page].sources}
            wanted = set(self.row["gold"]) - found
            is_gold = np.array([not wanted.isdisjoint(card.sources) for card in self.cards])
            pages, links = self._features(read)
            scores = score(start() if weights is None else weights, pages, links).numpy()
            scores[read] = -np.inf
            if is_gold.any() and seen is not None:
                best = np.argsort(-scores)[:CANDIDATES]
                if is_gold[best].any():
                    seen.append((pages[best], links[best], torch.tensor(is_gold[best])))
            if weights is None and not is_gold.any():
                break
            read.append(
                int((np.where(is_gold, scores, -np.inf) if weights is None else scores).argmax())
            )
        return recall(self.row, [self.cards[page] for page in read])

    def _features(self, read):
        links = np.zeros((len(self.cards), STEPS - 1, len(LINK_WEIGHTS) + 1), "f4")
        for place, leads in enumerate(map(self.scorer.leads, read)):
            links[leads.pages, place, :-1] = leads.features
            links[leads.pages, place, -1] = np.log1p(place)
        return torch.tensor(self.scorer.features.of_pages(read)), torch.tensor(links)


def start():
    """It only chooses the candidates of the first round."""
    return torch.tensor([5.0 if name == "meaning" else 1.0 * (name != "length") for name in NAMES])


def score(weights, pages, links):
    own, of_links = weights[: len(PAGE_WEIGHTS)], weights[len(PAGE_WEIGHTS) :]
    return pages @ own + torch.log1p((torch.exp(links @ of_links) * links[..., 0]).sum(-1))


def best_weights(seen):
    pages, links, is_gold = map(torch.stack, zip(*seen, strict=True))
    spread = torch.cat([pages.flatten(0, 1).std(0), links[links[..., 0] > 0].std(0)])
    weights = torch.zeros(len(NAMES), requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=120, line_search_fn="strong_wolfe")

    def loss():
        optimiser.zero_grad()
        scores = score(weights, pages, links)
        surprise = scores.logsumexp(1) - scores.masked_fill(~is_gold, -1e4).logsumexp(1)
        total = surprise.mean() + PENALTY * (weights * spread).square().sum()
        total.backward()
        return total

    optimiser.step(loss)
    return weights.detach()


def fit(cases):
    """First on walks along gold pages, then also on the walks that those weights take."""
    seen, weights = [], None
    for _ in range(2):
        for case in cases:
            case.walk(weights, seen)
        weights = best_weights(seen)
    return weights


def main(arguments):
    sets = {}
    for project, file in zip(arguments[::2], arguments[1::2], strict=True):
        snapshot = Wiki(project).snapshot()
        sets[project] = [Case(snapshot, row) for row in read_questions(file)]
    held_out = {project: [] for project in sets}
    for half in (0, 1):
        weights = fit([case for cases in sets.values() for case in cases[half::2]])
        for project, cases in sets.items():
            held_out[project] += [case.walk(weights) for case in cases[1 - half :: 2]]
    for project, recalls in held_out.items():
        print(f"{project}: recall@{STEPS} {100 * mean(recalls):.1f}, each half fitted on the other")
    weights = fit([case for cases in sets.values() for case in cases])
    print({name: round(float(weight), 1) for name, weight in zip(NAMES, weights, strict=True)})


if __name__ == "__main__":
    main(sys.argv[1:])
