"""μ tables, mixes and targets as people save them."""

from datetime import UTC, date, datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from pytest import approx

from tests.input.samples import CSV, MU_CSV, REGRET, ROUNDS, assert_refused, write
from tests.support import MU, day, job, write_mu, write_parquet

WIDE = "context,a1,a2\nA,0.8,0.2\nB,0.3,0.9\nC,0.6,0.6\n"
WIDE_ROWS = [["context", "a1", "a2"], ["A", 0.8, 0.2], ["B", 0.3, 0.9], ["C", 0.6, 0.6]]
LONG_ROWS = [["context", "action", "mu"], *([*pair, mu] for pair, mu in MU.items())]


@pytest.fixture
def log(tmp_path):
    return write(tmp_path / "log.csv", CSV)


def write_workbook(path, *sheets, finish=lambda sheet: None):
    path.parent.mkdir(parents=True, exist_ok=True)
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        finish(sheet)
    return path


def versions(done):
    """Each version of the μ table as it was used, by its start."""
    found = {}
    for row in done.rows("FROM oracle"):
        found.setdefault(row["valid_from"], {})[row["context"], row["action"]] = row["mu"]
    return found


def test_every_form_gives_the_same_table(scan, log, tmp_path):
    frame = pd.Series(MU, name="mu").rename_axis(["context", "action"])
    texts = [
        MU_CSV,
        WIDE,
        "\ufeff" + MU_CSV.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        WIDE.replace(",", ";").replace(".", ","),
        WIDE.replace(",", "\t").replace(".", ","),
        "Model of March, by context, action\n\n" + MU_CSV.replace("\n", "\n,,\n\n"),
        MU_CSV.replace("context,action,mu", " Context , ACTION,Μ ").replace(",", ", "),
        WIDE.replace("a1,a2", "A1 , A2").replace("\n", ",,\n"),
        WIDE.replace("0.", "")
        .replace(",8,2", ",80%,20%")
        .replace(",3,9", ",30 %,9e-1")
        .replace(",6", ",.6"),
        MU_CSV.replace("\n", ",0.99\n").replace("mu,0.99", 'mu,"upper\nbound"'),
        MU_CSV + "A,a1,0.80\n",
        frame.reset_index().to_csv(),
        frame.unstack().reset_index().to_csv(),
    ]
    writers = [lambda folder, text=text: write(folder / "mu.csv", text) for text in texts] + [
        lambda folder: write_workbook(folder / "mu.xlsx", LONG_ROWS),
        lambda folder: write_workbook(
            folder / "mu.xlsx", [["Notes"]], [["Model"], [], *([None, *row] for row in WIDE_ROWS)]
        ),
        lambda folder: frame.to_excel(folder / "mu.xlsx"),  # it merges the cells of a context
        lambda folder: write_workbook(
            folder / "mu.xlsx",
            WIDE_ROWS,
            finish=lambda sheet: (
                sheet.merge_range("B4:C4", 0.6),
                sheet.write_formula("C2", "=1-B2", value=0.2),
            ),
        ),
        lambda folder: frame.astype("float32").to_frame().to_parquet(folder / "mu.parquet"),
        lambda folder: frame.unstack().to_parquet(folder / "mu.parquet"),
        lambda folder: frame.reset_index().to_parquet(folder, partition_cols=["context"]),
    ]
    starts = [day(-number) for number in range(len(writers))]
    for start, writer in zip(starts, writers, strict=True):
        folder = tmp_path / f"mu/valid_from={start.date()}"
        folder.mkdir(parents=True)
        writer(folder)
    write(tmp_path / "mu/_SUCCESS", "")
    done = scan(log, "--oracle", tmp_path / "mu")
    assert versions(done) == dict.fromkeys(starts, MU)
    assert done.regret == approx({"all": REGRET})


def test_labels_and_blanks_in_a_wide_table(scan, tmp_path):
    rows = [["context", "007", 7, "NA"], ["007", 0.1, 0.3, None], ["NA", None, 0.5, 0.9]]
    rows.append([date(2026, 1, 2), 0.2, 0.2, 1])
    write_workbook(tmp_path / "mu/valid_from=1/mu.xlsx", rows)
    text = "context,007,7,NA\n007,0.1,0.3,\nNA, ,0.5,0.9\n2026-01-02,0.2,0.2,1\n"
    write(tmp_path / "mu/valid_from=2/mu.csv", text)
    log = write(tmp_path / "log.csv", "t,context,action,reward\n1,007,007,0\n2,NA,7,1\n")
    done = scan(log, "--oracle", tmp_path / "mu")
    expected = {("007", "007"): 0.1, ("007", "7"): 0.3, ("NA", "7"): 0.5, ("NA", "NA"): 0.9}
    expected |= {("2026-01-02", "007"): 0.2, ("2026-01-02", "7"): 0.2, ("2026-01-02", "NA"): 1}
    assert versions(done) == {1: expected, 2: expected}
    assert done.regret == approx({"all": 0.2 + 0.4})


