"""Spark leaves the cells that DuckDB leaves, for every kind of input, or refuses the input."""

import math
import random
import uuid
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import cycle, islice, product

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from regretlab.errors import InputError
from tests.engines.support import DAY_NS, MONDAY_NS, assert_same_rounds
from tests.parsing import parsed
from tests.production import write_rows
from tests.support import day, write_parquet

pytestmark = pytest.mark.usefixtures("spark")


def write_log(path, rows=None, **columns):
    """Columns repeat to one length, and those left out are sound."""
    columns = {"timestamp": [day(0), day(1)], "action": ["a"], "reward": [0.25, 1.0]} | columns
    arrays = {name: pa.array(values) for name, values in columns.items() if values is not None}
    places = np.arange(rows or max(map(len, arrays.values())))
    return write_parquet(path, {name: one.take(places % len(one)) for name, one in arrays.items()})


def test_labels_of_every_type(tmp_path):
    labels = {
        "text": ["a", " a", "é", "e\u0301", "it's \\n", "${x}", "7.0", "", None],
        "bytes": [b"a", b"\xff\x00", b"", b"\x00\x01 ", "é\t".encode()],
        "double": [7.0, 0.1, 1.5e-7, 2.0**52, 1e7 + 0.5, -0.0, 5e-324, math.nan, math.inf],
        "single": pa.array([0.1, 7, 3e-10, 2**23], pa.float32()),
        "decimal": pa.array(
            [Decimal("7.00"), Decimal("0.10"), Decimal("1e-9")], pa.decimal128(30, 12)
        ),
        "tiny": pa.array([-128, 7], pa.int8()),
        "u8": pa.array([255], pa.uint8()),
        "u16": pa.array([2**16 - 1], pa.uint16()),
        "u32": pa.array([2**32 - 1], pa.uint32()),
        "u64": pa.array([2**64 - 1, 7], pa.uint64()),
        "flag": [True, False],
        "date": [date(2026, 3, 2), date(1500, 1, 1)],
        "naive": pa.array([day(0, 1.5)], pa.timestamp("ms")),
        "zoned": pa.array([day(0)], pa.timestamp("us", "UTC")),
        "nanos": pa.array([10**18 + 1], pa.timestamp("ns")),
        "uuid": pa.array([uuid.UUID(int=2**127 + 7).bytes], pa.uuid()),
        "coded": pa.array(["x", "y"]).dictionary_encode(),
    }
    log = write_log(tmp_path / "log.parquet", unused=[timedelta(1)], **labels)
    assert assert_same_rounds(tmp_path, logs=log, context=list(labels), timezone="Asia/Tokyo") == 9


def test_rewards_of_every_type(tmp_path):
    rewards = [
        [0.1, math.nan, math.inf, -math.inf, -0.0, 1.0000001, None],
        pa.array([0.1, 0.1234, 0.654321, 1 / 3, math.nan], pa.float32()),
        pa.array([Decimal("0.1"), Decimal(1), Decimal(2)], pa.decimal128(38, 18)),
        pa.array([1, 2**64 - 1], pa.uint64()),
        [True, False],
        [b"0.5", b"\xff"],
        [None],
    ]
    for number, values in enumerate(rewards):
        write_log(tmp_path / "logs" / f"{number}.parquet", reward=values)
    assert assert_same_rounds(tmp_path, logs=tmp_path / "logs") == 2 + 4 + 2 + 1 + 2 + 1


