"""The published file: for any DuckDB client, wherever it is moved, in every later release."""

import csv
import gzip
import json
import os
import shutil
import subprocess

import duckdb
import pytest
from pytest import approx

from tests.support import FIXTURES, cli, read, regret_of, simulate, write_parquet

PUBLIC = "FROM information_schema.tables WHERE table_schema = 'main'"
COLUMNS = (
    "SELECT table_name, column_name, data_type FROM duckdb_columns()"
    " WHERE NOT internal AND schema_name = 'main'"
)
LOG = simulate(days=3, rounds=100)


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    """The run of format version 1, which is kept compressed as it is mostly empty blocks."""
    folder = shutil.copytree(FIXTURES / "format_1", tmp_path_factory.mktemp("frozen") / "run")
    packed = (folder / "regret.duckdb.gz").read_bytes()
    (folder / "regret.duckdb").write_bytes(gzip.decompress(packed))
    return folder


@pytest.fixture
def viewed(run, tmp_path):
    return run(write_parquet(tmp_path / "logs" / "log.parquet", LOG), "--rounds", "view")


def test_every_public_table_and_column_has_a_comment(three_policies):
    assert (
        three_policies.value(f"SELECT count(table_comment) {PUBLIC}")
        == three_policies.value(f"SELECT count(*) {PUBLIC}")
        == 37
    )
    assert three_policies.rows(f"{COLUMNS} AND coalesce(comment, '') = ''") == []


def test_a_moved_run_keeps_its_comments_and_opens_without_its_logs(viewed, tmp_path):
    assert viewed.rows(f"{COLUMNS} AND coalesce(comment, '') = ''") == []
    assert viewed.rows(f"SELECT table_name {PUBLIC} AND table_comment IS NULL") == []
    moved = shutil.move(viewed.folder, tmp_path / "elsewhere")
    assert read(moved, "SELECT count(*) AS n FROM regret_curve") == [{"n": 300}]
    shutil.rmtree(tmp_path / "logs")
    stored = read(moved, f"SELECT table_name {PUBLIC} AND table_type <> 'VIEW'")
    with duckdb.connect(moved / "regret.duckdb", read_only=True) as client:
        for table in stored:
            client.sql(f"FROM {table['table_name']}").fetchall()
    (pair,) = read(moved, "FROM compare_policies('p', 'q')")
    assert pair["rounds_a"] + pair["rounds_b"] == 300


@pytest.mark.slow
def test_duckdb_1_1_reads_tables_views_comments_and_the_macro(viewed):
    python = os.environ.get("REGRETLAB_TEST_OLD_DUCKDB")
    if not python:
        pytest.skip("REGRETLAB_TEST_OLD_DUCKDB does not name a Python that has DuckDB 1.1")
    program = f"""
import duckdb, json, sys
db = duckdb.connect(sys.argv[1], read_only=True)
for (table,) in db.sql("SELECT table_name {PUBLIC}").fetchall():
    db.sql("FROM " + table).fetchall()
print(json.dumps([
    duckdb.__version__[:4],
    dict(db.sql("SELECT policy, max(cumulative_regret) FROM regret_curve GROUP BY ALL").fetchall()),
    db.sql("FROM compare_policies('p', 'q', since := '2026-03-03')").sum("rounds_a + rounds_b")
    .fetchone(),
    db.sql("SELECT count(comment) FROM duckdb_columns() WHERE table_name = 'inputs'").fetchone(),
]))"""
    printed = subprocess.check_output([python, "-c", program, viewed.folder / "regret.duckdb"])
    assert json.loads(printed) == ["1.1.", approx(regret_of(LOG)), [200], [4]]


def test_query_warns_when_the_logs_behind_the_view_have_changed(viewed, tmp_path):
    assert cli("query", viewed.folder, "FROM rounds").stderr == ""
    write_parquet(tmp_path / "logs" / "log.parquet", simulate(days=3, rounds=50))
    assert "1 file changed" in cli("query", viewed.folder, "FROM rounds").stderr
    assert cli("query", viewed.folder, "SELECT policy, rounds FROM regret_by_policy").stderr == ""


