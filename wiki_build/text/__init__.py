"""Measuring, splitting and escaping text, in English and Chinese."""
