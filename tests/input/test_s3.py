import gzip
import io
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from pytest import approx

from regretlab.errors import InputError
from regretlab.jobs.regret import run_job
from regretlab.settings import load_settings
from tests.input import seaweed
from tests.input.samples import CSV, MU_CSV, REGRET, ROUNDS, ROWS, assert_refused, rounds_by_policy
from tests.support import COMMAND, day, job, read, write_mu, write_parquet


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    weed = shutil.which("weed")
    if not weed:
        pytest.skip("SeaweedFS (weed) is not on PATH")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        with seaweed.serve(weed, tmp_path_factory.mktemp("weed")) as (endpoint, client):
            patch.setenv("AWS_ENDPOINT_URL", endpoint)
            patch.setenv("AWS_REGION", seaweed.REGION)
            patch.setenv("AWS_ACCESS_KEY_ID", "admin")
            patch.setenv("AWS_SECRET_ACCESS_KEY", "admin-secret")
            yield client


@pytest.fixture
def put(server):
    def put(key, content):
        with server.open_output_stream(f"bandit/{key}", compression=None) as stream:
            stream.write(content.encode() if isinstance(content, str) else content)
        return f"s3://bandit/{key}"

    return put


def parquet(columns=ROUNDS, **options):
    content = io.BytesIO()
    pq.write_table(pa.table(columns), content, **options)
    return content.getvalue()


def test_every_format_in_partition_folders(run, put):
    lines = "".join(json.dumps(row, default=str) + "\n" for row in ROWS)
    put("all/policy=parquet/log [1] é?+%20.parquet", parquet())
    put("all/policy=csv/log.csv", CSV)
    put("all/policy=gzip/log.csv.gz", gzip.compress(CSV.encode()))
    put("all/policy=a%2Fb/log.jsonl", lines)
    put("all/policy=csv/empty.parquet", b"")
    for marker in ("_SUCCESS", "policy=csv/.log.csv.crc", "_temporary/0/policy=csv/log.csv"):
        put(f"all/{marker}", CSV)
    put("all-of-something-else/log.csv", CSV)
    oracle = put("all/mu.csv", MU_CSV)
    weights = put("all/mix/part-0.parquet", parquet({"context": ["A", "B"], "weight": [1, 3]}))

    done = run("s3://bandit/all", "--oracle", oracle, "--mix", "m", weights.rpartition("/")[0])

    assert rounds_by_policy(done) == dict.fromkeys(["parquet", "csv", "gzip", "a/b"], ROWS)
    assert "Skipped" not in done.stderr
    # B has weight 3/4, and a mean gap of 0.3.
    mixed = done.value("SELECT avg_regret FROM regret_by_mix WHERE mix = 'm' AND policy = 'csv'")
    assert mixed == approx(0.225)
    assert done.value("SELECT min(file) FROM rounds") == "s3://bandit/all/policy=a%2Fb/log.jsonl"


def test_objects_prefixes_and_globs(scan, put, tmp_path):
    kinds = {
        "object": ("[1].parquet", 1),
        "slash": ("", 6),
        "star": ("*.parquet", 3),
        "deep": ("**/1.parquet", 3),
        "folders": ("day=*", 3),
        "one": ("day=?/[2-9].parquet", 1),
    }
    options = ["--policy-log", "local", write_parquet(tmp_path / "log.parquet", ROUNDS)]
    for kind, (pattern, _) in kinds.items():
        for name in ("[1]", "1", "2", "day=1/1", "day=1/2", "day=2/1", "_temporary/1"):
            put(f"globs/{kind}/{name}.parquet", parquet())
        options += ["--policy-log", kind, f"s3://bandit/globs/{kind}/{pattern}"]
    expected = {kind: files * REGRET for kind, (_, files) in kinds.items()} | {"local": REGRET}
    assert scan(*options).regret == approx(expected)


def test_more_objects_than_one_listing_holds(scan, put):
    def put_round(number):
        row = ROWS[number % 6] | {"timestamp": day(0, number / 2000)}
        put(f"many/{number:04}.parquet", parquet(pa.Table.from_pylist([row])))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(put_round, range(1020)))
    first = scan("s3://bandit/many/")
    assert first.regret == approx({"all": 170 * REGRET})
    assert (first.ledger.files_scanned, first.ledger.rounds) == (1020, 1020)
    put_round(1020)  # it makes no mistake
    second = scan("s3://bandit/many/")
    assert second.regret == approx({"all": 170 * REGRET})
    assert (second.ledger.files_scanned, second.ledger.files_cached) == (1, 1020)


def test_threads_read_ranges_of_one_object_at_once(scan, put):
    columns = {name: values * 40_000 for name, values in ROUNDS.items()}
    columns["noise"] = np.random.default_rng(1).random(240_000)
    done = scan(put("large.parquet", parquet(columns, row_group_size=1000)), "--threads", 16)
    assert done.regret == approx({"all": 40_000 * REGRET})
    assert done.value("SELECT sum(reward) FROM rounds") == 160_000


def test_an_overwrite_that_keeps_the_size_and_the_second_is_rescanned(scan, put, server):
    old, new = CSV, CSV.replace("B,a2", "B,a1")  # a second mistake
    address = put("same/log.csv", old)
    assert scan(address).regret == approx({"all": REGRET})
    put("same/log.csv", new)
    assert scan(address).regret == approx({"all": 2 * REGRET})

    # A scan may not fit between two writes in one second, so ask the store directly.
    from regretlab.ingest.stores.s3 import S3

    def write(content):
        store = S3()
        (file,) = store.describe(store.match(put("same/log.csv", content), ()).paths)
        return file

    pairs = ((write(old), write(new)) for _ in range(20))
    before, after = next(pair for pair in pairs if pair[0].modified == pair[1].modified)
    assert before.size == after.size
    assert before.version != after.version


