"""What agents have learnt from their tasks: notes that are recalled, and records of their use."""
