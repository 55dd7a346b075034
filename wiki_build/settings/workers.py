"""Where a build's work is done."""

from wiki_build.settings.table import Table


class WorkerSettings(Table, frozen=True):
    """In the process that builds."""
