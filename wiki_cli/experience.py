"""`wiki learn`, `wiki recall` and what follows from them."""

import click

COMMANDS: tuple[click.Command, ...] = ()
