"""Time a joined log on DuckDB and on a standalone Spark cluster, and print a Markdown table.

The cluster runs on this machine's loopback, with as many cores as DuckDB has.
"""

import argparse
import math
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
import psutil
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pyspark

import regretlab
from benchmarks.speed.production import Production
from benchmarks.speed.timing import time_process
from regretlab.settings.engine import EngineSettings
from regretlab.warehouse.machine import thread_count

LOOPBACK = "127.0.0.1"
CORES = thread_count(EngineSettings())
CLUSTER_SIZES = (8, 32)  # as multiples of this machine
OPTIONS = [
    *("--context", "page", "--segment", "device", "--id", "request_id"),
    *("--reward-window", "12h", "--rounds", "none"),
]
OFFERS = ["--available", "eligible", "--scores", "scores"]
READS = """
    SELECT
        sum(bytes) FILTER (starts_with(path, $inputs)),
        sum(bytes) FILTER (starts_with(path, $cache))
    FROM (
        SELECT message ->> 'path' AS path, (message ->> 'bytes')::BIGINT AS bytes
        FROM read_csv($reads, all_varchar = true)
        WHERE (message ->> 'op') = 'READ'
    )
"""


@dataclass(frozen=True)
class Run:
    rounds: int
    regret: float
    seconds: float
    driver_cpu: float
    input_bytes: int  # read by the driver from the logs and the rewards
    cache_bytes: int  # and what Spark wrote


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed.cluster", description=__doc__)
    parser.add_argument("--data", type=Path, default="benchmark-data", help="folder for the logs")
    parser.add_argument("--days", type=int, default=2, help="of a million decisions (default: 2)")
    parser.add_argument("--offers", action="store_true", help="read the offers and their scores")
    options = parser.parse_args()
    source = OFFERS if options.offers else ["--estimate-oracle"]
    root = options.data.resolve()
    files = Production().day_files(root, range(options.days))
    work = root / "cluster"
    shutil.rmtree(work, ignore_errors=True)
    logs = [_copy(files, work / "small", "0"), _copy(files, work / "large", "")]
    print(
        "| Decisions | Engine | Time | Driver's CPU | Input that it reads | Results that it reads |"
    )
    print("|---|---|---|---|---|---|")
    runs: dict[str, list[Run]] = {"DuckDB": [], "Spark": []}
    with _cluster(work) as master:
        spark = [*source, "--engine", "spark", "--spark-master", master]
        for inputs in logs:
            for name, flags in {"DuckDB": source, "Spark": spark}.items():
                runs[name].append(run := _measure(inputs, work / f"{inputs.name}-{name}", flags))
                print(
                    f"| {run.rounds:,} | {name} | {run.seconds:.0f} s | {run.driver_cpu:.0f} s |"
                    f" {run.input_bytes / 1e6:.1f} MB | {run.cache_bytes / 1e6:.0f} MB |",
                    flush=True,
                )
            if not math.isclose(runs["DuckDB"][-1].regret, runs["Spark"][-1].regret, rel_tol=1e-9):
                sys.exit("The engines disagree on the regret.")
    for multiple in CLUSTER_SIZES:
        rounds = break_even(runs["DuckDB"], runs["Spark"], multiple)
        verdict = f"from {rounds / 1e6:,.0f} million decisions" if rounds else "at no size"
        print(f"With {multiple * CORES} cores against {CORES}, a cluster should pay {verdict}.")


def break_even(alone: list[Run], spark: list[Run], multiple: int) -> float | None:
    """On straight lines through two sizes, if the executors' part shrinks with their number."""

    def slope(runs: list[Run], figure: str) -> float:
        small, large = (getattr(run, figure) for run in runs)
        return float(large - small) / (runs[1].rounds - runs[0].rounds)

    driver = slope(spark, "driver_cpu") * slope(alone, "seconds") / slope(alone, "driver_cpu")
    saved = slope(alone, "seconds") - driver - (slope(spark, "seconds") - driver) / multiple
    start = [runs[0].seconds - runs[0].rounds * slope(runs, "seconds") for runs in (alone, spark)]
    return (start[1] - start[0]) / saved if saved > 0 else None


def _copy(files: dict[str, list[Path]], folder: Path, prefix: str) -> Path:
    """The decisions whose ids start with `prefix`, and their rewards."""
    for table, paths in files.items():
        (folder / table).mkdir(parents=True)
        for path in paths:
            if prefix:
                rows = pq.read_table(path, filters=pc.starts_with(pc.field("request_id"), prefix))
                pq.write_table(rows, folder / table / path.name)
            else:
                (folder / table / path.name).hardlink_to(path)
    return folder


def _measure(inputs: Path, out: Path, flags: list[str]) -> Run:
    reads, driver = out.with_suffix(".csv"), Path(__file__).with_name("driver.py")
    job = ["run", inputs / "logs", "--rewards", inputs / "rewards", "--out", out, *OPTIONS, *flags]
    timing = time_process([sys.executable, "-P", driver, reads, *job])
    totals = regretlab.open_run(out).table("regret_by_policy")
    folders = {"reads": str(reads), "inputs": f"{inputs}/", "cache": str(out / "cache")}
    ((input_bytes, cache_bytes),) = duckdb.execute(READS, folders).fetchall()
    rounds, regret = int(totals["rounds"].sum()), float(totals["regret"].sum())
    cpu = float(timing.printed.split()[-1])
    return Run(rounds, regret, timing.seconds, cpu, input_bytes or 0, cache_bytes)


@contextmanager
def _cluster(work: Path) -> Iterator[str]:
    """A master and one worker. Gives the master's address."""
    with socket.create_server((LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    master = f"spark://{LOOPBACK}:{port}"
    os.environ["SPARK_LOCAL_IP"] = LOOPBACK
    os.environ["SPARK_MASTER_OPTS"] = "-Dspark.master.rest.enabled=false"
    os.environ.setdefault(
        "PYSPARK_SUBMIT_ARGS",
        f"--executor-memory 4g --conf spark.sql.shuffle.partitions={4 * CORES} pyspark-shell",
    )
    servers: dict[str, tuple[list[object], str]] = {
        "master.Master": (["--port", port], "I have been elected leader"),
        "worker.Worker": (
            [master, "--cores", CORES, "--memory", "4g", "--work-dir", work / "worker"],
            "Successfully registered",
        ),
    }
    with ExitStack() as stack:
        for name, (arguments, ready) in servers.items():
            stack.enter_context(_serving(name, arguments, ready, work / f"{name}.log"))
        yield master


@contextmanager
def _serving(name: str, arguments: list[object], ready: str, log: Path) -> Iterator[None]:
    launcher = Path(pyspark.__file__).with_name("bin") / "spark-class"
    words = [launcher, f"org.apache.spark.deploy.{name}", "--host", LOOPBACK, "--webui-port", 0]
    environment = os.environ | {"SPARK_HOME": str(launcher.parent.parent)}
    with log.open("wb") as stream:
        command = [str(word) for word in (*words, *arguments)]
        server = psutil.Popen(command, env=environment, stdout=stream, stderr=subprocess.STDOUT)
    try:
        deadline = time.monotonic() + 120
        while ready not in log.read_text(errors="replace"):
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"Spark's {name} did not start. See {log}.")
            time.sleep(0.2)
        yield
    finally:
        if server.poll() is None:
            for member in [*server.children(recursive=True), server]:
                member.kill()
        server.wait()


if __name__ == "__main__":
    main()
