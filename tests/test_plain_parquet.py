"""The quick reader of plain Parquet makes just the rounds that SQL does, whatever the rows hold."""

import math
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from regretlab.scan import batches, encoding, engine, plain_chunks, plain_parquet
from regretlab.warehouse.database import Database
from tests.parsing import assert_same_sums, parsed, scanned
from tests.support import day, write_parquet

ACTIONS = ["red", "green", "7", "grey", "blue"]
FLAWS = {
    "event": [None, " ", "e00001"],
    "timestamp": [None],
    "policy": [None, ""],
    "context": [None, " home "],
    "action": [None, "7.0", "pink"],
    "shown": [None, [], ["red", None], ["red", "red", "green"]],
    "model": [None, [0.1], [0.2, None, 0.3], [math.nan] * 3, [0.1, 1e200, 0.1]],
    "reward": [None, math.nan, math.inf, -1.0, 0.25],
    "wish": [None, " ", "7.0", " red", "pink"],
    "spend": [None, math.nan, math.inf],
    "times": [None, 0.0, math.nan],
    "propensity": [None, 0.0, 1.5, math.nan],
}
CATALOGUE = """action,context,valid_from,valid_until
red,,,
green,,,2026-03-02 17:00
7.0,home,,
grey,,2026-03-03,
blue,,,
"""
OPTIONS = {
    "nothing": {},
    "weights": {"weight": "times", "segment": ["shelf", "member"], "window": "6h"},
    "conversions": {
        "derive": {"reward": "reward / 2", "kind": "shelf + 0.5"},
        "context": ["context", "kind"],
        "timezone": "Asia/Tokyo",
    },
    "a zone": {"timezone": "America/St_Johns", "window": "6h"},
    "offers": {"available": "shown", "id": "event"},
    "scores": {"available": "shown", "scores": "model", "weight": "times", "rewards": True},
    "lists as text": {
        "available": "listed",
        "scores": "model",
        "derive": {"listed": "shown::TEXT"},
    },
    "a map": {"scores": "scored", "derive": {"scored": "try(map(shown, model))"}},
    "an object": {
        "available": "shown",
        "scores": "found",  # a name that the SQL has a use for too
        "derive": {"found": "to_json(try(map(list_reverse(shown), model)))::TEXT"},
    },
    "a catalogue": {"available": "shown", "scores": "model", "catalogue": True},
    "a filter": {"where": "shelf = 1 AND event NOT BETWEEN 'e00150' AND 'e00299'", "rewards": True},
    "a list to filter by": {"where": "action IN ('red', 'green', '7', 'grey', '7.0', 'pink')"},
    "a candidate": {"candidate": {"mine": "wish", "shelved": "shelf"}, "metric": {"spend": "up"}},
    "a candidate among offers": {"candidate": {"mine": "wish"}, "available": "shown"},
    "joined metrics": {"metric": {"spend": "up", "returned": "down"}, "rewards": True},
}


def rows_with_flaws(seed, share):
    chance = random.Random(seed)
    for number in range(400):
        shown = chance.sample(ACTIONS, 3)
        row = {
            "event": f"e{number:05}",
            "timestamp": day(0, number / 10),
            "policy": chance.choice("pq"),
            "context": chance.choice(["home", "cart"]),
            "shelf": chance.randrange(2),
            "member": chance.random() < 0.5,
            "action": chance.choice(shown),
            "shown": shown,
            "model": [chance.randrange(5) / 4 for _ in shown],  # so that some tie
            "reward": float(chance.random() < 0.3),
            "wish": chance.choice(ACTIONS),
            "spend": chance.random(),
            "times": chance.choice([1.0, 2.5]),
            "propensity": chance.choice([0.1, 0.8]),
        }
        yield row | {
            name: chance.choice(bad) for name, bad in FLAWS.items() if chance.random() < share
        }


