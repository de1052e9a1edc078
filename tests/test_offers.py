"""Offers, catalogues, scores, weights and carried columns, as teams write them, well or badly."""

import math

import pyarrow as pa
import pytest
from pytest import approx

from regretlab.oracles import kinds
from tests.production import World, write_rows
from tests.scanning import scanned
from tests.support import cli, day, simulate, write_parquet

# In A, μ is 0.8 for a1 and 0.2 for a2.
ROW = {"timestamp": day(0), "context": "A", "action": "a2", "reward": 0.0}


def details(run):
    return [row["detail"] for row in run.rows("FROM rejected_rounds ORDER BY file_row")]


def test_offers_in_every_spelling(scan, tmp_path):
    both = ['["a1", "a2"]', "['a2', 'a1']", "[a1, a2, a1]", '[" a1 ", "a2 "]', '["a\\u0031","a2"]']
    rows = [ROW | {"shown": shown} for shown in [*both, '["a2"]']]
    found = scan(write_rows(tmp_path / "log.csv", rows), "--available", "shown")
    assert found.regret == approx({"all": 5 * 0.6})
    assert found.value("SELECT best_action FROM regret_by_context") == "a1"


@pytest.mark.parametrize("most_ranked", [0, 500], ids=["a large catalogue", "a small one"])
def test_single_rounds_have_the_best_mu_on_offer(scan, tmp_path, monkeypatch, most_ranked):
    monkeypatch.setattr(kinds, "MOST_RANKED", most_ranked)
    means = {"A": {"1": 0.1, "2": 0.4, "3": 0.3}, "B": {"1": 0.5, "2": 0.2, "3": 0.5}}
    mu = [{"context": c, "action": a, "mu": means[c][a]} for c in means for a in means[c]]
    offers = [["1"], ["1", "2.0"], [" 3", "1"], ["3", "2", "1"]]
    rows = [ROW | {"context": c, "action": "1", "shown": own} for c in means for own in offers]
    options = "--oracle", write_parquet(tmp_path / "mu.parquet", mu), "--available", "shown"
    found = scan(write_parquet(tmp_path / "log.parquet", rows), *options)
    best = [row["mu_star"] for row in found.rows("FROM rounds ORDER BY file_row")]
    assert best == [0.1, 0.4, 0.3, 0.4, 0.5, 0.5, 0.5, 0.5]


def test_numbers_on_offer_match_whatever_their_type(scan, tmp_path):
    mu = write_rows(tmp_path / "mu.csv", [{"action": n, "mu": n / 10} for n in (1, 2, 3)])
    log = {"action": ["1", "2.0"], "reward": [0, 0], "shown": [[1.0, 2.0], [2.0, 3.0]]}
    found = scan(
        write_parquet(tmp_path / "log.parquet", log), "--oracle", mu, "--available", "shown"
    )
    assert found.regret == approx({"all": 0.1 + 0.1})


def test_bad_offers_and_weights_are_row_faults(gate, scan, tmp_path):
    sound = ROW | {"shown": ["a1", "a2"], "n": 2.0}
    flaws = [{"shown": ["a1"]}, {"shown": []}, {"shown": None}, {"shown": ["a2", "a9"]}]
    flaws += [{"n": 0.0}, {"n": None}, {"n": math.inf}]
    log = write_parquet(tmp_path / "log.parquet", [sound | flaw for flaw in flaws] + [sound] * 13)
    options = (log, "--available", "shown", "--weight", "n")
    blocked = gate(*options)
    failed = {
        c["name"]: c["failed_rounds"] for c in blocked.result["checks"] if c["status"] == "failed"
    }
    assert (blocked.exit_code, failed) == (
        3,
        {"availability": 3, "oracle_coverage": 1, "weights": 3},
    )
    assert "log.parquet, row 1: action 'a2'" in blocked.check("availability")["message"]
    tolerant = scan(*options, "--max-rejected", "0.4")
    assert tolerant.regret == approx({"all": 13 * 2 * 0.6})
    assert details(tolerant) == [
        "action 'a2' is not among those on offer: 'a1'",
        "action 'a2' is not among those on offer: none",
        "the actions on offer are missing, or are not a list",
        "context 'A', offered action 'a9'",
        "weight '0.0' is not a number from 1e-15 to 1e15",
        "weight is missing",
        "weight 'inf' is not a number from 1e-15 to 1e15",
    ]


