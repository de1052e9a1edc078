"""Blocks in a file, uncompressed, so that reading one maps it and copies nothing."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np
import polars as pl
import pyarrow as pa

from regretlab.rounds.blocks import SMALL, Block, Elsewhere
from regretlab.rounds.keys import Column, constant, is_constant
from regretlab.rounds.offers import Offers


class Readable(Protocol):
    def read(self) -> Block: ...


@dataclass(frozen=True)
class Stored:
    """A block's place in a file. `kind` tells apart the sorts of block that a file holds."""

    path: Path
    kind: str
    start: int
    elsewhere: Elsewhere | None = None

    def lending(self, own: Block, made: Block) -> Block:
        """`made` without the columns that it kept of this one's `own`, so none is stored twice."""
        if len(made) < SMALL:  # it may be joined to others
            return made
        names = [name for name, column in made.columns.items() if column is own.columns.get(name)]

        def lent() -> dict[str, Column]:
            columns = self.read().columns
            return {name: columns[name] for name in names}

        return replace(made.without(*names), elsewhere=lent)

    def spellings(self) -> dict[str, pl.DataFrame]:
        """Copied, so that the file does not stay mapped."""
        own = self.read().spellings.items()
        return {
            name: pl.DataFrame(pa.record_batch(text.take(_arrow(np.arange(len(text))))))
            for name, text in own
        }

    def read(self) -> Block:
        with pa.memory_map(str(self.path)) as file:
            file.seek(self.start)
            record = pa.ipc.open_stream(file).read_next_batch()
        parts: dict[str, dict[str, pa.Array]] = {"column": {}, "offers": {}, "spellings": {}}
        for name, cell in zip(record.schema.names, record.columns, strict=True):
            part, _, name = name.partition(" ")
            parts[part][name] = cell.values
        size = int(record.schema.metadata[b"rows"])
        offers = {name: array.to_numpy() for name, array in parts["offers"].items()}
        if width := int(record.schema.metadata[b"width"]):
            offers["edges"] = np.arange(0, offers["actions"].size + 1, width, dtype=np.int32)
        columns = {name: _column(array, size) for name, array in parts["column"].items()}
        return Block(
            {**columns, **self.elsewhere()} if self.elsewhere else columns,
            Offers(**offers) if offers else None,
            parts["spellings"],
        )


def write_blocks(path: Path, blocks: Iterable[tuple[str, Block]]) -> list[Stored]:
    """Each is an Arrow stream of one row, in which every array is a list."""
    stored = []
    with path.open("wb") as file:
        for kind, block in blocks:
            stored.append(Stored(path, kind, file.tell(), block.elsewhere))
            cells = {
                name: pa.LargeListArray.from_arrays(_arrow(np.array([0, len(array)])), array)
                for name, array in _arrays(block)
            }
            width = block.offers.width if block.offers else 0
            record = pa.record_batch(cells, metadata={"rows": str(len(block)), "width": str(width)})
            with pa.ipc.new_stream(file, record.schema) as stream:
                stream.write_batch(record)
    return stored


def _arrays(block: Block) -> Iterator[tuple[str, pa.Array]]:
    for name, column in block.columns.items():
        yield f"column {name}", _arrow(column[:1] if is_constant(column) else column)
    if offers := block.offers:
        yield "offers actions", _arrow(offers.actions)
        if not offers.width:
            yield "offers edges", _arrow(offers.edges)
        if offers.scores is not None:
            yield "offers scores", _arrow(offers.scores)
    for name, spellings in block.spellings.items():
        yield f"spellings {name}", spellings


def _arrow(column: Column) -> pa.Array:
    column = np.ascontiguousarray(column, np.int8 if column.dtype == bool else None)
    kind = pa.from_numpy_dtype(column.dtype)
    return pa.Array.from_buffers(kind, column.size, [None, pa.py_buffer(column)])


def _column(array: pa.Array, size: int) -> Column:
    values: Column = array.to_numpy()
    return constant(values[0], size) if values.size == 1 else values
