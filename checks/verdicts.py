"""The ten checks by name, and their verdicts from their facts."""

from collections.abc import Iterable, Mapping
from itertools import chain

from checks.facts import Fact
from checks.suite import unexpected_rows
from wiki_build.ledger.records import CheckResult, Failure
from wiki_build.settings import Settings

# By the number of their check.
Facts = Mapping[int, Iterable[Fact]]
NAMES = {
    1: "statements are supported",
    2: "front matter is complete",
    3: "sections follow the type",
    4: "sources are listed and dated",
    5: "file names are safe",
    6: "links lead somewhere",
    7: "sources are stamped and intact",
    8: "the index lists each page",
    9: "the log is in order",
    10: "nothing was lost",
}


def verdicts(facts: Facts, settings: Settings, more: Iterable[Facts] = ()) -> list[CheckResult]:
    """`more` are further tables for the same checks, each validated on its own."""
    failures: dict[int, set[Failure]] = {number: set() for number in facts}
    for table in chain([facts], more):
        rows = [(number, fact) for number, own in table.items() for fact in own]
        for position in unexpected_rows([fact for _, fact in rows], settings.page_types):
            number, fact = rows[position]
            failures[number].add(fact.failure)
    return [
        CheckResult(number, NAMES[number], not found, tuple(sorted(found)))
        for number, found in sorted(failures.items())
    ]
