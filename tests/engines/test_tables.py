"""Spark reads a table's deleted rows and renamed columns as DuckDB does."""

import pyarrow as pa
from deltalake import write_deltalake
from pyiceberg.types import BooleanType

from tests.engines.support import assert_same_rounds
from tests.input import lakehouse
from tests.support import simulate, write_mu


def test_delta_and_iceberg(spark, tmp_path):
    rows = pa.table(simulate(2, 300)).rename_columns({"action": "arm"})
    delta, features = tmp_path / "shop/delta", lakehouse.MAPPED | lakehouse.WITH_VECTORS
    write_deltalake(delta, rows, configuration=features, partition_by=["policy"])
    lakehouse.delete_rows(delta, lakehouse.actions(delta, "add")[0]["path"], range(100))
    lakehouse.rename(delta, arm="action")
    with lakehouse.iceberg_catalog(tmp_path) as catalog:
        table = catalog.create_table("shop.iceberg", rows.schema)
        table.append(rows)
        lakehouse.delete_positions(table, table.scan().plan_files()[0].file, range(10))
        with table.update_schema() as update:
            update.rename_column("arm", "action")
        table.append(rows.rename_columns({"arm": "action"}))
        with table.update_schema() as update:
            update.add_column("bot", BooleanType())
    options = {"oracle": write_mu(tmp_path / "mu.parquet"), "where": "bot IS NULL"}
    assert assert_same_rounds(tmp_path, logs=tmp_path / "shop", **options) == 500 + 590 + 600
