"""--feature, through the command."""

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pytest import approx

from regretlab.learning import fit
from tests.learning.tables import tables
from tests.support import cli, day, job, write_mu

FEATURES = ["age", "device", "noise"]


def visits(number, size=2_500, older=0):
    """One day of uniform play. An action earns 0.5 where it suits, and 0.2 elsewhere."""
    rng = np.random.default_rng(number)
    age = np.where(rng.random(size) < 0.1, np.nan, rng.integers(18, 70, size) + older)
    device = rng.choice(["desktop", "phone", "tv"], size)
    best = np.where(device == "tv", "film", np.where(age > 40, "book", "game"))
    action = rng.choice(["book", "film", "game"], size)
    columns = {"age": age, "device": device, "noise": rng.random(size), "action": action}
    return pl.DataFrame(columns | {"best": best}).with_columns(
        pl.col("age").fill_nan(None),
        timestamp=pl.lit(day(number)) + pl.duration(seconds=pl.int_range(size)),
        reward=(rng.random(size) < np.where(action == best, 0.5, 0.2)).astype(int),
        propensity=1 / 3,
    )


def read(folder, log, *names, **settings):
    """`log` is a frame, or a path."""
    if isinstance(log, pl.DataFrame):
        log.write_parquet(log := folder / "log.parquet")
    settings = {"feature": FEATURES, "estimate_oracle": "oracle" not in settings} | settings
    with tables(folder, logs=[log], **settings) as table:
        return [table(name) for name in names]


def best_share(policy, log):
    """Of the rounds in which the policy plays the best action. None may meet two rules."""
    rows, first = duckdb.from_arrow(log.to_arrow()), policy.filter(rank=1)
    meets = " + ".join(f"coalesce({rule}, false)::INTEGER" for rule in first["rule"])
    assert not len(rows.filter(f"{meets} > 1"))
    right = (f"({rule}) AND best = '{action}'" for rule, action in first["rule", "action"].rows())
    return len(rows.filter(" OR ".join(right))) / len(log)


@pytest.fixture(scope="module")
def log():
    """Later days bring a device that learning never saw."""
    unseen = pl.when(pl.col("timestamp") >= day(7), pl.col("device") == "phone").then(pl.lit("car"))
    return pl.concat(map(visits, range(8))).with_columns(device=unseen.otherwise("device"))


@pytest.fixture(scope="module")
def finished(log, tmp_path_factory):
    """With two more features, which leak."""
    folder = tmp_path_factory.mktemp("features")
    leaks = {"dwell": pl.col("reward") * pl.col("noise"), "shelf": "in " + pl.col("action")}
    log.with_columns(**leaks).write_parquet(folder / "log.parquet")
    features = [f"--feature={name}" for name in (*FEATURES, *leaks)]
    return job(
        "run", folder / "log.parquet", "--out", folder / "out", "--estimate-oracle", *features
    )


@pytest.fixture(scope="module")
def policy(finished):
    return pl.DataFrame(finished.rows("FROM suggested_policy"))


def test_the_rules_find_the_best_actions_and_name_the_contexts(log, finished, policy):
    assert best_share(policy, log) > 0.93
    contexts = finished.pairs("SELECT context, rounds FROM regret_by_context")
    rows = duckdb.from_arrow(log.to_arrow())
    rules = finished.pairs("SELECT DISTINCT context, rule FROM suggested_policy")
    assert {context: len(rows.filter(rule)) for context, rule in rules.items()} == contexts
    assert sum(contexts.values()) == len(log)
    assert contexts["device is tv"] == (log["device"] == "tv").sum()
    # Two rounds in three lose 0.3.
    assert finished.regret["all"] / len(log) == approx(0.2, abs=0.02)
    (row,) = finished.rows("FROM headroom_by_policy")
    assert 0.15 < row["gain_low"] < 0.2 * best_share(policy, log) < row["gain_high"]


def test_a_shuffled_csv_with_na_for_missing_gives_the_same_policy(log, policy, tmp_path):
    shuffled = log.with_columns(pl.col("age").cast(pl.String).fill_null("NA"))
    shuffled.sample(fraction=1, shuffle=True, seed=1).write_csv(tmp_path / "log.csv")
    (again,) = read(tmp_path, tmp_path / "log.csv", "suggested_policy")
    ranks = "context", "rank", "action"
    assert sorted(again[ranks].rows()) == sorted(policy[ranks].rows())


