"""What the report says of offers, model scores, weights and late rewards."""

import re

from tests.report.scenarios import first_screen, plays, section, source, text
from tests.support import cli, day, write_mu, write_parquet

MU = {("A", "gold"): 0.9, ("A", "silver"): 0.6, ("A", "tin"): 0.1}


def played(action, rounds, days=(0,), **columns):
    return plays("p", {("A", action): rounds}, MU, days, **columns)


def report(run, tmp_path, rows, *options):
    mu = () if "--scores" in options else ("--oracle", write_mu(tmp_path / "mu.parquet", MU))
    return run(write_parquet(tmp_path / "log.parquet", rows), *mu, "--window=1d", *options)


def test_advice_names_an_action_that_was_on_offer_and_has_not_gone(run, tmp_path):
    """Passing over gold cost 50 × 0.8 = 40, but it has gone. Passing over silver cost 10."""
    rows = played("tin", 50, offer=["gold", "tin"])
    rows += played("tin", 20, [1], offer=["silver", "tin"])
    result = report(run, tmp_path, rows, "--available", "offer")
    screen = first_screen(result)
    assert "Play ‘silver’ in place of ‘tin’ when it is on offer." in screen
    assert "That choice cost 20% of all regret." in screen
    assert "tin gold has since gone 50 0.800 40.00" in text(section(result, "costs"))
    assert "The gap of each action" not in source(result)


def test_without_offers_an_action_that_vanished_is_not_advised(scan, tmp_path):
    rows = played("gold", 100, range(2)) + played("silver", 100, range(2, 4))
    screen = report(scan, tmp_path, rows).answers
    assert "First say which actions were on offer" in screen
    assert "‘gold’ stopped being played" in screen

    screen = report(scan, tmp_path, rows + played("tin", 5, range(4))).answers
    assert "Play ‘silver’." in screen


def test_scores_do_not_rank_the_policy_that_follows_them(tmp_path):
    """The model prefers tin. `follower` has no regret by it, and earns 0.1 to the other's 0.9."""
    scored = {"offer": ["gold", "tin"], "scores": [0.2, 0.3]}
    rows = plays("follower", {("A", "tin"): 200}, MU, **scored)
    rows += plays("rebel", {("A", "gold"): 200}, MU, **scored)
    log = write_parquet(tmp_path / "log.parquet", rows)
    printed = cli("run", log, "--available=offer", "--scores=scores", "--out", tmp_path).stdout
    assert "‘rebel’ earns 800% more than ‘follower’." in printed
    assert "if the logged scores are right" in printed
    assert re.search(r"rebel +200 +0.900 .*\nfollower +200 +0.100", printed)
    assert "What should change? Move the traffic of ‘follower’ to ‘rebel’." in printed
    page = (tmp_path / "latest" / "report.html").read_text(encoding="utf-8")
    assert "A policy judged by its own model’s scores will look good." in page
    assert cli("export", tmp_path, "--to", tmp_path / "report.pdf").exit_code == 0


def test_totals_count_the_rounds_that_rows_stand_for(run, tmp_path):
    rows = played("gold", 10, w=1.0) + played("tin", 10, w=9.0)
    result = report(run, tmp_path, rows, "--weight", "w")
    assert "About 72 in reward over this log." in first_screen(result)  # 90 × 0.8
    assert "Rounds Raw reward a round Regret a round p 100 0.180 0.720" in first_screen(result)
    assert re.search("Rows of the log .* p 100 0.180 20 72.00", text(section(result, "regrets")))
    assert "tin gold 90 0.800 72.00" in text(section(result, "costs"))


def test_every_reward_row_and_the_delays_are_shown(run, tmp_path):
    """98 rewards come after half an hour, 2 after 30 hours, and one for no round."""
    rounds = [{"id": n, "timestamp": day(0), "context": "A", "action": "gold"} for n in range(110)]
    rounds += [rounds[0] | {"id": 200 + n, "timestamp": day(3)} for n in range(7)]
    delays = dict.fromkeys(range(98), 0.5) | {98: 30, 99: 30, 999: 1}
    rewards = [{"id": n, "timestamp": day(0, hours)} for n, hours in delays.items()]
    options = ("--id=id", "--reward-window=1d", "--rewards")
    result = report(run, tmp_path, rounds, *options, write_parquet(tmp_path / "r.parquet", rewards))
    shown = text(section(result, "rewards"))
    assert "Of 101 reward rows, 98 counted; the rest were 2 late, 1 unmatched." in shown
    assert "A reward window of 36h would have caught 99%" in shown  # the next step after 30h
    assert "7 rows of the log may still get a reward" in shown
    assert 'data-exact="1h" data-values="0:0.98"' in section(result, "rewards")
