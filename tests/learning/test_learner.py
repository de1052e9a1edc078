import duckdb
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regretlab.learning.features import fit_feature, steps_sql
from regretlab.learning.fit import fit
from regretlab.learning.leaks import find_leaks
from regretlab.learning.sample import Sample
from regretlab.scan.plain_steps import Stepped

SIZE = 8_000


def sample_of(features, action, reward, propensity=0.5):
    rounds = pl.DataFrame({"action": action.astype(int).astype(str), "reward": reward * 1.0})
    rounds = rounds.with_columns(weight=1.0, propensity=np.broadcast_to(propensity, SIZE))
    return Sample.of(rounds, pl.DataFrame(features), {name: name for name in features})


def evaluate(sql, **columns):
    return (
        duckdb.from_arrow(pl.DataFrame(columns).to_arrow())
        .select(sql)
        .to_arrow_table()[0]
        .to_pylist()
    )


numbers = st.lists(st.none() | st.floats(), min_size=1, max_size=30).map(
    lambda values: pl.Series(values, dtype=pl.Float64)
)
levels = st.lists(st.sampled_from([None, "", "a", "it's", "{x}", "ü"]), min_size=1, max_size=9).map(
    lambda values: pl.Series(values * 15, dtype=pl.String)
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(numbers | levels, st.data())
def test_sql_puts_every_value_in_the_same_bins_as_numpy(values, data):
    feature = fit_feature("x", "x", values).coarser(4)
    bins = feature.bins(values)
    steps = feature.steps(range(feature.size))
    assert evaluate(steps_sql(steps), x=values) == bins.tolist()
    assert Stepped((("x", steps),)).of({"x": values.to_arrow()}).to_pylist() == bins.tolist()
    low, high = sorted(data.draw(st.tuples(*[st.integers(0, feature.size - 1)] * 2)))
    kept = (np.arange(feature.size) >= low) & (np.arange(feature.size) <= high)
    kept[-1] |= data.draw(st.booleans())
    assert (
        evaluate(f"coalesce({feature.condition(kept).sql}, false)", x=values) == kept[bins].tolist()
    )


def test_features_that_change_no_choice_make_no_contexts_but_do_make_levels():
    rng = np.random.default_rng(1)
    ease, noise = rng.random((2, SIZE))
    action = rng.integers(2, size=SIZE)
    reward = rng.random(SIZE) < ease * (0.4 + 0.4 * action)
    learned = fit(sample_of({"ease": ease, "noise": noise}, action, reward))
    assert [(rule.name, rule.sql, rule.ranking) for rule in learned.rules] == [
        ("all", "true", ("1", "0"))
    ]
    points = evaluate(" + ".join(map(steps_sql, learned.ease)), ease=ease, noise=noise)
    bands = evaluate(steps_sql(*learned.level), regretlab_ease=points)
    assert np.corrcoef(bands, ease)[0, 1] > 0.9


def test_a_feature_by_which_the_policy_sorts_easy_rounds_from_hard_makes_contexts():
    rng = np.random.default_rng(1)
    spend = rng.integers(100, size=SIZE) * 1.0
    explores = rng.random(SIZE) < 0.1
    action = (spend < 50) ^ explores
    reward = rng.random(SIZE) < (0.2 + spend / 250) * (1 + 0.4 * action)
    features = {"spend": spend, "noise": rng.random(SIZE)}
    rules = fit(sample_of(features, action, reward, np.where(explores, 0.1, 0.9))).rules
    assert {rule.name: rule.ranking[0] for rule in rules} == {"spend ≤ 49": "1", "spend > 49": "1"}


def test_a_missing_value_can_be_a_context():
    rng = np.random.default_rng(2)
    age = np.where(rng.random(SIZE) < 0.3, np.nan, rng.integers(18, 80, SIZE))
    action = rng.integers(2, size=SIZE)
    reward = rng.random(SIZE) < np.where(action == np.isnan(age), 0.5, 0.2)
    rules = fit(sample_of({"age": age}, action, reward)).rules
    assert {rule.name: rule.ranking[0] for rule in rules} == {
        "age is missing": "1",
        "age is present": "0",
    }


def test_a_log_without_rewards_learns_nothing():
    rng = np.random.default_rng(3)
    learned = fit(sample_of({"x": rng.random(SIZE)}, rng.integers(2, size=SIZE), np.zeros(SIZE)))
    assert ([rule.name for rule in learned.rules], learned.leaks) == (["all"], ())


@pytest.mark.parametrize("logs_propensities", [True, False])
def test_leaks_are_told_from_a_feature_that_the_policy_uses(logs_propensities):
    rng = np.random.default_rng(4)
    keen = rng.random(SIZE) < 0.4
    action = keen ^ (rng.random(SIZE) < 0.03)
    reward = rng.random(SIZE) < 0.1 + 0.2 * keen
    features = {"keen": keen * 1.0, "price": 5.0 + action, "dwell": reward * rng.random(SIZE)}
    propensity = np.where(action == keen, 0.97, 0.03) if logs_propensities else np.nan
    leaks = find_leaks(sample_of(features, action, reward, propensity))
    assert [(leak.feature, leak.reveals, leak.left_out) for leak in leaks] == [
        ("price", "action", logs_propensities),
        ("dwell", "reward", True),
    ]
