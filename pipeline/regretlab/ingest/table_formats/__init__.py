"""Tables whose own log says which files, rows and columns count: one module for each format."""
