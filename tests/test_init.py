"""`regretlab init` proposes a config from a sample, and the config runs unedited."""

import tomllib
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pytest import approx

from regretlab.jobs import init as init_job
from regretlab.simulation import shop
from tests.support import cli, job, outside_data, simulate

ROWS = 6000


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def init(*arguments, to="regretlab.toml"):
    finished = cli("init", *arguments, "--to", to)
    assert finished.exit_code == 0, finished.output
    return tomllib.loads(Path(to).read_text(encoding="utf-8"))


def production_log():
    """With the traps: a position, a cost, a price, a sign-up date and a column that leaks."""
    rng, plain = np.random.default_rng(0), simulate(days=10, rounds=ROWS // 10)
    return pl.DataFrame(
        {
            "signed_up": plain["timestamp"] - rng.integers(10**13, size=ROWS),
            "requestId": [f"r{n}" for n in range(ROWS)],
            "ts": plain["timestamp"].astype("int64") // 1000,
            "position": rng.integers(1, 3, ROWS),
            "Item ID": plain["action"],
            "item_price": np.where(plain["action"] == "a1", 9.5, 4.25),
            "cost": rng.random(ROWS),
            "clicked": plain["reward"] == 1,
            "basket": plain["reward"] * rng.integers(1, 9, ROWS),
            "model_version": plain["policy"],
            "user_id": rng.integers(500, size=ROWS),
            "device": plain["context"],
            'age "years"': rng.integers(18, 80, ROWS),
            "prob": 0.5,
            "weight": 2.0,
            "app": "shop",
        }
    )


@pytest.mark.parametrize("form", ["parquet", "csv", "ndjson"])
def test_each_role_is_found_among_traps_in_any_format(form):
    getattr(production_log(), f"write_{form}")(f"log.{form}")
    assert init(f"log.{form}", to="jobs/shop.toml") == {
        "logs": [f"../log.{form}"],
        "out": "out",
        "time": "ts",
        "time_unit": "ms",
        "action": "Item ID",
        "reward": "clicked",
        "reward_bounds": [0, 1],
        "estimate_oracle": True,
        "policy": "model_version",
        "propensity": "prob",  # and no weight, which is only its inverse
        "id": "requestId",
        "unit": "user_id",
        "metric": {"cost": "down", "basket": "up"},
        "context": ["position", "device"],
        "feature": ["position", "device", 'age "years"'],
    }


def test_a_cost_a_sampling_rate_and_a_few_bad_rows_run_as_proposed():
    log = pl.DataFrame(simulate(days=2, rounds=500)).rename({"reward": "loss"})
    log = log.with_columns(loss=7 * pl.col("loss"), sample_rate=0.25)
    log[3, "action"] = None
    log.write_csv("log.csv")
    config = init("log.csv")
    assert (config["reward_bounds"], config["max_rejected"]) == ([-10, 0], 0.002)
    total = job("run", "--config", "regretlab.toml").value(
        "SELECT sum(total_reward) FROM regret_by_policy"
    )
    assert total == approx(-4 * log.drop_nulls()["loss"].sum())


def test_rewards_in_their_own_table_are_joined_within_a_fitting_window():
    log = production_log()
    clicks = log.filter("clicked").select(req="requestId", clicked_at=pl.col("ts"))
    hours = np.linspace(0, 5, len(clicks))[::-1]
    clicks.with_columns(pl.col("clicked_at") + (hours * 3_600_000).astype(int)).write_csv("c.csv")
    log.drop("clicked", "basket").write_parquet("log.parquet")
    config = init("log.parquet", "--rewards", "c.csv")
    assert {key: config[key] for key in config if key.startswith("reward")} == {
        "rewards": ["c.csv"],
        "reward_id": "req",
        "reward_combine": "max",
        "reward_bounds": [0, 1],
        "reward_time": "clicked_at",
        "reward_window": "6h",
    }
    run = job("run", "--config", "regretlab.toml")
    settled = log.head(run.result["rounds"])
    assert ROWS - 6 * 25 <= len(settled) < ROWS  # 25 rounds an hour
    assert run.value("SELECT sum(total_reward) FROM regret_by_policy") == settled["clicked"].sum()


def test_the_sample_is_bounded_and_bounds_then_leave_room(monkeypatch):
    monkeypatch.setattr(init_job, "LOG_ROWS", 320)
    Path("logs").mkdir()
    log = pl.DataFrame(simulate(days=1, rounds=2000)).with_columns(reward=pl.col("reward") * 8)
    for number, part in enumerate(log.iter_slices(50)):
        part.write_parquet(f"logs/{number:03}.parquet")
    assert init("logs")["reward_bounds"] == [0, 20]
    assert "a sample of 320 rows of 40 files" in Path("regretlab.toml").read_text()


@pytest.mark.parametrize(("form", "read"), [("%Y/%m/%d %H:%M", True), ("%d/%m/%Y", False)])
def test_a_time_that_is_ambiguous_is_pointed_out(form, read):
    log = pl.DataFrame(simulate(days=2, rounds=50))
    log.with_columns(pl.col("timestamp").dt.to_string(form)).write_csv("log.csv")
    assert ("time" in init("log.csv")) == read
    assert ("strptime" in Path("regretlab.toml").read_text()) != read


def test_a_guess_is_called_one_and_no_file_is_replaced():
    rng = np.random.default_rng(0)
    pl.DataFrame({"colour": rng.choice(list("rgb"), 99), "ok": rng.integers(2, size=99)}).write_csv(
        "log.csv"
    )
    first, again = cli("init", "log.csv"), cli("init", "log.csv")
    assert first.stdout.count("This is a guess.") == 2
    assert (again.exit_code, "exists already" in again.stderr) == (2, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("action,x\na,0.3\na,0.4\n", "pass --rewards"), ("action,reward\n", "no rows")],
)
def test_a_log_that_cannot_serve_is_refused(text, cause):
    Path("log.csv").write_text(text)
    finished = cli("init", "log.csv")
    assert (finished.exit_code, cause in finished.stderr) == (2, True)
    assert not Path("regretlab.toml").exists()


