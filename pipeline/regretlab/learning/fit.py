"""From a sample of the earlier rounds to everything that the scan and the analysis need of it."""

from regretlab.domain.learned import Bins, Learned
from regretlab.learning.ease import learn_levels
from regretlab.learning.leaks import find_leaks
from regretlab.learning.reward_model import predict_rewards
from regretlab.learning.rules import learn_rules
from regretlab.learning.sample import Sample

_MIX_BINS = 10


def fit(sample: Sample) -> Learned:
    leaks = find_leaks(sample)
    left_out = [leak for leak in leaks if leak.left_out]
    # One that only foretells the action may be sound, and the propensities wrong. The audit says.
    certain = (leak for leak in left_out if leak.reveals == "reward" or leak.describes_action)
    audited = sample.without({leak.feature for leak in certain})
    sample = sample.without({leak.feature for leak in left_out}).of_current_actions()
    predictions = predict_rewards(sample)
    ease, level = learn_levels(sample, predictions)
    coarse = [feature.coarser(_MIX_BINS) for feature in audited.features]
    return Learned(
        rules=tuple(learn_rules(sample, predictions)),
        ease=ease,
        level=level,
        bins=tuple(Bins(one.name, one.steps(range(one.size)), one.labels()) for one in coarse),
        leaks=tuple(leaks),
        rounds=audited.reward.size,
    )
