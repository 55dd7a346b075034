"""Measurements on a folder of real documents. docs/benchmarks.md has the results."""
