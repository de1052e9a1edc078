import csv
import io
import shutil

import pyarrow.parquet as pq
import pytest
from pypdf import PdfReader

from regretlab.report.spreadsheet import write_csv
from tests.report.scenarios import plays
from tests.support import MU, cli, day, published, write_parquet


def export(job, to, *options):
    result = cli("export", job.folder, "--to", to, *options)
    assert result.exit_code == 0, result.stderr
    return to


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def pdf_text(job, path):
    pytest.importorskip("typst")
    pages = PdfReader(export(job, path)).pages
    return " ".join(" ".join(page.extract_text() for page in pages).split()).replace("\u200b", "")


def with_a_view(folder):
    rows = plays("easy", {("A", "a1"): 300, ("B", "a1"): 100})
    rows += plays("hard", {("A", "a1"): 100, ("B", "a1"): 300})
    return published(folder, rows, MU, "--rounds", "view")


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return with_a_view(tmp_path_factory.mktemp("small"))


def test_one_file_holds_regret_with_all_that_qualifies_it(small, tmp_path):
    easy, hard = pq.read_table(export(small, tmp_path / "new" / "regret.parquet")).to_pylist()
    assert easy == {
        "policy": "easy",
        "segment": "all",
        "comparator": "oracle",
        "rounds": 400,
        "regret": pytest.approx(100 * 0.6),
        "avg_regret": pytest.approx(0.15),
        "pooled_avg_regret": pytest.approx(0.6 / 2),
        "coverage": 1,
        "trend": "unknown",
        "noise_floor": None,
        "identified": True,
        "policy_mix_status": "mismatched",
        "segment_mix_status": None,
        "flagged": True,
        "reward_low": 0,
        "reward_high": 1,
        "gate": "warned",
        "warnings": "context_mix roles",  # only one action is ever played
        "run_id": small.folder.name,
    }
    rows = read_csv(export(small, tmp_path / "regret.CSV"))
    assert [float(row["regret"]) for row in rows] == [easy["regret"], hard["regret"]]
    assert [row["flagged"] for row in rows] == ["true", "true"]


def test_a_folder_gets_every_stored_table_and_a_view_is_named(small, tmp_path):
    folder = export(small, tmp_path / "tables", "--format", "parquet")
    stored = small.rows("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main'")
    expected = {f"{row['table_name']}.parquet" for row in stored} | {"summary.parquet"}
    assert {path.name for path in folder.iterdir()} == expected
    comparisons = pq.read_table(folder / "comparisons.parquet").to_pylist()
    assert comparisons == small.rows("FROM comparisons")
    rounds = read_csv(export(small, tmp_path / "rounds.csv", "--table", "rounds"))
    assert len(rounds) == 800
    assert rounds[0]["logged_at"] == "2026-03-02 12:00:00+00:00"


def test_a_failed_export_leaves_the_old_file(tmp_path):
    small = with_a_view(tmp_path)
    (tmp_path / "log.parquet").unlink()
    (target := tmp_path / "exports" / "rounds.csv").parent.mkdir()
    target.write_text("before")
    assert cli("export", small.folder, "--to", target, "--table", "rounds").exit_code == 2
    assert [path.read_text() for path in target.parent.iterdir()] == ["before"]
    assert cli("export", small.folder, "--to", target).stderr == ""


