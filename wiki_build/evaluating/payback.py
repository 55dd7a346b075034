"""After how many questions the build's cost is earned back."""

import math

from wiki_build.answering.snapshot import Snapshot
from wiki_build.evaluating.results import Figures, Payback, Resource
from wiki_build.ledger.records import Usage
from wiki_build.ledger.spending import spent_building
from wiki_build.models.gateway import Gateway


def paybacks(snapshot: Snapshot, walk: Figures, baseline: Figures) -> dict[Resource, Payback]:
    spent = spent_building(snapshot.ledger)
    cost = spent.cost if _is_priced(snapshot, spent) else None
    return {
        "tokens": payback(spent.tokens, walk.tokens, baseline.tokens),
        "cost": payback(cost, walk.cost, baseline.cost),
        "seconds": payback(snapshot.generation.seconds, walk.seconds, baseline.seconds),
    }


def payback(build: float | None, walk: float | None, baseline: float | None) -> Payback:
    """`walk` and `baseline` are what one question takes."""
    amounts = (build, walk, baseline)
    if walk is None or baseline is None:
        return Payback("unknown", None, *amounts)
    # Even a free build does not pay if each question then costs more.
    if walk >= baseline:
        return Payback("never", None, *amounts)
    if build is None:
        return Payback("unknown", None, *amounts)
    if not build:
        return Payback("at_once", 0, *amounts)
    # Rounded first, or the last digit of a price could add a question.
    return Payback("after", math.ceil(round(build / (baseline - walk), 6)) or 1, *amounts)


def _is_priced(snapshot: Snapshot, spent: Usage) -> bool:
    """The ledger has 0 both for a model that is free and for one whose price is not known."""
    if not spent.tokens:
        return True
    models = snapshot.project.settings.models
    prices = [Gateway("writer", m).cost(1, 1) for m in (models.writer, models.chat_judge) if m]
    return None not in prices and (spent.cost > 0 or set(prices) == {0})
