"""Forecasts and advice, where the end of the log contradicts its average."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

from regretlab.stats.fading import GROWN, Stretch, still_holding
from regretlab.stats.turns import last_turn
from tests.report.scenarios import first_screen, plays, section, text
from tests.support import MU, day, job, published, simulate, write_parquet


def stretch(rounds, value, sd=1.0):
    margin = 1.96 * sd / rounds**0.5
    return Stretch(rounds, value, value - margin, value + margin)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("whole", "late", "sd", "expected"),
    [
        # 0.75 whole − late has the variance 0.75² / 1600 + (1 − 2 × 0.75 / 4) / 400, or 0.04375².
        (0.4, 0.3 - 2.0 * 0.04375, 1, 1),
        (0.4, 0.3 - 1.9 * 0.04375, 1, 0),
        (0.4, 0.3 - 1.9 * 0.04375, 0, 0),  # a quiet end may only have missed the rare rewards
        (0.4, 0.9, 1, 0),
        (0.04, -0.9, 1, 0),  # nothing was claimed
    ],
)
def test_a_difference_fades_when_it_is_clearly_a_quarter_smaller(sign, whole, late, sd, expected):
    assert still_holding([stretch(1600, sign * whole), stretch(400, sign * late, sd)]) == expected


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    # late − 4/3 whole has the variance (4/3)² / 1600 + (1 − 2 × 4/3 / 4) / 400, or 0.0441².
    ("late", "expected"),
    [(0.4 + 2.0 * 0.0441, 1), (0.4 + 1.9 * 0.0441, 0), (-0.9, 0)],
)
def test_a_difference_grows_when_it_is_clearly_a_third_larger(sign, late, expected):
    assert still_holding([stretch(1600, sign * 0.3), stretch(400, sign * late)], GROWN) == expected


def test_the_stretch_since_the_change_is_chosen_whole():
    """The difference was 1, and has been 0.2 in the last quarter."""
    values = {8000: 0.8, 4000: 0.6, 2000: 0.2, 1000: 0.2, 500: 0.2}
    assert still_holding([stretch(*one) for one in values.items()]) == 2


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ([0.2] * 27 + [-0.2], (27, -0.4)),
        ([0.2] * 18 + [-0.2] * 7 + [0.2] * 3, (25, 0.4)),
        ([0.2] * 26 + [-0.2] * 2, (26, -0.4)),
        ([0.2] * 600 + [-0.2] * 24, (600, -0.4)),  # four windows to a point
        ([0.2] * 28, None),
        ([0.2] * 20 + [0.18] * 8, None),  # clear, but small
        (([0.2] * 5 + [-0.2] * 2) * 4, None),
        (([0.2] * 16 + [-0.2] * 8) * 7, None),
        ([0.2] * 4 + [-0.2], None),
    ],
)
def test_a_turn_is_a_step_that_the_scatter_does_not_explain(levels, expected):
    values = np.array(levels) + 0.001 * (-1) ** np.arange(len(levels))
    turn = last_turn(values, np.ones(values.size))
    assert turn == (expected and approx(expected, abs=0.002))


def test_a_turn_skips_empty_windows_and_waits_for_more_than_a_sliver():
    values, weights = np.array([0.2] * 5 + [9] + [0.2] * 5 + [-0.2]), np.ones(12)
    weights[5] = 0
    assert last_turn(values, weights) == approx((11, -0.4))
    weights[-1] = 0.4
    assert last_turn(values, weights) is None


def test_advice_that_was_taken_is_measured_only_on_the_rounds_since(tmp_path):
    """The policy favoured the worse action until two days ago."""
    rng, log = np.random.default_rng(0), pl.DataFrame(simulate(12, 2_000)).drop("policy")
    is_late, best = log["timestamp"] >= day(10), log["context"] != "B"
    plays_favourite = pl.Series(rng.random(len(log)) < 0.8)
    plays_first = (best == is_late) == plays_favourite
    log = log.with_columns(
        action=np.where(plays_first, "a1", "a2"), propensity=0.2 + 0.6 * plays_favourite
    )
    mu = [MU[pair] for pair in log.select("context", "action").iter_rows()]
    log = log.with_columns(
        reward=1.0 * (rng.random(len(log)) < mu), wish=np.where(best, "a1", "a2")
    )
    log.with_columns(margin=2 * pl.col("reward")).write_parquet(tmp_path / "log.parquet")
    options = "--candidate", "mine", "wish", "--metric", "margin", "up", "--window=1d"
    run = job(
        "run", tmp_path / "log.parquet", "--estimate-oracle", *options, "--out", tmp_path / "o"
    )

    late, reward = log.filter(is_late), pl.col("reward")
    ratio = (pl.col("action") == pl.col("wish")) / pl.col("propensity")
    gain = late.select(((ratio - 1) * (reward - reward.mean())).mean()).item()
    rows = {row["candidate"]: row for row in run.rows("FROM policy_candidates")}
    assert (rows["mine"]["rounds"], rows["mine"]["gain"]) == (4_000, approx(gain))
    assert rows["mine"]["measured_from"] == rows["rules"]["measured_from"] == day(10)
    # Two contexts in three gain 0.6, in the fifth of the rounds that still explore.
    assert rows["rules"]["gain_low"] < 0.08 < rows["rules"]["gain_high"] < 0.12
    assert run.value("SELECT gain_low FROM headroom_by_policy") > 0.15
    assert run.value("SELECT diff FROM metric_effects WHERE against = 'mine'") == approx(2 * gain)
    assert "That goes by the rounds from 12 Mar 2026 on" in first_screen(run)
    assert "include rounds that no longer hold" in text(section(run, "change"))


def mistakes(in_a, in_b):
    """Each costs 0.6, and a day has 200 rounds."""
    counts = {("A", "a2"): in_a, ("B", "a1"): in_b}
    return counts | {("A", "a1"): 100 - in_a, ("B", "a2"): 100 - in_b}


def test_a_policy_that_broke_is_rolled_back_although_it_leads_on_average(tmp_path):
    rows = plays("new", mistakes(0, 0), days=range(6)) + plays("new", mistakes(50, 50), days=[6, 7])
    rows += plays("old", mistakes(0, 50), days=range(8))
    screen = first_screen(published(tmp_path, rows, MU, "--window=1d", "--control=old"))
    # The control earns 0.7 a round, and the other 0.85 and then 0.55.
    assert "‘new’ earns 11% more than the control. Of late that no longer holds." in screen
    assert "From 8 Mar 2026 on it is 21% less" in screen
    assert "it loses about 210 in reward a week" in screen  # 0.15 × 1,400
    assert "better, but not of late" in screen
    assert "Roll ‘new’ back" in screen


def broken_on(days, usual=0):
    """Of 16 days. The control earns 0.7 a round, and the other 0.55 on these."""
    sound = [number for number in range(16) if number not in days]
    rows = plays("new", mistakes(50, 50), days=days) + plays("new", mistakes(0, usual), days=sound)
    return rows + plays("old", mistakes(0, 50), days=range(16))


@pytest.mark.parametrize(
    ("rows", "said", "rolls_back"),
    [
        (
            broken_on([15]),
            [
                "From 17 Mar 2026 on it is 21% less",
                "it loses about 210 in reward a week",  # 0.15 × 1,400
            ],
            True,
        ),
        (broken_on([15], usual=48), ["From 17 Mar 2026 on, ‘new’ earns 21% less"], True),
        (
            broken_on(range(10, 14)),
            [
                "‘new’ earns 11% more than the control. That is",  # 0.775 / 0.7
                "From 16 Mar 2026 on it is 21% more",
                "it wins about 210 in reward a week",
            ],
            False,
        ),
        (
            broken_on(range(12, 15)),
            ["‘new’ was getting worse, but has done better from 17 Mar 2026 on."],
            False,
        ),
        (broken_on(range(14)), ["From 16 Mar 2026 on it is 21% more"], False),
    ],
    ids=["broke", "broke when level", "mended", "mended yesterday", "mended at last"],
)
def test_the_verdict_goes_by_the_days_since_a_policy_broke_or_was_mended(
    scan, tmp_path, rows, said, rolls_back
):
    log = write_parquet(tmp_path / "log.parquet", rows)
    screen = scan(log, "--window=1d", "--control=old").answers
    assert [sentence for sentence in said if sentence not in screen] == []
    assert ("Roll ‘new’ back" in screen) == rolls_back


@pytest.mark.parametrize(
    ("days", "late", "usual", "said"),
    [
        (16, range(9, 16), 45, "From 11 Mar 2026 on it is 21.4% more"),
        (16, range(9, 16), 45, "At that rate, on its own traffic, it wins about 1,100"),
        (14, [5, 6, 12, 13], 50, "On its own traffic, it wins about 300"),  # 2/7 of that
        (7, [6], 50, "On its own traffic, it wins about 150"),  # it may be a first weekend
    ],
)
def test_amounts_follow_a_lead_that_has_grown_but_no_weekend(
    scan, tmp_path, days, late, usual, said
):
    """On the `late` days it gains 0.15 in each of 1,000 rounds, or 1,050 a week."""
    rest = [number for number in range(days) if number not in late]
    rows = plays("new", mistakes(0, 0), days=late) + plays("new", mistakes(0, usual), days=rest)
    rows += plays("old", mistakes(0, 50), days=range(days))
    log = write_parquet(tmp_path / "log.parquet", rows * 5)
    assert said in scan(log, "--window=1d", "--control=old").answers


def test_the_total_of_a_stopped_policy_is_not_taken_at_its_last_rate(scan, tmp_path):
    rows = broken_on([15]) + plays("old", mistakes(0, 50), days=[16])
    screen = scan(write_parquet(tmp_path / "log.parquet", rows), "--window=1d", "--control=old")
    assert "it won about 420 in reward" in screen.answers  # 0.15 × 200 × (15 − 1)


def test_a_third_policy_that_overtakes_the_leader_qualifies_the_headline(scan, tmp_path):
    rows = plays("a", mistakes(0, 20), days=range(8)) + plays("b", mistakes(0, 40), days=range(8))
    rows += plays("c", mistakes(0, 80), days=range(6)) + plays("c", mistakes(0, 0), days=[6, 7])
    rows += plays("a", {("A", "a1"): 1}, days=[8])  # which does not show that the others stopped
    screen = scan(write_parquet(tmp_path / "log.parquet", rows), "--window=1d").answers
    assert "‘a’ is best over the whole log. Of late the lead of ‘a’ over ‘c’ has turned" in screen
    assert "Late in the log, though, ‘c’ is best." in screen
    assert "Giving it the traffic of ‘b’" in screen


def test_a_context_that_was_mended_gives_way_to_one_that_still_costs(scan, tmp_path):
    rows = plays("p", mistakes(10, 90), days=range(6)) + plays("p", mistakes(10, 0), days=[6, 7])
    screen = scan(write_parquet(tmp_path / "log.parquet", rows), "--window=1d").answers
    assert "a week, but less of late." in screen
    assert "From 8 Mar 2026 on it was 3.7%." in screen  # 0.03 / 0.82
    assert "What should change? In ‘A’, play ‘a1’." in screen


def test_no_advice_is_for_a_policy_that_has_stopped(scan, tmp_path):
    """The first version plays at random, and the second always plays a best action."""
    best = {pair: MU[pair] for pair in (("A", "a1"), ("B", "a2"), ("C", "a1"))}
    first = pl.DataFrame(simulate(6, 1_000)).with_columns(policy=pl.lit("v1"), propensity=0.5)
    second = pl.DataFrame(simulate(2, 1_000, mu=best, start=6))
    second = second.with_columns(policy=pl.lit("v2"), propensity=1.0)
    pl.concat([first, second]).write_parquet(tmp_path / "log.parquet")
    result = scan(tmp_path / "log.parquet", "--estimate-oracle", "--window=1d")
    assert result.value("SELECT proven FROM headroom_by_policy WHERE policy = 'v1'")
    screen = result.answers
    assert "while ‘v1’ ran" in screen
    assert "What should change? Nothing yet" in screen
