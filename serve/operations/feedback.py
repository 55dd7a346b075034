"""Feedback on answers, and the questions that found nothing."""

from typing import Any

from serve.operations.base import Operation, Performer

OPERATIONS: tuple[Operation[Any, Any], ...] = ()


class FeedbackMethods(Performer):
    pass
