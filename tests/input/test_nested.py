"""JSON's looseness, and paths into nested columns."""

import csv
import json
from datetime import date, datetime

import pyarrow as pa
import pytest
from pytest import approx

from tests.input.samples import CSV, REGRET, ROWS, assert_refused, rounds_by_policy, write
from tests.support import write_parquet

NESTED = [
    {"At": {"time": row["timestamp"]}, "user": {"visit": {"Page": row["context"]}, "age": 7}}
    | {"choice": {"item": row["action"]}, "outcome.click": row["reward"]}
    for row in ROWS
]
PATHS = [
    *("--time", "at.time", "--context", "user.visit.page"),
    *("--action", "choice.item", "--reward", "outcome.click"),
]


def lines(rows):
    return "".join(json.dumps(row, default=str) + "\n" for row in rows)


def test_a_path_leads_into_structs_maps_and_json(run, scan, tmp_path):
    logs = tmp_path / "logs"
    write(logs / "policy=json/0.jsonl", lines(NESTED))
    write_parquet(logs / "policy=struct/0.parquet", NESTED)
    items = [list(row["choice"].items()) for row in NESTED]
    mapped = pa.Table.from_pylist(NESTED).drop_columns("choice")
    mapped = mapped.append_column("choice", pa.array(items, pa.map_(pa.string(), pa.string())))
    write_parquet(logs / "policy=map/0.parquet", mapped)
    with write(logs / "policy=csv/0.csv", "").open("w", newline="") as text:
        cells = ([json.dumps(one, default=str) for one in row.values()] for row in NESTED)
        spelled = ([cell.replace("Page", "page") for cell in row] for row in cells)
        csv.writer(text).writerows([NESTED[0], *spelled])
    mu = write(tmp_path / "mu.csv", "user.visit.page,a1,a2\nA,0.8,0.2\nB,0.3,0.9\nC,0.6,0.6\n")
    done = scan(logs, *PATHS, "--oracle", mu)
    assert rounds_by_policy(done) == dict.fromkeys(["json", "struct", "map", "csv"], ROWS)
    assert done.regret["map"] == approx(REGRET)
    for kind in ("json", "struct", "map", "csv"):
        wrong = run(logs / f"policy={kind}", *PATHS, "--unit", "choice.nobody")
        assert_refused(wrong, "has no column 'choice.nobody'")


def test_an_absent_key_is_null_at_any_depth(scan, tmp_path):
    extras = {
        "none": {},
        "null": {"visit": None},
        "empty": {"visit": {}, "tags": [{}]},
        "other": {"visit": {"words": {"Sale": 1, "sale": 2}, "bot": None}},
        "more": {"visit": {"bot": {"sure": False}}, "skip": False, "tags": [{"name": "x"}]},
        "skipped": {"skip": True},
        "bot": {"visit": {"bot": {"sure": True}}},
    }
    for name, extra in extras.items():
        write(tmp_path / f"logs/policy={name}/0.jsonl", lines(row | extra for row in ROWS))
    config = "where = \"NOT coalesce(skip, visit.bot.sure, tags[1].name = 'y', false)\""
    done = scan(tmp_path / "logs", "--config", write(tmp_path / "job.toml", config))
    assert rounds_by_policy(done) == dict.fromkeys(["none", "null", "empty", "other", "more"], ROWS)
    assert done.ledger.rows_filtered == 12


def test_keys_that_differ_in_capitals_are_data_unless_one_is_asked_for(run, scan, tmp_path):
    words = [{"Sale": 1}, {"sale": 1}] * 3
    log = write(
        tmp_path / "log.jsonl",
        lines(row | {"visit": {"words": one}} for row, one in zip(ROWS, words, strict=True)),
    )
    config = write(tmp_path / "job.toml", "where = \"visit['words']['sale'] = '1'\"")
    assert scan(log, "--config", config).pairs("SELECT file_row, context FROM rounds") == {
        2: "B",
        4: "C",
        6: "A",
    }
    assert_refused(run(log, "--segment", "visit.words.sale"), "2 columns that could be 'sale'")


