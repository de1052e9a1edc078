"""The config file, with `where` and [derive]."""

import json

import pytest
from pytest import approx

from tests.input.samples import CSV, MU_CSV, REGRET, ROWS, assert_refused, rounds_by_policy, write
from tests.support import job, write_parquet


def test_paths_start_at_the_file_and_flags_win(tmp_path, monkeypatch):
    folder = tmp_path / "job [1]"
    write(folder / "logs/log.csv", CSV)
    write(folder / "mu.csv", MU_CSV)
    lines = ['logs = "logs/*.csv"', 'oracle = "mu.csv"', 'out = "out"', "reward-bounds = [0, 2]"]
    lines += ["since = 2026-03-02", "until = 2026-03-02T00:01:00"]
    config = write(folder / "job.toml", "\ufeff" + "\r\n".join(lines))
    monkeypatch.chdir(tmp_path)
    done = job("run", "--config", config, "--until", "2026-03-02T00:02")
    assert done.folder.is_relative_to(folder / "out")
    assert done.regret == approx({"all": REGRET})
    assert done.rows("SELECT rounds, reward_high FROM run") == [{"rounds": 2, "reward_high": 2}]


def test_expressions_mean_the_same_in_every_format(scan, tmp_path):
    ages = {"A": 9, "B": 30, "C": 100}  # as text, these would sort the other way
    rows = [
        {"timestamp": row["timestamp"], "Age": ages[row["context"]], "action": row["action"]}
        | {"saved": row["reward"] * 2.5 or None, "bot": False, "uuid": "DE"}
        for row in ROWS
    ]
    rows += [rows[0] | {"bot": True}, rows[0] | {"uuid": "FR"}]
    cells = [rows[0], *([" " if v is None else f"{v} " for v in row.values()] for row in rows)]
    write(tmp_path / "logs/policy=csv/0.csv", "\n".join(map(",".join, cells)))
    lines = "\n".join(json.dumps(row, default=str) for row in rows)
    write(tmp_path / "logs/policy=json/0.jsonl", lines)
    write_parquet(tmp_path / "logs/policy=parquet/0.parquet", rows)
    write_parquet(tmp_path / "logs/policy=old/0.parquet", rows)
    config = """
        where = "NOT bot AND uuid = 'DE' AND policy <> 'old' -- people at home"
        [derive]
        decade = "age // 10 + hour(timestamp::TIMESTAMP)"
        context = "CASE WHEN decade < 2 THEN 'A' WHEN age < 65 THEN 'B' ELSE 'C' END"
        reward = "coalesce(saved, 0) / 2.5"
    """
    done = scan(tmp_path / "logs", "--config", write(tmp_path / "job.toml", config))
    assert rounds_by_policy(done) == dict.fromkeys(["csv", "json", "parquet"], ROWS)
    assert done.ledger.rows_filtered == 3 * 2 + 8


def test_a_text_column_has_one_type_in_all_files(scan, tmp_path):
    header = "store,context,action,click\n"
    write(tmp_path / "logs/1.csv", header + "7,A,a1,1\n")
    write(tmp_path / "logs/2.csv", header + "007,B,a1,\n")
    config = "where = \"store = '007'\"\n[derive]\nreward = 'coalesce(click, 0)'"
    done = scan(tmp_path / "logs", "--config", write(tmp_path / "job.toml", config))
    assert done.pairs("SELECT context, reward FROM rounds") == {"B": 0}


def test_nested_json(scan, tmp_path):
    events = [
        {"at": {"time": f"{row['timestamp'].isoformat()}Z"}, "ranked": [row["action"], 7]}
        | {"user": {"page": row["context"], "id": 2**60 + number, "seen": number, "none": None}}
        | ({"outcome": {"click": 1}} if row["reward"] else {})
        for number, row in enumerate(ROWS)
    ]
    log = write(tmp_path / "log.jsonl", "\n".join(map(json.dumps, events)))
    config = """
        id = "event"
        [derive]
        timestamp = '"at".time'
        event = '"user".id'
        context = '"user".page'
        action = "ranked[1]"
        reward = "coalesce(outcome.click - 2, -2) + 2"
    """
    done = scan(log, "--config", write(tmp_path / "job.toml", config))
    assert rounds_by_policy(done) == {"all": ROWS}
    assert done.value("SELECT count(DISTINCT id) FROM rounds") == len(ROWS)


