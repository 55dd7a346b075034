"""The ten checks. Each gathers facts, and `checks.suite` gives the verdicts."""
