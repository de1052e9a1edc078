"""Writes a published run's tables as CSV or Parquet, or its report as PDF."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq

from regretlab.errors import InputError
from regretlab.messages.wording import quoted, suggestion
from regretlab.report.pdf import report_pdf
from regretlab.report.spreadsheet import rows_of, write_csv
from regretlab.settings import typed_path
from regretlab.warehouse.published import PublishedRun
from regretlab.warehouse.templates import identifier

FORMATS = ("csv", "parquet", "pdf")
SUMMARY = "summary"


def export_run(
    run: PublishedRun,
    to: str | os.PathLike[str],
    table: str | None = None,
    format: str | None = None,
) -> list[Path]:
    """Write one file, if `to` ends in .csv, .parquet or .pdf, or else a folder of `format` files.

    Without `table`, a file holds the summary and a folder every stored table too. Returns the
    files written. They replace any of the same name, and only once all are whole.
    """
    to = typed_path(to)
    try:
        format, is_folder = _format(to, format)
        names = _table_names(run, table, format, is_folder)
        targets = {name: to / f"{name}.{format}" if is_folder else to for name in names}
        _write_all(run, targets, format)
    except OSError as error:
        raise InputError(f"Cannot write {to}: {error.strerror or error}.") from None
    return list(targets.values())


def _format(to: Path, format: str | None) -> tuple[str, bool]:
    """The format, and whether `to` is a folder."""
    suffix = to.suffix.lower().removeprefix(".")
    if format not in (None, *FORMATS):
        raise InputError(f"There is no format {quoted(format)}. Choose csv, parquet or pdf.")
    if suffix in FORMATS and not to.is_dir():
        if format not in (None, suffix):
            raise InputError(f"{to} does not end in .{format}. Rename it, or leave out --format.")
        return suffix, False
    if format is None or to.is_file():
        raise InputError(
            f"Cannot tell what to write to {to}. Name a file that ends in .csv, .parquet or .pdf,"
            " or name a folder and pass --format."
        )
    return format, True


def _table_names(run: PublishedRun, table: str | None, format: str, is_folder: bool) -> list[str]:
    if format == "pdf":
        if table is not None:
            raise InputError("A PDF holds the report. Leave out --table, or write CSV or Parquet.")
        return ["report"]
    if table is None:
        return [SUMMARY, *(run.table_names(views=False) if is_folder else [])]
    known = [SUMMARY, *run.table_names()]
    if table not in known:
        raise InputError(
            f"This run has no table {quoted(table)}.{suggestion(table, known)}\n"
            f"  It has {', '.join(known)}."
        )
    return [table]


def _write_all(run: PublishedRun, targets: dict[str, Path], format: str) -> None:
    (folder,) = {path.parent for path in targets.values()}
    if folder.resolve().is_relative_to(run.folder) and (run.folder / "gate.json").exists():
        raise InputError(f"{folder} is a published run, which never changes. Choose another --to.")
    for path in filter(Path.is_dir, targets.values()):
        raise InputError(f"{path} is a folder. Move it away, or choose another --to.")
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".export-", dir=folder) as staging:
        for name in targets:
            _write(run, name, Path(staging, name), format)
        for name, target in targets.items():
            Path(staging, name).replace(target)


def _write(run: PublishedRun, name: str, path: Path, format: str) -> None:
    if format == "pdf":
        path.write_bytes(report_pdf(run))
        return
    with _read(run, name) as result:
        zoned = result.cast(pa.schema(map(_with_zone, result.schema)))
        if format == "csv":
            with path.open("w", encoding="utf-8", newline="") as stream:
                write_csv(zoned.schema.names, rows_of(zoned), stream)
        else:
            with pq.ParquetWriter(path, zoned.schema) as writer:
                for batch in zoned:
                    writer.write_batch(batch)


@contextmanager
def _read(run: PublishedRun, name: str) -> Iterator[pa.RecordBatchReader]:
    if name in (SUMMARY, "oracle"):
        with run.connect() as db:
            yield db.connection.sql(db.sql(f"report/{name}")).to_arrow_reader()
    else:  # as a user's query, which warns where a view's logs have changed
        with run.query(f"FROM main.{identifier(name)}") as result:
            yield result


def _with_zone(field: pa.Field) -> pa.Field:
    """Times are stored in UTC without saying so, and would be read back in the run's zone."""
    is_time = pa.types.is_timestamp(field.type)
    return field.with_type(pa.timestamp("us", "UTC")) if is_time else field
