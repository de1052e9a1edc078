"""The start of every job: a place to work, and the graph of its tables as far as the scan."""

import pkgutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from importlib import import_module
from tempfile import TemporaryDirectory

from regretlab.analysis import learned_columns, regret_options
from regretlab.gate import validator
from regretlab.ingest.logs import list_logs, require_unchanged
from regretlab.ingest.slates import as_slates
from regretlab.ingest.vectors import with_vectors_spread
from regretlab.messages.progress import Progress
from regretlab.scan.engine import Engine
from regretlab.scan.parsing import batches
from regretlab.scan.spark import spark_engine
from regretlab.settings import Settings, typed_path
from regretlab.warehouse.cache import Cache
from regretlab.warehouse.database import create_database
from regretlab.warehouse.failures import writing
from regretlab.warehouse.graph import Graph
from regretlab.warehouse.output import Output, hold_output

# Where steps and checks are declared. Every module directly in such a package is loaded.
STEP_PACKAGES = ("scan", "oracles", "analysis", "gate.checks", "publish")
STEP_MODULES = (
    "ingest.logs",
    "ingest.reward_feed",
    "ingest.small_tables.by_context",
    "ingest.small_tables.catalogue",
)


@cache
def load_declarations() -> None:
    for name in STEP_MODULES:
        import_module(f"regretlab.{name}")
    for name in STEP_PACKAGES:
        package = import_module(f"regretlab.{name}")
        for module in pkgutil.iter_modules(package.__path__):
            import_module(f"{package.__name__}.{module.name}")


@contextmanager
def workspace(out: str | None) -> Iterator[Output]:
    """The output folder, or a temporary one for a job that keeps nothing."""
    validator.start()
    with TemporaryDirectory(prefix="regretlab-") as temporary:
        root = typed_path(out or temporary)
        with writing(root), hold_output(root) as output:
            yield output


@contextmanager
def take_in(settings: Settings, output: Output, progress: Progress) -> Iterator[Graph]:
    load_declarations()
    progress("Opening the logs", 0, 0)
    listing = list_logs(settings, [output.runs, output.cache, output.history])
    settings = listing.settings  # a format may name columns
    spill = output.scratch / "spill"
    with (
        Cache(output.cache) as cache,
        create_database(output.draft, spill, settings, settings.timezone) as connection,
        ExitStack() as engines,
    ):
        given = {"settings": settings, "cache": cache, "output": output, "listing": listing}
        opening = Graph(connection, progress, given)
        settings, log = as_slates(opening.reader(), cache, settings, opening.value("opened_log"))
        settings, log = with_vectors_spread(opening.reader(), settings, log)
        engine = engines.enter_context(_engine(settings, output))
        given |= {"settings": settings, "opened_log": log, "engine": engine}
        graph = Graph(connection, progress, given)
        engine.admit(graph.reader(), log)
        # A slip in a small table or an option should not have to wait for the scan.
        for table in ("oracle_entries", "raw_mix_entries", "raw_target_entries"):
            graph.table(table)
        graph.result(regret_options.policy_classes)
        graph.result(batches)
        require_unchanged(graph.result(learned_columns.log))
        yield graph


def _engine(settings: Settings, output: Output) -> AbstractContextManager[Engine]:
    if settings.engine == "spark":
        return spark_engine(settings, output.cache / "spark")
    return nullcontext(Engine(settings))
