"""Spark as the engine. A table that it builds stays in Parquet parts, and DuckDB gets a view."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from regretlab.domain.log import Log, LogFile, by_layout
from regretlab.rounds.blocks import Block
from regretlab.rounds.storage import Stored, write_blocks
from regretlab.rounds.sums import COUNTS, WEIGHT, sums_over
from regretlab.scan.batches import Batch, files_of
from regretlab.scan.columns import Ranked
from regretlab.scan.encoding import (
    BIN_KEYS,
    HOUR_KEYS,
    OFFERED_KEYS,
    STREAMED_ROWS,
    bin_sums,
    blocks_from_arrow,
)
from regretlab.scan.engine import Engine
from regretlab.scan.spark.cluster import Cluster
from regretlab.scan.spark.planning import Job, Planner
from regretlab.settings import Settings
from regretlab.warehouse.database import SCRATCH, Database
from regretlab.warehouse.templates import render

# A job costs about a second however small it is, but batches are cached only when theirs ends.
JOB_BATCHES = 500


class SparkEngine(Engine):
    def __init__(self, settings: Settings, cluster: Cluster) -> None:
        super().__init__(settings)
        self._cluster = cluster
        self._planner = Planner(settings, self._shared_copy)
        self.tables: dict[str, Path] = {}  # those that the executors can read
        self._offers: dict[Ranked | None, list[list[Stored]]] = {}

    @property
    def steps_at_once(self) -> int:
        return 1  # the cluster takes one pass at a time

    @property
    def parses_units(self) -> bool:
        return super().parses_units and not self._adds_up

    def admit(self, db: Database, log: Log) -> None:
        self._planner.admit(db, log)

    def on(self, db: Database, files: Sequence[LogFile] = ()) -> Database:
        return _OnSpark(db, self, files) if self._planner.takes_passes_over(db, files) else db

    def run(self, db: Database, query: str, files: Sequence[LogFile], **values: object) -> Path:
        """The folder of the query's result."""
        (folder,) = self._cluster.run([self._planner.plan(db, query, files, values)])
        return folder

    def write_rounds(self, db: Database, log: Log, batches: Sequence[Batch]) -> Iterator[Batch]:
        """The executors add up the rounds that are alike. The offers themselves stay with them."""
        if self.parses_units and not self._planner.takes_passes_over(db, ()):
            yield from super().write_rounds(db, log, batches)  # Spark cannot read the units
            return
        if not self._adds_up:
            yield from self._write_single_rounds(db, log, batches)
            return
        kinds = ["offered"] * self.settings.has_offer_lists + ["bins"] * bool(log.bin_keys)
        kinds += ["hours"] * log.counts_hours
        counts = [{one.path: own for one, own in self._merged(db, batches, kind)} for kind in kinds]
        for batch, blocks in self._merged(db, batches, "rounds"):
            stored = write_blocks(batch.path, chain(blocks, *(own[batch.path] for own in counts)))
            yield replace(batch, blocks=tuple(stored))

    def offers(
        self, db: Database, batches: Sequence[Batch], ranked: Ranked | None
    ) -> list[list[Stored]]:
        """Without a ranking the driver gets every distinct offer, which only odd logs call for."""
        if not self._adds_up:
            return super().offers(db, batches, ranked)
        if ranked not in self._offers:
            found: Iterable[Iterable[tuple[str, Block]]]
            if ranked:
                files = files_of(batches)
                values = {"layouts": by_layout(files), "ranked": ranked} | self._sums(db, "offers")
                paths = _parts_in(self.run(db, "spark/first_offers", files, **values))
                found = [self._blocks(db, "spark/result", "offers", paths=paths)]
            else:
                own = {batch.path: blocks for batch, blocks in self._merged(db, batches, "offers")}
                found = (own[batch.path] for batch in batches)
            folder = self._cluster.new_folder()
            self._offers[ranked] = [
                write_blocks(folder / str(number), blocks) for number, blocks in enumerate(found)
            ]
        return self._offers[ranked]

    @property
    def _adds_up(self) -> bool:
        """Counts are sums already, and the best slate is found from single rows."""
        return not (self.settings.trials or self.settings.slate)

    def _write_single_rounds(
        self, db: Database, log: Log, batches: Sequence[Batch]
    ) -> Iterator[Batch]:
        for batch, parts in self._parts(db, "spark/parsed_rounds", batches, {}):
            values = batch.scan_values() | parts
            rows = db.stream("spark/batch", STREAMED_ROWS, **values) if parts else ()
            yield batch.holding(blocks_from_arrow(log, rows))

    def _merged(
        self, db: Database, batches: Sequence[Batch], kind: str
    ) -> Iterator[tuple[Batch, Iterable[tuple[str, Block]]]]:
        for batch, parts in self._parts(db, "spark/merged_rounds", batches, self._sums(db, kind)):
            values = batch.scan_values() | parts
            yield batch, self._blocks(db, "spark/batch", kind, **values) if parts else ()

    def _blocks(
        self, db: Database, query: str, kind: str, **values: object
    ) -> Iterator[tuple[str, Block]]:
        for block in blocks_from_arrow(db.value("log"), db.stream(query, STREAMED_ROWS, **values)):
            yield kind, block

    def _sums(self, db: Database, kind: str) -> dict[str, object]:
        """The keys of a kind of block, and the factors of its sums."""
        settings, log, propensities = self.settings, db.value("log"), db.value("has_propensities")
        scores = bool(settings.scores) and kind == "rounds"
        keys = [*log.all_keys, "slice", "fault", *["has_propensity"] * propensities]
        keys += ["propensity_tenths"] * propensities + ["offer_size"] * settings.has_offer_lists
        keys += [f"plays_{key}" for key in settings.candidate_keys.values()]
        keys += ["rule_id", "level"] * bool(settings.feature)
        keys += ["best_spelling", "score_band"] * scores + ["offer"] * (kind == "offers")
        metrics = settings.metric_keys.values()
        sums = sums_over(propensities=propensities, scores=scores, metrics=metrics)
        if kind == "offered":
            keys, sums = [*log.group_keys, *log.keys["context"], "slice", *OFFERED_KEYS[3:]], COUNTS
        elif kind == "bins":
            keys = [*log.group_keys, "action_0", "has_propensity", "slice", *BIN_KEYS[2:]]
            sums = bin_sums(propensities=propensities, lists=settings.has_offer_lists)
        elif kind == "hours":
            keys, sums = [*log.group_keys, "slice", *HOUR_KEYS[2:]], ("rounds", "weight")
        like = Block(dict.fromkeys(["reward", *[WEIGHT] * bool(settings.weight)], np.empty(0)))
        return {"keys": keys, "sums": {name: like.factors(name) for name in like.distinct(sums)}}

    def _parts(
        self, db: Database, query: str, batches: Sequence[Batch], values: dict[str, object]
    ) -> Iterator[tuple[Batch, dict[str, object]]]:
        """Each batch, with what sql/spark/batch.sql needs to read its rows, if it has any."""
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
            numbers = count()
            for batch in group:
                parts = [
                    (layout, paths)
                    for layout, _ in by_layout(batch.files)
                    if (paths := _parts_in(folder / f"part={next(numbers)}"))
                ]
                columns = pq.read_schema(parts[0][1][0]).names if parts else ()
                yield batch, {"parts": parts, "columns": columns} if parts else {}

    def _batch_job(
        self, db: Database, query: str, batches: Sequence[Batch], values: dict[str, object]
    ) -> Job:
        """One query for many batches. Its result has a part for each layout in each of them."""
        files = tuple(files_of(batches))
        cuts = tuple(sorted({cut for batch in batches for cut in batch.cuts}))
        whole = replace(batches[0], files=files, cuts=cuts).scan_values()
        job = self._planner.plan(db, query, files, values | whole | {"in_parts": True})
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
            self._create(name, _reading(folder), "VIEW" if name.startswith(SCRATCH) else "TABLE")
        self._engine.tables[table] = folder


def _reading(folder: Path) -> str:
    return render("spark/result", paths=_parts_in(folder))


def _parts_in(folder: Path) -> list[str]:
    return sorted(map(str, folder.glob("*.parquet")))
