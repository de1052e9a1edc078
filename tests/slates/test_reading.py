"""The shapes in which slates are logged, and the slates that cannot be scored."""

import json

import polars as pl
import pytest
from pytest import approx

from regretlab.errors import InputError
from tests.slates.worlds import AS_SLATES, SCORED, by_scores, random_rows, searched
from tests.support import day, write_parquet

OFFER = {"offer": [*"abc"], "scores": [0.5, 0.25, 0.125]}
EFFECTS = ("--position-effects", "1,0.5")
# The best slate is a, b: 0.5 + 0.25 / 2. This one is c, a: 0.125 + 0.5 / 2.
REGRET = 0.625 - 0.375


def slate(request, items="ca", hours=(0, 0), **changes):
    shown = zip(items, hours, strict=True)
    rows = [
        OFFER
        | {"request": request, "position": place, "action": item, "reward": 1.0}
        | {"timestamp": day(0, hour), "id": f"{request}/{place}"}
        for place, (item, hour) in enumerate(shown, 1)
    ]
    rows[-1] |= changes
    return rows


def details(found):
    return [(one.reason, one.detail) for one in found.ledger.examples]


def test_a_flawed_slate_is_rejected_whole(scan, tmp_path):
    rows = [
        *slate("item", "aa"),
        *slate("position", position=1),
        *slate("scores", scores=[0.5, 0.25, 0.75]),
        *slate("reward", reward=7.0),
        *slate("half", position=1.5),
        *slate(None),
        *(row for number in range(20) for row in slate(f"sound {number}")),
    ]
    log = write_parquet(tmp_path / "log.parquet", rows)
    found = scan(log, *AS_SLATES, *SCORED, *EFFECTS, "--max-rejected", 0.3)
    assert (found.ledger.rounds, found.ledger.rows_rejected) == (40, 12)
    assert found.regret == approx({"all": 20 * REGRET})
    assert details(found) == [
        ("required_values", "position '1.5' is not a whole number from 0 to 1000"),
        *[("required_values", "slate is missing")] * 2,
        ("reward_bounds", "reward 7.0"),
        *[("slates", "slate 'item' shows an item twice")] * 2,
        *[("slates", "slate 'position' has a position twice")] * 2,
        *[("slates", "slate 'scores' gives an item two scores")] * 2,
        ("slates", "slate 'reward' has another row that was rejected"),
        ("slates", "slate 'half' has another row that was rejected"),
    ]
    assert found.value("SELECT count(*) FROM rounds") == 40


def test_a_stray_zero_moves_no_effect_and_rows_are_not_sampled_apart(scan, tmp_path):
    rows = [*slate("zero", position=0), *slate("thinned", weight=5)]
    rows += [row for number in range(20) for row in slate(f"sound {number}")]
    log = write_parquet(tmp_path / "log.parquet", [{"weight": 2} | row for row in rows])
    found = scan(log, *AS_SLATES, *SCORED, *EFFECTS, "--weight", "weight", "--max-rejected", 0.1)
    assert found.regret == approx({"all": 2 * 20 * REGRET})
    assert {detail for _, detail in details(found)} == {
        "slate 'zero' has a position 0, though the log counts from 1",
        "slate 'thinned' has rows of different weights, so it was not sampled whole",
    }


def test_a_row_that_was_logged_twice_leaves_its_slate_standing(scan, tmp_path):
    log = write_parquet(tmp_path / "log.parquet", [*slate("one"), slate("one")[0]])
    found = scan(log, *AS_SLATES, *SCORED, *EFFECTS, "--id", "id", "--max-rejected", 0.5)
    assert found.regret == approx({"all": REGRET})
    assert found.value("SELECT sum(gap) FROM rounds") == approx(REGRET)


@pytest.mark.parametrize("in_one_file", [True, False])
def test_a_slate_belongs_to_the_period_of_its_last_row(scan, tmp_path, in_one_file):
    rows = [*slate("early", hours=(9, 9)), *slate("cut", hours=(23.9, 24.1))]
    rows += slate("late", hours=(30, 30))
    for number, part in enumerate([rows] if in_one_file else [rows[:3], rows[3:]]):
        write_parquet(tmp_path / "logs" / f"{number}.parquet", part)
    for limit, slates in (("--until", ["early"]), ("--since", ["cut", "late"])):
        found = scan(tmp_path / "logs", *AS_SLATES, *SCORED, *EFFECTS, limit, day(1).date())
        assert found.regret == approx({"all": len(slates) * REGRET})
        assert found.pairs("SELECT slate, count(*) FROM rounds GROUP BY ALL") == dict.fromkeys(
            slates, 2
        )
        assert found.ledger.rows_filtered == 6 - 2 * len(slates)


def test_a_click_finds_its_item_and_a_pending_slate_waits_whole(scan, tmp_path):
    rows = [
        *slate("old", hours=(0, 0)),
        *slate("cut", hours=(8.9, 9.1)),
        *slate("new", hours=(10, 10)),
    ]
    clicks = [{"request": "old", "item": "a", "timestamp": day(0, 0.5)}]
    found = scan(
        write_parquet(tmp_path / "log.parquet", pl.DataFrame(rows).drop("reward").to_arrow()),
        *(*AS_SLATES, *SCORED, *EFFECTS, "--reward-action", "item", "--reward-window", "1h"),
        *("--rewards", write_parquet(tmp_path / "clicks.parquet", clicks)),
    )
    assert found.pairs("SELECT slate, action, reward FROM rounds") == {
        ("old", "c"): 0,
        ("old", "a"): 1,
    }
    assert (found.ledger.rows_filtered, found.ledger.rows_pending) == (4, 4)


