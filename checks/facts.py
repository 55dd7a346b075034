"""The rows of the table that is validated."""

from typing import Literal, NamedTuple

from wiki_build.ledger.records import Failure

Expected = Literal["equal", "at most", "unique", "known type", "safe name", "date"]
REBUILD = "Run `wiki build`."
RESTORE = "Undo the edit, or run `wiki build` to keep it as your own."


class Fact(NamedTuple):
    expected: Expected
    found: str | int
    # For "equal" and "at most", what it is compared with.
    wanted: str | int | None
    # What is reported if it is not as expected.
    failure: Failure


def equal(found: object, wanted: object, failure: Failure) -> Fact:
    return Fact("equal", str(found), str(wanted), failure)


def at_most(found: int, limit: int, failure: Failure) -> Fact:
    return Fact("at most", found, limit, failure)


def expect(expected: Expected, found: str, failure: Failure) -> Fact:
    return Fact(expected, found, None, failure)


def present(is_there: bool, failure: Failure) -> Fact:
    return equal("present" if is_there else "absent", "present", failure)
