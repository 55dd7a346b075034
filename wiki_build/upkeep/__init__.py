"""Looking after `.wiki/`: backing up and restoring the ledger, and collecting garbage."""
