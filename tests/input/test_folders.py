"""Which of a folder's files count: Delta tables, Spark streams, and files with odd names."""

import json
import shutil
import sys
from datetime import UTC

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from pytest import approx

from regretlab.errors import InputError
from regretlab.ingest.finder import Finder
from tests.input.lakehouse import actions, add_commit
from tests.input.samples import CSV, REGRET, ROUNDS, ROWS, assert_refused, rounds_by_policy, write
from tests.support import write_parquet

TABLE = pa.table(ROUNDS)


def find(*patterns, **options):
    """The names of the files found, and the reason for each that was skipped."""
    finder = Finder(**options)
    files = finder.find(list(map(str, patterns)))
    skipped = {file.path.rpartition("/")[2]: file.reason for file in finder.left_out(files)}
    return [file.name.name for file in files], skipped


def write_rewritten_table(folder, **options):
    """ROUNDS, after a first version in which every round was a mistake."""
    write_deltalake(folder, pa.table(ROUNDS | {"action": ["a2"] * 6}), **options)
    write_deltalake(folder, TABLE, mode="overwrite", **options)
    return folder


def first_add(table):
    return actions(table, "add")[0]


def test_only_the_live_files_of_a_delta_table_count(scan, tmp_path):
    tables = {
        name: write_rewritten_table(tmp_path / f"{name} é%", partition_by=["context"])
        for name in ("folder", "glob", "shell", "partitions", "linked")
    }
    DeltaTable(tables["folder"]).create_checkpoint()
    for context in "ABC":
        (tmp_path / f"link-{context}").symlink_to(tables["linked"] / f"context={context}")
    patterns = {
        "folder": [tables["folder"]],
        "glob": [tables["glob"] / "*/*.parquet"],
        "shell": list(tables["shell"].glob("context=*/*.parquet")),
        "partitions": list(tables["partitions"].glob("context=*")),
        "linked": [tmp_path / "link-*"],
    }
    options = [
        word for name in patterns for one in patterns[name] for word in ("--policy-log", name, one)
    ]
    assert rounds_by_policy(scan(*options)) == dict.fromkeys(patterns, ROWS)


def test_a_delta_table_that_grows_and_gains_a_column(scan, tmp_path):
    table = tmp_path / "table"
    write_deltalake(table, TABLE)
    later = TABLE.append_column("bot", pa.array([True] * 3 + [False] * 3))
    write_deltalake(table, later, mode="append", schema_mode="merge")
    config = write(tmp_path / "job.toml", 'where = "NOT coalesce(bot, false)"')
    assert scan(table, "--config", config).ledger.rounds == 6 + 3
    write_deltalake(table, later, mode="append")
    again = scan(table, "--config", config)
    assert again.regret == approx({"all": REGRET})  # the later mistakes are all by bots
    rows = again.ledger
    assert (rows.rounds, rows.files_scanned, rows.files_cached) == (12, 1, 2)


def test_a_delta_log_decides_partitions_and_zones(scan, tmp_path):
    table, times = tmp_path / "table", [time.replace(tzinfo=UTC) for time in ROUNDS["timestamp"]]
    columns = ROUNDS | {"timestamp": times, "policy": ["a b/%"] * 6}
    write_deltalake(table, pa.table(columns), partition_by=["policy"])
    # As some writers do: no partition in the path, and no zone in the footer.
    moved = write_parquet(table / "x7/part-1.parquet", TABLE)
    add = first_add(table) | {"path": "x7/part-1.parquet", "size": moved.stat().st_size}
    add_commit(table, {"add": add | {"partitionValues": {"policy": "other"}}})
    done = scan(table, "--timezone", "Asia/Tokyo")
    assert rounds_by_policy(done) == {"a b/%": ROWS, "other": ROWS}


def test_delta_tables_that_cannot_be_read_whole(tmp_path, monkeypatch):
    def refusal(name, spoil, **options):
        write_deltalake(tmp_path / name, TABLE, **options)
        spoil(tmp_path / name)
        with pytest.raises(InputError) as raised:
            find(tmp_path / name)
        return str(raised.value)

    def lose_a_file(table):
        shutil.rmtree(table / "context=B")

    def clone(table):
        add_commit(table, {"add": first_add(table) | {"path": "file:///other/part-0.parquet"}})

    def upgrade(table):
        features = dict.fromkeys(
            ["readerFeatures", "writerFeatures"], ("timestampNtz", "fromTheFuture")
        )
        add_commit(table, {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7} | features})

    def uninstall(table):
        monkeypatch.setitem(sys.modules, "deltalake", None)

    assert "which is not there" in refusal("lost", lose_a_file, partition_by=["context"])
    assert "shallow clone" in refusal("clone", clone)
    assert "fromTheFuture" in refusal("future", upgrade)
    assert "live files" in refusal("emptied", lambda table: DeltaTable(table).delete())
    assert "regretlab[delta]" in refusal("plain", uninstall)


