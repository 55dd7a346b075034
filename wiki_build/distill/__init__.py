"""The writer and the judge: their questions, and checking and using their replies."""
