"""Translates `where` and `[derive]` from DuckDB's SQL to Spark's, or refuses them.

The dialects share syntax but not meaning, so little is left to Spark. DuckDB brackets the
expression, types every part and computes the constants. Each cast is then spelled out, and each
operation comes from sql/spark/constructs.toml.
"""

import tomllib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import duckdb
import sqlglot
from sqlglot import exp

from regretlab.messages.wording import quoted
from regretlab.scan.spark.dialect import (
    NULL,
    ZONED,
    UnsupportedError,
    kind_of,
    literal,
    render,
    spark_type,
)
from regretlab.warehouse.database import Database
from regretlab.warehouse.templates import read_sql

Node = exp.Expr
Operands = dict[str, Node]

_TABLES = tomllib.loads(read_sql("spark/constructs.toml"))
CONSTRUCTS: dict[str, str] = _TABLES["constructs"]
CASTS: dict[str, str] = _TABLES["casts"]
PATTERNS = {text: sqlglot.parse_one(text, read="duckdb") for text in CONSTRUCTS}
NUMBERS = ("integer", "decimal", "float", "null")
FROM_TEXT = ("BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "DOUBLE")
# Past these digits, the engines round a decimal to different floats.
EXACT_DIGITS = {"FLOAT": 7, "DOUBLE": 15}
# Spark's optimiser skips the rounding to FLOAT when the value is widened again.
TOO_WIDE = {
    "FLOAT": ("INTEGER", "UINTEGER", "BIGINT", "UBIGINT", "HUGEINT", "DOUBLE"),
    "DOUBLE": ("HUGEINT",),
}


@dataclass(frozen=True)
class Translator:
    """`type_of` gives DuckDB's type for DuckDB's SQL, and `column` Spark's SQL for a column.

    `items` are the numbers of lists that are columns of their own, such as taste[1].
    """

    db: Database
    zone: str
    type_of: Callable[[str], str]
    column: Callable[[Sequence[str]], str]
    items: Collection[str]

    def translate(self, sql: str, to: str | None = None) -> str:
        """The expression in Spark's SQL, cast to a DuckDB type if one is given."""
        try:
            query = self.db.row("spark/bracketed", expression=sql)["query"]
            (node,) = sqlglot.parse_one(query, read="duckdb").expressions
            return self._as(node, to or self.type_of(sql))
        except (duckdb.Error, sqlglot.errors.SqlglotError, RecursionError):
            raise UnsupportedError("this mix of functions and types") from None

    def _type(self, node: Node) -> str:
        return self.type_of(_written(node))

    def _as(self, node: Node, to: str, cast: str = "CAST") -> str:
        node = node.unnest()
        if not node.find(exp.Column):
            return self._constant(node, to)
        found = self._type(node)
        if found == NULL:
            return f"CAST(NULL AS {spark_type(to)})"
        value = f"CAST({self._operation(node, found)} AS {spark_type(found)})"
        kinds = self._kind(found), self._kind(to)
        if found == to or kinds == ("timestamp", "timestamp"):
            return value
        values = {"value": value, "to": spark_type(to), "cast": cast}
        if found == "VARCHAR" and to in FROM_TEXT:
            return render("spark/text_cast", kind=kinds[1], **values)
        template = CASTS.get(" to ".join(kinds))
        if template is None or not casts_alike(found, to, cast):
            raise UnsupportedError(f"a cast from {found} to {to}")
        return f"({template.format(**values)})"

    def _kind(self, found: str) -> str:
        """In UTC, an instant and its wall-clock time are the same number."""
        return "timestamp" if found == ZONED and self.zone == "UTC" else kind_of(found)

    def _constant(self, node: Node, to: str) -> str:
        if kind_of(to) == "bytes":
            raise UnsupportedError(f"a constant of type {to}")
        return f"CAST({literal(self._value(node, to))} AS {spark_type(to)})"

    def _value(self, node: Node, to: str) -> Any:
        if to == NULL:
            return None
        return self.db.row("spark/constant", expression=_written(node), type=to)["value"]

    def _operation(self, node: Node, result: str) -> str:
        match node:
            case exp.Column():
                return self.column([part.name for part in node.parts])
            case exp.Bracket() if (name := _written(node).replace('"', "")) in self.items:
                return self.column([name])
            case exp.Cast():
                cast = "try_cast" if isinstance(node, exp.TryCast) else "CAST"
                return self._as(node.this, result, cast)
            case exp.Coalesce():
                choices = (self._as(one, result) for one in (node.this, *node.expressions))
                return f"coalesce({', '.join(choices)})"
            case exp.Lower() | exp.Upper():
                # By DuckDB's table, since Spark's follows other rules and another Unicode version.
                changes = self.db.row("spark/case_changes", function=node.key).values()
                return (
                    f"translate({self._as(node.this, result)}, {', '.join(map(literal, changes))})"
                )
            case exp.Nullif():  # compares in the shared type, but keeps the first operand's
                equal = self._membership([node.this, node.expression])
                return f"if({equal}, NULL, {self._as(node.this, result)})"
            case exp.Case():
                return self._case(node, result)
            case exp.In() if node.expressions:
                return self._membership([node.this, *node.expressions])
        return self._construct(node, result)

    def _construct(self, node: Node, result: str) -> str:
        for text, pattern in PATTERNS.items():
            operands: Operands = {}
            if _matches(pattern, node, operands):
                values = {name: self._operand(name, operands, result) for name in operands}
                if None not in values.values():
                    return CONSTRUCTS[text].format(**{k: f"({v})" for k, v in values.items()})
        raise UnsupportedError(quoted(_written(node)))

    def _case(self, node: exp.Case, result: str) -> str:
        branches = " ".join(
            f"WHEN {self._as(one.this, 'BOOLEAN')} THEN {self._as(one.args['true'], result)}"
            for one in node.args["ifs"]
        )
        return f"CASE {branches} ELSE {self._as(node.args['default'], result)} END"

    def _membership(self, nodes: Sequence[Node]) -> str:
        shared = self._shared_type(nodes)
        # Adding zero turns -0.0 into 0.0, which a long list in Spark would tell apart.
        zero = " + 0" if kind_of(shared) == "float" else ""
        value, *members = (self._as(node, shared) + zero for node in nodes)
        return f"{value} IN ({', '.join(members)})"

    def _shared_type(self, nodes: Sequence[Node]) -> str:
        return self.type_of(f"coalesce({', '.join(map(_written, nodes))})")

    def _operand(self, letter: str, operands: Operands, result: str) -> str | None:
        """None where the operand is not what its letter accepts."""
        node = operands[letter]
        found = self._type(node)
        if letter in "xyz":
            return self._as(node, self._shared_type(list(operands.values())))
        if letter in "klw":
            return None if node.find(exp.Column) else self._fixed(letter, node, found)
        if letter == "m":
            is_moment = self._kind(found) in ("date", "timestamp")
            return f"timestamp_micros({self._as(node, 'TIMESTAMP')})" if is_moment else None
        to = _operand_type(letter, found, result)
        return to and self._as(node, to)

    def _fixed(self, letter: str, node: Node, found: str) -> str | None:
        value = self._value(node, found)
        if letter == "w":
            return literal(value) if found == "VARCHAR" and value else None
        return value if found == "INTEGER" and value and 0 < int(value) < 2**30 else None


def _operand_type(letter: str, found: str, result: str) -> str | None:
    kind, outcome = kind_of(found), kind_of(result)
    # Spark has no unsigned types to overflow, and too few digits to multiply long fractions.
    signed = outcome in NUMBERS and not result.startswith("U") and _digits(result)[1] <= 9
    choices = {
        "rs": (True, result),
        "gh": (result != "FLOAT", result),  # DuckDB drops the sign of a 32-bit zero
        "ab": (kind in NUMBERS and signed, result),
        "ij": (kind in ("integer", "null") and outcome == "integer", result),
        "f": (kind in NUMBERS and outcome == "float", result),
        "d": (kind in NUMBERS, "DOUBLE"),
        "n": (kind in ("integer", "null"), "BIGINT"),
        "o": (found == "TIMESTAMP", found),
        "tuv": (kind in ("text", "integer", "null"), "VARCHAR"),
        "pq": (True, "BOOLEAN"),
    }
    return next((to for letters, (fits, to) in choices.items() if letter in letters and fits), None)


def casts_alike(found: str, to: str, cast: str = "CAST") -> bool:
    """Rules out the casts in the table that round or overflow differently for these two types."""
    (precision, scale), to_kind = _digits(found), kind_of(to)
    if to.startswith("U") or to == "HUGEINT":
        widens = found.startswith("U") or to == "HUGEINT"
        return kind_of(found) == "integer" and widens and cast == "CAST"
    if to_kind == "float":
        return precision <= EXACT_DIGITS[to] and found not in TOO_WIDE[to]
    return to_kind != "decimal" or scale <= _digits(to)[1]


def _digits(duckdb_type: str) -> tuple[int, int]:
    """A decimal's precision and scale; zeros for any other type."""
    precision, _, scale = duckdb_type.partition("DECIMAL(")[2].rstrip(")").partition(",")
    return int(precision or 0), int(scale or 0)


def _matches(pattern: object, found: object, operands: Operands) -> bool:
    """Whether two trees are equal, but for the pattern's columns, which collect operands."""
    if isinstance(pattern, exp.Column) and isinstance(found, Node):
        operands[pattern.name] = found
        return True
    if isinstance(pattern, Node) and isinstance(found, Node):
        return type(pattern) is type(found) and _all_match(pattern.args, found.args, operands)
    if isinstance(pattern, list) and isinstance(found, list):
        return _all_match(dict(enumerate(pattern)), dict(enumerate(found)), operands)
    return (pattern or None) == (found or None)


def _all_match(pattern: Mapping[Any, object], found: Mapping[Any, object], into: Operands) -> bool:
    return all(_matches(pattern.get(key), found.get(key), into) for key in {**pattern, **found})


def _written(node: Node) -> str:
    return node.sql("duckdb", unsupported_level=sqlglot.ErrorLevel.IMMEDIATE)
