"""What --feature learned from the earlier rounds."""

from dataclasses import dataclass
from typing import Literal

EASE_COLUMN = "regretlab_ease"


@dataclass(frozen=True)
class Rule:
    """A learned context: its name, the DuckDB condition that defines it, and its best actions."""

    name: str
    sql: str
    ranking: tuple[str, ...]


@dataclass(frozen=True)
class Leak:
    """A feature that seems to be recorded after the choice."""

    feature: str
    reveals: Literal["reward", "action"]
    left_out: bool
    describes_action: bool = False  # as its price does, so it is surely a leak


@dataclass(frozen=True)
class Steps:
    """A result for each bin of a column, which the SQL `value` reads.

    A number has a bin up to and including each of the `edges`, and one above them. A category has
    one for each of the `levels`, and one for any other. The last bin is for a missing value.
    """

    column: str
    value: str
    results: tuple[int, ...] | tuple[str, ...]
    edges: tuple[float, ...] = ()
    levels: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Bins:
    """How the mix verdict and the audit see a feature. `steps` give a place in `labels`."""

    feature: str
    steps: Steps
    labels: tuple[str, ...]


@dataclass(frozen=True)
class Learned:
    """`ease` adds up to a score of how easy a round is, and `level` to that score's band."""

    rules: tuple[Rule, ...]
    ease: tuple[Steps, ...]
    level: tuple[Steps, ...]
    bins: tuple[Bins, ...]
    leaks: tuple[Leak, ...]
    rounds: int  # in the sample


NOTHING_LEARNED = Learned((Rule("all", "true", ()),), (), (), (), (), 0)
