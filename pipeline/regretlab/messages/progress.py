"""How long-running stages say where they are."""

from collections.abc import Callable

# Called with a stage's name, and the work done and to do where the stage can count it.
Progress = Callable[[str, int, int], None]


def silent(stage: str, done: int, total: int) -> None:
    """Report nothing."""
