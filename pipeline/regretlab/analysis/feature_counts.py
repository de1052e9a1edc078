"""Counts the rounds in each bin of each feature, for the mix verdict. The counts are cached."""

import logging

import pyarrow as pa

from regretlab.analysis.contexts import with_columns
from regretlab.domain.learned import Bins, Learned
from regretlab.domain.log import Log
from regretlab.domain.names import fold
from regretlab.domain.timeline import Timeline
from regretlab.messages.wording import quoted
from regretlab.scan.batches import plan_batches
from regretlab.scan.engine import Engine
from regretlab.scan.scanning import JOINED, content_keys, files_in_period
from regretlab.settings import Settings
from regretlab.warehouse.cache import Cache
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step

logger = logging.getLogger(__name__)

_QUERY = "learn/batch_feature_counts"
_IDS_A_FEATURE = 100


@step(makes={"feature_bins": "temp"})
def tested_bins(db: Database, settings: Settings, learned: Learned) -> list[Bins]:
    """Context columns may be learned from, but the verdict tests them already."""
    named = set(map(fold, settings.feature))
    tested = [bins for bins in learned.bins if fold(bins.feature) in named]
    for bins in tested:
        if len(bins.labels) <= 2:  # any value, and none
            logger.warning(
                "The feature %s is constant or seldom repeats in the earlier rounds, so its values"
                " teach nothing.",
                quoted(bins.feature),
            )
    rows = (
        {"bin_id": index * _IDS_A_FEATURE + place, "feature": bins.feature, "bin": label}
        for index, bins in enumerate(tested)
        for place, label in enumerate(bins.labels)
    )
    db.store_rows(
        "feature_bins", rows, {"bin_id": pa.int32(), "feature": pa.string(), "bin": pa.string()}
    )
    return tested


@step(reads=[_QUERY, *JOINED])
def feature_count_files(
    db: Database,
    settings: Settings,
    cache: Cache,
    engine: Engine,
    timed_log: Log,
    timeline: Timeline,
    tested_bins: list[Bins],
) -> list[str]:
    if not tested_bins:
        return []
    columns = [
        (
            f"bin_{index}",
            f"regretlab_bin_{index}",
            "INTEGER",
            f"{index * _IDS_A_FEATURE} + {bins.sql}",
        )
        for index, bins in enumerate(tested_bins)
    ]
    log = with_columns(timed_log, columns)
    files = files_in_period(log, timeline)
    members = content_keys(db, _QUERY, log, files, settings)
    batches = plan_batches(files, members, timeline, cache, kind="bins")
    pending = [batch for batch in batches if not batch.cached]
    for batch in engine.write_batches(db, _QUERY, pending, log=log):
        batch.remember(cache)
    return [str(batch.cells) for batch in batches]
