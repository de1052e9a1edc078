"""Input that can be read, but perhaps not as its user meant."""

import json
from datetime import UTC

from pytest import approx

from tests.input.samples import CSV, MU_CSV, REGRET, ROUNDS, ROWS, write
from tests.support import day, write_parquet


def test_skipped_files_reach_the_record_and_the_report(run, tmp_path):
    for name in ("log.csv", "log.csv.bz2", "_late.csv", "_SUCCESS"):
        write(tmp_path / "logs" / name, CSV)
    for name in ("mu.csv", "mu.csv.new"):
        write(tmp_path / "mu" / name, MU_CSV)
    done = run(tmp_path / "logs", "--oracle", tmp_path / "mu")
    assert done.check("input_files")["status"] == "warned"
    assert "Skipped " in done.stderr
    assert done.regret == approx({"all": REGRET})
    for page in ("gate.json", "report.html"):
        text = (done.folder / page).read_text().replace("<wbr>", "")
        assert all(name in text for name in ("log.csv.bz2", "_late.csv", "mu.csv.new"))
        assert "_SUCCESS" not in text


def test_unix_times_and_versions_that_they_miss(scan, tmp_path):
    times = [int(time.replace(tzinfo=UTC).timestamp()) * 1000 for time in ROUNDS["timestamp"]]
    log = write_parquet(tmp_path / "log.parquet", ROUNDS | {"timestamp": times})
    # The worked example holds until the last round, whose a1 then costs 0.1.
    write(tmp_path / f"mu/valid_from={day(0):%Y%m%d}/mu.csv", MU_CSV)
    write(tmp_path / f"mu/valid_from={times[-1]}/mu.csv", MU_CSV.replace("0.2", "0.9"))
    write(tmp_path / "mu/valid_from=20260101/mu.csv", MU_CSV)
    options = [log, "--oracle", tmp_path / "mu"]

    assert "pass --time-unit ms" in scan(*options).check("time_unit")["message"]
    wrong = scan(*options, "--time-unit", "us").check("time_unit")
    assert "ends in 1970" in wrong["message"]
    assert "pass --time-unit ms" in wrong["message"]

    done = scan(*options, "--time-unit", "ms")
    assert done.regret == approx({"all": REGRET + 0.1})
    assert done.check("time_unit")["status"] == "passed"
    assert done.check("oracle_versions")["message"].startswith(
        "1 of the 3 μ versions never came into force: from '2026-01-01'."
    )


def test_labels_in_two_capitalisations_and_a_database_null(scan, tmp_path):
    rows = ["page,kind,action,reward", "Home,a,x,1", "home,b,x,0", "A,b,\\N,1"]
    options = ["--context", "page", "--context", "kind", "--estimate-oracle"]
    check = scan(write(tmp_path / "log.csv", "\n".join(rows)), *options).check("labels")
    assert check["status"] == "warned"
    assert "context labels 'Home', 'home' differ" in check["message"]
    assert "\\N counts as a label of action" in check["message"]
    assert "'A'" not in check["message"]  # it is in another column than 'a'


def test_the_order_of_keys_does_not_change_a_label(scan, tmp_path):
    def context(number, page):
        return dict([("page", page), ("at", {"x": 1, "y": 2})][:: -1 if number % 2 else 1])

    rows = [row | {"context": context(number, row["context"])} for number, row in enumerate(ROWS)]
    log = write(tmp_path / "log.jsonl", "\n".join(json.dumps(row, default=str) for row in rows))
    done = scan(log, "--estimate-oracle")
    assert done.pairs("SELECT context, rounds FROM regret_by_context") == {
        f'{{"at":{{"x":1,"y":2}},"page":"{page}"}}': rounds
        for page, rounds in {"A": 3, "B": 2, "C": 1}.items()
    }
    assert done.check("labels")["status"] == done.check("input_files")["status"] == "passed"
