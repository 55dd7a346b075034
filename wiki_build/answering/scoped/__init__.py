"""An edition as far as a scope shows it."""
