"""The headline where there is no μ table, and a gain is proven from propensities instead."""

import csv
import re
from urllib.parse import unquote

import duckdb
import numpy as np
from pytest import approx

from regretlab.report.side_effects import harms, risks
from tests.report.scenarios import first_screen, section, source, text
from tests.support import simulate, write_parquet


def played_at_random(run, tmp_path, mu):
    log = simulate(14, 1000, mu=mu)
    log |= {"propensity": np.full(14_000, 0.5), "click": log.pop("reward")}
    del log["policy"]
    return run(write_parquet(tmp_path / "log.parquet", log), "--estimate-oracle", "--reward=click")


def test_a_proven_gain_leads_with_its_low_end_and_the_changes_that_win_it(run, tmp_path):
    """Random play earns 0.5. The best actions add 0.3 in A and 0.1 in B: 0.2 a round, or 40%."""
    mu = {("A", "a1"): 0.8, ("A", "a2"): 0.2, ("B", "a1"): 0.4, ("B", "a2"): 0.6}
    result = played_at_random(run, tmp_path, mu)
    screen = first_screen(result)
    pattern = r"At least (\d+)% more is within reach of the policy\. That is about ([\d,]+) clicks"
    share, weekly = (float(one.replace(",", "")) for one in re.search(pattern, screen).groups())
    (row,) = result.rows("FROM headroom_by_policy")
    assert 30 < share < 42
    assert share == round(100 * row["gain_low"] / row["logged_value"])
    assert weekly == approx(7_000 * row["gain_low"], abs=50)
    assert "Deploy the learned rules." in screen
    assert "The rule that wins most puts ‘a1’ first in ‘A’." in screen
    changes = section(result, "change")
    assert "play the first action that is on offer" in text(changes)
    assert re.search("context = 'A' a1 › a2 .* context = 'B' a2 › a1", text(changes))

    download = tmp_path / "rules.csv"
    download.write_text(unquote(re.search('href="data:[^,]*,(.*?)"', changes)[1]))
    columns = "position, context, rule, rank, action, held_out_from::TIMESTAMP AS start"
    stored = result.rows(f"SELECT {columns} FROM suggested_policy")
    assert duckdb.sql(f"SELECT {columns} FROM '{download}'").to_arrow_table().to_pylist() == stored


def test_rules_that_gain_overall_are_not_advised_where_they_lose(run, tmp_path):
    """a1 pays 0.8 and a2 pays 0.2, but in a fifth of the rounds it is the other way round."""
    rng, rounds = np.random.default_rng(0), 10_000
    is_odd, is_first = rng.random((2, rounds)) < [[0.2], [0.5]]
    log = {
        "t": np.arange(rounds),
        "segment": np.where(is_odd, "odd", "usual"),
        "action": np.where(is_first, "a1", "a2"),
        "propensity": np.full(rounds, 0.5),
        "reward": 1.0 * (rng.random(rounds) < np.where(is_odd != is_first, 0.8, 0.2)),
    }
    result = run(write_parquet(tmp_path / "log.parquet", log), "--estimate-oracle")
    assert "Deploy the learned rules except in ‘odd’, where they lose." in first_screen(result)
    download = unquote(re.search('href="data:[^,]*,(.*?)"', section(result, "change"))[1])
    assert {row["except_in"] for row in csv.DictReader(download.splitlines())} == {"odd"}


def test_a_harm_that_is_likely_but_unclear_is_mentioned():
    effect = {"metric": "margin", "kind": "candidate", "good": "up", "harmed": False, "level": 2}
    effect |= {"diff": -0.9, "diff_low": -1.5, "diff_high": 0.9}
    assert risks([effect]) == "may lower ‘margin’ by up to 75%"
    assert risks([effect | {"good": "down"}]) == risks([effect | {"level": 200}]) == ""


def test_a_harm_among_many_policies_must_be_clearer():
    """It is 2.45 standard errors. Three tests ask for 2.39, and four for 2.50."""
    effect = {"metric": "margin", "kind": "policy", "harmed": True, "level": 9}
    effect |= {"diff": -1, "diff_low": -1.8, "diff_high": -0.2}
    assert [harms([effect], tests) for tests in (3, 4)] == ["lowers ‘margin’ by 10%", ""]


def test_where_no_gain_is_proven_nothing_is_advised(run, tmp_path):
    result = played_at_random(run, tmp_path, {(c, a): 0.5 for c in "AB" for a in ("a1", "a2")})
    screen = first_screen(result)
    assert result.value("SELECT reason FROM headroom_by_policy") in text(source(result))
    assert "At least" not in screen
    assert "What should change? Nothing yet" in screen
