"""Delta and Iceberg tables give the rows and columns that their own libraries read."""

import gzip
import json
import shutil
import sys
from datetime import UTC
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from hypothesis import given, settings
from hypothesis import strategies as st
from pyiceberg.types import BooleanType, StringType
from pytest import approx

from regretlab.errors import InputError
from regretlab.ingest.finder import Finder
from regretlab.ingest.table_formats import copies
from tests.input import lakehouse
from tests.input.lakehouse import MAPPED, WITH_VECTORS, delete_positions, delete_rows, rename
from tests.input.samples import REGRET, ROUNDS, ROWS, rounds_by_policy, write
from tests.support import MU, cli, regret_of, simulate, write_parquet

TABLE = pa.table(ROUNDS)


@pytest.fixture
def catalog(tmp_path):
    with lakehouse.iceberg_catalog(tmp_path) as catalog:
        yield catalog


def live_rows(path):
    rows = []
    for file in Finder().find([str(path)]):
        with copies.with_live_rows(file) as copy:
            rows += pq.read_table(copy.location).to_pylist()
    return sorted(rows, key=repr)


def as_read_by(table):
    rows = table.scan().to_arrow() if hasattr(table, "catalog") else pa.table(table.scan())
    return sorted(rows.to_pylist(), key=repr)


def paths(table):
    return [add["path"] for add in lakehouse.actions(table, "add")]


def data_files(table):
    return [task.file for task in table.scan().plan_files()]


def test_delta_nights_follow_deletes_and_renames(scan, tmp_path):
    table, days = tmp_path / "t", [pa.table(simulate(1, 300, start=day)) for day in range(3)]
    for day in days:
        day = day.append_column("spare", pa.array(["a2"] * 300))
        write_deltalake(table, day, mode="append", configuration=MAPPED | WITH_VECTORS)

    def night(scanned):
        done, rows = scan(table, "--window", "1d"), pa.table(DeltaTable(table).scan())
        assert done.regret == approx(regret_of(rows.to_pydict()))
        assert (done.ledger.rows_read, done.ledger.files_scanned) == (len(rows), scanned)
        assert done.check("input_files")["status"] == "passed"
        return len(rows)

    assert night(scanned=3) == 900
    first, second, _ = paths(table)
    delete_rows(table, first, range(100))
    delete_rows(table, second, [0, 7, 299], inline=True)
    assert night(scanned=2) == 797
    delete_rows(table, first, range(200))
    rename(table, spare="unused")
    assert night(scanned=1) == 697
    rename(table, unused="action", action="unused")
    assert night(scanned=3) == 697
    delete_rows(table, first, range(300))
    assert night(scanned=0) == 597


def test_iceberg_nights_follow_deletes_and_renames(scan, catalog, tmp_path):
    days = [pa.table(simulate(1, 300, start=day) | {"spare": ["a2"] * 300}) for day in range(3)]
    table = catalog.create_table("shop.log", days[0].schema)
    for day in days:
        table.append(day)

    def night(scanned):
        done, rows = scan(tmp_path / "shop/log"), table.scan().to_arrow()
        assert done.regret == approx(regret_of(rows.to_pydict()))
        assert (done.ledger.rows_read, done.ledger.files_scanned) == (len(rows), scanned)
        assert done.check("input_files")["status"] == "passed"
        return len(rows)

    assert night(scanned=3) == 900
    last, middle, _ = data_files(table)
    delete_positions(table, last, range(100))
    delete_positions(table, middle, [0, 7, 299], puffin=True)
    assert night(scanned=3) == 797  # a delete file without bounds may concern any of them
    with table.update_schema() as update:
        update.rename_column("spare", "unused")
    assert night(scanned=0) == 797
    with table.update_schema() as update:
        update.delete_column("action")
    with table.update_schema() as update:
        update.rename_column("unused", "action")
    assert night(scanned=3) == 797


def test_a_delta_tables_columns_are_those_of_its_schema(scan, tmp_path):
    def change(fields):
        fields[:] = [field for field in fields if field["name"] != "policy"]
        new = {"name": "bot", "type": "boolean", "nullable": True, "metadata": {}}
        fields[-1]["type"]["fields"].append(new)
        fields.append(new)

    table = tmp_path / "t"
    write_deltalake(table, pa.table(ROUNDS | {"policy": ["gone"] * 6, "user": [{"id": 1}] * 6}))
    lakehouse.alter_schema(table, change)
    for where in ("bot IS NULL", "user.bot IS NULL"):
        config = write(tmp_path / "job.toml", f'where = "{where}"')
        assert rounds_by_policy(scan(table, "--config", config)) == {"all": ROWS}


