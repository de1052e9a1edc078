"""Groups files into batches, each parsed into one file, and reuses those in the cache."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np

from regretlab.domain.log import Layout, Log, LogFile, Span, by_layout
from regretlab.domain.timeline import DAY, Timeline, even_runs
from regretlab.rounds.blocks import Block
from regretlab.rounds.keys import Column
from regretlab.rounds.storage import Stored, write_blocks
from regretlab.rounds.totals import in_threads
from regretlab.scan.encoding import to_store
from regretlab.warehouse.cache import Cache, cache_key

# One file a batch lets a rerun redo only what changed. But each batch costs every run a little,
# so a backlog of many is scanned in groups, and so are a day's hourly files and small files.
BACKLOG, SEVERAL = 200, 6
SMALL_ROWS = 100_000  # fewer take less time to parse than a batch takes to start
BATCH_FILES = 200
BATCH_ROWS = 1_000_000


@dataclass(frozen=True)
class Batch:
    """`members` are the cache's names for the files, and `path` is where the result goes."""

    files: tuple[LogFile, ...]
    members: tuple[str, ...]
    cuts: tuple[int, ...]
    path: Path
    cached: bool
    blocks: tuple[Stored, ...] = ()

    @cached_property
    def span(self) -> Span:
        return span_of(self.files)

    @property
    def layout(self) -> Layout:
        """That of all its files, unless the log has no times."""
        assert self.files[0].layout
        return self.files[0].layout

    @cached_property
    def starts(self) -> Column:
        """How many rows lie before each file."""
        return np.cumsum([0, *(file.rows for file in self.files[:-1])])

    @property
    def is_one_slice(self) -> bool:
        return self.span.first is None or not (self.cuts or self.span.untimed)

    def scan_values(self) -> dict[str, object]:
        """What a query over the batch's rows needs to know of it."""
        first, last = self.span.first, self.span.last
        runs = [] if self.is_one_slice else even_runs([first or 0, *self.cuts, (last or 0) + 1])
        return {"layouts": by_layout(self.files), "runs": runs, "only_slice": first, "joined": True}

    def halves(self) -> list[Self]:
        """To try out, and not to cache. One file has none."""
        middle = len(self.files) // 2
        parts = (self.files[:middle], self.files[middle:]) if middle else ()
        return [replace(self, files=files, members=(), cuts=()) for files in parts]

    def holding(self, rounds: Iterable[Block], threads: int = 1) -> Self:
        """Writes its file."""
        blocks = in_threads(lambda block: [*to_store(block)], filter(len, rounds), threads)
        return replace(self, blocks=tuple(write_blocks(self.path, chain.from_iterable(blocks))))

    def stored(self, kind: str) -> list[Stored]:
        return [block for block in self.blocks if block.kind == kind]

    def remember(self, cache: Cache) -> None:
        blocks = [(block.kind, block.start, block.size) for block in self.blocks]
        facts = {"members": self.members, "cuts": self.cuts, "blocks": blocks}
        cache.remember(self.path.stem, facts)


def files_in_period(log: Log, timeline: Timeline, reach: int = 0) -> list[LogFile]:
    """Those within `reach` ticks of it. In file order a round's number depends on all earlier."""
    files = [
        file for file in log.filled if file.span and not timeline.excludes(file.span.widened(reach))
    ]
    return log.filled if files and log.clock == "file_order" else files


def files_of(batches: Iterable[Batch]) -> list[LogFile]:
    return [file for batch in batches for file in batch.files]


def span_of(files: Sequence[LogFile]) -> Span:
    return Span.covering(file.span for file in files if file.span)


def plan_batches(
    files: Sequence[LogFile],
    members: Mapping[str, str],
    timeline: Timeline,
    cache: Cache,
    kind: str,
) -> list[Batch]:
    """Batches in path order. `members` names each path by its content and the scan's settings."""
    waiting = {members[file.path]: file for file in files}
    if timeline.clock == "file_order":
        batches, groups = [], [list(files)] if files else []
    else:
        is_first = not any(waiting.keys() & facts["members"] for _, facts in cache.entries(kind))
        batches = list(_reusable(waiting, timeline, cache, kind))
        groups = list(_grouped(list(waiting.values()), timeline.clock == "timestamp", is_first))
    for group in groups:
        names = tuple(members[file.path] for file in group)
        cuts = timeline.cuts_inside(span_of(group))
        path = cache.path(cache_key(kind, names, cuts))
        batches.append(Batch(tuple(group), names, cuts, path, cached=False))
    return sorted(batches, key=lambda batch: batch.files[0].location)


def _reusable(
    waiting: dict[str, LogFile], timeline: Timeline, cache: Cache, kind: str
) -> Iterator[Batch]:
    """Takes from `waiting` the files whose cached rounds are cut at least as finely as needed."""
    for key, facts in cache.entries(kind):
        names = tuple(facts["members"])
        if not all(name in waiting for name in names):
            continue
        needed = timeline.cuts_inside(span_of([waiting[name] for name in names]))
        if set(needed) <= set(facts["cuts"]) and cache.recall(key):
            files = tuple(waiting.pop(name) for name in names)
            path, cuts = cache.path(key), tuple(facts["cuts"])
            blocks = tuple(Stored(path, *place) for place in facts["blocks"])
            yield Batch(files, names, cuts, path, cached=True, blocks=blocks)


def _grouped(files: Sequence[LogFile], is_dated: bool, is_first: bool) -> Iterator[list[LogFile]]:
    """Small files are grouped only by a first run, or a log that drops its oldest file each night
    would be scanned whole each night. The last file is left out, as the likeliest to change."""
    days = [
        one.span.first // DAY if is_dated and one.span and one.span.first else None for one in files
    ]
    counts, is_backlog = Counter(days), len(files) > BACKLOG
    small = {file.path for file in files[:-1] if is_first and file.rows < SMALL_ROWS}
    open_groups: dict[object, list[LogFile]] = {}
    for file, day in zip(files, days, strict=True):
        by_day = not is_backlog and day is not None and counts[day] > SEVERAL
        is_one_of_many = is_backlog or by_day or (len(small) > SEVERAL and file.path in small)
        # The gate judges a file on its own if it has lost times.
        if not is_one_of_many or (file.span and file.span.untimed):
            yield [file]
            continue
        group = open_groups.setdefault(kind := (file.layout, day if by_day else None), [])
        group.append(file)
        if len(group) >= BATCH_FILES or sum(member.rows for member in group) >= BATCH_ROWS:
            yield open_groups.pop(kind)
    yield from open_groups.values()
