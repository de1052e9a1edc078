"""Statistics as pure functions of arrays: no I/O and no labels."""
