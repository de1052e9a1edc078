"""`policy_candidates` and `metric_effects`, against sums taken round by round."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

from benchmarks.calibration.deployment import news
from regretlab.errors import InputError
from regretlab.settings import Settings
from tests.learning.tables import tables
from tests.learning.test_audit import timed
from tests.report.scenarios import first_screen, section, text
from tests.support import job

SIZE, MEANS = 16_000, np.array([0.1, 0.2, 0.5, 0.3])


@pytest.fixture(scope="module")
def log():
    """Both policies favour the worst action on offer. The best one drives users away."""
    rng, rows = np.random.default_rng(0), np.arange(SIZE)
    offered = rng.random((SIZE, 4)) < 0.7
    offered[:, 1] = True
    is_bold, size = rng.random(SIZE) < 0.5, offered.sum(axis=1)
    explores = np.where(is_bold, 0.6, 0.3)
    policy = offered * (explores / size)[:, None]
    policy[rows, np.where(offered, MEANS, 1).argmin(axis=1)] += 1 - explores
    action = (policy.cumsum(axis=1) > rng.random((SIZE, 1))).argmax(axis=1)
    reward = (rng.random(SIZE) < MEANS[action]) * 1
    return pl.DataFrame(
        {
            "timestamp": timed(SIZE, 4),
            "id": rows,
            "policy": np.where(is_bold, "bold", "shy"),
            "offer": [np.flatnonzero(one).tolist() for one in offered],
            "scores": [MEANS[one].tolist() for one in offered],
            "top": np.where(offered, MEANS, 0).argmax(axis=1),
            "wish": np.where(rows % 5, "3.0", None).tolist(),
            "action": action,
            "propensity": policy[rows, action],
            "reward": reward,
            "clicks": reward,
            "margin": np.where(reward, 10.0 - action, None).tolist(),
            "quits": rng.random(SIZE) < np.where(action == 2, 0.3, 0.05),
        }
    )


@pytest.fixture(scope="module")
def finished(log, tmp_path_factory):
    log.write_parquet(path := tmp_path_factory.mktemp("candidates") / "log.parquet")
    options = "--available=offer", "--scores=scores", "--candidate", "mine", "wish"
    metrics = "--metric", "margin", "up", "--metric", "quits", "down", "--metric", "clicks", "up"
    return job("run", path, *options, *metrics, "--out", path.parent / "out")


def difference(rounds, candidate, outcome):
    action, inverse = pl.col("action"), 1 / pl.col("propensity")
    wishes = pl.col("wish").is_not_null() & pl.col("offer").list.contains(3)
    ratio = {
        "top_score": (action == pl.col("top")) * inverse,
        "no_exploration": (pl.col("propensity") > 0.5) * inverse,
        "uniform": inverse / pl.col("offer").list.len(),
        "mine": pl.when(wishes).then((action == 3) * inverse).otherwise(1),
    }[candidate]
    value = pl.col(outcome).cast(float).fill_null(0)
    return rounds.select(((ratio - 1) * (value - value.mean())).mean()).item()


@pytest.mark.parametrize("candidate", ["top_score", "no_exploration", "uniform", "mine"])
def test_gains_and_side_effects_equal_a_round_by_round_computation(log, finished, candidate):
    rounds = log.filter(policy="shy")
    (row,) = finished.rows(
        f"FROM policy_candidates WHERE (policy, candidate) = ('shy', '{candidate}')"
    )
    assert (row["rounds"], row["gain"]) == (
        len(rounds),
        approx(difference(rounds, candidate, "reward")),
    )
    assert row["proven"] == (candidate != "no_exploration")
    effects = finished.pairs(
        f"SELECT metric, diff FROM metric_effects WHERE policy = 'shy' AND against = '{candidate}'"
    )
    assert effects == approx(
        {one: difference(rounds, candidate, one) for one in ("margin", "quits", "clicks")}
    )
    # A metric that repeats the reward has the gain's own interval.
    assert finished.value(
        "SELECT [diff_low, diff_high] FROM metric_effects"
        f" WHERE (policy, against, metric) = ('shy', '{candidate}', 'clicks')"
    ) == approx([row["gain_low"], row["gain_high"]], rel=1e-9)


def test_the_rules_are_a_candidate_whose_low_end_allows_for_the_others(finished):
    for row in finished.rows("FROM policy_candidates WHERE candidate = 'rules'"):
        (alone,) = finished.rows(f"FROM headroom_by_policy WHERE policy = '{row['policy']}'")
        assert (row["gain"], row["gain_low"]) == (alone["gain"], alone["gain_low"])
        # Five candidates take z from 1.96 to 2.58.
        assert (row["gain"] - row["at_least"]) / (row["gain"] - row["gain_low"]) == approx(
            1.32, abs=0.04
        )
        assert (row["settled"], alone["settled"]) == (True, True)


def test_policies_differ_in_a_metric_each_way_round(log, finished):
    means = dict(log.group_by("policy").agg(pl.mean("quits")).rows())
    rows = finished.rows("FROM metric_effects WHERE metric = 'quits' AND kind = 'policy'")
    assert {row["policy"]: row["harmed"] for row in rows} == {"bold": True, "shy": False}
    for row in rows:
        assert row["diff"] == approx(means[row["policy"]] - means[row["against"]], abs=5e-4)


def test_advice_that_harms_a_metric_says_so_in_the_same_sentence(finished):
    screen = first_screen(finished)
    advice = screen.partition("What should change? ")[2].partition(". ")[0]
    assert "clearly raises ‘quits’ by" in advice
    assert "margin" not in advice
    assert "passed an audit by action and window" in screen
    assert "random play would earn" in screen
    assert "harmed" in text(section(finished, "headroom"))


def test_a_metric_may_be_in_the_rewards_and_one_that_is_unreadable_is_not_measured(log, tmp_path):
    log = log.head(3_000).with_columns(note=pl.lit("high"))
    log.drop("reward", "margin").write_parquet(tmp_path / "log.parquet")
    log.filter(reward=1).select("id", "margin").write_parquet(tmp_path / "rewards.parquet")
    options = {"logs": [tmp_path / "log.parquet"], "rewards": [tmp_path / "rewards.parquet"]}
    options |= {"id": "id", "available": "offer", "scores": "scores"}
    with tables(tmp_path, **options, metric={"margin": "up", "note": "up"}) as table:
        effects = table("metric_effects").filter(policy="shy")
    uniform = effects.filter(metric="margin", against="uniform")["diff"].item()
    assert uniform == approx(difference(log.filter(policy="shy"), "uniform", "margin"))
    assert "not finite numbers" in effects.filter(metric="note")["reason"].item()
    with (
        pytest.raises(InputError, match="Neither"),
        tables(tmp_path, **options, metric={"x": "up"}),
    ):
        pass


def test_a_metric_cannot_be_a_feature():
    with pytest.raises(ValueError, match="cannot be both a --metric"):
        Settings(logs=["log.parquet"], metric={"margin": "up"}, feature=["margin"])


def test_units_whose_rounds_are_copies_widen_every_interval(log, finished, tmp_path):
    copies = log.select(pl.all().repeat_by(4).explode()).with_columns(user="id", id=None)
    copies.write_parquet(tmp_path / "log.parquet")
    options = {"available": "offer", "scores": "scores", "unit": "user"}
    options |= {"candidate": {"mine": "wish"}, "metric": {"quits": "down"}}
    with tables(tmp_path, logs=[tmp_path / "log.parquet"], **options) as table:
        gains, effects = table("policy_candidates"), table("metric_effects")
    widths = "SELECT policy, {}, {value}_high - {value}_low FROM {}"
    once = finished.pairs(widths.format("candidate", "policy_candidates", value="gain"))
    found = gains.select("policy", "candidate", pl.col("gain_high") - pl.col("gain_low")).rows()
    assert {row[:2]: row[2] for row in found} == approx(once, rel=0.1)
    once = finished.pairs(
        widths.format("against", "metric_effects WHERE metric = 'quits'", value="diff")
    )
    found = effects.select("policy", "against", pl.col("diff_high") - pl.col("diff_low")).rows()
    assert {row[:2]: row[2] for row in found} == approx(once, rel=0.1)


def test_where_articles_turn_over_no_rule_is_given_and_the_top_score_is(tmp_path):
    news(np.random.default_rng(0), days_live=1, rounds=12_000).write_parquet(
        tmp_path / "log.parquet"
    )
    options = {"logs": [tmp_path / "log.parquet"], "available": "offer", "scores": "scores"}
    with tables(tmp_path, **options) as table:
        assert table("suggested_policy").is_empty()
        rows = table("policy_candidates").rows_by_key("candidate", named=True, unique=True)
    assert rows["rules"]["reason"].endswith("never had. Go by the candidate top_score.")
    assert rows["top_score"]["proven"]


@pytest.mark.parametrize(("contexts", "exploration"), [(150, 0.15), (3, 0.005), (3, 0)])
def test_rules_that_only_luck_favours_do_not_replace_a_policy_that_knows_more(
    tmp_path, contexts, exploration
):
    """The policy knows the best action for each of 150 kinds of visitor."""
    rng, size = np.random.default_rng(0), 30_000
    kind, means = rng.integers(150, size=size), rng.uniform(0.05, 0.3, (150, 6))
    best = means.argmax(axis=1)[kind]
    action = np.where(rng.random(size) < exploration, rng.integers(6, size=size), best)
    log = {"timestamp": timed(size, 12), "context": kind % contexts, "action": action}
    log |= {"propensity": exploration / 6 + (1 - exploration) * (action == best)}
    log |= {"reward": (rng.random(size) < means[kind, action]) * 1}
    pl.DataFrame(log).write_parquet(tmp_path / "log.parquet")
    with tables(tmp_path, logs=[tmp_path / "log.parquet"], estimate_oracle=True) as table:
        first = table("suggested_policy").filter(rank=1)
    logged = (1 - exploration) * means.max(axis=1) + exploration * means.mean(axis=1)
    gains = means - logged[:, None]
    rules = first.select("context", "action").cast(int).rows()
    assert sum(gains[context::contexts, action].sum() for context, action in rules) >= 0