@pytest.mark.parametrize(
    "scores",
    [
        pa.array([[("a1", 0.5), ("a2", 0.125), ("a3", 0.75)]], pa.map_(pa.string(), pa.float32())),
        [{"a3": 0.75, "a2": 0.125, "a1": 0.5, "a4": None}],
        ["{'a1': 0.5, 'a2': 0.125, 'a3': 0.75}"],
    ],
    ids=["map", "struct", "text"],
)
def test_scores_by_action(scan, tmp_path, scores):
    log = pa.Table.from_pylist([ROW | {"shown": ["a2", "a1"]}]).append_column("s", pa.array(scores))
    path = write_parquet(tmp_path / "log.parquet", log)
    for options, gap in (((), 0.75 - 0.125), (("--available", "shown"), 0.5 - 0.125)):
        found = scan(path, "--scores", "s", *options)
        assert found.pairs("SELECT comparator, regret FROM regret_by_policy") == {
            "logged_scores": gap
        }


@pytest.mark.parametrize(
    "scores",
    [
        pa.array(['{"a1": "error", "a2": 0.25}', '{"a1": "0.5", "a2": 0.25}']),
        pa.array([{"a1": "", "a2": 0.25}, {"a1": "0.5", "a2": 0.25}]),
        pa.array(
            [[("a1", "n/a"), ("a2", "0.25")], [("a1", "0.5"), ("a2", "0.25")]],
            pa.map_(pa.string(), pa.string()),
        ),
    ],
    ids=["text", "struct", "map"],
)
def test_an_unreadable_score_does_not_take_its_action_off_the_offer(scan, tmp_path, scores):
    log = pa.Table.from_pylist([ROW] * 2).append_column("s", scores)
    path = write_parquet(tmp_path / "log.parquet", log)
    found = scan(path, "--scores", "s", "--max-rejected", "0.5")
    assert [one.detail for one in found.ledger.examples] == ["action 'a1' has no score"]
    assert found.regret == {"all": 0.5 - 0.25}


def test_text_that_is_not_one_object_of_scores_is_no_offer(scan, tmp_path):
    scores = ['{"a2": 0.25, "a2": 0.5}', '{"a2": 0.25', "[0.25]", "0.25", ' {"a2": 0.25}']
    path = write_parquet(tmp_path / "log.parquet", [ROW | {"s": one} for one in scores])
    found = scan(path, "--scores", "s", "--max-rejected", "0.9")
    assert (found.ledger.rounds, found.check("availability")["failed_rounds"]) == (1, 4)


def test_an_action_may_be_listed_twice_only_with_one_score(scan, tmp_path):
    lists = [[0.5, 0.25, 0.75], [0.75, 0.25, 0.5], [0.5, 0.25, 0.5]]
    rows = [ROW | {"shown": ["a1", "a2", "a1"], "s": scores} for scores in lists]
    options = ("--available", "shown", "--scores", "s", "--max-rejected", "0.7")
    found = scan(write_parquet(tmp_path / "log.parquet", rows), *options)
    details = [one.detail for one in found.ledger.examples]
    assert details == ["action 'a1' is on offer with two scores"] * 2
    assert found.regret == {"all": 0.5 - 0.25}


def test_bad_scores_are_row_faults(scan, tmp_path):
    lists = [[0.5], [0.5, None], [math.nan, 0.25], None] + [[0.5, 0.25]] * 6
    log = write_parquet(
        tmp_path / "log.parquet", [ROW | {"shown": ["a1", "a2"], "s": s} for s in lists]
    )
    options = ("--available", "shown", "--scores", "s", "--max-rejected", "0.5")
    found = scan(log, *options)
    assert found.regret == approx({"all": 6 * 0.25})
    assert details(found) == [
        "1 score for 2 actions on offer",
        "action 'a2' has no score",
        "action 'a1' has no score",
        "action 'a1', 'a2' has no score",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("action,valid_from\na2,01/02/2026", "row 2: valid_from '01/02/2026' cannot be read"),
        ("action,valid_from,valid_until\na2,2026-03-02,2026-03-02", "must come after"),
        ("action,start_date,end_date\na2,2026-03-01,", "Rename 'start_date', 'end_date'"),
        ("item,valid_from\na2,", "has no column 'action'"),
        ("action,valid_from\n", "has no entries"),
    ],
)
def test_a_catalogue_that_cannot_be_read_is_refused(run, tmp_path, text, message):
    (tmp_path / "catalogue.csv").write_text(text)
    log = write_parquet(tmp_path / "log.parquet", [ROW])
    found = run(log, "--catalogue", tmp_path / "catalogue.csv")
    assert (found.exit_code, message in found.stderr) == (2, True), found.stderr


