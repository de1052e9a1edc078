"""The start of every job: from files to checked cells."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from regretlab.domain.ledger import Ledger
from regretlab.domain.log import Log, LogFile, Span
from regretlab.domain.timeline import Timeline, plan_timeline
from regretlab.gate import validator
from regretlab.gate.findings import Finding
from regretlab.gate.input_checks import has_rounds, oracle_table
from regretlab.gate.row_checks import row_checks
from regretlab.ingest.logs import open_log, require_unchanged
from regretlab.ingest.tables import load_mixes, load_oracle, load_target
from regretlab.messages.progress import Progress
from regretlab.scan.cells import describe_log, load_cells, scan
from regretlab.scan.rejects import account_for_rows
from regretlab.scan.spans import measure_spans
from regretlab.settings import Settings
from regretlab.warehouse.cache import Cache
from regretlab.warehouse.database import Database, create_database
from regretlab.warehouse.failures import writing
from regretlab.warehouse.output import Output, hold_output


@dataclass(frozen=True)
class Intake:
    """A staging database that holds the cells. `files` are those with rows in the period."""

    db: Database
    log: Log
    files: list[LogFile]
    timeline: Timeline
    ledger: Ledger
    findings: list[Finding]

    @property
    def oracle_is_sound(self) -> bool:
        (finding,) = (one for one in self.findings if one.name == "oracle_table")
        return not any(limit.observed for limit in finding.limits if limit.blocks)


@contextmanager
def workspace(out: str | None) -> Iterator[Output]:
    """The output folder, or a temporary one for a job that keeps nothing."""
    validator.start()
    with TemporaryDirectory(prefix="regretlab-") as temporary:
        root = Path(out or temporary)
        with writing(root), hold_output(root) as output:
            yield output


@contextmanager
def take_in(settings: Settings, output: Output, progress: Progress) -> Iterator[Intake]:
    tables = [settings.oracle, settings.target, *settings.mix.values()]
    not_logs = [output.runs, output.cache, *(Path(p).expanduser().resolve() for p in tables if p)]
    with (
        Cache(output.cache) as cache,
        create_database(output.draft, output.scratch / "spill", settings) as db,
    ):
        db.shared["settings"] = settings
        progress("Opening the logs", 0, 0)
        log = open_log(db, settings, cache, not_logs)
        describe_log(db, settings, log)
        load_mixes(db, settings, log)
        if settings.target and settings.target != "uniform":
            load_target(db, settings, log, settings.target)
        versions = load_oracle(db, settings, log)

        log = measure_spans(db, log, cache, settings.timezone)
        span = Span.covering(file.span for file in log.files if file.span)
        timeline = plan_timeline(settings, log.clock, span, versions)
        batches = scan(db, settings, log, timeline, cache, progress)
        require_unchanged(log)

        progress("Checking rows", 0, 0)
        load_cells(db, log, timeline, batches)
        ledger = account_for_rows(db, log, batches)
        findings = [
            has_rounds(ledger),
            oracle_table(db, settings, log.clock),
            *row_checks(db, settings, ledger, timeline),
        ]
        files = [file for batch in batches for file in batch.files]
        yield Intake(db, log, files, timeline, ledger, findings)
