"""Importing a heavy library without the others that it needs only for what is not used here."""

import sys
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def import_without(library: str, *unused: str) -> None:
    """Those modules are imported if the library ever uses them, and by anyone else as usual.

    Follow it with a plain import, which reports a failure, or mends one that a stand-in caused.
    """
    if library in sys.modules:
        return
    stand_ins = {name: _StandIn(name) for name in unused if name not in sys.modules}
    sys.modules.update(stand_ins)
    try:
        with suppress(Exception):
            import_module(library)
    finally:
        for stand_in in stand_ins.values():
            stand_in._withdraw()


class _StandIn(ModuleType):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.__spec__ = ModuleSpec(name, None)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)  # Tools that look at every module ask for these.
        if sys.modules.get(self.__name__) is not self:
            return self._real(name)
        # The library is still being imported, and takes a function for later.
        return lambda *arguments, **options: self._real(name)(*arguments, **options)

    def _real(self, name: str) -> Any:
        self._withdraw()
        return getattr(import_module(self.__name__), name)

    def _withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
