"""The core of wiki-build, in plain Python: it decides what is stale and compiles it."""
