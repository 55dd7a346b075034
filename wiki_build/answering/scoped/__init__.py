"""A snapshot as far as a scope shows it."""
