"""The gate's checks on rows and on the μ table."""

import json
import math

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx

from tests.support import MU, cli, day, job, regret_of, simulate, write_mu, write_parquet

RECORD = ["gate.html", "gate.json", "suites.json", "validations.json"]


@pytest.mark.parametrize("trials", [1, 50])
@pytest.mark.parametrize("bad", [range(0, 1000, 5), range(800, 1000), range(0, 1000, 150)])
def test_the_examples_are_the_first_bad_rows_wherever_they_lie(scan, tmp_path, bad, trials):
    row = {"t": 1, "context": "A", "action": "a1", "views": trials}
    rows = [row | {"reward": -1 if number in bad else 1} for number in range(1000)]
    files = [str(write_parquet(tmp_path / f"logs/{name}.parquet", rows)) for name in "abcd"]
    found = scan(tmp_path / "logs", *["--trials", "views"] * (trials > 1)).ledger.examples
    expected = [(file, number + 1) for file in files for number in bad]
    assert [(one.file, one.file_row) for one in found] == expected[:20]


def without(log, rows):
    return {name: np.delete(column, rows) for name, column in log.items()}


@pytest.mark.parametrize(
    ("column", "value", "check", "detail"),
    [
        ("reward", math.nan, "required_values", "reward is NaN"),
        ("reward", math.inf, "required_values", "reward is infinite"),
        ("reward", 17, "reward_bounds", "reward 17.0"),
        ("action", "a9", "oracle_coverage", "action 'a9'"),
    ],
)
def test_one_bad_row_in_200_000_blocks_and_is_named(
    run, last_night, tmp_path, column, value, check, detail
):
    log, path = simulate(days=4, rounds=50_000), tmp_path / "log.parquet"
    log[column][123_455] = value
    blocked = run(write_parquet(path, log))

    assert (blocked.exit_code, blocked.result["published"]) == (3, False)
    assert [c["name"] for c in blocked.result["checks"] if c["status"] == "failed"] == [check]
    assert blocked.check(check)["failed_rounds"] == 1
    assert f"{path}, row 123,456: " in blocked.stderr
    assert detail in blocked.stderr
    assert "--max-rejected 0.000005" in blocked.stderr
    assert (tmp_path / "out" / "latest").resolve() == last_night
    assert sorted(file.name for file in blocked.folder.iterdir()) == RECORD
    record = json.loads((blocked.folder / "gate.json").read_text())
    assert [example["file_row"] for example in record["rejected_rounds"]] == [123_456]
    assert any(
        not one["success"] and one["severity"] == "critical" for one in record["expectations"]
    )


@pytest.fixture
def dirty(tmp_path):
    """3,000 rows, of which seven are bad; some in two ways, so that the order of reasons shows."""
    log = simulate(days=3, rounds=1000)
    columns = {name: column.tolist() for name, column in log.items()}
    faults = {
        10: {"context": None, "reward": 5},
        500: {"timestamp": None},
        900: {"policy": "  "},
        1200: {"reward": math.nan, "action": "a9"},
        1500: {"reward": -0.1, "action": "a9"},
        2000: {"context": "Z"},
        2999: {"action": "a9"},
    }
    for row, values in faults.items():
        for name, value in values.items():
            columns[name][row] = value
    return write_parquet(tmp_path / "log.parquet", columns), without(log, list(faults))


def test_one_run_reports_every_failed_check_and_each_row_once(run, dirty):
    result = run(dirty[0])
    failed = {
        c["name"]: c["failed_rounds"] for c in result.result["checks"] if c["status"] == "failed"
    }
    assert failed == {"required_values": 4, "reward_bounds": 1, "oracle_coverage": 2}
    assert result.check("stationarity")["status"] == "passed"


@pytest.mark.parametrize("rounds", ["stored", "view"])
def test_max_rejected_sets_rows_aside_and_accounts_for_them(scan, dirty, rounds):
    path, clean = dirty
    result = scan(path, "--max-rejected", 7 / 3000, "--rounds", rounds)
    assert result.check("required_values")["status"] == "warned"
    assert result.regret == approx(regret_of(clean))
    assert result.pairs("SELECT policy, sum(gap) FROM rounds GROUP BY ALL") == approx(result.regret)
    assert result.value("SELECT count(*) FROM rounds") == 2993
    assert result.rows("SELECT rows_read, rounds, rows_filtered, rows_rejected FROM run") == [
        {"rows_read": 3000, "rounds": 2993, "rows_filtered": 0, "rows_rejected": 7}
    ]
    details = result.pairs("SELECT file_row, detail FROM rejected_rounds")
    assert [details[row] for row in (11, 501, 901)] == [
        f"{name} is missing" for name in ("context", "time", "policy")
    ]


def test_max_rejected_limits_all_reasons_together(run, dirty):
    assert run(dirty[0], "--max-rejected", 6 / 3000).exit_code == 3


