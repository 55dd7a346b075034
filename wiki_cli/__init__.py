"""The `wiki` command: parse, call, print."""
