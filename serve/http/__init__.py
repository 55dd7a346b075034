"""The HTTP server: its routes, its guard, and running it."""
