"""A μ table estimated from the logs, with one version for each stationary period."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from regretlab.domain.log import Log
from regretlab.rounds.blocks import Block
from regretlab.settings import Settings
from regretlab.settings.columns import ColumnSettings
from regretlab.stats.arrays import Floats, Integers, places
from regretlab.stats.carrying import carry_means
from regretlab.stats.chances import chances_of_being_best, intervals
from regretlab.stats.effective import WeightedSums, effective_sums
from regretlab.stats.moving_level import Exposure, exposure
from regretlab.stats.pooling import PairTotals, at_the_mean_level, noise_gaps, pooled_estimates
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step


@dataclass(frozen=True)
class Plays:
    """What each version of μ is fitted to. Arrays of two dimensions are versions × pairs."""

    versions: Integers
    pairs: Integers
    context_of_pair: Integers
    rounds: Floats  # effective ones
    totals: list[PairTotals]  # by version, for the pairs that have rounds in it
    widening: list[Floats]  # of the error of each one's plain mean, by taking out the level

    def spread(self, values: list[Floats]) -> Floats:
        """From one array for each of `totals`."""
        table = np.zeros(self.rounds.shape)
        table[self.rounds > 0] = np.concatenate(values)
        return table

    def long_form(self, **tables: Floats) -> pa.Table:
        """A row wherever the first of the tables has a number."""
        row, column = np.nonzero(~np.isnan(next(iter(tables.values()))))
        keys = {"version": self.versions[row], "pair_id": self.pairs[column]}
        return pa.table(keys | {name: values[row, column] for name, values in tables.items()})


@step(reads=["oracles/fitted_totals", "window_periods"], stage="Estimating μ")
def plays(db: Database, settings: Settings, log: Log) -> Plays:
    found = db.arrays("oracles/fitted_totals")
    sums = WeightedSums(*(found[name] for name in WeightedSums._fields))
    columns = (found["context"], found["action"], *effective_sums(sums, settings.reward_bounds))
    versions, row = np.unique(found["version"], return_inverse=True)
    pairs, first, column = np.unique(found["pair_id"], return_index=True, return_inverse=True)
    rounds = np.zeros((len(versions), len(pairs)))
    rounds[row, column] = columns[2]
    totals = [PairTotals(*(one[row == place] for one in columns)) for place in range(len(versions))]
    low, widening = settings.reward_bounds[0], [np.ones(one.rounds.size) for one in totals]
    if log.clock != "file_order" and not settings.evaluating:
        by_window, periods = db.value("pair_windows"), db.arrays("window_periods")
        for place, version in enumerate(versions):
            windows = periods["window_id"][periods["period"] == version]
            met = _exposure(by_window, windows, totals[place].action, low)
            totals[place] = at_the_mean_level(totals[place], met, low)
            widening[place] = 1 / (met.level * np.sqrt(met.evidence))
    return Plays(versions, pairs, found["context"][first], rounds, totals, widening)


def _exposure(by_window: Block, windows: Integers, action: Integers, low: float) -> Exposure:
    """Rewards are measured from their lower bound, about which the level scales them."""
    own = by_window.take(np.flatnonzero(np.isin(by_window["window_id"], windows)))
    sums = WeightedSums(*(own[name] for name in WeightedSums._fields))
    above = np.maximum(sums.reward_sum - low * sums.weight, 0)
    squares = sums.deviations(np.array(low))[1].sum()
    size = above.sum() ** 2 / squares if squares else 0
    return exposure(own["window_id"], places(own["pair_id"])[0], sums.weight, above, action, size)


@step(makes={"estimated_means": "temp"})
def estimate_means(db: Database, settings: ColumnSettings, plays: Plays) -> None:
    bounds = settings.reward_bounds
    fits = [pooled_estimates(totals, bounds) for totals in plays.totals]
    means, errors = (plays.spread(list(column)) for column in zip(*fits, strict=True))
    means = carry_means(means, plays.rounds, plays.context_of_pair, bounds)
    # A carried mean is no surer than it was in any period that played it.
    errors = np.where(plays.rounds > 0, errors, errors.max(axis=0))
    found = plays.long_form(mu=means, error=errors, widening=plays.spread(plays.widening))
    db.store("estimated_means", found)


@step(makes={"noise_gaps": "temp"})
def estimate_noise(db: Database, settings: ColumnSettings, plays: Plays) -> None:
    noise = plays.spread([noise_gaps(totals, settings.reward_bounds) for totals in plays.totals])
    # A gap to a carried mean is as noisy as it was in the period that the mean came from.
    context = plays.context_of_pair
    borrows = [np.bincount(context, one == 0)[context] > 0 for one in plays.rounds]
    db.store("noise_gaps", plays.long_form(noise_gap=np.where(borrows, noise.max(0), noise)))


@step(reads=["estimated_means", "pairs", "design_effects"], makes={"mu_intervals": "temp"})
def estimate_intervals(db: Database, settings: ColumnSettings) -> None:
    found = db.frame("estimated_means").join(db.frame("pairs"), "pair_id", maintain_order="left")
    means, effect = found["mu"].to_numpy(), db.arrays("design_effects")["reward"].max()
    errors = found["error"].to_numpy() * np.sqrt(effect)
    context, _ = places(found["version"].to_numpy(), found["context_id"].to_numpy())
    low, high = intervals(means, errors, settings.reward_bounds)
    chances = chances_of_being_best(context, means, errors)
    kept = found.select("version", "pair_id", mu_low=low, mu_high=high, chance_best=chances)
    db.store("mu_intervals", kept.fill_nan(None))
