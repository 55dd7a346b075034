"""Answering a question by walking the links of one snapshot."""
