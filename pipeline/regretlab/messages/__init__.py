"""How any stage speaks to the user: shared phrases, and progress."""
