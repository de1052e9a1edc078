"""The first rows of a file in any format, for when its columns' roles are not yet known."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from regretlab.domain.names import fold
from regretlab.ingest.formats import format_by_columns
from regretlab.ingest.input_file import InputFile
from regretlab.ingest.logs import open_files
from regretlab.ingest.opened_file import NO_ROUND, PROBLEM, OpenedFile, Request
from regretlab.warehouse.cache import Cache
from regretlab.warehouse.database import Database
from regretlab.warehouse.failures import reading


def with_true_format(db: Database, file: InputFile) -> InputFile:
    """The file in the format that its columns give away, such as DSJSON in a .json file."""
    with TemporaryDirectory(prefix="regretlab-") as folder:
        names = _first_rows(db, Path(folder), file, (), 1000).names
    return replace(file, format=format_by_columns(names) or file.format)


def sample_file(db: Database, file: InputFile, rows: int) -> pa.Table:
    """At most `rows` rounds, with a column for each name that an option could take.

    Text formats give text. A nested field is a column such as user.page, beside its holder.
    """
    with TemporaryDirectory(prefix="regretlab-") as folder:
        names = Counter(map(fold, _first_rows(db, Path(folder), file, (), rows).names))
        usable = tuple(name for name, count in names.items() if name and count == 1)
        opened = _first_rows(db, Path(folder), file, usable, rows)
        if not opened.footer.rows:
            return pa.table({})
        paths = [path for path in opened.footer.paths if fold(path[0]) in usable]
        unsound = {PROBLEM: f"{PROBLEM} IS NULL", NO_ROUND: f"NOT {NO_ROUND}"}
        keep = [unsound[mark] for mark in opened.marks]
        with reading([file.location]):
            table = db.arrow("ingest/sample", path=opened.path, paths=paths, keep=keep, rows=rows)
    for name, value in file.partitions.items():
        if fold(name) not in names:
            table = table.append_column(name, pa.repeat(pa.scalar(value, pa.string()), len(table)))
    return table


def _first_rows(
    db: Database, folder: Path, file: InputFile, columns: tuple[str, ...], rows: int
) -> OpenedFile:
    (opened,) = open_files(db, Cache(folder), [file], Request(columns, most_rows=rows))
    return opened
