"""No two regret figures meet without a verdict on their context mixes."""

import json
from collections import Counter

import numpy as np
import pytest
from pytest import approx

from tests.support import MU, cli, day, published, simulate, write_mu, write_parquet

OVERALL = "FROM comparisons WHERE dimension = 'policy' AND segment IS NULL"


def plays(policy, counts, **columns):
    """`counts` gives the rounds of each (context, action)."""
    rows = (pair for pair, count in counts.items() for _ in range(count))
    return [{"policy": policy, "context": c, "action": a, "reward": 1} | columns for c, a in rows]


# careless errs more often in both contexts, but mostly meets C, where no action can be wrong.
CAREFUL = {("A", "a1"): 800, ("A", "a2"): 100, ("C", "a1"): 100}
CARELESS = {("A", "a1"): 50, ("A", "a2"): 50, ("C", "a1"): 900}


def test_a_worse_policy_that_met_easier_contexts_is_shown_reversed(scan, gate, tmp_path):
    rows = plays("careful", CAREFUL) + plays("careless", CARELESS)
    log = write_parquet(tmp_path / "log.parquet", rows)
    result = scan(log, "--window", 1000)
    (pair,) = result.rows(OVERALL)
    assert pair["raw_diff"] == approx(0.06 - 0.03)
    assert pair["adjusted_diff"] == approx(0.5 * (0.6 / 9 - 0.6 / 2))  # A is half of all rounds
    assert pair["tv_distance"] == approx(0.8)
    assert (pair["mix_status"], pair["reversed"], pair["flagged"]) == ("mismatched", True, True)
    assert "context 'A' is 90% against 10%" in pair["reason"]
    assert result.check("context_mix")["status"] == "warned"
    assert gate(log, "--window", 1000, "--block", "context_mix").exit_code == 3


def test_policies_in_different_segments_cannot_be_adjusted(scan, tmp_path):
    rows = plays("p", CAREFUL, segment="new", t=1) + plays("q", CAREFUL, segment="old", t=2)
    (pair,) = scan(write_parquet(tmp_path / "log.parquet", rows)).rows(OVERALL)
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
    assert "by your table of expected rewards. Rewards lie in [0, 1]" in printed
    assert "! Is the comparison fair? Not on raw figures" in printed
    table = printed.partition("─\n")[2].splitlines()[:2]
    assert [line.count("! 1.000") for line in table] == [1, 1]  # beside each raw reward
    assert "0.0600" not in printed  # raw regret would rank them the wrong way round
    assert len(printed.splitlines()) <= 30
    assert "[b]x\\x1b[2J" in printed
    assert "\x1b" not in printed


def test_trend_is_adjusted_for_the_mix(scan, tmp_path):
    # drifter's raw regret falls by nine tenths, but only because context A grows rare.
    half_wrong = {("A", "a1"): 450, ("A", "a2"): 450, ("C", "a1"): 100}
    rows = []
    for number in range(4):
        late, when = number == 3, {"timestamp": day(number)}
        rows += plays("learner", CAREFUL if late else half_wrong, **when)
        rows += plays("forgetter", half_wrong if late else CAREFUL, **when)
        rows += plays("drifter", CARELESS if late else half_wrong, **when)
    rows = [row | {"reward": MU[row["context"], row["action"]]} for row in rows]
    result = scan(write_parquet(tmp_path / "log.parquet", rows))
    expected = {"learner": "improving", "forgetter": "worsening", "drifter": "flat"}
    for table in ("regret_by_policy", "regret_by_segment"):
        assert result.pairs(f"SELECT policy, trend FROM {table}") == expected
    assert result.value("SELECT policy FROM trends WHERE flagged AND segment IS NULL") == "drifter"


def test_past_fifty_segments_each_meets_the_rest(scan, tmp_path):
    log = simulate(days=1, rounds=5100) | {"policy": ["p"] * 5100, "segment": np.arange(5100) % 51}
    result = scan(write_parquet(tmp_path / "log.parquet", log))
    rows = result.rows("FROM comparisons WHERE dimension = 'segment'")
    assert Counter((row["b"], row["rounds_b"]) for row in rows) == {("(other segments)", 5000): 51}
    own = result.value("SELECT regret FROM regret_by_segment WHERE segment = '0'")
    assert rows[0]["raw_diff"] == approx(own / 100 - (result.regret["p"] - own) / 5000)


def test_past_fifty_policies_each_meets_the_rest(scan, tmp_path):
    log = simulate(days=1, rounds=5100) | {"policy": np.arange(5100) % 51}
    result = scan(write_parquet(tmp_path / "log.parquet", log), "--window", "1d")
    rows = result.rows(OVERALL)
    assert {(row["b"], row["rounds_b"], row["against_rest"]) for row in rows} == {
        ("(other policies)", 5000, True)
    }
    total = sum(result.regret.values())
    assert {row["a"]: row["raw_diff"] for row in rows} == approx(
        {policy: own / 100 - (total - own) / 5000 for policy, own in result.regret.items()}
    )


