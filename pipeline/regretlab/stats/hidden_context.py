"""Signs that a policy chose by something that affects reward and is not in the context."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np

from regretlab.stats._cell_sums import PlayedCells as PlayedCells
from regretlab.stats._cell_sums import PropensityCells as PropensityCells
from regretlab.stats._cell_sums import Sums, Tails, with_policy, with_propensity
from regretlab.stats._covariation import Covariation, Search, Slope, clear_slopes, places
from regretlab.stats.arrays import Floats, Integers

# A learner plays an action more after a lucky run, and the luck then ends. In its cells reward
# therefore falls with the propensity, and means come out low, by up to these standard deviations.
_PROPENSITY_LUCK = 2.0
_MEAN_LUCK = 0.15
_LEAST_SHARE_OF_REGRET = 0.1  # a smaller error in the means leaves regret about right
_USERS_LUCK = 0.05  # of the mean reward: two groups of returning users can differ so by chance
_MINOR_WINDOW = 0.45  # of the rounds
_MOST_COMPARED = 12  # policies, the largest, that are compared with each other
_PROPENSITY_SLACK = 1.05  # rounded propensities can add up to a little over 1


@dataclass(frozen=True)
class Evidence:
    """One sign. `size` is in reward per round, and `context` and `action` say where, if not all."""

    sign: Literal["propensity", "shared_pairs", "opposite_order"]
    size: float
    z: float
    context: int | None = None
    action: int | None = None
    other_policy: int | None = None


@dataclass(frozen=True)
class Verdict:
    evidence: Evidence | None
    tested: bool  # whether most of the policy's rounds could have shown a sign


@dataclass(frozen=True)
class _Policy:
    """What the tests need to know of one policy."""

    id: int
    alpha: float
    tails: Tails
    design_effect: float
    minor_windows: Integers
    least_bias: float
    least_difference: float

    def search(self, direction: int, share_of_alpha: float, luck: float) -> Search:
        return Search(direction, self.alpha * share_of_alpha, luck, self.minor_windows)


def find_hidden_context(
    played: PlayedCells,
    logged: PropensityCells,
    bounds: tuple[float, float],
    alpha: float,
    design_effect: float = 1.0,
) -> dict[int, Verdict]:
    """A verdict for each policy. Chance alone gives evidence in at most `alpha` of logs.

    `design_effect` is how many rounds a returning user has, who may stay with one policy.
    """
    rounds = np.bincount(played.policy, played.rounds)
    policies = _describe(played, bounds, alpha, design_effect)
    found, testable = {}, np.zeros(rounds.size)
    for policy in policies:
        own = logged.where(logged.policy == policy.id)
        testable[policy.id] = _rounds_with_informative_propensities(own)
        if evidence := _by_propensity(own, policy):
            found[policy.id] = evidence
    if len(policies) > 1:
        compared = policies[:_MOST_COMPARED]
        whole = _whole_windows(played)
        whole = whole.where(np.isin(whole.policy, [policy.id for policy in compared]))
        testable = np.maximum(testable, _shared_rounds(whole, rounds.size))
        for sign in (_by_shared_pairs, _by_order):
            found |= sign(whole, [policy for policy in compared if policy.id not in found])
    tested = testable >= rounds / 2
    return {p.id: Verdict(found.get(p.id), p.id in found or bool(tested[p.id])) for p in policies}


def _describe(
    played: PlayedCells, bounds: tuple[float, float], alpha: float, design_effect: float
) -> list[_Policy]:
    """The policies, the largest first."""
    rounds = np.bincount(played.policy, played.rounds)
    ids = np.argsort(-rounds, kind="stable")[: np.count_nonzero(rounds)]
    policies, tails = [], Tails.of(played, bounds)
    origin = min(max(0.0, bounds[0]), bounds[1])
    for policy in ids:
        own = played.where(played.policy == policy)
        by_window = np.bincount(own.window, own.rounds)
        regret, reward = (float(x.sum() / own.weight.sum()) for x in (own.regret, own.reward_sum))
        least = _LEAST_SHARE_OF_REGRET * regret
        policies.append(
            _Policy(
                id=int(policy),
                alpha=alpha / ids.size,
                tails=tails,
                design_effect=design_effect,
                minor_windows=np.flatnonzero(by_window <= _MINOR_WINDOW * by_window.sum()),
                least_bias=least,
                least_difference=max(least, min(_USERS_LUCK * abs(reward - origin), regret)),
            )
        )
    return policies


def _rounds_with_informative_propensities(cells: PropensityCells) -> float:
    """Rounds whose propensities vary within the cell, or show that the context alone set them.

    A policy that never explores logs 1 for each of several actions in a context, which is neither.
    """
    place = places(cells.window, cells.context)
    total = np.bincount(place, cells.propensity_sum / cells.weight)[place]
    steady = (total <= _PROPENSITY_SLACK) & (cells.rounds > 1)
    return float(cells.rounds[steady | (cells.propensity_scatter() > 0)].sum())


def _by_propensity(cells: PropensityCells, policy: _Policy) -> Evidence | None:
    """Within a cell, reward moves with the propensity. The size is the bias of the logged mean."""
    cells = cells.where((cells.propensity_scatter() > 0) & (cells.rounds > 1))
    covariation = with_propensity(cells, policy.tails)
    # Over all rounds of a context, not just those that played it, p averages its harmonic mean.
    selected = cells.propensity_sum / cells.weight - cells.weight / cells.inverse
    signs = []
    for search in (policy.search(1, 0.7, 0.0), policy.search(-1, 0.05, _PROPENSITY_LUCK)):
        for slope in clear_slopes(covariation, search):
            lift = np.average(selected[slope.cells], weights=cells.weight[slope.cells])
            bias = float(slope.value * lift)
            signs.append(Evidence("propensity", bias, slope.z, slope.context, slope.action))
    return _clearest(signs, policy.least_bias)


def _clearest(signs: list[Evidence], least_size: float) -> Evidence | None:
    large = [sign for sign in signs if abs(sign.size) >= least_size]
    return max(large, key=lambda sign: sign.z, default=None)


def _whole_windows(cells: PlayedCells) -> PlayedCells:
    """Without the windows in which a policy started or stopped, and so met only some hours."""
    window = places(cells.window)
    present = np.zeros((cells.policy.max() + 1, window.max() + 1), bool)
    present[cells.policy, window] = True
    padded = np.pad(present, ((0, 0), (1, 1)), mode="edge")
    return cells.where((padded[:, :-2] & padded[:, 2:])[cells.policy, window])


def _shared_rounds(cells: PlayedCells, policies: int) -> Floats:
    """Each policy's rounds in cells that another policy also played."""
    place = places(cells.window, cells.context, cells.action)
    shared = np.bincount(place)[place] > 1
    return np.bincount(cells.policy[shared], cells.rounds[shared], policies).astype(float)


