"""Every construct and cast that Spark is allowed gives DuckDB's value on awkward rows."""

import math
import os
import random
import re
from datetime import date, datetime
from decimal import Decimal
from itertools import product

import duckdb
import pyarrow as pa
import pytest

from regretlab.domain.log import Column, Derivation, Layout, LogFile
from regretlab.errors import InputError
from regretlab.settings import Settings
from regretlab.warehouse.database import Database
from tests.support import write_parquet

FLOATS = [0.0, -0.0, 0.1, 0.5, -0.5, -0.7, 1.5, 2.5, -2.5, 0.49999999999999994, 7.0]
MOMENTS = [datetime(2026, 3, 1, 23, 59, 59, 999_999), datetime(2026, 3, 2), datetime(1969, 5, 4, 3)]
COLUMNS = {
    "flag": pa.array([True, False]),
    "tiny": pa.array([-7, -1, 2, 7], pa.int8()),
    "whole": pa.array([0, 1, -7, 2**24 + 1], pa.int32()),
    "big": pa.array([-2, 7, 2**53 + 1]),
    "unsigned": pa.array([1, 7, 2**32 - 1], pa.uint32()),
    "huge": pa.array([7, 2**64 - 1], pa.uint64()),
    "money": pa.array([Decimal(v) for v in ("0", "0.10", "-2.50", "7")], pa.decimal128(9, 2)),
    "single": pa.array([*FLOATS, math.nan, math.inf], pa.float32()),
    "plain": pa.array([*FLOATS, 1.0000005, 1_772_409_599.9999995]),
    "wild": pa.array([*FLOATS, math.nan, math.inf, -math.inf, 1e300, 2.0**53]),
    "words": pa.array(
        ["", "a", "A", " a,b\u00a0", "\ta", "a\\b", "_", "%b", "İΑΣ", "😀é", "\uffff"]
    ),
    "dated": pa.array([date(2026, 3, 1), date(2026, 3, 2), date(1500, 1, 1)]),
    "naive": pa.array(MOMENTS),
    "zoned": pa.array(MOMENTS, pa.timestamp("us", "UTC")),
    "nanos": pa.array([1_772_409_599_999_999_999, 1_772_409_600 * 10**9], pa.timestamp("ns")),
}
CONSTANTS = ["7", "0.1", "1e-1", "'a'", "'2026-03-02'", "NULL"]
TYPES = ["BOOLEAN", "TINYINT", "BIGINT", "UBIGINT", "DECIMAL(12,3)", "DECIMAL(3,0)", "FLOAT"]
TYPES += ["DOUBLE", "VARCHAR", "DATE", "TIMESTAMP", "TIMESTAMPTZ"]
FIXED = {"k": ["1", "2"], "l": ["2"], "w": ["','", "'a'"]}
# Each construct is tried on this many mixes of types. REGRETLAB_TEST_MIXES=9999 tries them all.
MIXES = int(os.environ.get("REGRETLAB_TEST_MIXES", "6"))


@pytest.fixture
def compare(spark, tmp_path):
    """Checks that the engines agree on each expression that both accept, and returns those."""
    from regretlab.scan.spark.layouts import restate
    from regretlab.scan.spark.session import private_session

    chance = random.Random(3)
    table = {
        name: values.take(chance.choices([*range(len(values)), None], k=400))
        for name, values in COLUMNS.items()
    }
    db = Database(duckdb.connect(config={"threads": 1}))
    db.connection.execute("SET TimeZone = 'UTC'")

    def compare(groups, table=table):
        path = str(write_parquet(tmp_path / "rows.parquet", table))
        file = LogFile(path, 0, 0, "", path, 0, None, None)

        def translated(expressions):
            derived = tuple(Derivation(f"e{n}", sql, False) for n, sql in enumerate(expressions))
            roles = tuple((one.name, Column(one.name, "VARCHAR")) for one in derived)
            layout = Layout(
                tuple((name, name) for name in table), (), derived, roles, None, None, ""
            )
            return restate(db, Settings(logs=path), layout, file)

        def accepted(sql):
            try:
                values = db.connection.sql(f"SELECT {sql} FROM '{path}'").to_arrow_table()[0]
                return translated([sql]), values
            except (duckdb.Error, InputError):
                return None

        cases, differences = {}, []
        for group in groups:
            tried = ((sql, case) for sql in group if (case := accepted(sql)))
            cases |= dict(case for _, case in zip(range(MIXES), tried, strict=False))
        for start in range(0, len(cases), 60):
            chunk = list(cases)[start : start + 60]
            layout = translated(chunk)
            rows = private_session(spark).read.schema(layout.schema).parquet(path)
            rows = rows.selectExpr(*(f"{sql} AS {name}" for sql, name in layout.stored))
            found = rows.selectExpr(*(one.sql for one in layout.derived)).collect()
            for sql, values in zip(chunk, zip(*found, strict=True), strict=True):
                pairs = zip(map(exactly, values), in_spark_terms(cases[sql][1]), strict=True)
                differences += [(sql, *pair) for pair in pairs if pair[0] != pair[1]][:1]
        assert differences == []
        return set(cases)

    with db.connection:
        yield compare


