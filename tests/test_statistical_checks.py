"""The statistical checks, through the command. Their error rates are in the calibration study."""

import numpy as np
import pyarrow as pa
import pytest
from pytest import approx

from tests.support import MU, day, regret_of, simulate, write_parquet

SWAPPED = MU | {("A", "a1"): 0.2, ("A", "a2"): 0.8}


@pytest.fixture
def swap(tmp_path):
    """Two arms of context A trade places after six of ten days, so the mean reward stays level."""
    before, after = simulate(days=6), simulate(days=4, start=6, mu=SWAPPED)
    write_parquet(tmp_path / "logs" / "before.parquet", before)
    write_parquet(tmp_path / "logs" / "after.parquet", after)
    early, late = regret_of(before), regret_of(after, mu=SWAPPED)
    return tmp_path / "logs", {policy: early[policy] + late[policy] for policy in early}


def test_a_swap_blocks_and_the_message_says_when_where_and_what_to_do(run, swap):
    result = run(swap[0])
    assert result.exit_code == 3
    message = result.check("stationarity")["message"]
    for part in ("From 2026-03-08", "context 'A', action 'a1' from 0.", "valid_from", "--warn"):
        assert part in message
    assert result.check("oracle_fit")["status"] == "warned"


def test_a_warned_swap_is_published_by_period(scan, swap):
    result = scan(swap[0], "--warn", "stationarity")
    periods = result.rows(
        "SELECT first_window, last_window, starts_at, rounds FROM stationary_periods"
    )
    assert [tuple(row.values()) for row in periods] == [
        (1, 6, day(0), 36_000),
        (7, 10, day(6), 24_000),
    ]
    drift = result.pairs("SELECT window_id, context, action, mean_after - mean_before FROM drift")
    assert drift == approx({(7, "A", "a1"): -0.6, (7, "A", "a2"): 0.6}, abs=0.03)
    by_period = result.pairs("SELECT policy, sum(regret) FROM regret_by_period GROUP BY policy")
    assert by_period == approx(result.regret)


def test_a_mu_version_at_the_change_clears_it_and_flags_the_windows_around_it(scan, swap, tmp_path):
    for start, table in ((0, MU), (6, SWAPPED)):
        rows = [
            {"valid_from": day(start), "context": context, "action": action, "mu": mu}
            for (context, action), mu in table.items()
        ]
        write_parquet(tmp_path / "mu" / f"{start}.parquet", rows)
    result = scan(swap[0], "--oracle", tmp_path / "mu", "--mix-tolerance", 0.2)
    assert {result.check(name)["status"] for name in ("stationarity", "oracle_fit")} == {"passed"}
    assert result.regret == approx(swap[1])
    flagged = result.rows("FROM comparisons WHERE flagged AND policy = 'p'")
    assert [(row["a"], row["b"]) for row in flagged] == [("7", "6"), ("10", "1")]
    assert all(row["mix_status"] == "matched" and "μ versions" in row["reason"] for row in flagged)


def test_an_estimated_mu_follows_the_periods(scan, swap):
    result = scan(swap[0], "--estimate-oracle")
    assert result.check("stationarity")["status"] == "warned"
    assert result.regret == approx(swap[1], rel=0.05)
    means = result.pairs("SELECT valid_from, mu FROM oracle WHERE context = 'A' AND action = 'a1'")
    assert means == approx({day(0): 0.8, day(6): 0.2}, abs=0.03)


def test_a_day_of_zero_rewards_is_dated(run, tmp_path):
    log = simulate(days=9)
    log["reward"][4 * 6000 : 5 * 6000] = 0
    result = run(write_parquet(tmp_path / "log.parquet", log))
    assert result.exit_code == 3
    assert "In the one window from 2026-03-06" in result.stderr


def test_a_weekend_dip_is_allowed_for_and_put_on_the_right_days(scan, tmp_path):
    log = simulate(days=35, start=2)  # from a Wednesday
    weekend = ~np.is_busday(log["timestamp"].astype("datetime64[D]"))
    log["reward"][weekend & (np.random.default_rng(0).random(weekend.size) < 0.2)] = 0
    check = scan(write_parquet(tmp_path / "log.parquet", log)).check("stationarity")
    assert check["status"] == "passed"
    assert "Fri 1.0" in check["message"]
    assert "Sat 0.8" in check["message"]


def test_one_window_is_skipped_with_the_reason(scan, tmp_path):
    result = scan(write_parquet(tmp_path / "log.parquet", simulate(days=3)), "--window", "1w")
    assert result.check("stationarity")["status"] == "skipped"
    assert "--window" in result.check("stationarity")["message"]


