"""`regretlab demo --scenario shop`, against what follows from the simulated shop's own rules."""

import math
import re
from itertools import product
from statistics import NormalDist

import polars as pl
from pytest import approx

from regretlab.simulation import shop
from tests.report.scenarios import first_screen, section, source, text

SCORED_DAYS = shop.DAYS - 1  # the last day is inside the reward window
PAGE_SHARES = (0.5, 0.3, 0.2)
FULL_BASKET = 1 - NormalDist(3.3, 0.9).cdf(math.log(50))


def offers(day):
    """Every possible offer, and its probability."""
    others = [name for name, (*_, sale) in shop.PRODUCTS.items() if day in sale and name != "socks"]
    for stocked in product((True, False), repeat=len(others)):
        chance = math.prod(shop.IN_STOCK if one else 1 - shop.IN_STOCK for one in stocked)
        yield ["socks", *(name for name, one in zip(others, stocked, strict=True) if one)], chance


def true_values(days):
    """The expected reward a round of each policy, and of the best action on offer."""
    values = dict.fromkeys(("best", "personal", "by_page"), 0.0)
    for day, page, full in product(days, range(3), (True, False)):
        share = PAGE_SHARES[page] * (FULL_BASKET if full else 1 - FULL_BASKET) / len(days)
        for offer, chance in offers(day):
            rates = {name: shop.PRODUCTS[name][0][page] for name in offer}
            mu = {name: rates[name] * (shop.PRODUCTS[name][1] if full else 1) for name in offer}
            explored = shop.EXPLORATION * sum(mu.values()) / len(mu)
            values["best"] += share * chance * max(mu.values())
            for policy, beliefs in (("personal", mu), ("by_page", rates)):
                greedy = (1 - shop.EXPLORATION) * mu[max(beliefs, key=beliefs.get)]
                values[policy] += share * chance * (explored + greedy)
    return values


def test_regret_reward_and_lift_are_the_true_ones(shop_demo):
    """Three standard errors are about 2% of either figure, on 80,000 weighted rows a policy."""
    truth = true_values(range(SCORED_DAYS))
    for row in shop_demo.rows("FROM regret_by_policy"):
        assert row["avg_regret"] == approx(truth["best"] - truth[row["policy"]], rel=0.03)
        assert row["total_reward"] / row["weight"] == approx(truth[row["policy"]], rel=0.03)
    (row,) = shop_demo.rows("FROM comparisons WHERE dimension = 'policy' AND segment IS NULL")
    assert row["lift_low"] < truth[row["a"]] / truth[row["b"]] - 1 < row["lift_high"]
    assert row["mix_status"] == "matched"


def test_headroom_claims_no_more_than_the_true_regret(shop_demo):
    rows = shop_demo.rows("FROM headroom_by_policy WHERE proven")
    assert "by_page" in [row["policy"] for row in rows]
    for row in rows:
        first = (row["held_out_from"].date() - shop.FIRST_DAY).days
        truth = true_values(range(first, SCORED_DAYS))
        assert 0 < row["gain_low"] < truth["best"] - truth[row["policy"]]


def test_every_row_and_reward_is_accounted_for(shop_demo):
    folder = shop_demo.folder.parents[1]
    log, rewards = (pl.read_parquet(folder / name) for name in ("logs", "rewards"))
    newest = max(log["timestamp"].max(), rewards["timestamp"].max())
    pending = log.filter(pl.col("timestamp") + pl.duration(days=1) > newest)
    assert shop_demo.value("SELECT rows_pending FROM run") == len(pending)
    assert shop_demo.value("SELECT rounds FROM run") == len(log) - len(pending)
    assert shop_demo.value("SELECT sum(reward_rows) FROM reward_accounting") == len(rewards)


def test_the_first_screen_says_where_the_gain_comes_from_and_what_moved(shop_demo):
    """`personal` loses only by exploring, and the sledge leaves the catalogue on the ninth day."""
    screen = first_screen(shop_demo)
    assert "better? ‘personal’ earns" in screen
    assert "For ‘personal’, play the top score, and explore less." in screen
    assert "▲ marks a change in the traffic or in what was on offer" in text(source(shop_demo))
    assert "mix moved" not in text(section(shop_demo, "regrets"))
    assert "sledge" not in screen + text(section(shop_demo, "change"))


def test_every_rule_is_shown_and_none_that_may_be_chance_looks_like_a_gain(shop_demo):
    table = re.search('<table class="rules.*?</table>', section(shop_demo, "change"), re.DOTALL)[0]
    rules = shop_demo.pairs("SELECT DISTINCT rule, context FROM suggested_policy")
    rows = [text(row) for row in table.split("<tr")[2:]]
    assert len(rows) == len(rules) > 0
    assert all(rule in " ".join(rows) for rule in rules)
    gains = re.findall(r"(\S+) ([-+]?[\d.]+)% to ([-+]?[\d.]+)%", " ".join(rows))
    assert len(gains) >= len(rules)
    for shown, low, high in gains:
        assert (shown == "unclear") == (float(low) <= 0 <= float(high))


def test_rows_are_never_called_rounds(shop_demo):
    page = text(source(shop_demo))
    for row in shop_demo.rows("SELECT rounds FROM regret_by_policy UNION SELECT rounds FROM run"):
        assert f"{row['rounds']:,}" in page
        assert f"{row['rounds']:,} rounds" not in page
        assert f"{row['rounds']:,}" not in first_screen(shop_demo)


def test_clicks_are_shown_as_whole_numbers(shop_demo):
    late = shop_demo.value("SELECT reward_rows FROM reward_accounting WHERE outcome = 'late'")
    assert f"reward window {late} {late} pending" in text(section(shop_demo, "rewards"))
