"""`wiki feedback` and `wiki gaps`."""

import click

COMMANDS: tuple[click.Command, ...] = ()
