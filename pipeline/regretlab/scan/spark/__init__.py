"""The queries over a log's rows on Spark, in local mode or on a cluster."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

from regretlab.errors import InputError
from regretlab.scan.engine import Engine
from regretlab.settings import Settings


@contextmanager
def spark_engine(settings: Settings, shared: Path) -> Iterator[Engine]:
    """For one job. `shared` is a folder for the driver and the executors, and is removed after."""
    for package in ("pyspark", "sqlglot"):
        if find_spec(package) is None:
            raise InputError(
                f"--engine spark needs the package {package}. Install regretlab's extra `spark`"
                ' (in a clone: pip install ".[spark]"), or use --engine duckdb.'
            )
    from regretlab.scan.spark.cluster import Cluster
    from regretlab.scan.spark.engine import SparkEngine

    with ExitStack() as stack:
        yield SparkEngine(settings, Cluster(settings, shared, stack))
