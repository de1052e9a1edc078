"""Opens the logs: lists the files, has each format read its own, and lays out their columns."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from regretlab.domain.log import Clock, Layout, Log, LogFile, Span
from regretlab.domain.names import fold
from regretlab.errors import InputError
from regretlab.ingest.common_types import Schema, common_schemas
from regretlab.ingest.expressions import columns_in_expressions, require_derived_to_be_used
from regretlab.ingest.finder import Finder, SkippedFile, changed_files, expose
from regretlab.ingest.formats import formats
from regretlab.ingest.input_file import InputFile
from regretlab.ingest.layouts import lay_out
from regretlab.ingest.opened_file import OpenedFile, Request
from regretlab.ingest.parquet_footers import Footer
from regretlab.ingest.time_columns import as_unix_times, clock_of, one_clock, span_in_footer
from regretlab.ingest.wanted_columns import ReadPlan, Wanted, wanted_by
from regretlab.messages.wording import listed, quoted
from regretlab.settings import Settings
from regretlab.warehouse.cache import Cache
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step


@dataclass(frozen=True)
class Listing:
    """`settings` have the roles that the files' formats imply. `policies` are by location."""

    settings: Settings
    files: Sequence[InputFile]
    policies: Mapping[str, str]
    skipped: Sequence[SkippedFile]


def list_logs(settings: Settings, ignore: Collection[Path] = ()) -> Listing:
    """The files in order of location. Folders and globs leave out `ignore` and other inputs."""
    if settings.log_format not in (None, *formats()):
        raise InputError(
            f"--log-format {quoted(settings.log_format)} is not one of {listed(formats(), 10)}."
        )
    finder = Finder([*ignore, *settings.other_inputs], settings.log_format)
    files = {file.location: file for file in finder.find(settings.logs)}
    policies: dict[str, str] = {}
    for policy, patterns in settings.policy_log.items():
        for file in finder.find(patterns):
            if earlier := policies.get(file.location):
                raise InputError(
                    f"--policy-log gives {file.location} to both {quoted(earlier)} and"
                    f" {quoted(policy)}. A file can belong to one."
                )
            files[file.location], policies[file.location] = file, policy
    implied = {
        role: column
        for name in sorted({file.format for file in files.values()})
        for role, column in formats()[name].roles.items()
        if not getattr(settings, role)
    }
    ordered = [files[location] for location in sorted(files)]
    return Listing(settings.model_copy(update=implied), ordered, policies, finder.left_out(ordered))


def open_log(db: Database, listing: Listing, cache: Cache, extra: Sequence[Wanted] = ()) -> Log:
    """Describe the log without scanning it. `extra` are columns to read beside the roles'."""
    settings = listing.settings
    plan = ReadPlan(settings, [*wanted_by(settings), *extra], columns_in_expressions(db, settings))
    if "logs" not in settings.expect:  # a suite may be what a column is derived for
        require_derived_to_be_used(settings, plan.request.columns)
    log = _open(db, cache, listing.files, listing.policies, plan)
    if settings.time_unit and log.filled and log.clock == "file_order":
        raise InputError("--time-unit is set, but the log has no time. Name it with --time.")
    return log


def open_table(
    db: Database, settings: Settings, cache: Cache, patterns: Sequence[str], wanted: list[Wanted]
) -> Log:
    """Describe a large table other than the log. `settings` have its own `where` and `derive`."""
    plan = ReadPlan(settings, wanted, columns_in_expressions(db, settings))
    return _open(db, cache, Finder().find(patterns), {}, plan)


def require_unchanged(log: Log) -> None:
    """A file that changed while it was read may have been half counted."""
    for location in changed_files(log):
        raise InputError(f"{location} changed while it was being read. Run again.")


def open_files(
    db: Database, cache: Cache, files: Sequence[InputFile], request: Request
) -> list[OpenedFile]:
    """One for each file, in the same order."""
    expose(db, files)
    opened = {one: OpenedFile((), file=one, path=one.location, footer=Footer()) for one in files}
    for name, kind in formats().items():
        if own := [file for file in files if file.size and file.format == name]:
            opened |= zip(own, kind.read(db, cache, own, request), strict=True)
    return [opened[file] for file in files]


def _open(
    db: Database,
    cache: Cache,
    files: Sequence[InputFile],
    policies: Mapping[str, str],
    plan: ReadPlan,
) -> Log:
    settings = plan.settings
    opened = open_files(db, cache, files, plan.request)
    for one in opened:
        if one.first_problem and not settings.max_rejected:
            raise InputError(
                f"{one.first_problem}. If the file was cut short, export it again.\n"
                "  To set such lines aside, pass --max-rejected 0.01 or another share."
            )
    filled = [one for one in opened if one.footer.rows]
    groups: dict[Schema, list[OpenedFile]] = {}
    for one, schema in zip(filled, common_schemas(filled, policies, plan), strict=True):
        groups.setdefault(schema, []).append(one)
    chosen = _choose_columns(plan, groups)
    described: dict[str, tuple[Layout, Span | None]] = {}
    clocks: dict[Clock | None, OpenedFile] = {}
    for schema, members in groups.items():
        stored = layout = lay_out(db, plan, schema, chosen, members)
        clock = clock_of(db, layout, members)
        if settings.time_unit and clock == "round_number":
            layout, clock = as_unix_times(layout, settings.time_unit), "timestamp"
        clocks.setdefault(clock, members[0])
        described |= {one.path: (layout, span_in_footer(one, stored, settings)) for one in members}
    return Log(
        files=tuple(_log_file(one, *described.get(one.path, (None, None))) for one in opened),
        clock=one_clock(clocks) if any(one.kind == "time" for one in chosen) else "file_order",
        context=tuple(name for one, name in chosen.items() if one.option == "context"),
        segment=tuple(name for one, name in chosen.items() if one.option == "segment"),
        warnings=tuple(warning for one in opened for warning in one.warnings),
    )


def _choose_columns(plan: ReadPlan, schemas: Collection[Schema]) -> dict[Wanted, str]:
    present = set(map(fold, plan.settings.derive))
    for schema in schemas:
        names = {fold(".".join(path)) for path in schema.stored} | dict(schema.constants).keys()
        present |= names - {"policy"} if schema.policy else names
    return {one: name for one in plan.wanted if (name := one.name_among(present))}


def _log_file(opened: OpenedFile, layout: Layout | None, span: Span | None) -> LogFile:
    file, rows = opened.file, opened.footer.rows
    is_copied = opened.path != file.location
    return LogFile(
        file.location,
        file.size,
        file.modified,
        file.version,
        opened.path,
        rows,
        layout,
        span,
        fetch=file.open if file.is_remote and not is_copied else None,
    )


@step()
def opened_log(db: Database, cache: Cache, listing: Listing) -> Log:
    return open_log(db, listing, cache)


@step()
def skipped_files(listing: Listing) -> list[SkippedFile]:
    """Those among the logs, and then those in the folders of the other inputs."""
    return [*listing.skipped, *Finder().skipped_at(listing.settings.other_inputs)]


@step(makes={"log_files": "lookup"})
def list_log_files(db: Database, opened_log: Log) -> None:
    files = opened_log.files
    columns = {
        "path": pa.array([file.path for file in files], pa.string()),
        "file": pa.array([file.location for file in files], pa.string()),
        "rows": pa.array([file.rows for file in files], pa.int64()),
        "bytes": pa.array([file.size for file in files], pa.int64()),
        "modified": pa.array([file.modified for file in files], pa.int64()),
    }
    db.store("log_files", pa.table(columns))
