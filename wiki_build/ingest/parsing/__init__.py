"""Reading a source into blocks that know their lines."""
