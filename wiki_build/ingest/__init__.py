"""Finding, admitting, converting and parsing sources."""
