"""HTML as Markdown, for the reader of Word documents."""
