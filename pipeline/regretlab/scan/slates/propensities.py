"""Tells from a log whether its slates' propensities are conditional or marginal."""

from collections.abc import Iterable
from typing import Literal

import numpy as np

from regretlab.rounds.blocks import Block
from regretlab.rounds.keys import Column
from regretlab.rounds.slates import Slates

Kind = Literal["conditional", "marginal"]

Z = 3.0
SLACK = 0.2  # of the distance between the two kinds, for propensities that were rounded


def tell_kind(blocks: Iterable[Block]) -> Kind | None:
    """The mean of 1 / p is the number of items to choose from: the offer, or what is left of it.

    That holds only if every item has a chance, which the first positions must show.
    """
    first, marginal, conditional = np.zeros((3, 3))
    for block in blocks:
        assert block.offers
        usable = block["propensity"] > 0
        places = Slates(block).places()[usable]
        excess = 1 / block["propensity"][usable] - block.offers.sizes[block["offer"][usable]]
        first += _moments(excess[places == 0])
        marginal += _moments(excess[places > 0])
        conditional += _moments((excess + places)[places > 0])
    if not marginal[0]:
        return "marginal"  # for slates of one item the two are the same
    slack = SLACK * (conditional[1] - marginal[1]) / marginal[0]
    if not _may_be_zero(first, slack):
        return None
    if (is_marginal := _may_be_zero(marginal, slack)) == _may_be_zero(conditional, slack):
        return None
    return "marginal" if is_marginal else "conditional"


def _moments(values: Column) -> Column:
    return np.array([values.size, values.sum(), values @ values])


def _may_be_zero(moments: Column, slack: float) -> bool:
    """Of the mean."""
    count, total, squares = moments
    error = np.sqrt(max(squares - total**2 / max(count, 1), 0))
    return bool(abs(total) <= Z * error + slack * count)
