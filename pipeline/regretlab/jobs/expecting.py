"""Runs the suites that --expect names, on the log's rows and on the tables to be published."""

from collections.abc import Sequence

from duckdb import DuckDBPyRelation

from regretlab.checks import Check
from regretlab.errors import InputError
from regretlab.gate.decision import Decision
from regretlab.gate.team_suites import BATCH_ROWS, LOGS, TeamSuite, load_suites, run_suite
from regretlab.gate.team_suites_on_logs import run_on_logs
from regretlab.jobs.intake import load_declarations
from regretlab.messages.progress import Progress
from regretlab.messages.wording import listed, quoted, suggestion
from regretlab.publish.history import history_table, own_history
from regretlab.publish.run import checks_table
from regretlab.settings.gate import GateSettings
from regretlab.warehouse.declarations import declared_tables, storage_of
from regretlab.warehouse.graph import AbsentTableError, Graph
from regretlab.warehouse.templates import identifier

# They hold the verdicts, so the job stores them last, and their suites see all other checks.
OF_THE_CHECKS = ("checks", "history")


def expected_suites(settings: GateSettings) -> list[TeamSuite]:
    """Called before the scan, so that a slip in a name or a suite need not wait for it."""
    load_declarations()
    tables = declared_tables().items()
    public = {name for name, maker in tables if storage_of(name, maker) == "main"}
    known = [LOGS, *sorted([*public, *OF_THE_CHECKS])]
    for table in sorted(settings.expect.keys() - set(known)):
        raise InputError(
            f"--expect names the table {quoted(table)}, which no run has."
            f"{suggestion(table, known)} The tables are {listed(known, len(known))}."
        )
    suites = load_suites(
        (table, path) for table, paths in settings.expect.items() for path in paths
    )
    return sorted(suites, key=lambda suite: suite.table in OF_THE_CHECKS)


def with_team_suites(
    graph: Graph, suites: Sequence[TeamSuite], built_in: Decision, progress: Progress
) -> Decision:
    decision = built_in
    for suite in suites:
        progress(f"Running your suite on {suite.table}", 0, 0)
        if suite.table == LOGS:
            values = map(graph.value, ("cache", "listing", "timeline"))
            decision += run_on_logs(suite, graph.reader(), *values)
        elif built_in.blocked:
            why = f"The run was blocked before {suite.table} was built."
            decision += Decision([Check(suite.name, "skipped", 0, why)])
        else:
            decision += _run_on_table(suite, _table(graph, suite.table, decision.checks))
    return decision


def _table(graph: Graph, name: str, checks: Sequence[Check]) -> DuckDBPyRelation:
    db, output = graph.reader(), graph.value("output")
    if name == "checks":
        return db.connection.from_arrow(checks_table(checks))
    if name == "history":
        return db.connection.from_arrow(history_table(output, own_history(db, output, checks)))
    try:
        return db.connection.sql(db.sql(name))
    except AbsentTableError:
        raise InputError(
            f"--expect names the table {name}, which a run with these settings lacks."
        ) from None


def _run_on_table(suite: TeamSuite, table: DuckDBPyRelation) -> Decision:
    schema = table.limit(0).to_arrow_table().schema
    columns = ", ".join(map(identifier, suite.columns_among(schema.names)))
    return run_suite(suite, schema, table.select(columns).to_arrow_reader(BATCH_ROWS))
