"""Signs that a policy chose by something that affects reward and is not in the context."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np

from regretlab.stats.arrays import Flags, Floats, places, sum_by
from regretlab.stats.covariation import Covariation, Search, Slope, clear_slopes
from regretlab.stats.played_cells import (
    PlayedCells,
    PropensityCells,
    Sums,
    Tails,
    with_policy,
    with_propensity,
)

# A learner plays an action more after a lucky run, and the luck then ends. In its cells reward
# therefore falls with the propensity, and means come out low, by up to these standard deviations.
_PROPENSITY_LUCK = 2.0
_MEAN_LUCK = 0.15
_LEAST_SHARE_OF_REGRET = 0.1  # a smaller error in the means leaves regret about right
_USERS_LUCK = 0.05  # of the mean reward: two groups of returning users can differ so by chance
_MINOR_WINDOW = 0.45  # of the rounds
_MOST_COMPARED = 12  # policies, the largest, that are compared with each other
_PROPENSITY_SLACK = 1.05  # rounded propensities can add up to a little over 1
_SAME_Z = 1 - 1e-9  # the same rounds, added up in another order

Sign = Literal["propensity", "shared_pairs", "opposite_order"]


@dataclass(frozen=True)
class Evidence:
    """One sign. `size` is in reward per round, and `context` and `action` say where, if not all."""

    sign: Sign
    size: float
    z: float
    context: int | None = None
    action: int | None = None
    other_policy: int | None = None


@dataclass(frozen=True)
class Verdict:
    evidence: Evidence | None
    tested: bool  # whether most of the policy's rounds could have shown a sign


def find_hidden_context(
    played: Sequence[PlayedCells],
    logged: Sequence[PropensityCells],
    bounds: tuple[float, float],
    alpha: float,
    design_effect: float = 1.0,
) -> dict[int, Verdict]:
    """A verdict for each policy. Chance alone gives evidence in at most `alpha` of logs.

    `design_effect` is how many rounds a returning user has, who may stay with one policy.
    Entries may come in any order and any parts, and are quickest by window and then by context.
    """
    if not any(part.policy.size for part in played):
        return {}
    tests = _Tests(played, bounds, alpha, design_effect)
    found, testable = tests.by_propensity(logged)
    if len(tests.policies) > 1:
        compared = tests.policies[:_MOST_COMPARED]
        if (testable < tests.rounds / 2).any():
            testable = np.maximum(testable, tests.shared_rounds(compared))
        found |= tests.by_shared_pairs([policy for policy in compared if policy not in found])
        found |= tests.by_order([policy for policy in compared if policy not in found])
    tested = testable >= tests.rounds / 2
    return {p: Verdict(found.get(p), p in found or bool(tested[p])) for p in tests.policies}


class _Tests:
    """Each test reads the cells a few contexts at a time. Arrays are indexed by policy."""

    def __init__(
        self,
        played: Sequence[PlayedCells],
        bounds: tuple[float, float],
        alpha: float,
        design_effect: float,
    ) -> None:
        self.played, self.design_effect = played, design_effect
        self.tails = Tails.of(played, bounds)
        by_window, weight, regret, reward = _by_policy_and_window(played)
        self.rounds = by_window.sum(axis=1)
        largest_first = np.argsort(-self.rounds, kind="stable")[: np.count_nonzero(self.rounds)]
        self.policies: list[int] = largest_first.tolist()
        self.alpha = alpha / len(self.policies)
        self.is_minor = by_window <= _MINOR_WINDOW * self.rounds[:, None]
        self.is_present = by_window > 0
        weight = np.where(self.rounds > 0, weight.sum(axis=1), 1)
        regret, reward = regret.sum(axis=1) / weight, reward.sum(axis=1) / weight
        luck = _USERS_LUCK * np.abs(reward - np.clip(0, *bounds))
        self.least_bias = _LEAST_SHARE_OF_REGRET * regret
        self.least_difference = np.maximum(self.least_bias, np.minimum(luck, regret))

    def by_propensity(
        self, logged: Sequence[PropensityCells]
    ) -> tuple[dict[int, Evidence], Floats]:
        """Within a cell, reward moves with the propensity. The size is the bias of the logged mean.

        Also gives the rounds whose propensities vary within the cell, or show that the context
        alone set them. A policy that never explores logs 1 for each of several actions in a
        context, which is neither.
        """
        informative = np.zeros(self.rounds.size)

        def covariation(cells: PropensityCells) -> Covariation:
            place, _ = places(cells.window, cells.context, cells.policy)
            total = sum_by(place, cells.propensity_sum / cells.weight).take(place)
            varies, repeats = cells.propensity_scatter() > 0, cells.rounds > 1
            counts = varies | ((total <= _PROPENSITY_SLACK) & repeats)
            informative[:] += sum_by(cells.policy, cells.rounds * counts, informative.size)
            return with_propensity(cells.where(varies & repeats), self.tails)

        searches = [Search(1, 0.7 * self.alpha), Search(-1, 0.05 * self.alpha, _PROPENSITY_LUCK)]
        parts = map(covariation, PropensityCells.blocks(logged))
        slopes = clear_slopes(parts, searches, self.is_minor)
        return _clearest("propensity", slopes, self.least_bias), informative

    def shared_rounds(self, policies: list[int]) -> Floats:
        """Each one's rounds in cells that another also played."""
        shared = np.zeros(self.rounds.size)
        for cells in self._blocks(policies):
            place, _ = places(cells.window, cells.context, cells.action)
            is_shared = (np.bincount(place) > 1).take(place)
            shared += sum_by(cells.policy, cells.rounds * is_shared, shared.size)
        return shared

    def by_shared_pairs(self, policies: list[int]) -> dict[int, Evidence]:
        """A policy earns other means than the rest from the same pairs in the same windows.

        The clearest is set aside before the others are judged. Of the last two, either may be at
        fault, so a difference that only one of them finds large enough counts against both.
        """
        found: dict[int, Evidence] = {}
        while len(left := [policy for policy in policies if policy not in found]) > 1:
            parts = (with_policy(one, self.tails, self.design_effect) for one in self._blocks(left))
            slopes = clear_slopes(parts, self._either_way(0.2, _MEAN_LUCK), self.is_minor)
            signs = _clearest("shared_pairs", slopes, self.least_difference)
            if not signs:
                break
            clearest = max((p for p in left if p in signs), key=lambda policy: signs[policy].z)
            if len(left) == 2:
                mirrored = replace(signs[clearest], size=-signs[clearest].size)
                return found | dict.fromkeys(left, mirrored) | signs
            found[clearest] = signs[clearest]
        return found

    def by_order(self, policies: list[int]) -> dict[int, Evidence]:
        """In the same contexts and windows, μ clearly favours one policy and reward the other."""
        if len(policies) < 2:
            return {}
        parts = (cells.by_context() for cells in self._blocks(policies))
        earned, expected = map(Sums.joined, zip(*parts, strict=True))
        found = {}
        for a, b in combinations(policies, 2):
            if not (by_reward := self._lead(earned, a, b, 0.05 / (len(policies) - 1))):
                continue
            by_mu = self._lead(expected, a, b, 1.0)
            if by_mu and by_reward.size * by_mu.size < 0:
                found[a] = Evidence("opposite_order", by_reward.size, by_reward.z, other_policy=b)
                found[b] = replace(found[a], size=-by_reward.size, other_policy=a)
        return found

    def _lead(self, cells: Sums, a: int, b: int, share_of_alpha: float) -> Slope | None:
        """By how much a's mean clearly exceeds b's, over all contexts."""
        both = cells.where((cells.policy == a) | (cells.policy == b))
        own = with_policy(both, self.tails, self.design_effect)
        by_window = own.where(own.policy == a).summed("window")
        slopes = clear_slopes([by_window], self._either_way(share_of_alpha, 0.0), self.is_minor)
        return next(iter(slopes), None)

    def _either_way(self, share_of_alpha: float, luck: float) -> list[Search]:
        return [Search(way, self.alpha * share_of_alpha / 2, luck) for way in (1, -1)]

    def _blocks(self, policies: Collection[int]) -> Iterator[PlayedCells]:
        """The cells of these policies, in their whole windows."""
        chosen = np.isin(np.arange(self.rounds.size), list(policies))
        kept = _whole_windows(self.is_present) & chosen[:, None]
        keeps_all = kept[self.is_present].all()
        for cells in PlayedCells.blocks(self.played):
            yield cells if keeps_all else cells.where(kept[cells.policy, cells.window])


