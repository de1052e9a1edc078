"""The earlier rounds that learning sees, as arrays."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from regretlab.learning.features import Feature, Flags, fit_feature
from regretlab.stats.arrays import Floats, Integers

MOST_ACTIONS = 250  # scikit-learn's limit on the levels of a category is 255


@dataclass(frozen=True)
class Sample:
    """Rounds that played one of the commonest actions."""

    features: list[Feature]
    values: list[pl.Series]  # of each feature
    bins: list[Integers]  # of each feature
    actions: list[str]
    action: Integers
    reward: Floats  # from the lowest, in units that make the mean 1
    weight: Floats
    inverse: Floats  # 1 / propensity, or NaN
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
        """`rounds` has action, reward, weight, propensity and perhaps unit and place.

        `values` has a column for each feature, which its entry in `sql` reads from the log.
        If offers vary, `offers` gives the lists of actions at some places.
        """
        played = rounds["action"].value_counts().sort("count", "action", descending=[True, False])
        actions = played["action"].head(MOST_ACTIONS).to_list()
        kept = rounds["action"].is_in(actions)
        rounds, columns = rounds.filter(kept), values.filter(kept).get_columns()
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
            offers=(lambda rows: offers(rounds["place"].gather(rows))) if offers else None,
            design_effect=float(np.average(visits, weights=visits.cast(float)))
            if len(visits)
            else 1.0,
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