def test_a_column_that_no_file_has_needs_no_copy(scan, catalog, tmp_path):
    table = catalog.create_table("shop.log", TABLE.schema)
    table.append(TABLE)
    with table.update_schema() as update:
        update.add_column("bot", BooleanType())
    config = write(tmp_path / "job.toml", 'where = "NOT coalesce(bot, false)"')
    done = scan(table.metadata_location.removeprefix("file://"), "--config", config)
    assert done.regret == approx({"all": REGRET})
    assert [file.path == file.location for file in done.graph.value("log").files] == [True]


NESTED = pa.table(
    {
        "n": range(40),
        "user": [{"page": f"p{n}", "age": n} if n % 3 else None for n in range(40)],
        "items": [[{"sku": n, "price": 0.5}] * (n % 4) if n % 5 else None for n in range(40)],
    }
)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.sets(st.integers(0, 39), min_size=1), st.booleans(), st.sampled_from(["name", "id"]))
def test_delta_rows_equal_the_librarys(tmp_path_factory, deleted, inline, mode):
    table = tmp_path_factory.mktemp("delta")
    write_deltalake(table, NESTED, configuration=WITH_VECTORS | {"delta.columnMapping.mode": mode})
    delete_rows(table, paths(table)[0], deleted, inline=inline)
    rename(table, page="age", age="page", sku="item", items="basket")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(copies, "BATCH_ROWS", 7)
        rows = live_rows(table)
    assert rows == as_read_by(DeltaTable(table))
    assert {row["n"] for row in rows} == set(range(40)) - deleted


def test_iceberg_fields_go_by_id_at_every_depth(catalog, tmp_path):
    kind = pa.map_(pa.string(), pa.struct([("score", pa.float64())]))
    scores = pa.array([[("a", {"score": n / 4})] if n % 2 else None for n in range(40)], kind)
    rows = NESTED.append_column("scores", scores)
    table = catalog.create_table("shop.log", rows.schema)
    table.append(rows)
    delete_positions(table, data_files(table)[0], [1, 2, 39])
    with table.update_schema() as update:
        update.delete_column("user.page")
        update.rename_column("items.element.sku", "item")
        update.rename_column("scores.value.score", "mu")
    with table.update_schema() as update:
        update.add_column(("user", "page"), StringType())
    found = {row["n"]: row for row in live_rows(tmp_path / "shop/log")}
    assert sorted(found) == [0, *range(3, 39)]
    assert found[7] == {
        "n": 7,
        "user": {"age": 7, "page": None},
        "items": [{"item": 7, "price": 0.5}] * 3,
        "scores": [("a", {"mu": 1.75})],
    }
    assert found[30]["user"] is None


def test_an_iceberg_table_that_was_moved_and_imports_files(scan, catalog, tmp_path):
    zoned = pa.table(ROUNDS | {"timestamp": [at.replace(tzinfo=UTC) for at in ROUNDS["timestamp"]]})
    old = zoned.rename_columns({"action": "arm"})
    table = catalog.create_table("shop.log", old.schema)
    with table.update_spec() as update:
        update.add_identity("context")
    table.append(old)
    table.overwrite(old[:5])
    table.add_files([str(write_parquet(tmp_path / "imported.parquet", old[5:]))])
    with table.update_schema() as update:
        update.rename_column("arm", "action")
    moved = shutil.move(tmp_path / "shop/log", tmp_path / "moved")
    metadata = moved / "metadata" / table.metadata_location.rpartition("/")[2]
    assert rounds_by_policy(scan(moved, "--timezone", "Asia/Tokyo")) == {"all": ROWS}
    assert Finder().find([str(metadata)]) == Finder().find([str(moved)])
    assert len(live_rows(moved / "data/context=B")) == 2
    (tmp_path / "imported.parquet").unlink()
    with pytest.raises(InputError, match=r"imported\.parquet, which is not there"):
        live_rows(moved)


