"""Amounts, advice and waiting times go by today's traffic, and not by the log's average."""

from datetime import timedelta

import polars as pl
import pytest
from pytest import approx

from regretlab.report.reward_level import RewardLevel
from regretlab.report.traffic import Traffic
from tests.report.scenarios import plays
from tests.support import day, earning, write_parquet


def traffic(new, total=1000, hours=24, incidents=()):
    """`new` has that share of each window, and `old` has the rest."""
    totals = total if isinstance(total, list) else [total] * len(new)
    edges = [day(0) + timedelta(hours=hours * number) for number in range(len(new) + 1)]
    windows = [
        {"window_id": number, "window_start": edges[number - 1], "window_end": edges[number]}
        for number in range(1, len(edges))
    ]
    weights = {
        name: {at: one * totals[at - 1] for at, one in enumerate(shares, 1) if one * totals[at - 1]}
        for name, shares in {"new": new, "old": [1 - one for one in new]}.items()
    }
    stated = [{"starts_at": day(start), "ends_at": day(end)} for start, end in incidents]
    return Traffic(weights, windows, stated)


@pytest.mark.parametrize(
    ("shares", "expected"),
    [
        ([0.05] * 14 + [0.25] * 7 + [0.9] * 2, 900),
        ([0.05] * 14 + [0.5] * 7 + [0.05], 50),  # rolled out, and back
        ([0] * 20 + [0.3] * 2, 300),
        ([0] * 20 + [0.3], 0),  # it may have begun late that day
        ([0, 1] * 10, 500),
        (([0.3] * 5 + [0.65] * 2) * 3, 400),
    ],
)
def test_a_policy_has_its_last_share_unless_that_comes_and_goes(shares, expected):
    assert traffic(shares).a_day("new") == approx(expected)
    assert traffic([one for one in shares for _ in range(24)], 1000 / 24, 1).a_day("new") == approx(
        expected
    )


@pytest.mark.parametrize(
    ("totals", "options", "expected"),
    [
        ([2000, 7000, 7000, 1500], {"hours": 168}, 1000),
        ([300, *[1000] * 7, 100], {}, 1000),
        ([1000] * 14 + [3000] * 7, {}, 1000),
        ([1000] * 14 + [0] * 5 + [1000] * 2, {}, 1000),
        ([1000] * 9 + [0] * 10 + [1000] * 2, {}, 1000),
        ([1000] * 7 + [1, 0, 0, 1], {}, 1000),  # stray rows
        (([1400] * 5 + [0] * 2) * 2 + [1400], {}, 1000),
        ([1000] * 21 + [2000] * 14, {}, 2000),
        ([1000] * 4 + [400, *[0] * 9] + [1000] * 3, {"incidents": [(4.4, 14)]}, 1000),
        (([1200] * 5 + [500] * 2) * 2 + [1200], {}, 1000),
    ],
)
def test_the_usual_day_ignores_cut_windows_incidents_and_one_odd_week(totals, options, expected):
    found = traffic([0.5] * len(totals), totals, **options)
    assert (found.knows_a_week, found.a_day(None)) == (True, approx(expected))


def test_a_quiet_last_day_still_shows_a_new_share():
    assert traffic([0.05] * 9 + [0.9], [1000] * 9 + [500]).a_day("new") == approx(900)


def test_under_seven_whole_days_make_no_week():
    assert not traffic([0.5] * 7, [1000] * 6 + [500]).knows_a_week


@pytest.mark.parametrize("totals", [[3000], [4000, 3000]])
def test_long_windows_make_no_week_while_each_is_at_an_end(totals):
    assert not traffic([0.5] * len(totals), totals, hours=168).knows_a_week


