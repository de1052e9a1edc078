"""The first screen, on logs whose answers follow from the worked example's gaps of 0.6."""

import re

import pytest

from regretlab.report.leads import Interval, Lead
from regretlab.report.phrasing import signed_percents
from regretlab.report.ranking import Ranking
from tests.report.scenarios import clicks, first_screen, plays, section, source, text
from tests.support import MU, day, job, outside_data, write_mu, write_parquet

GOOD = {("A", "a1"): 100, ("B", "a2"): 90, ("B", "a1"): 10}  # 10 × 0.6 / 200 = 0.03 a round
POOR = {("A", "a1"): 100, ("B", "a2"): 50, ("B", "a1"): 50}  # 50 × 0.6 / 200 = 0.15 a round


@pytest.fixture
def report(run, tmp_path):
    return lambda rows, *options: run(write_parquet(tmp_path / "log.parquet", rows), *options)


@pytest.fixture
def answers(scan, tmp_path):
    return lambda rows, *more: scan(write_parquet(tmp_path / "log.parquet", rows), *more).answers


def versions(path, *starts):
    rows = [
        {"context": context, "action": action, "mu": mu, "valid_from": start}
        for start in starts
        for (context, action), mu in MU.items()
    ]
    return write_parquet(path, rows)


def test_the_demo_exposes_the_policy_that_only_looks_good(demo):
    screen = first_screen(demo)
    assert "‘thompson’ is best, and ‘loyalty_pilot’ worst." in screen
    assert "Not on raw figures: ‘loyalty_pilot’ met different traffic." in screen
    assert (
        "‘loyalty_pilot’ looks better than ‘thompson’, earning 0.570 a round to its 0.376" in screen
    )
    assert "best action, by your table of expected rewards. Rewards lie in [0, 1]." in screen
    assert "loyalty_pilot 84,000 0.570 different traffic" in screen
    assert "worse not comparable" in screen  # its low regret comes of its easy contexts
    assert "1 warned" in text(source(demo))


@pytest.mark.parametrize(
    ("name", "caveat"),
    [
        *((name, "different traffic") for name in ("explore", "regrets")),
        *((name, "mismatched") for name in ("comparisons", "segments")),
        ("appendix", "on each policy’s own traffic, unless they are called a lift"),
    ],
)
def test_figures_of_two_policies_never_stand_without_the_verdict(demo, name, caveat):
    assert caveat in text(section(demo, name))


@pytest.mark.parametrize("name", ["demo", "shop_demo"])
def test_the_open_part_has_no_jargon_and_repeats_no_sentence(request, name):
    shown = text(source(request.getfixturevalue(name)).partition('<section id="appendix"')[0])
    assert not re.search("ropensit|effective sample|max_empirical|distance|μ", shown)
    said = re.findall(r"[A-Z][^.]{30,}\.(?= |$)", shown)
    assert len(set(said)) == len(said) > 10


def test_a_fair_comparison_names_the_winner_and_the_action_to_play(answers):
    screen = answers(plays("z_good", GOOD) + plays("a_poor", POOR))
    # Rewards are 0.82 and 0.70 a round, and 0.12 / 0.70 = 17%.
    assert "‘z_good’ earns 17% more than ‘a_poor’." in screen
    assert "would win about 24 in reward over this log" in screen  # 0.12 × 200
    assert "This goes by your expected rewards. Logged rewards agree" in screen
    assert "About 36 in reward over this log." in screen  # 60 × 0.6
    assert "Yes: the policies met similar traffic." in screen
    assert "In ‘B’, play ‘a2’." in screen
    assert "100% of all regret, in 50% of the rounds" in screen
    assert "The costliest choice is ‘a1’, mostly under ‘a_poor’." in screen
    assert "The log cannot tell." in screen  # one window has no trend


def test_the_same_play_in_easier_contexts_is_not_a_win(answers):
    easy = {("A", "a1"): 300, ("B", "a1"): 100}
    hard = {("A", "a1"): 100, ("B", "a1"): 300}
    screen = answers(plays("easy", easy) + plays("hard", hard))
    assert "No policy is clearly best." in screen
    assert "cannot be told apart" in screen
    assert "‘easy’ and ‘hard’ met different traffic" in screen


def test_a_tie_for_first_names_no_winner_but_names_the_last(answers):
    screen = answers(plays("a", GOOD) + plays("b", GOOD) + plays("c", POOR))
    assert "clearly best, but ‘c’ is worst. ‘a’ and ‘b’ cannot be told apart" in screen