def test_a_derived_column_that_nothing_uses_is_pointed_out(gate, tmp_path):
    config = write(tmp_path / "job.toml", '[derive]\nrewrd = "1 - reward"\npropensity = 0.5')
    done = gate(write(tmp_path / "log.csv", CSV), "--config", config)
    assert "Nothing uses the column 'rewrd'" in done.stderr
    assert "'propensity'" not in done.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('contxt = "page"', "Did you mean 'context'?"),
        ("[regretlab]\nwindow = '1d'", "Unknown setting 'regretlab'"),
        ("window = 1d", "not valid TOML"),
        ("window = " + "[" * 9999, "not valid TOML"),
        ("action = 'é'".encode("latin-1"), "not UTF-8"),
        ("max_rejected = 0\nmax-rejected = 0", "both with - and with _"),
        ("max_rejected = true", "max-rejected: give a number"),
        ("reward_bounds = [1, 0]", "reward-bounds: give the lowest"),
        ("reward_bounds = [0]", "reward-bounds: give each of LOW HIGH."),
        (f"feature = {list(range(201))}", "feature: give at most 200 values, not 201."),
        ("alpha = 2", "alpha: give a number below 1, not 2."),
        ("timezone = 'Europe/Berln'", "Did you mean 'Europe/Berlin'?"),
        ("context = {a = 1}", "context: give a value or a list of them"),
        ('mix = {m = "a\\u0000.csv"}', "not UTF-8"),
        ("[derive]\nreward = '1'\nwhere = 'reward > 0'", "move it above"),
        ("[derive]\ntime = 'timestamp'", "move it above"),
        ("[derive]\nreward = '1'\nReward = '0'", "differ only in capitals"),
        ("where = ''", "where: give a value"),
        ("where = \"context <> 'e\u0301'\"", "stored apart from its letter"),
        ("where = 'age(timestamp::TIMESTAMP) < INTERVAL 1 DAY'", "more than the row itself"),
        ("where = 'reward >'", "is not one SQL expression"),
        ("where = 'true) OR (true'", "is not one SQL expression"),
        ("where = 'true; SELECT 1'", "is not one SQL expression"),
        ("where = 'true FROM x'", "is not one SQL expression"),
        ("where = 'rewards > 0'", "Columns found: 'timestamp'"),
        ("where = 'context > 1'", "try_cast"),
        ("where = 'context::INTEGER > 1'", "try_cast"),
        ("where = 'random() < 0.5'", "more than the row itself"),
        ("where = 'timestamp::DATE < current_date'", "more than the row itself"),
        ("where = 'reward IN (SELECT 1)'", "more than the row itself"),
        ("[derive]\nreward = 'lag(reward) OVER ()'", "more than the row itself"),
        ("[derive]\nreward = 'unnest([0, 1])'", "one value a row"),
        ("[derive]\nreward = '#1'", "one value a row"),
        ("[derive]\nreward = 'avg(reward)'", "does not fit"),
    ],
)
def test_config_errors(run, tmp_path, text, message):
    log, config = write(tmp_path / "log.csv", CSV), write(tmp_path / "job.toml", text)
    assert_refused(run(log, "--config", config), message)


def test_a_filtered_column_whose_type_changes_between_files(scan, tmp_path):
    for name, score in (("1", 1), ("2", 0.6)):  # read with the first file's type, 0.6 would be 1
        rows = [{"context": "A", "action": "a2", "reward": 0, "score": score}]
        write_parquet(tmp_path / "logs" / f"{name}.parquet", rows)
    config = write(tmp_path / "job.toml", 'where = "score >= 1"')
    assert scan(tmp_path / "logs", "--config", config).regret == approx({"all": 0.6})
