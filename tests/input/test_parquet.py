"""Parquet logs as other programs write and lay them out."""

import os
import unicodedata
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pytest import approx

import regretlab
from regretlab.checks import Fault
from tests.input.samples import CSV, REGRET, ROUNDS, ROWS, assert_refused, rounds_by_policy, write
from tests.support import MU, write_mu, write_parquet


def test_files_and_partitions_of_each_writer(scan, tmp_path):
    logs, table = tmp_path / "logs", pa.table(ROUNDS)
    folders = {name: logs / f"policy={name}" for name in ("pandas", "polars", "duckdb", "spark")}
    for folder in folders.values():
        folder.mkdir(parents=True)
    frame = table.to_pandas().astype({"action": "category", "timestamp": "datetime64[ns]"})
    frame.set_index("timestamp").to_parquet(folders["pandas"], partition_cols=["context"])
    polars = pl.DataFrame(table).cast({"action": pl.Categorical, "reward": pl.UInt8})
    polars.write_parquet(folders["polars"], partition_by=["context", "action"])
    duckdb.from_arrow(table).write_parquet(str(folders["duckdb"]), partition_by=["reward"])
    part = folders["spark"] / "part-00000-c000.snappy.parquet"
    pq.write_table(table, part, flavor="spark", store_schema=False)
    pq.write_table(table.slice(0, 0), folders["spark"] / "part-00001-c000.snappy.parquet")
    write(folders["spark"] / "part-00002-c000.snappy.parquet", "")
    write(folders["spark"] / f".{part.name}.crc", "crc")
    write(logs / "_SUCCESS", "")
    write_parquet(logs / "_temporary/0/policy=spark/part-00003.parquet", table)

    done = scan(logs)

    assert rounds_by_policy(done) == dict.fromkeys(folders, ROWS)
    assert done.regret == approx(dict.fromkeys(folders, REGRET))
    assert done.check("input_files")["status"] == "passed"


def test_awkward_names_are_read_once_each(scan, tmp_path):
    names = ["log[1]", "log1", "é ü", "it's", 'a"b', "a*", "a?", "{a,b}", "a%20b", "a\nb"]
    logs = tmp_path / "logs [x]"
    for name in names:
        write_parquet(logs / f"{name}.parquet", ROUNDS | {"policy": [repr(name)] * 6})
    (logs / "again.parquet").symlink_to("log1.parquet")
    (logs / "loop").symlink_to(logs)
    write(logs / "README.md", "Logs")
    done = scan(logs, logs / "log[1].parquet", logs / "log*.parquet")
    assert done.regret == approx(dict.fromkeys(map(repr, names), REGRET))
    assert "Skipped 1 file of no known format" in done.check("input_files")["message"]


def test_columns_in_the_path(scan, tmp_path):
    write_parquet(tmp_path / "logs/action=9/Policy=a%2Fb/segment=007/0.parquet", ROUNDS)
    write_parquet(tmp_path / "logs/policy=c/segment=7/000000_0", ROUNDS)
    found = scan(tmp_path / "logs").pairs("SELECT policy, segment, regret FROM regret_by_segment")
    assert found == approx({("a/b", "007"): REGRET, ("c", "7"): REGRET})

    write_parquet(tmp_path / "logs/policy=c/segment=__HIVE_DEFAULT_PARTITION__/0.parquet", ROUNDS)
    assert scan(tmp_path / "logs").ledger.rejected[Fault.required_values] == 6


def test_types_and_capitals_that_change_between_files(scan, tmp_path):
    ids, rewards = [7, 7, 7, 7, 8, 7], ROUNDS["reward"]
    kinds = {
        "bool": (pa.array(ids, pa.int8()), list(map(bool, rewards))),
        "double": (list(map(float, ids)), [0.6 * reward for reward in rewards]),
        "float": (pa.array(ids, pa.float32()), pa.array(rewards, pa.float32())),
        "decimal": ([Decimal(f"{one}.00") for one in ids], [Decimal(f"{r}.0") for r in rewards]),
        "text": (list(map(str, ids)), list(map(str, rewards))),
        "padded": ([f" {one}.0 " for one in ids], rewards),
        "bytes": ([b"%d" % one for one in ids], rewards),
        "dictionary": (pa.array(map(str, ids)).dictionary_encode(), rewards),
    }
    for number, (kind, (actions, values)) in enumerate(kinds.items()):
        columns = ROUNDS | {"action": actions, "reward": values, "policy": [kind] * 6}
        spell = [str.lower, str.upper, " {} ".format][number % 3]
        renamed = {spell(name): column for name, column in columns.items()}
        write_parquet(tmp_path / f"logs/{kind}.parquet", renamed)
    mu = {(context, 6 + int(action[1])): value for (context, action), value in MU.items()}
    done = scan(tmp_path / "logs", "--oracle", write_mu(tmp_path / "mu.parquet", mu))
    assert done.regret == approx(dict.fromkeys(kinds, REGRET))
    totals = done.pairs("SELECT policy, total_reward FROM regret_by_policy")
    assert totals == approx(dict.fromkeys(kinds, 4) | {"double": 2.4})