def test_iceberg_tables_that_cannot_be_read(catalog, tmp_path, monkeypatch):
    def refusal(name, spoil):
        table = catalog.create_table(f"shop.{name}", TABLE.schema)
        table.append(TABLE)
        spoil(table)
        with pytest.raises(InputError) as raised:
            live_rows(tmp_path / "shop" / name)
        return str(raised.value)

    def by_equality(table):
        delete_positions(table, data_files(table)[0], [1], equality=True)

    def lose_deletes(table):
        delete_positions(table, data_files(table)[0], [1]).unlink()

    def fail_a_commit(table):
        current = table.metadata_location.removeprefix("file://")
        shutil.copy(current, tmp_path / "shop/failed/metadata/00001-0.metadata.json")

    def recreate(table):
        table.append(TABLE)
        catalog.drop_table("shop.again")
        catalog.create_table("shop.again", TABLE.schema).append(TABLE)

    def lose_manifests(table):
        for manifest in (tmp_path / "shop/lost/metadata").glob("*-m0.avro"):
            manifest.write_bytes(manifest.read_bytes()[:-40])

    assert "uses equality deletes" in refusal("equality", by_equality)
    assert "is missing" in refusal("deletes", lose_deletes)
    assert "Name the metadata file" in refusal("failed", fail_a_commit)
    assert "Name the metadata file" in refusal("again", recreate)
    assert "is cut short" in refusal("lost", lose_manifests)
    assert "regretlab[iceberg]" in refusal(
        "plain", lambda table: monkeypatch.setitem(sys.modules, "pyiceberg", None)
    )


def test_a_deletion_vector_that_is_damaged_or_lost(tmp_path):
    write_deltalake(tmp_path, TABLE, configuration=WITH_VECTORS)
    delete_rows(tmp_path, paths(tmp_path)[0], [1])
    (vector,) = tmp_path.glob("ab/*.bin")
    content = vector.read_bytes()
    for spoil in (lambda: write(vector, content[:-6] + b"\2" + content[-5:]), vector.unlink):
        spoil()
        with pytest.raises(InputError, match=f"{vector.name} is missing or damaged"):
            live_rows(tmp_path)
    delete_rows(tmp_path, paths(tmp_path)[0], [6])
    with pytest.raises(InputError, match="deletes a row that"):
        live_rows(tmp_path)


def test_small_tables_and_init_see_the_table_too(scan, tmp_path):
    means = [{"context": c, "arm": a, "mu": mu} for (c, a), mu in [*MU.items(), (("A", "a2"), 1.0)]]
    log, oracle = tmp_path / "log", tmp_path / "mu"
    for table, rows in ((oracle, pa.Table.from_pylist(means)), (log, TABLE)):
        write_deltalake(table, rows, configuration=MAPPED | WITH_VECTORS)
    delete_rows(oracle, paths(oracle)[0], [6])
    rename(oracle, arm="action")
    assert scan(log, "--oracle", oracle).regret == approx({"all": REGRET})
    rename(log, reward="clicked")
    assert cli("init", log, "--to", tmp_path / "job.toml").exit_code == 0
    assert 'reward = "clicked"' in (tmp_path / "job.toml").read_text()


def test_iceberg_columns_that_only_the_metadata_holds(catalog, tmp_path):
    table = catalog.create_table("shop.log", TABLE.schema)
    with table.update_spec() as update:
        update.add_identity("context")
    table.append(TABLE)
    for file in data_files(table):  # as a table that was migrated from Hive has them
        path = Path(file.file_path.removeprefix("file://"))
        pq.write_table(pq.ParquetFile(path).read().drop_columns("context"), path)
    metadata = json.loads(Path(table.metadata_location.removeprefix("file://")).read_text())
    new = {"id": 9, "name": "bot", "required": False, "type": "boolean", "initial-default": False}
    metadata["schemas"][-1]["fields"].append(new)
    folder = tmp_path / "shop/log/metadata"
    write(folder / "v7.gz.metadata.json", gzip.compress(json.dumps(metadata).encode()))
    write(folder / "version-hint.text", "6")
    assert live_rows(folder.parent) == sorted((row | {"bot": False} for row in ROWS), key=repr)


def test_deleted_rounds_and_rewards_leave_a_cached_join(scan, tmp_path):
    log, clicks = tmp_path / "log", tmp_path / "clicks"
    rounds = TABLE.drop_columns("reward").append_column("id", pa.array(list("abcdea")))
    for table, rows in ((log, rounds), (clicks, pa.table({"id": list("abc")}))):
        write_deltalake(table, rows, configuration=WITH_VECTORS)

    def night():
        done = scan(log, "--id", "id", "--rewards", clicks, "--max-rejected", "0.5")
        return done.value("SELECT total_reward FROM regret_by_policy"), done.ledger.rows_rejected

    assert night() == (3, 1)
    delete_rows(clicks, paths(clicks)[0], [1])
    assert night() == (2, 1)
    delete_rows(log, paths(log)[0], [0, 2])  # the second round with the id a is now the only one
    DeltaTable(log).create_checkpoint()
    assert night() == (1, 0)
