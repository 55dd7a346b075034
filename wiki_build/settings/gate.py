"""Which files of the source folders are compiled."""

from wiki_build.settings.table import Name, Table


class GateSettings(Table, frozen=True):
    """With neither, every file is."""

    # Keys of the front matter that must all be on.
    switches: tuple[Name, ...] = ()
    # A line that admits a file instead.
    marker: str = ""
