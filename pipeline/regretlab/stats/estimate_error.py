"""What the error of an estimated μ adds to the variance of a difference in regret."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from regretlab.stats.adjustment import adjust
from regretlab.stats.arrays import Floats, Integers
from regretlab.stats.groups import Aligned


@dataclass(frozen=True)
class EstimateError:
    """`plays` is entries × pairs: the weight played on each pair, times its mean's standard error.

    μ* cancels within a stratum, so a difference in regret is linear in the pairs' means. Pooling
    only narrows their errors, which makes those of the plain means a safe bound.
    """

    plays: csr_array

    @classmethod
    def of(
        cls, entry: Integers, pair: Integers, errors: Floats, joined: Integers, entries: int
    ) -> "EstimateError":
        """`joined` is each entry's place in its family's total, from `Groups.with_totals`."""
        again = joined[entry] >= 0
        rows = np.concatenate([entry, joined[entry[again]]])
        columns = np.concatenate([pair, pair[again]])
        values = np.concatenate([errors, errors[again]])
        return cls(
            csr_array((values, (rows, columns)), shape=(entries, int(pair.max(initial=0)) + 1))
        )

    def variance(self, table: Aligned) -> Floats:
        shared = table.shared
        weight_a, weight_b = shared.sums("weight")
        shares = shared.shares(weight_a + weight_b)
        on_a, on_b = shares / weight_a + shared.less_a * shares / weight_b, -shares / weight_b
        places = np.tile(shared.comparison, 2), np.concatenate([shared.entry_a, shared.entry_b])
        shape = table.plan.a.size, self.plays.shape[0]
        by_pair = csr_array((np.concatenate([on_a, on_b]), places), shape=shape) @ self.plays
        return np.asarray(by_pair.power(2).sum(axis=1) * np.maximum(*table.effects("reward")))


def reward_noise(table: Aligned) -> Floats:
    """A bound for when the pairs are not known: the groups might have played none in common."""
    return adjust(table, "reward").noise