@pytest.mark.parametrize(
    ("change", "message"),
    [("overwrite", "changed while it was being read"), ("delete", "was deleted while")],
)
def test_an_object_that_changes_during_the_run(put, server, tmp_path, caplog, change, message):
    address = put("moving/log.parquet", parquet())

    def meddle(stage, done, total):
        if stage == "Scanning rows" and done == 0 and change == "delete":
            server.delete_file("bandit/moving/log.parquet")
        elif stage == "Scanning rows" and done == 0:
            put("moving/log.parquet", parquet(ROUNDS | {"reward": [1, 1, 1, 1, 1, 0]}))

    options = {"logs": address, "estimate_oracle": True, "out": tmp_path}
    with pytest.raises(InputError, match=address) as raised:
        run_job(load_settings(None, options), meddle)
    assert message in f"{raised.value} {caplog.text}"


def test_a_delta_table_or_one_of_its_partitions(scan, put, tmp_path):
    write_deltalake(tmp_path / "t", pa.table(ROUNDS), partition_by=["context"])
    DeltaTable(tmp_path / "t").create_checkpoint()
    write_deltalake(tmp_path / "t", pa.table(ROUNDS), mode="overwrite")
    for file in (path for path in (tmp_path / "t").rglob("*") if path.is_file()):
        for table in ("whole", "part"):
            put(f"lake/{table}/{file.relative_to(tmp_path / 't')}", file.read_bytes())
    whole, part = "s3://bandit/lake/whole", "s3://bandit/lake/part/context=B/"
    found = rounds_by_policy(scan("--policy-log", "whole", whole, "--policy-log", "part", part))
    assert found == {"whole": ROWS, "part": [row for row in ROWS if row["context"] == "B"]}


def test_a_target_and_a_mu_folder(put):
    log = put("ope/log.parquet", parquet(ROUNDS | {"propensity": [0.5] * 6}))
    put("ope/mu/valid_from=2026-01-01/mu.csv", MU_CSV)
    target = put("ope/target.csv", "context,a1,a2\nA,1,0\nB,0,1\nC,1,0\n")
    options = ("--target", target, "--oracle", "s3://bandit/ope/mu", "--reward-bounds", 0, 2)
    done = job("evaluate", log, *options)
    # The target agrees with five rounds, which earned 4 at a weight of 2.
    assert done.result["policies"][0]["estimates"]["ips"]["value"] == approx(8 / 6)


def test_a_profile_and_the_endpoint_for_s3_alone(put, tmp_path):
    credentials = tmp_path / "credentials"
    credentials.write_text("[team]\naws_access_key_id=admin\naws_secret_access_key=admin-secret\n")
    environment = {name: value for name, value in os.environ.items() if "ACCESS_KEY" not in name}
    environment |= {
        "AWS_PROFILE": "team",
        "AWS_SHARED_CREDENTIALS_FILE": str(credentials),
        "AWS_ENDPOINT_URL_S3": os.environ["AWS_ENDPOINT_URL"],
        "AWS_ENDPOINT_URL": "not an address",
    }
    arguments = [put("profile.parquet", parquet()), "--oracle", write_mu(tmp_path / "mu.parquet")]
    command = [*COMMAND, "run", *arguments, "--out", tmp_path / "out"]
    finished = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert finished.returncode == 0, finished.stderr
    (row,) = read(tmp_path / "out/latest", "SELECT regret FROM regret_by_policy")
    assert row["regret"] == approx(REGRET)


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("s3://absent", "no such bucket"),
        ("s3://absent/logs/", "no such bucket"),
        ("s3://absent/log.parquet", "no such bucket"),
        ("s3://bandit/absent.parquet", "Found no Parquet"),
        ("s3://bandit/absent/*.parquet", "Found no Parquet"),
        ("s3://", "names no bucket"),
        ("s3://bandit//logs", "Check the address"),
        ("s3://bandit/bad/junk.parquet", "as Parquet"),
        ("s3://bandit/bad/delta", "Delta table"),
    ],
)
def test_wrong_addresses(run, put, address, message):
    put("bad/junk.parquet", "junk")
    put("bad/delta/part-0.parquet", parquet())
    put("bad/delta/_delta_log/0.json", "{}")
    assert_refused(run(address), address, message)


@pytest.mark.parametrize("address", ["s3://bandit/private/", "s3://bandit/private/log.csv"])
@pytest.mark.parametrize(
    ("key", "secret"),
    [
        ("admin", "mistyped"),
        ("nobody", "nobody-secret"),
        ("outsider", "outsider-secret"),
        ("lister", "lister-secret"),
    ],
)
def test_denied_access(run, put, monkeypatch, address, key, secret):
    put("private/log.csv", CSV)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", key)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", secret)
    done = run(address)
    assert_refused(done, address, "Access was denied")
    assert secret not in done.stderr


def test_an_unreachable_endpoint(run, server, monkeypatch):
    with seaweed.closed_port() as endpoint:
        monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
        assert_refused(run("s3://bandit/logs/"), f"Cannot reach {endpoint}")
    monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint.removeprefix("http://"))
    assert_refused(run("s3://bandit/logs/"), "must be an address such as")


def test_a_local_run_loads_no_client(tmp_path):
    code = """
import sys, regretlab
regretlab.check(sys.argv[1], estimate_oracle=True)
print("regretlab.ingest.stores.objects" in sys.modules)
"""
    command = [sys.executable, "-c", code, write_parquet(tmp_path / "log.parquet", ROUNDS)]
    assert subprocess.check_output(command, text=True) == "False\n"
