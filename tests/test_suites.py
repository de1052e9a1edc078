"""Great Expectations itself: the built-in rules, teams' suites on long tables, and the helper."""

import json
import subprocess
import sys
from datetime import timedelta

import numpy as np
import polars as pl
import psutil
import pyarrow as pa
import pytest
from pytest import approx

from regretlab.errors import InputError
from regretlab.gate import rules, team_suites
from regretlab.gate.findings import Expectation, Finding, judge
from regretlab.gate.rules import rule
from tests.support import MONDAY

ROWS = 1000
NUMBERS = np.arange(ROWS)
TABLE = pa.table(
    {
        "n": NUMBERS,
        "x": NUMBERS / 10,
        "big id": [None if n % 400 == 7 else 2**60 + int(n) for n in NUMBERS],
        "twice": NUMBERS % 500,
        "kind": np.where(NUMBERS < 990, "usual", "rare"),
        "json": NUMBERS.astype(str),
        "at": [MONDAY + timedelta(hours=int(n)) for n in NUMBERS],
    }
)


@pytest.fixture
def validate(tmp_path, monkeypatch):
    def validate(*expectations, chunk_rows=300, table=TABLE, **suite):
        monkeypatch.setattr(team_suites, "CHUNK_ROWS", chunk_rows)
        path = tmp_path / "team.json"
        path.write_text(json.dumps({"expectations": expectations, **suite}))
        (loaded,) = team_suites.load_suites([("logs", str(path))])
        batches = table.select(loaded.columns_among(table.column_names)).to_batches(100)
        decision = team_suites.run_suite(loaded, table.schema, batches)
        return decision.checks[0], decision.validations["expect:logs:team"]["results"]

    return validate


def test_the_rules_result_alone_decides_a_check():
    frame = pl.DataFrame({"a": [1.0, 2.0, None, 9.0], "b": [1, 1, 1, 10], "c": list("xxyz")})
    pair = {"column_A": "a", "column_B": "b", "or_equal": True}
    pair["ignore_row_if"] = "either_value_is_missing"
    cases = {
        "between": (rules.each_between("a", 0, 2), 1),
        "within": (rules.each_between("a", high=9), 0),
        "in": (rules.each_in("c", "x"), 2),
        "at_least": (rules.rule("column_pair_values_a_to_be_greater_than_b", **pair), 1),
        "null": (rules.rule("column_values_to_not_be_null", column="a"), 1),
        "sum": (rules.sum_between("b", high=0), 13),
        "rows": (rules.row_count(low=4), 0),
    }
    decision = judge(
        [
            Finding(name, "fine", [Expectation("it", frame, stated, name != "in", "broken")])
            for name, (stated, _) in cases.items()
        ]
    )
    statuses = " ".join(check.status for check in decision.checks)
    assert statuses == "failed passed warned failed failed failed passed"
    assert [one["observed"] for one in decision.expectations] == [n for _, n in cases.values()]
    assert all(
        (one["observed"] <= one["at_most"]) == one["success"] for one in decision.expectations
    )


@pytest.mark.parametrize("frame", [{"other": [1.0]}, {"a": [float("nan")]}])
def test_a_built_in_expectation_that_cannot_judge_is_a_bug(frame):
    stated = Expectation("it", pl.DataFrame(frame), rules.each_between("a", 0, 1), True, "")
    with pytest.raises(RuntimeError):
        judge([Finding("check", "", [stated])])


