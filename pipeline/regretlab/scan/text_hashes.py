"""Hashes ids, so that two spellings of one id get the same hash.

sql/2_scan/match_keys.sql says which spellings are one id. It is slow, so it is spared the usual
ids, whose bytes show at a glance what it would make of them.
"""

import numpy as np
import polars as pl
import pyarrow as pa

from regretlab.rounds.keys import Column
from regretlab.warehouse.database import Database

MATCH_KEYS = "scan/match_keys"
SEEDS = (1, 2)
FORMAT = 5  # raise it when hashes or their blocks change, and their SQL does not
SMALL = 0x20  # the bit that capitals lack
UUID_DASHES = [8, 13, 18, 23]
UUID_DIGITS = [(0, 8), (9, 13), (14, 18), (19, 23), (24, 36)]


def hashing_method(db: Database, numbers: bool) -> object:
    """For the cache, since Polars may hash otherwise in another version or on another machine."""
    probes = pl.Series(["x" * length for length in (1, 9, 32, 300)]).hash(SEEDS[0]).to_list()
    queries = [db.sql(MATCH_KEYS, numbers=numbers, of_actions=one) for one in (False, True)]
    return FORMAT, pl.__version__, probes, queries


def hashed(
    db: Database, text: pa.Array, *, numbers: bool = False, of_actions: bool = False
) -> tuple[Column, Column]:
    """Two hashes of each id, which are 0 where it is missing or blank."""
    keys = plain_keys(text, numbers)
    if keys is None:
        coded = text.dictionary_encode()
        spelled = pa.table({"text": coded.dictionary, "place": np.arange(len(coded.dictionary))})
        values = {"numbers": numbers, "of_actions": of_actions}
        found = db.stream(MATCH_KEYS, len(text), {"spelled": spelled}, **values)
        keys = pa.chunked_array([one[0] for one in found], pa.string()).take(coded.indices)
    series = pl.Series(keys)
    high, low = (series.hash(seed).to_numpy() for seed in SEEDS)
    if not series.has_nulls():
        return high, low
    present = series.is_not_null().to_numpy()
    return high * present, low * present


def plain_keys(text: pa.Array, numbers: bool) -> pa.Array | None:
    """What the SQL would give, or None if any of these ids is out of the ordinary."""
    _, offsets, data = text.buffers()
    ends = np.frombuffer(offsets, np.int32)[text.offset : text.offset + len(text) + 1]
    letters, lengths = np.frombuffer(data or b"", np.uint8)[ends[0] : ends[-1]], np.diff(ends)
    if np.count_nonzero(lengths) != len(text) - text.null_count or not letters.size:
        return None
    lowest = letters.min()
    if lowest < ord("!") or letters.max() > ord("z") or (lowest <= ord(".") and _has(letters, ".")):
        return None
    if numbers and np.isin(letters[ends[:-1][lengths > 0] - ends[0]], list(b"0+")).any():
        return None
    has_capitals = not np.bitwise_and.reduce(letters) & SMALL and _has(letters, "A", "Z")
    if has_capitals and ((lengths == len("TRUE")) | (lengths == len("FALSE"))).any():
        return None
    if not (has_capitals and (lengths == 32).any()) and not (lengths == 36).any():
        return text
    if numbers or not ((lengths == 36).all() or (lengths == 32).all()):
        return None
    return _uuids(letters.reshape(len(text), -1))


def _uuids(rows: Column) -> pa.Array | None:
    if rows.shape[1] == 36:
        if (rows[:, UUID_DASHES] != ord("-")).any():
            return None
        rows = np.hstack([rows[:, start:end] for start, end in UUID_DIGITS])
    digits = rows | SMALL  # of the printable characters, only a digit gives a digit
    if not (_within(digits, "0", "9") | _within(digits, "a", "f")).all():
        return None
    ends = np.arange(len(rows) + 1, dtype=np.int32) * 32
    return pa.StringArray.from_buffers(len(rows), pa.py_buffer(ends), pa.py_buffer(digits))


def _has(letters: Column, first: str, last: str | None = None) -> bool:
    return bool((_within(letters, first, last) if last else letters == ord(first)).any())


def _within(letters: Column, first: str, last: str) -> Column:
    inside: Column = letters - np.uint8(ord(first)) <= ord(last) - ord(first)
    return inside
