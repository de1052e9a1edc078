"""`evaluate` where it reads single rounds, against a plain computation over the same rounds."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

from tests.support import cli, job, write_mu

ACTIONS = ["a", "b", "-10% off"]
MEANS = {"home": [0.2, 0.5, 0.3], "cart": [0.6, 0.1, 0.4]}
MU = {(c, a): mean for c, means in MEANS.items() for a, mean in zip(ACTIONS, means, strict=True)}
TABLE = {"home": {"a": 0.25, "b": 0.75}, "cart": {"a": 0.5, "-10% off": 0.5}}
RULES = """position,rule,rank,action
1,age > 40 AND context = 'home' -- older,2,a
1,age > 40 AND context = 'home' -- older,1,b
2,"age <= 40 OR age IS NULL",1,'-10% off
"""


def make_log(size=3000, seed=0):
    rng, rows = np.random.default_rng(seed), []
    for t in range(size):
        context, chances = str(rng.choice(list(MEANS))), rng.dirichlet([6, 6, 6])
        played = rng.choice(3, p=chances)
        reward = float(rng.random() < MEANS[context][played])
        rows.append(
            {
                "t": t,
                "segment": "st"[t % 2],
                "context": context,
                "action": ACTIONS[played],
                "reward": reward,
                "propensity": chances[played],
                "age": None if t % 11 == 0 else int(rng.integers(18, 70)),
                "user": t // 10,
                "kept": 1.0 if reward else 3.0,
                "pick": ACTIONS[rng.integers(3)],
            }
        )
    return rows


LOG = make_log()


def by_rules(row):
    if row["age"] is None or row["age"] <= 40:
        return {"-10% off": 1.0}
    return {"b": 1.0} if row["context"] == "home" else {}


def plainly(rows, choose, weight=None, mu=lambda row, action: MU[row["context"], action]):
    """`choose` gives a round's probabilities by action, or none to keep the logged action."""
    terms = []
    for row in rows:
        chances, logged = choose(row), mu(row, row["action"])
        w = chances.get(row["action"], 0) / row["propensity"] if chances else 1.0
        direct = sum(p * mu(row, a) for a, p in chances.items()) if chances else logged
        terms.append((row["reward"], w, w * row["reward"], direct, w * (row["reward"] - logged)))
    r, w, wr, direct, correction = np.average(terms, 0, [row.get(weight, 1) for row in rows])
    return {"ips": wr, "snips": wr / w, "dm": direct, "dr": direct + correction, "gain": wr / w - r}


def values(scope):
    estimates = scope["estimates"] | {"gain": scope["gain"]}
    return {name: estimate["value"] for name, estimate in estimates.items()}


def require_plain_values(policy, rows, choose, **options):
    assert values(policy) == approx(plainly(rows, choose, **options))
    assert [scope["segment"] for scope in policy["segments"]] == ["s", "t"]
    for scope in policy["segments"]:
        own = [row for row in rows if row["segment"] == scope["segment"]]
        assert values(scope) == approx(plainly(own, choose, **options))


@pytest.fixture
def evaluate(tmp_path):
    def evaluate(*options, rows=LOG, target=None, form="parquet", oracle=True, command=job):
        frame, log = pl.DataFrame(rows, infer_schema_length=None), tmp_path / f"log.{form}"
        getattr(frame, f"write_{form}")(log)
        if target:
            (tmp_path / "target.csv").write_text(target)
            options += ("--target", tmp_path / "target.csv")
        if oracle:
            options += ("--oracle", write_mu(tmp_path / "mu.parquet", MU))
        return command("evaluate", log, *options)

    return evaluate


def only_policy(result):
    assert result.exit_code == 0, result.stderr
    (policy,) = result.result["policies"]
    return policy


def table_text():
    lines = (f"{c},{a},{p}\n" for c, chances in TABLE.items() for a, p in chances.items())
    return "context,action,probability\n" + "".join(lines)


def test_cells_and_rounds_give_the_same_weighted_intervals(evaluate):
    by_cell = only_policy(evaluate("--weight", "kept", target=table_text()))
    require_plain_values(by_cell, LOG, lambda row: TABLE[row["context"]], weight="kept")
    by_round = only_policy(evaluate("--weight", "kept", "--unit", "t", target=table_text()))
    assert by_round["effective_sample_size"] == approx(by_cell["effective_sample_size"])
    for name in ("ips", "snips", "dr"):  # they differ by Student's t at 2,500 units
        assert by_round["estimates"][name] == approx(by_cell["estimates"][name], abs=1e-4)
    assert by_round["gain"] == approx(by_cell["gain"], abs=1e-4)


def test_an_action_for_each_row(evaluate):
    policy = only_policy(evaluate("--target-action", "pick", "--weight", "kept"))
    require_plain_values(policy, LOG, lambda row: {row["pick"]: 1.0}, weight="kept")
    assert policy["reliable"]