def test_segments_are_compared_on_the_other_context_columns(scan, tmp_path):
    rows = plays("p", CAREFUL, device="phone") + plays("p", CAREFUL, device="desk")
    rows += plays("p", CARELESS, device="tv")
    mu = [
        {"context": c, "device": device, "action": a, "mu": value}
        for (c, a), value in MU.items()
        for device in ("phone", "desk", "tv")
    ]
    result = scan(
        write_parquet(tmp_path / "log.parquet", rows),
        *("--oracle", write_parquet(tmp_path / "mu.parquet", mu), "--window", 9999),
        *("--context", "device", "--context", "context", "--segment", "Device"),
    )
    same, other, _ = result.rows("FROM comparisons WHERE dimension = 'segment'")
    assert (same["a"], same["b"], same["mix_status"]) == ("desk", "phone", "matched")
    assert other["adjusted_diff"] == approx(0.5 * (0.6 / 9 - 0.6 / 2))
    assert "context 'A' is 90% against 10%" in other["reason"]


def test_weighted_rows_compare_as_the_rounds_they_stand_for(scan, tmp_path):
    # q's rows are CAREFUL's, and its weights turn their mix into that of CARELESS.
    rows = plays("p", CAREFUL) + plays("q", CAREFUL)
    for row in rows:
        pair = row["context"], row["action"]
        weight = CARELESS[pair] / CAREFUL[pair] if row["policy"] == "q" else 1.0
        row |= {"w": weight, "reward": int(row["action"] == "a1")}
    result = scan(write_parquet(tmp_path / "log.parquet", rows), "--weight", "w", "--window", 9999)
    (stored,), (macro,) = result.rows(OVERALL), result.rows("FROM compare_policies('p', 'q')")
    for row in (stored, macro):
        assert (row["rounds_b"], row["mix_status"]) == (1000, "mismatched")
        assert (row["raw_diff"], row["tv_distance"]) == approx((0.06 - 0.03, 0.8))
        assert row["adjusted_diff"] == approx(0.5 * (0.6 / 9 - 0.6 / 2))
    # In A, which is half of all the weight, p earns 8/9 and q 1/2. In C both earn 1.
    assert (stored["lift"], stored["rank_by"]) == (approx((8 / 9 + 1) / 1.5 - 1), "regret")


def test_an_estimate_does_not_tell_equal_policies_apart(scan, tmp_path):
    # Each policy keeps to one action, and chance gives one 520 clicks and the other 480.
    rows = [
        {
            "policy": policy,
            "context": "A",
            "action": action,
            "reward": int(n * rate % 250 < rate),
        }
        for policy, action, rate in (("p", "a1", 26), ("q", "a2", 24))
        for n in range(5000)
    ]
    result = scan(write_parquet(tmp_path / "log.parquet", rows), "--estimate-oracle")
    (row,) = result.rows(OVERALL)
    assert row["adjusted_diff"] < 0
    margin = 1.96 * (2 * 0.1 * 0.9 / 5000) ** 0.5
    assert row["adjusted_high"] - row["adjusted_diff"] == approx(margin, rel=0.02)
    assert (row["lift"], row["rank_by"]) == (approx(520 / 480 - 1), "reward")


def test_hidden_context_flags_the_comparison_and_leaves_the_lift(run, tmp_path):
    # The same action earns p twice what it earns q, so they meet different people in context A.
    rows = [
        {"policy": policy, "context": "A", "action": "a1", "reward": int(n % 10 < clicks)}
        for policy, clicks in (("p", 8), ("q", 4))
        for n in range(4000)
    ]
    result = run(write_parquet(tmp_path / "log.parquet", rows), "--warn", "oracle_fit")
    (row,), (macro,) = result.rows(OVERALL), result.rows("FROM compare_policies('p', 'q')")
    for one in (row, macro):
        assert (one["mix_status"], one["hidden_context"], one["flagged"]) == ("matched", True, True)
    assert (row["lift"], row["rank_by"]) == (approx(1), "reward")
    assert set(result.pairs("SELECT policy, trend FROM regret_by_policy").values()) == {"unknown"}
    printed = cli("compare", result.folder, result.folder).stdout
    assert "--context or --feature" in printed
    assert "Regret per round" not in printed
    assert "noise" not in printed


