"""Random logs, against a plain loop over their rounds."""

import random
from collections import Counter, defaultdict
from datetime import datetime, time
from itertools import accumulate, compress

import numpy as np
import pytest
from pytest import approx

from regretlab.stats.handovers import changed_partway
from tests.scanning import scanned
from tests.support import day, write_parquet

SEEDS = range(6)
STRATA = ("policy", "segment", "context")


def random_world(seed):
    """Rounds in random order, and μ versions that have ties and start inside windows."""
    rng = random.Random(seed)
    contexts = [f"c{index}" for index in range(rng.randint(1, 5))]
    starts = [day(-1), *sorted(day(rng.uniform(1, 5)) for _ in range(seed % 3))]
    versions = {
        start: {
            context: {
                action: rng.randint(0, 8) / 8 for action in rng.sample("wxyz", rng.randint(1, 4))
            }
            for context in contexts
        }
        for start in starts
    }
    rounds = []
    for minute in rng.sample(range(6 * 24 * 60), 400):
        moment, context = day(0, minute / 60), rng.choice(contexts)
        means = versions[max(start for start in starts if start <= moment)][context]
        action = rng.choice(list(means))
        rounds.append(
            {
                "timestamp": moment,
                "policy": rng.choice("pq"),
                "segment": rng.choice("st"),
                "context": context,
                "action": action,
                "reward": rng.random(),
                "mu": means[action],
                "best": max(means.values()),
            }
        )
    entries = [
        {"valid_from": start, "context": context, "action": action, "mu": mu}
        for start, table in versions.items()
        for context, means in table.items()
        for action, mu in means.items()
    ]
    return rounds, entries


def gap(row):
    return row["best"] - row["mu"]


def totals(rounds, *columns, of=gap):
    sums = defaultdict(float)
    for row in rounds:
        row = row | {"window_start": datetime.combine(row["timestamp"], time.min)}
        key = tuple(row[column] for column in columns)
        sums[key if len(key) > 1 else key[0]] += of(row)
    return dict(sums)


