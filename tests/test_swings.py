"""Leads and trends that a policy's good and bad days could make."""

import pytest

from tests.report.scenarios import answers_on, at_hour, in_segment, mistakes, plays
from tests.support import write_parquet


@pytest.mark.parametrize(("usual", "swings"), [(55, True), (75, False)])
@pytest.mark.parametrize("window", ["1d", "6h"])
def test_a_loss_that_good_and_bad_days_could_make_is_not_rolled_back(
    scan, tmp_path, usual, swings, window
):
    """Neighbours differ by 40 mistakes, so 16 days have an error of 40 / √2 / 4 = 7."""
    wrong = {at: usual + 20 * (-1) ** at for at in range(16)}
    rows = in_segment("us", 2, wrong) + in_segment("jp", 2, wrong)
    log = write_parquet(tmp_path / "l.parquet", at_hour(3, rows) + at_hour(15, rows))
    found = scan(log, "--window", window, "--control=old").answers
    assert "less than the control." in found
    assert ("But that has swung so much over the log that it may not last." in found) == swings
    assert [text in found for text in ("Roll", "it loses about", "hurt?")] == [not swings] * 3


def test_no_traffic_is_moved_to_a_winner_whose_lead_swings(scan, tmp_path):
    rows = in_segment("us", 8, {at: 45 + 20 * (-1) ** at for at in range(16)})
    found = scan(write_parquet(tmp_path / "l.parquet", rows), "--window=1d").answers
    assert "‘new’ earns 2.1% more than ‘old’. But the lead has swung" in found  # 0.015 / 0.7
    assert "the traffic of" not in found


@pytest.mark.parametrize(("rise", "said"), [(10, "No settled change"), (60, "is getting worse")])
def test_a_trend_must_be_more_than_good_and_bad_days_could_make(scan, tmp_path, rise, said):
    """Neighbours differ by 30 mistakes, so two quarters of four days differ by 30 / 2 = 15."""
    wrong = {at: 20 + 15 * (-1) ** at + rise * (at >= 12) for at in range(16)}
    rows = [row for at in range(16) for row in plays("new", mistakes(0, wrong[at]), days=[at])]
    found = scan(write_parquet(tmp_path / "l.parquet", rows * 10), "--window=1d")
    assert found.rows("FROM trends WHERE segment IS NULL")[0]["trend"] == "worsening"
    assert said in found.answers


def test_a_split_that_moves_between_contexts_is_no_swing(scan, tmp_path):
    """Both always err in half of B. `new` also errs in a tenth of A, which costs 0.03 a round."""
    rows = []
    for at in range(14):
        for policy, wrong, in_a in (("new", 1, (20, 80)[at % 2]), ("old", 0, (80, 20)[at % 2])):
            counts = {("A", "a2"): wrong * in_a, ("A", "a1"): (10 - wrong) * in_a}
            counts |= dict.fromkeys([("B", "a1"), ("B", "a2")], 5 * (100 - in_a))
            rows += plays(policy, counts, days=[at])
    assert "Roll ‘new’ back" in answers_on(scan, tmp_path, rows)


def test_a_loss_on_every_day_is_no_swing(scan, tmp_path):
    wrong = dict(enumerate([53, 100, 55, 53, 70, 52]))
    assert "Roll ‘new’ back" in answers_on(scan, tmp_path, in_segment("us", 20, wrong, days=6))
