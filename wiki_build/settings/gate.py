"""Which files of the source folders are compiled."""

from wiki_build.settings.table import Name, Table


class GateSettings(Table, frozen=True):
    """With neither, every file is."""

    # Keys of the front matter that must all be on.
    switches: tuple[Name, ...] = ()
    # A line that admits a file instead.
    marker: str = ""

    def __post_init__(self) -> None:
        if not all(name.strip() for name in self.switches):
            raise ValueError("each of `gate.switches` must be a key of the front matter")
        if self.marker and len(self.marker.strip().splitlines()) != 1:
            raise ValueError("`gate.marker` must be one line of text")

    @property
    def is_on(self) -> bool:
        return bool(self.switches or self.marker)
