"""Published bytes as a reader's program sees them. Nothing here knows how they were written."""
