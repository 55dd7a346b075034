"""Capturing a decision."""

from typing import Any

from serve.operations.base import Operation, Performer

OPERATIONS: tuple[Operation[Any, Any], ...] = ()


class DecisionsMethods(Performer):
    pass
