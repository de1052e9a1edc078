"""Brings together the rounds of each unit, in level memory. The column `unit` is a hash of it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from regretlab.rounds.blocks import Block, joined, summed
from regretlab.rounds.hashes import Share, order_of_hashes, shares, within
from regretlab.rounds.keys import Column, Groups, constant, narrowed
from regretlab.rounds.storage import Readable, write_blocks
from regretlab.rounds.totals import Result, in_threads
from regretlab.stats.arrays import is_first

SHARE_ROWS = 1 << 20
PART_ROWS = 1 << 15  # keeps a part's arrays within the processor's cache


def whole_units(
    blocks: Sequence[Readable],
    choose: Callable[[Readable], Block],
    work: Callable[[Block], Result],
    spool: Path,
    threads: int,
) -> Iterator[Result]:
    """The work's result for parts that share no unit, of what `choose` takes from the blocks.

    Those are spooled in order of their hashes, and met one share of the hashes at a time.
    """
    ordered = in_threads(lambda one: _in_order(choose(one)), blocks, threads)
    stored = write_blocks(spool, (("units", block) for block in ordered if len(block)))
    count = sum(len(one.read()) for one in stored) // SHARE_ROWS + 1

    def done(share: Share) -> list[Result]:
        whole = (one.read() for one in stored)
        rounds = joined([block.slice(within(block["unit"], share)) for block in whole])
        return [work(part) for part in _parts(rounds)]

    yield from chain.from_iterable(in_threads(done, shares(count) if stored else [], threads))
    spool.unlink()


def _in_order(block: Block) -> Block:
    if not len(block):
        return block
    ids = {name: one for name, one in block.columns.items() if one.dtype.kind == "i"}
    hashes = ids.pop("unit").view(np.uint64)
    narrow = {name: narrowed(one, int(max(one.max(), -one.min()))) for name, one in ids.items()}
    return block.plus(unit=hashes, **narrow).take(order_of_hashes(hashes))


def _parts(rounds: Block) -> Iterator[Block]:
    order = order_of_hashes(rounds["unit"])
    hashes, others = rounds["unit"].take(order), rounds.without("unit")
    starts = np.unique(hashes.searchsorted(hashes[::PART_ROWS]))
    for rows in map(slice, starts, [*starts[1:], hashes.size]):
        numbers = is_first(hashes[rows]).cumsum(dtype=np.int32) - 1
        yield others.take(order[rows]).plus(unit=numbers)


def products_by_unit(
    part: Block,
    by: Sequence[str],
    terms: Mapping[str, Column],
    pairs: Mapping[str, tuple[str, str]],
) -> Block:
    """For each combination of the keys `by`: each term's sum, and the sum of its squares `by round`
    and `by unit`. `pairs` names further products. `units` counts those with any `rounds`."""
    keys = {name: part[name] for name in by}
    members = summed(keys, terms, Groups([part["unit"], *keys.values()], len(part)))
    factors = {name: (name, name) for name in terms} | dict(pairs)
    sums = {name: members[name] for name in terms}
    sums["units"] = members.columns.get("rounds", constant(1, len(members))) > 0
    sums |= {f"{name} by unit": members[a] * members[b] for name, (a, b) in factors.items()}
    squares = {f"{name} by round": terms[a] * terms[b] for name, (a, b) in factors.items()}
    apart = summed(keys, squares, Groups([*keys.values()], len(part)))
    return apart.plus(**summed({}, sums, Groups([members[n] for n in by], len(members))).columns)
