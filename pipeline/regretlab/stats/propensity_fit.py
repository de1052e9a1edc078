"""Whether actions were played as often as their propensities say.

Weighted by 1/p, an action's plays stand for all the rounds that offered it, in any slice that was
fixed before the choice. A surplus is always a wrong number. A shortfall need not be, since the
action may have had no chance in some rounds. So propensities that are too large are found from the
rule that those of one round add up to 1.

Each function gives z-scores for one-sided tests, net of what sound loggers may be off by.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtr, ndtri, ndtri_exp

from regretlab.stats.arrays import Floats

ALPHA = 0.005  # for all the tests of a log together
TOLERANCE = 0.03
_ROUNDING = 0.0005  # to three decimals
_MOST_TOLERANCE = 0.5  # 0.00149 rounds to 0.001
# Noise in a simulated propensity inflates its inverse, and is shared by the rounds of a batch.
_SIMULATION_BIAS = 0.006  # about what 100 draws give
_BATCH_DRAWS = 1000
_LEAST_SCATTER = 0.25  # of what chance gives; testing only the actions played often leaves 0.6


@dataclass(frozen=True)
class Allowance:
    """For each test, what is known of the policy that it concerns."""

    design_effect: Floats  # of returning users
    spread: Floats  # the squared coefficient of variation of the small 1/p; 0 rules out simulation
    windows: Floats  # over which errors of simulation average out

    def simulation_variance(self, odds: Floats) -> Floats:
        """Relative, for an event with these odds against it."""
        return np.minimum(odds / _BATCH_DRAWS, self.spread) / self.windows


def critical_z(tests: int) -> float:
    return float(-ndtri(ALPHA / max(tests, 1)))


def surplus(
    stands_for: Floats, offered: Floats, variance: Floats, inverse: Floats, allowance: Allowance
) -> Floats:
    """Σ s/p against the rounds on offer. `inverse` is the 1/p of a typical term of that sum."""
    error = allowance.design_effect * variance
    error += allowance.simulation_variance(inverse) * offered**2
    return (stands_for - (1 + _tolerance(inverse, allowance)) * offered) / np.sqrt(error)


def shortfall(
    stands_for: Floats, offered: Floats, jump: Floats, inverse: Floats, allowance: Allowance
) -> Floats:
    """The other way. Plays that are missing leave no variance, so each counts as one `jump`."""
    error = allowance.design_effect * jump * offered
    error += allowance.simulation_variance(inverse) * offered**2
    return ((1 - _tolerance(inverse, allowance)) * offered - stands_for) / np.sqrt(error)


def missing_remainder(
    large: Floats, left_over: Floats, small: Floats, row_weight: Floats, allowance: Allowance
) -> Floats:
    """A propensity above 1 − c leaves the rest to actions under c, which must show in the log.

    `large` and `small` are the plays of each kind, and `left_over` is Σ s (1 − p) / p of the large.
    """
    simulated = np.minimum(allowance.spread, 0.1) * (0.4 * large + left_over)
    allowed = 4 * _ROUNDING * large + simulated
    due = np.maximum(left_over, row_weight)
    error = allowance.design_effect * row_weight * due * (1 + due / large)
    error += allowance.simulation_variance(large / due) * due**2
    return (left_over - allowed - small) / np.sqrt(error)


def share_at_most(propensity: Floats) -> Floats:
    """The most rounds, as a share, that can log this very propensity: 0.9 for 0.45, or for 0.3."""
    rounded = 10 * _ROUNDING  # even to two decimals
    fitting = np.floor(1 / np.maximum(propensity - rounded, rounded))
    return np.where(propensity > 2 * rounded, np.minimum(fitting * propensity, 1.0), 1.0)


def impossible_constant(propensity: Floats, rounds: Floats) -> Floats:
    """So many independent rounds all logged one propensity, of which no whole number make 1."""
    chance = np.minimum(share_at_most(propensity) + TOLERANCE, 1.0)
    return np.asarray(-ndtri_exp(rounds * np.log(chance)))


def hindsight(scatter: Floats, freedom: Floats) -> Floats:
    """Draws scatter about their propensities as χ² does. Shares counted from the plays do not."""
    z = -ndtri(chdtr(freedom, scatter))
    return np.where(scatter < _LEAST_SCATTER * freedom, z, 0.0)


def _tolerance(inverse: Floats, allowance: Allowance) -> Floats:
    simulated = np.minimum(_SIMULATION_BIAS * inverse, allowance.spread)
    return TOLERANCE + np.minimum(_ROUNDING * inverse + simulated, _MOST_TOLERANCE)