@pytest.fixture(scope="module", params=SEEDS)
def world(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("world")
    rounds, entries = random_world(request.param)
    oracle = write_parquet(folder / "mu.parquet", entries)
    storage = ("stored", "view")[request.param % 2]
    options = ("--oracle", oracle, "--warn", "stationarity", "--rounds", storage)
    log = write_parquet(folder / "log.parquet", rounds)
    with scanned((log, *options), folder / "out") as whole:
        yield rounds, whole, options


def test_every_figure_equals_the_loop(world):
    rounds, result, _ = world
    for table, columns in {
        "policy": ["policy"],
        "segment": ["policy", "segment"],
        "context": ["policy", "context"],
        "action": ["policy", "context", "action"],
        "window": ["policy", "window_start"],
        "segment_window": ["policy", "segment", "window_start"],
    }.items():
        source = f"{', '.join(columns)}, {{}} FROM regret_by_{table}"
        assert result.pairs("SELECT " + source.format("regret")) == approx(totals(rounds, *columns))
        counts = totals(rounds, *columns, of=lambda _: 1)
        assert result.pairs("SELECT " + source.format("rounds")) == counts
        parts = f"SELECT policy, sum(regret) FROM regret_by_{table} GROUP BY policy"
        assert result.pairs(parts) == approx(result.regret)

    empirical = totals(rounds, "policy", of=lambda row: row["best"] - row["reward"])
    assert result.pairs("SELECT policy, empirical_regret FROM regret_by_policy") == approx(
        empirical
    )
    assert result.value("SELECT min(gap) FROM rounds") >= 0

    in_order = sorted(rounds, key=lambda row: row["timestamp"])
    curves = "SELECT policy, list(cumulative_regret ORDER BY t) FROM regret_curve GROUP BY policy"
    assert result.pairs(curves) == {
        policy: approx(list(accumulate(gap(row) for row in in_order if row["policy"] == policy)))
        for policy in "pq"
    }
    check_comparison(rounds, result)


def adjusted(rounds, of, weight=lambda _: 1):
    counts = Counter(totals(rounds, *STRATA, of=weight))
    sums = totals(rounds, *STRATA, of=lambda row: weight(row) * of(row))
    means = {key: total / counts[key] for key, total in sums.items()}
    shared = {key[1:] for key in counts if counts["p", *key[1:]] and counts["q", *key[1:]]}
    weights = {key: counts["p", *key] + counts["q", *key] for key in shared}
    differences = (w * (means["p", *key] - means["q", *key]) for key, w in weights.items())
    return sum(differences) / sum(weights.values())


def without_handovers(rounds):
    """Chance can look like a step in the shares. The search for those has its own tests."""
    counts = totals(rounds, "policy", "segment", "window_start", of=lambda _: 1)
    keys = (np.unique(key, return_inverse=True)[1] for key in zip(*counts, strict=True))
    steps = changed_partway(*keys, np.array([*counts.values()]))
    left_out = {(segment, start.date()) for _, segment, start in compress(counts, steps)}
    return [row for row in rounds if (row["segment"], row["timestamp"].date()) not in left_out]


def matching_in_time(rounds):
    """Mantel and Haenszel's weights by segment, since these contexts are too thin for their own."""
    counts = totals(rounds, "policy", "segment", "window_start", of=lambda _: 1)

    def rival_share(row):
        p, q = (counts[policy, row["segment"], row["window_start"]] for policy in "pq")
        return (q if row["policy"] == "p" else p) / (p + q)

    sizes = totals(rounds, "policy", "segment", of=lambda _: 1)
    shares = totals(rounds, "policy", "segment", of=rival_share)
    scale = {key: sizes[key] / shares[key] for key in sizes}
    return lambda row: rival_share(row) * scale[row["policy"], row["segment"]]


def check_comparison(rounds, result):
    counts = totals(rounds, *STRATA, of=lambda _: 1)
    everywhere = {key[1:] for key in counts}
    sizes = totals(rounds, "policy", of=lambda _: 1)
    shares = {key: count / sizes[key[0]] for key, count in counts.items()}
    distance = sum(abs(shares.get(("p", *k), 0) - shares.get(("q", *k), 0)) for k in everywhere) / 2
    (stored,) = result.rows("FROM comparisons WHERE dimension = 'policy' AND segment IS NULL")
    (macro,) = result.rows("FROM compare_policies('p', 'q')")
    regret = totals(rounds, "policy")
    for row in (stored, macro):
        assert row["raw_diff"] == approx(regret["p"] / sizes["p"] - regret["q"] / sizes["q"])
        assert row["adjusted_diff"] == approx(adjusted(rounds, gap))
        assert row["tv_distance"] == approx(distance)
    together = without_handovers(rounds)
    lead = adjusted(together, lambda row: row["reward"], matching_in_time(together))
    assert stored["reward_diff"] == approx(lead)


def test_splitting_rows_into_other_files_changes_nothing(world, scan, tmp_path):
    rounds, whole, options = world
    by_time = sorted(rounds, key=lambda row: row["timestamp"])
    # Some files lie inside one window, and some span all of them.
    parts = [by_time[:9], by_time[9:150], by_time[150::2], by_time[151::2][::-1]]
    for name, part in zip("dcba", parts, strict=True):
        write_parquet(tmp_path / "split" / f"{name}.parquet", part)
    split = scan(tmp_path / "split", *options)
    for table in ("regret_by_segment", "regret_by_segment_window", "regret_by_mix", "comparisons"):
        assert split.rows(f"FROM {table}") == whole.roughly(f"FROM {table}")
    curve = "SELECT policy, t, cumulative_regret FROM regret_curve"
    assert split.pairs(curve) == approx(whole.pairs(curve))


def test_without_times_rounds_follow_path_and_then_row(scan, tmp_path):
    def rows(*plays):
        return [{"policy": p, "context": c, "action": "a1", "reward": 0} for p, c in plays]

    write_parquet(tmp_path / "logs" / "2.parquet", rows("pB", "qA", "pA"))
    write_parquet(tmp_path / "logs" / "1.parquet", rows("pA", "qB", "pC"))
    result = scan(tmp_path / "logs", "--window", 2)
    order = "SELECT policy, string_agg(context, '' ORDER BY t) FROM regret_curve GROUP BY policy"
    assert result.pairs(order) == {"p": "ACBA", "q": "BA"}
    windows = result.pairs("SELECT policy, window_start, regret FROM regret_by_window")
    assert windows == approx({("p", 1): 0, ("p", 3): 0.6, ("q", 1): 0.6})
