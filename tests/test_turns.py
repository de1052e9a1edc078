"""Verdicts and amounts, where a policy broke or was mended in the last few windows."""

import numpy as np
import pytest
from pytest import approx

from regretlab.stats.turns import last_turn
from tests.report.scenarios import at_hour, mistakes, plays
from tests.support import MU, day, write_mu, write_parquet


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ([0.2] * 27 + [-0.2], (27, -0.4)),
        ([0.2] * 18 + [-0.2] * 7 + [0.2] * 3, (25, 0.4)),
        ([0.2] * 26 + [-0.2] * 2, (26, -0.4)),
        ([0.2] * 600 + [-0.2] * 24, (600, -0.4)),  # four windows to a point
        ([number / 50 for number in range(27)] + [0.44], None),  # a learner's slip is small
        ([number / 50 for number in range(27)] + [0.34], (27, -0.2)),
        ([number / 50 for number in range(28)], None),
        ([0.2] * 28, None),
        ([0.2] * 20 + [0.18] * 8, None),  # clear, but small
        (([0.2] * 5 + [-0.2] * 2) * 4, None),
        (([0.2] * 16 + [-0.2] * 8) * 7, None),
        ([0.2] * 4 + [-0.2], None),
        ([0.2] * 17 + [-0.2] * 2 + [0.2] * 8 + [-0.2], (27, -0.4)),  # a fault came back
        ([0.2] * 14 + [-0.2] * 2 + [0.2] * 6 + [-0.2] * 4 + [0.2] * 2, (26, 0.4)),
    ],
)
def test_a_turn_is_a_step_that_the_scatter_does_not_explain(levels, expected):
    values = np.array(levels) + 0.001 * (-1) ** np.arange(len(levels))
    turn = last_turn(values, np.ones(values.size))
    assert (turn and turn[:2]) == (expected and approx(expected, abs=0.002))


@pytest.mark.parametrize(
    ("low_days", "turned_on"),
    [([47, 48, 54, 55], None), ([46, 47, 54, 55], 54), ([47, 54, 55], 54), ([48, 54, 55], 54)],
)
def test_a_step_that_came_and_held_a_week_before_too_is_a_rhythm(low_days, turned_on):
    values = np.where(np.isin(np.arange(56), low_days), -0.2, 0.2) + 0.001 * (-1) ** np.arange(56)
    turn = last_turn(values, np.ones(56), seasons=[1, 7])
    assert (turn and turn.at) == turned_on


def test_two_steps_down_a_week_apart_are_no_rhythm():
    values = np.array([0.4] * 19 + [0.1] * 7 + [-0.2] * 2) + 0.001 * (-1) ** np.arange(28)
    assert last_turn(values, np.ones(28), seasons=[1, 7]).at == 26


def test_a_turn_skips_empty_windows_and_waits_for_more_than_a_sliver():
    values, weights = np.array([0.2] * 5 + [9] + [0.2] * 5 + [-0.2]), np.ones(12)
    weights[5] = 0
    assert last_turn(values, weights)[:2] == approx((11, -0.4))
    weights[-1] = 0.4
    assert last_turn(values, weights) is None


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
        (
            broken_on([15], usual=48),
            [
                "From 17 Mar 2026 on, ‘new’ is worse than the control.",
                "From 17 Mar 2026 on, ‘new’ earns 21% less",
            ],
            True,
        ),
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
        (broken_on([5, 6, 15]), ["it loses about 210 in reward a week"], True),
        (broken_on(range(14)), ["From 16 Mar 2026 on it is 21% more"], False),
    ],
    ids=["broke", "broke when level", "mended", "mended yesterday", "relapsed", "mended at last"],
)
def test_the_verdict_goes_by_the_days_since_a_policy_broke_or_was_mended(
    scan, tmp_path, rows, said, rolls_back
):
    log = write_parquet(tmp_path / "log.parquet", rows)
    screen = scan(log, "--window=1d", "--control=old").answers
    assert [sentence for sentence in said if sentence not in screen] == []
    assert ("Roll ‘new’ back" in screen) == rolls_back