@pytest.mark.parametrize(
    ("to", "options", "remedy"),
    [
        ("out.xlsx", [], "ends in .csv, .parquet or .pdf"),
        ("out.csv", ["--format", "parquet"], "leave out --format"),
        ("out.csv", ["--table", "comparison"], "Did you mean 'comparisons'?"),
        ("out.csv", ["--table", 'run"; DROP TABLE run; --'], "has no table"),
        ("out.pdf", ["--table", "oracle"], "Leave out --table"),
        ("file/out.csv", [], "Cannot write"),
        ("file", ["--format", "csv"], "name a folder"),
        ("x" * 300 + ".csv", [], "Cannot write"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_requests_write_nothing(demo, tmp_path, to, options, remedy):
    (tmp_path / "file").touch()
    result = cli("export", demo.folder, "--to", tmp_path / to, *options)
    assert (result.exit_code, remedy in result.stderr) == (2, True), result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_a_published_run_is_not_written_to(demo, tmp_path):
    folder = shutil.copytree(demo.folder, tmp_path / "run")
    assert cli("export", folder, "--to", folder / "regret.csv").exit_code == 2


def test_an_estimated_oracle_scores_the_same_when_passed_back(run, scan, tmp_path):
    means = {"=x": 0.8, "-1": 0.5, "007": 0.2, "7": 0.35}
    rows = [
        {"timestamp": day(number, hour % 24), "page": page, "version": version, "action": action}
        | {"reward": mean if number < 5 else 1 - mean}
        for number in range(10)
        for hour in range(40)
        for page, version in [("@home", "007"), ('a,"b";c', "-1")]
        for action, mean in means.items()
    ]
    log = write_parquet(tmp_path / "log.parquet", rows)
    options = ("--context=page", "--context=version", "--timezone=Asia/Kolkata", "--window=1d")
    estimated = run(log, *options, "--estimate-oracle")
    assert estimated.value("SELECT max(version) FROM oracle") == 2
    for name in ("mu.csv", "mu.parquet"):
        mu = export(estimated, tmp_path / name, "--table", "oracle")
        again = scan(log, *options, "--oracle", mu)
        assert again.regret == pytest.approx(estimated.regret, rel=1e-12)
        fingerprint = "SELECT oracle_fingerprint FROM run"
        assert again.value(fingerprint) == estimated.value(fingerprint)


@pytest.mark.parametrize("columns", [("action", "reward"), ("context", "action", "reward")])
def test_an_oracle_without_versions_can_be_passed_back(run, scan, tmp_path, columns):
    rows = [{name: row[name] for name in columns} for row in plays("p", dict.fromkeys(MU, 50))]
    log = write_parquet(tmp_path / "log.parquet", rows)
    estimated = run(log, "--estimate-oracle")
    mu = export(estimated, tmp_path / "mu.csv", "--table", "oracle")
    assert scan(log, "--oracle", mu).regret == pytest.approx(estimated.regret)


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        *((text, f"'{text}") for text in ("=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "-1+1")),
        *((text, f'"\'{text}"') for text in ("\t=1", "\r=1", "\n=1")),
        *((text, f'"{text}"') for text in ("a\t=1", "a\r=1", "a;=1")),
        *((value, str(value)) for value in ("-1", "007", -0.5)),
    ],
)
def test_no_cell_is_a_formula(value, cell):
    stream = io.StringIO(newline="")
    write_csv(["=name"], [[value]], stream)
    assert stream.getvalue() == f"'=name\n{cell}\n"


def test_the_pdf_has_the_answers_their_basis_and_the_flags(demo, tmp_path):
    text = pdf_text(demo, tmp_path / "report.pdf")
    assert "‘thompson’ is best, and ‘loyalty_pilot’ worst." in text
    assert "by your table of expected rewards. Rewards lie in [0, 1]" in text
    assert "loyalty_pilot 84,000" in text
    assert "mismatched, order reversed" in text


def test_labels_stay_text_in_pdf_and_csv(hostile, tmp_path):
    policies = {row["policy"] for row in read_csv(export(hostile, tmp_path / "regret.csv"))}
    assert {"'=cmd", "推荐位置", "_leading"} < policies
    text = pdf_text(hostile, tmp_path / "report.pdf")
    assert "$x$ #panic() *b*" in text
    assert "</script><script>alert(1)</script>" in text


def test_the_pdf_of_one_round_with_an_estimated_mu(run, tmp_path):
    log = write_parquet(tmp_path / "log.parquet", {"action": ["x"], "reward": [1.0]})
    text = pdf_text(run(log, "--estimate-oracle"), tmp_path / "report.pdf")
    assert "Regret is not distinguishable from noise." in text
    assert "max_empirical_mean" in text
