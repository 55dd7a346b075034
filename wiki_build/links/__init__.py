"""Resolving the author's links, and choosing each page's related pages."""
