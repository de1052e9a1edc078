"""Whether a log can speak for a target's choices: they may be unlogged, or picked from the log."""

import math

import numpy as np

from regretlab.stats.importance import Choices

BEYOND_CHANCE_Z = 3.0
_CLOSE_CALL = 0.5  # standard errors between the two best observed means of a context
_FEWEST_CLOSE_CALLS = 20
_SHARE_WON = 0.97  # a target that knew the true means would win about three in four


def unlogged_share(choices: Choices) -> float:
    return min(float(choices.share[choices.rounds == 0].sum()), 1.0)


def unsupported_share(choices: Choices) -> float:
    """The unlogged share less what a sparse log misses by chance; 0 if chance explains it all.

    As in Good–Turing, pairs seen once show how much is missed: in a context of n rounds, a pair
    is (1 − p) / (n p) times as likely to be seen never as once.
    """
    once = choices.rounds == 1
    missed = choices.stands_for[once] / choices.weight.sum()
    excess = unlogged_share(choices) - float(missed.sum())
    error = math.sqrt(missed @ (missed + choices.share[once]))
    return excess if excess > BEYOND_CHANCE_Z * error else 0.0


def follows_luck(choices: Choices, reward_variance: float) -> bool:
    """Whether the target sides with the higher observed mean in nearly every close call.

    Only a target that was picked from these very rounds can.
    """
    logged = np.flatnonzero(choices.rounds)
    mean = choices.reward_sum[logged] / choices.weight[logged]
    order = np.lexsort((-mean, choices.context[logged]))
    ranked, mean = logged[order], mean[order]
    starts = np.diff(choices.context[ranked], prepend=-1, append=-1) != 0
    top = np.flatnonzero(starts[:-1] & ~starts[1:])
    best, second = ranked[top], ranked[top + 1]
    gap = mean[top] - mean[top + 1]
    error = np.sqrt(reward_variance * (1 / choices.rounds[best] + 1 / choices.rounds[second]))
    lead = (choices.share[best] - choices.share[second])[(gap > 0) & (gap < _CLOSE_CALL * error)]
    calls = np.count_nonzero(lead)
    return bool(calls >= _FEWEST_CLOSE_CALLS and (lead > 0).sum() >= _SHARE_WON * calls)
