"""Learns from --feature on a sample of the earlier rounds, unless the cache has that fit."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import polars as pl
from pydantic import TypeAdapter

from regretlab.analysis.learning_period import LearningPeriod
from regretlab.domain.learned import NOTHING_LEARNED, Learned
from regretlab.domain.log import Log, by_layout
from regretlab.domain.names import fold
from regretlab.domain.timeline import Timeline
from regretlab.learning.feature_types import choose_reading, require_usable
from regretlab.learning.sample import Sample
from regretlab.messages.progress import Progress
from regretlab.scan.batches import files_in_period
from regretlab.scan.engine import Engine
from regretlab.scan.parsing import JOINED, content_keys
from regretlab.settings import Settings
from regretlab.warehouse.cache import Cache, cache_key
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step
from regretlab.warehouse.failures import reading_rows
from regretlab.warehouse.output import Output
from regretlab.warehouse.templates import identifier

FORMAT = 1  # of `Learned` in the cache
MOST_ROUNDS = 500_000
MOST_VALUES = 12_000_000  # rounds × features


@step()
def spell_column(db: Database, timed_log: Log) -> Callable[[str], str]:
    """Writes a column's name for a rule, in quotes only where SQL needs them."""
    keywords = {row["keyword_name"] for row in db.rows("learn/keywords")}

    layouts = [layout for layout, _ in by_layout(timed_log.files)]

    def is_field(name: str) -> bool:
        """Of a struct, in every file. The job also knows it by its whole path as one name."""
        access = ".".join(map(identifier, name.split("."))).lower()
        found = ([one.sql.lower() for one in each.derived if one.name == name] for each in layouts)
        return "." in name and all(sql == [access] for sql in found)

    items = {one.name: one.item for layout in layouts for one in layout.derived if one.item}

    def spell(name: str) -> str:
        if item := items.get(name):
            return f"{item.reading.format(spell(item.column))}[{item.place}]"
        if is_field(name):
            return ".".join(map(spell, name.split(".")))
        plain = re.fullmatch(r"[a-z_][a-z0-9_]*", name) and name not in keywords
        return name if plain else identifier(name)

    return spell


@step()
def feature_log(settings: Settings, timed_log: Log) -> Log:
    """The log with its context columns among the features, so that rules may use them too."""
    if not settings.feature:
        return timed_log
    named = set(map(fold, settings.feature))
    extra = [i for i, name in enumerate(timed_log.context) if fold(name) not in named]
    extra = [i for i in extra if i + 1 != timed_log.position_part]  # a rule serves a whole slate
    for layout, _ in by_layout(timed_log.files):
        roles = dict(layout.roles)
        for index, name in enumerate(settings.feature):
            require_usable(name, [roles[f"feature_{index}"].type])
    return timed_log.with_layouts(
        lambda layout: replace(
            layout,
            roles=layout.roles
            + tuple((f"feature_context_{i}", dict(layout.roles)[f"context_{i}"]) for i in extra),
        ),
    )


@step(reads=["learn/sample", *JOINED])
def learned(
    db: Database,
    settings: Settings,
    cache: Cache,
    engine: Engine,
    output: Output,
    progress: Progress,
    feature_log: Log,
    timeline: Timeline,
    feature_period: LearningPeriod | None,
    spell_column: Callable[[str], str],
) -> Learned:
    if not (period := feature_period):
        return NOTHING_LEARNED
    log, stored = feature_log, TypeAdapter(Learned)
    files = files_in_period(log, replace(timeline, start=period.start, end=period.end))
    names, types = _features(log)
    scored = [max(period.start, timeline.start), period.end]
    scored += [tick for stretch in timeline.left_out if stretch[0] < period.end for tick in stretch]
    contents = sorted(content_keys(db, "learn/sample", log, files, settings).values())
    key = cache_key("learned", contents, scored, types, version("scikit-learn"), FORMAT)
    if facts := cache.recall(key):
        return stored.validate_python(facts)

    progress("Learning contexts", 0, 0)
    path = output.scratch / "sample.parquet"
    share = min(MOST_ROUNDS, MOST_VALUES / len(names)) / period.rows
    values = {"log": log, "layouts": by_layout(files), "period": period, "share": share}
    with reading_rows(files):
        engine.on(db, files).write_parquet(
            "learn/sample", path, packed=False, joined=True, **values
        )
    readings = {
        one: choose_reading(
            name,
            types[one],
            partial(db.row, "learn/text_profile", key=one, path=str(path)),
            is_label="context" in one,
        )
        for one, name in names.items()
    }
    rounds = db.frame("learn/feature_values", readings=readings, path=str(path))
    if rounds.is_empty():
        return NOTHING_LEARNED

    from regretlab.learning.fit import fit  # scikit-learn is slow to import

    sql = {name: readings[one].sql(spell_column(name)) for one, name in names.items()}
    offers = partial(_offers, db, path) if settings.has_offers else None
    found = fit(Sample.of(rounds, rounds.select(*names).rename(names), sql, offers))
    cache.remember(key, stored.dump_python(found, mode="json"))
    return found


def _offers(db: Database, path: Path, places: pl.Series) -> pl.Series:
    return db.frame("learn/sample_offers", path=str(path), places=places.to_list())["offered"]


def _features(log: Log) -> tuple[dict[str, str], dict[str, list[str]]]:
    """By key, each feature's name, and the types that it has in the log's files."""
    roles = [dict(layout.roles) for layout, _ in by_layout(log.files)]
    keys = [key for key in roles[0] if key.startswith("feature_")]
    names = {key: roles[0][key].name for key in keys}
    return names, {key: sorted({columns[key].type for columns in roles}) for key in keys}
