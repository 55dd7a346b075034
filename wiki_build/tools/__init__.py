"""What a person does to a wiki besides building and asking it."""
