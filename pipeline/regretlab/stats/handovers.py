"""Finds the windows within which traffic seems to have passed from one policy to another.

In such a window the policies' rounds are from different hours, so a daily rhythm would pass for a
lead. Hours are not kept, so the sign is a policy's share of the traffic in the windows nearby.
"""

import numpy as np

from regretlab.stats.arrays import Flags, Floats, Integers, chunks, places, sum_by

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
    traffic, one = places(segment, window)
    totals, rivals, segments = sum_by(traffic, rounds), np.bincount(traffic), segment[one]
    keys = places(policy, segment)[0] * one.size + traffic
    order, found = np.argsort(keys, kind="stable"), np.zeros(keys.size, bool)
    keys, traffic, rounds = keys[order], traffic[order], rounds[order]
    steps = np.arange(-_REACH, _REACH + 1)[:, None]
    for part in chunks(keys.size):
        wanted, nearby = keys[part] + steps, traffic[part] + steps
        entry = keys.searchsorted(wanted).clip(max=keys.size - 1)
        own, other = rounds.take(entry) * (keys.take(entry) == wanted), nearby.clip(0, one.size - 1)
        exists = (other == nearby) & (segments.take(other) == segments.take(traffic[part]))
        total = np.where(exists, totals.take(other), np.nan)
        found[order[part]] = _is_a_step(own / total, total, rivals.take(other[1:-1]))
    return found


def _is_a_step(shares: Floats, totals: Floats, rivals: Integers) -> Flags:
    """A share that lies clearly between its neighbours, next to a steady stretch. That leaves a
    steady ramp alone, and a step that fell on the edge of a window.

    Rows are the windows around each entry's own, and are NaN beyond the log.
    """
    variances = shares * (1 - shares) / totals
    change = np.diff(shares, axis=0)
    least = np.maximum(
        _LEAST_MOVE * np.maximum(shares[1:], shares[:-1]),
        _CLEAR_MOVE * np.sqrt(variances[1:] + variances[:-1]),
    )
    earlier, into, out, later = np.sign(change) * (np.abs(change) > least)  # NaN where unknown
    between = (into * out > 0) & ~(np.abs(earlier * later) > 0)
    begins_or_ends = (shares[1] == 0) & (out > 0) | (shares[3] == 0) & (into < 0)
    # At an end of the log only one side is known. A new policy has nothing else to go by.
    before, now, after = rivals
    is_last = np.isnan(out) & (np.abs(into) > 0) & (earlier == 0) & (before == now)
    is_first = np.isnan(into) & (np.abs(out) > 0) & (later == 0) & (after == now)
    return np.asarray(between | begins_or_ends | is_last | is_first)
