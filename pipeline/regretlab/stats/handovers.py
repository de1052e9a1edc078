"""Finds the windows within which traffic seems to have passed from one policy to another.

In such a window the policies' rounds are from different hours, so a daily rhythm would pass for a
lead. Hours are not kept, so the sign is a policy's share of the traffic in the windows nearby.
"""

import numpy as np

from regretlab.stats.arrays import Flags, Floats, Integers, places, sum_by

_LEAST_MOVE = 0.1  # of the larger share
_CLEAR_MOVE = 3  # in standard errors
_REACH = 2  # windows on either side


def changed_partway(policy: Integers, segment: Integers, window: Integers, rounds: Floats) -> Flags:
    """For each entry, which has rounds: whether its policy's share changed within its window.

    A segment may be too small to show a change that all of them together do.
    """
    found = _in_a_step(policy, segment, window, rounds)
    if np.ptp(segment):
        place, one = places(policy, window)
        found |= _in_a_step(policy[one], 0 * one, window[one], sum_by(place, rounds))[place]
    return found


def _in_a_step(policy: Integers, segment: Integers, window: Integers, rounds: Floats) -> Flags:
    """A share that lies clearly between its neighbours, next to a steady stretch. That leaves a
    steady ramp alone, and a step that fell on the edge of a window."""
    traffic, one = places(segment, window)
    totals, rivals = sum_by(traffic, rounds), np.bincount(traffic)
    keys = places(policy, segment)[0] * one.size + traffic
    order = np.argsort(keys)

    def beside(steps: int) -> tuple[Floats, Floats]:
        """The policy's share so many windows later, and its variance. NaN beyond the log."""
        other = (traffic + steps).clip(0, one.size - 1)
        entry = order[keys.searchsorted(keys + steps, sorter=order).clip(max=keys.size - 1)]
        own = rounds[entry] * (keys[entry] == keys + steps)
        exists = (other == traffic + steps) & (segment[one[other]] == segment)
        share = np.where(exists, own / totals[other], np.nan)
        return share, share * (1 - share) / totals[other]

    shares, variances = map(np.array, zip(*map(beside, range(-_REACH, _REACH + 1)), strict=True))
    change = np.diff(shares, axis=0)
    least = np.maximum(
        _LEAST_MOVE * np.maximum(shares[1:], shares[:-1]),
        _CLEAR_MOVE * np.sqrt(variances[1:] + variances[:-1]),
    )
    earlier, into, out, later = np.sign(change) * (np.abs(change) > least)  # NaN where unknown
    between = (into * out > 0) & ~(np.abs(earlier * later) > 0)
    begins_or_ends = (shares[1] == 0) & (out > 0) | (shares[3] == 0) & (into < 0)
    # At an end of the log only one side is known. A new policy has nothing else to go by.
    before, after = (rivals[(traffic + steps).clip(0, one.size - 1)] for steps in (-1, 1))
    is_last = np.isnan(out) & (np.abs(into) > 0) & (earlier == 0) & (before == rivals[traffic])
    is_first = np.isnan(into) & (np.abs(out) > 0) & (later == 0) & (after == rivals[traffic])
    return np.asarray(between | begins_or_ends | is_last | is_first)
