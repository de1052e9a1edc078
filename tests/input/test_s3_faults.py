"""Each way in which a store can fail has its own message."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count

import numpy as np
import pytest

from regretlab.scan.engine import Engine
from tests.input import faulty_s3
from tests.input.samples import CSV, REGRET, ROUNDS, assert_refused
from tests.support import write_parquet


@contextmanager
def store_in_use(monkeypatch, certificate=None):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    with faulty_s3.serve(certificate) as server:
        for name, value in {
            "ENDPOINT_URL": server.endpoint,
            "REGION": "us-east-1",
            "ACCESS_KEY_ID": "key",
            "SECRET_ACCESS_KEY": "secret",
            "EC2_METADATA_DISABLED": "true",
            "CONFIG_FILE": os.devnull,
            "SHARED_CREDENTIALS_FILE": os.devnull,
        }.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        yield server


@pytest.fixture
def store(monkeypatch):
    with store_in_use(monkeypatch) as server:
        yield server


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        # The client waits between its tries.
        pytest.param((503, "SlowDown"), "throttling", marks=pytest.mark.slow),
        ((403, "InvalidObjectState"), "is archived"),
        ((400, "ExpiredToken"), "have expired"),
        pytest.param((500, "InternalError"), "a fault of its own", marks=pytest.mark.slow),
    ],
)
def test_a_failure_names_its_cause(run, store, fault, message):
    store.objects["logs/Token.csv"] = CSV.encode()
    store.fault = lambda method, key: fault if method == "GET" and key else None
    assert_refused(run("s3://bandit/logs/"), "s3://bandit/logs/Token.csv", message)


@pytest.mark.slow  # the client waits between its tries
@pytest.mark.parametrize(
    ("name", "sound_reads"), [("a.parquet", 0), ("a.parquet", 2), ("a.csv", 1)]
)
def test_a_failure_in_mid_read_does_not_blame_the_file(run, store, tmp_path, name, sound_reads):
    columns = {name: values * 30_000 for name, values in ROUNDS.items()}
    columns["reward"] = np.random.default_rng(1).random(180_000)  # too large to fetch whole
    parquet = write_parquet(tmp_path / "log.parquet", columns).read_bytes()
    text = CSV + CSV.partition("\n")[2] * 10_000
    store.objects[name] = parquet if name.endswith("parquet") else text.encode()
    reads = count(1)
    store.fault = lambda method, key: (
        (503, "SlowDown") if method == "GET" and key and next(reads) > sound_reads else None
    )
    done = run(f"s3://bandit/{name}")
    assert done.result["error"].startswith(f"Cannot read s3://bandit/{name}. The store is throttl")
    assert "Traceback" not in done.stderr
    assert len(done.result["error"].splitlines()) == 2


def test_objects_need_no_sql_to_be_parsed(scan, store, tmp_path, monkeypatch):
    columns = {name: values * 30_000 for name, values in ROUNDS.items()}
    columns["reward"] = np.random.default_rng(1).random(180_000)  # too large to fetch whole
    store.objects["a.parquet"] = write_parquet(tmp_path / "log.parquet", columns).read_bytes()
    store.objects["b.csv"] = CSV.encode()
    monkeypatch.delattr(Engine, "_read_by_sql")
    found = scan("s3://bandit/a.parquet", "s3://bandit/b.csv")
    assert found.regret == pytest.approx({"all": 30_001 * REGRET})


def test_a_key_with_two_slashes_is_not_lost(run, store):
    store.objects |= dict.fromkeys(["logs/a.csv", "logs//b.csv"], CSV.encode())
    for address in ("s3://bandit/logs", "s3://bandit/logs/*.csv"):
        assert_refused(run(address), "s3://bandit/logs//b.csv", "Move the object")


def test_rights_that_end_at_the_prefix_are_enough(scan, store):
    store.objects["team/logs/a.csv"] = CSV.encode()
    store.fault = lambda method, key: (
        (403, "AccessDenied") if key and not key.startswith("team/logs/") else None
    )
    assert scan("s3://bandit/team/logs/").ledger.rounds == 6


def test_a_certificate_that_is_not_trusted(run, monkeypatch, tmp_path):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not on PATH")
    pem = tmp_path / "self-signed.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=x"
    subprocess.run([*command.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    with store_in_use(monkeypatch, pem) as server:
        assert_refused(run("s3://bandit/logs/"), f"The certificate of {server.endpoint}")
