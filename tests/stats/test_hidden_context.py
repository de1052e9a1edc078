from itertools import product

import numpy as np
import polars as pl
import pytest

from regretlab.stats import arrays
from regretlab.stats.hidden_context import find_hidden_context
from regretlab.stats.played_cells import PlayedCells, PropensityCells

ROUNDS = 40_000
KEEN_MEANS = np.array([[0.10, 0.04], [0.20, 0.30]])  # of other and of keen users, by action


def play(policy, chance_of_1, keen, means=KEEN_MEANS, seed=0):
    """Rounds in one context and eight windows. `chance_of_1` is that of action 1, by round."""
    rng = np.random.default_rng([seed, policy])
    action = (rng.random(keen.size) < chance_of_1).astype(int)
    columns = {
        "policy": policy,
        "window": np.arange(keen.size) * 8 // keen.size,
        "context": 0,
        "action": action,
        "r": (rng.random(keen.size) < means[keen, action]).astype(float),
        "p": np.where(action, chance_of_1, 1 - chance_of_1),
    }
    return pl.DataFrame(columns).with_columns(w=1.0)


def verdicts(*logs, mu=(0.13, 0.12), propensities=True, **options):
    w, r, p = pl.col("w"), pl.col("r"), pl.col("p")
    sums = (
        pl.concat(logs)
        .group_by("policy", "window", "context", "action")
        .agg(
            rounds=pl.len().cast(float),
            weight=w.sum(),
            reward_sum=(w * r).sum(),
            weight_w2=(w * w).sum(),
            reward_sum_w2=(w * w * r).sum(),
            reward_squares_w2=(w * w * r * r).sum(),
            propensity_sum=(w * p).sum(),
            propensity_sum_w2=(w * w * p).sum(),
            propensity_squares_w2=(w * w * p * p).sum(),
            reward_propensity=(w * r * p).sum(),
            inverse=(w / p).sum(),
        )
    )
    columns = [column.to_numpy() for column in sums]
    means = np.array(mu)[columns[3]]
    played = PlayedCells(*columns[:10], columns[5] * means, columns[5] * (max(mu) - means))
    logged = PropensityCells(*columns).where(np.full(sums.height, propensities))
    played, logged = (
        [cells.where(cells.window % 2 == odd) for odd in (0, 1)] for cells in (played, logged)
    )
    return find_hidden_context(played, logged, (0, 1), 0.01, **options)


def signs(found):
    return {policy: one.evidence and one.evidence.sign for policy, one in found.items()}


@pytest.fixture
def keen():
    return (np.random.default_rng(1).random(ROUNDS) < 0.3).astype(int)


def test_the_size_is_the_bias_of_the_logged_mean(keen):
    means = np.array([[0.1, 0.04], [0.1, 0.30]])
    evidence = verdicts(play(0, np.where(keen, 0.9, 0.1), keen, means))[0].evidence
    logged = (0.3 * 0.9 * 0.30 + 0.7 * 0.1 * 0.04) / (0.3 * 0.9 + 0.7 * 0.1)
    assert (evidence.sign, evidence.action) == ("propensity", 1)
    assert evidence.size == pytest.approx(logged - (0.3 * 0.30 + 0.7 * 0.04), abs=0.015)


def test_a_policy_that_chooses_wrongly_by_a_hidden_feature_is_found_too(keen):
    means = np.array([[0.3, 0.1], [0.1, 0.3]])
    assert verdicts(play(0, np.where(keen, 0.1, 0.9), keen, means))[0].evidence.size < 0


def test_a_feature_that_does_not_affect_reward_is_harmless(keen):
    (verdict,) = verdicts(play(0, np.where(keen, 0.9, 0.1), keen, KEEN_MEANS[[0, 0]])).values()
    assert (verdict.evidence, verdict.tested) == (None, True)


def test_only_the_policy_that_uses_the_feature_is_named(keen):
    logs = [play(0, np.where(keen, 0.9, 0.1), keen), play(1, 0.5, keen), play(2, 0.2, keen)]
    assert signs(verdicts(*logs)) == {0: "propensity", 1: None, 2: None}
    assert signs(verdicts(*logs, propensities=False)) == {0: "shared_pairs", 1: None, 2: None}
    assert set(signs(verdicts(*logs[:2], propensities=False)).values()) == {"shared_pairs"}


def test_returning_users_weaken_the_evidence_between_policies(keen):
    logs = [play(0, np.where(keen, 0.9, 0.1), keen), play(1, 0.5, keen)]
    found = verdicts(*logs, propensities=False, design_effect=1000)
    assert signs(found) == {0: None, 1: None}


def test_policies_with_no_pair_in_common_can_still_be_in_the_wrong_order(keen):
    logs = [play(0, 0.0, keen * 0), play(1, 1.0, keen * 0)]  # they earn 0.10 and 0.04
    found = verdicts(*logs, mu=(0.05, 0.2))
    assert signs(found) == {0: "opposite_order", 1: "opposite_order"}
    assert found[0].evidence.size == pytest.approx(0.06, abs=0.005)
    assert signs(verdicts(*logs, mu=(0.2, 0.05))) == {0: None, 1: None}


@pytest.mark.parametrize(
    ("chance", "propensities", "tested"),
    [("by_user", True, False), (0.3, True, True), (0.3, False, False)],
)
def test_what_can_be_tested_with_one_policy(keen, chance, propensities, tested):
    log = play(0, keen * 1.0 if chance == "by_user" else chance, keen)
    (verdict,) = verdicts(log, propensities=propensities).values()
    assert (verdict.evidence, verdict.tested) == (None, tested)


@pytest.mark.parametrize("propensities", [True, False])
def test_one_context_of_many_is_found_however_the_cells_are_parted(keen, monkeypatch, propensities):
    logs = []
    for policy, context in product(range(3), range(12)):
        seen = keen if (policy, context) == (0, 7) else np.roll(keen, 1 + context)
        log = play(policy, np.where(seen, 0.9, 0.1), keen, seed=context)
        logs.append(log.with_columns(context=context))
    whole = verdicts(*logs, propensities=propensities)
    monkeypatch.setattr(arrays, "CHUNK", 50)
    parted = verdicts(*logs, propensities=propensities)
    assert signs(parted) == signs(whole)
    assert (parted[0].evidence.context, parted[0].evidence.action) == (7, 1)
    assert parted[0].evidence.z == pytest.approx(whole[0].evidence.z)


def test_a_change_within_one_window_that_the_policy_follows_is_not_a_hidden_feature():
    late = (np.arange(ROUNDS) > ROUNDS * 4.5 / 8).astype(int)
    log = play(0, np.where(late, 0.9, 0.1), late, np.array([[0.6, 0.1], [0.1, 0.6]]))
    assert signs(verdicts(log)) == {0: None}


def test_sampling_by_reward_and_propensity_together_is_undone_by_the_weights(keen):
    log = play(0, np.where(keen, 0.9, 0.1), keen, KEEN_MEANS[[0, 0]])
    thinned = (pl.col("r") == 0) & (pl.col("p") > 0.5)
    log = log.filter(~thinned | (pl.int_range(pl.len()) % 10 == 0))
    assert signs(verdicts(log)) == {0: "propensity"}
    assert signs(verdicts(log.with_columns(w=1.0 + 9 * thinned))) == {0: None}
