"""No column gets a wrong role in silence, from `init` or in a config that was written by hand."""

from unittest.mock import Mock

import duckdb
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regretlab.jobs.init import write_config
from regretlab.profiling.columns import profile
from regretlab.profiling.config import propose
from regretlab.profiling.evidence import propensity_fit
from regretlab.profiling.samples import Sample

ROWS = 3000
RNG = np.random.default_rng(0)
SECOND = np.timedelta64(1000, "ms")
TIME = np.datetime64("2026-03-02", "ms") + np.sort(RNG.integers(14 * 86400, size=ROWS)) * SECOND
DAY = (TIME - np.datetime64("2026-03-02")) // np.timedelta64(1, "D")
NAMES, PAGES = np.array(["kiwi", "lime", "pear", "plum"]), np.array(["home", "cart", "search"])
PAGE, USER = RNG.integers(3, size=ROWS), RNG.integers(300, size=ROWS)
# 40% of rounds explore, and the others play the page's own action.
ARM = np.where(RNG.random(ROWS) < 0.4, RNG.integers(4, size=ROWS), PAGE)
CHANCE = 0.1 + 0.6 * (ARM == PAGE)
MU = 0.1 + 0.1 * ARM
CLICK = (RNG.random(ROWS) < MU).astype(int)
HELD, IDS = RNG.random(ROWS) < 0.2, np.array([f"e{n}" for n in RNG.permutation(ROWS)])
LOG = {"timestamp": TIME, "page": PAGES[PAGE], "action": NAMES[ARM], "reward": CLICK}
CLICKS = {"id": IDS[CLICK > 0], "timestamp": TIME[CLICK > 0] + SECOND}
UNREWARDED = {"reward": None, "id": IDS}
# Three of the four items, in a random order.
SHOWN = NAMES[RNG.random((ROWS // 3, 4)).argsort()[:, :3]]
SLATES = {"timestamp": TIME[::3].repeat(3), "action": SHOWN.ravel(), "rank": np.arange(ROWS) % 3}
# A row for each day, page and action.
TOTALS = (
    pl.DataFrame(LOG)
    .group_by(pl.col("timestamp").dt.date(), "page", "action", maintain_order=True)
    .agg(pl.col("reward").sum(), shown=pl.len())
    .to_dict()
)
EVERY_CHANCE = 0.1 + 0.6 * np.eye(4)[PAGE]


def frame(changes):
    return pl.DataFrame({name: one for name, one in (LOG | changes).items() if one is not None})


def proposed(changes, rewards=None):
    """The active settings, with a derived one as its SQL, and each setting's doubt."""

    def sample(rows):
        return Sample(
            profile(rows),
            {Mock(format="parquet", **{"name.name": "log"}): len(rows)},
            1,
            True,
            None,
        )

    found = propose(sample(frame(changes)), rewards and sample(pl.DataFrame(rewards)))
    derived = {name: one for one in found if one.key == "derive" for name in one.value}
    values, doubts = {}, {}
    for one in found:
        source = derived.get(one.value) if isinstance(one.value, str) else None
        doubts[one.key] = one.doubt + (source.doubt if source else "")
        if one.active:
            values[one.key] = source.value[one.value] if source else one.value
    return values, doubts


def test_a_plain_log_has_no_role_in_doubt():
    values, doubts = proposed({"propensity": CHANCE, "weight": 10 - 9 * CLICK, "user_id": USER})
    assert (values["propensity"], values["weight"], values["unit"]) == (
        "propensity",
        "weight",
        "user_id",
    )
    assert [key for key in doubts if doubts[key]] == ["context"]


def test_versions_in_turn_are_not_taken_for_a_property_of_the_action():
    assert not proposed({"model_version": np.where(DAY < 7, "v1", "v2")})[1]["policy"]


@pytest.mark.parametrize(
    ("changes", "right"),
    [
        ({"weight": 1 + 4.5 * ARM}, {"weight": None}),
        (
            {"reward": None, "success": RNG.random(ROWS) < 0.98, "engaged": CLICK},
            {"reward": "engaged"},
        ),
        ({"shown": NAMES[ARM, None].tolist(), "pool": [list(NAMES)] * ROWS}, {"available": "pool"}),
        ({"next_actions": [list(NAMES)] * ROWS}, {"available": None}),
        ({"timestamp": None, "signup_date": TIME[USER]}, {"time": None}),
        ({"timestamp": None, "created_at": TIME[USER], "user": USER}, {"time": None}),
        ({"timestamp": pl.Series(TIME).dt.to_string("%d %b %Y %H:%M")}, {"time": "timestamp"}),
        ({"model": RNG.choice(["iPhone", "Pixel"], ROWS)}, {"policy": None}),
        ({"policy": np.where(HELD, "random_forest", "ucb")}, {"policy": "policy", "control": None}),
        ({"probability": MU}, {"propensity": None}),
        ({"probability": MU, "p": CHANCE}, {"propensity": "p"}),
        ({"log_prob": np.log(CHANCE)}, {"propensity": 'exp(try_cast("log_prob" AS DOUBLE))'}),
        (
            {"weight": 1 / CHANCE},
            {"propensity": '1 / try_cast("weight" AS DOUBLE)', "weight": None},
        ),
        (
            {"page": None, "seen": np.eye(3, dtype=int)[PAGE]},
            {"context": ["seen"], "reward": "reward"},
        ),
        ({"day": [f"d{n}" for n in DAY // 5]}, {"context": ["page"], "feature": None}),
        ({"vector": RNG.normal(size=(ROWS, 5))}, {"feature": ["page", "vector"]}),
        ({"age": 100.0 * ARM + DAY, "propensity": CHANCE}, {"feature": None}),
        (
            {"margin": CLICK * 2.5, "unsubscribed": HELD},
            {"metric": {"margin": "up", "unsubscribed": "down"}, "feature": None},
        ),
        (SLATES | {"request": np.arange(ROWS) // 3}, {"slate": "request", "position": "rank"}),
        (SLATES, {"slate": 'try_cast("timestamp" AS VARCHAR)', "position": "rank"}),
        ({"timestamp": TIME[::3].repeat(3), "rank": RNG.integers(3, size=ROWS)}, {"slate": None}),
        (
            {
                "action": None,
                "items": SHOWN.repeat(3, 0),
                "reward": RNG.integers(2, size=(ROWS, 3)),
            },
            {"action": "items", "reward": "reward", "slate": None},
        ),
        (
            {
                "action": None,
                "reward": None,
                "items": SHOWN.repeat(3, 0),
                "clicked": SHOWN.repeat(3, 0)[:, :1],
            },
            {"action": "items", "reward_action": "clicked", "reward": None},
        ),
        (
            {"reward": RNG.binomial(100 + USER, 0.2), "impressions": 100 + USER},
            {"trials": "impressions", "reward_bounds": [0, 1]},
        ),
        (TOTALS, {"trials": "shown", "reward": "reward"}),
        (TOTALS | {"reward": TOTALS["reward"].clip(0, 1)}, {"trials": "shown", "reward": "reward"}),
        (
            {"action": NAMES[PAGE], "served_action": NAMES[ARM], "propensity": CHANCE},
            {"action": "served_action"},
        ),
        (
            SLATES
            | {
                "timestamp": TIME[::3].repeat(3) + SLATES["rank"] * 9 * SECOND,
                "load": np.arange(ROWS) // 3,
            },
            {"slate": "load", "position": "rank"},
        ),
    ],
    ids=lambda one: "-".join(one),
)
def test_the_values_decide_a_role(changes, right):
    values, _ = proposed(changes)
    assert {key: values.get(key) for key in right} == right


@pytest.mark.parametrize(
    ("changes", "key", "named"),
    [
        ({"greedy": NAMES[PAGE]}, "action", "greedy"),
        ({"action": RNG.choice(["GET", "PUT"], ROWS), "layout": NAMES[ARM]}, "action", "layout"),
        ({"reward": RNG.choice([5, 10], ROWS), "redeemed": CLICK}, "reward", "redeemed"),
        ({"reward": None, "success": CLICK}, "reward", "could mean something else"),
        ({"reward": MU}, "reward", "action fixes it"),
        ({"reward": CLICK.cumsum()}, "reward", "running total"),
        ({"event_time": TIME - 9 * SECOND}, "time", "event_time"),
        ({"propensity": MU}, "propensity", "more often than it says"),
        ({"policy": RNG.choice(["auto", "life"], ROWS)}, "policy", "Only its name"),
        ({"options": [["sound", "hints", one] for one in NAMES[ARM]]}, "available", "never played"),
        ({"segment": np.where(CLICK & HELD, "buyer", "other")}, "segment", "gives the reward away"),
        ({"customer_id": USER + 1000 * ARM}, "unit", "one action"),
        (
            {
                "action": NAMES[USER % 4],
                "layout": RNG.choice(list("wxyz"), ROWS),
                "p": [0.25] * ROWS,
            },
            "action",
            "layout",
        ),
        ({"reward": np.where(HELD, -1, CLICK * MU)}, "reward", "If -1 means"),
        ({"event": np.where(CLICK, "click", "impression")}, "reward", "repeat a round"),
        ({"strategy": np.where(HELD, "random", "greedy")}, "policy", "branches of one policy"),
        ({"multiplier": 1 + 19 * (PAGE == 0)}, "weight", "rows were sampled"),
        (
            {"reward": None, "opened": HELD, "minutes": 1 + ARM + RNG.random(ROWS)},
            "reward",
            "minutes",
        ),
        ({"chosen_placement": PAGES[USER % 3]}, "action", "chosen_placement"),
        ({"action": NAMES[USER % 4], "dose": ARM + 0.5}, "action", "dose"),
        ({"test": np.where(HELD, "control_panel", "home")}, "policy", "Only its values"),
        ({"is_holdout": HELD}, "policy", "play as the others do"),
        (
            SLATES | {"rank": None, "attempt": SLATES["rank"], "request": np.arange(ROWS) // 3},
            "slate",
            "shown together",
        ),
        (TOTALS | {"shown": None}, "trials", "export their number"),
    ],
    ids=lambda one: "-".join(one) if isinstance(one, dict) else "",
)
def test_a_doubtful_role_is_marked_with_its_rival_or_the_cause(changes, key, named):
    assert named in proposed(changes)[1][key]


def test_a_column_of_the_rewards_is_explained_or_marked():
    every = {"id": IDS, "timestamp": TIME + SECOND}
    assert proposed(UNREWARDED, every | {"label": CLICK})[0]["reward"] == "label"
    events = every | {"type": np.where(CLICK, "click", "unclick")}
    assert proposed(UNREWARDED, events)[0]["reward_where"].endswith("IN ('click')")
    assert "'kind'" in proposed(UNREWARDED, every | {"kind": 3 + CLICK})[1]["reward_combine"]
    numbered = {"id": np.arange(ROWS)}
    coded = every | numbered | {"event_code": 3 + CLICK}
    assert "'event_code'" in proposed(UNREWARDED | numbered, coded)[1]["reward_combine"]
    ordered = every | {"order_id": ("o" + pl.Series(IDS)).set(pl.Series(CLICK == 0), None)}
    assert "'order_id'" in proposed(UNREWARDED, ordered)[1]["reward_combine"]
    for event, is_marked in {"click": False, "unsubscribe": True}.items():
        rows = CLICKS | {"event": [event] * CLICK.sum()}
        assert ("'event'" in proposed(UNREWARDED, rows)[1]["reward_combine"]) == is_marked
    assert not proposed(UNREWARDED, CLICKS)[1]["reward_combine"]


def test_rewards_that_number_themselves_are_joined_by_their_other_id():
    rows = CLICKS | {"id": np.arange(CLICK.sum()), "impression": np.flatnonzero(CLICK)}
    assert proposed({"reward": None, "id": np.arange(ROWS)}, rows)[0]["reward_id"] == "impression"


def test_an_archive_of_tests_compares_headlines_within_each():
    impressions = RNG.integers(3000, 3100, 200)
    archive = dict.fromkeys(LOG) | {"created_at": TIME[:200], "impressions": impressions}
    archive |= {"test_id": IDS[:50].repeat(4), "headline": IDS[:200], "clicks": USER[:200]}
    values, _ = proposed(archive)
    assert (values["action"], values["context"]) == ("headline", ["test_id"])


@pytest.mark.parametrize(
    "changes",
    [
        TOTALS | {"reward": (TOTALS["reward"] / TOTALS["shown"]).round(4)},
        frame({"timestamp": TIME.astype("datetime64[D]")}).group_by(*LOG).len("count").to_dict(),
    ],
    ids=["means", "merged rounds"],
)
def test_a_reward_for_each_of_a_rows_rounds_is_added_up(scan, tmp_path, changes):
    frame(changes).write_csv(tmp_path / "log.csv")
    write_config([str(tmp_path / "log.csv")], [], tmp_path / "job.toml")
    found = scan("--config", tmp_path / "job.toml", "--estimate-oracle")
    assert found.pairs("SELECT rounds, total_reward FROM regret_by_policy") == {ROWS: CLICK.sum()}


@pytest.mark.parametrize(
    "changes",
    [
        {"arms": [list(NAMES[::-1])] * ROWS, "probs": EVERY_CHANCE[:, ::-1].tolist()},
        {"action": ARM, "pmf": EVERY_CHANCE},
    ],
    ids=["by offer", "by number"],
)
def test_the_propensity_is_taken_from_a_list_of_every_actions_chance(changes):
    sql = proposed(changes)[0]["propensity"]
    chances = duckdb.from_arrow(frame(changes).to_arrow()).select(f"{sql} AS p").fetchnumpy()["p"]
    assert chances == pytest.approx(CHANCE)


def test_purchases_that_number_themselves_are_joined_by_user_and_item():
    bought = {"id": np.arange(CLICK.sum()), "user": USER[CLICK > 0], "sku": NAMES[ARM][CLICK > 0]}
    values, _ = proposed({"reward": None, "id": np.arange(ROWS), "user": USER}, CLICKS | bought)
    assert [values[key] for key in ("unit", "reward_unit", "reward_action")] == [
        "user",
        "user",
        "sku",
    ]


@pytest.mark.parametrize(
    ("changes", "policies"),
    [
        (
            {"is_holdout": np.where(HELD, "Yes", "No"), "model_version": [f"1.{n}" for n in DAY]},
            ["bandit"] * ROWS,
        ),
        (
            {"holdout": HELD, "model_version": np.where(DAY < 7, "1.1", "1.10")},
            np.where(DAY < 7, "1.1", "1.10"),
        ),
        ({"policy": np.where(HELD, "holdout", [f"v{n}" for n in DAY])}, ["bandit"] * ROWS),
        (
            {"arm_group": np.where(HELD, "holdout", "live"), "model": DAY // 7},
            (DAY // 7).astype(str),
        ),
    ],
    ids=["daily", "weekly", "one column", "two groups"],
)
def test_a_holdout_and_versions_make_one_policy(scan, tmp_path, changes, policies):
    frame(changes).write_csv(tmp_path / "log.csv")
    config = tmp_path / "job.toml"
    found = {
        one.key: one.value
        for one in write_config([str(tmp_path / "log.csv")], [], config).proposals
    }
    assert (found["control"], found["context"]) == ("holdout", ["page"])
    rounds = scan("--config", config, "--estimate-oracle").pairs(
        "SELECT policy, rounds FROM regret_by_policy"
    )
    assert rounds == dict(
        zip(*np.unique(np.where(HELD, "holdout", policies), return_counts=True), strict=True)
    )


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(2, 12))
def test_true_propensities_are_never_refuted_and_halved_ones_are(seed, actions):
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet([2] * actions, ROWS)
    played = (chances.cumsum(axis=1) < rng.random((ROWS, 1))).sum(axis=1)
    (action,) = profile(pl.DataFrame({"action": played}))
    logged, ones = pl.Series(chances[np.arange(ROWS), played]), pl.Series(np.ones(ROWS))
    assert propensity_fit(logged, action, None, ones) in ("fits", "unclear")
    assert propensity_fit(logged / 2, action, None, ones) == "high"


@pytest.mark.parametrize(
    ("changes", "options", "problem"),
    [
        ({"w": 10 - 9 * CLICK, "session": USER}, ["--weight", "w"], None),
        ({"timestamp": TIME.astype("datetime64[D]"), "rank": PAGE}, [], None),
        ({"reward": np.ones(ROWS)}, [], "Every round has the reward 1."),
        ({"reward": MU}, [], "Each action has the same reward"),
        ({"w": 1 + 4.5 * ARM}, ["--weight", "w"], "The action fixes the weight 'w'"),
        ({"shown": NAMES[ARM, None].tolist()}, ["--available", "shown"], "has one action"),
        ({"day": DAY}, ["--context", "day"], "as a date would"),
        (SLATES | {"request": np.arange(ROWS) // 3}, [], "--slate request --position rank"),
        (TOTALS | {"reward": TOTALS["reward"] / TOTALS["shown"]}, [], "--trials shown"),
        ({"user_id": USER, "policy": USER % 2}, [], "without --unit user_id"),
        ({"user_id": USER, "policy": USER % 2}, ["--unit", "user_id"], None),
        ({"user_id": USER, "policy": HELD}, [], None),
        (UNREWARDED, ["--id", "id", "--rewards", "r.parquet"], "whatever it has in 'label'"),
    ],
)
def test_the_check_catches_a_config_that_was_written_by_hand(
    scan, tmp_path, monkeypatch, changes, options, problem
):
    monkeypatch.chdir(tmp_path)
    frame(changes).write_parquet("log.parquet")
    pl.DataFrame({"id": IDS, "label": CLICK}).head(ROWS // 2).write_parquet("r.parquet")
    check = scan("log.parquet", "--estimate-oracle", *options).check("roles")
    assert check["status"] == ("warned" if problem else "passed")
    assert (problem or "Nothing shows") in check["message"]
