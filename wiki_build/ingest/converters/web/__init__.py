"""The formats that are HTML or become it: web pages, books and reStructuredText."""
