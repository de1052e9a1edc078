"""Runs the jobs on Spark, and streams their part files into the cache."""

import logging
import shutil
import threading
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from py4j.protocol import Py4JError  # type: ignore[import-untyped]
from pyspark.errors import ParseException, PySparkException
from pyspark.logger import PySparkLogger
from pyspark.sql import DataFrame, SparkSession

from regretlab.errors import InputError
from regretlab.messages.wording import counted
from regretlab.scan.batches import Batch
from regretlab.scan.spark.planning import Job, Source, plan_jobs
from regretlab.scan.spark.session import private_session, root_cause, spark_session
from regretlab.settings import Settings
from regretlab.warehouse.database import Database
from regretlab.warehouse.failures import reading_rows

JOBS_AT_ONCE = 4
PATIENCE_SECONDS = 60

logger = logging.getLogger(__name__)


def run_jobs(db: Database, settings: Settings, batches: Sequence[Batch]) -> Iterator[Batch]:
    jobs = list(plan_jobs(db, settings, batches))
    tag = f"regretlab-{uuid.uuid4().hex}"
    with ExitStack() as stack:
        exchange = stack.enter_context(_exchange(batches[0].cells.parent / "spark")) / tag
        spark = stack.enter_context(spark_session(settings))
        if any("://" in file.path for job in jobs for file in job.files):
            _require_s3a(spark)
        stack.enter_context(_watching(spark))

        def run(number: int, job: Job) -> Path:
            folder = exchange / str(number)
            with _explained(job, exchange.parent):
                spark.sparkContext.addJobTag(tag)  # for this thread alone
                _scan(db, settings, private_session(spark), job, folder)
            return folder / "cells"

        pool = ThreadPoolExecutor(JOBS_AT_ONCE)
        stack.callback(pool.shutdown)
        stack.callback(_cancel, spark, tag)
        stack.callback(pool.shutdown, wait=False, cancel_futures=True)
        for job, folder in zip(jobs, pool.map(run, range(len(jobs)), jobs), strict=True):
            yield from _gather(db, settings, job, folder)