def test_a_test_that_was_ramped_up_tells_as_much_again_sooner():
    """A day at the share s tells s × (1 − s)."""
    found = traffic([0] * 5 + [0.1] * 10 + [0.5] * 2)
    assert found.days_like_so_far(["new", "old"]) == approx((10 * 0.09 + 2 * 0.25) / 0.25)
    assert found.days_like_so_far(["new"]) == approx((10 * 0.1 + 2 * 0.5) / 0.5)
    assert traffic([0] * 5 + [1] * 5).days_like_so_far(["new", "old"]) is None


@pytest.mark.parametrize(
    ("shares", "has_ended"),
    [
        ([1, 0] * 3, False),
        ([1, 0] * 3 + [0], True),
        (([1] * 5 + [0] * 2) * 3, False),
        ([1] + [0] * 9 + [1, 1, 0], True),  # one long pause is no habit
        ([0.001, 0, 0, 0] * 3 + [0.5, 0.5, 0], True),  # nor are trials before a launch
    ],
)
def test_a_pause_that_is_a_habit_is_no_stop(shares, has_ended):
    found = traffic(shares)
    assert found.has_ended(found.policies["new"]) == has_ended


@pytest.fixture
def answers(scan, tmp_path):
    def answers(rows, *options):
        return scan(write_parquet(tmp_path / "log.parquet", rows), "--window=1d", *options).answers

    return answers


def serving(policy, segment, mistakes, days):
    """Of 200 rounds a day, so many lose 0.6."""
    counts = {("A", "a1"): 200 - mistakes, ("A", "a2"): mistakes}
    return plays(policy, counts, days=days, segment=segment)


def rolled_out_where_it_wins(wins):
    """`new` leads by 0.3 in the segments that it wins, and trails by as much in the others."""
    rows = []
    for segment in ("us", "uk", "jp"):
        new, old = (0, 100) if segment in wins else (100, 0)
        rows += serving("new", segment, new, range(6)) + serving("old", segment, old, range(6))
        rows += serving("new" if segment in wins else "old", segment, 0, range(6, 8)) * 2
    return rows


def test_a_winner_is_not_given_the_segment_in_which_it_lost(answers):
    found = answers(rolled_out_where_it_wins({"us", "uk"}))
    assert "‘new’ earns 17% more than ‘old’." in found  # 0.7 to 0.6
    assert "Yet it earns less in the segments that ‘old’ serves today." in found
    assert "the traffic of" not in found
    assert "‘new’ loses to" not in found


def test_a_loser_that_was_kept_only_where_it_wins_is_not_rolled_back(answers):
    found = answers(rolled_out_where_it_wins({"jp"}), "--control=old")
    assert "‘new’ earns 14% less than the control." in found
    assert "it serves today, it wins about 840 in reward a week" in found  # 0.3 × 400 × 7
    assert "Roll" not in found


def test_a_segment_that_is_only_quiet_today_is_still_hurt(answers):
    rows = serving("new", "us", 0, range(7)) + serving("old", "us", 100, range(7))
    rows += serving("new", "jp", 100, range(5)) + serving("old", "jp", 0, range(5))
    found = answers(rows, "--control=old")
    assert "‘new’ loses to ‘old’ in ‘jp’." in found
    assert "serves today" not in found


@pytest.mark.parametrize("broke", [False, True])
def test_a_weekend_of_other_segments_is_no_faded_lead(answers, broke):
    """`new` leads by 0.3 at work and trails by as much at home, and the log ends on a Sunday."""
    rows = []
    for number in range(7):
        at_work, at_home = (3, 1) if number < 5 else (1, 3)
        mistakes = 100 * (broke and number >= 5)
        work = serving("new", "work", mistakes, [number]) + serving("old", "work", 100, [number])
        home = serving("new", "home", 100, [number]) + serving("old", "home", 0, [number])
        rows += work * at_work + home * at_home
    assert ("Of late that no longer holds" in answers(rows, "--control=old")) == broke