@pytest.mark.parametrize("chunk_rows", [300, ROWS])
def test_chunks_give_the_verdict_of_the_whole_table(validate, chunk_rows):
    rare = {"row_condition": 'kind == "rare"', "condition_parser": "pandas"}
    usual = {"column": "kind", "value_set": ["usual"]}
    cases = [
        # All ten rare rows are in the last chunk, where they are 5%.
        (rule("column_values_to_be_in_set", **usual, mostly=0.99), True, 10),
        (rule("column_values_to_be_in_set", **usual, mostly=0.991), False, 10),
        (rule("column_values_to_not_be_null", column="big id", mostly=0.997), True, 3),
        (rule("column_values_to_be_between", column="n", max_value=994, **rare), False, 5),
        (rule("column_pair_values_to_be_equal", column_A="n", column_B="twice"), False, 500),
        (rule("column_values_to_be_of_type", column="big id", type_="int64"), True, "int64"),
        (rule("column_min_to_be_between", column="n", min_value=990, **rare), True, 990),
        (rule("column_max_to_be_between", column="n", max_value=999, strict_max=True), False, 999),
        (
            rule("column_min_to_be_between", column="at", min_value="2026-03-03T00:00:00"),
            False,
            "2026-03-02T00:00:00",
        ),
        (rule("column_sum_to_be_between", column="n", min_value=499_500), True, 999 * 1000 / 2),
        (rule("column_mean_to_be_between", column="x", max_value=50), True, 49.95),
        (
            rule("column_stdev_to_be_between", column="n", max_value=9),
            False,
            (1000 * 1001 / 12) ** 0.5,
        ),
        (rule("column_unique_value_count_to_be_between", column="kind", max_value=1), False, 2),
        (
            rule(
                "column_proportion_of_non_null_values_to_be_between", column="big id", min_value=1
            ),
            False,
            0.997,
        ),
        (rule("table_row_count_to_equal", value=ROWS), True, ROWS),
        (rule("table_column_count_to_equal", value=7), True, 7),
    ]
    check, results = validate(*(case[0] for case in cases), chunk_rows=chunk_rows)
    for (stated, success, value), result in zip(cases, results, strict=True):
        found = result["result"].get("observed_value", result["result"].get("unexpected_count"))
        assert (result["success"], found) == (success, approx(value)), stated
    assert (check.status, check.failed_rounds) == ("failed", 500)
    assert "not met in 10 of 1,000 rows, such as 'rare'" in check.message
    assert "sample" not in check.message


def test_every_other_standard_expectation_runs_on_chunks_as_on_the_whole(validate):
    n, kind, both = {"column": "n"}, {"column": "kind"}, {"column_list": ["n", "twice"]}
    pair, most = {"column_A": "n", "column_B": "twice"}, {"max_value": 4}
    cases = {
        "column_distinct_values_to_be_in_set": (kind | {"value_set": ["usual"]}, False),
        "column_distinct_values_to_contain_set": (kind | {"value_set": ["rare"]}, True),
        "column_distinct_values_to_equal_set": (kind | {"value_set": ["rare", "usual"]}, True),
        "column_most_common_value_to_be_in_set": (kind | {"value_set": ["usual"]}, True),
        "column_pair_values_a_to_be_greater_than_b": (pair | {"mostly": 0.5}, True),
        "column_pair_values_to_be_in_set": (pair | {"value_pairs_set": [[0, 0]]}, False),
        "column_proportion_of_unique_values_to_be_between": (n | {"min_value": 1}, True),
        "column_quantile_values_to_be_between": (
            n | {"quantile_ranges": {"quantiles": [0.5], "value_ranges": [[400, 600]]}},
            True,
        ),
        "column_to_exist": ({"column": "at"}, True),
        "column_type_to_be": (n | {"type_": "float64"}, False),
        "column_value_lengths_to_be_between": (kind | most, False),
        "column_value_lengths_to_equal": (kind | {"value": 5, "mostly": 0.99}, True),
        "column_value_z_scores_to_be_less_than": (n | {"threshold": 2, "double_sided": True}, True),
        "column_values_to_be_dateutil_parseable": (kind, False),
        "column_values_to_be_decreasing": (n, False),
        "column_values_to_be_in_type_list": (kind | {"type_list": ["str"]}, True),
        "column_values_to_be_json_parseable": (kind, False),
        "column_values_to_be_null": ({"column": "big id", "mostly": 0.003}, True),
        "column_values_to_match_json_schema": (
            {"column": "json", "json_schema": {"maximum": 998}},
            False,
        ),
        "column_values_to_match_regex": (kind | {"regex": "^u"}, False),
        "column_values_to_match_regex_list": (kind | {"regex_list": ["^u", "^r"]}, True),
        "column_values_to_match_strftime_format": (kind | {"strftime_format": "%Y"}, False),
        "column_values_to_not_be_in_set": (kind | {"value_set": ["rare"]}, False),
        "column_values_to_not_be_outliers": (n, True),
        "column_values_to_not_match_regex": (kind | {"regex": "z"}, True),
        "column_values_to_not_match_regex_list": (kind | {"regex_list": ["^r"]}, False),
        "compound_columns_to_be_unique": (both, True),
        "multicolumn_sum_to_equal": (both | {"sum_total": 0}, False),
        "multicolumn_values_to_be_equal": (both | {"mostly": 0.5}, True),
        "select_column_values_to_be_unique_within_record": (both | {"mostly": 0.501}, False),
        "table_column_count_to_be_between": (most, False),
        "table_columns_to_match_ordered_list": ({"column_list": TABLE.column_names}, True),
    }
    for chunk_rows in (400, ROWS):
        stated = (rule(name, **kwargs) for name, (kwargs, _) in cases.items())
        check, results = validate(*stated, chunk_rows=chunk_rows)
        assert {name: result["success"] for name, result in zip(cases, results, strict=True)} == {
            name: success for name, (_, success) in cases.items()
        }
        assert "could not run" not in check.message


