"""`wiki capture`."""

import click

COMMANDS: tuple[click.Command, ...] = ()
