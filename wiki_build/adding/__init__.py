"""`wiki add`: copying a file, a folder, an archive or a web page into the sources."""