@pytest.mark.parametrize(("mistakes_of_late", "is_hurt"), [(1, False), (3, True)])
def test_a_small_segment_is_not_hurt_by_a_fault_that_was_mended(answers, mistakes_of_late, is_hurt):
    def erring(policy, segment, times, quarters, days):
        counts = {("A", "a1"): times * (4 - quarters), ("A", "a2"): times * quarters}
        return plays(policy, counts, days=days, segment=segment)

    rows = []
    for segment, times, late in (("us", 200, 1), ("jp", 6, mistakes_of_late)):
        rows += erring("old", segment, times, 1, range(8)) + erring(
            "new", segment, times, 2, range(6)
        )
        rows += erring("new", segment, times, late, range(6, 8))
    found = answers(rows, "--control=old")
    assert "Of late that no longer holds." in found
    assert ("‘new’ loses to ‘old’ in ‘jp’." in found) == is_hurt


def test_a_log_without_times_still_has_an_end(scan, tmp_path):
    rows = serving("p", "all", 100, range(3)) + serving("p", "all", 0, [3])
    log = pl.DataFrame(rows).drop("timestamp")
    assert "but less of late" in scan(write_parquet(tmp_path / "log.parquet", log)).answers


def test_a_loser_is_rolled_back_although_it_is_not_the_best_and_has_today_off(answers):
    rows = serving("old", "all", 50, range(8)) + serving("good", "all", 0, range(8))
    rows += serving("bad", "all", 100, range(0, 8, 2)) + serving("old", "all", 50, range(1, 8, 2))
    found = answers(rows, "--control=old")
    assert "What should change? Roll ‘bad’ back, or find its fault." in found
    assert "of late" not in found.partition("Is each still learning?")[0]


def test_advice_is_for_the_context_that_costs_most_today(answers):
    rows = plays("p", {("A", "a1"): 10, ("A", "a2"): 90}, days=range(6))
    rows += plays("p", {("B", "a2"): 90, ("B", "a1"): 10}, days=range(13))
    assert "What should change? In ‘B’, play ‘a2’." in answers(rows)


@pytest.mark.parametrize(
    ("weeks", "today"),
    [
        ([(1, 1), (1, 1), (1, 0.7)], 0.7),
        ([(1, 1), (1, 1), (0.3, 0.7)], 0.7),
        ([(1, 1), (1, 1), (1.2, 0.7)], 0.84),  # idle visitors
        ([(1, 1), (1, 1), (1.5, 0.7)], 1),
        ([(1, 1), (1, 1), (1, 0.1)], 1),  # an outage
        ([(1, 1), (3, 0.3), (3, 0.3)], 1 / 3),  # so many idle visitors that it looks like one
        ([(1, 1), (2, 1.5), (1, 1)], 1),  # a sale
        ([(1, 1), (1, 1), (2, 1.5)], 1),
        ([(1, 1), (1, 1.5), (1, 1.5)], 1.5),
    ],
)
def test_amounts_go_by_the_level_of_today(weeks, today):
    """Each week has its traffic and its level."""
    days = [one for one in weeks for _ in range(7)]
    found = traffic([0.5] * 21, [1000 * rounds for rounds, _ in days])
    levels = [
        {"window_id": number + 1, "window_start": day(number), "rhythm": 1, "trend": 1}
        | {"level": level, "status": "ordinary" if level > 0.5 else "collapse"}
        for number, (_, level) in enumerate(days)
    ]
    periods = [{"first_window": first, "last_window": first + 6} for first in (1, 8, 15)]
    level = RewardLevel(levels, periods, found)
    met = sum(rounds * level for rounds, level in weeks) / sum(rounds for rounds, _ in weeks)
    assert level.factor("new", None) == approx(today / met)
    assert level.factor("new", day(14)) == approx(today / weeks[-1][1])


