"""Writes a query's SQL for Spark, and lists what it reads. None of this needs Spark to be up."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from regretlab.domain.log import Layout, Log, LogFile, by_layout
from regretlab.domain.timeline import DAY, HOUR, EvenRun, even_runs
from regretlab.errors import InputError
from regretlab.scan.batches import span_of
from regretlab.scan.spark import dialect
from regretlab.scan.spark.layouts import SparkLayout, restate
from regretlab.scan.spark.refusals import require_learnable, require_spelled_alike
from regretlab.settings import Settings
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.failures import reading_rows

ZONE_YEARS = 200  # each change of offset adds a branch to the SQL
NAIVE = {"text", "bytes", "date", "timestamp", "nanoseconds"}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    """A job's files of one layout, and the view that its SQL reads them from."""

    view: str
    layout: SparkLayout
    files: tuple[LogFile, ...]


@dataclass(frozen=True)
class Job:
    """One query, with the Parquet of the tables that it reads."""

    sql: str
    sources: tuple[Source, ...]
    tables: Mapping[str, Path]
    split_by: tuple[str, ...] = ()

    @property
    def files(self) -> list[LogFile]:
        return [file for source in self.sources for file in source.files]


class Planner:
    """`share` gives the Parquet of a table that a query reads."""

    def __init__(self, settings: Settings, share: Callable[[Database, str, str], Path]) -> None:
        self._settings, self._share = settings, share
        self._layouts: dict[Layout, SparkLayout] = {}
        self._offsets: dict[tuple[int, int], list[Row]] = {}
        self._unread = {"carry"}  # roles that only the driver reads

    def admit(self, db: Database, log: Log) -> None:
        """Refuses what the scan cannot read. What only --id and --unit need is left to DuckDB."""
        settings = self._settings
        examples = list({file.layout: file for file in log.filled}.values())
        require_learnable(settings, examples)
        try:
            self._require_readable(db, examples)
        except InputError as refusal:
            if settings.rewards or settings.has_offers or log.clock == "file_order":
                raise
            self._layouts.clear()
            self._unread |= {"id", "unit"}
            for file in examples:
                self.layout_of(db, file)
            if settings.id or settings.unit:
                cause = str(refusal).partition(": Spark")[0]
                logger.warning("The passes for --id and --unit run on the driver: %s.", cause)

    def takes_passes_over(self, db: Database, files: Sequence[LogFile]) -> bool:
        """Those that it does not take are left to DuckDB on the driver."""
        try:
            self._require_readable(db, files)
        except InputError:  # of a rewards table, since the log has been admitted
            return False
        # A zone's offsets are listed for the files' span, so they cannot serve to find it.
        unmeasured = [file for file in files if file.span is None]
        return "id" not in self._unread and not self._needs_offsets(unmeasured)

    def layout_of(self, db: Database, file: LogFile) -> SparkLayout:
        assert file.layout
        if file.layout not in self._layouts:
            with reading_rows([file]):
                found = restate(db, self._settings, file.layout, file, self._unread)
            self._layouts[file.layout] = found
        return self._layouts[file.layout]

    def plan(
        self, db: Database, query: str, files: Sequence[LogFile], values: Mapping[str, Any]
    ) -> Job:
        by_path = {file.path: file for file in files}
        groups: dict[SparkLayout, list[LogFile]] = {}
        for _, paths in values.get("layouts", ()):
            layout = self.layout_of(db, by_path[paths[0]])
            groups.setdefault(layout, []).extend(by_path[path] for path in paths)
        sources = tuple(
            Source(f"files_{number}", layout, tuple(members))
            for number, (layout, members) in enumerate(groups.items())
        )
        tables: dict[str, Path] = {}

        def ref(table: str) -> str:
            tables[table] = self._share(db, table, query)
            return table

        own = {
            "layouts": [(source.layout, source.view) for source in sources],
            "offsets": self._zone_offsets(db, files),
            "editions": partial(_editions, db, query, files),
            "ref": ref,
            "lookup": db.scope.value,
        }
        return Job(dialect.render(query, **{**values, **own}), sources, tables)

    def _require_readable(self, db: Database, files: Sequence[LogFile]) -> None:
        for file in {file.layout: file for file in files}.values():
            self.layout_of(db, file)
            require_spelled_alike(file)

    def _needs_offsets(self, files: Sequence[LogFile]) -> bool:
        """Whether some times may name no zone, under a zone other than UTC."""
        times = (layout.column("time") for layout, _ in by_layout(files))
        types = {time.type for time in times if time} - {"TIMESTAMPTZ_NS"}
        return self._settings.timezone != "UTC" and bool(NAIVE & set(map(dialect.kind_of, types)))

    def _zone_offsets(self, db: Database, files: Sequence[LogFile]) -> list[Row]:
        span = span_of(files)
        if not self._needs_offsets(files) or span.first is None or span.last is None:
            return []
        if span.last - span.first > ZONE_YEARS * 365 * DAY:
            raise InputError(
                f"With --timezone, --engine spark reads times at most {ZONE_YEARS} years apart."
                " Leave the stray rows out with `where`, or use --engine duckdb."
            )
        first, last = span.first - span.first % HOUR - 2 * DAY, span.last + 2 * DAY
        if (first, last) not in self._offsets:
            self._offsets[first, last] = db.rows("spark/zone_offsets", first=first, last=last)
        return self._offsets[first, last]


def _editions(
    db: Database, query: str, files: Sequence[LogFile]
) -> tuple[list[int], list[EvenRun]]:
    """The first tick of each state of the catalogue that the files meet, and runs of those."""
    span = span_of(files)
    first, last = span.first or 0, span.last or 0
    changes = db.connection.sql(f"FROM {db.scope.read('catalogue_editions', query)}").fetchall()
    starts = [first, *sorted(tick for (tick,) in changes if first < tick <= last)]
    return starts, even_runs([*starts, last + 1])
