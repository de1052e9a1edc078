"""Grouping, joining and adding up on arrays, against plain loops."""

import math
import threading
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from regretlab.analysis.slates import design_effects, slate_squares
from regretlab.rounds import storage, totals
from regretlab.rounds.blocks import Block, condensed, joined
from regretlab.rounds.hashes import order_of_hashes, repeated, shares, within
from regretlab.rounds.keys import Groups, Join, constant
from regretlab.rounds.offers import Offers
from regretlab.rounds.storage import write_blocks
from regretlab.rounds.sums import FACTORS, sums_over
from regretlab.rounds.totals import FirstOnOffer, View, added_up
from regretlab.scan.columns import OF_A_ROUND
from regretlab.scan.encoding import merged
from regretlab.scan.spellings import Recoded

quick = settings(max_examples=60, deadline=None, derandomize=True)
# Small keys are counted, large ones sorted, and several large ones overflow a single number.
KEY = st.integers(-1, 3) | st.integers(0, 2**30) | st.integers(-(2**63), 2**63 - 1)
LISTS = st.lists(st.lists(st.integers(0, 6), max_size=4), min_size=1, max_size=12)
LISTS |= st.lists(st.lists(st.integers(0, 6), min_size=3, max_size=3), min_size=1, max_size=12)


def offers_of(lists):
    actions = np.array([one for own in lists for one in own], np.int8)
    return Offers.of_sizes(np.array([len(own) for own in lists]), actions)


@quick
@given(st.lists(st.tuples(KEY, KEY, KEY, st.integers(0, 9)), min_size=1, max_size=30))
def test_groups_are_the_distinct_keys_in_order(rows):
    *keys, values = np.array(rows).T
    groups, sums = Groups([*keys, constant(5, len(rows))], len(rows)), Counter()
    for *key, value in rows:
        sums[tuple(key)] += value
    assert [rows[row][:3] for row in groups.rows] == sorted(sums)
    assert [*zip(*map(groups.of, keys), strict=True)] == sorted(sums)
    assert groups.sum(values).tolist() == [sums[key] for key in sorted(sums)]
    assert [rows[row][:3] for row in groups.rows[groups.place]] == [row[:3] for row in rows]


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        (np.int8, [127, -128, 0]),
        (np.int16, [301, 299, 300]),
        (np.uint64, [2**63 + 1, 2**63, 2**63]),
    ],
)
def test_keys_of_any_type_and_range_keep_their_order(kind, values):
    key, flag = np.array(values * 2, kind), np.repeat([True, False], 3)
    groups, expected = Groups([key, flag], 6), sorted({*zip(key, flag, strict=True)})
    assert [*zip(key[groups.rows], flag[groups.rows], strict=True)] == expected
    assert [*zip(groups.of(key), groups.of(flag), strict=True)] == expected


@pytest.mark.parametrize("spread", [10, 3000, 10**9])
def test_long_columns_are_counted_and_added_up_as_short_ones_are(spread):
    rng, size = np.random.default_rng(0), 30_000
    keys = [rng.integers(-128, 128, size, np.int8), rng.integers(-spread, spread, size)]
    groups, terms = Groups(keys, size), rng.integers(128, size=size, dtype=np.int8)
    _, place = np.unique(keys, axis=1, return_inverse=True)
    assert groups.sum(terms).tolist() == np.bincount(place.ravel(), terms).tolist()
    assert groups.sum(constant(0.5, size)).tolist() == (np.bincount(place.ravel()) / 2).tolist()


def test_sums_from_several_blocks_are_condensed():
    columns = {"arm": [0, 1], "rounds": [2.0, 3], "max_inverse": [4.0, 5]}
    block = Block({name: np.array(values) for name, values in columns.items()})
    found = condensed(joined([block, block.plus(max_inverse=np.array([6.0, 1]))])).columns
    assert {name: column.tolist() for name, column in found.items()} == {
        "arm": [0, 1],
        "rounds": [4, 6],
        "max_inverse": [6, 5],
    }