def test_held_out_rounds_are_never_learned_from(log, policy, tmp_path):
    later = pl.col("timestamp") >= policy["held_out_from"][0]
    changed = log.with_columns(
        reward=pl.when(later).then(1 - pl.col("reward")).otherwise("reward"),
        age=pl.when(later).then(pl.col("age") + 0.5).otherwise("age"),
    )
    (again,) = read(tmp_path, changed, "suggested_policy")
    assert {*again["rule", "rank", "action"].rows()} == {*policy["rule", "rank", "action"].rows()}


def test_a_nightly_run_reuses_the_fit_and_the_rounds_and_equals_a_fresh_one(tmp_path, monkeypatch):
    def nightly(folder):
        names = "suggested_policy", "headroom_by_policy", "feature_counts"
        return read(folder, tmp_path / "logs", *names)

    def cached():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "out/cache").glob("*-*")}

    (tmp_path / "logs").mkdir()
    for number in range(8):
        visits(number, 800).write_parquet(tmp_path / f"logs/{number}.parquet")
    nightly(tmp_path)
    before = cached()
    visits(8, 800).write_parquet(tmp_path / "logs/8.parquet")
    fresh = nightly(tmp_path / "fresh")
    monkeypatch.delattr(fit, "fit")
    again = nightly(tmp_path)
    assert before.items() < cached().items()
    assert len(cached()) == len(before) + 1  # the new day's rounds
    for one, other in zip(again, fresh, strict=True):
        assert_frame_equal(one, other, check_row_order=False)


def test_leaks_are_named_and_left_out(finished):
    check = finished.check("feature_leaks")
    assert check["status"] == "warned"
    assert "'dwell' gives away the reward" in check["message"]
    assert "'shelf' foretells the action" in check["message"]
    for row in finished.rows("FROM policy_candidates"):
        assert (row["reliable"], row["proven"]) == (False, False)
        assert "'shelf'" in row["reason"]
    assert (
        finished.value("SELECT list(DISTINCT feature ORDER BY feature) FROM work.feature_counts")
        == FEATURES
    )


def test_a_mu_table_keeps_its_contexts_and_rules_may_use_them(log, tmp_path):
    suited = {"book": 29 / 52 * 0.9, "game": 1 - 29 / 52 * 0.9, "film": 0}
    mu = {
        (device, action): 0.2 + 0.3 * (action == "film" if device == "tv" else share)
        for device in ("desktop", "phone", "car", "tv")
        for action, share in suited.items()
    }
    table = write_mu(tmp_path / "mu.parquet", mu)
    names = "suggested_policy", "regret_by_context"
    policy, contexts = read(tmp_path, log, *names, oracle=table, context="device", feature="age")
    assert sorted(contexts["context"]) == ["car", "desktop", "phone", "tv"]
    assert best_share(policy, log) > 0.93


def test_fields_padded_text_and_empty_features_give_rules_that_run_on_the_log(
    log, tmp_path, caplog
):
    padded = pl.when(pl.col("noise") > 0.5).then(pl.col("device") + " ").otherwise("device")
    nested = log[::2].with_columns(user=pl.struct("age", device=padded), empty=None)
    nested = nested.drop("age", "device")
    features = ["user.age", "user.device", "empty"]
    (policy,) = read(tmp_path, nested, "suggested_policy", "feature_counts", feature=features)[:1]
    assert best_share(policy, nested) > 0.9
    assert "'empty' is constant" in caplog.text


@pytest.mark.parametrize(
    ("feature", "message"),
    [("timestamp", "not a number or a category"), ("aeg", "'age'"), ("age", "one window")],
)
def test_what_cannot_be_learned_from_is_refused(tmp_path, feature, message):
    visits(0, 100).write_parquet(path := tmp_path / "log.parquet")
    refused = cli("check", path, "--estimate-oracle", "--feature", feature)
    assert (refused.exit_code, message in refused.stderr) == (2, True), refused.stderr


def test_a_32_bit_feature_stays_on_its_side_of_the_cut(tmp_path):
    log = pl.concat(visits(number, 1_000) for number in range(4))
    discount = (1 + (3 * pl.col("noise")).floor()) / 10
    log = log.with_columns(discount=discount.cast(pl.Float32)).with_columns(
        best=pl.when(discount > 0.25).then(pl.lit("book")).otherwise(pl.lit("game"))
    )
    log = log.with_columns(reward=(pl.col("action") == pl.col("best")) & (pl.col("age") > 30))
    log = log.with_columns(pl.col("reward").fill_null(False))
    (policy,) = read(tmp_path, log, "suggested_policy", feature=["discount"])
    assert best_share(policy, log) == 1
    assert set(policy["context"]) == {"discount ≤ 0.25", "discount > 0.25"}
