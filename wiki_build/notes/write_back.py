"""Records of the passages that an answer needed and no page held."""

from msgspec import Struct


class WriteBack(Struct, frozen=True):
    source: str
    # A hash, so that no words of a source outlive it here.
    passage: str
    source_id: str = ""
    date: str = ""
