"""The code's hash in the traces: what another release made is stale."""

from collections.abc import Mapping

from wiki_build.hashing import code_version
from wiki_build.ledger.records import Trace
from wiki_build.ledger.store import Ledger

# By name, the hash of each.
Inputs = Mapping[str, str]
CODE_INPUT = "the code of wiki-build"
# Traces hold dozens of hashes each; 96 bits of one are plenty to tell that it changed.
_HASH_LENGTH = 24


def as_traced(inputs: Inputs) -> dict[str, str]:
    everything = {**inputs, CODE_INPUT: code_version()}
    return {name: digest[:_HASH_LENGTH] for name, digest in everything.items()}


def is_by_this_code(trace: Trace) -> bool:
    return trace.inputs[CODE_INPUT] == code_version()[:_HASH_LENGTH]


def state_of_traces(ledger: Ledger) -> tuple[str, int]:
    """While this is as the last build left it, no trace is outdated, and none was deleted."""
    return code_version(), ledger.traces.count()


def as_outdated(trace: Trace) -> Trace:
    """Its result can still be read, but it says nothing of its inputs, and must run again."""
    return Trace({CODE_INPUT: ""}, trace.digest, "", (), trace.generation)
