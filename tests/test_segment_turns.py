"""Verdicts where a policy broke or was mended in some segments alone."""

import pytest

from tests.report.scenarios import answers_on, in_segment, mistakes, plays


@pytest.mark.parametrize(
    ("wrong", "usual", "said"),
    [
        ({14: 100, 15: 100}, 20, "In ‘jp’, from 16 Mar 2026 on, it earns 21% less"),  # 0.15 / 0.7
        ({15: 100}, 50, "In ‘jp’, from 17 Mar 2026 on, it earns 21% less"),
        ({14: 100, 15: 100}, 70, "number of segments. From 16 Mar 2026 on it is 21% less"),
        (dict.fromkeys(range(9, 14), 100), 20, None),
        ({14: 20, 15: 20}, 70, None),
    ],
    ids=["broke", "broke when level", "deepened", "broke and mended", "mended"],
)
def test_a_small_segment_goes_by_the_days_since_its_own_turn(scan, tmp_path, wrong, usual, said):
    rows = in_segment("us", 15, {}) + in_segment("jp", 1, wrong, usual)
    found = answers_on(scan, tmp_path, rows)
    assert ("‘new’ loses to ‘old’ in ‘jp’" in found) == bool(said)
    assert (said or "") in found
    assert "Roll" not in found


def test_a_break_in_all_segments_names_none(scan, tmp_path):
    rows = in_segment("us", 3, {15: 100}) + in_segment("jp", 1, {15: 100})
    found = answers_on(scan, tmp_path, rows)
    assert "Roll ‘new’ back" in found
    assert "Is any segment hurt?" not in found


@pytest.mark.parametrize("is_withdrawn", [False, True])
def test_a_policy_that_has_left_the_segment_where_it_broke_stays(scan, tmp_path, is_withdrawn):
    rows = in_segment("us", 3, dict.fromkeys(range(11, 16), 100)) + in_segment("jp", 1, {})
    gone = {("new", "us", 16), ("new", "us", 17)} if is_withdrawn else ()
    rows = [r for r in rows if (r["policy"], r["segment"], r["timestamp"].day) not in gone]
    found = answers_on(scan, tmp_path, rows)
    assert ("Roll ‘new’ back" in found) != is_withdrawn
    assert ("‘new’ loses to ‘old’ in ‘us’ of late." in found) != is_withdrawn


def test_a_break_on_the_first_day_of_a_short_logs_last_quarter_is_rolled_back(scan, tmp_path):
    """Seven days of 15 fewer mistakes make up for three of 35 more."""
    found = answers_on(scan, tmp_path, in_segment("us", 3, {7: 85, 8: 85, 9: 85}, 35, days=10))
    assert "‘new’ is not clearly different from the control." in found
    assert "From 9 Mar 2026 on, ‘new’ earns 15% less" in found  # 0.105 / 0.7
    assert "Roll ‘new’ back" in found


def test_a_turn_in_a_small_segment_does_not_date_the_usual_weekend_of_the_whole(scan, tmp_path):
    weekends = {at: 100 for at in range(28) if at % 7 > 4}
    rows = in_segment("us", 10, weekends, 0, 28) + in_segment("jp", 1, {26: 10, 27: 10}, 50, 28)
    found = answers_on(scan, tmp_path, rows)
    assert "On its own traffic, it wins about 910" in found  # 0.6 × (10 × 3 × 50 + 2 × 40 / 4)
    assert "Roll" not in found


def test_segments_without_late_figures_do_not_hide_a_break(scan, tmp_path):
    rows = []
    for number in range(20):
        own = in_segment(f"s{number}", 1, dict.fromkeys(range(12, 16), 70), 0)
        if number < 4:  # the control has had all of their traffic for two days
            own = [row for row in own if row["timestamp"].day < 16]
            own += plays("old", mistakes(0, 50), days=[14, 15], segment=f"s{number}") * 2
        rows += own
    found = answers_on(scan, tmp_path, rows)
    assert "At that rate, on its own traffic, it loses about 1,300" in found  # 0.6 × 20 × 16 × 7
    assert "Roll ‘new’ back" in found


@pytest.mark.parametrize("gone", [{"old"}, {"old", "new"}])
def test_no_late_loss_is_named_where_the_two_no_longer_meet(scan, tmp_path, gone):
    rows = in_segment("jp", 1, dict.fromkeys(range(10, 16), 100), 0)
    rows = [row for row in rows if row["policy"] not in gone or row["timestamp"].day < 16]
    assert "hurt?" not in answers_on(scan, tmp_path, rows + in_segment("us", 5, {}))


def test_a_segment_that_earned_nothing_of_late_may_have_lost_its_rewards(scan, tmp_path):
    rows = in_segment("jp", 1, {})
    for row in rows:
        row["reward"] *= row["policy"] == "old" or row["timestamp"].day < 16
    found = answers_on(scan, tmp_path, rows + in_segment("us", 5, {}))
    assert "in ‘jp’ of late." in found
    assert "first check that its rewards arrive" in found
    assert "Consider serving" not in found


def test_the_first_weekend_of_a_new_segment_is_no_turn(scan, tmp_path):
    weekends = {at: 100 for at in range(21) if at % 7 > 4}
    rows = [row for row in in_segment("jp", 1, weekends, 0, 21) if row["timestamp"].day > 15]
    assert "hurt?" not in answers_on(scan, tmp_path, rows + in_segment("us", 3, weekends, 0, 21))
