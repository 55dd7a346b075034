"""People's edits to pages: finding them, keeping them as notes, and laying them over a page."""