@pytest.mark.parametrize(("share", "files"), [(0, 1), (0.05, 7), (0.6, 1)])
@pytest.mark.parametrize("case", OPTIONS)
def test_it_agrees_with_sql(case, share, files, tmp_path, monkeypatch):
    rows = list(rows_with_flaws(len(case), share))
    if files > 1:  # one with a row that has no time would be a batch of its own
        rows = [row for row in rows if row["timestamp"]]
    (logs := tmp_path / "logs").mkdir()
    for own in np.array_split(np.arange(len(rows)), files):
        table = pa.Table.from_pylist(rows).take(own)
        pq.write_table(table, logs / f"{own[0]:03}.parquet", row_group_size=150)
    options = OPTIONS[case] | {"logs": logs}
    if options.get("rewards"):
        clicks = [
            {"event": row["event"], "reward": row["reward"], "returned": row["spend"]}
            for row in rows[::3]
        ]
        options |= {"rewards": write_parquet(tmp_path / "clicks.parquet", clicks), "id": "event"}
    if options.get("catalogue"):
        (tmp_path / "catalogue.csv").write_text(CATALOGUE)
        options["catalogue"] = tmp_path / "catalogue.csv"
    monkeypatch.setattr(plain_chunks, "BLOCK_ITEMS", 128 if files == 1 else 400)
    monkeypatch.setattr(plain_chunks, "STREAMED_ROWS", 3)
    monkeypatch.setattr(plain_parquet, "FEWEST_ROWS", 0)
    monkeypatch.setattr(batches, "BACKLOG", 1)
    by_sql = []
    read_by_sql = engine.Engine._read_by_sql
    monkeypatch.setattr(
        engine.Engine,
        "_read_by_sql",
        lambda *arguments: by_sql.append(len(arguments)) or read_by_sql(*arguments),
    )
    found = parsed(tmp_path / "plain", threads=2, **options)  # which share the one batch
    doubts = share or "catalogue" in options
    assert by_sql == ([5] if doubts else [])  # for the doubted rows alone, not the whole batch
    monkeypatch.setattr(engine, "is_plain", lambda *_: False)
    sound = assert_same_sums(found, parsed(tmp_path / "sql", **options))
    assert (sound < 400) if doubts or "where" in options else (sound == 400)


@pytest.mark.parametrize("derive", [{}, {"age": "age + 0"}], ids=["stored", "one derived"])
def test_what_was_learned_agrees_with_sql(derive, tmp_path, monkeypatch):
    rng, size = np.random.default_rng(0), 6000
    spend, age = rng.normal(size=size).round(1), rng.integers(80, size=size)
    plan, member = rng.choice(["free", "paid", "it's"], size), rng.random(size) < 0.5
    action = rng.integers(2, size=size)
    chance = (0.2 + 0.3 * member + age / 200) * np.where((spend > 0) == action, 1, 0.3)
    plan[-5:], spend[-20:-10] = "new", math.nan
    columns = {
        "t": np.arange(size),
        "spend": pa.array(spend.astype(np.float32), mask=rng.random(size) < 0.1),
        "age": age,
        "the plan": pa.array(plan, mask=rng.random(size) < 0.1),
        "member": member,
        "action": action,
        "reward": 1.0 * (rng.random(size) < chance),
    }
    pq.write_table(pa.table(columns), tmp_path / "log.parquet", row_group_size=2500)
    options = {"logs": tmp_path / "log.parquet", "feature": [*columns][1:5], "derive": derive}
    asked, stream = set(), Database.stream

    def noted(db, query, *arguments, **values):
        asked.update(values.get("keys", ()))
        return stream(db, query, *arguments, **values)

    monkeypatch.setattr(Database, "stream", noted)
    found = parsed(tmp_path / "plain", **options)
    assert asked == ({"rule", "level", "bin_1"} if derive else {"rule"})
    monkeypatch.setattr(engine, "is_plain", lambda *_: False)
    assert assert_same_sums(found, parsed(tmp_path / "sql", **options)) == size


