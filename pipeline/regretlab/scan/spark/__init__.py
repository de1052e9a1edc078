"""The scan on Spark, in local mode or on a cluster."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec

from regretlab.errors import InputError
from regretlab.messages.wording import flag
from regretlab.scan.batches import Batch
from regretlab.settings import Settings
from regretlab.warehouse.database import Database

NOT_ON_SPARK = ("available", "scores", "rewards")


def scan_batches(db: Database, settings: Settings, batches: Sequence[Batch]) -> Iterator[Batch]:
    """Write each batch's cells, and yield the batch when they are whole."""
    for name in (name for name in NOT_ON_SPARK if getattr(settings, name)):
        raise InputError(f"--engine spark cannot read {flag(name)}. Use --engine duckdb.")
    for package in ("pyspark", "sqlglot"):
        if find_spec(package) is None:
            raise InputError(
                f"--engine spark needs the package {package}. Install regretlab's extra `spark`"
                ' (in a clone: pip install ".[spark]"), or use --engine duckdb.'
            )
    if batches:  # with everything cached, Spark need not start
        from regretlab.scan.spark.engine import run_jobs

        yield from run_jobs(db, settings, batches)
