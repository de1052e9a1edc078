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
class Bins:
    """How the mix verdict and the audit see a feature. `sql` gives a round's place in `labels`."""

    feature: str
    sql: str
    labels: tuple[str, ...]


@dataclass(frozen=True)
class Learned:
    """`ease` is SQL for a score of how easy a round is, and `level` for that score's band."""

    rules: tuple[Rule, ...]
    ease: str
    level: str
    bins: tuple[Bins, ...]
    leaks: tuple[Leak, ...]
    rounds: int  # in the sample


NOTHING_LEARNED = Learned((Rule("all", "true", ()),), "0", "0", (), (), 0)
