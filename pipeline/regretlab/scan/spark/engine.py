"""Spark as the engine. A table that it builds stays in Parquet parts, and DuckDB gets a view."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from regretlab.domain.log import Log, LogFile, by_layout
from regretlab.scan.batches import Batch
from regretlab.scan.engine import Engine
from regretlab.scan.spark.cluster import Cluster
from regretlab.scan.spark.planning import Job, Planner
from regretlab.settings import Settings
from regretlab.warehouse.database import Database
from regretlab.warehouse.failures import reading_rows
from regretlab.warehouse.templates import render

# A job costs about a second however small it is, but batches are cached only when theirs ends.
JOB_BATCHES = 500


class SparkEngine(Engine):
    def __init__(self, settings: Settings, cluster: Cluster) -> None:
        super().__init__(settings)
        self._cluster = cluster
        self._planner = Planner(settings, self._shared_copy)
        self.tables: dict[str, Path] = {}  # those that the executors can read

    def admit(self, db: Database, log: Log) -> None:
        self._planner.admit(db, log)

    def on(self, db: Database, files: Sequence[LogFile] = ()) -> Database:
        return _OnSpark(db, self, files) if self._planner.takes_passes_over(db, files) else db

    def run(self, db: Database, query: str, files: Sequence[LogFile], **values: object) -> Path:
        """The folder of the query's result."""
        (folder,) = self._cluster.run([self._planner.plan(db, query, files, values)])
        return folder

    def write_batches(
        self, db: Database, query: str, batches: Sequence[Batch], **values: object
    ) -> Iterator[Batch]:
        alike: dict[object, list[Batch]] = {}
        for batch in batches:
            alike.setdefault(self._planner.layout_of(db, batch.files[0]), []).append(batch)
        groups = [
            group[start : start + JOB_BATCHES]
            for group in alike.values()
            for start in range(0, len(group), JOB_BATCHES)
        ]
        jobs = [self._batch_job(db, query, group, values) for group in groups]
        for group, folder in zip(groups, self._cluster.run(jobs), strict=True):
            yield from _gather(db, query, group, folder, values)

    def _batch_job(
        self, db: Database, query: str, batches: Sequence[Batch], values: dict[str, object]
    ) -> Job:
        """One query for many batches. Its result has a part for each layout in each of them."""
        files = tuple(file for batch in batches for file in batch.files)
        cuts = tuple(sorted({cut for batch in batches for cut in batch.cuts}))
        whole = replace(batches[0], files=files, cuts=cuts, grouped=True).scan_values()
        job = self._planner.plan(
            db, query, files, values | whole | {"joined": True, "in_parts": True}
        )
        groups = (paths for batch in batches for _, paths in by_layout(batch.files))
        parts = [{"path": one, "part": part} for part, paths in enumerate(groups) for one in paths]
        path = self._cluster.new_folder() / "parts.parquet"
        pq.write_table(pa.Table.from_pylist(parts), path)
        return replace(job, tables={**job.tables, "file_parts": path}, split_by=("part",))

    def _shared_copy(self, db: Database, table: str, query: str) -> Path:
        name = db.scope.read(table, query)  # may build the table, here or on Spark
        if table not in self.tables:
            path = self._cluster.new_folder() / f"{table}.parquet"
            db.connection.sql(f"FROM {name}").write_parquet(str(path))
            self.tables[table] = path
        return self.tables[table]


class _OnSpark(Database):
    """Runs a query on Spark when its SQL is asked for, and gives SQL that reads the result."""

    def __init__(self, db: Database, engine: SparkEngine, files: Sequence[LogFile]) -> None:
        super().__init__(db.connection, db.scope)
        self._db, self._engine, self._files = db, engine, files

    def sql(self, query: str, /, **values: object) -> str:
        return _reading(self._engine.run(self._db, query, self._files, **values))

    def build(self, table: str, query: str, /, *, view: bool = False, **values: object) -> None:
        folder = self._engine.run(self._db, query, self._files, **values)
        with self.scope.making(table) as name:
            # Any other table may be published, and so outlive the parts.
            self._create(name, _reading(folder), "VIEW" if name.startswith("temp.") else "TABLE")
        self._engine.tables[table] = folder


def _reading(folder: Path) -> str:
    return render("spark/result", paths=_parts_in(folder))


def _parts_in(folder: Path) -> list[str]:
    return sorted(map(str, folder.glob("*.parquet")))


def _gather(
    db: Database, query: str, batches: Sequence[Batch], folder: Path, values: dict[str, object]
) -> Iterator[Batch]:
    """Stream each batch's parts into its file in the cache."""
    numbers = count()
    for batch in batches:
        found = [
            (layout, _parts_in(folder / f"part={next(numbers)}"))
            for layout, _ in by_layout(batch.files)
        ]
        parts = [(layout, paths) for layout, paths in found if paths]
        own = values | batch.scan_values() | {"parts": parts, "joined": False, "scan": query}
        own["columns"] = pq.read_schema(parts[0][1][0]).names if parts else ()
        with reading_rows(batch.files):
            db.write_parquet("spark/batch" if parts else "spark/empty_batch", batch.cells, **own)
        yield batch
