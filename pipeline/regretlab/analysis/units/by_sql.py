"""The twin of `in_rounds` for Spark, whose driver does not see single rounds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from regretlab.analysis.comparing.grouping import (
    EFFECTS,
    CountUnits,
    Entries,
    Grouping,
    Rows,
    stratum_columns,
)
from regretlab.analysis.excess_weights import Flags
from regretlab.domain.log import by_layout
from regretlab.scan.batches import Batch, files_of
from regretlab.scan.engine import Engine
from regretlab.stats.comparison import Columns
from regretlab.stats.groups import Groups
from regretlab.stats.returning_units import FEWEST_UNITS
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.declarations import step
from regretlab.warehouse.failures import reading_rows

READS = (
    "compare/unit_effects",
    "hidden_context/rounds_per_unit",
    *(f"headroom/{name}_design_effects" for name in ("audit", "unit", "candidate")),
)


@step(reads=["compare/scored_rows", "compare/stratum_columns"], makes={"scored_rows": "temp"})
def read_scored_rows(db: Database, engine: Engine, batches: list[Batch]) -> None:
    files = files_of(batches)
    stratum, db = stratum_columns(db, with_segment=False), engine.on(db, files)
    with reading_rows(files):
        db.build("scored_rows", "compare/scored_rows", layouts=by_layout(files), stratum=stratum)


@step(reads=["compare/unit_rounds", "compare/stratum_columns"], makes={"unit_rounds": "temp"})
def count_unit_rounds(db: Database, engine: Engine) -> None:
    stratum = stratum_columns(db, with_segment=False)
    engine.on(db).build("unit_rounds", "compare/unit_rounds", stratum=stratum)


@dataclass(frozen=True)
class UnitsBySql:
    db: Database
    engine: Engine

    def counter(self, rows: Rows) -> CountUnits:
        return self._counted

    def rounds_per_unit(self) -> float:
        return float(self.engine.on(self.db).row("hidden_context/rounds_per_unit")["rounds"])

    def of_inverses(self) -> dict[int, float]:
        db = self.db if self.engine.settings.evaluating else self.engine.on(self.db)
        rows = db.rows("headroom/audit_design_effects")
        return {row["policy_id"]: row["design_effect"] for row in rows}

    def of_rules(self) -> dict[tuple[int, int | None], float]:
        rows = self.engine.on(self.db).rows("headroom/unit_design_effects", fewest=FEWEST_UNITS)
        return {(row["policy_id"], row["segment_id"]): row["design_effect"] for row in rows}

    def of_candidates(
        self, flags: Flags, outcomes: Sequence[str], actions: int | None
    ) -> dict[int, Row]:
        rows = self.engine.on(self.db).rows(
            "headroom/candidate_design_effects",
            candidates=[*flags],
            outcomes=outcomes,
            names=[f"{key}_{name}" for key in flags for name in ("excess", *outcomes)],
            actions=actions,
            fewest=FEWEST_UNITS,
        )
        return {row["policy_id"]: row for row in rows}

    def _counted(self, grouping: Grouping, groups: Columns, entries: Entries) -> Groups:
        own = entries.groups
        by = [pl.Series(name, groups[name][own.group]) for name in grouping.by]
        keys = entries.strata[own.stratum].hstack(by)
        found = self.engine.on(self.db).frame("compare/unit_effects", grouping=grouping)
        found = keys.join(found, keys.columns, "left", nulls_equal=True, maintain_order="left")
        effects = {name: found[name].to_numpy()[own.starts[:-1]] for name in EFFECTS}
        counted = {name: found[name].to_numpy() for name in ("units", "unit_variance")}
        return replace(own, sums={**own.sums, **counted}, effects=effects)
