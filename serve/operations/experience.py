"""Experience for agents."""

from typing import Any

from serve.operations.base import Operation, Performer

OPERATIONS: tuple[Operation[Any, Any], ...] = ()


class ExperienceMethods(Performer):
    pass
