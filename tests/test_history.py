"""The nights add up: `history` across the runs of a folder, and two periods of one run."""

import gzip
import json
import shutil

import pytest
from pytest import approx

from tests.support import FIXTURES, cli

LOG = FIXTURES / "three_policies" / "log.csv"
OLD_RUN = "20261225T220624.377396Z"
WEEKS = {"a": ("2026-03-23", "2026-03-30"), "b": ("2026-03-16", "2026-03-23")}


def test_history_has_old_blocked_and_deleted_runs(run, tmp_path):
    old = tmp_path / "out" / "runs" / OLD_RUN
    shutil.copytree(FIXTURES / "format_1", old)
    (old / "regret.duckdb").write_bytes(gzip.decompress((old / "regret.duckdb.gz").read_bytes()))
    bad = tmp_path / "bad.csv"
    bad.write_text("context,action,reward\nA,a1,1\nA,a1,7\n")
    assert [run(bad, "--keep", 1).exit_code for _ in range(2)] == [3, 3]
    assert not old.exists()
    result = run(LOG, "--keep", 1)
    rows = result.rows("FROM history")
    assert [(row["status"], row["published"], row["failed_checks"]) for row in rows] == [
        *[("published", True, [])] * 3,
        *[("blocked", False, ["reward_bounds"])] * 2,
        *[("published", True, [])] * 3,
    ]
    assert (rows[0]["run_id"], rows[-1]["run_id"]) == (OLD_RUN, result.folder.name)
    assert rows[-1]["created_at"] == result.value("SELECT created_at FROM run")
    for policies in (rows[:3], rows[5:]):
        assert {row["policy"]: row["regret"] for row in policies} == approx(
            {"exploring": 0.6, "greedy": 1.2, "one_mistake": 0.6}
        )
        assert (policies[1]["rounds"], policies[1]["avg_reward"]) == (6, 3 / 6)


def test_damage_to_an_old_run_or_to_the_history_does_not_stop_tonights(run, tmp_path):
    (tmp_path / "out" / "runs" / OLD_RUN).mkdir(parents=True)
    file = tmp_path / "out" / "history.jsonl"
    file.write_text('{"run_id": "2026\n')
    result = run(LOG)
    assert result.value("SELECT count(DISTINCT run_id) FROM history") == 1
    assert OLD_RUN in result.stderr
    assert "Line 1 of" in result.stderr
    assert file.read_text().startswith('{"run_id": "2026\n{')


def test_this_week_against_last_from_the_command_line_and_from_sql(demo):
    def compared(*options):
        return json.loads(cli("compare", demo.folder, *options, "--json").stdout)

    last = compared("--last", "1w")
    assert last == compared("--period-a", *WEEKS["a"], "--period-b", *WEEKS["b"])
    assert last["period_b"] == {"since": "2026-03-16", "until": "2026-03-23"}
    a, b = (
        demo.pairs(
            "SELECT policy, avg(gap) FROM rounds"
            f" WHERE logged_at >= '{since}' AND logged_at < '{until}' GROUP BY policy"
        )
        for since, until in WEEKS.values()
    )
    rows = {row["a"]: row for row in last["comparisons"]}
    assert {name: row["raw_diff"] for name, row in rows.items()} == approx(
        {policy: a[policy] - b[policy] for policy in a}
    )
    (macro,) = demo.rows(f"FROM compare_periods{('ucb', *WEEKS['a'], *WEEKS['b'])}")
    for name in ("rounds_a", "raw_diff", "adjusted_diff", "tv_distance", "mix_status", "flagged"):
        assert macro[name] == approx(rows["ucb"][name])
    printed = cli("compare", demo.folder, "--last", "7d").stdout
    assert "Period A: from 2026-03-23 until 2026-03-30" in printed
    assert f"Lift in reward, A over B: {rows['ucb']['lift']:+.1%}" in printed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "Name a second run"),
        (("--period-a", *WEEKS["a"]), "Name a second run"),
        (("--last", "36h"), "not a whole number of the run's windows"),
        (("--last", "4w"), "nothing comes before"),
        (("--last", "1w", "--period-a", *WEEKS["a"]), "chooses both periods"),
        (("--period-a", "2027-01-01", "2027-02-01", "--period-b", *WEEKS["b"]), "until 2026-03-30"),
        (("--period-a", "March", "April", "--period-b", *WEEKS["b"]), "is not a time"),
    ],
)
def test_periods_that_make_no_sense_are_refused(demo, options, message):
    finished = cli("compare", demo.folder, *options)
    assert (finished.exit_code, message in finished.stderr) == (2, True), finished.stderr
