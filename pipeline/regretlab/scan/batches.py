"""Groups files into batches, each scanned to one file of cells, and reuses those in the cache."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from regretlab.domain.log import Layout, LogFile, Span, by_layout
from regretlab.domain.timeline import Timeline
from regretlab.scan.slicing import even_runs
from regretlab.warehouse.cache import Cache, cache_key

# One file a batch lets a rerun redo only what changed. But cells of small files barely shrink,
# so a backlog of many is scanned in groups.
BACKLOG = 200
BATCH_FILES = 200
BATCH_ROWS = 1_000_000


@dataclass(frozen=True)
class Batch:
    """`members` are the cache's names for the files, and `cells` is where their cells go."""

    files: tuple[LogFile, ...]
    members: tuple[str, ...]
    cuts: tuple[int, ...]
    cells: Path
    cached: bool
    grouped: bool = True  # or else each row is a cell

    def scan_values(self) -> dict[str, object]:
        """What scan/batch_cells.sql needs to know of this batch."""
        span = span_of(self.files)
        runs = []
        if span.first is not None and span.last is not None and (self.cuts or span.untimed):
            runs = even_runs([span.first, *self.cuts, span.last + 1])
        return {
            "layouts": by_layout(self.files),
            "runs": runs,
            "only_slice": span.first,
            "grouped": self.grouped,
        }

    def remember(self, cache: Cache) -> None:
        cache.remember(self.cells.stem, {"members": self.members, "cuts": self.cuts})


def span_of(files: Sequence[LogFile]) -> Span:
    return Span.covering(file.span for file in files if file.span)


def plan_batches(
    files: Sequence[LogFile],
    members: Mapping[str, str],
    timeline: Timeline,
    cache: Cache,
    kind: str = "cells",
) -> list[Batch]:
    """Batches in path order. `members` names each path by its content and the scan's settings."""
    waiting = {members[file.path]: file for file in files}
    if timeline.clock == "file_order":
        batches, groups = [], [list(files)] if files else []
    else:
        batches = list(_reusable(waiting, timeline, cache, kind))
        groups = list(_grouped(list(waiting.values())))
    for group in groups:
        names = tuple(members[file.path] for file in group)
        cuts = timeline.cuts_inside(span_of(group))
        cells = cache.path(cache_key(kind, names, cuts))
        batches.append(Batch(tuple(group), names, cuts, cells, cached=False))
    return sorted(batches, key=lambda batch: batch.files[0].location)


def _reusable(
    waiting: dict[str, LogFile], timeline: Timeline, cache: Cache, kind: str
) -> Iterator[Batch]:
    """Takes from `waiting` the files whose cached cells are cut at least as finely as needed."""
    for key, facts in cache.entries(kind):
        names = tuple(facts["members"])
        if not all(name in waiting for name in names):
            continue
        needed = timeline.cuts_inside(span_of([waiting[name] for name in names]))
        if set(needed) <= set(facts["cuts"]) and cache.recall(key):
            files = tuple(waiting.pop(name) for name in names)
            yield Batch(files, names, tuple(facts["cuts"]), cache.path(key), cached=True)


def _grouped(files: Sequence[LogFile]) -> Iterator[list[LogFile]]:
    most = BATCH_FILES if len(files) > BACKLOG else 1
    open_groups: dict[Layout | None, list[LogFile]] = {}
    for file in files:
        if file.span and file.span.untimed:  # the gate judges such a file on its own
            yield [file]
            continue
        group = open_groups.setdefault(file.layout, [])
        group.append(file)
        if len(group) >= most or sum(member.rows for member in group) >= BATCH_ROWS:
            yield open_groups.pop(file.layout)
    yield from open_groups.values()
