"""No two regret figures meet without a verdict on their context mixes."""

import json
from collections import Counter

import numpy as np
import pytest
from pytest import approx

from tests.support import MU, cli, day, simulate, write_mu, write_parquet

OVERALL = "FROM comparisons WHERE dimension = 'policy' AND segment IS NULL"


def plays(policy, counts, **columns):
    """`counts` gives the rounds of each (context, action)."""
    rows = (pair for pair, count in counts.items() for _ in range(count))
    return [{"policy": policy, "context": c, "action": a, "reward": 1} | columns for c, a in rows]


# careless errs more often in both contexts, but mostly meets C, where no action can be wrong.
CAREFUL = {("A", "a1"): 800, ("A", "a2"): 100, ("C", "a1"): 100}
CARELESS = {("A", "a1"): 50, ("A", "a2"): 50, ("C", "a1"): 900}


def test_a_worse_policy_that_met_easier_contexts_is_shown_reversed(run, tmp_path):
    rows = plays("careful", CAREFUL) + plays("careless", CARELESS)
    log = write_parquet(tmp_path / "log.parquet", rows)
    result = run(log, "--window", 1000)
    (pair,) = result.rows(OVERALL)
    assert pair["raw_diff"] == approx(0.06 - 0.03)
    assert pair["adjusted_diff"] == approx(0.5 * (0.6 / 9 - 0.6 / 2))  # A is half of all rounds
    assert pair["tv_distance"] == approx(0.8)
    assert (pair["mix_status"], pair["reversed"], pair["flagged"]) == ("mismatched", True, True)
    assert "context 'A' is 90% against 10%" in pair["reason"]
    assert result.check("context_mix")["status"] == "warned"
    assert run(log, "--window", 1000, "--block", "context_mix").exit_code == 3


def test_policies_in_different_segments_cannot_be_adjusted(run, tmp_path):
    rows = plays("p", CAREFUL, segment="new", t=1) + plays("q", CAREFUL, segment="old", t=2)
    (pair,) = run(write_parquet(tmp_path / "log.parquet", rows)).rows(OVERALL)
    assert (pair["mix_status"], pair["adjusted_diff"], pair["overlap"]) == ("mismatched", None, 0)
    assert "periods do not overlap" in pair["note"]


def test_the_demo_has_a_fair_comparison_a_misleading_one_and_every_dimension(demo):
    verdicts = demo.pairs(f"SELECT a, b, [flagged, reversed] {OVERALL}")
    assert verdicts["thompson", "ucb"] == [False, False]
    assert verdicts["loyalty_pilot", "ucb"] == [True, True]
    # 5 policies make 10 pairs, 3 segments make 3, and 28 windows make 27 and the two ends.
    assert demo.pairs("SELECT dimension, count(*) FROM comparisons GROUP BY ALL") == {
        "policy": 10 * (1 + 3),
        "policy_recent": 10,
        "segment": 5 * 3,
        "window": 5 * 28,
    }
    recent = "SELECT DISTINCT rounds_a FROM comparisons WHERE dimension = 'policy_recent'"
    assert demo.value(recent) == 7 * 3000
    assert (
        demo.value("SELECT count(*) FROM comparisons WHERE mix_status <> 'matched' AND NOT flagged")
        == 0
    )


def test_the_terminal_puts_flags_beside_the_figures(tmp_path):
    log = write_parquet(
        tmp_path / "log.parquet", plays("[b]x\x1b[2J", CAREFUL) + plays("y", CARELESS)
    )
    oracle = write_mu(tmp_path / "mu.parquet")
    printed = cli(
        "run", log, "--oracle", oracle, "--window", 1000, "--out", tmp_path / "out"
    ).stdout
    assert "against the oracle, with rewards in [0, 1]" in printed
    with_figures = [line for line in printed.splitlines() if "0.0600" in line or "0.0300" in line]
    assert len(with_figures) == 3  # two policies and their difference
    assert all("MISMATCHED" in line for line in with_figures)
    assert "[b]x\\x1b[2J" in printed
    assert "\x1b" not in printed


def test_trend_is_adjusted_for_the_mix(run, tmp_path):
    # drifter's raw regret falls by nine tenths, but only because context A grows rare.
    half_wrong = {("A", "a1"): 450, ("A", "a2"): 450, ("C", "a1"): 100}
    rows = []
    for number in range(4):
        late, when = number == 3, {"timestamp": day(number)}
        rows += plays("learner", CAREFUL if late else half_wrong, **when)
        rows += plays("forgetter", half_wrong if late else CAREFUL, **when)
        rows += plays("drifter", CARELESS if late else half_wrong, **when)
    result = run(write_parquet(tmp_path / "log.parquet", rows))
    expected = {"learner": "improving", "forgetter": "worsening", "drifter": "flat"}
    for table in ("regret_by_policy", "regret_by_segment"):
        assert result.pairs(f"SELECT policy, trend FROM {table}") == expected
    assert result.value("SELECT policy FROM trends WHERE flagged AND segment IS NULL") == "drifter"