def test_users_cost_only_the_precision_that_their_likeness_does(scan, tmp_path):
    # A user's 20 rounds have nothing in common, where the worst case would be √20 times as wide.
    log = simulate(days=1, rounds=8000) | {"user": np.arange(8000) // 20}
    log["policy"] = np.where(log["user"] % 2, "p", "q")
    path = write_parquet(tmp_path / "log.parquet", log)
    (row,) = scan(path, "--window", "1w", "--unit", "user").rows(OVERALL)
    assert row["mix_status"] == "matched"
    independent = 1.96 * (2 * log["reward"].var() / 4000) ** 0.5
    assert row["reward_high"] - row["reward_diff"] == approx(independent, rel=0.2)


def test_returning_users_are_no_mismatch_once_they_are_named(scan, tmp_path):
    users = simulate(days=1, rounds=200, seed=1) | {"user": np.arange(200)}
    log = write_parquet(tmp_path / "log.parquet", {k: v.repeat(100) for k, v in users.items()})
    (naive,) = scan(log, "--window", "1w").rows(OVERALL)
    (aware,) = scan(log, "--window", "1w", "--unit", "user").rows(OVERALL)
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


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    rows = plays("p", CAREFUL) + plays("q", CAREFUL)
    return published(tmp_path_factory.mktemp("first"), rows, MU, "--window", 9999).folder


class TestTwoRuns:
    @pytest.fixture
    def compare(self, run, first_run, tmp_path):
        def compare(rows, *options):
            run(write_parquet(tmp_path / "b.parquet", rows), "--window", 9999, *options, out="b")
            return json.loads(cli("compare", first_run, tmp_path / "b", "--json").stdout)[
                "comparisons"
            ]

        return compare

    def test_same_names_are_paired_and_both_horizons_stated(self, compare, first_run, tmp_path):
        reordered = write_mu(tmp_path / "mu.parquet", dict(reversed(MU.items())))  # it is the same
        (pair,) = compare(plays("p", CAREFUL) * 2, "--oracle", reordered)
        assert (pair["a"], pair["b"], pair["flagged"]) == ("p", "p", False)
        assert (pair["regret_a"], pair["regret_b"], pair["raw_diff"]) == approx((60, 120, 0))
        assert "1,000 and 2,000 rounds" in cli("compare", first_run, tmp_path / "b").stdout

    def test_other_names_give_every_pair_and_another_mix_is_flagged(self, compare):
        pairs = compare(plays("r", CARELESS))
        assert [(pair["a"], pair["b"], pair["reversed"]) for pair in pairs] == [
            ("p", "r", True),
            ("q", "r", True),
        ]
        assert pairs[0]["adjusted_diff"] == approx(0.5 * (0.6 / 9 - 0.6 / 2))

    @pytest.mark.parametrize(
        ("options", "named"),
        [
            (("--oracle", "mu.parquet", "--reward-bounds", 0, 2), "μ tables and reward bounds"),
            (("--estimate-oracle",), "comparators"),
        ],
    )
    def test_another_basis_is_flagged(self, compare, options, named, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        write_mu(tmp_path / "mu.parquet", MU | {("A", "a2"): 0.21})
        (pair,) = compare(plays("p", CAREFUL), *options)
        assert (pair["mix_status"], pair["flagged"]) == ("matched", True)
        assert named in pair["reason"]

    @pytest.mark.parametrize(
        ("mu", "flagged"),
        [
            ({pair: float(np.float32(mean)) for pair, mean in MU.items()}, False),
            ({pair: mean * (1 - 1e-5) for pair, mean in MU.items()}, True),
            (MU | {("D", "a1"): 0.5}, True),
        ],
        ids=["rounded", "moved", "longer"],
    )
    def test_rounding_does_not_make_another_mu_table(self, compare, mu, flagged, tmp_path):
        (pair,) = compare(plays("p", CAREFUL), "--oracle", write_mu(tmp_path / "mu.parquet", mu))
        assert pair["flagged"] == flagged
        assert ("μ tables" in (pair["reason"] or "")) == flagged


def test_the_macro_reads_times_as_since_does(scan, tmp_path):
    rows = [
        row
        for n in range(3)
        for p in "pq"
        for row in plays(p, {("A", "a1"): 10**n}, timestamp=day(n, 12))
    ]
    log = write_parquet(tmp_path / "log.parquet", rows)
    result = scan(log, "--timezone", "Europe/Berlin", "--window", "1d")
    for since in (
        "'2026-03-03'",
        "DATE '2026-03-03'",
        "'2026-03-02T23:00Z'",
        "TIMESTAMPTZ '2026-03-03 00:00+01'",
    ):
        macro = f"compare_policies('p', 'q', since := {since}, until := '2026-03-04')"
        assert result.value(f"SELECT rounds_a FROM {macro}") == 10, since
