"""A file for each chat format. None is a stable contract, so every field is taken as optional."""