@pytest.mark.parametrize("chunk_rows", [300, ROWS])
def test_what_needs_the_whole_column_is_exact(validate, chunk_rows):
    twice, gaps = {"column": "twice"}, {"column": "gaps"}
    late = {"row_condition": "n >= 400", "condition_parser": "pandas"}
    other = {"row_condition": "gaps != 0", "condition_parser": "pandas"}
    pair = {"column_A": "gaps", "column_B": "twice", "ignore_row_if": "neither"}
    cases = [
        (rule("column_median_to_be_between", column="n", min_value=499.5), True, 499.5),
        (
            rule("column_unique_value_count_to_be_between", column="json", max_value=999),
            False,
            1000,
        ),
        (rule("column_unique_value_count_to_be_between", **gaps, max_value=500), True, 500),
        (
            rule("column_proportion_of_unique_values_to_be_between", **twice, max_value=0.5),
            True,
            0.5,
        ),
        (rule("column_values_to_be_unique", column="big id"), True, 0),
        # Of 400 to 999, the first and the last hundred repeat each other.
        (rule("column_values_to_be_unique", **twice, **late, mostly=0.66), True, 200),
        (rule("compound_columns_to_be_unique", column_list=["gaps", "kind"]), False, 1000 - 22),
        (rule("column_values_to_be_increasing", **twice, mostly=0.999), True, 1),
        (rule("column_values_to_be_decreasing", **gaps, mostly=0.01), False, 998 - 2),
        # The two nulls are unequal to anything.
        (rule("column_pair_values_to_be_equal", **pair), False, 2),
        (rule("multicolumn_sum_to_equal", column_list=["gaps", "n"], sum_total=0), False, 999),
        (rule("column_values_to_not_be_null", **gaps, **other), False, 2),
        (rule("column_values_to_not_be_null", column="big id", **other), False, 3),
        (rule("table_row_count_to_equal", value=998, **other), True, 998),
    ]
    # 7 and 8 are null once, so 507 and 508 have no twin. Nor have the ten rare rows, or theirs.
    table = TABLE.append_column("gaps", pa.array(NUMBERS % 500, mask=np.isin(NUMBERS, [7, 8])))
    _, results = validate(*(case[0] for case in cases), chunk_rows=chunk_rows, table=table)
    for (stated, success, value), result in zip(cases, results, strict=True):
        found = result["result"].get("observed_value", result["result"].get("unexpected_count"))
        assert (result["success"], found) == (success, approx(value)), stated


def test_an_expectation_that_met_no_value_says_so(validate):
    ranged = rule("column_values_to_be_between", column="n", max_value=-1)
    check, _ = validate(ranged, table=TABLE.slice(0, 0))
    assert (check.status, check.message.startswith("Tested nothing")) == ("skipped", True)
    ranged["kwargs"] |= {"row_condition": "n < 0", "condition_parser": "pandas"}
    check, _ = validate(ranged, rule("table_row_count_to_equal", value=ROWS))
    assert (check.status, check.message.startswith("Met: 1 of 2")) == ("passed", True)
    assert "tested nothing" in check.message


