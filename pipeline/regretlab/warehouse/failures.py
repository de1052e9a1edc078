"""Turns the failures that are not bugs into messages with a remedy."""

import errno
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import duckdb

from regretlab.domain.log import LogFile, by_layout
from regretlab.errors import InputError
from regretlab.messages.wording import counted

FULL_DISK = ("No space left", "quota exceeded", "File too large", "max_temp_directory_size")


# Users' expressions are bound before any row is read, so after that these can only be ours.
MISTAKES_IN_SQL = (
    duckdb.ParserException,
    duckdb.SyntaxException,
    duckdb.BinderException,
    duckdb.CatalogException,
    duckdb.InternalException,
)


class UnreadableError(InputError):
    """DuckDB failed on some files, and did not say on which."""


@contextmanager
def reading(locations: Sequence[str], *, with_user_sql: bool = False) -> Iterator[None]:
    """Explain what the user's files, or the user's SQL, make go wrong. Let our own faults pass."""
    try:
        yield
    except duckdb.Error as error:
        if isinstance(error, duckdb.OutOfMemoryException) or is_full_disk(error):
            raise
        if isinstance(error, MISTAKES_IN_SQL) or (
            isinstance(error, duckdb.DataError) and not with_user_sql
        ):
            raise
        # An error of ours, raised inside a file system, comes back as the text of a traceback.
        if cause := str(error).partition(f"{InputError.__name__}: ")[2].strip():
            raise InputError(cause.partition("\n\nLINE ")[0]) from None
        others = counted(len(locations) - 1, "file")
        place = locations[0] + (f" or one of the {others} after it" if locations[1:] else "")
        remedy = (
            "Check `where` and `[derive]`; try_cast gives NULL where cast fails."
            if with_user_sql and isinstance(error, duckdb.DataError | duckdb.ProgrammingError)
            else "If the file is damaged, write it again or move it away."
        )
        cause = str(error).splitlines()[0]
        raise UnreadableError(f"Cannot read {place}: {cause}\n  {remedy}") from None


def reading_rows(files: Sequence[LogFile]) -> AbstractContextManager[None]:
    """As `reading`, for a query over files of the log."""
    layouts = (layout for layout, _ in by_layout(files))
    with_user_sql = any(layout.where or layout.derived for layout in layouts)
    return reading([file.location for file in files], with_user_sql=with_user_sql)


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Explain a machine that runs out of disk or memory, or a folder that cannot be written."""
    try:
        yield
    except (OSError, duckdb.Error) as error:
        if is_full_disk(error):
            raise InputError(
                f"The disk that holds {folder} is full. Free some space (--keep N prunes old"
                " runs) and run again. Runs that were published before are intact."
            ) from None
        if isinstance(error, duckdb.OutOfMemoryException):
            raise InputError(
                "The job needs more memory than it was given. Pass a higher --memory-limit, such"
                " as 4GB, or fewer --threads."
            ) from None
        if isinstance(error, OSError | duckdb.IOException):
            raise InputError(f"Cannot write to {folder}: {error}") from None
        raise


def is_full_disk(error: Exception) -> bool:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return True
    return any(phrase in str(error) for phrase in FULL_DISK)
