"""From a grid of cells, which is what a CSV file and a worksheet are, to Markdown."""
