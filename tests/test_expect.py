"""`--expect`: a team's own suite, on the log's rows or on a published table."""

import json

import numpy as np
import polars as pl
import pytest
from pytest import approx

import regretlab
from regretlab.gate import team_suites
from regretlab.gate.rules import each_between, each_in, rule
from tests.support import job, regret_of, simulate, write_mu, write_parquet

LOG = simulate(days=3, rounds=400)
LOG |= {"price": np.arange(1200) / 4, "country": np.where(np.arange(1200) % 100, "DE", "??")}


def suite(folder, name, *expectations):
    path = folder / f"{name}.json"
    path.write_text(json.dumps({"name": name, "expectations": expectations}))
    return path


def results(run, name):
    return json.loads((run.folder / "validations.json").read_text())[name]["results"]


@pytest.mark.parametrize("form", ["parquet", "csv", "ndjson"])
def test_a_suite_sees_each_row_that_the_filters_keep(gate, tmp_path, monkeypatch, form):
    monkeypatch.setattr(team_suites, "CHUNK_ROWS", 100)
    (tmp_path / "logs").mkdir()
    for number, part in enumerate(pl.DataFrame(LOG).iter_slices(400)):
        getattr(part, f"write_{form}")(tmp_path / "logs" / f"{number}.{form}")
    suite(
        tmp_path,
        "rows",
        each_in("country", ["DE"]) | {"severity": "warning"},
        rule("column_max_to_be_between", column="gross", max_value=1000),
        rule("column_min_to_be_between", column="timestamp", min_value="2026-03-03T00:00:00"),
        rule("table_columns_to_match_set", column_set=[*LOG, "gross"]),
    )
    (tmp_path / "job.toml").write_text(
        'where = "price < 250"\nsince = 2026-03-03\n'
        '[derive]\ngross = "2 * price"\n[expect]\nlogs = "rows.json"'
    )
    result = gate(tmp_path / "logs", "--config", tmp_path / "job.toml", "--out", tmp_path / "out")
    check = result.check("expect:logs:rows")
    assert (result.exit_code, check["status"], check["failed_rounds"]) == (0, "warned", 6)
    assert "not met in 6 of 600 rows, such as '??'" in result.stderr  # rows 400 to 999
    found = results(result, "expect:logs:rows")
    assert [one["success"] for one in found] == [False, True, True, True]
    assert found[1]["result"]["observed_value"] == 2 * 999 / 4


def test_regret_past_a_teams_limit_blocks_the_run_the_check_and_the_api(run, tmp_path):
    log = write_parquet(tmp_path / "log.parquet", LOG)
    averages = [total / sum(LOG["policy"] == name) for name, total in regret_of(LOG).items()]
    loose = suite(tmp_path, "loose", each_between("avg_regret", high=max(averages) + 1e-6))
    tight = suite(tmp_path, "tight", each_between("avg_regret", high=max(averages) - 1e-6))
    seen = suite(
        tmp_path,
        "seen",
        rule(
            "column_distinct_values_to_contain_set",
            column="name",
            value_set=["expect:regret_by_policy:loose"],
        ),
    )
    rows = suite(tmp_path, "rows", each_in("country", ["DE"]) | {"severity": "warning"})
    suites = "--expect", "checks", seen, "--expect", "regret_by_policy", loose
    passed = run(log, *suites, "--expect", "logs", rows)
    assert passed.value("SELECT status FROM checks WHERE name = 'expect:logs:rows'") == "warned"
    assert (
        passed.value("SELECT count(*) FROM checks WHERE name ^@ 'expect' AND status = 'passed'")
        == 2
    )

    blocked = run(log, "--expect", "regret_by_policy", tight)
    assert (blocked.exit_code, (tmp_path / "out" / "latest").resolve()) == (3, passed.folder)
    (failure,) = results(blocked, "expect:regret_by_policy:tight")
    assert failure["result"]["partial_unexpected_list"] == approx([max(averages)])
    assert "not met in 1 of 2 rows" in (blocked.folder / "gate.html").read_text()

    with pytest.raises(regretlab.GateBlockedError, match="not met in 1 of 2 rows"):
        regretlab.check(
            log, oracle=write_mu(tmp_path / "mu.parquet"), expect={"regret_by_policy": tight}
        )


def test_bad_rows_reach_a_suite_on_the_logs_but_none_on_results(run, tmp_path):
    rows = pl.DataFrame(LOG).with_columns(
        user=pl.struct(age=pl.col("price")), reward=pl.col("reward") * 7
    )
    rows.write_parquet(tmp_path / "log.parquet")
    ours = suite(
        tmp_path, "ours", each_between("reward", high=1), each_between("user.age", high=100)
    )
    result = run(tmp_path / "log.parquet", "--expect", "logs", ours, "--expect", "rounds", ours)
    counts = [one["result"]["unexpected_count"] for one in results(result, "expect:logs:ours")]
    assert counts == [LOG["reward"].sum(), 799]
    assert result.check("expect:rounds:ours")["status"] == "skipped"


@pytest.mark.parametrize(
    ("table", "text", "cause"),
    [
        ("regret_by_polcy", None, "Did you mean 'regret_by_policy'?"),
        ("logs", "name: yaml", "is not JSON"),
        ("logs", "{}", "lists no `expectations`"),
        ("rounds", None, "a run with these settings lacks"),
    ],
)
def test_a_slip_is_refused_with_its_cause(tmp_path, table, text, cause):
    path = suite(tmp_path, "ours", each_between("reward", high=1))
    if text:
        path.write_text(text)
    log = write_parquet(tmp_path / "log.parquet", LOG)
    result = job("check", log, "--estimate-oracle", "--rounds", "none", "--expect", table, path)
    assert result.exit_code == 2
    assert cause in result.stderr
