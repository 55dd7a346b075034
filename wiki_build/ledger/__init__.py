"""The durable record of a project: ids, dates, vectors, traces and generations."""
