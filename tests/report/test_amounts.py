"""Amounts and waiting times go by today's traffic, and not by the log's average."""

from datetime import timedelta

import pytest
from pytest import approx

from regretlab.report.amounts import Traffic
from tests.support import day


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
        ([1000] * 21 + [2000] * 14, {}, 2000),
        ([1000] * 4 + [400, *[0] * 9] + [1000] * 3, {"incidents": [(4.4, 14)]}, 1000),
        (([1200] * 5 + [500] * 2) * 2 + [1200], {}, 1000),
    ],
)
def test_the_usual_day_ignores_cut_windows_incidents_and_one_odd_week(totals, options, expected):
    found = traffic([0.5] * len(totals), totals, **options)
    assert (found.knows_a_week, found.a_day(None)) == (True, approx(expected))


def test_under_seven_whole_days_make_no_week():
    assert not traffic([0.5] * 7, [1000] * 6 + [500]).knows_a_week


def test_a_test_that_was_ramped_up_tells_as_much_again_sooner():
    """A day at the share s tells s × (1 − s)."""
    found = traffic([0] * 5 + [0.1] * 10 + [0.5] * 2)
    assert found.days_like_so_far(["new", "old"]) == approx((10 * 0.09 + 2 * 0.25) / 0.25)
    assert found.days_like_so_far(["new"]) == approx((10 * 0.1 + 2 * 0.5) / 0.5)
    assert traffic([0] * 5 + [1] * 5).days_like_so_far(["new", "old"]) is None
