"""What sql/3_cells needs from Python to label the cells: limits on their number, and the cuts."""

from bisect import bisect_right

import pyarrow as pa

from regretlab.domain.log import Log
from regretlab.domain.timeline import Timeline
from regretlab.scan import sizes
from regretlab.scan.slicing import EvenRun, even_runs
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.declarations import step


@step(reads=["raw_cells"], makes={"cell_groups": "temp"})
def limit_groups(db: Database) -> None:
    db.build("cell_groups", "cells/cell_groups")
    sizes.require_few_groups(**db.row("cells/group_count"))


@step(reads=["raw_cells"], makes={"raw_pairs": "temp"})
def limit_pairs(db: Database, log: Log) -> None:
    db.build("raw_pairs", "cells/raw_pairs")
    sizes.require_few_pairs(log, **db.row("cells/pair_count"))


@step(makes={"cuts": "temp"})
def list_cuts(db: Database, timeline: Timeline) -> None:
    rows = []
    for cut in timeline.cuts:
        if timeline.start <= cut < timeline.end:
            after = bisect_right(timeline.edges, cut)
            start, end = timeline.edges[after - 1 : after + 1]
            rows.append({"slice": cut, "window_start": start, "window_end": end})
    db.store_rows("cuts", rows, dict.fromkeys(("slice", "window_start", "window_end"), pa.int64()))


@step()
def period_runs(timeline: Timeline) -> list[EvenRun]:
    cuts = [cut for cut in timeline.cuts if timeline.start <= cut <= timeline.end]
    return even_runs(cuts) or [EvenRun(0, 1)]


@step(reads=["cells/slice_ranges"])
def slice_ranges(db: Database) -> list[Row]:
    return db.rows("cells/slice_ranges")
