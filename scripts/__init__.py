"""Scripts that start what the project can run on."""