def exactly(value):
    """Tells -0.0 from 0.0, and lets NaN equal itself."""
    return repr(value) if isinstance(value, float) else value


def in_spark_terms(values):
    counts = values.cast("int64") if pa.types.is_timestamp(values.type) else values
    return list(map(exactly, counts.to_pylist()))


def instances(pattern):
    """The pattern with columns and constants for its letters, in a seeded order."""
    letters = re.findall(r"\b[a-z]\b", pattern)
    choices = [FIXED.get(letter, [*COLUMNS, *CONSTANTS]) for letter in letters]
    mixes = [mix for mix in product(*choices) if mix[0] in COLUMNS]
    if pattern.startswith(("t ", "starts", "ends", "contains", "replace")):
        mixes = list(product(*[["words", "trim(words)", "'a'", "'%\\b'"]] * len(letters)))
    random.Random(pattern).shuffle(mixes)
    template = re.sub(r"\b[a-z]\b", "{}", pattern)
    return [template.format(*mix) for mix in mixes[:400]]


def test_every_construct(compare):
    from regretlab.scan.spark.expressions import CONSTRUCTS

    variadic = [
        "coalesce(r, s)",
        "nullif(x, y)",
        "x IN (y, NULL)",
        "CASE WHEN flag THEN r WHEN tiny > 0 THEN s END",
    ]
    groups = {pattern: instances(pattern) for pattern in [*CONSTRUCTS, *variadic]}
    agreed = compare(groups.values())
    assert [pattern for pattern, group in groups.items() if not agreed.intersection(group)] == []


def test_every_cast(compare):
    casts = [f"try_cast({name} AS {to})" for name, to in product(COLUMNS, TYPES)]
    casts.remove("try_cast(words AS BOOLEAN)")  # stops at the first other word
    casts += ["CAST(big::VARCHAR AS BIGINT)", "try_cast(big::VARCHAR AS TINYINT)"]
    casts += ["CAST(flag::VARCHAR AS BOOLEAN)", "CAST(big::VARCHAR AS DOUBLE)"]
    agreed = compare([sql] for sql in casts)
    assert {"try_cast(wild AS BIGINT)", "try_cast(naive AS DATE)"} <= agreed


def test_where_the_dialects_differ(compare):
    expressions = [
        *("single = 0.1", "money / 3", "whole / 0", "wild / plain", "big // tiny", "big % tiny"),
        *("floor(wild)", "ceil(wild)", "round(wild)", "round(single)", "CAST(plain AS INTEGER)"),
        *("least(wild, 1)", "greatest(wild, plain)", "tiny * 0.1 = money", "to_timestamp(plain)"),
        *(
            "wild IN (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 'nan'::DOUBLE)",
            "nullif(whole, 0.1)",
            "tiny NOT IN (2, 7)",
        ),
        *("words = 'a' IS NULL", "NOT flag IS TRUE", "words || 1 + 2", "-tiny::DOUBLE"),
        *("nanos < '2026-03-02'", "zoned > DATE '2026-03-01' + INTERVAL 1 DAY", "dated < naive"),
        *("extract(hour FROM naive)", "CASE tiny WHEN 2 THEN 'a' ELSE words END", "words < 'é'"),
        *("try_cast(whole || '.5' AS DOUBLE)", "try_cast(words AS DOUBLE)"),
    ]
    refused = ["whole / single", "greatest(tiny, single)", "hour(nanos)", "money::DOUBLE::VARCHAR"]
    assert compare([sql] for sql in expressions + refused) == set(expressions)


def test_case_and_spaces_of_every_character(compare):
    characters = [chr(code) for code in range(1, 0x20000) if not 0xD800 <= code < 0xE000]
    blocks = ["".join(characters[start : start + 500]) for start in range(0, len(characters), 500)]
    table = {"words": blocks + [f"{one}a{one}" for one in characters[:0x3100]]}
    expressions = {"lower(words)", "upper(words)", "trim(words)", "length(words)"}
    assert compare([expressions], table) == expressions