@pytest.mark.parametrize(
    ("column", "value", "named"),
    [
        ("reward", math.nan, "The window from 2026-03-22"),
        ("timestamp", np.datetime64("NaT", "us"), "20.parquet lost 100%"),
    ],
)
def test_a_wholly_corrupt_day_cannot_hide_in_a_long_log(run, tmp_path, column, value, named):
    for number in range(40):
        log = simulate(days=1, rounds=200, start=number)
        if number == 20:
            log[column][:] = value
        write_parquet(tmp_path / "logs" / f"{number}.parquet", log)
    result = run(tmp_path / "logs", "--max-rejected", 0.05)
    assert result.exit_code == 3
    assert named in result.check("required_values")["message"]


@pytest.mark.parametrize(("untimed", "status"), [(10, "warned"), (150, "failed")])
def test_a_file_outside_the_period_is_judged_by_all_its_rows(scan, tmp_path, untimed, status):
    """As that of an open day is, whose rounds still wait for their rewards."""
    write_parquet(tmp_path / "logs/closed.parquet", simulate(days=2, rounds=2000))
    log = simulate(days=1, rounds=200, start=2)
    log["timestamp"][:untimed] = np.datetime64("NaT", "us")
    write_parquet(tmp_path / "logs/open.parquet", log)
    options = "--until", day(2).date(), "--max-rejected", 0.05
    check = scan(tmp_path / "logs", *options).check("required_values")
    assert check["status"] == status
    assert ("open.parquet lost 75% of its 200 rows" in check["message"]) == (status == "failed")


@pytest.mark.parametrize("part", ["policy", "segment"])
@pytest.mark.parametrize(("untimed", "status"), [(10, "warned"), (120, "failed")])
def test_one_that_starts_after_the_period_is_not_judged_by_a_few_lost_times(
    scan, tmp_path, part, untimed, status
):
    log = simulate(days=3, rounds=2000) | {part: np.repeat(["old", "new"], [5800, 200])}
    log["timestamp"][-untimed:] = np.datetime64("NaT", "us")
    options = "--until", day(2).date(), "--max-rejected", 0.05, f"--{part}", part
    check = scan(write_parquet(tmp_path / "log.parquet", log), *options).check("required_values")
    assert check["status"] == status
    assert ("'new' lost 100% of its 120 rows" in check["message"]) == (status == "failed")


def test_repeats_do_not_hide_that_a_file_lost_its_times(scan, tmp_path):
    sound = simulate(days=2, rounds=2000) | {"event": np.arange(4000)}
    write_parquet(tmp_path / "logs/a.parquet", sound)
    log = simulate(days=1, rounds=100, start=2) | {"event": np.r_[4000:4060, 0:40]}
    log["timestamp"][:40] = np.datetime64("NaT", "us")
    write_parquet(tmp_path / "logs/b.parquet", log)
    done = scan(tmp_path / "logs", "--id", "event", "--max-rejected", 0.05)
    assert "b.parquet lost 67% of its 60 rows" in done.check("required_values")["message"]


def test_a_wholly_rejected_policy_cannot_hide_either(run, tmp_path):
    log = simulate(days=3, rounds=1000)
    log["policy"][::100], log["action"][::100] = "r", "a9"
    result = run(write_parquet(tmp_path / "log.parquet", log), "--max-rejected", 0.05)
    assert result.exit_code == 3
    assert "Policy 'r' lost 100% of its 30 rows" in result.stderr


@pytest.mark.parametrize(
    "options",
    [(), ("--estimate-oracle",), ("--id", "policy", "--unit", "policy"), ("--window", "1d")],
)
@pytest.mark.parametrize(("rows", "period"), [(0, ()), (10, ("--since", "2027-01-01"))])
def test_a_log_with_nothing_to_score_blocks(run, tmp_path, rows, period, options):
    log = pa.table(simulate(days=1, rounds=10)).slice(0, rows)
    result = run(write_parquet(tmp_path / "log.parquet", log), *period, *options)
    assert (result.exit_code, result.check("has_rounds")["status"]) == (3, "failed")
    assert result.result["rows_filtered"] == rows


@pytest.mark.parametrize("starts", [("2026-03-01", "2026-03-08"), ("1", "500")])
@pytest.mark.parametrize(
    ("later_mu", "status", "said"), [(0.9, "passed", "2 versions"), (1.9, "failed", "μ '1.9'")]
)
def test_an_empty_log_is_not_held_against_versions_of_mu(tmp_path, starts, later_mu, status, said):
    log, oracle = tmp_path / "log.csv", tmp_path / "mu.csv"
    log.write_text("timestamp,context,action,reward\n")
    first, later = starts
    oracle.write_text(f"valid_from,context,action,mu\n{first},A,a1,0.8\n{later},A,a1,{later_mu}\n")
    result = job("check", log, "--oracle", oracle)
    assert result.check("has_rounds")["status"] == "failed"
    assert result.check("oracle_table")["status"] == status
    assert "valid_from" not in result.check("oracle_table")["message"]
    assert said in result.check("oracle_table")["message"]


