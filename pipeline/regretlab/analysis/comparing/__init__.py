"""Sets policies, segments, windows and runs against each other, each time with a mix verdict."""