def test_a_few_rounds_each_names_no_winner_and_gets_a_quiet_mark(report):
    rows = plays("a", {("A", "a1"): 1, ("B", "a2"): 2}) + plays("b", {("A", "a2"): 1})
    result = report(rows + plays("b", {("B", "a2"): 1}))
    assert "No policy is clearly best." in first_screen(result)
    assert "There are too few rounds to tell." in first_screen(result)
    assert '<span class="mark quiet">traffic may differ' in source(result).partition("</header>")[0]
    assert 'class="answer flag"' not in source(result)


def test_policies_with_nothing_in_common_are_not_ranked(report):
    result = report(plays("a", {("A", "a1"): 200}) + plays("b", {("B", "a1"): 200}))
    assert "No policy is clearly best." in first_screen(result)
    assert "cannot be compared" in first_screen(result)
    assert "different traffic n/a not comparable" in first_screen(result)
    assert "n/a n/a" in text(section(result, "explore"))
    assert "met 50% of it" in text(section(result, "mu"))


@pytest.mark.parametrize(
    ("elsewhere", "expected"),
    [(50, "more than ‘poor’, in shared contexts."), (800, "share contexts in only 20%")],
)
def test_partial_overlap_limits_the_claim(answers, elsewhere, expected):
    rows = plays("good", GOOD) + plays("poor", POOR | {("C", "a1"): elsewhere})
    assert expected in answers(rows)


def test_policies_under_different_mu_versions_are_not_ranked(answers, tmp_path):
    mu = versions(tmp_path / "mu.parquet", day(0), day(1))
    rows = plays("old", POOR, days=[0]) + plays("new", GOOD, days=[1])
    screen = answers(rows, "--oracle", mu)
    assert "No policy is clearly best." in screen
    assert "No: the expected rewards changed between the policies." in screen
    assert "never ran side by side, and nothing bridges them" in screen


def test_rewards_that_contradict_the_ranking_reach_the_headline(report):
    opposite = {pair: 1 - mu for pair, mu in MU.items()}
    result = report(plays("good", GOOD, opposite) + plays("poor", POOR, opposite))
    screen = first_screen(result)
    assert re.search("better\\? ‘poor’ earns .* more than ‘good’", screen)
    assert "Expected rewards favour ‘good’, but go by these logged ones." in screen
    assert "ogged rewards contradict the μ table" in text(section(result, "checks"))


def test_trends_and_a_late_leader(answers):
    rows = plays("learns", POOR, days=range(3)) + plays("learns", GOOD, days=[3])
    rows += plays("forgets", GOOD, days=range(3)) + plays("forgets", POOR, days=[3])
    screen = answers(rows, "--window", "1d")
    assert re.search("better\\? ‘forgets’ earns .* Of late the lead has turned into a loss", screen)
    assert "From 5 Mar 2026 on it is 15% less" in screen  # 0.70 / 0.82
    assert "Giving it the traffic" not in screen
    assert "‘forgets’ is getting worse. ‘learns’ is still improving." in screen
    assert "the regret of ‘forgets’ rose by 15% of its reward" in screen  # 0.12 / 0.79


def test_a_trend_that_many_policies_could_show_by_chance_is_no_headline(answers):
    # 28 mistakes in place of 50, in 100 rounds of B, is 3.2 standard errors.
    better = POOR | {("B", "a2"): 72, ("B", "a1"): 28}
    rows = [row for n in range(11) for row in plays(f"p{n}", POOR, days=range(4))]
    rows += plays("learns", POOR, days=range(3)) + plays("learns", better, days=[3])
    screen = answers(rows, "--window", "1d")
    assert "No settled change of late." in screen
    assert "the regret of ‘learns’ fell by 9.2% of its reward" in screen  # 0.066 / 0.7165
    assert "but that is not settled" in screen


def test_no_regret_at_all(answers):
    best = {("A", "a1"): 5, ("C", "a1"): 5, ("C", "a2"): 5}
    screen = answers(plays("a", best) + plays("b", best))
    assert "No policy lost anything." in screen
    assert "Nothing: there is no regret." in screen


def test_one_round_with_no_context_policy_or_time(report, tmp_path):
    mu = write_parquet(tmp_path / "mu.parquet", {"action": ["x", "y", "z"], "mu": [0.2, 0.7, 0.7]})
    result = report({"action": ["x"], "reward": [1.0]}, "--oracle", mu)
    assert "the regret of the policy: 50% on top of what was earned" in first_screen(result)
    assert "Play ‘y’ or ‘z’." in first_screen(result)
    assert "fair" not in first_screen(result)
    assert re.search("This run had no context.*regretlab init", first_screen(result))
    assert "in file order" in text(section(result, "explore"))


