"""Reads the plainly sound rows of Parquet files without SQL, by way of their dictionaries.

It converts nothing and judges nothing. Any row that it doubts is left to
sql/2_scan/batch_rounds.sql, which is several times slower.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from regretlab.domain.log import Log, by_layout
from regretlab.domain.ticks import HOUR
from regretlab.rounds.blocks import Block
from regretlab.rounds.keys import Column, constant
from regretlab.rounds.sums import WEIGHT
from regretlab.rounds.totals import in_threads
from regretlab.scan.batches import Batch
from regretlab.scan.encoding import (
    BLOCK_ROWS,
    Coded,
    as_clicks,
    as_doubles,
    block_of,
    coded_without_nulls,
)
from regretlab.scan.plain_candidates import matched
from regretlab.scan.plain_chunks import NUMBER, Chunk, as_stored, chunks, row_numbers
from regretlab.scan.plain_offers import Catalogue, SpelledOffers
from regretlab.settings import ROLES, Settings
from regretlab.warehouse.database import Database

JOINED = "scan/joined_rows"
FEWEST_ROWS = 10_000  # in the usual file of several; SQL is quicker at opening smaller ones


def is_plain(batch: Batch, log: Log, settings: Settings) -> bool:
    files = batch.files
    if log.clock == "file_order" or not all(file.layout for file in files):
        return False
    if len(files) > 1 and sum(file.rows for file in files) < FEWEST_ROWS * len(files):
        return False
    judged_by_sql = settings.role_faults.keys() - {"weight", "propensity", "slate", "position"}
    return not judged_by_sql and "action_0" in as_stored(batch.layout)


@dataclass(frozen=True)
class PlainReader:
    db: Database
    batch: Batch
    log: Log
    settings: Settings
    has_propensities: bool
    catalogue: Catalogue | None

    def blocks(self, threads: int) -> Iterator[tuple[Block, Column]]:
        """Each block of sound rounds, and the numbers of the rows that it leaves out."""
        joined, read = self._joined(), chunks(self.db, self.settings, self.batch, self._wanted())
        return in_threads(lambda chunk: self._read(chunk, joined), read, threads)

    def _joined(self) -> Block | None:
        """The rows that have a reward, with their metrics. It is NaN for a row in doubt."""
        if not (self.settings.id or self.settings.rewards):
            return None
        parts = list(self.db.stream(JOINED, BLOCK_ROWS, layouts=by_layout(self.batch.files)))
        if not parts:
            return None
        rows = pa.concat_batches(parts)
        values = {name: rows[name].to_numpy() for name in rows.schema.names[2:]}
        return Block(values | {NUMBER: row_numbers(self.batch, rows)})

    @property
    def _places_by_time(self) -> bool:
        """Whether a row's slice or its offer depends on its time."""
        return bool(self.catalogue) or not self.batch.is_one_slice

    def _wanted(self) -> list[str]:
        settings, log = self.settings, self.log
        needed = {
            "reward": not settings.rewards,
            "weight": settings.weight,
            "unit": settings.unit,
            "propensity": self.has_propensities,
            "time": self._places_by_time or log.counts_hours,
            "available": settings.has_offer_lists,
            "scores": settings.scores,
            **dict.fromkeys(("slate", "position"), settings.slate),
            **dict.fromkeys(("rule", "level", *log.bin_keys), settings.feature),
        }
        named = (*log.all_keys, *settings.candidate_keys.values(), *settings.metric_keys.values())
        return [*filter(self.batch.layout.column, named), *filter(needed.get, needed)]

    def _read(self, arrays: Chunk, joined: Block | None) -> tuple[Block, Column]:
        settings, numbers = self.settings, arrays[NUMBER].to_numpy()
        sound = np.ones(numbers.size, bool)
        labels = {key: self._label(key, arrays.get(key), sound) for key in self.log.all_keys}
        ticks = arrays["time"].to_numpy() if "time" in arrays else None
        labels["slice"] = self._slices(ticks, sound)
        columns = self._outcomes(arrays, joined, sound)
        columns["fault"] = constant(np.int8(0), sound.size)
        columns["reward"] = as_clicks(columns["reward"])
        sound &= _within(columns["reward"], settings.reward_bounds)
        if ticks is not None and self.log.counts_hours:
            columns["hour"] = np.floor_divide(ticks, HOUR, np.empty(ticks.size, np.int32))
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
        if settings.unit:
            columns["unit"] = arrays["unit"].to_numpy()
        if settings.slate:
            columns |= _places_in_slates(arrays, sound)
        lists = None
        if settings.has_offer_lists:
            lists, scored = self._offers(arrays, labels, sound)
            columns |= scored
        columns |= self._candidates(arrays, labels["action_0"], lists)
        offers, offered = (lists.offers, lists.offered) if lists else (None, None)
        if (left_out := numbers[~sound]).size:
            kept = np.flatnonzero(sound)
            labels = {key: (codes[kept], text) for key, (codes, text) in labels.items()}
            columns = {name: column[kept] for name, column in columns.items()}
            columns["reward"] = as_clicks(columns["reward"])
            offers = offers and offers.take(kept)
        return block_of(self.log, labels, columns, offers, offered), left_out

    def _label(self, key: str, array: pa.Array | None, sound: Column) -> Coded:
        if array is not None:
            codes, text, missing = coded_without_nulls(array)
            sound[missing] = False
            return codes, text
        value = (self.batch.layout.policy if key == "policy_0" else None) or "all"
        return constant(np.int8(0), sound.size), pa.array([value])

    def _slices(self, ticks: Column | None, sound: Column) -> Coded:
        span = self.batch.span
        starts = pa.array([span.first, *self.batch.cuts], pa.int64())
        if ticks is None or not self._places_by_time:
            return constant(np.int8(0), sound.size), starts
        sound &= _within(ticks, (max(span.first or 0, 0), span.last or -1))
        return np.searchsorted(self.batch.cuts, ticks, side="right"), starts

    def _outcomes(self, arrays: Chunk, joined: Block | None, sound: Column) -> dict[str, Column]:
        """The reward and the metrics. Each is 0 where neither the log nor the rewards give it."""
        found = {
            key: as_doubles(arrays[key]) if key in arrays else np.zeros(sound.size)
            for key in ("reward", *self.settings.metric_keys.values())
        }
        if joined is None:
            return found
        numbers = arrays[NUMBER].to_numpy()
        own = joined.slice(slice(*joined[NUMBER].searchsorted([numbers[0], numbers[-1] + 1])))
        rows = own[NUMBER] - numbers[0]
        if numbers[-1] - numbers[0] >= numbers.size:  # `where` has left gaps
            rows = numbers.searchsorted(own[NUMBER])
            is_kept = numbers[rows] == own[NUMBER]
            own, rows = own.where(is_kept), rows[is_kept]
        sound[rows[np.isnan(own["reward"])]] = False
        for key in own.without(NUMBER).columns if self.settings.rewards else ():
            found[key] = np.require(found[key], requirements="W")
            found[key][rows] = own[key]
        return found

    def _candidates(
        self, arrays: Chunk, actions: Coded, lists: SpelledOffers | None
    ) -> dict[str, Column]:
        found = {}
        for key in self.settings.candidate_keys.values():
            wishes = arrays[key] if key in arrays else pa.nulls(actions[0].size, pa.string())
            found[f"plays_{key}"], wanted = matched(self.db, wishes, actions, lists)
            if self.settings.slate:
                found[f"wanted_{key}"] = wanted
        return found

    def _offers(
        self, arrays: Mapping[str, pa.Array], labels: Mapping[str, Coded], sound: Column
    ) -> tuple[SpelledOffers, dict[str, Column]]:
        """With the columns that scores give."""
        lists = SpelledOffers.of(arrays["available"], arrays.get("scores"), sound)
        if self.catalogue:
            contexts = {key: labels[key] for key in self.log.keys["context"]}
            lists = self.catalogue.narrow(lists, arrays["time"].to_numpy(), contexts)
        played = lists.places_of(labels["action_0"], sound)
        bounds, is_single = self.settings.reward_bounds, not self.settings.slate
        return lists, lists.scored(played, sound, bounds, with_best=is_single)


def _places_in_slates(arrays: Mapping[str, pa.Array], sound: Column) -> dict[str, Column]:
    positions = as_doubles(arrays["position"])
    sound &= _within(positions, ROLES["position"].limits) & (positions == np.floor(positions))
    sound &= (slates := arrays["slate"].to_numpy()) != 0
    return {"slate": slates, "position": np.where(sound, positions, 1).astype(np.int16)}


def _within(values: Column, limits: tuple[float, float] | None) -> Column:
    assert limits
    if values.size and values.min() >= limits[0] and values.max() <= limits[1]:
        return np.ones(values.size, bool)
    return (values >= limits[0]) & (values <= limits[1])
