"""The wiki in the formats of other tools."""

from typing import Any

from serve.operations.base import Operation, Performer

OPERATIONS: tuple[Operation[Any, Any], ...] = ()


class ExportsMethods(Performer):
    pass
