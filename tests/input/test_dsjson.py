"""Vowpal Wabbit's decision logs."""

import json
import uuid

import pytest
from pytest import approx

from regretlab.checks import Fault
from regretlab.ingest.finder import Finder
from regretlab.ingest.formats.dsjson import _DecisionLog
from tests.input.samples import ROWS, assert_refused, rounds_by_policy, write
from tests.support import day, job, outside_data

NAMED = {"a1": {"_tag": "a1", "i": {"id": "other"}}, "a2": {"i": {"constant": 1, "id": "a2"}}}


def event(number, row, **fields):
    """The actions change places from one event to the next."""
    listed = ["a1", "a2"][:: -1 if number % 2 else 1]
    chosen = listed.index(row["action"]) + 1
    return {
        "_label_cost": -row["reward"],
        "_label_probability": 0.01,
        "_label_Action": chosen,
        "Timestamp": f"{row['timestamp'].isoformat()}.0000009" + "Z" * (number % 2),
        "EventId": f"event-{number}",
        "a": [chosen, 3 - chosen],
        "p": [0.8, 0.2],
        "c": {"Url": [{"page": row["context"]}], "_multi": [NAMED[name] for name in listed]},
        "VWState": {"m": "model-7"},
    } | fields


EVENTS = [event(number, row) for number, row in enumerate(ROWS)]


def write_log(path, *lines):
    return write(path, "\n".join(one if isinstance(one, str) else json.dumps(one) for one in lines))


@pytest.fixture
def config(tmp_path):
    return "--config", write(tmp_path / "job.toml", '[derive]\ncontext = "c.Url.page"')


def test_every_line_is_a_round_filtered_or_rejected(run, scan, tmp_path, config):
    no_rounds = [
        '[{"checkpoint": 1}]',
        {"RewardValue": 1, "EventId": "late"},
        event(7, ROWS[1], _skipLearn=True),
        event(8, ROWS[1], a=[], p=[]),
    ]
    whole = json.dumps(event(9, ROWS[1]))
    broken = [whole[:50], whole[50:], event(10, ROWS[1], a=[3, 1]), event(11, ROWS[1], a=[0, 1])]
    log = write_log(tmp_path / "log.dsjson", *no_rounds, *EVENTS, *broken)
    assert_refused(run(log, *config), "line 11 is not one whole JSON object")
    done = scan(
        log, *config, "--policy", "VWState.m", "--timezone", "Asia/Tokyo", "--max-rejected", 1
    )
    assert rounds_by_policy(done) == {"model-7": ROWS}
    assert (done.ledger.rows_filtered, done.ledger.rows_rejected) == (4, 4)


def test_dropped_events_weigh_more_and_the_propensity_is_the_first_of_p(
    run, scan, tmp_path, config
):
    log = write_log(tmp_path / "log.json", EVENTS[0], EVENTS[1] | {"pdrop": 0.9})
    assert_refused(run(log), "--log-format dsjson")
    done = scan(log, *config, "--log-format", "dsjson")
    assert done.regret == approx({"all": 10 * 0.6})
    always = write(tmp_path / "target.csv", "action,probability\na1,1\n")
    arguments = [log, "--log-format", "dsjson", "--target", always]
    (policy,) = job("evaluate", *arguments).result["policies"]
    # One click, of weight 1 in 11, where the target has 1 against the log's 0.8.
    assert policy["estimates"]["ips"]["value"] == approx(1 / 0.8 / 11)


def test_each_slot_is_a_round_among_the_actions_that_are_left(run, scan, tmp_path):
    outcomes = [
        {"_id": "top", "_label_cost": -1, "_a": [2, 0, 1], "_p": [0.5, 0.25, 0.25]},
        {"_id": "side", "_label_cost": 0, "_a": [0, 1], "_p": [0.5, 0.5]},
    ]
    actions = [{"_tag": name} for name in "xyz"]
    line = {"Timestamp": f"{day(0).isoformat()}Z", "EventId": "e", "c": {"_multi": actions}}
    log = write_log(tmp_path / "log.dsjson", line | {"_outcomes": outcomes})
    mu = write(tmp_path / "mu.csv", "slot,x,y,z\ntop,0.1,0.3,0.9\nside,0.1,0.3,0.9\n")
    done = scan(log, "--context", "slot", "--oracle", mu)
    # z is taken, so the side slot could at best have had y.
    gaps = done.pairs("SELECT context, action, gap FROM rounds")
    assert gaps == approx({("top", "z"): 0, ("side", "x"): 0.3 - 0.1})

    again = write(tmp_path / "again.dsjson", log.read_text())
    assert scan(log, again, "--estimate-oracle").ledger.rejected[Fault.duplicates] == 2
    slate = write_log(log, line | {"_outcomes": outcomes, "_label_cost": -1})
    assert_refused(run(slate), "line 1 has one reward for a whole slate")


