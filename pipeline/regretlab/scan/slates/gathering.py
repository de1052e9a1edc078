"""Brings together the rows of each slate that is split across blocks or files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from regretlab.domain.log import Log
from regretlab.rounds.blocks import Block, joined
from regretlab.rounds.hashes import repeated, shares, within
from regretlab.rounds.keys import Column
from regretlab.rounds.slates import NO_TIME, arranged, offered_counts, with_own_offers
from regretlab.rounds.storage import Readable, Stored, write_blocks
from regretlab.scan.batches import Batch
from regretlab.scan.spellings import Recoded, Spellings

IDS_AT_ONCE = 8_000_000
SLATES_A_BLOCK = 50_000


@dataclass(frozen=True)
class _Remainder(Recoded):
    """A block without the rows of the slates `split`."""

    split: Column

    def of(self, block: Block, offered_ids: Column | None) -> Block:
        block = super().of(block, offered_ids)
        return block.where(np.isin(block["slate"], self.split, invert=True))


@dataclass(frozen=True)
class _Offered:
    """The counts of the actions that a block offers."""

    rounds: Recoded

    def read(self) -> Block:
        block = self.rounds.read()
        return offered_counts(block, ["slice_code", "context_code"]) if len(block) else block


class WholeSlates(Spellings):
    """No slate reaches out of one of its `rounds`, which hold their offers too."""

    def __init__(self, log: Log, batches: Sequence[Batch], folder: Path) -> None:
        super().__init__(log, batches)
        split = _in_several([one for batch in batches for one in batch.stored("slates")])
        parts = -(-sum(map(len, split)) // SLATES_A_BLOCK)
        blocks = list(zip(self.rounds, split, strict=True))
        pieces: dict[str, list[Stored]] = {}
        for piece in write_blocks(folder / "split-slates.arrow", _pieces(blocks, parts)):
            pieces.setdefault(piece.kind, []).append(piece)
        ticks = self.texts["slice_code"]["slice"].fill_null(NO_TIME).to_numpy()
        whole = (arranged(joined([one.read() for one in own]), ticks) for own in pieces.values())
        stored = write_blocks(folder / "whole-slates.arrow", (("rounds", one) for one in whole))
        unchanged = {"offered_id": np.arange(len(self.texts["offered_id"]))}
        self.rounds = [
            _Remainder(**vars(one), split=ids) if ids.size else one for one, ids in blocks
        ]
        self.rounds += [Recoded(one, 0, unchanged) for one in stored]

    def offered_blocks(self) -> Sequence[Readable]:
        return [*map(_Offered, self.rounds)] if len(self.texts["offered_id"]) else []


def _in_several(blocks: Sequence[Stored]) -> list[Column]:
    """By block of ordered ids, those that another block has too."""
    count = sum(len(one.read()) for one in blocks) // IDS_AT_ONCE + 1
    found: list[list[Column]] = [[] for _ in blocks]
    for share in shares(count):
        parts = [ids[within(ids, share)].copy() for ids in (one.read()["slate"] for one in blocks)]
        twice = repeated(parts)
        for own, part in zip(found, parts, strict=True):
            own.append(part[twice.searchsorted(part) < twice.searchsorted(part, "right")])
    return [np.concatenate(own).view(np.int64) for own in found]


def _pieces(blocks: Sequence[tuple[Recoded, Column]], parts: int) -> Iterator[tuple[str, Block]]:
    """The rows of split slates, dealt by their ids into parts that fit in memory."""
    for one, ids in blocks:
        if ids.size:
            block = one.read()
            block = with_own_offers(
                replace(block.where(np.isin(block["slate"], ids)), spellings={})
            )
            part = (block["slate"] >> 4) % parts  # under Spark the last bits are 0
            for number in np.unique(part):
                yield str(number), block.where(part == number)
