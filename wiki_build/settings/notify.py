"""Where news goes."""

from wiki_build.settings.table import Table, seconds


class NotifySettings(Table, frozen=True):
    url: str = ""
    # The least time between two messages about saved files.
    gap: str = "10m"

    def __post_init__(self) -> None:
        seconds(self.gap, "gap")
