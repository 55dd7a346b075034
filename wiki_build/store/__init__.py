"""The ledger: one SQLite file with all that a project must remember."""
