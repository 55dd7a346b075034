"""What is asked about experience, and what comes back. A client needs nothing else."""

from dataclasses import dataclass, field
from typing import Literal

from wiki_build.store.records import Problem

Status = Literal["draft", "verified", "stale", "archived"]
Value = str | int | float | bool
# By whether a skill was used, and an entry.
GROUP_NAMES = {
    (False, False): "no skill",
    (True, False): "a skill alone",
    (True, True): "a skill with the wiki",
    (False, True): "the wiki alone",
}


@dataclass(frozen=True)
class Lesson:
    """Any field may be left out, so that all that it lacks can be said at once."""

    task_type: str = ""
    tags: tuple[str, ...] = ()
    scenario: str = ""
    # Names with their values or versions. As a number, 3.10 would become 3.1.
    environment: dict[str, str] = field(default_factory=dict)
    cause: str = ""
    steps: tuple[str, ...] = ()
    parameters: dict[str, Value] = field(default_factory=dict)
    verification: str = ""
    owner: str = ""
    title: str = ""
    skill: str = ""
    skill_step: str = ""
    corrected_step: str = ""
    # The entry to add it to, however little alike they are.
    entry: str = ""


@dataclass(frozen=True)
class Standing:
    """An entry, and how its present steps have fared."""

    name: str
    path: str
    title: str
    task_type: str
    status: Status
    reason: str
    reads: int
    worked: int
    failed: int
    # The different tasks that count towards "verified".
    tasks: int
    last_failure: str
    # The skills that it corrects.
    skills: tuple[str, ...]


@dataclass(frozen=True)
class Learned:
    action: Literal["created", "appended", "refused"]
    # For a refusal, the entry that holds it already, if one does.
    entry: Standing | None = None
    lacks: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()


@dataclass(frozen=True)
class Match:
    entry: Standing
    text: str
    # Between its environment and the caller's.
    differences: tuple[str, ...]


@dataclass(frozen=True)
class Recalled:
    matches: tuple[Match, ...]
    # If there is no match: why, and each task type with its tags.
    reason: str = ""
    task_types: dict[str, tuple[str, ...]] = field(default_factory=dict)
    problems: tuple[Problem, ...] = ()


@dataclass(frozen=True)
class Recorded:
    entries: tuple[Standing, ...]
    remarks: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()


@dataclass(frozen=True)
class Group:
    """The runs that had the same help. A figure that nobody gave is None."""

    skill: bool
    wiki: bool
    runs: int
    worked: int
    rate: float | None
    median_seconds: float | None
    mean_interventions: float | None


@dataclass(frozen=True)
class ExperienceReport:
    entries: tuple[Standing, ...]
    # Names of entries.
    unhelpful: tuple[str, ...]
    groups: tuple[Group, ...]
    findings: tuple[str, ...]
    problems: tuple[Problem, ...] = ()


@dataclass(frozen=True)
class SkillDiff:
    skill: str
    diff: str
    # The names of the entries that are in the diff, and why each other one is not.
    entries: tuple[str, ...]
    left_out: tuple[Problem, ...]
    problems: tuple[Problem, ...] = ()
