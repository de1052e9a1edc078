"""What results may know of an oracle."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Oracle:
    caveat: str  # on regret against it
    basis: str = ""  # a sentence, after a space, on every comparator that rests on it
    has_table: bool = True  # a μ by context and action, which restricted comparators need
