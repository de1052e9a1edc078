"""Takes a job only as far as a test looks: to a table, a check or the answers, but to no page."""

import re
from contextlib import contextmanager
from dataclasses import asdict, dataclass

from regretlab.analysis.comparison_tables import MACROS, publish_macros
from regretlab.cli import main
from regretlab.cli.flags import to_settings
from regretlab.gate.checks.oracle_table import oracle_is_sound
from regretlab.gate.declaring import CHECKS
from regretlab.gate.findings import judge
from regretlab.jobs.gating import finding_of, run_gate
from regretlab.jobs.intake import take_in
from regretlab.messages.progress import silent
from regretlab.report.answers import answers_for
from regretlab.report.results import Results
from regretlab.warehouse.database import Database, Scope
from regretlab.warehouse.graph import Graph
from regretlab.warehouse.output import hold_output
from tests.support import Job


@dataclass
class _WouldBePublished(Scope):
    graph: Graph

    def has(self, table):
        return table in self.graph.kept

    def read(self, table, query):
        assert self.has(table), f"{query} reads {table}, which no run stores."
        return self.graph.table(table)


@dataclass
class Scanned:
    """Answers as a `Job` does, and builds each published table when a query first names it."""

    graph: Graph

    value, pairs, roughly, regret = Job.value, Job.pairs, Job.roughly, Job.regret

    @property
    def ledger(self):
        return self.graph.value("ledger")

    def check(self, name):
        (declared,) = (check for check in CHECKS if check.name == name)
        return asdict(*judge([finding_of(self.graph, declared)]).checks)

    @property
    def answers(self):
        """The text of the report's answers, as in a first run. No page or file is written."""
        decision = run_gate(self.graph, silent)
        assert not decision.blocked, decision.checks
        db = Database(self.graph.reader().connection, _WouldBePublished(self.graph))
        results = Results(db, db.row("run"))
        results.checks, results.runs = [*map(asdict, decision.checks)], []
        return " ".join(f"{one.question} {one.lead} {one.detail}" for one in answers_for(results))

    def rows(self, sql):
        # What the gate would block is no result.
        allowed = self.graph.value("settings").max_rejected * self.ledger.rows_checked
        assert self.ledger.rows_rejected <= allowed, self.ledger.examples
        assert self.graph.result(oracle_is_sound)
        sql = re.sub(r"(?<=FROM )[a-z]\w*", lambda name: self._built(name[0]), sql)
        return self.graph.reader().connection.sql(sql).to_arrow_table().to_pylist()

    def _built(self, name):
        if name not in MACROS:
            return self.graph.table(name)
        self.graph.result(publish_macros)
        return name


@contextmanager
def scanned(arguments, folder):
    """`arguments` are those of `regretlab run`."""
    command = main.get_command(None, "run")
    options = command.make_context("run", list(map(str, arguments))).params
    del options["as_json"]
    settings = to_settings(options).for_job("run")
    with hold_output(folder) as output, take_in(settings, output, silent) as graph:
        yield Scanned(graph)