def test_every_fault_of_the_mu_table_is_reported_at_once(run, tmp_path):
    entries = [{"context": c, "action": a, "mu": mu} for (c, a), mu in MU.items()]
    entries[0]["mu"], entries[1]["mu"], entries[2]["mu"] = math.nan, None, 1.5
    entries += [entries[3] | {"mu": 0.5}, entries[4]]  # an exact repeat is harmless
    log = write_parquet(tmp_path / "log.parquet", simulate(days=1, rounds=100))
    result = run(log, "--oracle", write_parquet(tmp_path / "mu.parquet", entries))
    assert result.exit_code == 3
    message = result.check("oracle_table")["message"]
    assert "2 entries with a missing or unreadable μ" in message
    assert "1 entry with a μ outside [0, 1]" in message
    assert "2 entries with another μ" in message
    assert result.check("oracle_coverage")["status"] == "passed"


def test_rounds_before_the_first_mu_version_or_on_a_retired_action_are_uncovered(run, tmp_path):
    oracle = {"valid_from": [day(1), day(1), day(2)], "action": ["x", "y", "x"], "mu": [0.5] * 3}
    log = {"timestamp": [day(0), day(1), day(2), day(3)], "action": list("xyxy"), "reward": [1] * 4}
    result = run(
        write_parquet(tmp_path / "log.parquet", log),
        *("--oracle", write_parquet(tmp_path / "mu.parquet", oracle)),
    )
    assert result.check("oracle_coverage")["failed_rounds"] == 2
    assert "first μ version starts at 2026-03-03" in result.stderr


def test_check_gives_the_verdict_and_publishes_nothing(tmp_path, dirty):
    clean = write_parquet(tmp_path / "clean.parquet", dirty[1])
    oracle = ("--oracle", write_mu(tmp_path / "mu.parquet"))
    passed = job("check", clean, *oracle, "--out", tmp_path / "out")
    assert (passed.exit_code, passed.result["published"]) == (0, False)
    assert sorted(file.name for file in passed.folder.iterdir()) == RECORD
    assert not (tmp_path / "out" / "latest").is_symlink()
    blocked = cli("check", dirty[0], *oracle)
    assert blocked.exit_code == 3
    assert "Blocked: reward_bounds. 1 of 3,000 rows has a reward outside [0, 1]." in blocked.stderr


def test_a_stray_column_beside_a_wide_mu_table_warns(gate, tmp_path):
    (tmp_path / "mu.csv").write_text(
        "context,a1,a2,ctr,a3\nA,.8,.2,.9,0\nB,.3,.9,.1,0\nC,.6,.6,.1,0"
    )
    log = write_parquet(tmp_path / "log.parquet", simulate(days=1, rounds=100))
    result = gate(log, "--oracle", tmp_path / "mu.csv")
    assert (result.exit_code, result.check("oracle_table")["status"]) == (0, "warned")
    assert "columns 'ctr' count as actions" in result.stderr


def test_a_wholly_rejected_segment_cannot_hide(run, tmp_path):
    log = simulate(days=3, rounds=1000) | {"segment": np.arange(3000) % 100 == 0}
    log["reward"][::100] = math.nan
    result = run(write_parquet(tmp_path / "log.parquet", log), "--max-rejected", 0.05)
    assert "Segment 'true' lost 100% of its 30 rows" in result.stderr


def test_a_file_without_times_cannot_hide_in_a_backlog(run, tmp_path):
    for number in range(210):
        log = simulate(days=1, rounds=10, seed=number)
        if number == 100:
            log["timestamp"][:] = np.datetime64("NaT", "us")
        write_parquet(tmp_path / "logs" / f"{number}.parquet", log)
    assert "100.parquet lost 100%" in run(tmp_path / "logs", "--max-rejected", 0.05).stderr


def test_a_day_that_was_delivered_three_times_has_lost_nothing(scan, tmp_path):
    log = simulate(days=5, rounds=100) | {"event": np.arange(500)}
    write_parquet(tmp_path / "logs" / "all.parquet", log)
    for name in ("again", "and_again"):
        write_parquet(tmp_path / "logs" / f"{name}.parquet", without(log, slice(100, None)))
    result = scan(tmp_path / "logs", "--id", "event", "--max-rejected", 0.3)
    assert result.regret == approx(regret_of(log))


def test_a_wrong_bound_is_the_one_thing_reported(run, tmp_path):
    log = simulate(days=3, rounds=1000)
    log["reward"][(log["policy"] == "q") & (log["context"] != "A")] = 1
    path = tmp_path / "log.csv"
    pl.DataFrame(log).write_csv(path)
    result = run(path, "--reward-bounds", 0, 0.95)
    assert [c["name"] for c in result.result["checks"] if c["status"] in ("failed", "warned")] == [
        "reward_bounds"
    ]
    assert "run from 0 to 1. If that is the real scale, pass --reward-bounds 0 1." in result.stderr
    assert f"row {np.argmax(log['reward']) + 1} after the header" in result.stderr
    assert "Repair it" not in result.stderr
    assert result.check("oracle_fit")["message"].startswith("Held back")

    suite = json.loads((result.folder / "validations.json").read_text())["rows_by_window"]
    sums = {
        one["expectation_config"]["kwargs"]["column"]: one["result"]["observed_value"]
        for one in suite["results"]
    }
    assert (sums["reward_bounds"], sums["rounds"]) == (sum(log["reward"]), sum(1 - log["reward"]))
