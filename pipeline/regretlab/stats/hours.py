"""How unevenly a policy's share of the traffic is spread over the hours of its windows.

Two policies are matched by window. If one leans to the hours when rewards are high, their lift is
off by the covariance of that lean with the rhythm, which is at most the product of their spreads.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import fdtrc

from regretlab.stats.arrays import Flags, Floats, Integers, places, ratio, sum_by

ALPHA = 0.002  # for all the groups of one kind of comparison together
RHYTHM = 0.35  # the spread of rewards that swing by ±50% over the day
UNUSUAL = 0.1  # twice the spread by which one window's hours may depart from the rhythm
SLIGHT = 0.01  # a smaller lean against the others could move a lift by a third of a point
SLIGHT_APART = 0.03  # users' habits alone often make one part of several lean by less
PLAIN = 25  # times the usual variance: an hour that is five standard deviations off is no noise
MOST_NOISE = 500  # as if each visit had so many rounds; past that the split itself is moving
GROUPS_AT_ONCE = 4096


@dataclass(frozen=True)
class Leans:
    """A row is a policy in a window and a `part` of the traffic, and a column is an hour."""

    part: Integers
    window: Integers
    rest: Floats  # the other policies' share of the traffic
    shift: Floats  # the rounds beyond the row's share of each hour
    variance: Floats  # of that, by chance
    noise: Floats  # sessions and slates make the variance so many times as large
    doubt: Floats  # 1 / the degrees of freedom of the noise

    @classmethod
    def of(cls, policy: Integers, part: Integers, window: Integers, rounds: Floats) -> Self:
        """From effective rounds, so that the scale of the weights does not matter."""
        place, one = places(part, window)
        traffic = np.zeros((one.size, rounds.shape[1]))
        np.add.at(traffic, place, rounds)
        traffic = traffic[place]
        share = ratio(rounds.sum(axis=1), traffic.sum(axis=1))
        usual, rest = traffic * share[:, None], 1 - share
        shift, variance = rounds - usual, usual * rest[:, None]
        series = places(policy, part)[0]
        by_series = np.split(np.argsort(series), np.cumsum(np.bincount(series))[:-1])
        noise, doubt = np.array([_noise(shift[rows], variance[rows]) for rows in by_series]).T
        return cls(part, window, rest, shift, variance, noise[series], doubt[series])

    def possible_biases(self, group: Integers, row: Integers, size: int) -> Floats:
        """What a rhythm could add to each group's mean reward, as a share; 0 unless it leans.

        A group is a set of one policy's rows. Its parts may each have their own rhythm, as
        countries do, so their leans also count apart, where they cannot cancel.
        """
        _, distinct = places(group, row)
        group, row = group[distinct], row[distinct]
        piece, one = places(group, self.part[row])
        common = self._common[row]
        whole = sum_by(group, common, size)
        lean = self._clear_leans(group, row, size)
        if one.size > np.unique(group).size:
            apart = sum_by(group, self._clear_leans(piece, row, one.size)[piece] * common, size)
            apart = ratio(apart, whole)
            lean = np.maximum(lean, apart * (apart >= SLIGHT_APART))
        lean = np.maximum(lean, UNUSUAL / RHYTHM * ratio(self._in_turns(group, row, size), whole))
        rest = ratio(sum_by(group, common * self.rest[row], size), whole)
        return RHYTHM * lean * (lean >= SLIGHT) * rest

    @cached_property
    def _common(self) -> Floats:
        """Each row's weight in a comparison."""
        return np.asarray(self.variance.sum(axis=1))

    @cached_property
    def _plain(self) -> Floats:
        """Each row's lean in the hours that are plainly off, times its weight."""
        squares = ratio(self.shift**2, self.variance)
        squares *= np.minimum(squares, self.variance) > PLAIN * self.noise[:, None]
        return np.asarray(np.sqrt(squares.sum(axis=1) * self._common))

    def _in_turns(self, group: Integers, row: Integers, size: int) -> Floats:
        """Plain leans that cancel over the windows still meet each window's own good hours.

        Those are independent, so the windows' leans, times their weights, add in squares.
        """
        place, one = places(group, self.window[row])
        return np.sqrt(sum_by(group[one], sum_by(place, self._plain[row]) ** 2, size))

    def _clear_leans(self, group: Integers, row: Integers, size: int) -> Floats:
        """The spread over the hours of each group's traffic against the others', less chance."""
        members: Any = csr_array((np.ones(row.size), (group, row)), (size, self.part.size))
        leans = np.zeros(size)
        noisy, common = self.variance * self.noise[:, None], self._common
        for start in range(0, size, GROUPS_AT_ONCE):
            own = members[start : start + GROUPS_AT_ONCE]
            variance, weight = own @ noisy, own @ common
            shared = ratio((own @ self.shift) ** 2, variance).sum(axis=1)
            freedom = np.maximum(np.count_nonzero(variance, axis=1) - 1, 1)
            doubt = np.maximum(ratio(own @ (common * self.doubt), weight), 1e-9)
            is_clear = fdtrc(freedom, 1 / doubt, shared / freedom) < ALPHA / size
            excess = (shared - freedom).clip(0) * variance.sum(axis=1) * is_clear
            leans[start : start + GROUPS_AT_ONCE] = ratio(np.sqrt(excess), weight)
        return leans


def doubt_of_hours(days: Floats, weight: Floats, is_new: Flags) -> float:
    """By what share a daily rhythm may set new rounds apart from earlier ones: its standard error.

    The times, in `days` of the local clock, are averaged as points on its face.
    """
    if is_new.all() or not is_new.any():
        return 0.0
    points = np.exp(2j * np.pi * days)
    new, earlier = (np.average(points, weights=weight * side) for side in (is_new, ~is_new))
    return RHYTHM * float(abs(new - earlier))


def _noise(shift: Floats, variance: Floats) -> tuple[float, float]:
    """By how one policy's windows differ, and the doubt about that."""
    filled = variance > 0
    freedom = np.count_nonzero(filled.any(axis=0)) - 1
    spare = np.count_nonzero(filled) - np.count_nonzero(filled.any(axis=1)) - freedom
    if freedom < 1 or spare < 1:
        return 1.0, 0.0
    # Taking out the common lean cleans the windows that have it, and soils those that do not.
    leans, sizes = ratio(shift.sum(axis=0), variance.sum(axis=0)), variance[filled]
    apart = (shift - leans * variance)[filled] ** 2 / spare
    raw = shift[filled] ** 2 / (spare + freedom)
    noise = min(_usual(squares * sizes.size / sizes, sizes) for squares in (apart, raw))
    return noise, (noise > 1) / spare


def _usual(squares: Floats, sizes: Floats) -> float:
    """Their mean, without the hours of an outage or a switchback, which would hide themselves.

    It is approached from below, since those may be most hours. Thin hours always count.
    """
    noise, least = 1.0, np.minimum(squares, sizes)
    while (usual := squares[least <= PLAIN * noise]).size and usual.mean() > noise:
        noise = float(usual.mean())
    return min(noise, MOST_NOISE)
