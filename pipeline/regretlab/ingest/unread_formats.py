"""Names the formats that regretlab does not read, so that none is taken for a damaged file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from regretlab.errors import InputError
from regretlab.ingest.input_file import InputFile

HEAD_BYTES = 4096
CONVERT = "Convert it to Parquet, CSV or JSON Lines."
UNPACK = "Unpack it. Text may stay compressed if its name ends in .csv.gz, .jsonl.zst or the like."

# By how a file starts: what it is, and what to do with it.
SIGNATURES = {
    rb"Obj\x01": ("an Avro file", CONVERT),
    rb"ORC[\x00-\x1f]": ("an ORC file", CONVERT),
    rb"ARROW1|FEA1|\xff\xff\xff\xff": ("an Arrow or Feather file", CONVERT),
    rb"SQLite format 3": ("an SQLite database", CONVERT),
    rb"(?s).{8}DUCK": ("a DuckDB database", CONVERT),
    rb"\x80[\x02-\x05]": ("a Python pickle", CONVERT),
    rb"\x89HDF": ("an HDF5 file", CONVERT),
    rb"\x93NUMPY": ("a NumPy file", CONVERT),
    rb"PARE": ("encrypted Parquet", "Write it again without encryption."),
    rb"PK\x03\x04": ("a zip archive", UNPACK),
    rb"(?s).{257}ustar": ("a tar archive", UNPACK),
    rb"BZh[1-9]1AY": ("compressed with bzip2", UNPACK),
    rb"\xfd7zXZ": ("compressed with xz", UNPACK),
    rb"\x1f\x8b": ("compressed with gzip", UNPACK),
    rb"\x28\xb5\x2f\xfd": ("compressed with Zstandard", UNPACK),
    rb"VWFB": ("in Vowpal Wabbit's binary format", "Log DSJSON instead."),
    rb"\s*((ccb |slates )?shared\b[^|\n,]*|\d+:-?[\d.e-]+:[\d.e-]+[^|\n,]*|)\|\w* \S": (
        "in Vowpal Wabbit's text format",
        f"Log DSJSON instead, which is read. Or: {CONVERT}",
    ),
}
COMPRESSED = {".gz": b"\x1f\x8b", ".zst": b"\x28\xb5\x2f\xfd"}


def identify(head: bytes) -> tuple[str, str] | None:
    """What a file that starts like this is, and the remedy."""
    return next((kind for sign, kind in SIGNATURES.items() if re.match(sign, head)), None)


@contextmanager
def naming_the_format(file: InputFile) -> Iterator[None]:
    """Replace the complaint about a file if its real fault is to be in another format."""
    try:
        yield
    except InputError:
        if kind := identify(_head(file)):
            raise InputError(
                f"{file.location} is {kind[0]}, which regretlab does not read. {kind[1]}"
            ) from None
        raise


def _head(file: InputFile) -> bytes:
    try:
        with file.open() as stream:
            head = bytes(stream.read(HEAD_BYTES))
    except (OSError, pa.ArrowException, InputError):
        return b""
    expected = COMPRESSED.get(file.name.suffix.lower()) if file.format != "parquet" else None
    return b"" if expected and head.startswith(expected) else head
