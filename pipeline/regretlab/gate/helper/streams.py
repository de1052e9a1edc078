"""Validates a table of any length, one chunk at a time."""

from collections.abc import Iterable, Iterator, Sequence
from tempfile import TemporaryFile

import pandas as pd
import pyarrow as pa

from regretlab.gate.helper import library
from regretlab.gate.helper.tallies import RowTally, tally_for
from regretlab.gate.validator import Json

ABOUT_COLUMNS = ("expect_table_column", "expect_column_to_exist")


def validate_stream(
    name: str,
    saved: Sequence[Json],
    schema: pa.Schema,
    chunk_rows: int,
    *,
    batches: Iterable[pa.RecordBatch],
) -> tuple[Json, Json]:
    """`schema` is the whole table's, while the batches hold only the columns that are needed."""
    expectations = [library.build(one) for one in saved]
    on_columns = [one for one in expectations if one.expectation_type.startswith(ABOUT_COLUMNS)]
    on_rows = [one for one in expectations if not one.expectation_type.startswith(ABOUT_COLUMNS)]
    empty = library.to_frame(schema.empty_table())
    results = library.validate(on_columns, empty)

    chunks = _chunks(batches, chunk_rows)
    frame = next(chunks, empty)
    if len(frame) <= chunk_rows:
        results += library.validate(on_rows, frame)
        rows = len(frame)
    else:
        with TemporaryFile() as scratch:
            tallies = [tally_for(one, scratch) for one in on_rows]
            by_row = [tally for tally in tallies if isinstance(tally, RowTally)]
            while frame is not None:
                found = library.validate([tally.expectation for tally in by_row], frame)
                for row_tally, result in zip(by_row, found, strict=True):
                    row_tally.count(result)
                for tally in tallies:
                    tally.read(frame)
                rows, frame = frame.index.stop, next(chunks, None)
            results += [tally.result() for tally in tallies]
    by_id = dict(zip(map(id, on_columns + on_rows), results, strict=True))
    return library.record(name, expectations, [by_id[id(one)] for one in expectations], rows=rows)


def _chunks(batches: Iterable[pa.RecordBatch], chunk_rows: int) -> Iterator[pd.DataFrame]:
    """Indexed by row of the table. Only the last can have as few as `chunk_rows` rows."""
    held: list[pa.RecordBatch] = []
    start = end = 0

    def chunk() -> pd.DataFrame:
        frame = library.to_frame(pa.Table.from_batches(held))
        held.clear()
        return frame.set_axis(pd.RangeIndex(start, end))

    for batch in batches:
        held.append(batch)
        end += len(batch)
        if end - start > chunk_rows:
            yield chunk()
            start = end
    if end > start:
        yield chunk()