def test_a_wrong_mu_warns_and_can_be_made_to_block(gate, tmp_path):
    log = write_parquet(tmp_path / "log.parquet", simulate(days=3, mu=MU | {("B", "a2"): 0.6}))
    warned = gate(log)
    assert (warned.exit_code, warned.check("oracle_fit")["status"]) == (0, "warned")
    assert "context 'B', action 'a2'" in warned.check("oracle_fit")["message"]
    assert gate(log, "--block", "oracle_fit").exit_code == 3


def test_a_missing_day_warns_and_keeps_its_window_number(scan, tmp_path):
    for number in (0, 1, 2, 4, 5):
        write_parquet(tmp_path / "logs" / f"{number}.parquet", simulate(1, 500, start=number))
    result = scan(tmp_path / "logs")
    assert result.check("completeness")["status"] == "warned"
    assert "2026-03-05 has 0 rounds" in result.check("completeness")["message"]
    windows = "SELECT list(DISTINCT window_id ORDER BY window_id) FROM regret_by_window"
    assert result.value(windows) == [1, 2, 3, 5, 6]
    assert "From 2026" not in result.check("completeness")["message"]  # not again, as hours


def test_a_compacted_copy_beside_its_files_warns_without_an_id(scan, tmp_path):
    rows = pa.table(simulate(8, 500))
    write_parquet(tmp_path / "logs" / "all.parquet", rows)
    write_parquet(tmp_path / "logs" / "some.parquet", rows[500:3500])
    assert scan(tmp_path / "logs").check("completeness")["message"].splitlines()[0] == (
        "From 2026-03-03 until 2026-03-09, every row seems to be in the log twice."
    )


def test_missing_hours_warn_until_they_are_named_as_an_incident(scan, tmp_path):
    rows = pa.table(simulate(5, 2400)).drop("policy")
    lost = 4 * 2400 + 1700  # 100 an hour
    log = write_parquet(
        tmp_path / "log.parquet", pa.concat_tables([rows[:lost], rows[lost + 300 :]])
    )
    assert scan(log).check("completeness")["message"].splitlines()[0] == (
        "From 2026-03-06 17:00 until 2026-03-06 20:00 the log has 0 rounds, where about 300 are"
        " usual."
    )
    excused = scan(log, "--incident", "2026-03-06 17:10/2026-03-06 20:00")
    assert excused.check("completeness")["status"] == "passed"
    write_parquet(log, rows[:lost])
    rest = scan(log, "--incident", "2026-03-06 17:00/2026-03-06 22:00", "--until", "2026-03-07")
    assert "From 2026-03-06 22:00 until 2026-03-07 the" in rest.check("completeness")["message"]


@pytest.mark.parametrize(
    ("contexts", "sign"),
    [
        (np.arange(600), "look like ids"),
        (np.random.default_rng(0).random(150).repeat(4), "continuous"),
    ],
)
def test_contexts_that_do_not_recur_warn(scan, tmp_path, contexts, sign):
    log = simulate(days=1, rounds=600) | {"context": contexts}
    check = scan(write_parquet(tmp_path / "log.parquet", log), "--estimate-oracle").check(
        "finite_sets"
    )
    assert check["status"] == "warned"
    assert sign in check["message"]


def test_a_finding_says_when_rejected_rows_may_have_caused_it(run, tmp_path):
    log = simulate(days=2, rounds=3000)
    result = run(write_parquet(tmp_path / "log.parquet", log), "--reward-bounds", 0, 0.95)
    share = f"{log['reward'].mean():.0%} of rows were rejected"
    assert share in result.check("oracle_fit")["message"]
    assert "Every reward that is left after rejecting" in result.check("stationarity")["message"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (("--since", "2026-02-20"), "no row from --since until 2026-03-02"),
        (("--until", "2026-03-20"), "no row from 2026-03-10 to the end"),
        (("--settle", "2d"), "--settle counts back from the newest row"),
    ],
)
def test_a_log_that_falls_short_of_its_period_warns(scan, tmp_path, options, said):
    log = simulate(days=8, rounds=100)
    if "--settle" in options:
        log["timestamp"][-1] = day(40)
    check = scan(write_parquet(tmp_path / "log.parquet", log), *options).check("completeness")
    assert check["status"] == "warned"
    assert said in check["message"]


def test_a_log_that_fills_its_period_passes(scan, tmp_path):
    log = write_parquet(tmp_path / "log.parquet", simulate(days=8, rounds=100))
    result = scan(log, "--since", "2026-03-02", "--until", "2026-03-10", "--settle", "1d")
    assert result.check("completeness")["status"] == "passed"
