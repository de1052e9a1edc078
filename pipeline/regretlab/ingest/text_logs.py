"""Converts CSV, TSV and JSON Lines logs to Parquet, so that one scan reads every format."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl

from regretlab.errors import InputError
from regretlab.ingest.files import InputFile
from regretlab.ingest.headers import HEADER_WITHIN, find_header, not_utf8, open_text
from regretlab.ingest.names import fold, match_column

# Spellings that lose nothing as a number, unlike 007.
INTEGER = r"^-?(0|[1-9]\d{0,17})$"
DECIMAL = r"^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$"
BOOLEAN = r"(?i)^(true|false)$"


@dataclass(frozen=True)
class Wanted:
    """Folded column names: all that may be read, those used in SQL, and those that are labels."""

    columns: tuple[str, ...]
    computed: tuple[str, ...]
    labels: tuple[str, ...]


def convert_to_parquet(file: InputFile, wanted: Wanted, target: Path) -> None:
    try:
        rows = _json_lines(file) if file.format == "jsonl" else _delimited(file, wanted)
        rows.sink_parquet(target, compression="snappy")
    except pl.exceptions.PolarsError as error:
        cause = str(error).strip().splitlines()[0]
        if "utf-8" in cause.lower():
            raise not_utf8(file) from None
        remedy = (
            "Each line must be one whole JSON object."
            if file.format == "jsonl"
            else "Each row must have the header's fields, with quotes around any that holds the"
            " delimiter."
        )
        raise InputError(f"Cannot read {file.location}: {cause}. {remedy}") from None


def _json_lines(file: InputFile) -> pl.LazyFrame:
    with open_text(file) as text:
        if not any(line.strip() for line in text):
            return pl.LazyFrame()
    with Path(file.location).open("rb") as stream:
        return pl.scan_ndjson(stream, infer_schema_length=None)


def _delimited(file: InputFile, wanted: Wanted) -> pl.LazyFrame:
    """Text throughout, since a guessed type turns 007 into 7."""
    with open_text(file) as text:
        lines = list(islice(text, HEADER_WITHIN))
    header = find_header(lines, wanted.columns)
    if not any(name.strip() for name in header.names):
        return pl.LazyFrame()
    for name in wanted.columns:
        match_column(name, header.names, file.location)
    rows = pl.scan_csv(
        file.location,
        glob=False,
        separator=header.delimiter,
        skip_lines=header.line,
        eol_char="\r" if lines[0].endswith("\r") else "\n",
        infer_schema=False,
    ).filter(pl.any_horizontal(pl.all().str.strip_chars() != ""))
    return _typed(rows, wanted.computed, wanted.labels)


def _typed(rows: pl.LazyFrame, computed: Collection[str], labels: Collection[str]) -> pl.LazyFrame:
    """Give a type to the columns that `where` and `derive` compute with, if all values agree."""
    for name in rows.collect_schema():
        if fold(name) not in computed:
            continue
        values = pl.col(name).str.strip_chars().replace("", None)
        empty, integer, decimal, boolean = (
            rows.select(
                empty=values.is_null().all(),
                integer=values.str.contains(INTEGER).all(),
                decimal=values.str.contains(DECIMAL).all(),
                boolean=values.str.contains(BOOLEAN).all(),
            )
            .collect()
            .row(0)
        )
        if empty:
            rows = rows.with_columns(pl.lit(None).alias(name))
        elif integer:
            rows = rows.with_columns(values.cast(pl.Int64))
        elif decimal and fold(name) not in labels:  # as labels, 1.1 and 1.10 differ
            rows = rows.with_columns(values.cast(pl.Float64))
        elif boolean:
            rows = rows.with_columns(values.str.to_lowercase() == "true")
    return rows