def test_only_committed_files_of_a_spark_stream_count(tmp_path):
    def commit(batch, *names):
        paths = (f"file:///moved/since/day=a%20b/{name}" for name in names)
        lines = (json.dumps({"path": path, "size": 1, "action": "add"}) for path in paths)
        write(tmp_path / f"_spark_metadata/{batch}", "\n".join(["v1", *lines]))

    files = [write(tmp_path / f"day=a b/part-{number}.csv", CSV) for number in range(4)]
    commit("8", "part-0.csv")
    commit("9.compact", "part-0.csv", "part-1.csv")
    commit("10", "part-3.csv")
    for patterns in ([tmp_path], [tmp_path / "day=a b"], files):
        found, skipped = find(*patterns)
        assert found == ["part-0.csv", "part-1.csv", "part-3.csv"]
        assert skipped == {"part-2.csv": "outside the live files of a Spark stream"}
    commit("12", "part-2.csv")
    with pytest.raises(InputError, match="lacks a batch"):
        find(tmp_path)


def test_only_committed_files_of_a_databricks_folder_count(tmp_path):
    def part(job, task=0):
        return f"part-0000{task}-tid-{job}-5f1e-1-c000.csv"

    folder = tmp_path / "day=1"
    dead = ["old.csv", part(2), part(3, task=1), part(4), part(5)]
    live = [part(1), part(3), "uploaded.csv"]  # VACUUM has removed the markers of job 1
    files = [write(folder / name, CSV) for name in (*dead, *live)]
    for job in (2, 3, 4, 5):
        write(folder / f"_started_{job}", "")
    write(folder / "_committed_2", json.dumps({"added": [part(2)], "removed": []}))
    write(folder / "_committed_3", json.dumps({"added": [part(3)], "removed": dead[:2]}))
    write(folder / "_committed_5", "")
    for patterns in ([tmp_path], [folder / "*.csv"], files[1:]):
        found, skipped = find(*patterns)
        assert found == live
        assert skipped[part(4)] == "outside the live files of a Databricks folder"
    write(folder / "_committed_5", '{"added": ["part')
    with pytest.raises(InputError, match="_committed_5 is damaged"):
        find(tmp_path)


def test_a_folder_that_was_converted_to_delta_follows_the_delta_log(tmp_path):
    write_rewritten_table(tmp_path, partition_by=["context"])
    write(tmp_path / "context=A/_started_1", "")
    assert len(find(tmp_path)[0]) == 3


def test_an_iceberg_table_that_only_a_catalog_names(tmp_path):
    data = write_parquet(tmp_path / "data/00000-0.parquet", TABLE)
    write(tmp_path / "metadata/notes.metadata.json", "An ordinary folder")
    assert find(data)[0] == [data.name]
    write(tmp_path / "metadata/00001-5f1e0c9a-7b2d.metadata.json", "{}")
    for pattern in (tmp_path, data.parent, data):
        with pytest.raises(InputError, match="Cannot read the Iceberg table"):
            find(pattern)


def test_parquet_is_known_by_its_content_and_the_rest_is_recorded(tmp_path):
    read = ["000000_0_copy_1", "2026.03.02", "20260301_120000_00012_abcde_0f8fad5b", "part-0.c000"]
    copies = ["a.parquet.bak", "b.parquet._COPYING_", "c.tmp"]
    for name in (*read, *copies, "_late.parquet", "_old/1.parquet", "_metadata", "_temporary/1"):
        write_parquet(tmp_path / name, TABLE)
    for name in (".late.csv", "._late.csv", ".late.csv.crc"):
        write(tmp_path / name, CSV)
    write(tmp_path / "events.avro", b"Obj\x01\x04")
    write(tmp_path / "README", "Logs")
    found, skipped = find(tmp_path)
    assert found == read
    assert skipped.keys() == {
        *copies,
        ".late.csv",
        "_late.parquet",
        "_old",
        "events.avro",
        "README",
    }
    assert "Avro" in skipped["events.avro"]
    assert "_late.parquet" not in find(tmp_path, tmp_path / "_late.parquet")[1]


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("train.vw", "1:2:0.4 | a c\n3:0.5:0.2 | b d\n", "Vowpal Wabbit's text format"),
        ("adf.txt", "shared |User u=Tom\n0:-1:0.5 |Action a=1\n|Action a=2\n", "Vowpal Wabbit's"),
        ("log.parquet", b"Obj\x01\x04\x14avro.codec", "an Avro file"),
        ("log.csv", b"PK\x03\x04\xff", "a zip archive"),
        ("log.arrow", b"ARROW1\0\0", "an Arrow or Feather file"),
    ],
)
def test_a_format_that_is_not_read_is_named(run, tmp_path, name, content, kind):
    done = run(write(tmp_path / name, content))
    assert_refused(done, name, kind)
    assert "as Parquet" not in done.result["error"]


def test_log_format_applies_to_plain_names(run, tmp_path):
    for name in ("a.log", "b", "c.txt", "README.md"):
        write(tmp_path / "logs" / name, CSV)
    assert find(tmp_path / "logs", log_format="csv")[0] == ["a.log", "b", "c.txt"]
    assert_refused(run(tmp_path / "logs", "--log-format", "avro"), "'dsjson'")
