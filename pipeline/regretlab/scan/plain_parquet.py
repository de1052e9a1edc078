"""Reads the plainly sound rows of a Parquet file without SQL, by way of its dictionaries.

It converts nothing and judges nothing. SQL gives it any column that is derived or of another type,
and any row that it doubts is left to sql/2_scan/batch_rounds.sql, which is several times slower.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from regretlab.domain.log import Layout, Log
from regretlab.domain.names import fold
from regretlab.rounds.blocks import Block
from regretlab.rounds.keys import Column, constant
from regretlab.rounds.offers import Offers
from regretlab.rounds.sums import WEIGHT
from regretlab.rounds.totals import in_threads
from regretlab.scan.batches import Batch
from regretlab.scan.encoding import (
    BLOCK_ITEMS,
    BLOCK_ROWS,
    INTEGERS,
    LABELS,
    STREAMED_ROWS,
    Coded,
    as_doubles,
    block_of,
    coded_without_nulls,
)
from regretlab.scan.plain_offers import Catalogue, SpelledOffers
from regretlab.scan.plain_steps import stepped_columns
from regretlab.settings import ROLES, Settings
from regretlab.warehouse.database import Database

NUMBERS = ("DOUBLE", "BOOLEAN", *INTEGERS)
WALL_TIMES = ("TIMESTAMP", "TIMESTAMP_NS")
PLAIN_TYPES = {
    **dict.fromkeys(("policy", "segment", "context", "action"), LABELS),
    **dict.fromkeys(("reward", "weight", "propensity"), NUMBERS),
    "position": INTEGERS,
    "time": ("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ_NS", *WALL_TIMES, *INTEGERS),
    "available": tuple(f"{name}[]" for name in ("VARCHAR", *INTEGERS)),
    "scores": ("DOUBLE[]", "FLOAT[]"),
}
CONVERTED = "scan/converted_columns"


class OutOfOrderError(Exception):
    """SQL gave its columns in another order than the file has its rows."""


@dataclass(frozen=True)
class JoinedRewards:
    """The rows of a file, from 0 and in order, that have a reward; it is NaN for one in doubt."""

    rows: Column
    rewards: Column


def is_plain(batch: Batch, log: Log, settings: Settings) -> bool:
    file, *others = batch.files
    layout = file.layout
    if others or not layout or file.is_remote or layout.where or log.clock == "file_order":
        return False
    if settings.candidate or (settings.metric and settings.rewards):
        return False
    lists = ["available"] * settings.has_offer_lists + ["scores"] * bool(settings.scores)
    as_stored = _as_stored(layout, settings)
    judged_by_sql = settings.role_faults.keys() - {"weight", "propensity", "slate", "position"}
    return not judged_by_sql and all(key in as_stored for key in ("action_0", *lists))


def _as_stored(layout: Layout, settings: Settings) -> dict[str, str]:
    """By key, the name in the file of each column that needs no conversion."""
    in_file = _in_file(layout)
    return {
        key: in_file[column.name]
        for key, column in layout.roles
        if column.name in in_file
        and column.type in PLAIN_TYPES.get(key.partition("_")[0], ())
        and (settings.timezone == "UTC" or column.type not in WALL_TIMES)
    }


def _in_file(layout: Layout) -> dict[str, str]:
    derived = {fold(one.name) for one in layout.derived}
    return {alias: name for name, alias in layout.stored if fold(alias) not in derived}


@dataclass(frozen=True)
class PlainReader:
    db: Database
    batch: Batch
    log: Log
    settings: Settings
    has_propensities: bool
    joined: JoinedRewards
    catalogue: Catalogue | None

    def blocks(self, threads: int) -> Iterator[tuple[Block, Column]]:
        """Each block of sound rounds, and the numbers from 1 of the rows that it leaves out."""
        return in_threads(lambda chunk: self._read(*chunk), self._chunks(), threads)

    def _chunks(self) -> Iterator[tuple[dict[str, pa.Array], int]]:
        """The columns of some rows by key, and the number from 0 of the first."""
        wanted, as_stored = self._wanted(), _as_stored(self._layout, self.settings)
        names = {key: as_stored[key] for key in wanted if key in as_stored}
        stepped, inputs = stepped_columns(self._layout, _in_file(self._layout))
        stepped = {key: stepped[key] for key in wanted if key in stepped}
        first, others = 0, [key for key in wanted if key not in names | stepped]
        names |= {key: inputs[key] for one in stepped.values() for key in one.keys & {*inputs}}
        values = self.batch.scan_values() | {"keys": others, "may_reorder": self._may_reorder}
        converted = self.db.stream(CONVERTED, 8 * STREAMED_ROWS, **values)
        ahead: pa.Table | None = None
        with closing(converted):
            for rows in self._stored(names):
                arrays = {key: rows[name] for key, name in names.items()}
                while others and (ahead is None or len(ahead) < len(rows)):
                    more = pa.table(next(converted))
                    ahead = more if ahead is None else pa.concat_tables([ahead, more])
                if ahead is not None:
                    numbers = ahead["file_row"][: len(rows)].to_numpy()
                    if not np.array_equal(numbers, first + 1 + np.arange(len(rows))):
                        raise OutOfOrderError
                    arrays |= {key: ahead[key][: len(rows)].combine_chunks() for key in others}
                    ahead = ahead[len(rows) :]
                arrays |= {key: one.of(arrays) for key, one in stepped.items()}
                yield arrays, first
                first += len(rows)

    @property
    def _layout(self) -> Layout:
        assert self.batch.files[0].layout
        return self.batch.files[0].layout

    @property
    def _may_reorder(self) -> bool:
        return any(re.search(r"(?i)\bIN\b", one.sql) for one in self._layout.derived)

    def _wanted(self) -> list[str]:
        settings, log = self.settings, self.log
        needed = {
            "reward": not settings.rewards,
            "weight": settings.weight,
            "unit": settings.unit,
            "propensity": self.has_propensities,
            "time": self.catalogue or not self.batch.is_one_slice,
            "available": settings.has_offer_lists,
            "scores": settings.scores,
            **dict.fromkeys(("slate", "position"), settings.slate),
            **dict.fromkeys(("rule", "level", *log.bin_keys), settings.feature),
            **dict.fromkeys(settings.metric_keys.values(), True),
        }
        return [*filter(self._layout.column, log.all_keys), *filter(needed.get, needed)]

    def _stored(self, names: Mapping[str, str]) -> Iterator[pa.RecordBatch]:
        """Each row group has its own dictionaries, so no block reaches into a second."""
        path = self.batch.files[0].path
        metadata = pq.read_metadata(path)
        labels = (*self.log.all_keys, "available")
        texts = [name for key, name in names.items() if key in labels or key.startswith("text_")]
        leaves = [metadata.schema.column(place).path for place in range(metadata.num_columns)]
        codes = [one for one in leaves if one in texts or one.rsplit(".", 2)[0] in texts]
        with pq.ParquetFile(
            path, metadata=metadata, read_dictionary=codes, pre_buffer=False
        ) as file:
            for number in range(metadata.num_row_groups):
                group = metadata.row_group(number)
                items = max(
                    (group.column(leaves.index(one)).num_values for one in codes), default=0
                )
                size = min(BLOCK_ROWS, BLOCK_ITEMS * group.num_rows // max(items, 1)) or 1
                yield from file.iter_batches(size, [number], {*names.values()}, use_threads=False)

    def _read(self, arrays: Mapping[str, pa.Array], first: int) -> tuple[Block, Column]:
        settings, size = self.settings, len(next(iter(arrays.values())))
        sound = np.ones(size, bool)
        labels = {key: self._label(key, arrays.get(key), sound) for key in self.log.all_keys}
        labels["slice"] = self._slices(arrays.get("time"), sound)
        columns = {
            "fault": constant(np.int8(0), size),
            "reward": self._rewards(arrays, first, sound),
        }
        sound &= _within(columns["reward"], settings.reward_bounds)
        if settings.weight:
            columns[WEIGHT] = as_doubles(arrays["weight"])
            sound &= _within(columns[WEIGHT], ROLES["weight"].limits)
        if self.has_propensities:
            logged = as_doubles(arrays["propensity"])
            usable = _within(logged, ROLES["propensity"].limits)
            columns["propensity"] = logged if usable.all() else np.where(usable, logged, 0.0)
            if "propensity" in settings.role_faults:
                sound &= usable
        if settings.feature:
            columns["rule_id"] = arrays["rule"].to_numpy()
            columns |= {key: arrays[key].to_numpy() for key in ("level", *self.log.bin_keys)}
        columns |= {key: as_doubles(arrays[key]) for key in settings.metric_keys.values()}
        if settings.unit:
            columns["unit"] = arrays["unit"].to_numpy()
        if settings.slate:
            columns |= _places_in_slates(arrays, sound)
        offers = offered = None
        if settings.has_offer_lists:
            offers, offered, scored = self._offers(arrays, labels, sound)
            columns |= scored
        if (left_out := first + 1 + np.flatnonzero(~sound)).size:
            kept = np.flatnonzero(sound)
            labels = {key: (codes[kept], text) for key, (codes, text) in labels.items()}
            columns = {name: column[kept] for name, column in columns.items()}
            offers = offers and offers.take(kept)
        return block_of(self.log, labels, columns, offers, offered), left_out

    def _label(self, key: str, array: pa.Array | None, sound: Column) -> Coded:
        if array is not None:
            codes, text, missing = coded_without_nulls(array)
            sound[missing] = False
            return codes, text
        value = (self._layout.policy if key == "policy_0" else None) or "all"
        return constant(np.int8(0), sound.size), pa.array([value])

    def _slices(self, times: pa.Array | None, sound: Column) -> Coded:
        span = self.batch.span
        starts = pa.array([span.first, *self.batch.cuts], pa.int64())
        if times is None or span.first is None:
            if times is not None:
                sound[:] = False
            return constant(np.int8(0), sound.size), starts
        ticks = _ticks(times)
        sound &= _within(ticks, (max(span.first or 0, 0), span.last or -1))
        return np.searchsorted(self.batch.cuts, ticks, side="right"), starts

    def _rewards(self, arrays: Mapping[str, pa.Array], first: int, sound: Column) -> Column:
        own = slice(*np.searchsorted(self.joined.rows, [first, first + sound.size]))
        rows, values = self.joined.rows[own] - first, self.joined.rewards[own]
        sound[rows[np.isnan(values)]] = False
        if not self.settings.rewards:
            return as_doubles(arrays["reward"])
        rewards = np.zeros(sound.size)
        rewards[rows] = values
        return rewards

    def _offers(
        self, arrays: Mapping[str, pa.Array], labels: Mapping[str, Coded], sound: Column
    ) -> tuple[Offers, pa.Array, dict[str, Column]]:
        """The offers, the text of their codes, and the columns that scores give."""
        lists = SpelledOffers.of(arrays["available"], arrays.get("scores"), sound)
        if self.catalogue:
            contexts = {key: labels[key] for key in self.log.keys["context"]}
            lists = self.catalogue.narrow(lists, _ticks(arrays["time"]), contexts)
        played = lists.places_of(labels["action_0"], sound)
        bounds, is_single = self.settings.reward_bounds, not self.settings.slate
        return lists.offers, lists.offered, lists.scored(played, sound, bounds, with_best=is_single)


def _places_in_slates(arrays: Mapping[str, pa.Array], sound: Column) -> dict[str, Column]:
    positions = as_doubles(arrays["position"])
    sound &= _within(positions, ROLES["position"].limits) & (positions == np.floor(positions))
    sound &= (slates := arrays["slate"].to_numpy()) != 0
    return {"slate": slates, "position": np.where(sound, positions, 1).astype(np.int16)}


def _ticks(times: pa.Array) -> Column:
    ticks: Column = times.cast(pa.int64()).fill_null(-1).to_numpy()
    unit = times.type.unit if pa.types.is_timestamp(times.type) else None  # a duration is a number
    return ticks // 1000 if unit == "ns" else ticks * 1000 if unit == "ms" else ticks


def _within(values: Column, limits: tuple[float, float] | None) -> Column:
    assert limits
    return (values >= limits[0]) & (values <= limits[1])
