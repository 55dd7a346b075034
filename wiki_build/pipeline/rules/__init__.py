"""The rules that derive a wiki. They read nothing but the database, and change nothing."""
