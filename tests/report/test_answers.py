"""The first screen, on logs whose answers follow from the worked example's gaps of 0.6."""

import numpy as np
import pytest

from regretlab.report.answers import least_regret
from regretlab.report.contest import Contest
from tests.report.scenarios import first_screen, plays, section, source, text
from tests.support import MU, day, outside_data, write_mu, write_parquet

GOOD = {("A", "a1"): 100, ("B", "a2"): 90, ("B", "a1"): 10}  # 10 × 0.6 / 200 = 0.03 a round
POOR = {("A", "a1"): 100, ("B", "a2"): 50, ("B", "a1"): 50}  # 50 × 0.6 / 200 = 0.15 a round


@pytest.fixture
def report(run, tmp_path):
    return lambda rows, *options: run(write_parquet(tmp_path / "log.parquet", rows), *options)


def versions(path, *starts):
    rows = [
        {"context": context, "action": action, "mu": mu, "valid_from": start}
        for start in starts
        for (context, action), mu in MU.items()
    ]
    return write_parquet(path, rows)


def test_the_demo_exposes_the_policy_that_only_looks_good(demo):
    screen = first_screen(demo)
    assert "‘thompson’ loses least and ‘loyalty_pilot’ most." in screen
    assert "‘loyalty_pilot’ met a mismatched context mix" in screen
    assert "‘loyalty_pilot’ looks better than ‘ucb’ on raw regret and on reward" in screen
    assert "Comparator oracle Horizon 420,000 rounds in all Reward bounds [0, 1]" in screen
    assert "passed, with a warning from context_mix" in screen


@pytest.mark.parametrize("name", ["policies", "time", "differences", "segments", "gaps", "fit"])
def test_figures_of_two_policies_never_stand_without_the_verdict(demo, name):
    assert "mismatched" in text(section(demo, name))


def test_a_fair_comparison_names_the_winner_and_the_action_to_play(report):
    screen = first_screen(report(plays("z_good", GOOD) + plays("a_poor", POOR)))
    assert "‘z_good’ loses least." in screen
    assert "loses 0.120 a round less than ‘a_poor’" in screen
    assert "Logged rewards, which need no μ, agree." in screen
    assert "Yes: the policies met matching context mixes." in screen
    assert "Context ‘B’ costs most. Play ‘a2’ there." in screen
    assert "100% of all regret, in 50% of the rounds" in screen
    assert "Playing ‘a1’ cost 100% of that, mostly under ‘a_poor’." in screen
    assert "The log cannot tell." in screen  # one window has no trend


def test_the_same_play_in_easier_contexts_is_not_a_win(report):
    easy = {("A", "a1"): 300, ("B", "a1"): 100}
    hard = {("A", "a1"): 100, ("B", "a1"): 300}
    screen = first_screen(report(plays("easy", easy) + plays("hard", hard)))
    assert "No policy is clearly best." in screen
    assert "cannot be told apart" in screen
    assert "‘easy’ and ‘hard’ met mismatched context mixes" in screen


def test_a_tie_for_first_names_no_winner_but_names_the_last(report):
    screen = first_screen(report(plays("a", GOOD) + plays("b", GOOD) + plays("c", POOR)))
    assert "No policy is clearly best. ‘a’ and ‘b’ cannot be told apart" in screen
    assert "‘c’ loses most." in screen


def test_a_few_rounds_each_names_no_winner_and_gets_a_quiet_mark(report):
    rows = plays("a", {("A", "a1"): 1, ("B", "a2"): 2}) + plays("b", {("A", "a2"): 1})
    job = report(rows + plays("b", {("B", "a2"): 1}))
    assert "No policy is clearly best." in first_screen(job)
    assert "There are too few rounds to tell." in first_screen(job)
    assert '<span class="mark quiet">undetermined' in section(job, "policies")
    assert 'class="answer flag"' not in source(job)


def test_policies_with_nothing_in_common_are_not_ranked(report):
    job = report(plays("a", {("A", "a1"): 200}) + plays("b", {("B", "a1"): 200}))
    assert "No policy is clearly best." in first_screen(job)
    assert "cannot be compared" in first_screen(job)
    assert "adjusted n/a" in text(section(job, "differences"))
    assert "met 50% of it" in text(section(job, "policies"))


@pytest.mark.parametrize(
    ("elsewhere", "expected"),
    [(50, "‘good’ loses least, in shared contexts."), (800, "share contexts in only 20%")],
)
def test_partial_overlap_limits_the_claim(report, elsewhere, expected):
    rows = plays("good", GOOD) + plays("poor", POOR | {("C", "a1"): elsewhere})
    assert expected in first_screen(report(rows))


def test_policies_under_different_mu_versions_are_not_ranked(report, tmp_path):
    mu = versions(tmp_path / "mu.parquet", day(0), day(1))
    rows = plays("old", POOR, days=[0]) + plays("new", GOOD, days=[1])
    screen = first_screen(report(rows, "--oracle", mu))
    assert "No policy is clearly best." in screen
    assert "No: μ changed between the policies." in screen
    assert "The periods do not overlap" in screen


def test_rewards_that_contradict_the_ranking_reach_the_headline(report):
    opposite = {pair: 1 - mu for pair, mu in MU.items()}
    screen = first_screen(report(plays("good", GOOD, opposite) + plays("poor", POOR, opposite)))
    assert "By μ, ‘good’ loses least, but logged rewards disagree." in screen
    assert "logged rewards contradict the μ table" in screen


