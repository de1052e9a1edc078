"""CSV, TSV and JSON Lines logs."""

import csv
import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regretlab.checks import Fault
from regretlab.ingest.formats import csv as csv_format
from regretlab.ingest.opened_file import Request
from regretlab.ingest.stores import disk
from tests.input.samples import CSV, ROWS, assert_refused, rounds_by_policy, write

HEADER, *LINES = CSV.splitlines()
JSONL = "".join(json.dumps(row, default=str) + "\n" for row in ROWS)
NOTED = [f"{HEADER},note", *(f"{line},fine" for line in LINES)]


def quoted_after_a_space(line):
    return ", ".join(f'"{cell}"' for cell in line.split(","))


def test_every_form_gives_the_same_rounds(scan, tmp_path):
    forms = {
        "plain.csv": CSV,
        "tabs.tsv": CSV.replace(",", "\t"),
        "pipes.csv": CSV.replace(",", "|"),
        "semicolons.csv": CSV.replace(",", ";").replace(";1\n", ";1,0\n"),
        "zipped.csv.gz": gzip.compress(CSV.encode()),
        "members.csv.gz": gzip.compress(CSV[:90].encode()) + gzip.compress(CSV[90:].encode()),
        "zstd.csv.zst": pa.compress(CSV.encode(), "zstd", asbytes=True),
        "windows.CSV": "\ufeff" + CSV.replace("\n", "\r\n"),
        "mac.csv": CSV.replace("\n", "\r"),
        "unended.csv": CSV.rstrip(),
        "title.csv": 'Export of "rounds", March\n\n' + CSV,
        "crlf_title.csv": ("\n\nExport\n\n" + CSV).replace("\n", "\r\n"),
        "gaps.csv": CSV.replace("\n", "\n\n,,,\n"),
        "spaces.csv": CSV.replace("\n", "\n  \n"),
        "capitals.csv": "\n".join([" Timestamp ,CONTEXT, Action,Reward ", *LINES]),
        "spaced.csv": "\n".join(map(quoted_after_a_space, [HEADER, *LINES])),
        "spare.csv": "\n".join([HEADER, *(f"{line}," for line in LINES)]),
        "index.csv": "\n".join([f",{HEADER},x,x", *(f"0,{line},1,2" for line in LINES)]),
        "note.csv": "\n".join(NOTED).replace("fine", '"two\nlines, ""quoted"""'),
        "inches.csv": "\n".join(NOTED).replace("fine", '5" wide'),
        "booleans.csv": CSV.replace(",1\n", ",TRUE\n").replace(",0\n", ",false\n"),
        "lines.jsonl": JSONL,
        "zipped.ndjson.gz": gzip.compress(JSONL.encode()),
        "windows.json": "\ufeff" + JSONL.replace("\n", "\r\n\r\n"),
    }
    for name, content in forms.items():
        write(tmp_path / f"logs/policy={name}/{name}", content)
    for name, content in {"a.csv": "", "b.csv": HEADER, "c.csv": "\n", "d.jsonl": "\n"}.items():
        write(tmp_path / f"logs/policy=empty/{name}", content)
    assert rounds_by_policy(scan(tmp_path / "logs")) == dict.fromkeys(forms, ROWS)


def test_a_damaged_copy_is_made_again(scan, tmp_path):
    write(tmp_path / "logs/policy=csv/log.csv", CSV)
    write(tmp_path / "logs/policy=json/log.jsonl", JSONL)
    scan(tmp_path / "logs")
    copies = [write(path, "junk") for path in (tmp_path / "scanned/cache").glob("text-*")]
    assert len(copies) == 2
    assert rounds_by_policy(scan(tmp_path / "logs")) == {"csv": ROWS, "json": ROWS}


def test_no_type_is_guessed_from_the_first_rows(scan, tmp_path):
    rows = ["context,action,reward", *["7,1,0"] * 60_000, "007,1,0.4", "NA,1.0,1"]
    done = scan(write(tmp_path / "log.csv", "\n".join(rows)), "--estimate-oracle")
    found = done.pairs("SELECT context, action, sum(reward) FROM rounds GROUP BY ALL")
    assert found == {("7", "1"): 0, ("007", "1"): 0.4, ("NA", "1"): 1}


def test_mixed_types_in_json_lines(scan, tmp_path):
    actions = [7, 7.0, "7", "007", 1.5, 2**53, 2**53 + 1, 2**70, True]
    rewards = [1, True, "1", 0.5, False, 0, "0.25", 1e-3, 1]
    lines = (json.dumps({"action": a, "reward": r}) for a, r in zip(actions, rewards, strict=True))
    done = scan(write(tmp_path / "log.jsonl", "\n".join(lines)), "--estimate-oracle")
    assert done.pairs("SELECT action, sum(reward) FROM rounds GROUP BY ALL") == {
        "7": 3,
        "007": 0.5,
        "1.5": 0,
        "true": 1,
        str(2**53): 0,
        str(2**53 + 1): 0.25,
        str(2**70): 0.001,
    }


