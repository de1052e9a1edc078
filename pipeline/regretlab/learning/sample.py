"""The earlier rounds that learning sees, as arrays."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from regretlab.learning.features import Feature, fit_feature
from regretlab.stats.arrays import Flags, Floats, Integers

MOST_ACTIONS = 250  # scikit-learn's limit on the levels of a category is 255
_LATE_SHARE = 0.1


@dataclass(frozen=True)
class Sample:
    """Actions are numbered from the most played."""

    features: list[Feature]
    values: list[pl.Series]  # of each feature
    bins: list[Integers]  # of each feature
    actions: list[str]
    action: Integers
    reward: Floats  # from the lowest, in units that make the mean 1
    weight: Floats
    inverse: Floats  # 1 / propensity, or NaN
    turn: Integers  # the round's place in time
    offers: Callable[[Integers], pl.Series] | None  # the lists of actions in some rows
    design_effect: float  # the most by which returning users could inflate a variance

    @classmethod
    def of(
        cls,
        rounds: pl.DataFrame,
        values: pl.DataFrame,
        sql: Mapping[str, str],
        offers: Callable[[pl.Series], pl.Series] | None = None,
    ) -> "Sample":
        """`rounds` has action, reward, weight, propensity and perhaps unit, tick and place.

        `values` has a column for each feature, which its entry in `sql` reads from the log.
        If offers vary, `offers` gives the lists of actions at some places.
        """
        played = rounds["action"].value_counts().sort("count", "action", descending=[True, False])
        actions, columns = played["action"].to_list(), values.get_columns()
        features = [fit_feature(column.name, sql[column.name], column) for column in columns]
        visits = rounds.get_column("unit", default=pl.Series()).drop_nulls().unique_counts()
        reward, weight = rounds["reward"].to_numpy(), rounds["weight"].to_numpy()
        reward = reward - reward.min()
        return cls(
            features=features,
            values=columns,
            bins=[one.bins(column) for one, column in zip(features, columns, strict=True)],
            actions=actions,
            action=rounds["action"].cast(pl.Enum(actions)).to_physical().to_numpy().astype(int),
            reward=reward / (np.average(reward, weights=weight) or 1),
            weight=weight / weight.mean(),
            inverse=1 / rounds["propensity"].to_numpy(),
            turn=_turns(rounds),
            offers=(lambda rows: offers(rounds["place"].gather(rows))) if offers else None,
            design_effect=float(np.average(visits, weights=visits.cast(float)))
            if len(visits)
            else 1.0,
        )

    def of_current_actions(self) -> "Sample":
        """The rounds of the MOST_ACTIONS played most of late, which may still be live."""
        if len(self.actions) <= MOST_ACTIONS:
            return self
        late = self.action[self.turn >= (1 - _LATE_SHARE) * self.turn.size]
        plays = np.bincount(late, minlength=len(self.actions))
        kept = np.sort(np.argsort(-plays, kind="stable")[:MOST_ACTIONS])
        rows, offers = np.flatnonzero(np.isin(self.action, kept)), self.offers
        reward, weight = self.reward[rows], self.weight[rows]
        return replace(
            self,
            values=[values.gather(rows) for values in self.values],
            bins=[bins[rows] for bins in self.bins],
            actions=[self.actions[action] for action in kept],
            action=np.searchsorted(kept, self.action[rows]),
            reward=reward / (np.average(reward, weights=weight) or 1),
            weight=weight / weight.mean(),
            inverse=self.inverse[rows],
            turn=self.turn[rows],
            offers=(lambda own: offers(rows[own])) if offers else None,
        )

    def without(self, names: Collection[str]) -> "Sample":
        kept = [index for index, feature in enumerate(self.features) if feature.name not in names]
        return replace(
            self,
            features=[self.features[index] for index in kept],
            values=[self.values[index] for index in kept],
            bins=[self.bins[index] for index in kept],
        )

    def offered(self, rows: Integers) -> Flags:
        """Rows × actions."""
        if self.offers is None:
            return np.ones((rows.size, len(self.actions)), dtype=bool)
        lists = self.offers(rows)
        columns = [lists.list.contains(action).fill_null(False) for action in self.actions]
        offered = np.column_stack([column.to_numpy() for column in columns])
        offered[np.arange(rows.size), self.action[rows]] = True
        return offered


def _turns(rounds: pl.DataFrame) -> Integers:
    """Ties are shuffled, or a log of dates would have its rounds in order of action."""
    ticks = rounds["tick"].to_numpy() if "tick" in rounds else np.arange(len(rounds))
    return np.lexsort((np.random.default_rng(0).permutation(ticks.size), ticks)).argsort()