def _by_policy_and_window(parts: Sequence[PlayedCells]) -> Floats:
    """Rounds, weight, regret and reward, each as policies × windows."""
    chunks = [chunk for part in parts for chunk in part.chunks()]
    policies = max(int(cells.policy.max()) for cells in chunks) + 1
    windows = max(int(cells.window.max()) for cells in chunks) + 1
    sums = np.zeros((4, policies * windows))
    for cells in chunks:
        slot = cells.policy * np.intp(windows) + cells.window
        columns = (cells.rounds, cells.weight, cells.regret, cells.reward_sum)
        for total, column in zip(sums, columns, strict=True):
            np.add.at(total, slot, column)
    return sums.reshape(-1, policies, windows)


def _whole_windows(present: Flags) -> Flags:
    """Not the windows in which a policy started or stopped, and so met only some hours."""
    has_rounds, whole = present.any(axis=0), np.zeros_like(present)
    padded = np.pad(present[:, has_rounds], ((0, 0), (1, 1)), mode="edge")
    whole[:, has_rounds] = padded[:, :-2] & padded[:, 2:]
    return whole


def _clearest(sign: Sign, slopes: list[Slope], least_size: Floats) -> dict[int, Evidence]:
    """Each policy's clearest slope that is large enough. Of equals, the first."""
    found: dict[int, Evidence] = {}
    for slope in slopes:
        is_clearer = slope.policy not in found or slope.z * _SAME_Z > found[slope.policy].z
        if is_clearer and abs(slope.size) >= least_size[slope.policy]:
            found[slope.policy] = Evidence(sign, slope.size, slope.z, slope.context, slope.action)
    return found
