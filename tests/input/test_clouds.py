"""Google Cloud Storage and Azure, against their emulators."""

import os
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pytest
from deltalake import write_deltalake
from pytest import approx

from regretlab.errors import InputError
from regretlab.ingest.finder import Finder
from regretlab.ingest.stores import gcs
from tests.input import emulators, lakehouse, seaweed
from tests.input.samples import CSV, MU_CSV, REGRET, ROUNDS, ROWS, rounds_by_policy
from tests.support import cli, write_parquet

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def clouds(tmp_path_factory):
    """By name, the address of a bucket and a function that stores an object in it."""
    with (
        pytest.MonkeyPatch.context() as patch,
        emulators.google(tmp_path_factory.mktemp("google")) as google,
        emulators.azure(tmp_path_factory.mktemp("azure")) as azure,
    ):
        for name in [name for name in os.environ if name.startswith(("AZURE_", "GOOGLE_"))]:
            patch.delenv(name)
        for name, value in (google[2] | azure[2]).items():
            patch.setenv(name, value)
        yield {"google": google[:2], "azure": azure[:2]}


@pytest.fixture(params=["google", "azure"])
def cloud(clouds, request):
    return clouds[request.param]


def refusal(address):
    with pytest.raises(InputError) as raised:
        Finder().find([address])
    return str(raised.value)


def test_formats_partitions_and_an_overwrite(scan, cloud, tmp_path):
    bucket, put = cloud
    large = {name: values * 30_000 for name, values in ROUNDS.items()}
    large["reward"] = np.random.default_rng(1).random(180_000)  # so it is read in ranges
    put("all/policy=large/log [1].parquet", write_parquet(tmp_path / "large", large).read_bytes())
    put("all/policy=csv/log.csv", CSV.encode())
    put("all/_SUCCESS", b"ok")
    put("all-others/log.csv", CSV.encode())
    put("mu.csv", MU_CSV.encode())
    options = (f"{bucket}/all", "--oracle", f"{bucket}/mu.csv")
    assert scan(*options).regret == approx({"large": 30_000 * REGRET, "csv": REGRET})
    put("all/policy=csv/log.csv", CSV.replace("B,a2", "B,a1").encode())  # a second mistake
    again = scan(*options)
    assert again.regret == approx({"large": 30_000 * REGRET, "csv": 2 * REGRET})
    assert (again.ledger.files_scanned, again.ledger.files_cached) == (1, 1)
    assert [file.name.name for file in Finder().find([f"{bucket}/all*/**/*.csv"])] == [
        "log.csv"
    ] * 2


def test_tables_with_deleted_rows(scan, cloud, tmp_path):
    (bucket, put), twice = cloud, pa.table({name: values * 2 for name, values in ROUNDS.items()})
    delta = tmp_path / "shop/delta"
    write_deltalake(delta, twice, configuration=lakehouse.MAPPED | lakehouse.WITH_VECTORS)
    lakehouse.delete_rows(delta, lakehouse.actions(delta, "add")[0]["path"], range(6))
    with lakehouse.iceberg_catalog(tmp_path) as catalog:
        table = catalog.create_table("shop.iceberg", twice.schema)
        table.append(twice)
        table.overwrite(twice)
        lakehouse.delete_positions(table, table.scan().plan_files()[0].file, range(6))
    write_parquet(tmp_path / "shop/databricks/part-0-tid-1-a.parquet", twice)
    write_parquet(tmp_path / "shop/databricks/part-0-tid-2-a.parquet", ROUNDS)
    (tmp_path / "shop/databricks/_started_1").write_text(" ")
    for file in (path for path in (tmp_path / "shop").rglob("*") if path.is_file()):
        put(str(file.relative_to(tmp_path)), file.read_bytes())
    names = ["delta", "iceberg", "databricks"]
    logs = [word for name in names for word in ("--policy-log", name, f"{bucket}/shop/{name}")]
    assert rounds_by_policy(scan(*logs)) == dict.fromkeys(names, ROWS)
    assert cli("init", f"{bucket}/shop/delta", "--to", tmp_path / "job.toml").exit_code == 0
    assert sum(scan("--config", tmp_path / "job.toml").regret.values()) == approx(REGRET)
    metadata = f"{bucket}/shop/iceberg/metadata/{table.metadata_location.rpartition('/')[2]}"
    assert Finder().find([metadata]) == Finder().find([f"{bucket}/shop/iceberg/data"])


def test_buckets_of_one_name_in_two_clouds(scan, clouds, tmp_path):
    for copies, (_, put) in enumerate(clouds.values(), 1):
        rows = {name: values * copies for name, values in ROUNDS.items()}
        put("same/log.parquet", write_parquet(tmp_path / "log", rows).read_bytes())
    logs = ("--policy-log", "gs", "gs://bandit/same", "--policy-log", "abfs", "abfs://bandit/same")
    assert scan(*logs).regret == approx({"gs": REGRET, "abfs": 2 * REGRET})


def test_wrong_addresses(cloud):
    bucket, _ = cloud
    assert "There is no such" in refusal(bucket.replace("bandit", "absent") + "/logs")
    assert "Found no Parquet" in refusal(f"{bucket}/absent")
    assert "names no bucket" in refusal(bucket.partition("bandit")[0])


def test_wrong_settings(clouds, monkeypatch):
    name = "AZURE_STORAGE_CONNECTION_STRING"
    settings = os.environ[name]
    assert "is for shop" in refusal("abfs://bandit@other.dfs.core.windows.net/logs")
    signature = "SharedAccessSignature=sv=2022-11-02&sr=c&sp=rl&se=2099-01-01&sig=c2VjcmV0"
    for credentials in ("AccountKey=c2VjcmV0", signature):
        monkeypatch.setenv(name, settings.replace(f"AccountKey={emulators.KEY}", credentials))
        assert "Access was denied" in (said := refusal("abfs://bandit/logs/"))
        assert "c2VjcmV0" not in said
    with seaweed.closed_port() as endpoint:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", endpoint)
        monkeypatch.setattr(gcs, "PATIENCE", timedelta(seconds=1))
        assert f"Cannot reach {endpoint}" in refusal("gs://bandit/logs/")