def test_a_run_without_rounds_says_how_to_get_them(run, tmp_path):
    result = run(write_parquet(tmp_path / "log.parquet", LOG), "--rounds", "none")
    assert "--rounds stored" in cli("query", result.folder, "FROM regret_curve").stderr


def test_query_formats(frozen):
    sql = "SELECT '=1+1' AS label, sum(rounds) AS n, NULL AS nothing FROM regret_by_policy"
    assert json.loads(cli("query", frozen, sql, "--format", "json").stdout) == [
        {"label": "=1+1", "n": 18, "nothing": None}
    ]
    assert cli("query", frozen, sql, "--format", "csv").stdout.splitlines() == [
        "label,n,nothing",
        "'=1+1,18,",
    ]
    assert cli("query", frozen, sql).stdout.splitlines()[-1].split() == ["=1+1", "18", "NULL"]
    assert json.loads(cli("query", frozen, "FROM drift", "--format", "json").stdout) == []


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("DELETE FROM run", "read-only"),
        ("SELECT 1; DROP TABLE run", "one SELECT"),
        ("FROM regret_by_polcy", "regret_by_policy"),
        ("SELECT policy::INT FROM rounds", "Could not convert"),
        ("SELECT 'infinity'::TIMESTAMP", "out of range"),
        ("FROM compare_policies('greedy', 'exploring', since := 'March')", "a round number"),
    ],
)
def test_a_bad_query_exits_with_2(frozen, sql, named):
    finished = cli("query", frozen, sql)
    assert finished.exit_code == 2
    assert named in finished.stderr


def test_what_is_not_a_run_of_a_known_format_is_refused(frozen, tmp_path):
    assert "no run at" in cli("query", tmp_path, "SELECT 1").stderr
    shutil.copy(frozen / "regret.duckdb", tmp_path)
    with duckdb.connect(tmp_path / "regret.duckdb") as connection:
        connection.execute("UPDATE run SET format_version = 99")
    assert "Upgrade regretlab" in cli("query", tmp_path, "SELECT 1").stderr
    (tmp_path / "regret.duckdb").write_text("not a database")
    assert cli("query", tmp_path, "SELECT 1").exit_code == 2


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT INTERVAL 1 DAY AS x", [{"x": "1 day"}]),
        ("SELECT {'n': sum(1), 'v': 'nan'::DOUBLE} AS x", [{"x": {"n": 1, "v": None}}]),
        ("PIVOT (SELECT 'p' AS policy, 6 AS n) ON policy USING max(n)", [{"p": 6}]),
    ],
)
def test_query_gives_plain_json_for_any_result(frozen, sql, rows):
    assert json.loads(cli("query", frozen, sql, "--json").stdout) == rows


def test_an_error_deep_in_a_streamed_result_exits_with_2(frozen):
    sql = "SELECT CASE WHEN range < 1500000 THEN 1 ELSE error('late') END FROM range(2000000)"
    finished = cli("query", frozen, sql, "--format", "csv")
    assert (finished.exit_code, "late" in finished.stderr) == (2, True)


class TestFormatVersion1:
    @pytest.fixture
    def today(self, three_policies):
        return three_policies.folder

    def test_compare_opens_it(self, frozen, today):
        pairs = json.loads(cli("compare", frozen, today, "--json").stdout)["comparisons"]
        assert {pair["a"]: pair["regret_a"] for pair in pairs} == approx(
            {"exploring": 0.6, "greedy": 1.2, "one_mistake": 0.6}
        )
        assert not any(pair["flagged"] for pair in pairs)

    def test_export_opens_it(self, frozen, tmp_path):
        assert (
            cli("export", frozen, "--to", tmp_path / "out.csv", "--table", "rounds").exit_code == 0
        )
        rows = csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines())
        assert sum(float(row["gap"]) for row in rows) == approx(2.4)
        assert cli("export", frozen, "--to", tmp_path / "out.parquet").exit_code == 0
        pytest.importorskip("typst")
        assert cli("export", frozen, "--to", tmp_path / "out.pdf").exit_code == 0

    def test_todays_file_still_has_each_of_its_columns(self, frozen, today):
        current = read(today, COLUMNS)
        assert [column for column in read(frozen, COLUMNS) if column not in current] == []
