"""A block of rounds, as arrays: the unit in which rounds are parsed, stored and added up."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np
import pyarrow as pa

from regretlab.rounds.keys import Column, Groups, constant, is_constant, take
from regretlab.rounds.offers import Offers
from regretlab.rounds.sums import FACTORS, LARGEST, SQUARES, WEIGHT
from regretlab.stats.arrays import each_column, end_to_end

Elsewhere = Callable[["Block"], "Block"]

SMALL, FULL = 100_000, 500_000  # rows of a block that is joined to others, and of the result


@dataclass(frozen=True)
class Block:
    """A row is one round; or, where there is a column `rounds`, the sums of rounds that are alike.

    `offers` has a list for each row, unless a column `offer` says which list a row has.
    `spellings` has, for a column of codes, the text of the log that each code stands for.
    A reward is an integer if all are 0 or 1. Sums that would equal another are left out.
    `elsewhere` adds what another file lends to a block that is on its way to its own.
    """

    columns: Mapping[str, Column]
    offers: Offers | None = None
    spellings: Mapping[str, pa.StructArray] = field(default_factory=dict)
    elsewhere: Elsewhere | None = None

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def plus(self, **columns: Column) -> "Block":
        return replace(self, columns={**self.columns, **columns})

    def without(self, *names: str) -> "Block":
        return replace(self, columns={k: v for k, v in self.columns.items() if k not in names})

    def take(self, rows: Column) -> "Block":
        own = self.offers and "offer" not in self.columns
        return replace(
            self,
            columns=each_column(lambda column: take(column, rows), self.columns),
            offers=self.offers.take(rows) if self.offers and own else self.offers,
        )

    def slice(self, rows: slice) -> "Block":
        """For one without offers."""
        return Block(each_column(lambda column: column[rows], self.columns))

    def where(self, kept: Column) -> "Block":
        if kept[0] if is_constant(kept) else kept.all():
            return self
        return self.take(np.flatnonzero(kept))

    def terms(self, names: Iterable[str], column: Callable[[str], Column]) -> dict[str, Column]:
        """What each row adds to each sum. Sums that must be equal get the very same array."""
        products: dict[tuple[str, ...], Column] = {(): constant(1.0, len(self))} | self._stored

        def product(factors: tuple[str, ...]) -> Column:
            if factors not in products:
                parts = [one for one in products if _within(one, factors)]
                stored = max((one for one in parts if one in self._stored), key=len, default=())
                known = max((one for one in parts if _within(stored, one)), key=len)
                rest = [column(name) for name in (Counter(factors) - Counter(known)).elements()]
                start = [products[known]] if known or "rounds" in self.columns else []
                products[factors] = reduce(np.multiply, [*start, *rest])
            return products[factors]

        return {
            name: product(self.factors(name))
            if name in FACTORS
            else column(name if name in self.columns else LARGEST[name])
            for name in names
        }

    def distinct(self, sums: Iterable[str]) -> list[str]:
        """Without those that would equal an earlier one."""
        first: dict[object, str] = {}
        for name in sums:
            first.setdefault(self.factors(name) if name in FACTORS else name, name)
        return list(first.values())

    @cached_property
    def _stored(self) -> dict[tuple[str, ...], Column]:
        sums = (name for name in self.columns if name in FACTORS)
        return {self.factors(name): self.columns[name] for name in sums}

    def factors(self, name: str) -> tuple[str, ...]:
        """Less a weight that is always 1, and the square of a reward that is always 0 or 1."""
        factors = Counter(FACTORS[name] if name in FACTORS else [LARGEST[name]])
        if WEIGHT not in self.columns and "weight" not in self.columns:
            del factors[WEIGHT]
        reward = self.columns.get("reward")
        if SQUARES.isdisjoint(self.columns) and (reward is None or reward.dtype.kind == "i"):
            factors["reward"] = min(factors["reward"], 1)
        return tuple(sorted(factors.elements()))


def _within(part: Sequence[str], whole: Sequence[str]) -> bool:
    return all(part.count(name) <= whole.count(name) for name in part)


def summed(keys: Mapping[str, Column], terms: Mapping[str, Column], groups: Groups) -> Block:
    added = each_column(groups.sum, {k: v for k, v in terms.items() if k not in LARGEST})
    largest = {name: groups.max(term) for name, term in terms.items() if name in LARGEST}
    return Block({name: groups.of(key) for name, key in keys.items()} | added | largest)


def joined(blocks: Sequence[Block]) -> Block:
    """End to end. They have the same columns, and no spellings."""
    if len(blocks) == 1:
        return blocks[0]
    names = blocks[0].columns
    whole = end_to_end([block[name] for block in blocks] for name in names)
    columns = dict(zip(names, whole, strict=True))
    offers = [block.offers for block in blocks if block.offers]
    return Block(columns, Offers.joined(offers) if offers else None)


def condensed(block: Block) -> Block:
    """Rows of sums that came from several blocks may be alike. If many are, they are added up."""
    if "rounds" not in block.columns or block.offers or block.elsewhere:
        return block
    terms = {name: block[name] for name in block.columns if name in FACTORS or name in LARGEST}
    keys = block.without(*terms).columns
    if any(key.dtype.kind == "f" for key in keys.values()):
        return block
    groups = Groups([*keys.values()], len(block))
    return summed(keys, terms, groups) if 3 * len(groups) < 2 * len(block) else block


def gathered(blocks: Iterable[Block], small: int | None = None) -> Iterator[Block]:
    """With small blocks joined, since each block costs every pass a little."""
    waiting: dict[object, list[Block]] = {}
    rows: Counter[object] = Counter()
    for block in filter(len, blocks):
        size = len(block) + (block.offers.actions.size // 4 if block.offers else 0)
        if size >= (small or SMALL) or "offer" in block.columns:
            yield block
            continue
        shape = tuple((name, column.dtype.kind) for name, column in block.columns.items())
        waiting.setdefault(shape, []).append(block)
        rows[shape] += size
        if rows[shape] >= FULL:
            del rows[shape]
            yield joined(waiting.pop(shape))
    yield from map(joined, waiting.values())
