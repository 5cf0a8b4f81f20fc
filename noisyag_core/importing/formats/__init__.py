"""Each kind of file, read into a table of text cells."""