def test_past_fifty_segments_each_meets_the_rest(run, tmp_path):
    log = simulate(days=1, rounds=5100) | {"policy": ["p"] * 5100, "segment": np.arange(5100) % 51}
    result = run(write_parquet(tmp_path / "log.parquet", log))
    rows = result.rows("FROM comparisons WHERE dimension = 'segment'")
    assert Counter((row["b"], row["rounds_b"]) for row in rows) == {("(other segments)", 5000): 51}
    own = result.value("SELECT regret FROM regret_by_segment WHERE segment = '0'")
    assert rows[0]["raw_diff"] == approx(own / 100 - (result.regret["p"] - own) / 5000)


def test_returning_users_are_no_mismatch_once_they_are_named(run, tmp_path):
    users = simulate(days=1, rounds=200, seed=1) | {"user": np.arange(200)}
    log = write_parquet(tmp_path / "log.parquet", {k: v.repeat(100) for k, v in users.items()})
    (naive,) = run(log, "--window", "1w").rows(OVERALL)
    (aware,) = run(log, "--window", "1w", "--unit", "user").rows(OVERALL)
    assert (naive["mix_status"], aware["mix_status"]) == ("mismatched", "undetermined")
    assert aware["adjusted_high"] - aware["adjusted_low"] > 9 * (
        naive["adjusted_high"] - naive["adjusted_low"]
    )


def test_the_macro_takes_a_segment_and_a_period(demo):
    (row,) = demo.rows(
        "FROM compare_policies('loyalty_pilot', 'ucb', in_segment := 'members',"
        " since := '2026-03-09', until := '2026-03-16')"
    )
    means = demo.pairs(
        "SELECT policy, avg(gap) FROM rounds WHERE segment = 'members'"
        " AND logged_at >= '2026-03-09' AND logged_at < '2026-03-16' GROUP BY policy"
    )
    assert row["raw_diff"] == approx(means["loyalty_pilot"] - means["ucb"])
    assert row["verdict"] == "different mixes"
    assert demo.value("SELECT verdict FROM compare_policies('greedy', 'ucb')") == "similar mixes"
    assert demo.value("SELECT verdict FROM compare_policies('greedy', 'nobody')") == "no rounds"


class TestTwoRuns:
    @pytest.fixture
    def compare(self, run, tmp_path):
        def compare(rows, *options):
            first = write_parquet(tmp_path / "a.parquet", plays("p", CAREFUL) + plays("q", CAREFUL))
            run(first, "--window", 9999, out="a")
            run(write_parquet(tmp_path / "b.parquet", rows), "--window", 9999, *options, out="b")
            return json.loads(cli("compare", tmp_path / "a", tmp_path / "b", "--json").stdout)[
                "comparisons"
            ]

        return compare

    def test_same_names_are_paired_and_both_horizons_stated(self, compare, tmp_path):
        (pair,) = compare(plays("p", CAREFUL) * 2)
        assert (pair["a"], pair["b"], pair["flagged"]) == ("p", "p", False)
        assert (pair["regret_a"], pair["regret_b"], pair["raw_diff"]) == approx((60, 120, 0))
        assert "1,000 and 2,000 rounds" in cli("compare", tmp_path / "a", tmp_path / "b").stdout

    def test_other_names_give_every_pair_and_another_mix_is_flagged(self, compare):
        pairs = compare(plays("r", CARELESS))
        assert [(pair["a"], pair["b"], pair["reversed"]) for pair in pairs] == [
            ("p", "r", True),
            ("q", "r", True),
        ]
        assert pairs[0]["adjusted_diff"] == approx(0.5 * (0.6 / 9 - 0.6 / 2))

    @pytest.mark.parametrize(
        ("options", "named"),
        [(("--reward-bounds", 0, 2), "reward bounds"), (("--estimate-oracle",), "comparators")],
    )
    def test_another_basis_is_flagged(self, compare, options, named):
        (pair,) = compare(plays("p", CAREFUL), *options)
        assert (pair["mix_status"], pair["flagged"]) == ("matched", True)
        assert named in pair["reason"]

    def test_a_mu_table_differs_by_its_content_and_not_its_order(self, compare, tmp_path):
        reordered = write_mu(tmp_path / "mu.parquet", dict(reversed(MU.items())))
        assert not compare(plays("p", CAREFUL), "--oracle", reordered)[0]["flagged"]
        changed = write_mu(tmp_path / "mu.parquet", MU | {("A", "a2"): 0.21})
        assert "μ tables" in compare(plays("p", CAREFUL), "--oracle", changed)[0]["reason"]


@pytest.mark.parametrize(
    "since",
    [
        "'2026-03-03'",
        "DATE '2026-03-03'",
        "'2026-03-02T23:00Z'",
        "TIMESTAMPTZ '2026-03-03 00:00+01'",
    ],
)
def test_the_macro_reads_times_as_since_does(run, tmp_path, since):
    rows = [
        row
        for n in range(3)
        for p in "pq"
        for row in plays(p, {("A", "a1"): 10**n}, timestamp=day(n, 12))
    ]
    result = run(
        write_parquet(tmp_path / "log.parquet", rows),
        "--timezone",
        "Europe/Berlin",
        "--window",
        "1d",
    )
    macro = f"compare_policies('p', 'q', since := {since}, until := '2026-03-04')"
    assert result.value(f"SELECT rounds_a FROM {macro}") == 10
