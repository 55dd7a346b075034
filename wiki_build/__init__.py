"""The core of wiki-build, in plain Python: it decides what is stale and compiles it."""

import os

# As this process was given it, before any adapter or library has added to it.
ENVIRONMENT = dict(os.environ)
