"""Regret against the best slate."""

import numpy as np

from tests.slates.worlds import (
    AS_SLATES,
    ITEMS,
    SCORED,
    assert_as_searched,
    by_table,
    random_mu,
    random_rows,
    write_mu,
)
from tests.support import day, write_parquet


def test_a_catalogue_limits_the_best_slate(scan, tmp_path):
    rows, mu = random_rows(4), random_mu(4)
    gone = {row["request"] for row in rows if row["action"] == "a" and row["timestamp"] >= day(1)}
    rows = [row for row in rows if row["request"] not in gone]
    entries = [{"action": item, "valid_until": day(1) if item == "a" else None} for item in ITEMS]
    found = scan(
        write_parquet(tmp_path / "log.parquet", rows),
        *(*AS_SLATES, "--oracle", write_mu(tmp_path / "mu.parquet", mu)),
        *("--catalogue", write_parquet(tmp_path / "catalogue.parquet", entries)),
    )
    for row in rows:
        row["offer"] = ITEMS[row["timestamp"] >= day(1) :]
        row["scores"] = [0] * len(row["offer"])
    assert_as_searched(found, rows, by_table(mu))


def test_an_estimate_has_the_position_as_a_context(scan, tmp_path):
    rows = random_rows(5, slates=400)
    found = scan(write_parquet(tmp_path / "log.parquet", rows), *AS_SLATES, "--estimate-oracle")
    found.graph.table("contexts")
    estimated = found.pairs(
        "SELECT context ->> 0, position::INTEGER, action, mu FROM oracle NATURAL JOIN contexts"
    )
    assert_as_searched(found, rows, by_table(estimated), ITEMS)


def test_items_stay_in_place_where_the_order_makes_no_difference(scan, tmp_path):
    shared = {"request": 1, "reward": 0.0, "offer": [*"abcd"], "scores": [0.5, 0.375, 0.25, 0.125]}
    rows = [shared | {"position": place, "action": item} for place, item in enumerate("dba")]
    found = scan(write_parquet(tmp_path / "log.parquet", rows), *AS_SLATES, *SCORED)
    gaps = found.pairs("SELECT position, regret FROM regret_by_position")
    assert gaps == {0: 0.25 - 0.125, 1: 0, 2: 0}  # only d is wrong, and c belongs there


def test_the_log_shows_the_effects_of_positions_and_contradicts_wrong_ones(scan, tmp_path):
    """The better items are mostly put first, so the raw means would overstate the effects."""
    rng, appeal, effects = np.random.default_rng(0), np.array([0.8, 0.4, 0.2]), np.array([1, 0.5])
    shown = (np.log(appeal) * 2 + rng.gumbel(size=(6000, 3))).argsort(axis=1)[:, :0:-1]
    columns = {
        "request": np.arange(6000).repeat(2),
        "position": np.tile([1, 2], 6000),
        "action": shown.ravel(),
        "reward": (rng.random(shown.shape) < appeal[shown] * effects).ravel(),
        "offer": [[0, 1, 2]] * 12000,
        "scores": [appeal.tolist()] * 12000,
    }
    log = write_parquet(tmp_path / "log.parquet", columns)
    found = scan(log, *AS_SLATES, *SCORED)
    (_, second) = found.rows("FROM position_effects")
    assert 0.42 < second["effect_low"] < 0.5 < second["effect_high"] < 0.58
    assert found.check("slates")["status"] == "warned"
    assert "but regret assumes 1.00" in found.check("slates")["message"]
    found = scan(log, *AS_SLATES, *SCORED, "--position-effects", "0.9,0.45")
    assert found.check("slates")["status"] == "passed"
