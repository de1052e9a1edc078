import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.calibration.case import Case
from benchmarks.calibration.page import refreshed
from benchmarks.calibration.study import CASES, Outcome, name_of, run_case

RUNS = 100  # fewer could not tell a rate of 1% from a target of 2%


@pytest.mark.slow
@pytest.mark.parametrize("case", [case for case in CASES if case.quick], ids=name_of)
def test_quick_cases_meet_their_targets(case):
    outcome = run_case(case, RUNS)
    assert outcome.counted
    assert outcome.met is not False, outcome.row()


def test_case_names_differ_since_they_seed_the_runs():
    assert len({name_of(case) for case in CASES}) == len(CASES)


def test_runs_that_return_none_do_not_count():
    values = iter([1.0, None, 0.0, 1.0, None, 1.0])
    outcome = run_case(Case("Covered", "a | b", lambda rng: next(values), at_least=0.9), 6)
    assert outcome.row() == "| Covered | a \\| b | 75.0% | ≥ 90.0% | 4 | **no** |"


def test_a_target_is_missed_when_no_run_counts():
    assert run_case(Case("Covered", "never", lambda rng: None, at_most=1), 3).met is False


def test_the_page_takes_new_rows_and_keeps_the_others():
    first, last = (Outcome(case, 0.5, 200).row() for case in (CASES[0], CASES[-1]))
    again, retired = Outcome(CASES[0], 0.25, 20).row(), "| Gone | long ago | 1.0% | none | 200 |  |"
    page = refreshed(refreshed("", [last, retired, first]), [again])
    assert [line for line in page.splitlines() if "%" in line and "|" in line] == [again, last]
    assert "Not measured yet" in page


@pytest.mark.slow
def test_the_command_prints_the_same_table_for_any_number_of_jobs():
    command = [sys.executable, "-m", "benchmarks.calibration", "--runs", "8", "--only", "0.1 to"]
    root = Path(__file__).parents[1]
    tables = [
        subprocess.check_output([*command, "--jobs", jobs], cwd=root, encoding="utf-8")
        for jobs in "12"
    ]
    assert tables[0] == tables[1]
    assert "| Change found and dated to the window | 20% fall" in tables[0]
