"""An input file, wherever it is kept and whatever its format."""

import io
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from urllib.parse import unquote

import pyarrow as pa

from regretlab.errors import InputError

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
FIELD_ID = b"PARQUET:field_id"  # in the metadata of an Arrow field
COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}
COMPRESSED = r"(\.gz|\.zst)?"  # the end of a pattern for file names


@dataclass(frozen=True)
class Deletions:
    """The rows of a file that its table has deleted, numbered from 0 and read only on demand."""

    fingerprint: str
    rows: Callable[[], Sequence[int]]


@dataclass(frozen=True)
class TableEntry:
    """What a table's own log says of one of its files, in place of the file's path and footer."""

    columns: pa.Schema
    find: Callable[[pa.Field, Sequence[pa.Field]], pa.Field | None]  # a column among the file's
    deletions: Deletions | None
    partitions: Mapping[str, str | None] = field(default_factory=dict)
    defaults: Mapping[str, object] = field(default_factory=dict)  # for columns that the file lacks


LiveFiles = Mapping[str, TableEntry | None]  # by path within the table's folder


@dataclass(frozen=True)
class InputFile:
    """`location` has links resolved; `name` has not, so it keeps the suffix and the partitions."""

    location: str
    name: PurePath
    size: int
    modified: int
    version: str  # a fingerprint, which changes whenever the content may have
    open: Callable[[], pa.NativeFile] = field(compare=False, repr=False)
    # Explains an error in reading, if it was the store that failed.
    store_failure: Callable[[Exception], InputError | None] = field(
        default=lambda error: None, compare=False, repr=False
    )
    format: str = "parquet"
    entry: TableEntry | None = field(default=None, compare=False)

    @property
    def is_remote(self) -> bool:
        return "://" in self.location

    @property
    def partitions(self) -> Mapping[str, str | None]:
        """The columns in folder names such as policy=ucb."""
        if self.entry:
            return self.entry.partitions
        folders = (part.partition("=") for part in self.name.parts[:-1] if "=" in part)
        return {
            unquote(name): None if value == NULL_PARTITION else unquote(value)
            for name, _, value in folders
        }

    def lines(self, errors: str = "strict") -> Generator[str, None, None]:
        """Those of a text file, compressed or not."""
        compression = COMPRESSIONS.get(self.name.suffix.lower())
        try:
            stream = pa.input_stream(self.open(), compression=compression, buffer_size=1 << 20)
            with io.TextIOWrapper(stream, encoding="utf-8-sig", errors=errors, newline="") as text:
                yield from text
        except UnicodeDecodeError:
            raise self.not_utf8() from None
        except (OSError, pa.ArrowException) as error:
            raise self.read_failure(error, "", "Export it again.") from None

    def not_utf8(self) -> InputError:
        return InputError(
            f'{self.location} is not UTF-8 text. Save it as UTF-8 ("CSV UTF-8" in Excel).'
        )

    def read_failure(self, error: Exception, manner: str, remedy: str) -> InputError:
        cause = str(error).strip().rstrip(".")
        return self.store_failure(error) or InputError(
            f"Cannot read {self.location}{manner}: {cause}.\n  {remedy}"
        )
