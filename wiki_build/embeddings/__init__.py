"""Turning passages into vectors."""