def test_open_bandit_reaches_a_report():
    files = sorted(outside_data("open-bandit").glob("*_men.csv.gz"))
    config = init(*files)
    assert (config["action"], config["reward"]) == ("item_id", "click")
    run = job("run", "--config", "regretlab.toml")
    assert run.pairs("SELECT policy, total_reward FROM regret_by_policy") == {
        file.name.removesuffix(".csv.gz"): pl.read_csv(file, columns=["click"])["click"].sum()
        for file in files
    }
    assert (run.folder / "report.html").exists()


@pytest.mark.parametrize(
    ("name", "reward"),
    [("ccb_data", 28.56), ("average_reward_100_interactions", 270.3), ("cb_simple_pdrop", 10)],
)
def test_dsjson_reaches_a_report(name, reward):
    init(outside_data("vowpal-wabbit") / f"{name}.json")
    run = job("run", "--config", "regretlab.toml")
    assert run.value("SELECT total_reward FROM regret_by_policy") == approx(reward, abs=0.05)
    assert (run.folder / "report.html").exists()


def test_the_shop_reaches_a_report_with_the_roles_of_its_own_config(tmp_path, monkeypatch):
    monkeypatch.setattr(shop, "REQUESTS_A_DAY", 5000)
    monkeypatch.setattr(shop, "DAYS", 4)
    own = tomllib.loads(shop.write_shop(tmp_path).read_text())
    config = init("logs", "--rewards", "rewards")
    roles = ("id", "unit", "available", "scores", "weight")
    assert [config[role] for role in roles] == [own[role] for role in roles]
    run = job("run", "--config", "regretlab.toml")
    assert run.regret["personal"] < run.regret["by_page"]
    assert (run.folder / "report.html").exists()
