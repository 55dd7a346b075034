"""The wiki in a browser: static files, and pages as HTML in which nothing runs."""
