"""Hybrid search: a LanceDB table, and the pages that have changed since it was written."""
