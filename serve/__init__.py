"""Using a published wiki from other programs. Only a build writes its pages."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Client", "Scope", "Wiki", "WikiReader", "connect"]

if TYPE_CHECKING:
    from serve.client import Client
    from serve.local import Wiki
    from serve.operations import WikiReader
    from serve.resident import connect
    from wiki_build.answering.scope import Scope
else:
    _MODULES = {
        "Client": "serve.client",
        "Scope": "wiki_build.answering.scope",
        "Wiki": "serve.local",
        "WikiReader": "serve.operations",
        "connect": "serve.resident",
    }

    def __getattr__(name):
        """Imported when first named, so that a client does not pay for the core's libraries."""
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)
