"""A run that the release of format 2 stored opens, whole, today."""

import csv
import gzip
import json
import shutil

import pytest
from pytest import approx

import regretlab
from regretlab.report.pages import write_report
from tests.support import FIXTURES, cli, read

TABLES = "SELECT table_name FROM information_schema.tables WHERE table_schema = 'main'"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    runs = tmp_path_factory.mktemp("out") / "runs"
    folder = shutil.copytree(FIXTURES / "format_2", runs / "20261229T000000.000000Z")
    packed = (folder / "regret.duckdb.gz").read_bytes()
    (folder / "regret.duckdb").write_bytes(gzip.decompress(packed))
    return folder


@pytest.fixture(scope="module")
def regret(stored):
    rows = read(stored, "SELECT policy, sum(weight * gap) AS regret FROM rounds GROUP BY ALL")
    return {row["policy"]: row["regret"] for row in rows}


def test_every_table_has_all_its_rows(stored):
    run, tables = regretlab.open_run(stored), [row["table_name"] for row in read(stored, TABLES)]
    assert len(tables) == 32
    counts = ", ".join(f"(SELECT count(*) FROM {table}) AS {table}" for table in tables)
    assert [{table: len(run.table(table)) for table in tables}] == read(stored, f"SELECT {counts}")


def test_compare_finds_it_equal_to_itself(stored, regret):
    pairs = json.loads(cli("compare", stored, stored, "--json").stdout)["comparisons"]
    assert {pair["a"]: pair["regret_a"] for pair in pairs} == approx(regret)
    assert [pair["adjusted_diff"] for pair in pairs] == approx([0, 0])


def test_export_and_the_report(stored, regret, tmp_path):
    assert cli("export", stored, "--to", tmp_path / "tables", "--format", "csv").exit_code == 0
    text = (tmp_path / "tables" / "regret_by_policy.csv").read_text(encoding="utf-8-sig")
    rows = csv.DictReader(text.splitlines())
    assert {row["policy"]: float(row["regret"]) for row in rows} == approx(regret)
    write_report(stored)
    assert "keen" in (stored / "report.html").read_text(encoding="utf-8")
    pytest.importorskip("typst")
    assert cli("export", stored, "--to", tmp_path / "report.pdf").exit_code == 0


def test_it_enters_the_history_of_a_later_run(stored, regret, run):
    later = run(FIXTURES / "three_policies" / "log.csv", out=stored.parent.parent)
    earlier = f"SELECT policy, regret FROM history WHERE run_id = '{stored.name}'"
    assert later.pairs(earlier) == approx(regret)
