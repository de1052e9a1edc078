"""The main job: logs to a gated warehouse and report."""

import json
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path

import pyarrow as pa

from regretlab.analysis import learned_columns
from regretlab.analysis.regret_options import require_mixes_to_join
from regretlab.analysis.suggestion import earlier_rankings
from regretlab.checks import Check
from regretlab.domain.ledger import Ledger
from regretlab.errors import InputError
from regretlab.gate.checks.oracle_table import oracle_is_sound
from regretlab.gate.decision import Decision
from regretlab.gate.declaring import CHECKS
from regretlab.ingest.logs import require_unchanged
from regretlab.jobs.expecting import expected_suites, with_team_suites
from regretlab.jobs.gating import require_known_checks, run_gate
from regretlab.jobs.intake import take_in, workspace
from regretlab.messages.progress import Progress
from regretlab.publish.history import history_table, own_history, period_of, record_runs
from regretlab.publish.rounds import carried_columns, publish_rounds
from regretlab.publish.run import checks_table, context_columns
from regretlab.report.pages import FirstScreen, write_gate_page, write_report
from regretlab.scan.accounting import ledger
from regretlab.scan.period import timeline
from regretlab.settings import Settings
from regretlab.warehouse.comments import comments_on_everything
from regretlab.warehouse.database import FILE_NAME, FORMAT_VERSION, Row, warehouse_cursor
from regretlab.warehouse.graph import Graph
from regretlab.warehouse.machine import thread_count
from regretlab.warehouse.output import Output


@dataclass(frozen=True)
class Outcome:
    """`folder` is None for a check without an output folder."""

    published: bool
    folder: Path | None
    checks: list[Check]
    ledger: Ledger
    first_screen: FirstScreen | None = None

    @property
    def blocked(self) -> bool:
        return any(check.status == "failed" for check in self.checks)


def run_job(settings: Settings, progress: Progress, *, publish: bool = True) -> Outcome:
    """Gate the logs and, if `publish` and the gate allows it, publish a run."""
    settings = settings.for_job("run")
    _require_options(settings, publish)
    suites = expected_suites(settings)
    with workspace(settings.out) as output:
        with take_in(settings, output, progress) as graph:
            settings = graph.value("settings")  # with the roles that the log's format implies
            rows = graph.result(ledger)
            graph.result(require_mixes_to_join)
            period = period_of(graph.result(timeline))
            with _working_ahead(graph, publish):
                decision = with_team_suites(graph, suites, run_gate(graph, progress), progress)
                published = publish and not decision.blocked
                first_screen, recorded = None, []
                if published:
                    progress("Writing the warehouse", 0, 0)
                    recorded = own_history(graph.reader(), output, decision.checks)
                    graph.build_what_is_kept()
            if published:
                _finish_warehouse(
                    graph, checks_table(decision.checks), history_table(output, recorded)
                )
                progress("Writing the report", 0, 0)
                with _writing_the_file(graph):
                    first_screen = write_report(output.draft, graph.reader().connection)
                require_unchanged(graph.result(learned_columns.log))
        if not settings.out:
            return Outcome(False, None, decision.checks, rows)
        _write_gate_record(settings, output, decision, rows, period, published)
        if not published:
            progress("Writing the report", 0, 0)
            (output.draft / FILE_NAME).unlink()
            write_gate_page(output.draft)
        folder = output.file_draft()
        if published:
            output.publish(folder)
        record_runs(output, recorded)
        if settings.keep and publish:
            output.prune(settings.keep)
        return Outcome(published, folder, decision.checks, rows, first_screen)


def _working_ahead(graph: Graph, publish: bool) -> AbstractContextManager[None]:
    """Most steps keep only one core busy, so other threads make what the job will ask for."""
    if not (graph.result(ledger).rounds and graph.result(oracle_is_sound)):
        return nullcontext()
    checks = [check.step for check in reversed(CHECKS)]  # the job begins at the other end
    slowest = [publish_rounds.__name__, earlier_rankings.__name__]
    values = [*slowest, *checks] if publish else checks
    tables = graph.kept[::-1] if publish else []
    return graph.ahead(values, tables, graph.value("engine").steps_at_once)


def _require_options(settings: Settings, publish: bool) -> None:
    require_known_checks(settings)
    if not (settings.oracle or settings.estimate_oracle or settings.scores):
        raise InputError(
            "Regret needs expected rewards. Pass --oracle with a table of context, action and mu,"
            " --scores with a model's scores, or --estimate-oracle to estimate μ from the logs."
        )
    if settings.out and sys.platform == "win32":
        raise InputError(
            "Publishing needs symbolic links and folder syncs, which Windows lacks. Run regretlab"
            " under WSL or in a container."
        )
    if publish and not settings.out:
        raise InputError("Pass --out with the folder to publish to.")


def _finish_warehouse(graph: Graph, checks: pa.Table, history: pa.Table) -> None:
    graph.drop_lookups()
    db = graph.reader()
    db.connection.from_arrow(checks).create("checks")
    db.connection.from_arrow(history).create("history")
    own = dict.fromkeys(graph.result(context_columns).values(), "The log's column of this name.")
    carried = dict.fromkeys(graph.result(carried_columns).values(), "Kept by --carry.")
    users_columns = {"contexts": own, "rounds": carried, "regret_curve": carried}
    db.connection.execute(comments_on_everything(db, users_columns))


@contextmanager
def _writing_the_file(graph: Graph) -> Iterator[None]:
    """Meanwhile, and not on closing, which would hide a full disk."""
    with warehouse_cursor(graph.reader().connection) as cursor, ThreadPoolExecutor(1) as pool:
        writing = pool.submit(cursor.execute, "PRAGMA enable_checkpoint_on_shutdown; CHECKPOINT")
        if thread_count(graph.value("settings")) == 1:
            writing.result()
        try:
            yield
        finally:
            writing.result()


def _write_gate_record(
    settings: Settings,
    output: Output,
    decision: Decision,
    rows: Ledger,
    period: Row,
    published: bool,
) -> None:
    record = {
        "format_version": FORMAT_VERSION,
        "published": published,
        "run": str(output.runs / output.run_id),
        "checks": [asdict(check) for check in decision.checks],
        **rows.totals(),
        **period,
        "rejected_rounds": [asdict(example) for example in rows.examples],
        "expectations": decision.expectations,
        "settings": settings.model_dump(),
    }
    text = json.dumps(record, indent=2, ensure_ascii=False)
    (output.draft / "gate.json").write_text(text + "\n", encoding="utf-8")
    decision.write(output.draft)