def test_a_column_that_another_file_lends_is_not_stored_again(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "SMALL", 1)
    own = Block({"code": np.arange(1000) % 2, "propensity": np.linspace(0.1, 1, 1000)})
    (first,) = write_blocks(tmp_path / "first", [("rounds", own)])
    own = first.read()
    made = own.plus(code=(1 - own["code"]).astype(np.int8))
    (second,) = write_blocks(tmp_path / "second", [("rounds", first.lending(own, made))])
    assert second.path.stat().st_size < own["propensity"].nbytes
    found = second.read()
    assert all(np.array_equal(found[name], made[name]) for name in ("code", "propensity"))


@pytest.mark.parametrize("ids", [[0, 1, 2], [2, 0, 1]])
def test_offers_are_stored_again_only_if_their_ids_differ(tmp_path, monkeypatch, ids):
    monkeypatch.setattr(storage, "SMALL", 1)
    lists = [[0, 2, 1], [1, 0, 2]] * 1000
    own = Block({"reward": np.arange(2000.0)}, offers_of(lists))
    (first,) = write_blocks(tmp_path / "first", [("offers", own)])
    own = first.read()
    made = Recoded(first, 0, {"offered_id": np.array(ids, np.int8)}).of(own, None)
    (second,) = write_blocks(tmp_path / "second", [("sound", first.lending(own, made))])
    assert second.read().offers.actions.tolist() == [ids[one] for row in lists for one in row]
    assert (second.size < own.offers.actions.nbytes) == (ids == [0, 1, 2])


def test_counted_rounds_merge_too():
    ones = np.ones(12)
    counts = {"arm": np.arange(12) % 2, "rounds": 5 * ones, "reward_sum": 2 * ones}
    total = merged(Block(counts | {"reward_squares": 2 * ones, "propensity": ones / 4}))
    assert total["rounds"].tolist() == [30, 30]
    assert total["reward_inverse"].tolist() == [48, 48]


@quick
@given(st.data(), st.sampled_from([3, 2**20]))
def test_a_join_finds_the_first_match_or_none(data, largest):
    table = data.draw(st.lists(st.tuples(*[st.integers(0, largest)] * 2), max_size=12))
    asked = table + data.draw(st.lists(st.tuples(*[st.integers(-1, largest + 1)] * 2), min_size=1))
    keys = np.array([*table, (0, -1)]).T  # the last has a NULL
    join = Join(list(keys), {"row": np.arange(len(table) + 1)})
    found = join.value("row", join.slots(list(np.array(asked).T)))
    assert found.tolist() == [table.index(key) if key in table else -1 for key in asked]


@quick
@given(LISTS, st.permutations(range(7)), st.integers(0, 7))
def test_offers(lists, order, ranked):
    offers, ranking = offers_of(lists), order[:ranked]
    repeats = {place for place, own in enumerate(lists) if len(set(own)) < len(own)}
    assert set(offers.with_repeats()) == repeats
    if any(lists):
        best = offers.first_largest(offers.actions) - offers.edges[:-1]
        assert all(at == own.index(max(own)) for at, own in zip(best, lists, strict=True) if own)
    table = {"rule": np.zeros(ranked, int), "offered_id": np.array(ranking, int)}
    view = View(Block({"rule": np.zeros(len(lists), int)}, offers), {})
    first = [next((one for one in ranking if one in own), -1) for own in lists]
    lookup = FirstOnOffer(table, ["rule"], "row")
    assert lookup.column("offered_id", view).tolist() == first
    assert lookup.column("offered_id", View(Block(lookup.found(view)), {})).tolist() == first
    counts = view.total(["rule", "offered_id"], ["rounds"])
    expected = Counter(one for own in lists for one in own)
    assert dict(zip(counts["offered_id"], counts["rounds"], strict=True)) == expected


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("clicks", [False, True])
def test_every_sum_is_its_product_whether_or_not_rounds_were_merged(
    weighted, clicks, tmp_path, monkeypatch
):
    rng, size = np.random.default_rng(0), 600
    columns = {
        "day": np.sort(rng.integers(4, size=size)),
        "arm": rng.integers(3, size=size),
        "reward": rng.integers(2, size=size, dtype=np.int8) if clicks else rng.random(size),
        "propensity": rng.choice([0, 0.1, 0.5], size),
        "mu": rng.choice([0.2, 0.6], size),
        "mu_star": np.full(size, 0.6),
    } | ({"row_weight": rng.choice([1, 2.5], size)} if weighted else {})
    sums, expected = sums_over(propensities=True, scores=True), Counter()
    for values in zip(*columns.values(), strict=True):
        row = {"row_weight": 1} | dict(zip(columns, map(float, values), strict=True))
        row["inverse_propensity"] = 1 / row["propensity"] if row["propensity"] else 0
        row |= {"gap": 0.6 - row["mu"], "is_optimal": row["mu"] == 0.6}
        for name in set(sums) - {"max_inverse"}:
            expected[row["day"], row["arm"], name] += math.prod(map(row.get, FACTORS[name]))
        expected[row["day"], row["arm"], "max_inverse"] = 10

    parts = [Block(columns).take(rows) for rows in np.array_split(np.arange(size), 5)]
    parts = [merged(part) if number % 2 else part for number, part in enumerate(parts[::-1])]
    assert ["rounds" in part.columns for part in parts] == [False, True, False, True, False]
    stored = write_blocks(tmp_path / "blocks", (("rounds", part) for part in parts))
    monkeypatch.setattr(totals, "FOLD_ROWS", 5)
    keys = ["day", "arm"]
    total = added_up((View(one.read(), OF_A_ROUND).total(keys, sums) for one in stored), keys, sums)
    places = list(zip(total["day"], total["arm"], strict=True))
    assert places == sorted(set(places))
    found = {(*key, name): total[name][row] for row, key in enumerate(places) for name in sums}
    assert found == approx(expected)


