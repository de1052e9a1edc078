"""The compose file is valid and safe, and its services' commands work outside a container."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest

from regretlab.errors import InputError
from tests.engines.support import (
    QUICK_JAVA,
    assert_same_rounds,
    free_ports,
    require_spark,
    write_known_log,
)
from tests.parsing import parsed
from tests.support import FIXTURES, ROOT, read

pytestmark = pytest.mark.slow

PORTS = ("7077", "8080", "8081", "8333", "8888", "9333", "18080", "18333", "18888", "19333")
SEARCH_PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


def services(*profiles, **variables):
    if not shutil.which("docker-compose"):
        pytest.skip("docker-compose is not on PATH")
    command = ["docker-compose", *(f"--profile={name}" for name in profiles), "config"]
    finished = subprocess.run(
        [*command, "--format=json"],
        cwd=ROOT,
        env={"PATH": SEARCH_PATH} | variables,
        capture_output=True,
        check=True,
    )
    return json.loads(finished.stdout)["services"]


def stage(target):
    """The lines of one target of the Dockerfile."""
    stages = (ROOT / "Dockerfile").read_text().split("\nFROM ")
    return next(one for one in stages if one.partition("\n")[0].endswith(f" AS {target}"))


class Host:
    """Runs services as plain processes, with only their paths, hosts and ports replaced."""

    def __init__(self, folder, services):
        self.folder, self.services = folder, services
        self.ports = dict(zip(PORTS, map(str, free_ports(len(PORTS))), strict=True))

    def process(self, name, **own_ports):
        """The arguments and the environment of a service."""
        service = self.services[name]
        changes = self.ports | own_ports | {"/tmp/spark-work": str(self.folder / name)}
        changes |= dict.fromkeys(("spark-master", "seaweedfs", "0.0.0.0"), "127.0.0.1")
        changes["/store"] = str(self.folder)
        for volume in service.get("volumes", []):
            is_folder = volume["type"] == "bind"
            changes[volume["target"]] = volume["source"] if is_folder else str(self.folder / "out")
        changes["with-user-name"] = str(ROOT / "docker" / "with-user-name.sh")
        pattern = re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, changes))})(?![\w-])")

        def here(text):
            return pattern.sub(lambda match: changes[match[0]], text)

        entrypoint = service["entrypoint"] or json.loads(
            re.search(r"^ENTRYPOINT (.*)", stage(service["build"]["target"]), re.MULTILINE)[1]
        )
        environment = {key: here(value) for key, value in service.get("environment", {}).items()}
        environment |= {"PATH": SEARCH_PATH, "HOME": str(self.folder), "LANG": "C.UTF-8"}
        environment |= QUICK_JAVA | {"SPARK_LOCAL_IP": "127.0.0.1"}
        environment |= {key: os.environ[key] for key in os.environ.keys() & {"JAVA_HOME"}}
        return [here(part) for part in (*entrypoint, *service["command"])], environment

    def run(self, name):
        command, environment = self.process(name)
        finished = subprocess.run(
            command, env=environment, cwd=self.folder, capture_output=True, text=True, timeout=600
        )
        assert finished.returncode == 0, finished.stderr

    @contextmanager
    def serve(self, name, **own_ports):
        command, environment = self.process(name, **own_ports)
        with (self.folder / f"{name}.log").open("wb") as log:
            server = psutil.Popen(command, env=environment, cwd=self.folder, stdout=log, stderr=log)
        try:
            yield server
        finally:
            family = [server, *server.children(recursive=True)]
            for member in family:
                member.kill()
            server.communicate()
            psutil.wait_procs(family[1:], timeout=10)

    def page(self, port, path, until=lambda text: True):
        """Waits for a page on one of the replaced ports."""
        address = f"http://127.0.0.1:{self.ports[port]}{path}"
        for _ in range(600):
            try:
                with build_opener(ProxyHandler({})).open(address, timeout=10) as response:
                    if until(text := response.read().decode()):
                        return text
            except OSError as error:
                getattr(error, "close", lambda: None)()
            time.sleep(0.3)
        pytest.fail(f"{address} never became ready; the logs are in {self.folder}")

    def regret(self):
        rows = read(self.folder / "out" / "latest", "SELECT policy, regret FROM regret_by_policy")
        return {row["policy"]: row["regret"] for row in rows}


def listening_addresses(*servers):
    sockets = [one for server in servers for one in server.net_connections()]
    return {one.laddr.ip.removeprefix("::ffff:") for one in sockets if one.status == "LISTEN"}


def fixture_regret():
    expected = json.loads((FIXTURES / "three_policies" / "expected.json").read_text())["mu.csv"]
    return pytest.approx({policy: figures["regret"] for policy, figures in expected.items()})


def test_services_are_unprivileged_and_on_loopback():
    assert list(services()) == ["job"]
    everything = services("s3", "spark")
    assert {service["user"] for service in everything.values()} == {"1000:1000"}
    ports = [port for service in everything.values() for port in service.get("ports", [])]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1", "127.0.0.1"]
    for service in everything.values():
        if "build" in service:
            assert "\nUSER 1000:1000\n" in stage(service["build"]["target"])
        else:
            assert "." not in service["image"].partition("/")[0]
        for volume in service.get("volumes", []):
            # Docker would create a missing folder, and for root alone.
            assert volume["type"] == "volume" or Path(volume["source"]).is_dir()


def test_the_default_job(tmp_path):
    host = Host(tmp_path, services())
    host.run("job")
    assert host.regret() == fixture_regret()


@contextmanager
def filled_store(folder, **variables):
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS (weed) is not on PATH")
    host = Host(folder, services("s3", **variables))
    with host.serve("seaweedfs") as store:
        host.page("8333", "/healthz")
        host.run("s3-upload")
        assert listening_addresses(store) == {"127.0.0.1"}
        yield host


def test_the_job_on_the_object_store(tmp_path):
    with filled_store(tmp_path) as host:
        host.run("job-s3")
    assert host.regret() == fixture_regret()
    assert read(tmp_path / "out" / "latest", "SELECT file FROM inputs") == [
        {"file": "s3://logs/log.csv"}
    ]


def test_spark_reads_a_bucket_through_s3a_or_names_the_connector(spark, tmp_path, monkeypatch):
    data = tmp_path / "data"
    write_known_log(data)
    (data / "logs" / "0.parquet").rename(data / "logs" / "day [0] 5%.parquet")
    # Hadoop's S3 connector is not on PyPI, so its mount table serves s3a:// from the same files.
    mounted = {
        "fs.s3a.impl": "org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme",
        "fs.viewfs.mounttable.logs.link./logs": (data / "logs").as_uri(),
    }
    with filled_store(tmp_path, REGRETLAB_DATA=str(data)) as host, ExitStack() as stack:
        for name, value in host.process("job-s3")[1].items():
            if name.startswith("AWS_"):
                monkeypatch.setenv(name, value)
        monkeypatch.delenv("AWS_ENDPOINT_URL_S3", raising=False)
        with pytest.raises(InputError, match=r"--packages org\.apache\.hadoop:hadoop-aws:\d"):
            parsed(tmp_path / "refused", logs="s3://logs/logs/", engine="spark")
        for key, value in mounted.items():
            spark.conf.set(key, value)
            stack.callback(spark.conf.unset, key)
        # Of each day's 609 rows, two have a bad reward. Other faults show only after the scan.
        assert assert_same_rounds(tmp_path, logs="s3://logs/logs/") == 3 * 607


def test_the_job_on_a_master_and_two_workers(tmp_path):
    require_spark()
    regret, _ = write_known_log(tmp_path / "data", days=6)
    variables = {"DATA": str(tmp_path / "data"), "LOGS": "logs", "ORACLE": "mu.parquet"}
    host = Host(tmp_path, services("spark", **{f"REGRETLAB_{k}": v for k, v in variables.items()}))
    host.services["job-spark"]["command"] += ["--max-rejected", "0.01"]
    workers = ("spark-worker-1", "spark-worker-2")
    with ExitStack() as stack:
        servers = [stack.enter_context(host.serve("spark-master"))]
        host.page("8080", "/json/")
        for name, port in zip(workers, free_ports(2), strict=True):
            servers.append(stack.enter_context(host.serve(name, **{"8081": str(port)})))
        host.page("8080", "/json/", until=lambda text: json.loads(text)["aliveworkers"] == 2)
        host.run("job-spark")
        assert listening_addresses(*servers) == {"127.0.0.1"}

    rows = read(tmp_path / "out" / "latest", "FROM regret_by_window")
    found = {(row["policy"], row["window_start"]): row["regret"] for row in rows}
    assert found == pytest.approx(regret, rel=1e-9)
    logs = [path.read_text() for name in workers for path in (tmp_path / name).glob("*/*/stderr")]
    assert len(logs) == 2
    read_files = {
        name for log in logs for name in re.findall(r"Reading File path: \S*/links/(\d+)", log)
    }
    assert len(read_files) == 6
    assert any(re.search(r"attempt_\S+: Committed", log) for log in logs)
