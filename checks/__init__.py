"""Checks on a wiki. `acceptance.py` lists the ten that every build must pass."""
