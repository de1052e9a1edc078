"""The Python API. Libraries load on first use, so that `import regretlab` is quick."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal, Protocol

from regretlab.checks import Check
from regretlab.errors import GateBlockedError, InputError
from regretlab.messages.progress import silent
from regretlab.messages.wording import listed, quoted, suggestion

if TYPE_CHECKING:
    import polars as pl

    from regretlab.jobs.regret import Outcome
    from regretlab.settings import Settings


class Frame(Protocol):
    """A Polars, pandas or Arrow frame."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


PathLike = str | os.PathLike[str]
Logs = PathLike | Sequence[PathLike] | Frame


class Run:
    """A published run. It stays the same run when a later one is published."""

    def __init__(self, path: PathLike) -> None:
        from regretlab.warehouse.published import PublishedRun

        self._published = PublishedRun(path)

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    def _repr_html_(self) -> str:
        from regretlab.report.pages import notebook_summary

        return notebook_summary(self._published)

    @property
    def folder(self) -> Path:
        """Holds regret.duckdb, report.html and gate.json."""
        return self._published.folder

    @property
    def checks(self) -> list[Check]:
        return self._published.checks()

    @property
    def tables(self) -> list[str]:
        return self._published.table_names()

    def table(self, name: str) -> pl.DataFrame:
        if name not in (tables := self.tables):
            hint = suggestion(name, tables)
            raise InputError(
                f"This run has no table {quoted(name)}.{hint} It has {listed(tables, 99)}."
            )
        return self.query(f"FROM main.{name}")

    def query(self, sql: str) -> pl.DataFrame:
        """The result of one SELECT statement, in DuckDB's dialect."""
        import polars as pl

        with self._published.query(sql, distinct_names=True) as result:
            return pl.DataFrame(result.read_all())

    def export(
        self,
        to: PathLike,
        *,
        table: str | None = None,
        format: Literal["csv", "parquet", "pdf"] | None = None,
    ) -> list[Path]:
        """Write what `regretlab export` writes, and return the files."""
        from regretlab.report.export import export_run

        return export_run(self._published, to, table, format)


def open_run(path: PathLike) -> Run:
    """The latest run of an output folder, or the run in a folder under its `runs`."""
    return Run(path)


def run(logs: Logs | None = None, **options: Any) -> Run:
    """Gate the logs and publish a run under `out`. Raises GateBlockedError if a check fails.

    `options` are `config` and the settings of `regretlab run`, named as in a config file.
    """
    outcome = _job(logs, options, publish=True)
    if outcome.blocked or outcome.folder is None:
        raise GateBlockedError(outcome.checks, outcome.folder)
    return Run(outcome.folder)


def check(logs: Logs | None = None, **options: Any) -> list[Check]:
    """The gate alone. Raises GateBlockedError if a check fails."""
    outcome = _job(logs, options, publish=False)
    if outcome.blocked:
        raise GateBlockedError(outcome.checks, outcome.folder)
    return outcome.checks


def evaluate(logs: Logs | None = None, **options: Any) -> pl.DataFrame:
    """What a target would have earned: a row for each policy, then one for each of its segments.

    `options` are `config` and the settings of `regretlab evaluate`; `target` may be a frame.
    Raises GateBlockedError if a check fails. Warnings go to the logger.
    """
    with _settings(logs, options) as settings:
        from regretlab.jobs.evaluation import evaluate_job

        result = evaluate_job(settings, silent)
    if not result.policies:
        raise GateBlockedError(result.checks)
    for warning in (check for check in result.checks if check.status == "warned"):
        logging.getLogger(__name__).warning("%s: %s", warning.name, warning.message)
    return result.frame()


def compare(a: Run | PathLike, b: Run | PathLike) -> pl.DataFrame:
    """One row for each policy that both runs have, or else for every pair of policies."""
    import polars as pl

    from regretlab.analysis.across_runs import compare_runs

    first, second = (one if isinstance(one, Run) else Run(one) for one in (a, b))
    return pl.DataFrame(compare_runs(first._published, second._published))


def _job(logs: Logs | None, options: Mapping[str, Any], *, publish: bool) -> Outcome:
    with _settings(logs, options) as settings:
        from regretlab.jobs.regret import run_job

        return run_job(settings, silent, publish=publish)


@contextmanager
def _settings(logs: Logs | None, options: Mapping[str, Any]) -> Iterator[Settings]:
    from regretlab.gate import validator

    validator.start()  # first, since it takes longest to load
    from regretlab.settings import load_settings

    with _frames_as_files({**options, "logs": logs}) as given:
        yield load_settings(given.pop("config", None), given)


@contextmanager
def _frames_as_files(options: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Frames take the same road as files, so they get the same checks and the same answers."""
    from regretlab.ingest.data_frames import frames_to_parquet

    with TemporaryDirectory(prefix="regretlab-frames-") as folder:
        given = {
            name: frames_to_parquet(value, Path(folder, name)) for name, value in options.items()
        }
        if any(Path(folder, name).exists() for name in ("logs", "policy_log")):
            if given.get("rounds") == "view":
                raise InputError(
                    "A view needs log files that last. Pass rounds='stored' or 'none'."
                )
            given["rounds"] = "none" if given.get("rounds") == "none" else "stored"
        yield given
