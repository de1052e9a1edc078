"""One row of the calibration study."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np


@dataclass(frozen=True)
class Case:
    """A seeded experiment whose figure is the mean of `trial` over many runs.

    A trial returns None when its run does not count, such as an estimate marked unreliable.
    A case with neither `at_least` nor `at_most` records a known weakness, and has no target.
    """

    measure: str
    scenario: str
    trial: Callable[[np.random.Generator], float | None]
    at_least: float | None = None
    at_most: float | None = None
    quick: bool = False  # also runs, with fewer runs, in the test suite


def for_each(measure: str, trial: Callable, worlds: list, **target: float) -> list[Case]:
    return [Case(measure, str(world), partial(trial, world), **target) for world in worlds]
