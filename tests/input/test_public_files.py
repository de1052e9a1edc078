"""Files that other people wrote: the Open Bandit sample and apache/parquet-testing."""

import json
import math

import pyarrow.parquet as pq
import pytest
from pytest import approx

from tests.input.samples import write
from tests.support import outside_data


def test_the_open_bandit_files_run_as_published(scan):
    folder = outside_data("open-bandit")
    expected = json.loads((folder / "expected.json").read_text())["with men_mu.csv"]
    done = scan(
        *("--policy-log", "random", folder / "random_men.csv.gz"),
        *("--policy-log", "bts", folder / "bts_men.csv.gz"),
        *("--context", "position", "--action", "item_id", "--reward", "click"),
        *("--segment", "user_feature_0", "--oracle", folder / "men_mu.csv"),
    )
    columns = "policy, rounds, total_reward AS clicks, regret, empirical_regret"
    rows = done.rows(f"SELECT {columns} FROM regret_by_policy")
    assert {row.pop("policy"): row for row in rows} == {
        policy: approx(figures, abs=1e-6) for policy, figures in expected.items()
    }


def label(value):
    if isinstance(value, bytes):
        return value.decode()
    return json.dumps(value) if isinstance(value, bool) else str(value)


@pytest.mark.parametrize(
    ("name", "action", "reward", "time"),
    [
        ("alltypes_dictionary", "string_col", "bool_col", "timestamp_col"),
        ("alltypes_plain", "date_string_col", "float_col", "timestamp_col"),
        ("alltypes_tiny_pages", "bool_col", "double_col", "timestamp_col"),
        ("byte_array_decimal", None, "value", None),
        ("byte_stream_split.zstd", None, "f32", None),
        ("column_chunk_key_value_metadata", "column1", "column2", None),
        ("datapage_v2.snappy", "a", "c", None),
        ("fixed_length_decimal", None, "value", None),
        ("float16_nonzeros_and_nans", None, "x", None),
        ("hadoop_lz4_compressed", "c1", "v11", None),
        ("int32_decimal", None, "value", None),
        ("int32_with_null_pages", None, "int32_field", None),
        ("int64_decimal", None, "value", None),
        ("lz4_raw_compressed", "c1", "v11", None),
        ("nan_in_stats", None, "x", None),
        ("rle_boolean_encoding", None, "datatype_boolean", None),
        ("single_nan", None, "mycol", None),
    ],
)
def test_other_writers_are_read_as_pyarrow_reads_them(
    run, scan, tmp_path, name, action, reward, time
):
    path = outside_data("parquet-testing") / f"{name}.parquet"
    rows = pq.read_table(path).to_pylist()
    sound = [
        row
        for row in rows
        if row.get(action, "x") is not None
        and row[reward] is not None
        and math.isfinite(row[reward])
    ]
    config = f'action = "{action}"' if action else "[derive]\naction = \"'x'\""
    arguments = (
        *(path, "--config", write(tmp_path / "job.toml", config), "--reward", reward),
        *("--estimate-oracle", "--reward-bounds", -(2**31), 2**31, "--max-rejected", 1),
        *(("--time", time, "--window", "1w") if time else ("--window", 1000)),
    )
    done = scan(*arguments)
    assert (done.ledger.rounds, done.ledger.rows_read) == (len(sound), len(rows))
    if not sound:
        assert run(*arguments).check("has_rounds")["status"] == "failed"
        return
    found = done.rows("FROM rounds ORDER BY file_row")
    assert [row["reward"] for row in found] == approx([float(row[reward]) for row in sound])
    assert [row["action"] for row in found] == [label(row.get(action, "x")) for row in sound]
    if time:
        assert [row["logged_at"] for row in found] == [row[time] for row in sound]
