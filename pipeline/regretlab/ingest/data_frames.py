"""Writes Polars, pandas and Arrow frames to Parquet."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from regretlab.errors import InputError


def frames_to_parquet(value: object, folder: Path) -> object:
    """`value` with every frame in it replaced by the path of a copy under `folder`."""
    if isinstance(value, Mapping):
        numbered = enumerate(value.items())
        return {
            key: frames_to_parquet(one, folder / str(number)) for number, (key, one) in numbered
        }
    if isinstance(value, list | tuple):
        return [frames_to_parquet(one, folder / f"{number:06}") for number, one in enumerate(value)]
    if not isinstance(value, pl.LazyFrame) and not hasattr(value, "__arrow_c_stream__"):
        return value
    folder.mkdir(parents=True)
    path = folder / "frame.parquet"
    try:
        if isinstance(value, pl.DataFrame | pl.LazyFrame):
            value.lazy().sink_parquet(path)
        else:
            pq.write_table(pa.table(value), path)
    except (pa.ArrowException, pl.exceptions.PolarsError, ValueError, OverflowError) as error:
        raise InputError(f"Cannot read the frame: {error}. Give each column one type.") from None
    return path
