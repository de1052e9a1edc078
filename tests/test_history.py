"""The nights add up: `history` across the runs of a folder, and two periods of one run."""

import gzip
import json
import shutil
from datetime import UTC, datetime

import pytest
from pytest import approx

from regretlab.publish.history import history_table
from regretlab.warehouse.output import Output, hold_output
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


def recorded(out):
    """The table as the next job would start it."""
    with hold_output(out) as output:
        return history_table(output, []).to_pylist()


def with_value(line, **values):
    return json.dumps(json.loads(line) | values)


DAMAGE = {
    "cut": lambda line: [line[:60]],
    "deleted": lambda line: [],
    "mended after it was restored": lambda line: [line, line],
    "text for a figure": lambda line: [with_value(line, avg_reward="n/a")],
    "NaN": lambda line: [with_value(line, regret=float("nan"))],
    "a count too large": lambda line: [with_value(line, rounds=10**30)],
    "no list": lambda line: [with_value(line, warned_checks="oracle_fit")],
    "no policy": lambda line: [with_value(line, policy=None)],
    "half a character": lambda line: [with_value(line, policy="\ud800")],
    "no object": lambda line: ["[1]", "7", "null", "\0\0"],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_line_is_restored_from_its_run(last_night, damage):
    out = last_night.parents[1]
    sound = recorded(out)
    first, second, third = (out / "history.jsonl").read_text().splitlines()
    (out / "history.jsonl").write_text("\n".join([first, *DAMAGE[damage](second), third]))
    assert [row["policy"] for row in sound] == ["exploring", "greedy", "one_mistake"]
    assert recorded(out) == sound
    shutil.rmtree(last_night)
    assert recorded(out) == sound


def test_a_history_that_cannot_be_read_is_made_up_from_the_runs(last_night, caplog):
    out = last_night.parents[1]
    (out / "history.jsonl").unlink()
    (out / "history.jsonl").mkdir()
    assert len(recorded(out)) == 3
    assert "Cannot read" in caplog.text


@pytest.mark.parametrize("has_latest", [True, False])
def test_a_run_that_is_killed_before_latest_moves_is_not_published(last_night, has_latest):
    out = last_night.parents[1]
    if not has_latest:
        (out / "latest").unlink()
    killed = Output(out, datetime.now(UTC))
    shutil.copytree(last_night, killed.draft)
    folder = killed.file_draft()
    assert {row["run_id"] for row in recorded(out)} == {last_night.name}
    assert not folder.exists()


def test_such_a_run_of_an_earlier_release_is_recorded_as_interrupted(last_night):
    shutil.copytree(last_night, last_night.with_name("29990101T000000.000000Z"))
    rows = recorded(last_night.parents[1])
    assert [(row["status"], row["published"]) for row in rows] == [
        *[("published", True)] * 3,
        ("interrupted", False),
    ]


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
    assert (rows["ucb"]["basis"], rows["ucb"]["lift"]) == ("none", None)
    assert (
        f"Reward, A over B: {rows['ucb']['lift_ignoring_time']:+.1%} adjusted for mix," in printed
    )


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