def test_advice_follows_the_last_mu_version_that_scored_a_round(answers, tmp_path):
    tables = {0: (0.8, 0.2), 1: (0.4, 0.5), 9: (0.9, 0.1)}  # day 9 is after the log
    mu = [
        {"context": "A", "action": action, "mu": value, "valid_from": day(number)}
        for number, values in tables.items()
        for action, value in zip(("a1", "a2"), values, strict=True)
    ]
    rows = plays("p", {("A", "a2"): 3}, days=[0, 1])
    screen = answers(rows, "--oracle", write_parquet(tmp_path / "mu.parquet", mu))
    assert "Play ‘a2’. The regret arose under earlier expected rewards." in screen


def test_an_identified_estimate_stands_beside_its_floor_and_the_shortcut(report):
    good, poor = ({pair: 20 * n for pair, n in counts.items()} for counts in (GOOD, POOR))
    result = report(clicks("good", good, MU, 1) + clicks("poor", poor, MU, 2), "--estimate-oracle")
    assert re.search(r"‘good’ earns \d+% more than ‘poor’", first_screen(result))
    assert "In ‘B’, try ‘a2’." in first_screen(result)
    assert "This is an estimate and no proof" in first_screen(result)
    assert "understate" not in source(result)
    assert "by expected rewards estimated from the log" in first_screen(result)
    table = text(section(result, "regrets"))
    assert "Noise floor" in table
    assert "max_empirical_mean, takes each context’s best observed mean" in table
    assert "biased upward" in table


def test_equal_actions_get_no_headline(report):
    flat = {(f"c{c}", f"a{a}"): 0.05 for c in range(40) for a in range(10)}
    counts = dict.fromkeys(flat, 2)
    result = report(
        clicks("a", counts, flat, 1) + clicks("b", counts, flat, 2), "--estimate-oracle"
    )
    assert "Regret is not distinguishable from noise." in first_screen(result)
    assert "No policy is clearly best." in first_screen(result)
    assert "Nothing yet: no change is proven to gain." in first_screen(result)
    assert 'id="costs"' not in source(result)


def test_open_bandit_with_its_full_context_identifies_nothing(scan):
    features = [f"--context=user_feature_{n}" for n in range(4)]
    result = scan(
        outside_data("open-bandit/parquet"),
        *("--estimate-oracle", "--action=item_id", "--reward=click", "--context=position"),
        *features,
    )
    assert "Regret is not distinguishable from noise." in result.answers


def test_a_changed_reward_under_one_mu_qualifies_the_headline(report, tmp_path):
    fallen = {pair: mu / 2 for pair, mu in MU.items()}
    rows = plays("p", POOR, days=range(6)) + plays("p", POOR, fallen, days=range(6, 12))
    mu = write_mu(tmp_path / "mu.parquet")
    result = report(rows, "--oracle", mu, "--warn", "stationarity", "--window", "1d")
    assert "Did anything go wrong?" in first_screen(result)
    assert ">P2</text>" in section(result, "explore")
    assert "P2, from 8 Mar 2026" in text(section(result, "time"))


def test_an_estimated_mu_still_puts_the_easy_mix_last_and_names_the_trap(demo, tmp_path):
    logs = demo.folder.parents[1] / "logs"
    screen = first_screen(job("run", logs, "--estimate-oracle", "--out", tmp_path))
    assert re.findall(r"(\w+) 84,000", screen)[-1] == "loyalty_pilot"
    assert re.search("‘loyalty_pilot’ looks better than .* only because it met easier", screen)
    assert "μ" not in screen
    # greedy loses most but never explores, so the proven gain is another policy's.
    assert re.search("cannot measure this for [^.]*‘greedy’", screen)
    # By luck ucb's rewards edge ahead at the end, though its true regret is the higher.
    assert "‘ucb’ is best" not in screen


def test_one_question_gets_one_number(demo):
    screen, changes = first_screen(demo), text(section(demo, "change"))
    lift, interval = re.search(
        r"earn (\S+) more than ‘ucb’ \(95% interval (.*?)\)", screen
    ).groups()
    assert f"thompson 84,000 0.376 +{lift} {interval} better" in screen
    assert f"+{lift} {interval}" in text(section(demo, "explore"))
    context, action = re.search(r"change\? In ‘(\w+)’, play ‘(\w+)’", screen).groups()
    assert f"Share of regret {context} {action} " in changes
    amounts = re.search(r"About ([\d,]+) in reward a week.*? At least ([\d,]+) in reward a", screen)
    regret, proven = (int(one.replace(",", "")) for one in amounts.groups())
    assert 0 < proven < regret == round(sum(demo.regret.values()) / 4, -2)  # four weeks


