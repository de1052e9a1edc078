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
    def of(cls, by_row: csr_array, entry_of_row: Integers, joined: Integers) -> "EstimateError":
        """From the same for rows that add up to the entries, or have the entry -1.

        `joined` is each entry's place in its family's total, from `Groups.with_totals`.
        """
        (row,) = np.nonzero(entry_of_row >= 0)
        again = row[joined[entry_of_row[row]] >= 0]
        entry = np.append(entry_of_row[row], joined[entry_of_row[again]])
        shape = max(joined.size, int(joined.max()) + 1), entry_of_row.size
        return cls(csr_array((np.ones(entry.size), (entry, np.append(row, again))), shape) @ by_row)

    def variance(self, table: Aligned) -> Floats:
        shared = table.shared
        weight_a, weight_b = shared.sums("weight")
        shares = shared.shares(weight_a + weight_b)
        on_a, on_b = shares / weight_a + shared.less_a * shares / weight_b, -shares / weight_b
        comparison = shared.each(np.arange(shared.lines.size))
        places = np.tile(comparison, 2), np.concatenate([shared.entry_a, shared.entry_b])
        shape = table.plan.a.size, self.plays.shape[0]
        by_pair = csr_array((np.concatenate([on_a, on_b]), places), shape=shape) @ self.plays
        return np.asarray(by_pair.power(2).sum(axis=1) * np.maximum(*table.effects("reward")))


def reward_noise(table: Aligned) -> Floats:
    """A bound for when the pairs are not known: the groups might have played none in common."""
    return adjust(table, "reward").noise
