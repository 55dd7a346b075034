"""The hybrid search table."""