@pytest.mark.parametrize(
    ("usual", "last", "said"),
    [
        ((0, 48), (50, 50), "Against the control, ‘new’ has done worse from 29 Mar 2026 on."),
        ((2, 50), (0, 0), "Against the control, ‘new’ has done better from 29 Mar 2026 on."),
        ((0, 48), (0, 48), "No clear change of late."),
    ],
    ids=["broke", "gained", "steady"],
)
def test_a_turn_that_is_lost_in_the_last_quarter_is_a_change_all_the_same(
    scan, tmp_path, usual, last, said
):
    rows = plays("new", mistakes(*usual), days=range(27)) + plays("new", mistakes(*last), days=[27])
    rows += plays("old", mistakes(0, 50), days=range(28))
    found = scan(write_parquet(tmp_path / "log.parquet", rows), "--window=1d", "--control=old")
    assert found.value("SELECT trend FROM regret_by_policy WHERE policy = 'new'") != "worsening"
    assert said in found.answers


def test_a_partial_mend_is_not_called_a_turn_for_the_worse(scan, tmp_path):
    rows = plays("old", mistakes(0, 50), days=range(28))
    for number, wrong in enumerate([40] * 21 + [0] * 4 + [100] * 2 + [60]):
        rows += plays("new", mistakes(0, wrong), days=[number])
    found = scan(write_parquet(tmp_path / "log.parquet", rows * 10), "--window=1d", "--control=old")
    assert "Is it still learning?" in found.answers
    assert "has done worse from 29 Mar" not in found.answers


def test_a_rise_in_all_rewards_is_not_called_a_turn(scan, tmp_path):
    rows = [
        {"timestamp": day(number, 12), "policy": policy, "action": action, "n": trials}
        | {"reward": round(trials * (mean + 0.2 * (number >= 26)))}
        for number in range(28)
        for policy, good in (("new", 32_000), ("old", 20_000))
        for action, mean, trials in (("good", 0.5, good), ("bad", 0.2, 40_000 - good))
    ]
    log = write_parquet(tmp_path / "log.parquet", rows)
    found = scan(log, "--window=1d", "--control=old", "--estimate-oracle", "--trials=n")
    assert "Is it still learning? No clear change of late." in found.answers


@pytest.mark.parametrize(
    ("days", "weekdays", "usual", "then", "said"),
    [
        (56, [5, 6], (0, 0), (50, 50), "wins about 90"),  # 0.6 × (5 × 50 − 2 × 50)
        (59, [5, 6], (0, 45), (0, 0), "wins about 71"),  # 0.6 × (11 × 5 + 4 × 50) × 7 / 15
        (56, range(5), (0, 60), (50, 50), "loses about 160"),  # 0.6 × (5 × 50 + 2 × 10)
    ],
    ids=["breaks on weekends", "gains on weekends", "worsens on weekdays"],
)
def test_a_change_on_the_same_days_of_two_weeks_counts_for_those_days(
    scan, tmp_path, days, weekdays, usual, then, said
):
    changed = [number for number in range(42, days) if number % 7 in weekdays]
    rows = plays("new", mistakes(*usual), days=sorted({*range(days)} - {*changed}))
    rows += plays("new", mistakes(*then), days=changed)
    rows += plays("old", mistakes(0, 50), days=range(days))
    found = scan(write_parquet(tmp_path / "l.parquet", rows), "--window=1d", "--control=old")
    assert f"it {said} in reward a week" in found.answers


@pytest.mark.parametrize("window", ["1d", "6h"])
def test_a_loss_that_deepened_before_the_last_quarter_counts_in_any_window(scan, tmp_path, window):
    rows = plays("new", mistakes(0, 60), days=range(9))
    rows += plays("new", mistakes(50, 50), days=range(9, 18))
    rows += plays("old", mistakes(0, 50), days=range(18))
    rows = [row for hour in (3, 9, 15, 21) for row in at_hour(hour, rows)]
    found = scan(write_parquet(tmp_path / "l.parquet", rows), "--window", window, "--control=old")
    assert "it loses about 840 in reward a week" in found.answers  # 0.15 × 800 × 7


@pytest.mark.parametrize(
    ("first", "then", "said"),
    [
        (80, 20, ["quarter of the log, ‘new’ is better than the control.", "earns 13% more"]),
        (20, 80, ["quarter of the log, ‘new’ is worse than the control.", "Roll ‘new’ back"]),
    ],
)
def test_a_lead_that_has_only_just_cancelled_its_start_is_told(scan, tmp_path, first, then, said):
    """Against 50 mistakes, 30 are worth 0.6 × 30 / 200 = 0.09, or 13% of the control's 0.7."""
    rows = plays("new", mistakes(0, first), days=range(14))
    rows += plays("new", mistakes(0, then), days=range(14, 28))
    rows += plays("old", mistakes(0, 50), days=range(28))
    screen = scan(write_parquet(tmp_path / "l.parquet", rows), "--window=1d", "--control=old")
    assert "‘new’ is not clearly different from the control." in screen.answers
    assert [sentence for sentence in said if sentence not in screen.answers] == []