def test_valid_from_as_people_write_it(scan, log, tmp_path):
    forms = [
        *("2026-02", "2026-02-02", "2026/2/3", "04.02.2026", "5 Feb 2026", "February 6, 2026"),
        *("20260207", "2026-02-08 00:00", "2026-02-08T15:00:00Z", "10-Feb-2026"),
    ]
    rows = [f'{line},"{start}"' for start in forms for line in WIDE.splitlines()[1:]]
    write(tmp_path / "mu/text.csv", "\n".join(["context,a1,a2,Valid From", *rows]))
    dated = [[*WIDE_ROWS[0], "valid_from"], *([*row, date(2026, 2, 11)] for row in WIDE_ROWS[1:])]
    write_workbook(tmp_path / "mu/dates.xlsx", dated)
    table = pq.read_table(write_mu(tmp_path / "plain.parquet"))
    stored = [date(2026, 2, 12), datetime(2026, 2, 13)]
    stored += [datetime(2026, 2, number, 15, tzinfo=UTC) for number in (13, 14)]
    for number, start in enumerate(stored):
        version = table.append_column("valid_from", pa.array([start] * 6))
        path = tmp_path / f"mu/{number}.parquet"
        pq.write_table(version, path, use_deprecated_int96_timestamps=number == 3)
    done = scan(log, "--oracle", tmp_path / "mu", "--timezone", "Asia/Tokyo")
    # The first 15 midnights of February in Tokyo, which is 9 hours ahead.
    assert versions(done) == {day(number - 29, -9): MU for number in range(15)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            WIDE.replace("\n", ",01/02/2026\n").replace("a2,01/02/2026", "a2,valid_from"),
            "01/02/2026",
        ),
        (WIDE.replace("\n", ",01.02.26\n").replace("a2,01.02.26", "a2,valid_from"), "01.02.26"),
        (WIDE.replace("0.2", "n/a"), "'n/a'"),
        (WIDE.replace("0.2", "NaN"), "'NaN'"),
        (MU_CSV.replace("0.2", ""), "unreadable μ"),
        (MU_CSV.replace("A,a2", ",a2"), "no context or no action"),
    ],
)
def test_entries_that_cannot_be_read_block_the_run(run, log, tmp_path, text, message):
    check = run(log, "--oracle", write(tmp_path / "mu.csv", text)).check("oracle_table")
    assert check["status"] == "failed"
    assert message in check["message"]


def with_column(heading):
    return WIDE.replace("\n", ",0.95\n").replace("a2,0.95", f"a2,{heading}")


