"""What the acceptance checks found, as kinds of finding."""

from collections.abc import Container, Iterable, Iterator

from checks.health.findings import Finding, Kind, Place
from wiki_build.ledger.records import CheckResult, Failure

_KIND_BY_CHECK: dict[int, Kind] = {
    2: "missing_field",
    3: "format_drift",
    4: "format_drift",
    5: "format_drift",
    6: "broken_link",
    8: "not_in_index",
}


def faults_in(
    results: Iterable[CheckResult], excused: Container[Failure] = ()
) -> Iterator[Finding]:
    for result in results:
        if kind := _KIND_BY_CHECK.get(result.number):
            for failure in (f for f in result.failures if f not in excused):
                place = Place.in_page(failure.path, failure.line)
                yield Finding.at(place, kind, failure.reason, failure.fix)
