"""The steps that depend on whether a round stands alone or belongs to a slate."""

import polars as pl

from regretlab.domain.log import Log
from regretlab.scan.batches import Batch
from regretlab.scan.engine import Engine
from regretlab.scan.labelling import READS, Labeller
from regretlab.scan.passes import Rounds, as_frame
from regretlab.scan.slates.gathering import WholeSlates
from regretlab.scan.slates.labelling import SlateLabeller
from regretlab.scan.slates.passes import SlateRounds
from regretlab.scan.spellings import Spellings
from regretlab.settings import Settings
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step
from regretlab.warehouse.output import Output


@step()
def spellings(settings: Settings, log: Log, batches: list[Batch], output: Output) -> Spellings:
    return WholeSlates(log, batches, output.scratch) if settings.slate else Spellings(log, batches)


@step(
    reads=[*READS, "spark/first_offers", "spark/merged_rounds"],
    makes={"row_counts": "temp"},
    stage="Checking rows",
)
def rounds(
    db: Database,
    settings: Settings,
    engine: Engine,
    output: Output,
    batches: list[Batch],
    spellings: Spellings,
) -> Rounds:
    found: Rounds
    if settings.slate:
        labeller = SlateLabeller(db, settings, spellings, output.scratch)
        found = SlateRounds(db, engine, batches, spellings, labeller)
    else:
        found = Rounds(
            db, engine, batches, spellings, Labeller(db, settings, spellings, output.scratch)
        )
    ids = pl.col("policy_id", "segment_id", "window_id")
    db.store("row_counts", as_frame(found.row_counts).with_columns(ids.replace(-1, None)))
    return found
