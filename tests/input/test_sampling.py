"""The first rows of a file whose roles are not known."""

import json

import duckdb
import pytest

from regretlab.ingest.finder import Finder
from regretlab.ingest.first_rows import sample_file, with_true_format
from regretlab.warehouse.database import OFFLINE, Database
from tests.input.samples import write
from tests.support import write_parquet

ROWS = [{"item": "x", "user": {"page": "home"}}] * 3
EVENT = {"_label_cost": -1, "a": [1], "p": [1], "c": {"page": "home", "_multi": [{"_tag": "x"}]}}


@pytest.fixture
def sample():
    def sample(path):
        (file,) = Finder().find([str(path)])
        return sample_file(db, with_true_format(db, file), 2).to_pydict()

    with duckdb.connect(config=OFFLINE) as connection:
        db = Database(connection)
        yield sample


def test_a_sample_has_every_column_and_stops_early(sample, tmp_path):
    unnamed_index = ",item,click\n" + "0,x,no\n" * 1000 + "1,ragged\n"
    assert sample(write(tmp_path / "day=7/log.csv", unnamed_index)) == {
        "item": ["x", "x"],
        "click": ["no", "no"],
        "day": ["7", "7"],
    }
    lines = write(tmp_path / "log.jsonl", "\n".join(map(json.dumps, ROWS)))
    for path in (lines, write_parquet(tmp_path / "log.parquet", ROWS)):
        found = sample(path)
        assert (list(found), found["user.page"]) == (["item", "user", "user.page"], ["home"] * 2)


def test_dsjson_is_known_by_its_columns(sample, tmp_path):
    found = sample(write(tmp_path / "log.json", "[]\n" + json.dumps(EVENT)))
    assert [found[name] for name in ("action", "reward", "c.page")] == [["x"], ["1.0"], ["home"]]
