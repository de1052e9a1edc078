"""A μ table estimated from the logs, with one version for each stationary period."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from regretlab.settings.columns import ColumnSettings
from regretlab.stats.arrays import Floats, Integers
from regretlab.stats.carrying import carry_means
from regretlab.stats.effective import WeightedSums, effective_sums
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step

if TYPE_CHECKING:
    from regretlab.stats.pooling import PairTotals


@dataclass(frozen=True)
class Plays:
    """What each version of μ is fitted to. Arrays of two dimensions are versions × pairs."""

    versions: Integers
    pairs: Integers
    context_of_pair: Integers
    rounds: Floats  # effective ones
    totals: list["PairTotals"]  # by version, for the pairs that have rounds in it

    def spread(self, values: list[Floats]) -> Floats:
        """From one array for each of `totals`."""
        table = np.zeros(self.rounds.shape)
        table[self.rounds > 0] = np.concatenate(values)
        return table

    def long_form(self, name: str, values: Floats) -> pa.Table:
        row, column = np.nonzero(~np.isnan(values))
        keys = {"version": self.versions[row], "pair_id": self.pairs[column]}
        return pa.table(keys | {name: values[row, column]})


@step(reads=["oracles/fitted_totals"], stage="Estimating μ")
def plays(db: Database, settings: ColumnSettings) -> Plays:
    from regretlab.stats.pooling import PairTotals  # SciPy's optimiser is slow to load

    found = db.arrays("oracles/fitted_totals")
    sums = WeightedSums(*(found[name] for name in WeightedSums._fields))
    columns = (found["context"], found["action"], *effective_sums(sums, settings.reward_bounds))
    versions, row = np.unique(found["version"], return_inverse=True)
    pairs, first, column = np.unique(found["pair_id"], return_index=True, return_inverse=True)
    rounds = np.zeros((len(versions), len(pairs)))
    rounds[row, column] = columns[2]
    totals = [PairTotals(*(one[row == place] for one in columns)) for place in range(len(versions))]
    return Plays(versions, pairs, found["context"][first], rounds, totals)


@step(makes={"estimated_means": "temp"})
def estimate_means(db: Database, settings: ColumnSettings, plays: Plays) -> None:
    from regretlab.stats.pooling import pooled_means

    bounds = settings.reward_bounds
    means = plays.spread([pooled_means(totals, bounds) for totals in plays.totals])
    means = carry_means(means, plays.rounds, plays.context_of_pair, bounds)
    db.store("estimated_means", plays.long_form("mu", means))


@step(makes={"noise_gaps": "temp"})
def estimate_noise(db: Database, settings: ColumnSettings, plays: Plays) -> None:
    from regretlab.stats.pooling import noise_gaps

    noise = plays.spread([noise_gaps(totals, settings.reward_bounds) for totals in plays.totals])
    # A gap to a carried mean is as noisy as it was in the period that the mean came from.
    context = plays.context_of_pair
    borrows = [np.bincount(context, one == 0)[context] > 0 for one in plays.rounds]
    db.store("noise_gaps", plays.long_form("noise_gap", np.where(borrows, noise.max(0), noise)))
