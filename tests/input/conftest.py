"""Takes input as far as a test looks, without the gate, the other tables and the report."""

import re
from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from regretlab.cli import main
from regretlab.cli.flags import to_settings
from regretlab.gate.checks.oracle_table import oracle_is_sound
from regretlab.jobs.intake import take_in
from regretlab.warehouse.graph import Graph
from regretlab.warehouse.output import hold_output
from tests.support import Job, write_mu


@dataclass
class Scanned:
    """Answers as a `Job` does, and builds each published table when a query first names it."""

    graph: Graph

    value, pairs, regret = Job.value, Job.pairs, Job.regret

    @property
    def ledger(self):
        return self.graph.value("ledger")

    def rows(self, sql):
        # What the gate would block is no result.
        allowed = self.graph.value("settings").max_rejected * self.ledger.rows_checked
        assert self.ledger.rows_rejected <= allowed, self.ledger.examples
        assert self.graph.result(oracle_is_sound)
        for table in re.findall(r"FROM (\w+)", sql):
            self.graph.table(table)
        return self.graph.reader().connection.sql(sql).to_arrow_table().to_pylist()


@pytest.fixture
def scan(tmp_path):
    """Takes the arguments of the fixture `run`. Each call ends the job of the one before."""

    def scan(*arguments):
        if not {"--oracle", "--estimate-oracle", "--scores"} & set(arguments):
            arguments += ("--oracle", write_mu(tmp_path / "worked_mu.parquet"))
        command = main.get_command(None, "run")
        options = command.make_context("run", list(map(str, arguments))).params
        del options["as_json"]
        settings = to_settings(options).for_job("run")
        job.close()
        output = job.enter_context(hold_output(tmp_path / "scanned"))
        return Scanned(job.enter_context(take_in(settings, output, lambda *progress: None)))

    with ExitStack() as job:
        yield scan