def test_a_play_outside_the_catalogue_is_a_row_fault(gate, scan, tmp_path):
    (tmp_path / "catalogue.csv").write_text("Action;Valid Until;price\na2;03.03.2026;5\nnew;;7\n")
    log = write_parquet(tmp_path / "log.parquet", [ROW, ROW, ROW | {"timestamp": day(1)}])
    found = gate(log, "--catalogue", tmp_path / "catalogue.csv")
    assert (found.exit_code, found.check("availability")["failed_rounds"]) == (3, 1)
    found = scan(log, "--catalogue", tmp_path / "catalogue.csv", "--until", "2026-03-03")
    assert found.regret == {"all": 0}
    assert "offers 'new', which the μ table lacks" in found.check("availability")["message"]


def test_an_action_that_has_gone(scan, tmp_path):
    earlier, later = (
        simulate(2, 500, mu={("A", "old"): 0.4}),
        simulate(2, 500, mu={("A", "new"): 0.2}, start=2),
    )
    log = write_parquet(tmp_path / "log.parquet", pa.concat_tables(map(pa.table, (earlier, later))))
    unaware = scan(log, "--estimate-oracle")
    assert unaware.check("availability")["status"] == "warned"
    assert (
        "'old' was last played in the window from 2026-03-03"
        in unaware.check("availability")["message"]
    )
    assert unaware.value("SELECT DISTINCT best_action FROM regret_by_context") == "new"
    (tmp_path / "sale.csv").write_text(
        "action,valid_from,valid_until\nold,,2026-03-04\nnew,2026-03-04,"
    )
    aware = scan(log, "--estimate-oracle", "--catalogue", tmp_path / "sale.csv")
    assert (aware.regret, aware.check("availability")["status"]) == ({"p": 0, "q": 0}, "passed")
    assert aware.value("SELECT DISTINCT best_action FROM regret_by_context") == "new"


def test_a_change_to_the_catalogue_rescans_only_its_days(scan, tmp_path):
    world = World({"available", "catalogue"})
    arguments = world.write(tmp_path)
    before = scan(*arguments).regret
    with (tmp_path / "catalogue.csv").open("a") as stream:
        stream.write("grey,,2026-03-04 05:00,2026-03-09\nred,,2026-04-01,\n")
    after = scan(*arguments)
    assert (after.ledger.files_scanned, after.ledger.files_cached) == (1, 2)
    with scanned(arguments, tmp_path / "fresh") as fresh:
        assert after.regret == approx(fresh.regret)
    assert sum(after.regret.values()) >= sum(before.values())


def test_carried_columns_ids_and_units_are_in_the_rounds(scan, tmp_path):
    rows = [ROW | {"event": n, "user": "u", "price": n / 2, "gap": "007"} for n in (1, 2)]
    options = ("--id", "event", "--unit", "user", "--carry", "price", "--carry", "gap")
    found = scan(write_rows(tmp_path / "log.csv", rows), *options)
    assert found.rows("SELECT id, unit, price, logged_gap, gap FROM regret_curve ORDER BY t") == [
        {"id": str(n), "unit": "u", "price": n / 2, "logged_gap": "007", "gap": approx(0.6)}
        for n in (1, 2)
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--scores", "s", "--estimate-oracle"], "either --estimate-oracle or --scores"),
        (["--scores", "s", "--policy-class", "context"], "--policy-class needs a μ table"),
        (["--scores", "s", "--reward-window", "1d"], "is for a table of rewards"),
        (["--scores", "s", "--rewards", "anywhere"], "Name the log's column with --id"),
    ],
)
def test_options_that_do_not_go_together(tmp_path, options, message):
    finished = cli(
        "check", write_parquet(tmp_path / "log.parquet", [ROW | {"s": {"a2": 1}}]), *options
    )
    assert (finished.exit_code, message in finished.stderr) == (2, True), finished.stderr
