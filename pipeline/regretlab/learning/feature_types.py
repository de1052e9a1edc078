"""Decides whether a feature is a number or a category, and how SQL is to read it as one."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from regretlab.errors import InputError
from regretlab.messages.wording import quoted

_NUMBERS = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT", "FLOAT", "DOUBLE", "DECIMAL")
_TEXTS = ("VARCHAR", "ENUM", "UUID", "JSON", "BLOB")
_NULL = '"NULL"'
_FEWEST_NUMBERS = 10  # distinct ones, for text to be taken for a number
_MOST_WORDS = 3  # such as NA, which then mean that the number is missing


@dataclass(frozen=True)
class Reading:
    is_number: bool
    pattern: str = "{}"

    def sql(self, column: str) -> str:
        return self.pattern.format(column)


def require_usable(name: str, types: Collection[str]) -> None:
    for one in types:
        if _kind(one) is None:
            raise InputError(
                f"The feature {quoted(name)} is {one}, not a number or a category. Make one from"
                " it under [derive] in a config file, such as the hour of a time or the length of"
                " a list."
            )


def choose_reading(
    name: str, types: Collection[str], profile: Callable[[], Mapping[str, int]], *, is_label: bool
) -> Reading:
    """`types` are those of all the log's files. `profile` is sql/2_learn/text_profile.sql."""
    kinds = {_kind(one) for one in types} - {"null"}
    if not kinds:
        return Reading(is_number=True, pattern="CAST({} AS DOUBLE)")
    if kinds == {"number"} and "FLOAT" in types and not is_label:
        # Cuts are learned on widened values, and SQL would narrow the cut to meet a 32-bit one.
        return Reading(is_number=True, pattern="CAST({} AS DOUBLE)")
    if kinds in ({"number"}, {"boolean"}):
        return Reading(is_number=kinds == {"number"} and not is_label)
    text = "{}" if set(types) == {"VARCHAR"} else "CAST({} AS VARCHAR)"
    found = profile()
    measured = found["numbers"] >= _FEWEST_NUMBERS and (found["fractions"] or found["words"])
    if is_label or found["words"] > _MOST_WORDS or not (measured or "number" in kinds):
        return Reading(False, f"nullif(trim({text}), '')" if found["padded"] else text)
    if found["commas"] and found["commas"] == found["unclear_commas"]:
        raise InputError(
            f"The feature {quoted(name)} has numbers such as 1,250, where the comma could mark"
            " decimals or thousands. Convert it under [derive] in a config file."
        )
    number = f"replace({text}, ',', '.')" if found["commas"] else "{}"
    return Reading(True, f"try_cast({number} AS DOUBLE)")


def _kind(duckdb_type: str) -> str | None:
    if duckdb_type.endswith("]"):
        return None
    base = duckdb_type.partition("(")[0]
    kinds = {"BOOLEAN": "boolean", _NULL: "null"} | dict.fromkeys(_TEXTS, "text")
    return "number" if base.removeprefix("U") in _NUMBERS else kinds.get(base)