@contextmanager
def _exchange(folder: Path) -> Iterator[Path]:
    """The folder that the driver and the executors share. A killed run may have left one."""
    shutil.rmtree(folder, ignore_errors=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _scan(db: Database, settings: Settings, spark: SparkSession, job: Job, folder: Path) -> None:
    folder.mkdir(parents=True)
    uris: dict[str, str] = {}
    for source in job.sources:
        uris |= _register_source(spark, source, folder / source.view)
    parts = {path: number for number, (*_, paths) in enumerate(job.parts) for path in paths}
    files = [
        {"path": uris[file.path], "file": order, "part": parts[file.path]}
        for order, file in enumerate(job.files)
    ]
    pq.write_table(pa.Table.from_pylist(files), folder / "log_files")
    _register_table(spark, folder / "log_files", "path STRING, file BIGINT, part BIGINT")
    if settings.id:
        repeats = folder / "duplicate_rows"
        db.write_parquet("spark/repeats", repeats, paths=list(uris), uris=list(uris.values()))
        _register_table(spark, repeats, "path STRING, file_row BIGINT")
    spark.sql(job.sql).write.partitionBy("part").parquet(f"file:{folder / 'cells'}")


def _register_source(spark: SparkSession, source: Source, links: Path) -> dict[str, str]:
    """Make the source's view. Returns, by path, the name that its rows give each file."""
    links.mkdir()
    names = {}
    for number, file in enumerate(source.files):
        if "://" in file.path:
            names[file.path] = "s3a://" + file.path.partition("://")[2]
        else:
            # Spark skips a file named _x.parquet, and Hadoop fails on one with a colon.
            (links / str(number)).symlink_to(Path(file.path).absolute())
            names[file.path] = f"file:{links / str(number)}"
    remote = [name for name in names.values() if not name.startswith("file:")]
    rows = _read(spark, source.layout.schema, f"file:{links}", *remote)
    rows.selectExpr(
        *(f"{sql} AS {name}" for sql, name in source.layout.stored),
        "_metadata.file_path AS regretlab_path",
        "_metadata.row_index + 1 AS regretlab_row",
    ).createTempView(source.view)
    hadoop_path = _jvm(spark).org.apache.hadoop.fs.Path
    uris = {path: hadoop_path(name).toUri().toString() for path, name in names.items()}
    if len(rows.inputFiles()) != len(uris):
        raise InputError(
            f"Spark does not see every file of the log, from {source.files[0].location} on. It"
            " skips objects whose names begin with _ or a dot. Use --engine duckdb."
        )
    return uris


def _register_table(spark: SparkSession, path: Path, schema: str) -> None:
    _read(spark, schema, f"file:{path}").createTempView(path.name)


def _read(spark: SparkSession, schema: str, *paths: str) -> DataFrame:
    """Paths are taken literally, and folder names such as policy=ucb add no column."""
    options = {"__globPaths__": "false", "recursiveFileLookup": "true"}
    return spark.read.schema(schema or "unused INT").options(**options).parquet(*paths)


def _gather(db: Database, settings: Settings, job: Job, folder: Path) -> Iterator[Batch]:
    """Rows must be accounted for: a worker without the shared folder fails to say so."""
    written = {
        part.name: sorted(map(str, part.glob("*.parquet"))) for part in folder.glob("part=*")
    }
    found: dict[Path, list[object]] = {batch.cells: [] for batch in job.batches}
    for number, (batch, layout, _) in enumerate(job.parts):
        if paths := written.pop(f"part={number}", None):
            found[batch.cells].append((layout, paths))
    for batch in job.batches:
        parts = found[batch.cells]
        with reading_rows(batch.files):
            query = "spark/cells" if parts else "spark/no_cells"
            values = batch.scan_values()
            db.write_parquet(query, batch.cells, parts=parts, joined=False, **values)
        rounds = db.row("spark/rounds", path=str(batch.cells))["rounds"]
        if written or rounds != sum(file.rows - file.filtered for file in batch.files):
            raise InputError(
                f"Spark's cells do not account for the rows of {batch.files[0].location}. Check"
                f" that the workers share {batch.cells.parent} and the logs, or use --engine"
                " duckdb."
            )
        yield batch


def _require_s3a(spark: SparkSession) -> None:
    hadoop = _jvm(spark).org.apache.hadoop
    try:
        configuration = spark._jsparkSession.sessionState().newHadoopConf()
        hadoop.fs.FileSystem.getFileSystemClass("s3a", configuration)
    except (Py4JError, PySparkException):
        package = f"org.apache.hadoop:hadoop-aws:{hadoop.util.VersionInfo.getVersion()}"
        raise InputError(
            "Spark has no connector for s3:// logs. Add one, for example with"
            f' PYSPARK_SUBMIT_ARGS="--packages {package} pyspark-shell", or use --engine duckdb.'
        ) from None


def _jvm(spark: SparkSession) -> Any:
    return spark._jvm


def _cancel(spark: SparkSession, tag: str) -> None:
    """Stop this scan's jobs, and no others, unless Spark has already stopped."""
    try:
        spark.sparkContext.cancelJobsWithTag(tag)
    except (Py4JError, PySparkException, OSError):
        logger.debug("Spark stopped before its jobs could be cancelled.")


@contextmanager
def _watching(spark: SparkSession) -> Iterator[None]:
    """Says why nothing happens on a cluster without workers, and mutes PySpark's stack traces."""

    def warn_if_idle() -> None:
        master = str(spark.sparkContext.master)
        if not master.startswith("local") and spark._jsc.sc().getExecutorIds().isEmpty():
            logger.warning("Still waiting for %s to provide a worker.", master)

    timer = threading.Timer(PATIENCE_SECONDS, warn_if_idle)
    timer.start()
    traces = PySparkLogger.getLogger("SQLQueryContextLogger")
    was_disabled, traces.disabled = traces.disabled, True
    try:
        yield
    finally:
        traces.disabled = was_disabled
        timer.cancel()
        timer.join()


@contextmanager
def _explained(job: Job, shared: Path) -> Iterator[None]:
    try:
        yield
    except (Py4JError, PySparkException) as error:
        if isinstance(error, ParseException) or "[UNRESOLVED_" in str(error):
            raise  # a mistake in our own SQL
        first, *others = job.files
        after = f" or one of the {counted(len(others), 'file')} after it" if others else ""
        raise InputError(
            f"Spark cannot scan {first.location}{after}: {root_cause(error)}\n"
            f"  On a cluster, the workers must see the logs and write to {shared.parent}, under"
            " the same paths. To rule out the files, `where` and `[derive]`, try --engine duckdb."
        ) from None
