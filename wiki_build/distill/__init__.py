"""The writer and the judge: their questions, and checking and using their replies.

The writer's prompts are in `instructions.py`, and the judge's in `judge.py`.
"""
