"""Measuring the walk against plain retrieval, on the user's own questions."""
