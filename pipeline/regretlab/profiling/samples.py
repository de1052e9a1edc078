"""A bounded sample of a table's files."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from regretlab.errors import InputError
from regretlab.ingest.finder import Finder, expose
from regretlab.ingest.first_rows import sample_file, with_true_format
from regretlab.ingest.input_file import InputFile
from regretlab.messages.wording import listed
from regretlab.profiling.columns import Column, profile
from regretlab.warehouse.database import Database

MOST_FILES = 32


@dataclass(frozen=True)
class Sample:
    """`sizes` has the rows taken from each file, in order. `log_format` is one that names hide."""

    columns: list[Column]
    sizes: dict[InputFile, int]
    files_found: int
    whole: bool
    log_format: str | None

    @property
    def rows(self) -> int:
        return sum(self.sizes.values())


def take_sample(
    db: Database, paths: Sequence[str], rows: int, *, spread: bool, ignore: Collection[Path] = ()
) -> Sample:
    """The first rows of files that are `spread` evenly over the table, or else of its first."""
    found = [file for file in Finder(ignore).find(paths) if file.size]
    last = len(found) if spread else min(len(found), MOST_FILES)
    files = [found[i] for i in np.linspace(0, last - 1, min(last, MOST_FILES)).round().astype(int)]
    expose(db, files)
    files, named_formats = [with_true_format(db, one) for one in files], files
    quota = rows // max(len(files), 1)
    frames = {file: pl.DataFrame(sample_file(db, file, quota)) for file in files}
    frames = {file: frame for file, frame in frames.items() if len(frame)}
    if not frames:
        raise InputError(f"There are no rows at {listed(paths)}, so there is nothing to profile.")
    hidden = [true.format for true, one in zip(files, named_formats, strict=True) if true != one]
    return Sample(
        profile(_stacked(frames)),
        {file: len(frame) for file, frame in frames.items()},
        len(found),
        len(files) == len(found) and all(len(frame) < quota for frame in frames.values()),
        hidden[0] if hidden else None,
    )


def _stacked(frames: dict[InputFile, pl.DataFrame]) -> pl.DataFrame:
    """The columns that every file has, in types that fit together."""
    (first, model), *others = frames.items()
    for file, frame in others:
        if 2 * len({*frame.columns} & {*model.columns}) <= min(frame.width, model.width):
            raise InputError(
                f"{file.location} has other columns than {first.location}. Name only the logs,"
                " and pass a table of rewards with --rewards."
            )
    columns = []
    for name in model.columns:
        with suppress(pl.exceptions.PolarsError):
            parts = [frame.select(frame[name]) for frame in frames.values()]
            columns.append(pl.concat(parts, how="vertical_relaxed").to_series())
    return pl.DataFrame(columns)
