"""Which entries do not help, and whether skills and the wiki do."""

from math import comb
from statistics import mean, median

from wiki_build.learning.experience.admission import type_of
from wiki_build.learning.experience.matching import key_of
from wiki_build.learning.experience.results import (
    GROUP_NAMES,
    ExperienceReport,
    Group,
    Reporting,
    Standing,
)
from wiki_build.learning.experience.shelf import Shelf
from wiki_build.learning.experience.uses import Outcome
from wiki_build.project import Project

_FEWEST_RUNS, _READS_IN_VAIN, _CHANCE = 5, 3, 0.05


def report(project: Project, asked: Reporting) -> ExperienceReport:
    shelf, kind = Shelf(project), key_of(type_of(asked.task_type))
    entries = [shelf.standing(e) for e in shelf.entries if kind in ("", key_of(e.note.task_type))]
    entries.sort(key=lambda entry: (key_of(entry.task_type), entry.name))
    runs = [u for u in shelf.uses if isinstance(u, Outcome) and kind in ("", key_of(u.task_type))]
    groups = [_group(skill, wiki, runs) for skill, wiki in GROUP_NAMES]
    bare, skilled, both, informed = groups
    pairs = [(skilled, bare), (both, skilled), *[(informed, bare)] * bool(informed.runs)]
    unhelpful = sorted(filter(_is_unhelpful, entries), key=lambda e: (-e.failed, -e.reads))
    return ExperienceReport(
        tuple(entries),
        tuple(entry.name for entry in unhelpful),
        tuple(groups),
        tuple(_finding(*pair) for pair in pairs),
        tuple(shelf.problems),
    )


def _is_unhelpful(entry: Standing) -> bool:
    is_in_vain = entry.reads >= _READS_IN_VAIN and not entry.worked
    return entry.status != "archived" and (is_in_vain or entry.failed >= max(1, entry.worked))


def _group(skill: bool, wiki: bool, runs: list[Outcome]) -> Group:
    own = [run for run in runs if (bool(run.skill), bool(run.entries)) == (skill, wiki)]
    seconds = [run.seconds for run in own if run.seconds is not None]
    interventions = [run.interventions for run in own if run.interventions is not None]
    worked = sum(run.worked for run in own)
    return Group(
        skill,
        wiki,
        len(own),
        worked,
        round(worked / len(own), 3) if own else None,
        median(seconds) if seconds else None,
        round(float(mean(interventions)), 2) if interventions else None,
    )


def _finding(one: Group, other: Group) -> str:
    first, second = (GROUP_NAMES[group.skill, group.wiki] for group in (one, other))
    opening = f"{first.capitalize()} against {second}"
    if min(one.runs, other.runs) < _FEWEST_RUNS:
        counts = f"{one.runs} and {other.runs}"
        return f"{opening}: too few runs to compare ({counts}; each needs {_FEWEST_RUNS})."
    counts = f"{one.worked} of {one.runs} against {other.worked} of {other.runs}"
    if chance_of(one.worked, one.runs, other.worked, other.runs) >= _CHANCE:
        return f"{opening}: no difference that chance would not explain ({counts})."
    better = one.worked * other.runs > other.worked * one.runs
    return f"{opening}: worked {'more' if better else 'less'} often ({counts})."


def chance_of(worked: int, runs: int, other_worked: int, other_runs: int) -> float:
    """Fisher's exact test, on both sides. SciPy would take a second to load."""
    total = worked + other_worked
    least = max(0, total - other_runs)
    ways = [comb(runs, least) * comb(other_runs, total - least)]
    for n in range(least, min(runs, total)):
        ways.append(ways[-1] * (runs - n) * (total - n) // ((n + 1) * (other_runs - total + n + 1)))
    return sum(count for count in ways if count <= ways[worked - least]) / sum(ways)
