"""Borrows the caller's Spark, or starts a quiet one and stops it again."""

import os
import shutil
import signal
import socket
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from py4j.protocol import Py4JJavaError  # type: ignore[import-untyped]
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from regretlab.errors import InputError
from regretlab.messages.wording import quoted
from regretlab.settings import Settings
from regretlab.warehouse.machine import thread_count

LOOPBACK = "127.0.0.1"
CONNECT_SECONDS = 5

# Whatever could change a result is fixed here, over the cluster's defaults.
SQL_SETTINGS = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.ansi.enforceReservedKeywords": "false",
    "spark.sql.caseSensitive": "true",
    "spark.sql.decimalOperations.allowPrecisionLoss": "false",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.legacy.parquet.nanosAsLong": "true",
    "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
    "spark.sql.parquet.filterPushdown": "false",  # statistics leave out NaN
    "spark.sql.parquet.int96RebaseModeInRead": "CORRECTED",
    "spark.sql.parquet.int96TimestampConversion": "false",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.variable.substitute": "false",  # ${name} in a user's text stays text
}


@contextmanager
def spark_session(settings: Settings) -> Iterator[SparkSession]:
    with ExitStack() as stack:
        context = SparkContext._active_spark_context
        if context and settings.spark_master not in (None, context.master):
            raise InputError(
                f"--spark-master is {quoted(settings.spark_master)}, but this process already has a"
                f" Spark session on {quoted(context.master)}. Leave the option out to use that."
            )
        with warnings.catch_warnings():
            # About its pandas interface, which the scan does not use.
            warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
            context = context or stack.enter_context(_own_context(settings))
            session = SparkSession.getActiveSession() or SparkSession(context)
        yield session


def private_session(parent: SparkSession) -> SparkSession:
    """A session with its own settings and views, and the parent's access to storage."""
    session = parent.newSession()
    storage = {key: value for key, value in parent.conf.getAll.items() if key.startswith("fs.")}
    for key, value in (storage | SQL_SETTINGS).items():
        session.conf.set(key, value)
    return session


def root_cause(error: Exception) -> str:
    """One line, from the innermost Java exception if there is one."""
    cause = getattr(error, "java_exception", None) or getattr(error, "_origin", None)
    while cause is not None and cause.getCause() is not None:
        cause = cause.getCause()
    return str(error if cause is None else cause.toString()).strip().partition("\n")[0]


@contextmanager
def _own_context(settings: Settings) -> Iterator[SparkContext]:
    _require_reachable(settings.spark_master or "")
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="regretlab-spark-")))
        if SparkContext._gateway is None:
            stack.enter_context(_java(scratch))
        if threading.current_thread() is threading.main_thread():  # Spark takes over Ctrl-C
            stack.callback(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        try:
            context = SparkContext(conf=_configuration(settings, scratch))
        except (Py4JJavaError, PySparkException) as error:
            raise InputError(
                f"Spark did not start: {root_cause(error)}\n"
                "  Check --spark-master, or use --engine duckdb."
            ) from None
        stack.callback(lambda: SparkSession(context).stop() if context._jsc else None)
        yield context


@contextmanager
def _java(scratch: Path) -> Iterator[None]:
    """A JVM that logs to a file, since PySpark's own would write to this process's terminal."""
    home = os.environ.get("JAVA_HOME")
    submitted = "PYSPARK_GATEWAY_PORT" in os.environ  # spark-submit has started the JVM
    if not submitted and not shutil.which(str(Path(home, "bin", "java")) if home else "java"):
        raise InputError(
            "--engine spark needs Java 17 or later, and found none"
            f" {f'in JAVA_HOME ({home})' if home else 'on PATH'}."
            " Install it, or use --engine duckdb."
        )
    log = scratch / "spark.log"
    try:
        with log.open("wb") as stream:
            streams = {"stdout": stream, "stderr": stream}
            gateway = launch_gateway(popen_kwargs=streams)  # type: ignore[no-untyped-call]
    except PySparkException:
        said = [line for line in log.read_text(errors="replace").splitlines() if line[:1].strip()]
        raise InputError(
            f"Java stopped before Spark had started: {' '.join(said[-2:])}\n"
            "  Spark needs Java 17 or later. Check JAVA_HOME, or use --engine duckdb."
        ) from None
    SparkContext._ensure_initialized(gateway=gateway)
    try:
        yield
    finally:
        if gateway.proc:
            SparkContext._gateway = SparkContext._jvm = None  # so that another can be started
            gateway.shutdown()
            gateway.proc.communicate()  # the JVM exits when its input closes


def _configuration(settings: Settings, scratch: Path) -> SparkConf:
    """Laid under what spark-defaults.conf and spark-submit say."""
    conf = SparkConf()
    master = settings.spark_master or conf.get("spark.master") or "local[*]"
    if master == "local[*]":
        master = f"local[{thread_count(settings)}]"
    if master != settings.spark_master:
        _require_reachable(master)
    conf.setMaster(master).setAppName("regretlab").set("spark.ui.showConsoleProgress", "false")
    defaults = {"spark.ui.enabled": "false", "spark.sql.warehouse.dir": str(scratch / "tables")}
    if master.startswith("local"):
        defaults |= {
            "spark.driver.host": LOOPBACK,
            "spark.driver.bindAddress": LOOPBACK,
            "spark.sql.shuffle.partitions": str(4 * thread_count(settings)),
        }
    for key, value in defaults.items():
        conf.setIfMissing(key, value)
    return conf


def _require_reachable(master: str) -> None:
    """Spark itself would try a standalone master for a minute, and then fail obscurely."""
    if master.startswith("sc://"):
        raise InputError("Spark Connect is not supported. Pass a master such as spark://host:7077.")
    if not master.startswith("spark://"):
        return
    for address in master.removeprefix("spark://").split(","):
        try:
            url = urlsplit(f"spark://{address}")
            if not url.hostname or not url.port:
                raise ValueError("the form is spark://host:7077")
            socket.create_connection((url.hostname, url.port), CONNECT_SECONDS).close()
            return
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or str(error)
    raise InputError(
        f"Cannot reach the Spark master {quoted(master)}: {cause}."
        " Start it, or leave out --spark-master to run Spark on this machine."
    )
