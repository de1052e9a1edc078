"""Reads every round once, and reduces the log to cells."""
