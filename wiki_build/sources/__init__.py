"""Finding source files, decoding them, and following them through moves."""
