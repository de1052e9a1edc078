"""Blocks in a file, uncompressed, so that reading one maps it and copies nothing."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import polars as pl
import pyarrow as pa

from regretlab.rounds.blocks import SMALL, Block, Elsewhere
from regretlab.rounds.keys import Column, constant, is_constant
from regretlab.rounds.offers import Offers

Place = tuple[np.dtype[Any], int, int]  # an array's type, its size and where in its block it starts


class Readable(Protocol):
    def read(self) -> Block: ...


@dataclass(frozen=True)
class Stored:
    """A block's place in a file. `kind` tells apart the sorts of block that a file holds."""

    path: Path
    kind: str
    start: int
    size: int
    elsewhere: Elsewhere | None = None

    def lending(self, own: Block, made: Block) -> Block:
        """`made` without what it kept of this one's `own`, so that nothing is stored twice."""
        if len(made) < SMALL:  # it may be joined to others
            return made
        names = [name for name, column in made.columns.items() if column is own.columns.get(name)]
        lends_offers = made.offers is own.offers

        def whole(rest: Block) -> Block:
            lender = self.read()
            rest = rest.plus(**{name: lender[name] for name in names})
            return replace(rest, offers=lender.offers) if lends_offers else rest

        offers = None if lends_offers else made.offers
        return replace(made.without(*names), offers=offers, elsewhere=whole)

    def spellings(self) -> dict[str, pl.DataFrame]:
        """Copied, so that the file does not stay mapped."""
        own = self._cells(self._mapped())[1]["spellings"].items()
        return {
            name: pl.DataFrame(pa.record_batch(text.take(_arrow(np.arange(len(text))))))
            for name, text in own
        }

    def read(self) -> Block:
        """Without its spellings."""
        file, ((size, width), places) = self._mapped(), self._layout
        columns, offers = (
            {name: np.frombuffer(file, *place) for name, place in part.items()} for part in places
        )
        columns |= {name: constant(one[0], size) for name, one in columns.items() if one.size == 1}
        if width:
            offers["edges"] = np.arange(0, offers["actions"].size + 1, width, dtype=np.int32)
        block = Block(columns, Offers(**offers) if offers else None)
        return self.elsewhere(block) if self.elsewhere else block

    @cached_property
    def _layout(self) -> tuple[list[int], list[dict[str, Place]]]:
        """Every pass reads every block, and Arrow would hold up the other threads each time."""
        file = self._mapped()
        shape, cells = self._cells(file)

        def place(array: pa.Array) -> Place:
            start = array.buffers()[1].address - file.address if len(array) else 0
            return array.to_numpy().dtype, len(array), start

        parts = (cells["column"], cells["offers"])
        return shape, [{name: place(array) for name, array in one.items()} for one in parts]

    def _mapped(self) -> pa.Buffer:
        """Unlike Python's mmap, it holds no file open, and thousands may be in use at once.

        Only its own bytes, since Arrow has the kernel look up every page that is asked for.
        """
        with pa.memory_map(str(self.path)) as file:
            file.seek(self.start)
            return file.read_buffer(self.size)

    def _cells(self, file: pa.Buffer) -> tuple[list[int], dict[str, dict[str, pa.Array]]]:
        """Its rows and the width of its offers; and its arrays, by what they are and by name."""
        record = pa.ipc.open_stream(file).read_next_batch()
        parts: dict[str, dict[str, pa.Array]] = {"column": {}, "offers": {}, "spellings": {}}
        for name, cell in zip(record.schema.names, record.columns, strict=True):
            part, name = name.split()
            parts[part][name] = cell.values
        return [int(record.schema.metadata[key]) for key in (b"rows", b"width")], parts


def write_blocks(path: Path, blocks: Iterable[tuple[str, Block]]) -> list[Stored]:
    """Each is an Arrow stream of one row, in which every array is a list."""
    stored = []
    with path.open("wb") as file:
        for kind, block in blocks:
            start = file.tell()
            cells = {
                name: pa.LargeListArray.from_arrays(_arrow(np.array([0, len(array)])), array)
                for name, array in _arrays(block)
            }
            width = block.offers.width if block.offers else 0
            record = pa.record_batch(cells, metadata={"rows": str(len(block)), "width": str(width)})
            with pa.ipc.new_stream(file, record.schema) as stream:
                stream.write_batch(record)
            stored.append(Stored(path, kind, start, file.tell() - start, block.elsewhere))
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
