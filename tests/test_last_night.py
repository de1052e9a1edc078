"""The rounds that are new since the last published run: their figures, verdict and name."""

import numpy as np
import pyarrow as pa
import pytest
from pytest import approx

from regretlab.publish import latest_rounds
from regretlab.stats.latest_rounds import Entries, judge_policies
from tests.report.scenarios import first_screen, section, text
from tests.support import MU, day, earning, simulate, write_parquet


def verdicts(rewards, rounds=10_000):
    """Of policy 0, from its reward a round by day and context. The last day is new."""
    rewards = np.array(rewards, float).reshape(len(rewards), -1)
    weight = np.broadcast_to(rounds, rewards.shape).astype(float).ravel()
    days, contexts = np.indices(rewards.shape).reshape(2, -1)
    sums = dict.fromkeys(("weight", "weight_w2"), weight)
    sums |= dict.fromkeys(("reward_sum", "reward_sum_w2"), weight * rewards.ravel())
    sums["reward_squares_w2"] = np.abs(sums["reward_sum"])
    entries = Entries(0 * days, contexts, days, days == days.max(), sums)
    return judge_policies(entries.take(weight > 0), weekly=True)[0]


PUBLISHED = {"published": True, "run_id": "earlier", "scored_until": str(day(14))}
WEEK = [0.4] * 5 + [0.28] * 2


@pytest.mark.parametrize(
    ("rewards", "verdict", "usual"),
    [
        (WEEK * 3 + [0.4] * 5 + [0.28], "usual", 0.28),
        (WEEK * 3 + [0.4] * 4 + [0.28], "low", 0.4),
        (WEEK * 3 + [0.4] * 5 + [0.4], "high", 0.28),
        (WEEK * 2 + [0.4, 0, 0.4, 0.34], "low", 0.4),  # an earlier outage hides nothing
        ([-0.4] * 14 + [-0.5], "low", -0.4),
        ([0.4] * 14 + [0], "low", 0.4),
        ([0.4] * 6 + [0.1], "unknown", None),  # no Sunday has been seen
        ([0] * 14 + [0.1], "unknown", None),
    ],
)
def test_a_night_is_judged_by_its_weekday(rewards, verdict, usual):
    assert verdicts(rewards)[:2] == (verdict, usual and approx(usual, rel=0.03))


def test_a_change_of_mix_is_no_fall():
    rewards, rounds = [[0.6, 0.1]] * 15, [[9000, 1000]] * 14 + [[1000, 9000]]
    assert verdicts(rewards, rounds)[:2] == ("usual", approx(0.15, rel=0.01))
    assert verdicts([*rewards[1:], [0.45, 0.075]], rounds).verdict == "low"


def test_a_few_rounds_give_no_verdict():
    assert verdicts([0.4] * 15, [[10_000]] * 14 + [[5]]).verdict == "unknown"


@pytest.mark.parametrize(
    ("last", "expected"),
    [([0.2, 0.395, 0.395], ["low", "usual", "usual"]), ([0.375] * 3, ["low"] * 3)],
)
def test_one_policys_fall_is_its_own_and_a_shared_one_shows_in_the_total(last, expected):
    day, policy = np.indices((29, 3)).reshape(2, -1)
    sums = dict.fromkeys(("weight", "weight_w2"), np.full(day.size, 2500.0))
    rewards = 2500 * np.array([0.4] * 84 + last)
    sums |= dict.fromkeys(("reward_sum", "reward_sum_w2", "reward_squares_w2"), rewards)
    entries = Entries(policy, policy, day, day == 28, sums)
    assert [one.verdict for one in judge_policies(entries, weekly=True).values()] == expected
    assert judge_policies(entries.take(policy == 2), weekly=True)[2].verdict == "usual"


@pytest.mark.parametrize(("kept", "verdict"), [(1, "usual"), (0.6, "low")])
def test_a_night_that_lacks_its_best_hours_is_low_only_beyond_what_they_explain(
    scan, tmp_path, monkeypatch, kept, verdict
):
    monkeypatch.setattr(latest_rounds, "record_runs", lambda _: [PUBLISHED])
    rows = [
        row
        for number, hour in np.ndindex(15, 24)
        if number < 14 or hour < 21
        for reward in [(0.4 + 0.2 * np.cos((hour - 22) / 12 * np.pi)) * kept ** (number == 14)]
        for row in earning("p", number, 40, reward, hour + 0.5, context="A", action="a1")
    ]
    (night,) = scan(write_parquet(tmp_path / "log.parquet", rows)).rows("FROM latest_figures")
    assert night["latest_reward"] < 0.94 * night["latest_usual_reward"]
    assert night["latest_verdict"] == verdict


def mean_rewards(rows):
    means = rows.group_by("policy").aggregate([("reward", "mean")])
    return dict(zip(*means.to_pydict().values(), strict=True))


def test_a_blocked_night_and_then_a_bad_one(run, tmp_path):
    logs = tmp_path / "logs"
    write_parquet(logs / "0.parquet", simulate(14, 3000))
    first = run(logs)
    assert (first.result["latest_verdict"], first.result["blocked_because"]) == ("unknown", None)
    assert "How did last night go?" not in first_screen(first)

    bad = pa.table(simulate(1, 3000, mu={pair: 0.8 * mu for pair, mu in MU.items()}, start=14))
    write_parquet(logs / "1.parquet", bad.set_column(4, "reward", pa.repeat(7.0, 3000)))
    blocked = run(logs)
    reason = blocked.check("reward_bounds")["message"].splitlines()[0]
    assert reason in blocked.result["blocked_because"]

    write_parquet(logs / "1.parquet", bad)
    done = run(logs, "--warn", "stationarity")
    assert (done.result["files_cached"], done.result["latest_verdict"]) == (1, "low")
    assert done.result["latest_reward"] == approx(np.mean(bad["reward"]))
    own = f"FROM history WHERE run_id = '{done.folder.name}'"
    assert done.pairs(f"SELECT policy, latest_reward {own}") == approx(mean_rewards(bad))
    assert done.rows(f"SELECT DISTINCT latest_from, latest_until, latest_verdict {own}") == [
        {"latest_from": str(day(14)), "latest_until": str(day(15)), "latest_verdict": "low"}
    ]
    assert reason in done.value("SELECT blocked_because FROM history WHERE NOT published")
    assert "16 Mar 2026 earned less than usual." in first_screen(done)
    assert "The run before this one was blocked by" in first_screen(done)
    runs = section(done, "history")
    assert f'href="../{blocked.folder.name}/gate.html"' in runs
    assert "2 Mar to 15 Mar 2026" in text(runs)


@pytest.mark.parametrize("window", ["1d", "1w"])
def test_a_run_that_ended_amid_a_window(run, scan, tmp_path, window):
    rows = pa.table(simulate(10, 2400))  # 100 an hour
    cut, end = 8 * 2400 + 450, 9 * 2400 + 450  # both at 04:30
    log = write_parquet(tmp_path / "log.parquet", rows[:cut])
    run(log, "--window", window, out="scanned")
    write_parquet(log, rows[:end])
    latest = scan(log, "--window", window).rows("FROM latest_figures")
    assert {row["policy"]: row["latest_reward"] for row in latest} == approx(
        mean_rewards(rows[cut:end])
    )
    assert sum(row["latest_rounds"] for row in latest) == 2400
    assert {row["latest_verdict"] for row in latest} == {"usual" if window == "1d" else "unknown"}
