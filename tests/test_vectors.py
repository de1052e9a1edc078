"""Lists of numbers as features, and one-hot lists as contexts."""

import json

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from pytest import approx

from regretlab.errors import InputError
from tests.support import day, write_parquet

ROUNDS = 6000


def columns():
    """Action 1 is best where the second number is positive, and action 0 elsewhere."""
    rng = np.random.default_rng(0)
    taste, action = rng.normal(size=(ROUNDS, 3)).round(2), rng.integers(2, size=ROUNDS)
    reward = rng.random(ROUNDS) < np.where(action == (taste[:, 1] > 0), 0.8, 0.2)
    log = {"timestamp": [day(8 * n / ROUNDS) for n in range(ROUNDS)], "action": action}
    return log | {"reward": reward, "propensity": [0.5] * ROUNDS}, taste


@pytest.mark.parametrize("kind", ["list", "fixed", "text"])
def test_a_list_teaches_what_its_numbers_teach_as_columns(scan, tmp_path, kind):
    log, taste = columns()
    apart = write_parquet(tmp_path / "apart.parquet", log | dict(zip("abc", taste.T, strict=True)))
    features = [part for name in "abc" for part in ("--feature", name)]
    expected = scan(apart, "--estimate-oracle", *features).value(
        "SELECT gain FROM headroom_by_policy"
    )
    assert expected == approx(0.8 - 0.5, abs=0.04)
    lists = {
        "list": taste.tolist(),
        "fixed": pa.array(taste.tolist(), pa.list_(pa.float32(), 3)),
        "text": [json.dumps(one) for one in taste.tolist()],
    }
    path = write_parquet(tmp_path / "log.parquet", log | {"taste": lists[kind]})
    found = scan(path, "--estimate-oracle", "--feature", "taste")
    assert found.value("SELECT gain FROM headroom_by_policy") == approx(expected, abs=0.005)
    rules = {row["rule"] for row in found.rows("FROM suggested_policy")}
    counts = [duckdb.read_parquet(str(path)).filter(rule).shape[0] for rule in rules]
    assert len(counts) > 1
    assert sum(counts) == ROUNDS  # the rules run on the log as it is


def test_a_list_of_another_length_is_refused(scan, tmp_path):
    log, taste = columns()
    path = write_parquet(tmp_path / "log.parquet", log | {"taste": [None, [], [1.0], *taste[3:]]})
    with pytest.raises(InputError, match="'taste' has a value that is not a list of 3 numbers"):
        scan(path, "--estimate-oracle", "--feature", "taste")


def test_too_long_a_list_is_refused(scan, tmp_path):
    path = write_parquet(tmp_path / "log.parquet", [{"action": 0, "reward": 1, "v": [0.5] * 768}])
    with pytest.raises(InputError, match="768 features, and the most is 200"):
        scan(path, "--estimate-oracle", "--feature", "v")


def test_a_one_hot_list_is_a_context(scan, tmp_path):
    rows = [{"seen": seen, "action": "a", "reward": 1} for seen in ([1, 0], [0, 1], [1, 0])]
    found = scan(
        write_parquet(tmp_path / "log.parquet", rows), "--estimate-oracle", "--context", "seen"
    )
    assert found.pairs("SELECT context, rounds FROM regret_by_context") == {
        "[1, 0]": 2,
        "[0, 1]": 1,
    }