def test_unreadable_values_are_counted_and_not_dropped(scan, tmp_path):
    rewards = ["", "NA", "NaN", '"1,250"', "$1", "1 0"]
    write(tmp_path / "logs/a.csv", CSV + "".join(f"2026-03-02,A,a1,{one}\n" for one in rewards))
    write(tmp_path / "logs/b.csv", CSV + CSV)  # the header again
    odd = [{}, *(ROWS[0] | {"reward": one} for one in (None, float("nan"), [1], {"a": 1}))]
    write(tmp_path / "logs/c.jsonl", "\n".join(json.dumps(row, default=str) for row in odd))
    done = scan(tmp_path / "logs", "--reward-bounds", 0, 2000)
    assert done.ledger.rejected[Fault.required_values] == 6 + 1 + 5
    assert done.ledger.rows_read == 12 + 13 + 5


def with_note(notes):
    return "\n".join(
        line.replace("fine", notes.get(at, "fine")) for at, line in enumerate(NOTED, 1)
    )


UNREADABLE = {
    "long.csv": (CSV.replace("C,a1,1", "C,a1,0,5"), "line 5 has 5 fields"),
    "short.csv": (CSV.replace("C,a1,1", "a1,1"), "line 5 has 3 fields"),
    "shifted.csv": ("\n".join(NOTED).replace("C,a1,1,fine", "C,a1,0,5,"), "line 5 has 6 fields"),
    "cut.csv": (CSV[:-6], "line 7 has 2 fields"),
    "open.csv": (CSV.replace(",C,", ',"C,'), "line 5 has a quote"),
    "open_last.csv": (with_note({3: '"oops'}), "line 3 has a quote"),
    "closed_later.csv": (with_note({3: '"oops', 5: '"fine"'}), "line 3 has a quote"),
    "twice.csv": (CSV.replace("timestamp", "Action"), "2 columns that could be 'action'"),
    "headless.csv": ("\n".join(LINES), "has no column 'action'"),
    "buried.csv": ("\n" * 40 + CSV, "no header in its first 30 lines"),
    "latin.csv": (CSV.replace("C", "é").encode("latin-1"), "not UTF-8"),
    "late_latin.csv": ((CSV + "2026-03-02,A,a1,1\n" * 9999 + "é,é,é,é").encode("latin-1"), "UTF-8"),
    "wide.csv": (CSV.encode("utf-16"), "not UTF-8"),
    "unmarked.csv": (CSV.encode("utf-16-le"), "not UTF-8"),
    "junk.csv": (bytes(range(256)) * 9, "not UTF-8"),
    "cut.csv.gz": (gzip.compress(CSV.encode())[:-20], "Export it again"),
    "late_cut.csv.gz": (
        gzip.compress((CSV + "2026-03-02,A,a1,1\n" * 99_999).encode())[:-20],
        "again",
    ),
    "plain.csv.gz": (CSV, "Export it again"),
    "cut.jsonl": (JSONL[:-9], "line 6 is not one whole JSON object"),
    "array.json": (json.dumps(ROWS, default=str), "line 1 is not one whole JSON object"),
    "pretty.json": (json.dumps(ROWS[0], default=str, indent=1), "line 1 is not one"),
    "joined.jsonl": (JSONL.replace("\n", "", 1), "line 1 is not one"),
    "null.jsonl": (JSONL + "\nnull\n", "line 8 is not one"),
    "twice.jsonl": (JSONL.replace("0}", '0, "reward": 1}'), "line 2 has the key 'reward' twice"),
    "capitals.jsonl": (JSONL.replace("reward", "Reward", 1), "could be 'reward'"),
    "other.jsonl": ('{"": 1}\n', "has no column 'action'"),
    "hollow.jsonl": ("{}\n", "has no column 'action'"),
    "latin.jsonl": (JSONL.replace("C", "é").encode("latin-1"), "not UTF-8"),
    "log.xlsx": ("PK", "is a workbook"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_unreadable_text(run, tmp_path, name):
    content, message = UNREADABLE[name]
    log = write(tmp_path / name, content)
    assert_refused(run(log), log, message)


@settings(derandomize=True, deadline=None, database=None)
@given(
    rows=st.lists(st.lists(st.text('a7é,;"\r\n \t\\', max_size=4), min_size=2, max_size=2)),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_a_csv_writer_writes_is_read_back(tmp_path_factory, rows, delimiter, quoting):
    def trimmed(table):
        return [[cell.strip(" ") for cell in row] for row in table if "".join(row).strip()]

    source = tmp_path_factory.getbasetemp() / "written.csv"
    with source.open("w", encoding="utf-8", newline="") as text:
        csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([["x", "y"], *rows])
    csv_format.copy(
        None, disk.describe(source), Request(("x", "y")), source.with_suffix(".parquet")
    )
    copy = pq.read_table(source.with_suffix(".parquet")).to_pylist()
    assert trimmed([row["x"], row["y"]] for row in copy) == trimmed(rows)
