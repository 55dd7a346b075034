"""A wiki that leaves its reading to a process that has the models loaded, if there is one."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

from serve.declaring import ON_STEP, Arguments, Operation
from serve.local import Wiki
from wiki_build.answering.scope import Scope
from wiki_build.schedule.handover import Caller, NotDoneError, Work, call

_LOG = logging.getLogger(__name__)
_NEED_MODELS = ("ask", "search", "gaps")


class ConnectedWiki(Wiki):
    """What writes is done here, so that it is done once whatever becomes of the other process."""

    def perform(self, operation: Operation, arguments: Arguments) -> Any:
        # The other process has the whole wiki.
        if operation.writes or self.scope != Scope():
            return super().perform(operation, arguments)
        project, on_step = self.project, arguments.get(ON_STEP) or (lambda step: None)
        given = {name: value for name, value in arguments.items() if name != ON_STEP}
        is_heavy = operation.name in _NEED_MODELS and project.ledger_file.exists()
        try:
            return call(project, "read", operation.name, given, listener=on_step, is_heavy=is_heavy)
        except NotDoneError as failure:
            may_have_paid = project.settings.models.navigator and given.get("local") is False
            if failure.was_begun and may_have_paid:
                _LOG.warning("The navigator may have been paid already, so it is not asked again.")
                arguments = arguments | {"local": True}
        return super().perform(operation, arguments)


def connect(root: Path | str = ".") -> Wiki:
    """The wiki, which reads through the project's server while one is running."""
    return ConnectedWiki(root)


def server_work(wiki: Wiki) -> Work:
    return {
        "read": partial(_read_for, wiki),
        "publish": lambda _, request: wiki.access().builder(wiki.project, request),
    }


def _read_for(wiki: Wiki, caller: Caller, name: str, arguments: Arguments) -> object:
    """The other end. It calls the wiki's own method, which a subclass may have replaced."""
    operation: Operation = getattr(Wiki, name).operation
    steps = {ON_STEP: caller.step} if operation.streams else {}
    return operation.call(getattr(wiki, name), arguments | steps)