def test_trends_and_a_late_leader(report):
    rows = plays("learns", POOR, days=range(3)) + plays("learns", GOOD, days=[3])
    rows += plays("forgets", GOOD, days=range(3)) + plays("forgets", POOR, days=[3])
    screen = first_screen(report(rows, "--window", "1d"))
    assert "‘forgets’ loses least." in screen
    assert "In the last quarter of the windows, ‘learns’ loses least." in screen
    assert "‘learns’ is still improving. ‘forgets’ is getting worse." in screen
    assert "under ‘learns’ fell by 0.120" in screen


def test_one_trend_among_many_policies_is_no_headline(report):
    rows = [row for n in range(11) for row in plays(f"p{n}", POOR, days=range(4))]
    rows += plays("learns", POOR, days=range(3)) + plays("learns", GOOD, days=[3])
    screen = first_screen(report(rows, "--window", "1d"))
    assert "No clear change of late. A trend shows in 1 of 12 policies" in screen


def test_no_regret_at_all(report):
    best = {("A", "a1"): 5, ("C", "a1"): 5, ("C", "a2"): 5}
    screen = first_screen(report(plays("a", best) + plays("b", best)))
    assert "No policy lost anything." in screen
    assert "Nowhere: every round played a best action." in screen


def test_one_round_with_no_context_policy_or_time(report, tmp_path):
    mu = write_parquet(tmp_path / "mu.parquet", {"action": ["x", "y", "z"], "mu": [0.2, 0.7, 0.7]})
    job = report({"action": ["x"], "reward": [1.0]}, "--oracle", mu)
    assert "The policy loses 0.500 a round." in first_screen(job)
    assert "Play ‘y’ or ‘z’." in first_screen(job)
    assert "fair" not in first_screen(job)
    assert "in file order" in text(section(job, "time"))


def test_advice_follows_the_last_mu_version_that_scored_a_round(report, tmp_path):
    tables = {0: (0.8, 0.2), 1: (0.4, 0.5), 9: (0.9, 0.1)}  # day 9 is after the log
    mu = [
        {"context": "A", "action": action, "mu": value, "valid_from": day(number)}
        for number, values in tables.items()
        for action, value in zip(("a1", "a2"), values, strict=True)
    ]
    rows = plays("p", {("A", "a2"): 3}, days=[0, 1])
    job = report(rows, "--oracle", write_parquet(tmp_path / "mu.parquet", mu))
    assert "Play ‘a2’. It arose under an earlier μ version." in first_screen(job)


def clicks(policy, counts, mu, seed):
    rng = np.random.default_rng(seed)
    rows = plays(policy, counts, mu)
    return [row | {"reward": float(rng.random() < row["reward"])} for row in rows]


def test_an_identified_estimate_stands_beside_its_floor_and_the_shortcut(report):
    good, poor = ({pair: 20 * n for pair, n in counts.items()} for counts in (GOOD, POOR))
    job = report(clicks("good", good, MU, 1) + clicks("poor", poor, MU, 2), "--estimate-oracle")
    assert "‘good’ loses least." in first_screen(job)
    assert "The estimate favours ‘a2’" in first_screen(job)
    assert "Comparator estimated_oracle" in first_screen(job)
    table = text(section(job, "policies"))
    assert "Noise floor" in table
    assert "max_empirical_mean, gives" in table
    assert "Biased upward" in table


def test_equal_actions_get_no_headline(report):
    flat = {(f"c{c}", f"a{a}"): 0.05 for c in range(40) for a in range(10)}
    counts = dict.fromkeys(flat, 2)
    job = report(clicks("a", counts, flat, 1) + clicks("b", counts, flat, 2), "--estimate-oracle")
    assert "Regret is not distinguishable from noise." in first_screen(job)
    assert "loses least" not in text(source(job))
    assert 'id="gaps"' not in source(job)


def test_open_bandit_with_its_full_context_identifies_nothing(run):
    features = [f"--context=user_feature_{n}" for n in range(4)]
    job = run(
        outside_data("open-bandit/parquet"),
        *("--estimate-oracle", "--action=item_id", "--reward=click", "--context=position"),
        *features,
    )
    assert "Regret is not distinguishable from noise." in first_screen(job)


def test_a_changed_reward_under_one_mu_qualifies_the_headline(report, tmp_path):
    fallen = {pair: mu / 2 for pair, mu in MU.items()}
    rows = plays("p", POOR, days=range(6)) + plays("p", POOR, fallen, days=range(6, 12))
    mu = write_mu(tmp_path / "mu.parquet")
    job = report(rows, "--oracle", mu, "--warn", "stationarity", "--window", "1d")
    assert "Take care" in first_screen(job)
    assert 'class="change period" style="left:50.0%' in section(job, "time")
    assert "P2 , from 8 Mar 2026" in text(section(job, "time"))


def contest(differences, noise_floor=None):
    """Policies of 100 rounds each, with the given adjusted differences, each ± 0.01."""
    row = {"rounds": 100, "regret": 30, "pooled_avg_regret": 0.3, "identified": True}
    names = sorted({name for sides in differences for name in sides})
    policies = [row | {"policy": name, "noise_floor": noise_floor} for name in names]
    pairs = [
        {"a": a, "b": b, "overlap": 1, "different_mu": False, "adjusted_diff": value}
        | {"adjusted_low": value - 0.01, "adjusted_high": value + 0.01}
        for (a, b), value in differences.items()
    ]
    return Contest(policies, pairs, 1)


def test_wins_that_go_in_a_circle_name_no_winner():
    circle = contest({"ab": -0.1, "bc": -0.1, "ac": 0.1})
    assert least_regret(circle, circle).lead == "No policy is clearly best."


def test_a_difference_must_clear_the_noise_floor():
    assert contest({"ab": -0.1}, noise_floor=8).winner == "a"  # 0.09 against 0.08 a round
    assert contest({"ab": -0.1}, noise_floor=10).winner is None