def test_numbers_as_text(tmp_path):
    pieces = [*"0125..,,+-eE_% \t\n\u00a0\u2003dfx٣", "250", "inf", "inity", "NaN", "()", "True"]
    chance = random.Random(1)
    texts = {"".join(chance.choices(pieces, k=chance.randint(1, 5))) for _ in range(20_000)}
    texts = sorted(texts | {"1,250", "0,250", "1_000.5", "12,5 %", "0x1p0", "1e999", "FALSE"})
    log = write_log(tmp_path / "log.parquet", reward=texts, action=[f"[{t!r}]" for t in texts])
    assert assert_same_rounds(tmp_path, logs=log, reward_bounds=(-1e9, 1e9)) > 300


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin"])
def test_times_of_every_type(tmp_path, zone):
    # Berlin skips 02:00 to 03:00 on 29 March, and has that hour twice on 25 October.
    nights = [datetime(2026, 3, 29), datetime(2026, 10, 25)]
    times = [night + timedelta(minutes=30 * step) for night in nights for step in range(-3, 9)]
    just_before = pa.array(
        [n - 1 for n in pa.array(times, pa.timestamp("ns")).cast("int64").to_pylist()]
    )
    columns = [
        pa.array([*times, None], pa.timestamp("ms")),
        pa.array(times, pa.timestamp("us", "Asia/Tokyo")),
        just_before.cast(pa.timestamp("ns")),
        just_before.cast(pa.timestamp("ns", "UTC")),
        pa.array([time.date() for time in times]),
    ]
    for number, values in enumerate(columns):
        write_log(tmp_path / "logs" / f"{number}.parquet", timestamp=values, action=range(24))
    old = tmp_path / "logs" / "int96.parquet"
    table = pq.read_table(tmp_path / "logs" / "2.parquet")
    pq.write_table(table, old, use_deprecated_int96_timestamps=True)
    options = {"logs": tmp_path / "logs", "timezone": zone, "window": "1h"}
    assert assert_same_rounds(tmp_path, **options) == 6 * 24 + 1


def test_times_as_text(tmp_path):
    dates = ["2026-10-25", "2026/10/24", "2026-10/25", "2026-9-31", "2026-10-2", "25/10/2026"]
    times = ["", " 2:30", "T02:59:59.9999999", " 24:00", " 24:00:01", " 23:60", " 1:00:60", " 2"]
    zones = ["", "Z", " UTC", "GMT", "+01", " -0130", "+05:45", "+30:99", " IST", "\n", "\u00a0"]
    texts = list(map("".join, product(dates, times, zones)))
    log = write_log(tmp_path / "log.parquet", timestamp=texts, action=[f"[{t!r}]" for t in texts])
    assert assert_same_rounds(tmp_path, logs=log, timezone="Europe/Berlin", window="15min") == 528


def test_round_numbers_of_every_type(tmp_path):
    columns = [
        pa.array([-3, 25, None], pa.int8()),
        pa.array([7, 2**64 - 1], pa.uint64()),
        [3.0, 40.0, 2.5, math.nan, math.inf, 1e30],
        [Decimal("4.0"), Decimal("44.5")],
        ["5", " 51.0\n", "52", "-2", "5.5", "x", "6\v"],
    ]
    for number, values in enumerate(columns):
        write_log(tmp_path / "logs" / f"{number}.parquet", timestamp=values)
    assert assert_same_rounds(tmp_path, logs=tmp_path / "logs", window="10") == 20


def test_file_order_counts_each_policy_across_files(tmp_path):
    options = {"timestamp": None, "action": range(30)}
    write_log(tmp_path / "logs" / "a.parquet", policy=["7", " 7.0", "it's\\", None], **options)
    write_log(tmp_path / "logs" / "b.parquet", policy=[7, 8], **options)
    assert assert_same_rounds(tmp_path, logs=tmp_path / "logs", window="4") == 60


def test_odd_names_partitions_policy_logs_and_csv(tmp_path):
    root = tmp_path / "day [1], {a} 50%:é"
    columns = {"a.b `c`": ["x", "y"], "Back\\slash": ["it's \\n", "${x}", "z"], "action": None}
    for name in ("log[1].parquet", "log1.parquet", "10:00 *.parquet"):
        write_log(root / "logs" / "segment=it's%5C" / name, 6, **columns)
    hidden = write_log(root / "segment=2" / "_hidden.parquet", 6, **columns)
    (root / "logs" / "segment=3").mkdir()
    (root / "logs" / "segment=3" / "log.csv").write_text(
        'timestamp;a.b `c`;Back\\slash;reward\n2026-03-02 10:00;x;${x};"0,5"\n2026-03-03;y;z;1\n'
    )
    rounds = assert_same_rounds(
        root,
        policy_log={"${a} \\'": root / "logs", "other": hidden},
        action="A.B `c`",
        context="copy",
        derive={"copy": "\"back\\slash\" || '\\'"},
        where="copy IN ('it''s \\n\\', '${x}\\') AND segment != '0'",
    )
    assert rounds == 4 * 4 + 1


