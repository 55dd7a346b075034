"""Reading, model calls and embedding in other processes, as the steps of the job `work`."""
