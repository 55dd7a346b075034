"""Reading the published wiki: search, answers, status and explanations."""
