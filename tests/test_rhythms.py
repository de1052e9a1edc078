"""Weekends and evenings, which must pass for no change in a policy and hide none."""

import numpy as np
import pytest

from regretlab.stats.fading import is_by_season
from tests.report.scenarios import answers_on, in_segment, mistakes, plays
from tests.support import day, write_parquet


def every(hours, wrong):
    """`wrong` has the mistakes of ‘new’ in each context, every so many hours, in two segments."""
    return [
        row | {"timestamp": day(*divmod(number * hours, 24))}
        for number, count in enumerate(wrong)
        for segment in ("us", "eu")
        for policy, counts in (("new", mistakes(count, count)), ("old", mistakes(0, 50)))
        for row in plays(policy, counts, segment=segment)
    ]


def trends_of(scan, tmp_path, rows, window):
    log = write_parquet(tmp_path / "log.parquet", rows)
    found = scan(log, f"--window={window}", "--control=old")
    return [row["trend"] for row in found.rows("FROM trends WHERE policy = 'new'")]


WEEK = [10] * 5 + [60] * 2


@pytest.mark.parametrize(
    ("wrong", "hours", "trend"),
    [
        (WEEK * 2, 24, "unknown"),
        (WEEK * 2 + WEEK[:4], 24, "unknown"),
        ([10] * 12 + [60] * 2, 24, "worsening"),
        (WEEK + [10] * 4 + [95] * 3, 24, "worsening"),
        ([10] * 8 + [60] * 3 + [10] * 3, 24, "improving"),
        (range(90, 6, -6), 24, "improving"),
        ([10, 10, 10, 60] * 2, 6, "unknown"),
        ([100] * 2 + [10] * 5 + [60] * 2, 24, "worsening"),
    ],
    ids=["weekend", "after one", "broke", "broke on one", "mended", "learns", "evenings", "warmed"],
)
def test_a_rhythm_is_no_trend(scan, tmp_path, wrong, hours, trend):
    assert trends_of(scan, tmp_path, every(hours, wrong), f"{hours}h") == [trend] * 3


BAD_NIGHT = [60, 0, 0]


@pytest.mark.parametrize(
    ("wrong", "hours", "window", "trend"),
    [
        (BAD_NIGHT * 8 + [60], 8, "1d", "unknown"),
        (BAD_NIGHT * 4 + [60], 8, "1d", "unknown"),
        (WEEK * 4 + WEEK[:5], 24, "7d", "unknown"),
        (range(90, 20, -5), 8, "1d", "improving"),
        ([10] * 12 + [90], 8, "1d", "worsening"),
    ],
    ids=["night", "a quarter that is one night", "weekdays", "learns", "worse than a whole day"],
)
def test_a_window_that_is_cut_short_makes_no_trend(scan, tmp_path, wrong, hours, window, trend):
    assert trends_of(scan, tmp_path, every(hours, wrong), window) == [trend] * 3


@pytest.mark.parametrize(
    ("wrong", "has_changed"),
    [([50, 0, 0] * 3 + [50], False), ([0] * 9 + [50] * 4, True), ([0] * 9 + [50] * 2, True)],
    ids=["night", "since yesterday", "most of today"],
)
def test_a_night_alone_brings_no_amount_or_rollback(scan, tmp_path, wrong, has_changed):
    found = answers_on(scan, tmp_path, every(8, wrong))
    assert "it is 21% less" in found  # the control earns 0.7 a round, and ‘new’ 0.55
    said = ("Roll ‘new’ back", "it loses about", "more of late")
    assert [text in found for text in said] == [has_changed] * 3
    assert ("it wins" in found, "unlike a whole one" in found) == (False, not has_changed)


def test_days_of_a_week_that_is_cut_short_are_no_night(scan, tmp_path):
    log = write_parquet(tmp_path / "log.parquet", every(24, [0] * 21 + [60] * 3))
    assert "Roll ‘new’ back" in scan(log, "--window=7d", "--control=old").answers


def test_a_rhythm_explains_no_rise_that_its_series_does_not_show():
    """So it is when easier contexts hide a policy's decline from its raw regret."""
    series, quarters = (np.full(14, 0.1), np.ones(14)), (slice(6, 10), slice(10, 14))
    assert not is_by_season(0.2, series, 7, *quarters)


def by_day(wrong):
    """The control errs in 50 of each 200 rounds. A day has 2,000, and a mistake costs 0.6."""
    return in_segment("us", 10, dict(enumerate(wrong)), days=len(wrong))


def test_a_log_that_ends_on_a_bad_weekend_keeps_its_verdict(scan, tmp_path):
    found = answers_on(scan, tmp_path, by_day(([10] * 5 + [90] * 2) * 2))
    assert "it wins about 720 in reward a week" in found  # 6 × (5 × 40 − 2 × 40)
    assert [text for text in ("Of late", "more of late", "Roll") if text in found] == []


def test_a_rhythm_that_turns_the_last_quarter_is_named(scan, tmp_path):
    found = answers_on(scan, tmp_path, by_day(([10] * 4 + [90] * 3) * 2))
    assert "In the last quarter of the log, ‘new’ earns 8.6% less" in found  # 20 × 0.6 / 140
    assert ("taken for a rhythm" in found, "Roll" in found) == (True, False)


@pytest.mark.parametrize(
    "wrong",
    [[30] * 7 + [100] * 4, [6] * 3 + [100] * 3 + [6] * 5 + [100] * 3],
    ids=["on weekdays that the log has twice", "eight days after another"],
)
def test_a_fault_is_no_rhythm(scan, tmp_path, wrong):
    assert "Roll ‘new’ back" in answers_on(scan, tmp_path, by_day(wrong))


def test_a_first_bad_weekend_is_a_fault(scan, tmp_path):
    found = answers_on(scan, tmp_path, by_day([10] * 12 + [90] * 2))
    assert "it loses about 1,700 in reward a week" in found  # 6 × 7 × 40
    assert [text for text in ("Of late", "more of late", "Roll") if text not in found] == []


@pytest.mark.parametrize(("first_weekend", "is_said"), [(100, False), (20, True)])
def test_only_a_first_bad_weekend_makes_another_policy_best(scan, tmp_path, first_weekend, is_said):
    rows = by_day([20] * 5 + [first_weekend] * 2 + [20] * 5 + [100] * 2)
    rows += plays("third", mistakes(50, 50), days=range(14), segment="us")
    assert ("Late in the log, though, ‘old’ is best" in answers_on(scan, tmp_path, rows)) == is_said


@pytest.mark.parametrize(("usual", "rolls_back"), [(43, False), (60, True)])
def test_a_loss_that_comes_of_a_second_weekend_is_not_rolled_back(
    scan, tmp_path, usual, rolls_back
):
    """With 43 mistakes against 50, a whole week loses 5 in all, and these ten days lose 38."""
    found = answers_on(scan, tmp_path, by_day([70, 70, *[usual] * 5, 70, 70, usual]))
    assert "less than the control." in found
    assert ("Roll ‘new’ back" in found, "may not last" not in found) == (rolls_back, rolls_back)
