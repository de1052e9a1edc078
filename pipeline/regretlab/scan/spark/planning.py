"""Gathers batches into Spark jobs and writes their SQL, before Spark is started."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from regretlab.domain.log import Layout, LogFile, by_layout
from regretlab.domain.timeline import DAY, HOUR
from regretlab.errors import InputError
from regretlab.messages.wording import quoted
from regretlab.scan.batches import Batch, span_of
from regretlab.scan.spark import dialect
from regretlab.scan.spark.layouts import SparkLayout, restate
from regretlab.settings import Settings
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.failures import reading_rows

# A job costs about a second however small it is, but cells are cached only when theirs ends.
JOB_BATCHES = 500
ZONE_YEARS = 200  # each change of offset adds a branch to the SQL


@dataclass(frozen=True)
class Source:
    """A job's files of one layout, and the view that its SQL reads them from."""

    view: str
    layout: SparkLayout
    files: tuple[LogFile, ...]


@dataclass(frozen=True)
class Job:
    """One query. Its result has a part for each batch, or for each layout in a batch."""

    batches: tuple[Batch, ...]
    sources: tuple[Source, ...]
    sql: str

    @property
    def files(self) -> list[LogFile]:
        return [file for batch in self.batches for file in batch.files]

    @property
    def parts(self) -> list[tuple[Batch, Layout, list[str]]]:
        return [(batch, *group) for batch in self.batches for group in by_layout(batch.files)]


def plan_jobs(db: Database, settings: Settings, batches: Sequence[Batch]) -> Iterator[Job]:
    layouts = _restate_all(db, settings, [file for batch in batches for file in batch.files])
    alike: dict[SparkLayout, list[Batch]] = {}
    for batch in batches:
        alike.setdefault(layouts[batch.files[0].path], []).append(batch)
    for group in alike.values():
        for start in range(0, len(group), JOB_BATCHES):
            yield _job(db, settings, tuple(group[start : start + JOB_BATCHES]), layouts)


def _restate_all(
    db: Database, settings: Settings, files: Sequence[LogFile]
) -> dict[str, SparkLayout]:
    """By path."""
    by_path = {file.path: file for file in files}
    layouts: dict[str, SparkLayout] = {}
    for layout, paths in by_layout(files):
        with reading_rows([by_path[paths[0]]]):
            layouts |= dict.fromkeys(paths, restate(db, settings, layout, by_path[paths[0]]))
    return layouts


def _job(
    db: Database, settings: Settings, batches: tuple[Batch, ...], layouts: Mapping[str, SparkLayout]
) -> Job:
    files = tuple(file for batch in batches for file in batch.files)
    cuts = tuple(sorted({cut for batch in batches for cut in batch.cuts}))
    values = replace(batches[0], files=files, cuts=cuts).scan_values()
    groups: dict[SparkLayout, list[LogFile]] = {}
    for file in files:
        groups.setdefault(layouts[file.path], []).append(file)
    sources = tuple(
        Source(f"files_{number}", layout, tuple(members))
        for number, (layout, members) in enumerate(groups.items())
    )
    with reading_rows(files):
        values |= {
            "layouts": [(source.layout, source.view) for source in sources],
            "offsets": _zone_offsets(db, settings, files) if values["runs"] else [],
            "policy_labels": _policy_labels(db, files),
        }
    sql = dialect.render(
        "scan/batch_cells", **values, joined=True, in_parts=True, ref=str, lookup=db.scope.value
    )
    return Job(batches, sources, sql)


def _zone_offsets(db: Database, settings: Settings, files: Sequence[LogFile]) -> list[Row]:
    """The zone's offsets over the files' span, if some of their times may name no zone."""
    span = span_of(files)
    times = [layout.column("time") for layout, _ in by_layout(files)]
    kinds = {dialect.kind_of(time.type) for time in times if time and time.type != "TIMESTAMPTZ_NS"}
    naive = kinds & {"text", "bytes", "date", "timestamp", "nanoseconds"}
    if settings.timezone == "UTC" or not naive or span.first is None or span.last is None:
        return []
    if span.last - span.first > ZONE_YEARS * 365 * DAY:
        raise InputError(
            f"With --timezone, --engine spark reads times at most {ZONE_YEARS} years apart. Leave"
            " the stray rows out with `where`, or use --engine duckdb."
        )
    first = span.first - span.first % HOUR - 2 * DAY
    return db.rows("spark/zone_offsets", first=first, last=span.last + 2 * DAY)


def _policy_labels(db: Database, files: Sequence[LogFile]) -> list[tuple[str, str]]:
    """For a log in file order, where the spellings of one policy share a count of rounds."""
    groups = by_layout(files)
    if groups[0][0].column("time"):
        return []
    for policy in (layout.column("policy_0") for layout, _ in groups):
        if policy and dialect.kind_of(policy.type) not in ("text", "integer", "boolean", "null"):
            raise InputError(
                f"Without a time column, --engine spark needs the policy {quoted(policy.name)} to"
                f" be text or an integer, not {policy.type}. Use --engine duckdb."
            )
    return [
        (row["spelling"], row["name"]) for row in db.rows("spark/policy_labels", layouts=groups)
    ]
