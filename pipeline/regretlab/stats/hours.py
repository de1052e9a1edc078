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
PLAIN = 25  # times the usual variance: an hour that is five standard deviations off is no noise
MOST_NOISE = 500  # as if each visit had so many rounds; past that the split itself is moving


def possible_bias(rounds: Floats, others: Floats, tests: int) -> float:
    """What a rhythm could add to one policy's mean reward, as a share; 0 unless its lean is clear.

    Both arrays are windows × hours, in effective rounds. Sessions and slates make counts vary more
    than chance would, so the lean that the windows add up to is judged by how they differ.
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
    leans, filled = shift.sum(axis=0) / variance.sum(axis=0), variance > 0
    shared = float(leans @ shift.sum(axis=0))
    spare = np.count_nonzero(filled) - len(variance) - freedom
    noise, sizes = 1.0, variance[filled]
    if spare > 0:
        # Taking out the common lean cleans the windows that have it, and soils those that do not.
        apart = (shift - leans * variance)[filled] ** 2 / spare
        raw = shift[filled] ** 2 / (spare + freedom)
        noise = min(_noise(squares * sizes.size / sizes, sizes) for squares in (apart, raw))
    if fdtrc(freedom, spare if noise > 1 else 1e9, shared / freedom / noise) >= ALPHA / tests:
        return 0.0
    lean = np.sqrt(max(shared - freedom * noise, 0) / common.sum())
    share_of_rest = (common * rest / (own + rest)).sum() / common.sum()
    return float(RHYTHM * lean * share_of_rest) if lean >= SLIGHT else 0.0


def _noise(squares: Floats, sizes: Floats) -> float:
    """Their mean, without the hours of an outage or a switchback, which would hide themselves.

    It is approached from below, since those may be most hours. Thin hours always count.
    """
    noise, least = 1.0, np.minimum(squares, sizes)
    while (usual := squares[least <= PLAIN * noise]).size and usual.mean() > noise:
        noise = float(usual.mean())
    return min(noise, MOST_NOISE)
