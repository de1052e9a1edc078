"""Proposes settings for an unknown log from a sample of it. Only `init` guesses."""
