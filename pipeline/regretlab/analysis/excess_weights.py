"""What each round adds to the error of a candidate's gain, for design effects."""

from collections.abc import Mapping

import numpy as np

from regretlab.rounds.keys import Column
from regretlab.rounds.totals import View

Flags = Mapping[str, str | None]  # by a candidate's key, the column that says if a round matches it


def excess_columns(flags: Flags, actions: int | None = None) -> list[str]:
    """Those that `excess_weights` reads."""
    own = [flag for flag in flags.values() if flag]
    own += ["offer_size"] * ("uniform" in flags and not actions)
    own += ["rule_id", "held_out", "advised"] * ("rules" in flags)
    return [*own, "inverse_propensity"]


def excess_weights(
    view: View,
    flags: Flags,
    centred: Mapping[str, Column],
    kept_rules: Column,
    actions: int | None = None,
) -> dict[str, Column]:
    """For each candidate, the weighted importance weight less 1, alone and times each outcome.

    For `nothing` it is the weight, which leaves the outcome itself. `actions` is how many there
    are to choose from, if the rounds have no offers.
    """
    weight, inverse, found = view.terms(["weight"])["weight"], view["inverse_propensity"], {}
    for key, flag in flags.items():
        excess = weight
        if key != "nothing":
            chance = view[flag].clip(0) if flag else 1 / (actions or view["offer_size"])
            counted = (inverse > 0) & (view[flag] >= 0 if flag else True)
            if key == "rules":
                is_kept = np.isin(view["rule_id"], kept_rules)
                counted = counted & view["advised"] & view["held_out"] & is_kept
            excess = weight * counted * (chance * inverse - 1)
        found[f"{key}_excess"] = excess
        found |= {f"{key}_{name}": excess * outcome for name, outcome in centred.items()}
    return found
