"""Small random logs of slates, and their regret by a search over every slate."""

from collections import Counter
from itertools import permutations

import numpy as np
from pytest import approx

from tests.support import day, write_parquet

ITEMS, PAGES, POSITIONS = list("abcdef"), ("home", "cart"), (1, 2, 3, 4)
AS_SLATES = ("--slate", "request", "--position", "position")
SCORED = ("--available", "offer", "--scores", "scores")


def random_rows(seed, slates=120):
    """Slates of 1 to 4 items. A row lists its item and some of its slate's others; scores tie."""
    rng, rows = np.random.default_rng(seed), []
    for request in range(slates):
        offer = rng.permutation(ITEMS)[: rng.integers(2, 7)].tolist()
        scores = dict(zip(offer, (rng.integers(1, 8, len(offer)) / 8).tolist(), strict=True))
        length = rng.integers(1, min(len(offer), 4) + 1)
        positions = sorted(rng.permutation(POSITIONS)[:length].tolist())
        shared = {"timestamp": day(request / 40), "request": f"r{request}"}
        shared |= {"policy": str(rng.choice(["p", "q"])), "context": str(rng.choice(PAGES))}
        for position, action in zip(positions, offer, strict=False):
            own = [item for item in offer if item == action or rng.random() < 0.7]
            row = {"position": position, "action": action, "reward": float(rng.random() < 0.4)}
            rows.append(shared | row | {"offer": own, "scores": [scores[item] for item in own]})
    return rows


def random_mu(seed):
    """No product of an effect and a score, and with ties."""
    rng = np.random.default_rng(seed)
    keys = [(page, position, item) for page in PAGES for position in POSITIONS for item in ITEMS]
    return dict(zip(keys, (rng.integers(0, 9, len(keys)) / 8).tolist(), strict=True))


def write_mu(path, mu):
    names = ("context", "position", "action", "mu")
    return write_parquet(path, [dict(zip(names, (*k, v), strict=True)) for k, v in mu.items()])


def by_table(mu):
    return lambda row, item, scores: mu.get((row["context"], row["position"], item), -np.inf)


def by_scores(effects):
    return lambda row, item, scores: effects[row["position"] - 1] * scores[item]


def searched(rows, mu, offer=None):
    """By policy, the regret and its part from the order alone."""
    slates, regret, order = {}, Counter(), Counter()
    for row in rows:
        slates.setdefault(row["request"], []).append(row)
    for own in slates.values():
        scores = {k: v for row in own for k, v in zip(row["offer"], row["scores"], strict=True)}
        shown = [row["action"] for row in own]

        def value(items, own=own, scores=scores):
            return sum(mu(row, item, scores) for row, item in zip(own, items, strict=True))

        policy = own[0]["policy"]
        regret[policy] += max(map(value, permutations(offer or scores, len(own)))) - value(shown)
        order[policy] += max(map(value, permutations(shown))) - value(shown)
    return dict(regret), dict(order)


def write_scattered(folder, rows, seed, files=3):
    """Shuffled, so that most slates are split across files."""
    order = np.random.default_rng(seed).permutation(len(rows))
    for number, part in enumerate(np.array_split(order, files)):
        write_parquet(folder / f"{number}.parquet", [rows[place] for place in part])
    return folder


def assert_as_searched(found, rows, mu, offer=None):
    regret, order = searched(rows, mu, offer)
    assert found.regret == approx(regret)
    by_order = "SELECT policy, sum(order_regret) FROM regret_by_position GROUP BY ALL"
    assert found.pairs(by_order) == approx(order)
    assert found.pairs("SELECT policy, sum(gap) FROM rounds GROUP BY ALL") == approx(regret)
    assert found.ledger.rounds == found.value("SELECT count(*) FROM rounds") == len(rows)
