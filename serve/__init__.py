"""Reading a published wiki from other programs. Nothing here writes a page."""

from serve.local import Wiki

__all__ = ["Wiki"]
