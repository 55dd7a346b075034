"""`wiki export`."""

import click

COMMANDS: tuple[click.Command, ...] = ()
