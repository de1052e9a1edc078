"""Today's code publishes all that the release of format 2 did. It may publish more."""

import gzip
import json
import math

import pytest

from tests.frozen.jobs import JOBS
from tests.frozen.results import plain_values, published_by, stored_file
from tests.support import on_two_threads

SHARED = {"demo": "demo", "shop": "shop_demo"}  # the fixtures that run these jobs anyway


def differences(stored, found, place=""):
    if isinstance(stored, dict) and isinstance(found, dict):
        for key, value in stored.items():
            yield from differences(value, found.get(key, "(missing)"), f"{place}/{key}")
    elif place.endswith("/columns"):  # new ones go last
        if found[: len(stored)] != stored:
            yield place, stored, found
    elif isinstance(stored, list) and isinstance(found, list) and len(stored) == len(found):
        for number, pair in enumerate(zip(stored, found, strict=True)):
            yield from differences(*pair, f"{place}/{number}")
    elif isinstance(stored, float) and isinstance(found, float):
        if not math.isclose(stored, found, rel_tol=1e-8, abs_tol=1e-10):
            yield place, stored, found
    elif stored != found:
        yield place, stored, found


@pytest.mark.parametrize("name", JOBS)
def test_tables_json_and_exit_code(name, tmp_path, request):
    stored = json.loads(gzip.decompress(stored_file(name).read_bytes()))
    if name in SHARED:
        done = request.getfixturevalue(SHARED[name])
        found = plain_values(name, done, done.folder.parents[2])
    else:
        with on_two_threads():
            found = published_by(name, tmp_path)
    facts = stored.get("tables", {}).get("run", {}).get("values", {})
    if facts.get("comparator") == ["estimated_oracle"]:
        del facts["oracle_fingerprint"]  # it hashes the last bit of each μ; `oracle` has the values
    assert list(differences(stored, found))[:10] == []


def test_a_moved_figure_a_lost_key_and_a_moved_column_are_differences():
    stored = {"a": [0.1, 0.2], "b": 1, "columns": [["x", "INT"]]}
    found = {"a": [0.1, 0.200001], "columns": [["y", "INT"], ["x", "INT"]], "new": 2}
    assert [place for place, *_ in differences(stored, found)] == ["/a/1", "/b", "/columns"]
