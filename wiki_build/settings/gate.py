"""Which files of the source folders are compiled."""

from wiki_build.settings.table import Name, Table


class GateSettings(Table, frozen=True):
    """With one of these set, a file waits in the inbox until it meets either."""

    switches: tuple[Name, ...] = ()
    """Keys of the front matter that must all be on, as with `true`, `yes` or `x`."""
    marker: str = ""
    """A line of its own, such as `#wiki`, that admits a Markdown or text file."""

    def __post_init__(self) -> None:
        if not all(name.strip() for name in self.switches):
            raise ValueError("each of `gate.switches` must be a key of the front matter")
        if self.marker and len(self.marker.strip().splitlines()) != 1:
            raise ValueError("`gate.marker` must be one line of text")

    @property
    def is_on(self) -> bool:
        return bool(self.switches or self.marker)
