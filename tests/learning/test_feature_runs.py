"""--feature, through the command."""

import duckdb
import numpy as np
import polars as pl
import pytest
from pytest import approx

from regretlab.learning import fit
from tests.support import cli, day, job, write_mu

FEATURES = ("--feature", "age", "--feature", "device", "--feature", "noise")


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


def run(folder, log, *options):
    folder.mkdir(exist_ok=True)
    log.write_parquet(folder / "log.parquet")
    return job("run", folder / "log.parquet", "--out", folder / "out", *options)


def best_share(finished, log):
    """Of the rounds in which the published rules play the best action. None may meet two."""
    rows, right, met = duckdb.from_arrow(log.to_arrow()), 0, 0
    for rule, action in finished.pairs(
        "SELECT rule, action FROM suggested_policy WHERE rank = 1"
    ).items():
        right += len(rows.filter(f"({rule}) AND best = '{action}'"))
        met += len(rows.filter(rule))
    assert met <= len(log)
    return right / len(log)


@pytest.fixture(scope="module")
def log():
    """Later days bring a device that learning never saw."""
    unseen = pl.when(pl.col("timestamp") >= day(7), pl.col("device") == "phone").then(pl.lit("car"))
    return pl.concat(map(visits, range(8))).with_columns(device=unseen.otherwise("device"))


@pytest.fixture(scope="module")
def finished(log, tmp_path_factory):
    return run(tmp_path_factory.mktemp("features"), log, "--estimate-oracle", *FEATURES)


def test_the_rules_find_the_best_actions_and_name_the_contexts(log, finished):
    assert best_share(finished, log) > 0.93
    contexts = finished.pairs("SELECT context, rounds FROM regret_by_context")
    rows = duckdb.from_arrow(log.to_arrow())
    rules = finished.pairs("SELECT DISTINCT context, rule FROM suggested_policy")
    assert {context: len(rows.filter(rule)) for context, rule in rules.items()} == contexts
    assert sum(contexts.values()) == len(log)
    assert contexts["device is tv"] == (log["device"] == "tv").sum()
    # Two rounds in three lose 0.3.
    assert finished.regret["all"] / len(log) == approx(0.2, abs=0.02)
    (row,) = finished.rows("FROM headroom_by_policy")
    assert 0.15 < row["gain_low"] < 0.2 * best_share(finished, log) < row["gain_high"]
    assert finished.check("feature_leaks")["status"] == "passed"


def test_a_shuffled_csv_with_na_for_missing_gives_the_same_policy(log, finished, tmp_path):
    shuffled = log.with_columns(pl.col("age").cast(pl.String).fill_null("NA"))
    shuffled.sample(fraction=1, shuffle=True, seed=1).write_csv(tmp_path / "log.csv")
    again = job(
        "run", tmp_path / "log.csv", "--out", tmp_path / "out", "--estimate-oracle", *FEATURES
    )
    for table in ("SELECT * EXCLUDE (rule) FROM suggested_policy", "FROM headroom_by_policy"):
        assert again.rows(table) == finished.roughly(table)


def test_held_out_rounds_are_never_learned_from(log, finished, tmp_path):
    later = pl.col("timestamp") >= finished.value("SELECT held_out_from FROM headroom_by_policy")
    changed = log.with_columns(
        reward=pl.when(later).then(1 - pl.col("reward")).otherwise("reward"),
        age=pl.when(later).then(pl.col("age") + 0.5).otherwise("age"),
    )
    again = run(tmp_path, changed, "--estimate-oracle", *FEATURES, "--warn", "stationarity")
    policy = "SELECT rule, rank, action FROM suggested_policy"
    assert again.pairs(policy) == finished.pairs(policy)


def test_a_nightly_run_reuses_the_fit_and_the_cells_and_equals_a_fresh_one(tmp_path, monkeypatch):
    def nightly(out):
        return job(
            "run", tmp_path / "logs", "--out", tmp_path / out, "--estimate-oracle", *FEATURES
        )

    def cached():
        return {
            path: path.stat().st_mtime_ns for path in (tmp_path / "out/cache").glob("*.parquet")
        }

    (tmp_path / "logs").mkdir()
    for number in range(8):
        visits(number, 800).write_parquet(tmp_path / f"logs/{number}.parquet")
    nightly("out")
    before = cached()
    visits(8, 800).write_parquet(tmp_path / "logs/8.parquet")
    fresh = nightly("fresh")
    monkeypatch.delattr(fit, "fit")
    again = nightly("out")
    assert before.items() < cached().items()
    assert len(cached()) == len(before) + 2  # the new day's cells, and its counts by feature
    for table in ("suggested_policy", "headroom_by_policy", "regret_by_context"):
        assert again.rows(f"FROM {table}") == fresh.roughly(f"FROM {table}")


def test_leaks_are_named_and_left_out(log, tmp_path):
    leaky = log.with_columns(
        dwell=pl.col("reward") * pl.col("noise"), shelf="in " + pl.col("action")
    )
    options = ("--feature", "dwell", "--feature", "shelf")
    finished = run(tmp_path, leaky, "--estimate-oracle", *FEATURES, *options)
    check = finished.check("feature_leaks")
    assert check["status"] == "warned"
    assert "'dwell' gives away the reward" in check["message"]
    assert "'shelf' foretells the action" in check["message"]
    assert best_share(finished, log) > 0.93


def test_a_mu_table_keeps_its_contexts_and_rules_may_use_them(log, tmp_path):
    suited = {"book": 29 / 52 * 0.9, "game": 1 - 29 / 52 * 0.9, "film": 0}
    mu = {
        (device, action): 0.2 + 0.3 * (action == "film" if device == "tv" else share)
        for device in ("desktop", "phone", "car", "tv")
        for action, share in suited.items()
    }
    table = write_mu(tmp_path / "mu.parquet", mu)
    finished = run(tmp_path, log, "--oracle", table, "--context", "device", "--feature", "age")
    assert len(finished.rows("FROM regret_by_context")) == 4
    assert best_share(finished, log) > 0.93


@pytest.mark.parametrize(
    ("feature", "message"),
    [("timestamp", "not a number or a category"), ("aeg", "'age'"), ("age", "one window")],
)
def test_what_cannot_be_learned_from_is_refused(tmp_path, feature, message):
    visits(0, 100).write_parquet(path := tmp_path / "log.parquet")
    refused = cli("check", path, "--estimate-oracle", "--feature", feature)
    assert (refused.exit_code, message in refused.stderr) == (2, True), refused.stderr
