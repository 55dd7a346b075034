"""What a wiki keeps from being used: decisions, answers, feedback and experience."""
