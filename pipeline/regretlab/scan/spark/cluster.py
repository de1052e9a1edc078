"""Runs jobs on Spark, each to a folder of Parquet parts. Spark starts with the first of them."""

import logging
import shutil
import threading
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from py4j.protocol import Py4JError  # type: ignore[import-untyped]
from pyspark.errors import AnalysisException, PySparkException
from pyspark.logger import PySparkLogger
from pyspark.sql import DataFrame, Observation, SparkSession, functions

from regretlab.errors import InputError
from regretlab.messages.wording import counted
from regretlab.scan.spark.planning import Job, Source
from regretlab.scan.spark.session import private_session, root_cause, spark_session
from regretlab.settings import Settings

JOBS_AT_ONCE = 4
PATIENCE_SECONDS = 60

logger = logging.getLogger(__name__)


class Cluster:
    """`stack` ends with the job, and then stops Spark and removes the `shared` folder."""

    def __init__(self, settings: Settings, shared: Path, stack: ExitStack) -> None:
        self._settings, self._shared, self._stack = settings, shared, stack
        self._tag = f"regretlab-{uuid.uuid4().hex}"
        self._numbers = count()
        shutil.rmtree(shared, ignore_errors=True)  # a killed run may have left it
        stack.callback(shutil.rmtree, shared, ignore_errors=True)

    def new_folder(self) -> Path:
        folder = self._shared / self._tag / str(next(self._numbers))
        folder.mkdir(parents=True)
        return folder

    def run(self, jobs: Sequence[Job]) -> Iterator[Path]:
        """The folder of each job's result. This thread only waits, so Ctrl-C reaches it."""
        if not jobs:
            return
        remote = [file.path for job in jobs for file in job.files if "://" in file.path]
        if other := next((path for path in remote if not path.startswith("s3://")), None):
            raise InputError(
                f"--engine spark reads local files and s3://, but not {other}. Use --engine duckdb."
            )
        spark = self._spark
        if remote:
            _require_s3a(spark)
        pool = ThreadPoolExecutor(JOBS_AT_ONCE)
        futures = [pool.submit(self._run, job, self.new_folder()) for job in jobs]
        try:
            yield from (future.result() for future in futures)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            while running := [future for future in futures if not future.done()]:
                _cancel(spark, self._tag)  # again and again, since a job may be only just starting
                wait(running, timeout=0.5)

    @cached_property
    def _spark(self) -> SparkSession:
        spark = self._stack.enter_context(spark_session(self._settings))
        self._stack.enter_context(_watching(spark))
        return spark

    def _run(self, job: Job, folder: Path) -> Path:
        result, written = folder / "result", Observation()
        with _explained(job, self._shared):
            self._spark.sparkContext.addJobTag(self._tag)  # for this thread alone
            spark = private_session(self._spark)
            for source in job.sources:
                _register_source(spark, source, folder / source.view)
            for table, path in job.tables.items():
                _read(spark, None, f"file:{path}").createTempView(table)
            rows = spark.sql(job.sql).observe(written, functions.count("*").alias("rows"))
            rows.write.partitionBy(*job.split_by).parquet(f"file:{result}")
        # A worker without the shared folder writes to one of its own, and fails to say so.
        found = sum(pq.read_metadata(part).num_rows for part in result.rglob("*.parquet"))
        if found != written.get["rows"]:
            raise InputError(
                f"Some of the rows that Spark wrote are not in {self._shared}. Check that the"
                " workers share that folder, or use --engine duckdb."
            )
        return result


def _register_source(spark: SparkSession, source: Source, folder: Path) -> None:
    """Make the source's view, in which a file has the path that DuckDB knows it by."""
    links = folder / "links"
    links.mkdir(parents=True)
    names = []
    for number, file in enumerate(source.files):
        if "://" in file.path:
            names.append("s3a://" + file.path.partition("://")[2])
        else:
            # Spark skips a file named _x.parquet, and Hadoop fails on one with a colon.
            (links / str(number)).symlink_to(Path(file.path).absolute())
            names.append(f"file:{links / str(number)}")
    remote = [name for name in names if not name.startswith("file:")]
    rows = _read(spark, source.layout.schema or "unused INT", f"file:{links}", *remote)
    if len(rows.inputFiles()) != len(names):
        raise InputError(
            f"Spark does not see every file of the log, from {source.files[0].location} on. It"
            " skips objects whose names begin with _ or a dot. Use --engine duckdb."
        )
    hadoop_path = _jvm(spark).org.apache.hadoop.fs.Path
    columns = {
        "uri": [hadoop_path(name).toUri().toString() for name in names],
        "regretlab_path": [file.path for file in source.files],
    }
    pq.write_table(pa.table(columns), folder / "paths")
    paths = _read(spark, "uri STRING, regretlab_path STRING", f"file:{folder / 'paths'}")
    rows.selectExpr(
        *(f"{sql} AS {name}" for sql, name in source.layout.stored),
        "_metadata.file_path AS uri",
        "_metadata.row_index + 1 AS regretlab_row",
    ).join(functions.broadcast(paths), "uri", "left").createTempView(source.view)


def _read(spark: SparkSession, schema: str | None, *paths: str) -> DataFrame:
    """Paths are taken literally, and folder names such as policy=ucb add no column."""
    reader = spark.read.options(__globPaths__="false", recursiveFileLookup="true")
    return (reader.schema(schema) if schema else reader).parquet(*paths)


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
    """Stop this run's jobs, and no others, unless Spark has already stopped."""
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
        if isinstance(error, AnalysisException) and "[PATH_NOT_FOUND]" not in str(error):
            raise  # a mistake in our own SQL
        subject = job.files[0].location if job.files else "the log"
        if others := job.files[1:]:
            subject += f" or one of the {counted(len(others), 'file')} after it"
        raise InputError(
            f"Spark cannot scan {subject}: {root_cause(error)}\n"
            f"  On a cluster, the workers must see the logs and write to {shared.parent}, under"
            " the same paths. To rule out the files, `where` and `[derive]`, try --engine duckdb."
        ) from None