def _differences(
    covariation: Covariation, policy: _Policy, share_of_alpha: float, luck: float
) -> list[Slope]:
    covariation = replace(covariation, variance=covariation.variance * policy.design_effect)
    searches = (policy.search(direction, share_of_alpha / 2, luck) for direction in (1, -1))
    return [slope for search in searches for slope in clear_slopes(covariation, search)]


def _by_shared_pairs(cells: PlayedCells, policies: list[_Policy]) -> dict[int, Evidence]:
    """A policy earns other means than the rest from the same pairs in the same windows.

    The clearest is set aside before the others are judged. Of the last two, either may be at fault.
    """
    found: dict[int, Evidence] = {}
    while len(left := [policy for policy in policies if policy.id not in found]) > 1:
        cells = cells.where(np.isin(cells.policy, [policy.id for policy in left]))
        place = places(cells.window, cells.context, cells.action)
        signs = {p.id: sign for p in left if (sign := _against_the_rest(cells, place, p))}
        if not signs or len(left) == 2:
            return found | signs | _counterpart(signs, left)
        clearest = max(signs, key=lambda policy: signs[policy].z)
        found[clearest] = signs[clearest]
    return found


def _counterpart(signs: dict[int, Evidence], two: list[_Policy]) -> dict[int, Evidence]:
    """A difference that only one of two policies finds large enough counts against both."""
    quiet = [policy.id for policy in two if policy.id not in signs]
    return {policy: replace(sign, size=-sign.size) for policy in quiet for sign in signs.values()}


def _against_the_rest(cells: PlayedCells, place: Integers, policy: _Policy) -> Evidence | None:
    slopes = _differences(
        with_policy(cells, place, policy.id, policy.tails), policy, 0.2, _MEAN_LUCK
    )
    signs = [Evidence("shared_pairs", s.value, s.z, s.context, s.action) for s in slopes]
    return _clearest(signs, policy.least_difference)


def _by_order(cells: PlayedCells, policies: list[_Policy]) -> dict[int, Evidence]:
    """In the same contexts and windows, μ clearly favours one policy and reward the other."""
    found = {}
    earned, expected = cells.by_context(), cells.expected().by_context()
    for a, b in combinations(policies, 2):
        both = (earned.policy == a.id) | (earned.policy == b.id)
        if not (by_reward := _lead(earned.where(both), a, 0.05 / (len(policies) - 1))):
            continue
        by_mu = _lead(expected.where(both), a, 1.0)
        if by_mu and by_reward.value * by_mu.value < 0:
            found[a.id] = Evidence(
                "opposite_order", by_reward.value, by_reward.z, other_policy=b.id
            )
            found[b.id] = replace(found[a.id], size=-by_reward.value, other_policy=a.id)
    return found


def _lead(cells: Sums, policy: _Policy, share_of_alpha: float) -> Slope | None:
    """By how much the policy's mean clearly exceeds the other's, over all contexts."""
    covariation = with_policy(cells, places(cells.window, cells.context), policy.id, policy.tails)
    pooled = replace(covariation, context=np.zeros_like(covariation.context))
    return next(iter(_differences(pooled, policy, share_of_alpha, 0.0)), None)
