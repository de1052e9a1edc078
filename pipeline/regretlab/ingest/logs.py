"""Opens the logs: lists the files, converts text to Parquet, and reads the footers."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow.parquet as pq

from regretlab.domain.log import Clock, Layout, Log, LogFile, Span
from regretlab.domain.names import fold
from regretlab.errors import InputError
from regretlab.ingest import footers
from regretlab.ingest.expressions import columns_in_expressions, require_derived_to_be_used
from regretlab.ingest.files import InputFile
from regretlab.ingest.layouts import (
    LABEL_OPTIONS,
    TEXT_TYPES,
    Shape,
    candidate_columns,
    choose_columns,
    is_moment,
    is_number,
    lay_out,
)
from regretlab.ingest.storage import changed_files, find_files
from regretlab.ingest.text_logs import common_types, copy_as_parquet
from regretlab.messages.wording import quoted
from regretlab.settings import Settings
from regretlab.warehouse.cache import Cache
from regretlab.warehouse.database import Database
from regretlab.warehouse.failures import reading


@dataclass(frozen=True)
class _Opened:
    file: InputFile
    policy: str | None
    path: str
    footer: footers.Footer
    types: tuple[tuple[str, str], ...] = ()  # as in Shape


def open_log(db: Database, settings: Settings, cache: Cache, ignore: Collection[Path]) -> Log:
    """Describe the log without scanning it. Folders and globs leave out what is in `ignore`."""
    computed = columns_in_expressions(db, settings)
    wanted = _folded(*candidate_columns(settings).values(), computed)
    require_derived_to_be_used(settings, wanted)
    opened = _open_files(db, settings, cache, _list_files(db, settings, ignore), computed)
    shapes = _shapes([one for one in opened if one.footer.rows], wanted)
    chosen = choose_columns(settings, _present(settings, shapes))
    layouts = {
        shape: lay_out(
            db, settings, shape, chosen, computed, path=first.path, location=first.file.location
        )
        for shape, (first, *_) in shapes.items()
    }
    layout_of = {one.path: layouts[shape] for shape, members in shapes.items() for one in members}
    clocks = {_clock(db, layouts[shape], members): members for shape, members in shapes.items()}
    return Log(
        files=tuple(_log_file(one, layout_of.get(one.path), settings) for one in opened),
        clock=_one_clock(clocks) if chosen["time"] else "file_order",
        context=tuple(chosen["context"]),
        segment=tuple(chosen["segment"]),
    )


def require_unchanged(log: Log) -> None:
    """A file that changed while it was read may have been half counted."""
    for location in changed_files(log):
        raise InputError(f"{location} changed while it was being read. Run again.")


def _list_files(
    db: Database, settings: Settings, ignore: Collection[Path]
) -> dict[InputFile, str | None]:
    """Each file in order of location, with its policy if --policy-log gives one."""
    not_logs: list[Path | str] = [*ignore, *settings.other_inputs]
    found: dict[str, tuple[InputFile, str | None]] = {}
    for policy, patterns in [(None, settings.logs), *settings.policy_log.items()]:
        for file in find_files(db, patterns, not_logs):
            if earlier := found.get(file.location, (file, None))[1]:
                raise InputError(
                    f"--policy-log gives {file.location} to both {quoted(earlier)} and"
                    f" {quoted(policy)}. A file can belong to one."
                )
            found[file.location] = file, policy
    return dict(found[location] for location in sorted(found))


def _open_files(
    db: Database,
    settings: Settings,
    cache: Cache,
    policies: Mapping[InputFile, str | None],
    computed: Sequence[str],
) -> list[_Opened]:
    candidates = candidate_columns(settings)
    wanted = _folded(*candidates.values(), computed)
    parquet = [file for file in policies if file.size and file.format == "parquet"]
    read = footers.read_footers(parquet, cache, _folded(candidates["time"]), settings.timezone)
    copies = {
        file: copy_as_parquet(db, cache, file, wanted, _folded(computed))
        for file in policies
        if file.size and file.format != "parquet"
    }
    labels = _folded(*(candidates[option] for option in LABEL_OPTIONS))
    common = common_types(copies.values(), labels)
    opened = []
    for file, policy in policies.items():
        if copy := copies.get(file):
            footer = footers.describe(pq.read_metadata(copy.path))
            path, footer = copy.path, replace(footer, names=tuple(copy.names))
            types = tuple((name, common[name]) for name in sorted(copy.fits))
        else:
            path, footer = file.location, read.get(file.location, footers.EMPTY)
            zoned = footer.instants if settings.timezone != "UTC" else ()
            types = tuple((fold(name), "INSTANT") for name in zoned)
        opened.append(_Opened(file, policy, path, footer, types))
    return opened


def _shapes(opened: Sequence[_Opened], wanted: Collection[str]) -> dict[Shape, list[_Opened]]:
    partitions = [_path_columns(one, wanted) for one in opened]
    textual = {
        name
        for columns in partitions
        for name, value in columns.items()
        if value is not None and not re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value)
    }
    shapes: dict[Shape, list[_Opened]] = {}
    for one, columns in zip(opened, partitions, strict=True):
        constants = tuple(
            (name, value if value is None or name in textual else int(value))
            for name, value in columns.items()
        )
        shape = Shape(one.footer.schema, one.footer.names, constants, one.policy, one.types)
        shapes.setdefault(shape, []).append(one)
    return shapes


def _path_columns(one: _Opened, wanted: Collection[str]) -> dict[str, str | None]:
    """A file's own column wins over a folder of the same name."""
    columns = {fold(name): value for name, value in one.file.partitions.items()}
    unstored = (columns.keys() & wanted) - set(map(fold, one.footer.names if columns else ()))
    return {name: columns[name] for name in sorted(unstored)}


def _present(settings: Settings, shapes: Iterable[Shape]) -> set[str]:
    present = set(map(fold, settings.derive))
    for shape in shapes:
        names = set(_folded(shape.names, dict(shape.constants)))
        present |= names - {"policy"} if shape.policy else names
    return present


def _clock(db: Database, layout: Layout, members: Sequence[_Opened]) -> Clock | None:
    column = layout.column("time")
    if column and column.type in TEXT_TYPES:
        with reading([one.file.location for one in members]):
            paths = [one.path for one in members]
            numbers = db.row("ingest/numeric_times", layout=layout, paths=paths)["share"]
        return None if numbers is None else "round_number" if numbers > 0.5 else "timestamp"
    if column and is_number(column):
        return "round_number"
    return "timestamp" if column and is_moment(column) else None


def _one_clock(clocks: Mapping[Clock | None, Sequence[_Opened]]) -> Clock:
    if "round_number" not in clocks:
        return "timestamp"
    if "timestamp" in clocks:
        raise InputError(
            f"Time is a timestamp in {clocks['timestamp'][0].file.location} but a plain number in"
            f" {clocks['round_number'][0].file.location}. Rewrite one kind, or run them apart."
        )
    return "round_number"


def _log_file(one: _Opened, layout: Layout | None, settings: Settings) -> LogFile:
    span: Span | None = None
    time = layout and layout.column("time")
    if time and not settings.where and fold(time.name) not in _folded(settings.derive):
        span = one.footer.spans.get(fold(time.name))
    file = one.file
    return LogFile(
        file.location,
        file.size,
        file.modified,
        file.version,
        one.path,
        one.footer.rows,
        layout,
        span,
    )


def _folded(*groups: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({fold(name) for group in groups for name in group}))