@pytest.mark.parametrize(
    ("wrong", "control_days", "window"),
    [
        ({2: 0, 9: 0, 22: 100, 25: 100}, 28, "1d"),
        ({2: 0, 22: 100}, 28, "1w"),
        ({2: 0, 21: 100}, 22, "6h"),
        (dict(enumerate([30, 60, 40, 55] * 5 + [50, 70, 45, 65, 55, 75, 45, 70])), 28, "1d"),
    ],
    ids=["two days", "weekly windows", "the control's last day", "scatter"],
)
def test_bad_days_that_cancel_good_ones_bring_no_rollback(
    scan, tmp_path, wrong, control_days, window
):
    rows = [r for at in range(28) for r in plays("new", mistakes(0, wrong.get(at, 50)), days=[at])]
    rows += plays("old", mistakes(0, 50), days=range(control_days))
    log = write_parquet(tmp_path / "l.parquet", rows * 5)
    screen = scan(log, "--window", window, "--control=old").answers
    assert "‘new’ is not clearly different from the control. On the same" in screen
    assert "Roll" not in screen


def test_a_lead_can_grow_between_policies_that_take_turns_by_the_day(scan, tmp_path):
    rows = plays("new", mistakes(0, 40), days=range(0, 16, 2))
    rows += plays("new", mistakes(0, 0), days=range(16, 28, 2))
    rows += plays("old", mistakes(0, 50), days=range(1, 28, 2))
    screen = scan(write_parquet(tmp_path / "l.parquet", rows * 5), "--window=1d", "--control=old")
    assert "it wins about 530 in reward a week" in screen.answers  # 0.15 × 500 × 7