@pytest.mark.parametrize("chunk_rows", [300, ROWS])
def test_an_expectation_that_cannot_run_never_passes(validate, chunk_rows):
    check, results = validate(
        rule("column_values_to_not_be_null", column="gone"),
        rule("column_mean_to_be_between", column="gone", max_value=1),
        rule("column_values_to_be_unique", column="gone"),
        rule("column_mean_to_be_between", column="kind", max_value=1),
        chunk_rows=chunk_rows,
    )
    assert not any(result["success"] for result in results)
    assert check.message.count("a column that is not there. The table has 'n'") == 3
    assert "could not run" in check.message


def test_parameters_and_a_table_with_no_rows(validate):
    stated = rule("table_row_count_to_be_between", min_value={"$PARAMETER": "least"})
    check, _ = validate(stated, table=TABLE.slice(0, 0), suite_parameters={"least": 1})
    assert check.status == "failed"
    assert "min_value=1): found 0." in check.message


@pytest.mark.parametrize(
    ("stated", "cause"),
    [
        (rule("column_values_to_be_nice", column="n"), "no standard expectation"),
        (rule("column_values_to_be_between", column="n", maximum=1), "maximum"),
        (rule("column_values_to_match_like_pattern", column="n", like_pattern="a%"), "only on SQL"),
        (rule("table_row_count_to_equal", value={"$PARAMETER": "rows"}), "suite_parameters"),
        ({"expectation_type": "expect_column_to_exist"}, "1.0 or later"),
    ],
)
def test_a_suite_that_cannot_run_is_refused(validate, stated, cause):
    with pytest.raises(InputError, match=cause):
        validate(stated)


def test_the_helper_takes_any_import_path_and_dies_with_a_killed_job(tmp_path):
    (tmp_path / "great_expectations.py").write_text("raise SystemExit('shadowed')")
    (tmp_path / "job.py").write_text(
        "import pathlib, sys\n"
        "sys.path.insert(0, 'elsewhere'); sys.path.append(pathlib.Path('lib'))\n"
        "import pyarrow as pa\n"
        "from regretlab.gate import rules, validator\n"
        "endless = rules.rule('column_values_to_match_regex', column='a', regex=r'(?=a)(a+)+$')\n"
        "problems = validator.ask('find_problems', stream=[endless])\n"
        "print(validator.start().pid, problems, flush=True)\n"
        "table = pa.table({'a': ['a' * 99 + 'b']})\n"
        "validator.ask('validate_frames', stream=[('s', [endless], table)])"
    )
    with subprocess.Popen([sys.executable, "job.py"], cwd=tmp_path, stdout=subprocess.PIPE) as job:
        pid, problems = job.stdout.readline().split()
        helper = psutil.Process(int(pid))
        ready = helper.cpu_times().user
        while helper.cpu_times().user < ready + 0.5:
            psutil.wait_procs([helper], timeout=0.1)
        job.kill()
        assert (problems, job.communicate(timeout=30)[0]) == (b"[None]", b"")
    psutil.wait_procs([helper], timeout=2)
    assert not helper.is_running() or helper.status() == psutil.STATUS_ZOMBIE


def test_the_quick_import_leaves_every_expectation_and_import_as_it_is():
    schemas = (
        "kinds = vars(great_expectations.expectations)\n"
        "print({name: kinds[name].schema() for name in kinds if name.startswith('Expect')})\n"
    )
    usual = f"import sys; sys.modules['pyspark'] = None; import great_expectations\n{schemas}"
    quick = (
        "from regretlab.gate.helper.quick_import import quick_import\n"
        f"with quick_import(): import great_expectations\n{schemas}"
        "import sys; assert None not in sys.modules.values()\n"
        "import scipy.stats.distributions, altair.utils\n"
        "print(scipy.stats.distributions.norm.cdf(0))"
    )
    expected, found = (
        subprocess.check_output([sys.executable, "-c", one]) for one in (usual, quick)
    )
    assert b"ExpectColumnValuesToBeBetween" in expected
    assert found == expected + b"0.5\n"
