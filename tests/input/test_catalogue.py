"""A column that says when an action was on offer must not pass for decoration."""

import pyarrow as pa
import pytest

from regretlab.errors import InputError
from regretlab.ingest.small_tables.catalogue import _require_known_columns
from regretlab.ingest.small_tables.sheets import Sheet


def require_known(name, *values):
    columns = [pa.array(["red", "blue"]), pa.array(values, pa.string())]
    sheet = Sheet("catalogue.csv", ["action", name], columns, pa.array([2, 3]))
    _require_known_columns(sheet, ["action"], ("country",))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("date_removed", "2026-03-05"),
        ("bis", "05.03.2026"),
        ("fin", "3/5/26"),
        ("to", "5 Mar 2026"),
        ("eol", "March 5, 2026"),
        ("off", "1772668800000"),
        ("lastRound", "500"),
        ("in_stock", "false"),
        ("country", "fr"),
    ],
)
def test_a_column_that_may_limit_the_offer_is_refused_by_name(name, value):
    with pytest.raises(InputError, match=f"'{name}'"):
        require_known(name, "", value)


@pytest.mark.parametrize(
    ("name", "value"), [("price", "20.26"), ("title", "May sale"), ("updated_at", "2026-03-05")]
)
def test_decoration_is_let_through(name, value):
    assert require_known(name, value, None) is None