def test_numbers_stored_as_bytes_are_neither_blank_nor_repeated(scan, tmp_path):
    """Some end in a space or a tab, and some happen to be UTF-8."""
    ids = [number.to_bytes(8) for number in (*range(300), 0xC3A9, 0xC3A920)]
    log = [{"id": one, "t": 1, "context": "A", "action": "a1", "reward": 1} for one in ids]
    done = scan(write_parquet(tmp_path / "log.parquet", log), "--id", "id")
    assert [row["id"] for row in done.rows("FROM rounds ORDER BY file_row")] == [
        one.hex().upper() for one in ids
    ]


def test_bytes_are_text_just_where_python_can_decode_them(scan, tmp_path):
    edges = [0x41, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0]
    tails = [[second, *[0x80] * more] for second in edges for more in range(3)]
    values = [bytes([0x78, first, *tail, 0x78]) for first in range(0xBF, 0xF7) for tail in tails]

    def spelled(value):
        try:
            return unicodedata.normalize("NFC", value.decode())
        except UnicodeDecodeError:
            return value.hex().upper()

    log = [{"segment": one, "t": 1, "context": "A", "action": "a1", "reward": 1} for one in values]
    found = scan(write_parquet(tmp_path / "log.parquet", log)).rows("FROM segments")
    assert {row["segment"] for row in found} == set(map(spelled, values))


def test_labels_that_differ_stay_apart(scan, tmp_path):
    texts = ["7", "007", "7.5", "7.50", "NA", "null", "a", "A", "1e3", "1000"]
    large = [2**53, 2**53 + 1, 2**64 - 1]
    for name, contexts in {"a": texts, "b": pa.array(large, pa.uint64())}.items():
        rounds = {"context": contexts, "action": ["x"] * len(contexts)}
        write_parquet(tmp_path / f"logs/{name}.parquet", rounds | {"reward": [0] * len(contexts)})
    gaps = {str(label): number / 100 for number, label in enumerate([*texts, *large])}
    mu = write(tmp_path / "mu.csv", "context,x,y\n" + "".join(f"{c},0,{gaps[c]}\n" for c in gaps))
    done = scan(tmp_path / "logs", "--oracle", mu)
    assert done.pairs("SELECT context, regret FROM regret_by_context") == approx(gaps)


def test_several_context_columns_do_not_run_together(scan, tmp_path):
    log = {"p": ['a","b', "a", "e\u0301"], "q": ["c", 'b","c', "TRUE"]}
    path = write_parquet(tmp_path / "log.parquet", log | {"action": ["x"] * 3, "reward": [0] * 3})
    mu = {"q": ["c", 'b","c', "true"], "p": ['a","b', "a", "é"], "x": [0] * 3, "y": [0.1, 0.2, 0.4]}
    oracle = write_parquet(tmp_path / "mu.parquet", mu)
    done = scan(path, "--oracle", oracle, "--context", "p", "--context", "q")
    assert done.pairs("SELECT context, regret FROM regret_by_context") == approx(
        {r'["a\",\"b","c"]': 0.1, r'["a","b\",\"c"]': 0.2, '["é","true"]': 0.4}
    )


@pytest.mark.parametrize(("kind", "first"), [(pa.float64(), 2.0**53), (pa.float32(), 2.0**24)])
def test_ids_that_a_float_has_rounded_are_refused(run, tmp_path, kind, first):
    actions = pa.array([first, first + 1] * 3, kind)
    log = write_parquet(tmp_path / "log.parquet", ROUNDS | {"action": actions})
    assert_refused(run(log, "--estimate-oracle"), log, "too large to be exact")


@pytest.mark.parametrize("bound", [0.1, 99.9, 0.005])
def test_a_float32_reward_at_a_bound_is_inside_it(scan, tmp_path, bound):
    rewards = pa.array([bound, -bound] * 3, pa.float32())
    assert rewards[0].as_py() != bound
    log = write_parquet(tmp_path / "log.parquet", ROUNDS | {"reward": rewards})
    done = scan(log, "--estimate-oracle", "--reward-bounds", -bound, bound)
    assert done.value("SELECT max(reward) FROM rounds") == bound


