"""Faults planted in regretlab itself. Each stops the job, and none is blamed on the user."""

import os
import shutil
import subprocess

import duckdb
import pytest
from jinja2 import ChoiceLoader, DictLoader

from regretlab.domain.ledger import LostRowsError
from regretlab.messages.progress import silent
from regretlab.scan.engine import Engine
from regretlab.warehouse import declarations, templates
from regretlab.warehouse.graph import DeclarationError, Graph
from tests.support import COMMAND, ROOT, simulate, write_mu, write_parquet

NEW_CHECK = """
from regretlab.gate import rules
from regretlab.gate.declaring import check
from regretlab.gate.findings import Expectation, Finding

@check(999, needs="gaps", reads=["regret_by_policy"])
def low_regret(db):
    rule = rules.each_between("avg_regret", high=0.01)
    most = Expectation("most", db.frame("regret_by_policy"), rule, True, "High.")
    return Finding("unheard_of", "", [most])
"""


@pytest.fixture
def log(tmp_path):
    """Its actions are bytes, so SQL reads it."""
    rounds = simulate(days=2, rounds=100)
    return write_parquet(
        tmp_path / "log.parquet", rounds | {"action": rounds["action"].astype("S")}
    )


@pytest.fixture
def plant(monkeypatch):
    def plant(query, sound, faulty):
        text = templates.read_sql(query)
        assert sound in text
        planted = DictLoader({query: text.replace(sound, faulty)})
        fresh = templates.ENVIRONMENT.overlay(
            loader=ChoiceLoader([planted, templates.ENVIRONMENT.loader])
        )
        monkeypatch.setattr(templates, "ENVIRONMENT", fresh)

    return plant


@pytest.mark.parametrize(
    ("query", "sound", "faulty"),
    [
        (
            "scan/batch_rounds.sql",
            "default(none)) }})",
            "default(none)) }}) WHERE file_row % 2 = 0",
        ),
        (
            "macros/source.sql",
            "file_row_number = true\n        )",
            "file_row_number = true) WHERE file_row_number % 2 = 0",
        ),
        ("scan/batch_rounds.sql", "(none)) }})", "(none)) }}), range(2)"),
        ("regret/segment_windows.sql", "    GROUP BY ALL", "WHERE window_id = 1 GROUP BY ALL"),
    ],
    ids=["the scan", "the source", "a join that doubles", "the results"],
)
def test_lost_rows_stop_the_job_even_beside_a_filter(
    run, plant, log, tmp_path, query, sound, faulty
):
    plant(query, sound, faulty)
    (tmp_path / "job.toml").write_text("where = \"context <> 'B'\"\nsince = 2026-03-02T06:00:00")
    with pytest.raises(LostRowsError):
        run(log, "--config", tmp_path / "job.toml")
    assert not (tmp_path / "out" / "latest").exists()


@pytest.mark.parametrize(
    ("query", "sound", "faulty"),
    [
        ("macros/rounds.sql", "CAST({{ slice }}", "CSAT({{ slice }}"),
        ("macros/rounds.sql", "AS slice, fault", "AS slice, fualt(1)"),
        ("macros/source.sql", "file_row_number + 1", "file_row_nubmer + 1"),
        ("macros/rounds.sql", "CAST({{ value }} AS", "CAST('x' || {{ value }} AS"),
    ],
)
def test_a_mistake_in_our_sql_is_not_blamed_on_the_log(run, plant, log, query, sound, faulty):
    plant(query, sound, faulty)
    with pytest.raises(duckdb.Error) as raised:
        run(log)
    assert any("While making the step" in note for note in raised.value.__notes__)


def test_rows_that_the_plain_reader_loses_stop_the_job(run, tmp_path, monkeypatch):
    monkeypatch.setattr(Engine, "_read_by_sql", lambda *_: iter(()))
    rows = [{"context": "A", "action": "a1", "reward": reward} for reward in (1.0, 17.0)]
    log = write_parquet(tmp_path / "log.parquet", [row | {"t": 1} for row in rows])
    with pytest.raises(LostRowsError, match="2 rows were read, but 1 were scored"):
        run(log)


def test_a_filter_still_guards_the_cast_after_it(scan, tmp_path):
    rows = [{"context": "A", "action": "a2", "reward": 0, "v": v} for v in ("x", "5", "1", None)]
    (tmp_path / "job.toml").write_text("where = \"v <> 'x' AND CAST(v AS INTEGER) > 3\"")
    found = scan(write_parquet(tmp_path / "log.parquet", rows), "--config", tmp_path / "job.toml")
    assert (found.ledger.rounds, found.ledger.rows_filtered) == (1, 3)
    assert found.value("SELECT count(*) FROM rounds") == 1


def test_one_new_file_is_a_check_that_blocks_and_a_bug_exits_with_1(log, tmp_path):
    package = tmp_path / "copy" / "regretlab"
    shutil.copytree(ROOT / "pipeline" / "regretlab", package)
    command = [*COMMAND, "check", log, "--oracle", write_mu(tmp_path / "mu.parquet")]
    environment = os.environ | {"PYTHONPATH": str(package.parent)}

    (package / "gate" / "checks" / "low_regret.py").write_text(NEW_CHECK)
    blocked = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (blocked.returncode, "Blocked: unheard_of" in blocked.stderr) == (3, True), (
        blocked.stderr
    )

    scan = package / "sql" / "2_scan" / "batch_rounds.sql"
    scan.write_text(scan.read_text() + "WHERE file_row % 2 = 0")
    broken = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert broken.returncode == 1
    assert "200 rows were read, but 100 were scored" in broken.stderr


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda db: db.rows("pairs"), "does not declare it"),
        (lambda db: db.store_rows("pairs", [], {}), "may not store pairs"),
        (lambda db: [db.build("once", "read/tables") for _ in range(2)], "has done so before"),
        (lambda planted: None, "A circle"),
    ],
)
def test_a_step_is_held_to_its_declaration(monkeypatch, body, message):
    planted = declarations.Step("planted", body, (), {"once": "main"}, None)
    monkeypatch.setitem(declarations.STEPS, "planted", planted)
    with duckdb.connect() as connection, pytest.raises(DeclarationError, match=message):
        Graph(connection, silent, {}).value("planted")
