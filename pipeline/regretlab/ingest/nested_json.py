"""Structures as DuckDB's from_json takes them: an object, a list of one item, or a type's name."""

from collections.abc import Iterator, Sequence
from typing import Any

from regretlab.domain.names import fold, match_column

UNKNOWN = "NULL"  # the type of a field that is null wherever it appears


def pointer(path: Sequence[str]) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path) or "$"


def leaves(structure: Any) -> Iterator[tuple[str, ...]]:
    """The paths that lead through objects to something else."""
    if not isinstance(structure, dict):
        yield ()
        return
    for key, inner in structure.items():
        yield from ((key, *path) for path in leaves(inner))


def storable(found: Any, used: Sequence[Sequence[str]], source: str, *, long: object) -> Any:
    """The part of a structure that the `used` paths reach, in types that Parquet can hold.

    None if it is known not to be nested. `long` says whether any number has 19 digits or more.
    """
    # Parquet would hold a HUGEINT as a double.
    wide = {"HUGEINT": "VARCHAR"} if long else {"HUGEINT": "BIGINT", "UBIGINT": "BIGINT"}
    types = {"JSON": "VARCHAR"} | wide

    def whole(structure: Any) -> Any:
        if isinstance(structure, list):
            return list(map(whole, structure))
        if not isinstance(structure, dict):
            return types.get(structure, structure)
        if "" in structure or len({key.lower() for key in structure}) < len(structure):
            return "MAP(VARCHAR, VARCHAR)"  # the keys are data, which no struct could tell apart
        return {key: whole(structure[key]) for key in sorted(structure)}  # it may be a label

    def reached(structure: Any, paths: Sequence[Sequence[str]]) -> Any:
        if not (isinstance(structure, dict) and all(paths)):
            return whole(structure)
        keys = filter(None, (match_column(path[0], structure, source) for path in paths))
        inside = {key: [path[1:] for path in paths if path[0] == fold(key)] for key in keys}
        return {key: reached(structure[key], inside[key]) for key in sorted(inside)} or whole(
            structure
        )

    return None if isinstance(found, str) and found != UNKNOWN else reached(found, used)


def filled_in(own: Any, other: Any) -> Any:
    """`own`, with the fields that only `other` has."""
    if own == UNKNOWN:
        return other
    if isinstance(own, list) and isinstance(other, list):
        return [filled_in(own[0], other[0])]
    if not (isinstance(own, dict) and isinstance(other, dict)):
        return own
    theirs = {key.lower(): (key, inner) for key, inner in other.items()}
    shared = {key: filled_in(own[key], theirs.pop(key.lower(), (key, UNKNOWN))[1]) for key in own}
    return dict(sorted((shared | dict(theirs.values())).items()))
