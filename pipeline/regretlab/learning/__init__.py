"""Learns contexts, and a policy over them, from the raw features of the earlier rounds."""
