"""From the rows of single questions to figures over all of them."""

import math
from collections.abc import Sequence
from dataclasses import fields
from statistics import fmean, median
from typing import get_args

from wiki_build.evaluating.results import (
    BASELINES,
    Comparison,
    Figures,
    Measure,
    Method,
    Miss,
    Outcome,
    Row,
    Trial,
)

_SIGNIFICANCE = 0.05


def figures(rows: Sequence[Row], method: Method) -> Figures:
    def overall(name: str) -> float | None:
        values = _values(rows, method, name)
        return (median(values) if name == "seconds" else fmean(values)) if values else None

    return Figures(*(overall(figure.name) for figure in fields(Figures)))


def comparisons(rows: Sequence[Row]) -> list[Comparison]:
    """For each measure that the baselines have too."""
    measures = (name for name in get_args(Measure) if _values(rows, BASELINES[0], name))
    return [_compare(rows, measure) for measure in measures]


def misses(rows: Sequence[Row]) -> list[Miss]:
    return [
        Miss(
            row.id,
            row.question,
            [source for source in row.gold if source not in row.methods["walk"].sources],
            [method for method in BASELINES if _has_all(row.methods[method])],
        )
        for row in rows
        if _has_all(row.methods["walk"]) is False or row.methods["walk"].answer_given == 0
    ]


def _has_all(trial: Trial) -> bool | None:
    """By the gold sources; for a question that has none, by the answer."""
    known = (trial.all_gold, trial.answer_read, trial.answer_given)
    return next((bool(value) for value in known if value is not None), None)


def _compare(rows: Sequence[Row], measure: Measure) -> Comparison:
    baseline = max(BASELINES, key=lambda method: math.fsum(_values(rows, method, measure)))
    pairs = zip(_values(rows, "walk", measure), _values(rows, baseline, measure), strict=True)
    gains = [walk - plain for walk, plain in pairs]
    better, worse = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
    lead = round(sum(gains), 9)
    outcome: Outcome = "more" if lead > 0 else "less" if lead < 0 else "same"
    is_clear = lead * (better - worse) > 0 and _sign_test(better, worse) < _SIGNIFICANCE
    return Comparison(measure, baseline, outcome, len(gains), better, worse, not is_clear)


def _sign_test(better: int, worse: int) -> float:
    """The chance of a split this uneven, if each method were as likely to win a question."""
    tail = sum(math.comb(better + worse, n) for n in range(min(better, worse) + 1))
    return 2 * tail / (1 << (better + worse))


def _values(rows: Sequence[Row], method: Method, name: str) -> list[float]:
    values = (getattr(row.methods[method], name) for row in rows)
    return [value for value in values if value is not None]