@pytest.mark.parametrize("kind", [pa.large_list, lambda item: pa.list_(item, 2)])
def test_every_kind_of_list(kind, scan, tmp_path):
    columns = {
        "t": [1, 2, 3],
        "action": ["a", "b", "b"],
        "reward": [1, 0, 1],
        "shown": pa.array([["a", "b"], ["a", "b"], ["b", "c"]], kind(pa.string())),
        "model": pa.array([[0.5, 0.25], [0.5, 0.25], [0.25, 0.75]], kind(pa.float32())),
    }
    log = write_parquet(tmp_path / "log.parquet", columns)
    assert scan(log, "--available", "shown", "--scores", "model").regret == {"all": 0 + 0.25 + 0.5}


@pytest.mark.parametrize(
    "kinds",
    [
        [pa.string(), pa.large_string(), pa.dictionary(pa.int32(), pa.string())],
        [pa.dictionary(pa.int8(), pa.string())] * 3,  # too narrow for the labels of all three
    ],
    ids=["several writers", "categoricals"],
)
def test_files_of_a_batch_keep_their_own_labels(kinds, scan, tmp_path, monkeypatch):
    monkeypatch.setattr(plain_parquet, "FEWEST_ROWS", 0)
    monkeypatch.setattr(batches, "BACKLOG", 1)
    (logs := tmp_path / "logs").mkdir()
    for file, kind in enumerate(kinds):
        pages = pa.array([f"page {50 * file + n}" for n in range(100)]).cast(kind)
        columns = {"t": [file] * 100, "context": pages, "action": ["a"] * 100, "reward": [1] * 100}
        write_parquet(logs / f"{file}.parquet", columns)
    found = scan(logs, "--estimate-oracle").pairs("SELECT context, rounds FROM regret_by_context")
    assert found == {f"page {n}": 2 if 50 <= n < 150 else 1 for n in range(200)}


@pytest.mark.parametrize(("is_plain", "form"), [(True, list), (True, str), (False, list)])
def test_long_offers_make_short_blocks(is_plain, form, tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "is_plain", lambda *_: is_plain)
    for module in (encoding, plain_chunks):
        monkeypatch.setattr(module, "BLOCK_ITEMS", 5000)
    for module in (engine, plain_chunks):
        monkeypatch.setattr(module, "STREAMED_ROWS", 10)
    chance = random.Random(0)
    offers = [chance.sample(range(1000), 100) for _ in range(200)]
    rows = [{"t": 1, "shown": form(own), "action": own[0], "reward": 1} for own in offers]
    options = {"logs": write_parquet(tmp_path / "log.parquet", rows), "available": "shown"}
    with scanned(tmp_path / "out", **options) as graph:
        (batch,) = graph.value("batches")
        assert [len(one.read()) for one in batch.stored("offers")] == [5000 // 100] * 4


@pytest.mark.parametrize("is_foreseen", [True, False])
def test_derived_columns_meet_their_own_rows_though_sql_reorders(
    is_foreseen, tmp_path, monkeypatch
):
    digit = np.random.default_rng(0).integers(10, size=400_000)
    columns = {"t": digit * 0, "digit": digit.astype(str), "action": digit % 2, "reward": digit * 0}
    pq.write_table(pa.table(columns), tmp_path / "log.parquet", row_group_size=20_000)
    derive = {"context": "CASE WHEN digit IN ('1', '3', '5', '7', '9') THEN 'odd' ELSE 'even' END"}
    if not is_foreseen:
        monkeypatch.setattr(plain_chunks, "_may_reorder", lambda _: False)
    with scanned(
        tmp_path / "out", logs=tmp_path / "log.parquet", derive=derive, threads=2
    ) as graph:
        pairs = {(row["context"], row["action"]) for row in graph.reader().rows("pairs")}
    assert pairs == {("even", "0"), ("odd", "1")}


def test_a_duration_is_a_number_of_its_own_unit(scan, tmp_path):
    elapsed = pa.array([0, 500, 1500, 2500], pa.duration("ns"))
    columns = {"t": elapsed, "context": ["A"] * 4, "action": ["a1"] * 4, "reward": [1] * 4}
    found = scan(write_parquet(tmp_path / "log.parquet", columns), "--window", 1000)
    by_window = found.pairs("SELECT window_start, rounds FROM regret_by_window")
    assert by_window == {0: 2, 1000: 1, 2000: 1}