def test_a_row_whose_two_lifts_name_opposite_winners_says_which_to_believe(demo):
    tables = re.findall('<table class="differences.*?</table>', source(demo), re.DOTALL)
    rows = [row for table in tables for row in table.split("<tr")[2:]]
    lifts = [[*map(float, re.findall('data-exact="(.*?)"', row))] for row in rows]
    opposed = [len(both) == 2 and both[0] * both[1] < 0 for both in lifts]
    assert [bool(re.search("just noise|disagrees", row)) for row in rows] == opposed
    assert any(opposed)


def test_open_bandit_opens_with_its_clicks(run):
    options = ("--estimate-oracle", "--action=item_id", "--reward=click", "--context=position")
    screen = first_screen(run(outside_data("open-bandit/parquet"), *options))
    assert "better? ‘bts’ is ahead so far." in screen
    assert "That is not settled" in screen
    assert re.search("bts 10,000 0.00690 69 clicks .* random 10,000 0.00460 46 clicks", screen)
    assert re.search(r"If the lead holds, it takes about \d+ more days", screen)


def test_wins_that_go_in_a_circle_name_no_winner():
    comparisons = [
        {"a": a, "b": b, "overlap": 1, "different_mu": False, "reward_diff": value}
        | {"reward_low": value - 0.01, "reward_high": value + 0.01}
        for (a, b), value in {"ab": 0.1, "bc": 0.1, "ac": -0.1}.items()
    ]
    policies = {name: {"avg_reward": 0.5} for name in "abc"}
    assert Ranking(policies, comparisons, by_mu=False).winner is None
    assert Ranking(policies, comparisons[:1], by_mu=False).winner == "a"


def test_tied_policies_are_ordered_by_the_lead_between_them():
    """b is further ahead of c, but a is ahead of b."""
    comparisons = [
        {"a": a, "b": b, "overlap": 1, "different_mu": False, "reward_diff": value}
        | {"reward_low": value - 0.01, "reward_high": value + 0.01}
        for (a, b), value in {"ab": 0.001, "ac": 0.1, "bc": 0.2}.items()
    ]
    policies = {name: {"avg_reward": 0.5} for name in "abc"}
    assert Ranking(policies, comparisons, by_mu=False).order == ["a", "b", "c"]


def test_a_narrow_interval_gets_the_digits_to_show_it():
    assert signed_percents(0.114, 0.112, 0.117) == ["+11.4%", "+11.2%", "+11.7%"]
    assert signed_percents(0.114, -0.02, 0.25) == ["+11%", "-2%", "+25%"]


@pytest.mark.parametrize(("low", "high"), [(-1.13, 0.5), (0.2, 126.04)])
def test_a_lift_beyond_sense_is_given_a_round(low, high):
    lead = Lead.over(Interval(0.003, low / 100, high / 100), base=0.01)
    assert lead.signed == "+0.00300 a round"
    assert "%" not in lead.interval


def test_a_policy_that_loses_to_the_control_is_to_be_rolled_back(answers):
    screen = answers(plays("old", GOOD) + plays("new", POOR), "--control", "old")
    assert "‘new’ earns 15% less than the control." in screen  # 0.12 / 0.82
    assert "What should change? Roll ‘new’ back" in screen


def test_hidden_context_leaves_the_ranking_to_rewards_and_gives_no_advice_by_gaps(report):
    """Each action pays 0.9 to the users whom it suits and 0.1 to others, and `keen` knows whom."""
    both = {("A", "a1"): 600, ("A", "a2"): 200}
    rows = clicks("keen", both, dict.fromkeys(both, 0.9), 1)
    rows += clicks("blind", {("A", "a1"): 100, ("A", "a2"): 700}, dict.fromkeys(both, 0.5), 2)
    for options in (["--estimate-oracle"], []):
        result = report(rows, *options)
        screen = first_screen(result)
        assert re.search(r"‘keen’ earns \d+% more than ‘blind’", screen)
        assert "chose by something that the context leaves out" in screen
        assert "with --context or --feature" in screen
        assert "Regret cannot be measured from these contexts." in screen
        assert "noise" not in screen
        assert "What should change? Move the traffic of ‘blind’ to ‘keen’." in screen
        for hidden in ("egret a round", "costliest", 'id="change"'):
            assert hidden not in source(result)


def test_a_lone_policy_without_propensities_gets_the_assumption_in_its_headline(answers):
    assert "which this run could not test" in answers(plays("p", POOR))