def test_frames_give_what_files_give(tmp_path):
    table = pa.table(ROUNDS)
    frames = {
        "arrow": table,
        "pandas": table.to_pandas().set_index("timestamp").astype({"context": "category"}),
        "polars": pl.DataFrame(table).cast({"action": pl.Enum(["a1", "a2"])}),
        "lazy": pl.DataFrame(table).lazy(),
        "pieces": [table.slice(0, 2), write_parquet(tmp_path / "rest.parquet", table.slice(2))],
    }
    wide = pd.Series(MU).rename_axis(["context", "action"]).unstack()
    mix = {"m": pl.DataFrame({"context": ["B"], "weight": [2]})}
    done = regretlab.run(policy_log=frames, oracle=wide, mix=mix, out=tmp_path / "out")
    found = done.query("SELECT policy, avg_regret FROM regret_by_mix WHERE mix = 'm'")
    assert dict(found.rows()) == approx(dict.fromkeys(frames, REGRET / 2))


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(ROUNDS | {"action": [1, "a", 2.5, None, 1, 1]}),
        pd.DataFrame(ROUNDS | {"action": [2**70] * 6}),
        pd.DataFrame([[1, 2]], columns=["action", "action"]),
        pd.Series([1, 2]),
        pl.Series([1, 2]),
        pl.DataFrame(ROUNDS).lazy().select("absent"),
        pl.DataFrame(ROUNDS).with_columns(action=pl.Series([object()] * 6, dtype=pl.Object)),
    ],
)
def test_frames_that_cannot_be_stored(frame):
    with pytest.raises(regretlab.InputError, match="Cannot read the frame"):
        regretlab.check(frame, estimate_oracle=True)


def test_a_missing_column_names_those_found(run, tmp_path):
    write_parquet(tmp_path / "logs/1.parquet", ROUNDS)
    renamed = pa.table(ROUNDS).rename_columns({"reward": "rewards"})
    late = write_parquet(tmp_path / "logs/2.parquet", renamed)
    found = "'timestamp', 'context', 'action', 'rewards'"
    assert_refused(run(tmp_path / "logs"), late, "Did you mean 'rewards'?", found, "--reward")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"Reward": [0] * 6}, "2 columns that could be 'reward'"),
        ({"reward": [[1]] * 6}, "is BIGINT[], not a number"),
        ({"timestamp": [True] * 6}, "not a timestamp, a date or a round number"),
        ({"timestamp": list(range(6))}, "a plain number in"),
        ({"policy": ["a"] * 6}, "has no column 'policy'"),
        ({"file_row_number": [1] * 6}, "a reserved name"),
    ],
)
def test_columns_that_are_ambiguous_or_of_no_use(run, tmp_path, columns, message):
    write_parquet(tmp_path / "logs/1.parquet", ROUNDS)
    write_parquet(tmp_path / "logs/2.parquet", ROUNDS | columns)
    assert_refused(run(tmp_path / "logs"), message)


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda whole: whole[: len(whole) // 2], id="truncated"),
        pytest.param(lambda whole: whole[:4] + b"\xff" * 300 + whole[304:], id="pages"),
        pytest.param(lambda whole: whole[:-200] + b"\xff" * 192 + whole[-8:], id="footer"),
        pytest.param(lambda whole: whole.replace(b"context", b"cont\xffxt"), id="column name"),
        pytest.param(lambda whole: whole.replace(b"a2", b"a\xff"), id="value"),
        pytest.param(lambda whole: bytes(range(256)), id="junk"),
        pytest.param(lambda whole: CSV.encode(), id="text"),
    ],
)
def test_damaged_parquet(run, tmp_path, damage):
    log = write_parquet(tmp_path / "log.parquet", ROUNDS)
    assert_refused(run(write(log, damage(log.read_bytes()))), log)


def test_paths_that_cannot_be_read(run, tmp_path):
    assert_refused(run(tmp_path / "absent/*.parquet"), "Found no Parquet")
    assert_refused(run("https://localhost/log.parquet"), "Give a local path, or an s3://")
    assert_refused(run("~no-such-user/log.parquet"), "unknown user")
    assert_refused(run(tmp_path / ("x" * 300)), "x" * 300)

    log = write(tmp_path / "bytes" / os.fsdecode(b"caf\xe9.csv"), CSV)
    assert_refused(run(log.parent), r"caf\xe9.csv", "not UTF-8")
    assert_refused(run(log), "not UTF-8")

    write(tmp_path / "links/log.csv", CSV).with_name("gone.csv").symlink_to("nowhere")
    assert_refused(run(tmp_path / "links"), "gone.csv")
    os.mkfifo(tmp_path / "pipe.csv")
    assert_refused(run(tmp_path / "pipe.csv"), "is a pipe")


@pytest.mark.parametrize(
    ("sign", "cause"),
    [
        ("_delta_log/0.json", "deleted and replaced rows"),
        (".hoodie/x", "deleted and replaced rows"),
        ("metadata/v1.metadata.json", "deleted and replaced rows"),
        ("metadata/version-hint.text", "has no metadata file"),
    ],
)
def test_a_table_format_is_not_read_as_plain_files(run, tmp_path, sign, cause):
    write_parquet(tmp_path / "table/data/part-0.parquet", ROUNDS)
    write(tmp_path / "table" / sign, "1")
    for pattern in ("table", "table/data", "table/*/*.parquet"):
        assert_refused(run(tmp_path / pattern), cause)
