"""Checks on a published wiki."""
