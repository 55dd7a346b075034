"""Reading a published wiki from other programs. Nothing here writes a page."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Client", "Wiki", "WikiReader", "connect"]

if TYPE_CHECKING:
    from serve.client import Client
    from serve.discovery import connect
    from serve.interface import WikiReader
    from serve.local import Wiki
else:
    _MODULES = {
        "Client": "client",
        "Wiki": "local",
        "WikiReader": "interface",
        "connect": "discovery",
    }

    def __getattr__(name):
        """Imported when first named, so that a client does not pay for the core's libraries."""
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"serve.{_MODULES[name]}"), name)
