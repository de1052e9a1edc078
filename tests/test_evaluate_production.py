"""`evaluate` on logs with offers, scores, weights and late rewards, against a plain loop."""

import polars as pl
import pytest
from pytest import approx

import regretlab
from tests.production import ACTIONS, World
from tests.support import job
from tests.test_evaluate_by_round import plainly, values

TABLE = {"home": {"green": 0.25, "blue": 0.75}, "cart": {"red": 0.5, "grey": 0.5}}
RULES = {"phone": ["blue", "grey"], "desk": ["green", "red"]}
FILES = {
    "table": "context,action,probability\n"
    + "".join(f"{c},{a},{p}\n" for c, chances in TABLE.items() for a, p in chances.items()),
    "rules": "rule,rank,action\n"
    + "".join(
        f"device = '{device}',{rank},{action}\n"
        for device, actions in RULES.items()
        for rank, action in enumerate(actions, 1)
    ),
}


def first_wishes(target, row, offer):
    return {
        "uniform": dict.fromkeys(offer, 1 / len(offer)),
        "table": TABLE[row["context"]],
        "rules": {RULES[row["device"]][0]: 1.0},
        "column": {row["pick"]: 1.0},
    }[target]


def choices(target, row, offer):
    if target == "rules":
        return dict.fromkeys([a for a in RULES[row["device"]] if a in offer][:1], 1.0)
    possible = {a: p for a, p in first_wishes(target, row, offer).items() if a in offer}
    return {action: p / sum(possible.values()) for action, p in possible.items()}


@pytest.mark.parametrize(
    ("target", "features", "suffix"),
    [
        ("uniform", "available weight", "csv"),
        ("uniform", "catalogue", "parquet"),
        ("uniform", "scores", "jsonl"),
        ("table", "available catalogue rewards", "parquet"),
        ("table", "weight rewards", "parquet"),
        ("rules", "available scores weight", "csv"),
        ("column", "available catalogue scores weight rewards", "parquet"),
    ],
)
def test_values_equal_a_plain_loop(tmp_path, target, features, suffix):
    world = World(set(features.split()))
    for row in world.rows:
        row |= {"propensity": 1 / len(world.offer(row)), "pick": ACTIONS[row["event"] % 4]}
    options = {"uniform": ["--target", "uniform"], "column": ["--target-action", "pick"]}
    (tmp_path / "target.csv").write_text(FILES.get(target, ""))
    *log, _, _ = world.write(tmp_path, suffix)  # without --warn, which only `run` takes
    given = options.get(target, ["--target", tmp_path / "target.csv"])
    result = job("evaluate", *log, *given, "--reward-bounds", -2, 2)
    assert len(result.result.get("policies", [])) == 2, result.stderr
    for policy in result.result["policies"]:
        rows = [row for row in world.scored() if row["policy"] == policy["policy"]]
        expected = plainly(
            rows,
            lambda row: choices(target, row, world.offer(row)),
            "weight",
            lambda row, action: world.means(row)[action],
        )
        assert (policy["rounds"], values(policy)) == (len(rows), approx(expected))
        missed = sum(
            row["weight"] * chance
            for row in rows
            for action, chance in first_wishes(target, row, world.offer(row)).items()
            if action not in world.offer(row)
        )
        assert policy["not_on_offer_share"] == approx(missed / sum(row["weight"] for row in rows))


def test_the_python_api_takes_frames_and_gives_a_row_for_each_scope():
    log = pl.DataFrame(
        {"segment": list("sstt"), "action": list("abab"), "reward": [1, 0, 0, 0], "propensity": 0.5}
    )
    target = pl.DataFrame({"action": ["a"], "probability": [1.0]})
    found = regretlab.evaluate(log, target=target)
    # The target earns what action a did: 1 in s and 0 in t, where the log earned 0.5 and 0.
    expected = [(None, 0.5, 0.25), ("s", 1.0, 0.5), ("t", 0.0, 0.0)]
    assert found.select("segment", "snips", "gain").rows() == expected
    assert not found["reliable"].any()
    with pytest.raises(regretlab.GateBlockedError):
        regretlab.evaluate(log.with_columns(propensity=0.0), target="uniform")
