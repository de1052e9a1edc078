"""The checks, and the Great Expectations suite that turns what they measure into verdicts."""