def test_a_slate_that_two_policies_share_counts_whole_for_each():
    """Its terms add up to 6: policy 0 has (1 + 3) × 6 + 2², over 1 + 9 + 4."""
    block = Block({"slate": np.array([7, 7, 7, 8]), "policy_id": np.array([0, 1, 0, 0])})
    squares = slate_squares(block, {"gain": np.array([1.0, 2, 3, 2])})
    assert design_effects([squares])["gain"] == approx([28 / 14, 2 * 6 / 4])


@pytest.mark.parametrize("are_quick", [True, False])
def test_only_slow_work_stays_in_threads_and_all_comes_back_in_order(are_quick, monkeypatch):
    monkeypatch.setattr(totals, "QUICK_SECONDS", 60 if are_quick else -1)
    done = totals.in_threads(lambda item: (item, threading.get_ident()), iter(range(20)), 2)
    items, threads = zip(*done, strict=True)
    assert items == tuple(range(20))
    assert {one == threading.get_ident() for one in threads[3:]} == {are_quick}


@pytest.mark.parametrize("first", [0, 2**64 - 2**55, 2**64 - 9])
@pytest.mark.parametrize("size", [0, 50, 30_000])
def test_hashes_that_differ_only_in_their_last_bits_are_put_in_order(size, first):
    rng = np.random.default_rng(0)
    hashes = rng.choice(rng.integers(first, 2**64, size=20_000, dtype=np.uint64), size)
    hashes ^= rng.integers(2, size=size, dtype=np.uint64)
    expected = sorted(range(size), key=hashes.tolist().__getitem__)
    assert order_of_hashes(hashes).tolist() == expected


@pytest.mark.parametrize("count", [1, 3, 4])
def test_shares_find_each_repeat_once_wherever_it_lies(count):
    edges = [0, 2**64 - 1, *(2**64 // part + step for part in (2, 3, 4) for step in (-1, 0))]
    runs = [np.array(sorted([*edges, own]), np.uint64) for own in (7, 2**63 + 7)]
    found = [repeated(run[within(run, share)] for run in runs) for share in shares(count)]
    assert np.concatenate(found).tolist() == sorted(edges)


def test_a_total_with_only_some_sums_of_squares_is_not_taken_for_clicks():
    rounds = Block({"key": np.array([0, 0]), "reward": np.array([2.0, 3.0])})
    sums = ("rounds", "reward_sum", "reward_squares_w2")
    again = View(View(rounds, {}).total(["key"], sums), {}).total(["key"], sums)
    assert [again[name].item() for name in sums] == [2, 5, 13]
