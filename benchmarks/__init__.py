"""Measurements on a folder of real documents. docs/benchmarks.md has the results."""

import os

# Each command is measured as a process of its own, unless its benchmark says otherwise.
os.environ["WIKI_DAEMON"] = "0"