@pytest.mark.parametrize(
    ("before", "amount"),
    [(8, 470), (10, 840)],  # (8 × 0.1 + 4 × 0.3) / 12 × 2,800; with two weeks, the grown 0.3
)
def test_amounts_do_not_follow_actions_that_moved_against_each_other(answers, before, amount):
    rows = []
    for number, old in enumerate([0.5] * before + [0.3] * 4):
        rows += earning("new", number, 400, 0.6) + earning("old", number, 400, old, action="b")
    found = answers(rows, "--estimate-oracle", "--warn=stationarity")
    assert f"would win about {amount} in reward a week" in found
    assert "Amounts here are not scaled" in found


def test_a_lead_is_worth_less_once_all_rewards_have_fallen(answers):
    rows = []
    for number, level in enumerate([1] * 10 + [0.7] * 4):
        rows += earning("new", number, 400, 0.6 * level) + earning("old", number, 400, 0.5 * level)
    found = answers(rows, "--estimate-oracle", "--warn=stationarity")
    assert "would win about 200 in reward a week" in found  # 0.07 × 400 × 7, and not 260


@pytest.mark.parametrize(
    ("margins", "said"),
    [
        ([11] * 6 + [8] * 2, "Against ‘old’, ‘new’ clearly lowers ‘margin’ by 20% of late."),
        ([8] * 8, "Against ‘old’, ‘new’ clearly lowers ‘margin’ by 20%. Weigh"),
        ([8] * 6 + [10] * 2, "Against ‘old’, ‘new’ clearly lowers ‘margin’ by 15%. Weigh"),
    ],
)
def test_a_harm_goes_by_the_end_of_the_log_if_it_is_worse_there(answers, margins, said):
    rows = []
    for number, margin in enumerate(margins):
        for spread in (-2, 2):
            rows += earning("new", number, 100, 0.3, margin=margin + spread)
            rows += earning("old", number, 100, 0.2, margin=10 + spread)
    assert said in answers(rows, "--estimate-oracle", "--control=old", "--metric", "margin", "up")


def test_a_lead_is_dated_once_the_control_has_stopped_and_any_policy_may_do_harm(answers):
    rows = []
    for number in range(8):
        rows += earning("best", number, 200, 0.3, margin=10)
        rows += earning("cheap", number, 200, 0.25, margin=8)
        rows += earning("old", number, 200 * (number < 4), 0.2, margin=10)
    found = answers(rows, "--estimate-oracle", "--control=old", "--metric", "margin", "up")
    assert "are better than the control. That was before the control stopped." in found
    assert "If that still holds, on its own traffic, it wins about" in found
    assert "hurt? Against ‘old’, ‘cheap’ clearly lowers ‘margin’ by 20.0%." in found


@pytest.mark.parametrize(
    ("jp", "us", "said"),
    [
        (range(19, 21), 21, "loses about 210"),  # 0.6 × (50 − 150) / 2 × 7, on the usual traffic
        (range(16, 21), 21, "loses about 210"),
        (range(19, 21), 19, "loses about 630"),  # one version of an app follows another
        (range(15, 19), 21, "wins about 210"),  # a campaign
    ],
)
def test_a_new_segment_counts_in_full_for_as_long_as_it_runs(answers, jp, us, said):
    rows = serving("new", "us", 0, range(us)) + serving("old", "us", 50, range(us))
    rows += serving("new", "jp", 200, jp) + serving("old", "jp", 50, jp)
    found = answers(rows, "--control=old")
    assert f"it serves today, it {said} in reward a week" in found
    assert ("‘new’ loses to ‘old’ in ‘jp’" in found) == ("loses" in said)


def test_a_lead_that_only_mu_can_show_does_not_pass_over_the_metrics(answers):
    rows = plays("new", {("A", "a1"): 100}, days=range(0, 8, 2), margin=8)
    rows += plays("old", {("A", "a2"): 100}, days=range(1, 8, 2), margin=10)
    found = answers(rows, "--control=old", "--metric", "margin", "up")
    assert "more than the control." in found
    assert "Is any other metric hurt? The log cannot tell for ‘new’. The two never met" in found
