"""The AI judge, which reads what the writer wrote against the sources."""
