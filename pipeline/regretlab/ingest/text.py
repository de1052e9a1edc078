"""Opens a text file, compressed or not."""

import io
from collections.abc import Generator

import pyarrow as pa

from regretlab.errors import InputError
from regretlab.ingest.files import InputFile, read_failure

COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}
COMPRESSED = r"(\.gz|\.zst)?"  # the end of a pattern for file names


def read_lines(file: InputFile, errors: str = "strict") -> Generator[str, None, None]:
    compression = COMPRESSIONS.get(file.name.suffix.lower())
    try:
        stream = pa.input_stream(file.open(), compression=compression, buffer_size=1 << 20)
        with io.TextIOWrapper(stream, encoding="utf-8-sig", errors=errors, newline="") as text:
            yield from text
    except UnicodeDecodeError:
        raise not_utf8(file) from None
    except (OSError, pa.ArrowException) as error:
        raise read_failure(file, error, "", "Export it again.") from None


def not_utf8(file: InputFile) -> InputError:
    return InputError(
        f'{file.location} is not UTF-8 text. Save it as UTF-8 ("CSV UTF-8" in Excel).'
    )
