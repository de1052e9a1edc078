"""Parses the log into rounds, labels them, and adds them up for each question."""
