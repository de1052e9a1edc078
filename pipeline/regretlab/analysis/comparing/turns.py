"""Finds the pairs of policies whose lead took a turn so lately that the late stretches blur it."""

from itertools import combinations

import numpy as np

from regretlab.analysis.comparing.footing import earnings
from regretlab.analysis.comparing.grouping import Strata
from regretlab.stats.arrays import Floats, ratio, sum_by
from regretlab.stats.footing import NEXT_TO_NOTHING
from regretlab.stats.turns import last_turn


def late_turns(strata: Strata, *, in_shares: bool, by_regret: bool) -> dict[frozenset[str], int]:
    """By the labels of two policies, the first window since their turn.

    Regret has far less noise than rewards, so it is asked first where it can be trusted.
    """
    slots, labels = strata.slots, strata.labels["policy_id"]
    shape = slots["policy_id"].max() + 1, slots["window_id"].max() + 1
    place = np.ravel_multi_index((slots["policy_id"], slots["window_id"]), shape)

    def by_window(of_slots: Floats) -> Floats:
        return sum_by(place, of_slots, shape[0] * shape[1]).reshape(shape)

    def of_rows(name: str) -> Floats:
        return by_window(sum_by(strata.rows.slot, strata.rows.sums[name], place.size))

    weight, earned = (
        of_rows("weight"),
        strata.footing["outage"]() if in_shares else earnings(strata),
    )
    reward, due = by_window(earned["reward_sum"]), by_window(earned["due"])
    level = ratio(reward.sum(axis=0), due.sum(axis=0)) if in_shares else np.ones(shape[1])
    series = [(ratio(-of_rows("regret"), weight), np.ones(shape[1]))] if by_regret else []
    series.append((ratio(reward - due * level, weight * level), level))
    if in_shares:  # rewards that were lost are no turn of the policy's
        weight = weight * (reward >= NEXT_TO_NOTHING * due * level)

    last_quarter = slots["window_id"][slots["recent"] > 0].min()
    late, pairs, found = min(last_quarter, slots["period"].max()), [*combinations(labels, 2)], {}
    for a, b in pairs:
        met = ratio(weight[a] * weight[b], weight[a] + weight[b])
        turns = (last_turn(one[a] - one[b], met * scale, len(pairs)) for one, scale in series)
        if at := next((turn.at for turn in turns if turn and turn.at > late), None):
            found[frozenset((labels[a], labels[b]))] = at
    return found
