"""Finds the files, maps their columns, and reads the μ table and other small tables."""