def test_the_logging_policy_gains_nothing_on_itself_and_there_is_no_model(evaluate):
    policy = only_policy(evaluate("--target-probability", "propensity", oracle=False))
    mean = np.mean([row["reward"] for row in LOG])
    assert values(policy) == approx({"ips": mean, "snips": mean, "dm": None, "dr": None, "gain": 0})
    assert -0.001 < policy["gain"]["low"] <= 0 <= policy["gain"]["high"] < 0.001


def test_rules_read_a_text_log_and_keep_the_logged_action_where_none_holds(evaluate):
    policy = only_policy(evaluate(target=RULES, form="csv"))
    require_plain_values(policy, LOG, by_rules)
    assert policy["unchanged_share"] == approx(np.mean([not by_rules(row) for row in LOG]))


@pytest.mark.parametrize(
    ("start", "options", "rounds"),
    [("2 Mar 2026 03:00", (), 12), ("2026-03-02 03:00:00", ("--since", "2026-03-02"), 24)],
)
def test_rules_are_not_judged_on_the_rounds_that_shaped_them(evaluate, start, options, rounds):
    rows = [row | {"timestamp": f"2026-03-02 {row['t']:02}:00:00+09:00"} for row in LOG[:24]]
    target = f"rule,rank,action,held_out_from\ntrue,1E+00,a,{start}\n"  # noon in Tokyo
    result = evaluate("--timezone", "Asia/Tokyo", *options, rows=rows, target=target)
    assert only_policy(result)["rounds"] == rounds
    assert "2026-03-02 03:00:00+00:00" in result.result["notes"][0]


def test_no_rules_change_nothing(evaluate):
    policy = only_policy(evaluate(target="position,rule,rank,action\n"))
    assert (policy["gain"]["value"], policy["unchanged_share"]) == approx((0, 1))


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("random() < 0.5,1,a", "row 2: rule = 'random() < 0.5' depends on more than the row"),
        ("age IN (FROM 'other.csv'),1,a", "depends on more than the row"),
        ("true) THEN 0 WHEN (false,1,a", "is not one SQL expression"),
        ("true,first,a", "the rank 'first' is not a number"),
        ("true,1,", "row 2: the action is missing"),
        ("true,1,a\ntrue,1,b", "row 3: this rule already has an action of rank 1"),
        ("height > 2,1,a", "height"),
    ],
)
def test_rules_that_cannot_be_used(evaluate, line, named):
    result = evaluate(target=f"rule,rank,action\n{line}\n", rows=LOG[:5])
    assert result.exit_code == 2
    assert named in " ".join(result.stderr.split())


def test_rounds_repeated_within_a_unit_add_no_certainty(evaluate):
    once = only_policy(evaluate("--target-action", "pick"))["gain"]
    repeated = [row | {"user": row["t"]} for row in LOG] * 4
    gain = only_policy(evaluate("--target-action", "pick", "--unit", "user", rows=repeated))["gain"]
    assert gain["value"] == approx(once["value"])
    assert gain["high"] - gain["low"] == approx(once["high"] - once["low"], rel=0.15)


def test_without_propensities_there_is_the_direct_method_alone(evaluate):
    rows = [{name: v for name, v in row.items() if name != "propensity"} for row in LOG]
    policy = only_policy(evaluate(rows=rows, target=table_text(), oracle=False))
    truth = plainly(LOG, lambda row: TABLE[row["context"]])["dm"]
    direct = policy["estimates"].pop("dm")
    assert truth - 0.06 < direct["low"] < truth < direct["high"] < truth + 0.06
    assert {one["value"] for one in policy["estimates"].values()} == {None}
    assert policy["gain"]["value"] == approx(direct["value"] - policy["logged_value"])
    assert not policy["reliable"]
    assert policy["reason"].startswith("The log has no propensities")
    for options in (["--target-probability", "reward"], ["--target=uniform", "--propensity=p"]):
        result = evaluate(*options, rows=rows[:5])
        assert (result.exit_code, "--propensity" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("option", "good", "bad", "named"),
    [
        ("--target-action", "a", " ", "row 2: the target's choice is missing"),
        ("--target-probability", 0.0, 1.5, "row 2: the target's probability '1.5' is not"),
    ],
)
def test_a_row_without_a_usable_candidate_is_a_fault(evaluate, option, good, bad, named):
    rows = [row | {"pick": bad if row["t"] == 1 else good} for row in LOG[:5]]
    result = evaluate(option, "pick", rows=rows)
    assert result.exit_code == 3
    assert named in result.check("candidates")["message"]


def test_two_targets_are_refused(evaluate):
    result = evaluate("--target", "uniform", "--target-action", "pick", rows=LOG[:5])
    assert "--target and --target-action each give the target" in result.stderr


def test_the_terminal_marks_what_cannot_be_used_and_names_an_unlogged_action(evaluate):
    rows = [row | {"pick": "new"} for row in LOG[:200]]
    printed = evaluate("--target-action", "pick", rows=rows, command=cli).stdout
    for part in ("NOT RELIABLE", "TOO WIDE TO USE", "never logged: 'new'", "The gain is unknown"):
        assert part in printed