def test_repeated_ids_and_nested_fields(tmp_path):
    for number in range(2):
        meta = [{"Device": {"kind": kind, "size": 1}, "cost": 0.25} for kind in ("phone", "desk")]
        ids = [float(number * 5 + step) for step in range(10)]  # 5 to 9 are in both files
        write_log(tmp_path / "logs" / f"{number}.parquet", event=ids, meta=meta, user=[[1]])
    derive = {"context": "meta.device.kind", "reward": "greatest(reward - meta.cost, 0)"}
    options = {"logs": tmp_path / "logs", "id": "event", "unit": "user", "derive": derive}
    assert assert_same_rounds(tmp_path, **options) == 15


def test_offers_and_scores_of_every_type(tmp_path):
    floats = [[0.5, 0.25], [0.25, math.nan], [0.1, None], [0.5], [0.5, 0.5], None, [math.inf, 0.0]]
    by_number = pa.map_(pa.int32(), pa.float32())
    files = [
        (["7", " 7.0", "b", "c"], [["b", "7"], ["7", None], [], None, ["7", "7"]], floats),
        (["é"], [["e\u0301", "TRUE"]], [["0.5", " 1_0"], ["x", "1"]]),
        ([7.0, 0.5, 1.5e-7], [[7.0, 0.5], [1.5e-7, 7.0]], [[1, 0]]),
        (["1.5e-07", "0.0001", "10000000.5"], [[1.5e-7, 1e-4, 1e7 + 0.5]], [[Decimal("0.1")] * 3]),
        ([7], [[8, 7]], pa.array([[(7, 0.1), (8, 0.3)], [(7, 0.2)], None], by_number)),
        (["a"], [["a", "b"]], [{"a": 0.5, "b": 1, "c": None}, {"a": None}, None]),
        (['{"b": 1.5, "a": [0]}'], [['{"a":[0],"b":1.5}', "{"]], [[0.25, 0.5]]),
        (["a"], pa.array([[], [None]]), [None]),
    ]
    lists = ['["a", 7]', "['a', '7']", "[a,b]", ' [ "\\u0061",true ] ', '["a", null]', "[a, NULL]"]
    lists += ["[]", "", "a", '["a", "b', "{}"]
    scores = ["[0.5, 1e-1]", '["0.5", 1]', "[0.5, None]", "[NaN, 1]", "[nan, 1]", "0.5", "[1", None]
    scores += [
        '{"7.0": 1, "a": 0.5}',
        "{'a': 0.5, 'b': 0.75}",
        '{"a": null}',
        '{"a": NaN}',
        '{"a": 1',
    ]
    files.append((["a"], lists, scores))
    for number, (action, shown, model) in enumerate(files):
        path, rows = tmp_path / "logs" / f"{number}.parquet", len(action) * len(shown) * len(model)
        write_log(path, rows, action=action, shown=shown, model=model)
    options = {"logs": tmp_path / "logs", "available": "shown", "scores": "model"}
    assert assert_same_rounds(tmp_path, **options) == 30


def test_scores_in_json_lines_whose_actions_change(tmp_path):
    days = [[{"a": 0.5, "b": 0.25}], [{"a": 0.1, "c": 1}, {"c": 1}], [None]]
    for number, scores in enumerate(days):
        rows = [{"timestamp": day(number), "action": "a", "reward": 1, "mu": one} for one in scores]
        write_rows(tmp_path / "logs" / f"{number}.jsonl", rows)
    assert assert_same_rounds(tmp_path, logs=tmp_path / "logs", scores="mu") == 2


