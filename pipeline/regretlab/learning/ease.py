"""Bands of rounds from hard to easy, whatever is played, as a sum that the scan can afford."""

import numpy as np
import polars as pl
from sklearn.linear_model import Ridge
from sklearn.preprocessing import OneHotEncoder

from regretlab.domain.learned import EASE_COLUMN, Steps
from regretlab.learning.features import Number
from regretlab.learning.reward_model import Predictions
from regretlab.learning.sample import Sample

Terms = tuple[Steps, ...]

MOST_BANDS = 16
_ROUNDS_A_BAND = 1_000
_STEPS = 16  # of each feature
_POINTS = 30  # to a standard deviation; whole numbers add up alike on every engine
_FEWEST_POINTS = 3  # between a feature's easiest and hardest bins, for it to count


def learn_levels(sample: Sample, predictions: Predictions) -> tuple[Terms, Terms]:
    """A round's ease, which adds up points for its features, and the band of that.

    The points follow the model and not the logged rewards, which would credit a feature with the
    skill of whichever policy met it most.
    """
    levels = np.log(predictions.levels)
    if np.ptp(levels) < 1e-9:
        return (), ()
    features = [feature.coarser(_STEPS) for feature in sample.features]
    bins = [
        feature.bins(values.gather(predictions.rows))
        for feature, values in zip(features, sample.values, strict=True)
    ]
    encoder = OneHotEncoder(categories=[np.arange(feature.size) for feature in features])
    inputs = encoder.fit_transform(np.column_stack(bins))
    fit = Ridge(alpha=10).fit(inputs, _POINTS * levels / levels.std(), predictions.weight)
    points = np.split(np.rint(fit.coef_).astype(int), np.cumsum([one.size for one in features]))

    terms, ease = [], np.zeros(levels.size)
    for feature, its_bins, its_points in zip(features, bins, points, strict=False):
        if np.ptp(its_points) >= _FEWEST_POINTS:
            terms.append(feature.steps(its_points.tolist()))
            ease += its_points[its_bins]
    most = min(2 + sample.reward.size // _ROUNDS_A_BAND, MOST_BANDS)
    bands = Number.fit(EASE_COLUMN, EASE_COLUMN, pl.Series(ease), most)
    return tuple(terms), (bands.steps([*range(bands.size - 1), 0]),)
