"""Gives a team's suite the log's own columns, most of which the scan does not read."""

import pyarrow as pa

from regretlab.checks import Check
from regretlab.domain.log import by_layout
from regretlab.domain.names import fold
from regretlab.domain.timeline import Timeline
from regretlab.gate.decision import Decision
from regretlab.gate.team_suites import BATCH_ROWS, TeamSuite, run_suite
from regretlab.ingest.first_rows import sample_file
from regretlab.ingest.logs import Listing, open_log
from regretlab.ingest.wanted_columns import Wanted
from regretlab.warehouse.cache import Cache
from regretlab.warehouse.database import Database
from regretlab.warehouse.failures import reading_rows

ROWS_FOR_NAMES = 1000


def run_on_logs(
    suite: TeamSuite, db: Database, cache: Cache, listing: Listing, timeline: Timeline
) -> Decision:
    names = _column_names(db, listing)
    # A nested field, or a JSON key that only later rows have, is found by being named.
    known = set(map(fold, names))
    asked = suite.columns_among(names) + [one for one in suite.columns if fold(one) not in known]
    wanted = {
        name: Wanted(f"own_{n}", "expect", "raw", (name,), False) for n, name in enumerate(asked)
    }
    log = open_log(db, listing, cache, list(wanted.values()))
    files = [file for file in log.filled if not (file.span and timeline.excludes(file.span))]
    if not files or not names:
        return Decision([Check(suite.name, "skipped", 0, "The logs have no rows in the period.")])
    layouts = by_layout(files)
    keys = {name: one.key for name, one in wanted.items() if layouts[0][0].column(one.key)}
    with reading_rows(files):
        rows = db.connection.sql(db.sql("gate/own_columns", layouts=layouts, columns=keys))
        types = {field.name: field.type for field in rows.limit(0).to_arrow_table().schema}
        schema = pa.schema(
            (name, types.get(name, pa.null())) for name in dict.fromkeys([*names, *keys])
        )
        return run_suite(suite, schema, rows.to_arrow_reader(BATCH_ROWS))


def _column_names(db: Database, listing: Listing) -> list[str]:
    """Those of the first file with rows, and the derived ones."""
    samples = (sample_file(db, file, ROWS_FOR_NAMES) for file in listing.files if file.size)
    names: list[str] = next((one.column_names for one in samples if one.column_names), [])
    outer = [name for name in names if name.rpartition(".")[0] not in names]
    derived = [name for name in listing.settings.derive if fold(name) not in map(fold, outer)]
    return outer and outer + derived
