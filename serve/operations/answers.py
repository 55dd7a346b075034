"""Filing an answer."""

from typing import Any

from serve.operations.base import Operation, Performer

OPERATIONS: tuple[Operation[Any, Any], ...] = ()


class FiledAnswersMethods(Performer):
    pass
