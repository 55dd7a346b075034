"""From a file's bytes to its text. A format that is not text has a module with a `convert`."""
