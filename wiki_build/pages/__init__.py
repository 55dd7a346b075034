"""Cutting documents into pages, and naming and describing those pages."""