def uneven(policy, days, in_a, in_b):
    """The control errs in 30% of A and of B, and the other never in A and in half of B."""
    wrong_a, wrong_b = (0, in_b // 2) if policy == "new" else (in_a * 3 // 10, in_b * 3 // 10)
    counts = {("A", "a1"): in_a - wrong_a, ("A", "a2"): wrong_a}
    counts |= {("B", "a2"): in_b - wrong_b, ("B", "a1"): wrong_b}
    return plays(policy, counts, days=days)


def test_a_day_of_other_traffic_is_no_turn(scan, tmp_path):
    rows = [row for name in ("new", "old") for row in uneven(name, range(27), 400, 100)]
    rows += [row for name in ("new", "old") for row in uneven(name, [27], 50, 450)]
    screen = scan(write_parquet(tmp_path / "l.parquet", rows), "--window=1d", "--control=old")
    assert "it wins about 390 in reward a week" in screen.answers  # (27 × 60 − 45) / 4


def as_dates(rows):
    return [row | {"timestamp": row["timestamp"].date()} for row in rows]


def with_a_stray(rows):
    return rows + at_hour(23, plays("old", {("A", "a1"): 1}, days=[27]))


@pytest.mark.parametrize("saved", [list, as_dates, with_a_stray])
def test_the_morning_of_the_last_day_is_no_turn(scan, tmp_path, saved):
    """It always loses 0.15 a round in the morning, and wins it twice over in the evening."""
    rows = []
    for policy, morning, evening in (("new", (75, 75), (0, 0)), ("old", (50, 50), (50, 50))):
        rows += plays(policy, mistakes(*morning), days=range(28))
        rows += at_hour(20, plays(policy, mistakes(*evening), days=range(27)))
    found = scan(write_parquet(tmp_path / "l.parquet", saved(rows)), "--window=1d", "--control=old")
    assert "On its own traffic, it wins about 200 in reward a week" in found.answers


@pytest.mark.parametrize("first_days", [[], ["--incident=2026-03-02/2026-03-05"]])
def test_a_morning_that_an_incident_left_is_no_turn(scan, tmp_path, first_days):
    """Windows count from the first with scored rounds, which an incident may put off."""
    rows = []
    for policy, morning, evening in (("new", (75, 75), (0, 0)), ("old", (50, 50), (50, 50))):
        rows += plays(policy, mistakes(*morning), days=range(28))
        rows += at_hour(20, plays(policy, mistakes(*evening), days=range(28)))
    log, evening = write_parquet(tmp_path / "l.parquet", rows), "2026-03-27T15:00/2026-03-28"
    found = scan(log, "--window=1d", "--control=old", "--incident", evening, *first_days)
    assert not found.rows("FROM period_comparisons WHERE dimension = 'policy_since_turn'")


@pytest.mark.parametrize(
    ("saved", "quiet", "amount"),
    [
        (list, [17], 420),  # 0.15 × 400 × 7
        (as_dates, [3, 10, 17], 410),  # 0.15 × (6 × 400 + 320)
    ],
)
def test_a_quiet_last_day_is_whole_by_its_hours_or_its_weekday(
    scan, tmp_path, saved, quiet, amount
):
    rows = broken_on([15])
    rows = [row for at, row in enumerate(rows) if row["timestamp"].day not in quiet or at % 5]
    rows = saved(at_hour(8, rows) + at_hour(17, rows))
    found = scan(write_parquet(tmp_path / "l.parquet", rows), "--window=1d", "--control=old")
    assert f"it loses about {amount} in reward a week" in found.answers


def test_a_break_is_found_on_a_day_that_the_mix_moved_too(scan, tmp_path):
    """The mix explains over half of the step. It now errs in a fifth of A."""
    rows = plays("new", mistakes(0, 0), days=range(27))
    rows += plays("old", mistakes(0, 50), days=range(27))
    rows += plays("new", {("A", "a1"): 144, ("A", "a2"): 36, ("B", "a2"): 20}, days=[27])
    rows += plays("old", {("A", "a1"): 180, ("B", "a1"): 10, ("B", "a2"): 10}, days=[27])
    found = scan(write_parquet(tmp_path / "l.parquet", rows), "--window=1d", "--control=old")
    assert "it loses about 110 in reward a week" in found.answers  # 0.6 × (36 − 10) × 7


@pytest.mark.parametrize(
    ("odd_days", "said"),
    [
        (range(22, 25), "wins about 78"),  # the whole log's: 0.3 × (25 × 20 + 3 × 180) / 4
        (range(21, 28), "wins about 380"),  # 0.3 × 180 × 7
        (range(16, 28), "wins about 380"),
    ],
)
@pytest.mark.parametrize("by_segment", [False, True])
def test_amounts_follow_another_mix_only_while_it_lasts(scan, tmp_path, odd_days, said, by_segment):
    rows = []
    for number in range(28):
        in_b = 180 if number in odd_days else 20
        for policy, wrong in (("new", 0), ("old", in_b // 2)):
            counts = {("A", "a1"): 200 - in_b, ("B", "a1"): wrong, ("B", "a2"): in_b - wrong}
            rows += plays(policy, counts, days=[number])
    rows = [row | {"segment": row["context"]} for row in rows] if by_segment else rows
    found = scan(write_parquet(tmp_path / "l.parquet", rows), "--window=1d", "--control=old")
    assert f"{said} in reward a week" in found.answers


def test_a_fault_on_the_controls_last_day_casts_no_doubt_on_mu(scan, tmp_path):
    rows = broken_on([15]) + plays("new", mistakes(0, 0), days=[16, 17]) * 2
    found = scan(write_parquet(tmp_path / "l.parquet", rows), "--window=1d", "--control=old")
    assert "disagree" not in found.answers
    assert "no longer holds" not in found.answers
    assert "it wins about" in found.answers


def test_a_break_that_deepens_after_the_control_stopped_is_still_rolled_back(scan, tmp_path):
    rows = broken_on([15]) + plays("new", mistakes(90, 90), days=[16]) * 2
    found = scan(write_parquet(tmp_path / "l.parquet", rows), "--window=1d", "--control=old")
    assert "From 17 Mar 2026 on it is" in found.answers
    assert "Roll ‘new’ back" in found.answers


def test_a_trend_turns_where_the_best_action_only_costs_nothing(scan, tmp_path):
    mu = {pair: 0.0 if value > 0.5 else -0.6 for pair, value in MU.items()}
    wrong = [*range(64, 10, -2), 70]
    rows = [row for at in range(28) for row in plays("new", mistakes(wrong[at], 0), mu, [at])]
    log, table = write_parquet(tmp_path / "l.parquet", rows * 5), tmp_path / "costs.parquet"
    found = scan(log, "--window=1d", "--oracle", write_mu(table, mu), "--reward-bounds", "-1", "0")
    assert found.rows("FROM trends WHERE segment IS NULL")[0]["turned_in_window"] == 28


def test_a_turn_is_dated_behind_a_later_change_of_the_split(scan, tmp_path):
    """It broke in B three days ago, and yesterday lost most of its share of A."""
    rows = plays("new", mistakes(0, 0), days=range(25))
    rows += plays("new", mistakes(0, 80), days=[25, 26])
    rows += plays("new", mistakes(0, 80) | {("A", "a1"): 10}, days=[27])
    rows += plays("old", mistakes(0, 50), days=range(28))
    found = scan(write_parquet(tmp_path / "l.parquet", rows), "--window=1d", "--control=old")
    assert "From 27 Mar 2026 on it is" in found.answers
    assert "Roll ‘new’ back" in found.answers


@pytest.mark.parametrize(("last", "turned"), [((10, 190, 10), None), ((100, 100, 60), 28)])
def test_a_trend_turns_with_the_choices_and_not_with_the_mix(scan, tmp_path, last, turned):
    """It errs in B alone, and ever less. `last` is the rounds in A and B, and the % wrong."""
    in_a, in_b, wrong = last
    rows = [row for at in range(27) for row in plays("new", mistakes(0, 64 - 2 * at), days=[at])]
    wrong = in_b * wrong // 100
    counts = {("A", "a1"): in_a, ("B", "a2"): in_b - wrong, ("B", "a1"): wrong}
    log = write_parquet(tmp_path / "l.parquet", (rows + plays("new", counts, days=[27])) * 5)
    found = scan(log, "--window=1d").rows("FROM trends WHERE segment IS NULL")
    assert [(row["trend"], row["turned_in_window"]) for row in found] == [("improving", turned)]


def test_a_turn_elsewhere_brings_back_no_loss_in_a_small_segment(scan, tmp_path):
    """The small one was mended a week ago. Yesterday its 20 rounds were unlucky."""

    def small(policy, wrong, days):
        counts = {("B", "a1"): wrong, ("B", "a2"): 20 - wrong}
        return plays(policy, counts, days=days, segment="small")

    rows = small("old", 10, range(28)) + small("new", 18, range(21))
    rows += small("new", 9, range(21, 27)) + small("new", 13, [27])
    rows += plays("old", mistakes(0, 50), days=range(28), segment="large")
    rows += plays("new", mistakes(0, 40), days=range(27), segment="large")
    rows += plays("new", mistakes(0, 0), days=[27], segment="large")
    found = scan(write_parquet(tmp_path / "l.parquet", rows), "--window=1d", "--control=old")
    assert "From 29 Mar 2026 on it is" in found.answers
    assert "Is any segment hurt?" not in found.answers


def test_a_turn_that_mu_cannot_see_is_given_by_logged_rewards(scan, tmp_path):
    rows = plays("new", mistakes(0, 0), days=range(27))
    rows += [row | {"reward": 0.63} for row in plays("new", mistakes(0, 0), days=[27])]
    rows += plays("old", mistakes(0, 50), days=range(28)) * 20
    found = scan(write_parquet(tmp_path / "l.parquet", rows), "--window=1d", "--control=old")
    assert "Logged rewards disagree about ‘new’." in found.answers
    assert "From 29 Mar 2026 on, logged rewards have ‘new’ earning 10% less" in found.answers


def test_an_amount_at_a_late_rate_is_not_said_to_have_been_lost(scan, tmp_path):
    rows = plays("new", mistakes(0, 0), days=range(5)) + plays("new", mistakes(50, 50), days=[5])
    rows += plays("old", mistakes(0, 50), days=range(6))
    found = scan(write_parquet(tmp_path / "l.parquet", rows), "--window=1d", "--control=old")
    assert "it loses about 180 in reward in a log this long" in found.answers  # 0.15 × 1,200


def test_the_total_of_a_stopped_policy_is_not_taken_at_its_last_rate(scan, tmp_path):
    rows = broken_on([15]) + plays("old", mistakes(0, 50), days=[16])
    screen = scan(write_parquet(tmp_path / "log.parquet", rows), "--window=1d", "--control=old")
    assert "it won about 420 in reward" in screen.answers  # 0.15 × 200 × (15 − 1)