def test_keys_of_maps_and_of_json_text(tmp_path):
    values = ['"é\\n"', '"1.50"', "1.50", "1.0", "7", "true", "null", "1e-7", "0.00001", "-2e3"]
    texts = [f'{{"user": {{"page": {value}}}}}' for value in values] + ["{}", "x", '{"user": 1}']
    floats = [[("size", one)] for one in (1.0, 0.1, -0.0, 1.5e-7, 1e-5, 1e7, None)] + [[], None]
    log = write_log(
        tmp_path / "log.parquet",
        event=texts,
        tags=pa.array([[("kind", "x")], [("other", "y")]], pa.map_(pa.string(), pa.string())),
        measures=pa.array(floats, pa.map_(pa.string(), pa.float64())),
    )
    context = ["event.user.page", "tags.kind", "measures.size"]
    assert assert_same_rounds(tmp_path, logs=log, context=context) == 13


def test_unix_times_of_every_type(tmp_path):
    midnight = MONDAY_NS + DAY_NS
    for unit, size in (("s", 10**9), ("ns", 1)):
        times = [midnight // size - 1, midnight // size]
        for number, kind in enumerate((int, float, str)):
            write_log(tmp_path / unit / f"{number}.parquet", timestamp=list(map(kind, times)))
        assert assert_same_rounds(tmp_path, logs=tmp_path / unit, time_unit=unit) == 6


def test_a_list_that_only_duckdb_may_read_stops_the_scan(tmp_path):
    log = write_log(tmp_path / "log.parquet", shown=["[a, b c]"])
    with pytest.raises(InputError, match=r"(?s)cannot read this list: \[a, b c\].*--engine duckdb"):
        parsed(tmp_path / "out", logs=log, engine="spark", available="shown")


def test_many_small_files_and_a_filter_that_empties_some(tmp_path):
    for number, hours in enumerate(islice(cycle(range(0, 90, 7)), 230)):
        times = [day(0, hours), day(0, hours + 5)]
        write_log(tmp_path / "logs" / f"{number:03}.parquet", timestamp=times, file=[number])
    assert assert_same_rounds(tmp_path, logs=tmp_path / "logs", where="file < 150") == 300


@pytest.mark.parametrize(
    ("columns", "options", "named"),
    [
        ({"context": [[1, 2]]}, {}, "the column 'context'"),
        ({"reward": np.array([0.5], "float16")}, {}, "half floats"),
        ({}, {"where": "hash(action) % 2 = 0"}, "HASH"),
        ({}, {"derive": {"context": "log(reward)"}}, "derive.context"),
        ({}, {"derive": {"context": "CAST(reward AS VARCHAR)"}}, "DOUBLE to VARCHAR"),
        ({}, {"where": "regexp_matches(action, 'a')"}, "REGEXP"),
        ({"shown": [[day(0)]]}, {"available": "shown"}, "a list of TIMESTAMP"),
        ({"size": [b"a"]}, {"feature": "size"}, "'size' under --feature"),
        ({"timestamp": None, "policy": [day(0)]}, {}, "timestamp as the policy"),
        ({"timestamp": [day(0), day(-99_999)]}, {"timezone": "CET", "since": "2026-01-01"}, "200"),
    ],
)
def test_refusals_name_the_cause_and_the_other_engine(tmp_path, columns, options, named):
    log = write_log(tmp_path / "log.parquet", **columns)
    with pytest.raises(InputError, match=f"{named}.*--engine duckdb"):
        parsed(tmp_path / "out", logs=log, engine="spark", **options)


def test_a_damaged_file_is_named(tmp_path):
    log = write_log(tmp_path / "log.parquet", action=range(1000))
    start = pq.read_metadata(log).row_group(0).column(1).dictionary_page_offset
    with log.open("r+b") as stream:
        stream.seek(start)
        stream.write(b"\xff" * 100)
    with pytest.raises(InputError, match=r"Spark cannot scan .*log\.parquet"):
        parsed(tmp_path / "out", logs=log, engine="spark")
    assert not (tmp_path / "out" / "cache" / "spark").exists()


def test_sql_on_the_text_of_a_csv_file(tmp_path):
    log = tmp_path / "log.csv"
    log.write_text(
        "t,action,clicks,cost,bot\n"
        "1,a,1,0.25,false\n2,a, 2 ,1e-1,FALSE\n3,a,,0,false\n4,a,1,0,True\n"
    )
    derive = {"reward": "coalesce(clicks, 0) / 2 - cost"}
    assert assert_same_rounds(tmp_path, logs=log, derive=derive, where="NOT bot") == 3