UNREADABLE = {
    **{
        name: (with_column(name), f"{name!r} does not look")
        for name in ("Total", "mu_star", "traffic share")
    },
    "unheaded": (WIDE.replace("a1", ""), "column 2 has values but no heading"),
    "past the end": (WIDE.replace("0.9", "0,9"), "row 3 has a value, '9', past the last heading"),
    "twins": (WIDE.replace("a2", "a1"), "2 columns that could be 'a1'"),
    "open quote": (MU_CSV.replace("C,a1", '"C,a1'), "line 6 has a quote"),
    "thousands": (MU_CSV.replace(",", ";").replace("0.", "1.00"), "or a thousands separator"),
    "no mu": (MU_CSV.replace("mu", "mean"), "has no column 'mu'"),
    "no action": (MU_CSV.replace("action", "arm"), "has no column 'action'"),
    "no context": ("action,mu\na1,0.5\na2,0.6\n", "has no column 'context'"),
    "empty": ("", "is empty"),
    "blank": ("\n\n", "has no column 'context'"),
    "latin": (MU_CSV.replace("C", "é").encode("latin-1"), "not UTF-8"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_tables_that_are_refused(run, log, tmp_path, name):
    text, message = UNREADABLE[name]
    oracle = write(tmp_path / "mu.csv", text)
    assert_refused(run(log, "--oracle", oracle), oracle, message)


def test_workbooks_that_are_refused(run, log, tmp_path):
    path = tmp_path / "mu.xlsx"
    assert_refused(run(log, "--oracle", write_workbook(path, LONG_ROWS, LONG_ROWS)), "on each of")
    assert_refused(run(log, "--oracle", write_workbook(path, [])), "no table")
    whole = write_workbook(path, LONG_ROWS).read_bytes()
    for damaged in (whole[:-99], whole[:99] + bytes(2000) + whole[2099:], MU_CSV):
        assert_refused(run(log, "--oracle", write(path, damaged)), "as a workbook")
    pd.DataFrame([*WIDE_ROWS[1:], ["D", 0.5, "=1-B5"]], columns=WIDE_ROWS[0]).to_excel(
        path, index=False, engine="openpyxl"
    )
    assert_refused(run(log, "--oracle", path), "the formula in C5 has no stored result")


def test_labels_of_both_sides_show_when_nothing_joins(run, log, tmp_path):
    oracle = write(tmp_path / "mu.csv", MU_CSV.replace(",a1", ",arm1").replace(",a2", ",arm2"))
    message = run(log, "--oracle", oracle).check("oracle_coverage")["message"]
    assert "'a1'" in message
    assert "'arm1'" in message


@pytest.mark.parametrize("text", ["action,mu\na1,0.5\na2,0.7\n", "Arms\na1,a2\n0.5,0.7\n"])
def test_a_plain_bandit_has_no_context_on_either_side(run, scan, tmp_path, text):
    log = write_parquet(tmp_path / "log.parquet", pa.table(ROUNDS).drop_columns("context"))
    done = scan(log, "--oracle", write(tmp_path / "mu.csv", text))
    assert done.regret == approx({"all": 5 * 0.2})
    assert_refused(run(log), "The log has no column 'context'")


def test_a_table_has_every_context_column_or_the_finished_label(run, scan, tmp_path):
    log = write(tmp_path / "log.csv", "context,device,action,reward\nA,7,a2,1\n")
    options = [log, "--context", "context", "--context", "device"]
    assert_refused(run(*options), "has no column 'device'")
    oracle = write(tmp_path / "mu.csv", 'context;a1;a2\n["A","7"];0,8;0,2\n')
    assert scan(*options, "--oracle", oracle).regret == approx({"all": 0.6})


def test_mixes(scan, log, tmp_path):
    mixes = {
        "counts": write(
            tmp_path / "1.csv", "\ufeffTraffic\n Context ;WEIGHT\nA;1,5\n\nB;4,5\nC;0\n"
        ),
        "shares": write(tmp_path / "2.csv", "weight,context\n25%,A\n75%,B\n"),
        "book": write_workbook(tmp_path / "3.xlsx", [["context", "weight"], ["A", 1], ["B", 3]]),
        "table": write_parquet(tmp_path / "4.parquet", {"context": ["A", "B"], "weight": [1, 3]}),
    }
    done = scan(log, *(word for name, path in mixes.items() for word in ("--mix", name, path)))
    found = done.pairs("SELECT mix, avg_regret FROM regret_by_mix")
    # B has weight 3/4, and a mean gap of 0.3.
    assert {name: found[name] for name in mixes} == approx(dict.fromkeys(mixes, 0.225))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("A,1\nB,-1", "row 3: the weight '-1'"),
        ('A,1\nB,"1,250"', "row 3: the weight '1,250'"),
        ("A,1\nA,2", "row 3: this is a second weight"),
        ("A,1\n,2", "row 3: the context is blank"),
        ("A,0", "no weight above zero"),
    ],
)
def test_mixes_that_are_refused(run, log, tmp_path, rows, message):
    mix = write(tmp_path / "mix.csv", f"context,weight\n{rows}\n")
    assert_refused(run(log, "--mix", "m", mix), message)


@pytest.mark.parametrize(
    "text",
    [
        "Target\nPage;Action;Probability\n7.0; a1;0,25\n7;a2;0,75\n007;a2;1\n",
        "page,A1,A2\n7,25%,75%\n007,,1\n",
    ],
)
def test_a_target_is_labelled_like_the_log(tmp_path, text):
    rounds = "page,action,reward,propensity\n7,a1,1,0.5\n7,a2,1,0.25\n007,a1,1,0.5\n007,a2,1,0.2\n"
    log, target = write(tmp_path / "log.csv", rounds), write(tmp_path / "target.csv", text)
    # An estimate is kept inside the bounds.
    options = ("--context", "page", "--target", target, "--reward-bounds", "0", "10")
    (policy,) = job("evaluate", log, *options).result["policies"]
    assert policy["estimates"]["ips"]["value"] == approx((0.5 + 3 + 0 + 5) / 4)
