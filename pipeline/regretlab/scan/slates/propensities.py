"""Which kind a slate's propensities are, and how they weigh a row for another policy."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

import numpy as np

from regretlab.rounds.blocks import Block
from regretlab.rounds.keys import Column, Groups
from regretlab.rounds.offers import Offers
from regretlab.rounds.slates import Slates
from regretlab.rounds.totals import Derive, View

Kind = Literal["conditional", "marginal"]

LEAST_CHANCE, MOST_SLATES = 1e-30, 2.0**62  # what weights and keys can hold
Z = 3.0
SLACK = 0.2  # of the distance between the two kinds, for propensities that were rounded


def excess_choices(block: Block) -> Column:
    """Moments of 1 / p less the choices: in first positions, and in later ones by each kind."""
    assert block.offers
    usable = block["propensity"] > 0
    places = Slates(block).places()[usable]
    excess = 1 / block["propensity"][usable] - block.offers.sizes[block["offer"][usable]]
    parts = excess[places == 0], excess[places > 0], (excess + places)[places > 0]
    return np.array([_moments(part) for part in parts])


def tell_kind(excesses: Iterable[Column]) -> Kind | None:
    """The mean of 1 / p is the number of items to choose from: the offer, or what is left of it.

    That holds only if every item has a chance, which the first positions must show.
    """
    first, marginal, conditional = sum(excesses, np.zeros((3, 3)))
    if not marginal[0]:
        return "marginal"  # for slates of one item the two are the same
    slack = SLACK * (conditional[1] - marginal[1]) / marginal[0]
    if not _may_be_zero(first, slack):
        return None
    if (is_marginal := _may_be_zero(marginal, slack)) == _may_be_zero(conditional, slack):
        return None
    return "marginal" if is_marginal else "conditional"


def for_trials(
    kind: Kind | None, columns: Sequence[str], derived: Mapping[str, Derive], block: Block
) -> Block:
    """A row has its own propensity, unless `columns` ask what another policy would earn.

    Under conditional propensities it then matches only if all earlier rows of its slate do, and
    its propensity and its number of choices are those of the slate so far.
    """
    names = [name for name in columns if name == "followed" or name.startswith("plays_")]
    block = block if kind else block.without("propensity")
    by_action = {"action_id", "pair_id"}.intersection(columns)
    is_trial = bool(names) or ("inverse_propensity" in columns and not by_action)
    if not is_trial and "offer_size" not in columns:
        return block
    slates, is_chained = Slates(block), is_trial and kind == "conditional"
    view = View(block, derived)
    found = {name: _match(view, name, slates) for name in names}
    if is_chained:
        found = {name: slates.so_far(np.minimum, match) for name, match in found.items()}
        found["propensity"] = chance = slates.so_far(np.multiply, block["propensity"])
        chance[chance < LEAST_CHANCE] = 0
    if "offer_size" in columns:
        sizes = view["offer_size"] - (slates.places() if kind == "conditional" else 0)
        if is_chained:
            sizes = slates.so_far(np.multiply, sizes.astype(float)).clip(max=MOST_SLATES)
        found["offer_size"] = sizes.astype(np.int64)
    return block.plus(**found)


def _match(view: View, name: str, slates: Slates) -> Column:
    """A --candidate with a blank or an item twice leaves that whole slate alone, which is -1."""
    wanted = view.block.columns.get(name.replace("plays_", "wanted_"))
    if wanted is None:
        return view[name]
    is_invalid = wanted == 0
    is_invalid[Offers(slates.edges, Groups([wanted], wanted.size).place).repeats()[0]] = True
    return np.where(slates.over_all(np.maximum, is_invalid), np.int8(-1), view[name].clip(0))


def _moments(values: Column) -> Column:
    return np.array([values.size, values.sum(), values @ values])


def _may_be_zero(moments: Column, slack: float) -> bool:
    """Of the mean."""
    count, total, squares = moments
    error = np.sqrt(max(squares - total**2 / max(count, 1), 0))
    return bool(abs(total) <= Z * error + slack * count)
