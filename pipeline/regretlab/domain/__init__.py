"""The values that pass between stages: the log, its columns, its timeline and its rows."""
