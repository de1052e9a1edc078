import csv
import json
import subprocess
import sys

import pytest
from pytest import approx

from tests.support import cli

EXPECTED = ("calc", "expected", "--means", "0.60,0.55,0.48", "--pulls", "50,35,15")
EMPIRICAL = ("calc", "empirical", "--rewards", "0.40,0.55,0.70,0.60,0.50")


def calc(*arguments):
    return json.loads(cli(*arguments, "--json").stdout)


def test_expected_regret_and_hoeffding_bounds():
    result = calc(*EXPECTED)
    assert (result["mode"], result["rounds"]) == ("expected", 100)
    assert (result["regret"], result["avg_regret"]) == approx((35 * 0.05 + 15 * 0.12, 0.0355))
    # mean + √(ln 40 / 2n)
    assert [arm["ucb"] for arm in result["arms"]] == approx([0.7921, 0.7796, 0.8307], abs=5e-5)
    assert not result["ucb_qualitative"]


def test_confidence_and_digits():
    result = calc(*EXPECTED, "--confidence", 0.99, "--digits", 2)
    assert result["arms"][0] == {"mean": 0.6, "pulls": 50, "ucb": 0.83}  # 0.6 + √(ln 200 / 100)
    assert "0.04\n" in cli(*EXPECTED, "--digits", 2).stdout


def test_empirical_regret():
    result = calc(*EMPIRICAL, "--best-mean", 0.65)
    assert (result["regret"], result["rounds"], result["approximate"]) == (approx(0.5), 5, False)


def test_without_a_best_mean_the_largest_stands_in():
    assert calc(*EMPIRICAL, "--means", "0.5,0.6")["regret"] == approx(5 * 0.6 - 2.75)
    assert "0.2500 (approximate)" in cli(*EMPIRICAL, "--means", "0.5,0.6").stdout


def test_negative_regret_is_shown_and_explained():
    printed = cli(*EMPIRICAL, "--best-mean", 0.5).stdout
    assert "-0.2500" in printed
    assert "these rewards beat μ*" in printed


def test_other_scales_work_and_an_unpulled_arm_has_no_bound():
    result = calc("calc", "expected", "--means", "12,-3,20", "--pulls", "10,2,0")
    assert result["regret"] == 10 * 8 + 2 * 23
    assert result["ucb_qualitative"]
    assert result["arms"][2]["ucb"] is None


@pytest.mark.parametrize("means", ["0.6, 0.5", "0.6 0.5", "0,6; 0,5", "[.6,.5,]"])
def test_lists_as_people_type_them(means):
    assert calc("calc", "expected", "--means", means, "--pulls", "5,10")["regret"] == approx(1)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (("expected", "--means", "0.6,0.5", "--pulls", "5"), "one of each"),
        (("expected", "--means", "0.6,nan", "--pulls", "5,5"), "'nan'"),
        (("expected", "--means", "0.6,0.5", "--pulls", "1,000"), "without separators"),
        (("expected", "--means", "0.6,0.5", "--pulls", "5,-1"), "'-1'"),
        (("expected", "--means", "0.6,0.5", "--pulls", "0,0"), "No arm was pulled"),
        (("expected", "--means", "0.6", "--pulls", "5", "--confidence", "95"), "such as 0.95"),
        (("expected", "--means", "0.6", "--pulls", "5", "--to", "out.xlsx"), ".csv or .pdf"),
        (("empirical", "--rewards", "0.4"), "--best-mean"),
        (("empirical", "--rewards", "", "--best-mean", "1"), "not a finite number"),
        (("empirical", "--rewards", "0,4 0,7", "--best-mean", "1"), "use points"),
    ],
)
def test_bad_input_is_named(arguments, named):
    finished = cli("calc", *arguments)
    assert finished.exit_code == 2
    assert named in finished.stderr


def test_csv_holds_the_mode_the_inputs_and_the_result(tmp_path):
    cli(*EMPIRICAL, "--best-mean", 0.5, "--to", tmp_path / "out.csv")
    rows = list(csv.reader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines()))
    for row in (["mode", "", "empirical"], ["regret", "", "-0.2500"], ["reward", "3", "0.7"]):
        assert row in rows


def test_pdf_holds_the_mode_the_inputs_and_the_result(tmp_path):
    pytest.importorskip("typst")
    from pypdf import PdfReader

    cli(*EXPECTED, "--to", tmp_path / "out.pdf")
    text = PdfReader(tmp_path / "out.pdf").pages[0].extract_text()
    for part in ("expected", "3.5500", "0.48", "0.8307"):
        assert part in text


@pytest.mark.parametrize(
    "program",
    [
        "import regretlab",
        f"from regretlab.cli import main; main({list(EXPECTED)}, standalone_mode=False)",
    ],
)
def test_starting_loads_no_heavy_library(program):
    listing = f"{program}\nimport sys; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", listing], capture_output=True, text=True, check=True
    )
    heavy = {"duckdb", "great_expectations", "numpy", "pandas", "polars", "pyarrow", "pydantic"}
    assert "regretlab" in loaded.stdout.split()
    assert not heavy & set(loaded.stdout.split())