def test_broken_lines_are_rejected_rows_that_no_filter_hides(run, scan, tmp_path):
    good = lines(ROWS).encode()
    broken = [good[:40], b"\0\0\0", b'{"context": "\xc3', b"[1]", b'{"action": 1, "action": 2}']
    log = write(tmp_path / "log.jsonl", good * 2 + b"\n" + b"\n".join(broken) + b"\n" + good * 8)
    config = write(
        tmp_path / "job.toml",
        "where = \"context <> 'C'\"\n[derive]\nreward = 'coalesce(reward, 0)'",
    )
    assert_refused(run(log), "line 14 is not one whole JSON object", "--max-rejected")
    done = scan(log, "--config", config, "--max-rejected", 0.5)
    counts = done.ledger
    assert (counts.rounds, counts.rows_filtered, counts.rows_rejected) == (50, 10, 5)
    assert done.regret == approx({"all": 10 * REGRET})
    details = done.pairs("SELECT file_row, detail FROM rejected_rounds")
    assert [details[13], details[15], details[17]] == [
        "line 14 is not one whole JSON object",
        "line 16 is not UTF-8 text",
        "line 18 has the key 'action' twice",
    ]
    assert run(log, "--max-rejected", 0.01).check("required_values")["status"] == "failed"


def test_a_nul_and_loose_quotes_in_a_csv_are_data(scan, tmp_path):
    header, *rows = CSV.splitlines()
    notes = ["a\0b", '"spaced" ', '"{\\"k\\": 1}"', "x" * 200_000, "", ""]
    text = "\n".join([f"{header},note", *map(",".join, zip(rows, notes, strict=True))])
    assert rounds_by_policy(scan(write(tmp_path / "log.csv", text))) == {"all": ROWS}


def test_all_missing_columns_are_named_at_once(run, tmp_path):
    log = write(tmp_path / "log.csv", "timestamp,position,item_id,cost,sgment\n1,1,7,0,x\n")
    done = run(log, "--segment", "segment", "--context", "position")
    assert_refused(done, "'action'", "'reward'", "--action", "--reward", "regretlab init")
    assert done.result["error"].count("Did you mean") == 1
    assert_refused(done, "Did you mean 'sgment'?", "'cost' is not one if lower is better")


@pytest.mark.parametrize("name", ["log.jsonl", "log.csv"])
def test_an_empty_nested_log_is_only_empty(run, tmp_path, name):
    assert run(write(tmp_path / name, "\n"), *PATHS, "--estimate-oracle").exit_code == 3


def test_any_key_can_be_a_column_and_rows_keep_their_order(scan, tmp_path):
    keys = ["position", "problem", "found", "a/b~c", "*", "0", "$"]
    rows = [row | dict.fromkeys(keys, 9 - number) for number, row in enumerate(ROWS)]
    where = " AND ".join(f'"{key}" = position' for key in keys)
    config = write(tmp_path / "job.toml", f"where = '{where}'")
    done = scan(write(tmp_path / "log.jsonl", lines(rows)), "--config", config)
    found = done.pairs("SELECT file_row, context FROM rounds")
    assert found == {number: row["context"] for number, row in enumerate(ROWS, 1)}


def test_lists_scores_and_carried_columns_survive_text(scan, tmp_path):
    row = {"timestamp": "2026-03-02", "action": "x", "reward": 1, "offer": ["x", 7]}
    row |= {"scores": {"x": 0.25, "7": 0.75, "z": 1}, "age": 31, "price": 9.5, "new": True}
    row |= {"zip": "01234", "born": "1995-01-31", "seen": "2026-03-01 12:30:00"}
    write(tmp_path / "logs/policy=json/0.jsonl", lines([row]))
    with write(tmp_path / "logs/policy=csv/0.csv", "").open("w", newline="") as text:
        cells = [one if isinstance(one, str) else json.dumps(one) for one in row.values()]
        csv.writer(text).writerows([row, cells])
    carried = {"age": 31, "price": 9.5, "new": True, "zip": "01234"}
    carried |= {"born": date(1995, 1, 31), "seen": datetime(2026, 3, 1, 12, 30)}
    options = [word for name in carried for word in ("--carry", name)]
    options += ["--available", "offer", "--scores", "scores"]
    found = scan(tmp_path / "logs", *options).rows(f"SELECT gap, {', '.join(carried)} FROM rounds")
    assert found == [{"gap": 0.75 - 0.25} | carried] * 2
