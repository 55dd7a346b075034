"""What is done while nobody is there: schedules, retries, the watcher and the news."""
