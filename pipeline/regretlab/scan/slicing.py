"""Describes cuts in time compactly, so that SQL can find a tick's slice by arithmetic."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise


@dataclass(frozen=True)
class EvenRun:
    """Slices of equal length, from `start` to the start of the next run."""

    start: int
    step: int


def even_runs(bounds: Sequence[int]) -> list[EvenRun]:
    """The slices between consecutive `bounds`, which must rise."""
    slices = groupby(pairwise(bounds), key=lambda ends: ends[1] - ends[0])
    return [EvenRun(next(run)[0], step) for step, run in slices]