def test_other_text_does_not_pass_for_checkpoints(run, tmp_path):
    assert_refused(run(write_log(tmp_path / "notes.dsjson", "a,b", "1,2")), "no line of DSJSON")
    assert_refused(run(write_log(tmp_path / "array.dsjson", EVENTS)), "no array around them")


def test_apprentice_mode_gives_the_real_cost_and_a_warning(scan, tmp_path):
    log = write_log(tmp_path / "log.dsjson", EVENTS[1] | {"_original_label_cost": -0.5})
    done = scan(log, "--estimate-oracle")
    assert done.value("SELECT reward FROM rounds") == 0.5
    assert "1 round from apprentice mode" in done.check("input_files")["message"]


@pytest.mark.parametrize(
    ("name", "rounds", "actions", "reward"),
    [
        ("ccb_data", 66, 4, 28.56),
        ("average_reward_100_interactions", 100, 2, 270.3),
        ("cb_simple_pdrop", 1, 1, 10),
    ],
)
def test_the_logs_that_vowpal_wabbit_publishes(scan, name, rounds, actions, reward):
    """The totals were summed in plain Python."""
    log = outside_data(f"vowpal-wabbit/{name}.json")
    done = scan(log, "--log-format", "dsjson", "--estimate-oracle", "--reward-bounds", 0, 5)
    assert done.ledger.rounds == done.ledger.rows_read == rounds
    assert done.value("SELECT count(DISTINCT action) FROM rounds") == actions
    assert done.value("SELECT total_reward FROM regret_by_policy") == approx(reward, abs=0.01)


def rows_of(path):
    """The rounds as the reader makes them, and the problems of the other lines."""
    (file,) = Finder().find([str(path)])
    return [problem or json.loads(text) for _, text, problem, _ in _DecisionLog(file).rows()]


def test_the_label_names_the_action_and_its_chance(tmp_path):
    base = {"_label_cost": 0, "a": [1, 2, 3], "p": [0.5, 0.3, 0.2]}
    labels = [
        {"_labelIndex": 2},
        {"_label_Action": 2},
        {"_labelIndex": 1, "_label_probability": 0.5},
        {"_labelIndex": 3},
    ]
    shared = {"c": {"_multi": [{"_tag": name} for name in "xyz"]}}
    *rounds, bad = rows_of(
        write_log(tmp_path / "l.dsjson", *(base | shared | one for one in labels))
    )
    assert [(r["action"], r["propensity"]) for r in rounds] == [("z", 0.2), ("y", 0.3), ("y", 0.5)]
    assert "not among the 3 of c._multi" in bad


def test_an_action_keeps_its_name_while_its_features_change(tmp_path):
    def names(*actions):
        line = {"_label_cost": 0, "a": [1, 2], "c": {"_multi": actions}}
        return rows_of(write_log(tmp_path / "log.dsjson", line))[0]["available"]

    assert names({"Action": {"id": "x", "age": 3}}, {"id": 7, "F": {"age": 1}}) == ["7", "x"]
    assert names({"Author": {"id": "x"}}, {"_tag": "y"}) == ["y", '{"Author":{"id":"x"}}']
    assert len(names(*({"Action": {"id": "x", "price": price}} for price in (1, 2)))) == 2


@pytest.mark.parametrize(("slots", "first"), [([{"_id": "top"}, {}], "top"), ([], "0")])
def test_a_slot_without_a_name_goes_by_its_position(tmp_path, slots, first):
    outcomes = [{"_id": f"{uuid.UUID(int=n)}123", "_label_cost": 0, "_a": [n]} for n in (0, 1)]
    log = write_log(tmp_path / "log.dsjson", {"c": {"_slots": slots}, "_outcomes": outcomes})
    assert [one["slot"] for one in rows_of(log)] == [first, "1"]


def test_actions_that_are_counted_from_zero_are_refused_as_such(gate, tmp_path):
    refused = gate(write_log(tmp_path / "log.dsjson", event(0, ROWS[0], a=[0, 1])))
    assert_refused(refused, "line 1 has a 0 in `a`, where DSJSON counts from 1")
    assert "UTF-8" not in refused.stderr


def test_the_apprentice_warning_gives_the_period_and_its_remedy_ends_it(scan, tmp_path):
    # The round between the two that show the mode has equal costs by chance.
    events = [
        one | {"_original_label_cost": -0.5} if n in (1, 3) else one for n, one in enumerate(EVENTS)
    ]
    log = write_log(tmp_path / "log.dsjson", *events)
    message = scan(log, "--estimate-oracle").check("input_files")["message"]
    assert "3 rounds from apprentice mode, from 2026-03-02 00:01 to 2026-03-02 00:03 UTC" in message
    later = scan(log, "--estimate-oracle", *message.removesuffix(".").split()[-2:])
    assert (later.ledger.rounds, later.check("input_files")["status"]) == (2, "passed")
