"""The health report: what is wrong with a wiki, and what could be better. No model is called."""