def in_lists(rows):
    own = pl.DataFrame(rows).sort("request", "position").group_by("request", maintain_order=True)
    return own.agg(
        pl.col("timestamp", "policy", "context").first(),
        *("action", "reward"),
        pl.col("offer", "scores").first(),
        clicked=pl.col("action").filter(pl.col("reward") > 0),
    )


@pytest.mark.parametrize("name", ["log.parquet", "log.jsonl", "log.csv"])
def test_lists_in_one_row_give_what_a_row_for_each_item_gives(scan, tmp_path, name):
    rows = random_rows(6, slates=40)
    slates = in_lists(rows).with_columns(
        offer=pl.lit([*"abcdef"]), scores=pl.lit([0.5, 0.25, 0.75, 0.125, 0.25, 0.375])
    )
    items = slates.with_columns(position=pl.int_ranges(1, pl.col("action").list.len() + 1))
    expected, _ = searched(
        items.explode("action", "position").to_dicts(), by_scores([1, 0.5, 0.25, 0.2])
    )
    if name == "log.csv":
        as_text = pl.selectors.list().map_elements(lambda one: json.dumps(one.to_list()), pl.String)
        slates.with_columns(as_text).write_csv(tmp_path / name)
    else:
        (slates.write_parquet if name == "log.parquet" else slates.write_ndjson)(tmp_path / name)
    for rewards in ((), ("--reward-action", "clicked")):
        found = scan(tmp_path / name, *SCORED, "--position-effects", "1,0.5,0.25,0.2", *rewards)
        assert found.regret == approx(expected)
        assert (found.ledger.rows_read, found.ledger.rounds) == (len(rows), len(rows))
        assert found.value("SELECT sum(reward) FROM rounds") == sum(row["reward"] for row in rows)


def test_every_row_of_lists_is_accounted_for(scan, tmp_path):
    lists = [("ca", [1, 0]), ("ca", [1]), ("", []), (None, [1]), ("aa", [0, 0]), ("ab", [0, 0])]
    rows = [
        OFFER
        | {"id": f"r{number}", "action": items if items is None else [*items], "reward": rewards}
        for number, (items, rewards) in enumerate(lists)
    ]
    (tmp_path / "job.toml").write_text("where = \"id <> 'r5'\"")
    found = scan(
        write_parquet(tmp_path / "log.parquet", [*rows, rows[0]]),
        *(
            *SCORED,
            *EFFECTS,
            "--id",
            "id",
            "--config",
            tmp_path / "job.toml",
            "--max-rejected",
            0.8,
        ),
    )
    assert found.regret == approx({"all": REGRET})
    assert (found.ledger.rounds, found.ledger.rows_filtered) == (2, 1 + 2)
    assert details(found) == [
        *[("required_values", "row 2 has 2 items, and 1 values in reward")] * 2,
        ("required_values", "row 4 has no list of items"),
        *(("duplicates", f"id 'r0/{position}'") for position in (1, 2)),
        *[("slates", "slate 'r4' shows an item twice")] * 2,
    ]


def test_a_list_of_items_with_one_reward_is_one_action(scan, tmp_path):
    rows = [{"action": [*items], "reward": 1.0} for items in ("ab", "ba", "ab")]
    found = scan(write_parquet(tmp_path / "log.parquet", rows), "--estimate-oracle")
    assert found.pairs("SELECT action, rounds FROM regret_by_action") == {"[a, b]": 2, "[b, a]": 1}


def test_the_slots_of_dsjson_are_a_slate(scan, tmp_path):
    def event(number, order):
        outcomes = [
            {"_label_cost": -(item == 0), "_a": order[slot:], "_p": [1 / (3 - slot)] * (3 - slot)}
            for slot, item in enumerate(order)
        ]
        actions = {"_multi": [{"_tag": name} for name in "abc"], "_slots": [{}] * 3}
        return {"EventId": str(number), "c": actions, "_outcomes": outcomes}

    orders = [[0, 1, 2], [2, 0, 1], [1, 2, 0]]
    (tmp_path / "log.dsjson").write_text(
        "\n".join(json.dumps(event(*one)) for one in enumerate(orders))
    )
    mu = [{"action": item, "mu": value} for item, value in zip("abc", (1.0, 0.0, 0.0), strict=True)]
    found = scan(tmp_path / "log.dsjson", "--oracle", write_parquet(tmp_path / "mu.parquet", mu))
    assert found.regret == {"all": 0}  # every slate shows every item
    assert found.graph.value("rounds").kind == "conditional"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--slate", "request"), "Name it with --position"),
        (("--position", "position"), "--position is for slates"),
        ((*AS_SLATES, "--position-effects", "1"), "has 1 number, but positions run from 1 to 2"),
        (("--reward-action", "action"), "needs a table of rewards, or a list of items"),
    ],
)
def test_options_that_do_not_fit_are_refused(scan, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        scan(write_parquet(tmp_path / "log.parquet", slate("one")), *SCORED, *options).ledger  # noqa: B018
