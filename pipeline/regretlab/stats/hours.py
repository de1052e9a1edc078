"""How unevenly a policy's share of the traffic is spread over the hours of its windows.

Two policies are matched by window. If one leans to the hours when rewards are high, their lift is
off by the covariance of that lean with the rhythm, which is at most the product of their spreads.
"""

import numpy as np
from scipy.special import fdtrc

from regretlab.stats.arrays import Floats

ALPHA = 0.002  # for all the policies of a log together
RHYTHM = 0.35  # the spread of rewards that swing by ±50% over the day
SLIGHT = 0.01  # a smaller lean against the others could move a lift by a third of a point


def possible_bias(rounds: Floats, others: Floats, tests: int) -> float:
    """What a rhythm could add to one policy's mean reward, as a share; 0 unless its lean is clear.

    Both arrays are windows × hours. Sessions, slates and weights make counts vary more than chance
    would, so the lean that all windows share is judged by how the windows differ.
    """
    own, rest = rounds.sum(axis=1), others.sum(axis=1)
    met = (own > 0) & (rest > 0)
    rounds, others, own, rest = rounds[met], others[met], own[met, None], rest[met, None]
    common = own * rest / (own + rest)
    shift = common * (rounds / own - others / rest)
    variance = common * (rounds + others) / (own + rest)
    used = variance.any(axis=0)
    shift, variance, freedom = shift[:, used], variance[:, used], int(used.sum()) - 1
    if freedom < 1:
        return 0.0
    shared = float((shift.sum(axis=0) ** 2 / variance.sum(axis=0)).sum())
    spare = np.count_nonzero(variance) - len(variance) - freedom
    apart = float((shift[variance > 0] ** 2 / variance[variance > 0]).sum()) - shared
    noise = max(apart / spare, 1.0) if spare > 0 else 1.0
    if fdtrc(freedom, spare if noise > 1 else 1e9, shared / freedom / noise) >= ALPHA / tests:
        return 0.0
    lean = np.sqrt(max(shared - freedom * noise, 0) / common.sum())
    share_of_rest = (common * rest / (own + rest)).sum() / common.sum()
    return float(RHYTHM * lean * share_of_rest) if lean >= SLIGHT else 0.0
