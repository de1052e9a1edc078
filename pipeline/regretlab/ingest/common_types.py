"""Sorts files into those that can be read together, and makes their columns agree."""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from regretlab.domain.names import fold
from regretlab.ingest.nested_json import UNKNOWN, filled_in
from regretlab.ingest.opened_file import OpenedFile
from regretlab.ingest.wanted_columns import LABEL_KINDS, ReadPlan
from regretlab.warehouse.templates import literal

MOMENT_TYPES = ("DATE", "TIMESTAMP", "TIMESTAMPTZ")
COLUMN = "{column}"
WIDENING = "from_json"


@dataclass(frozen=True)
class Schema:
    """What files must share to be read together. Columns go by their folded names."""

    digest: str  # of the columns as they are stored
    stored: tuple[tuple[str, ...], ...]  # the path of each column, and of each field in one
    constants: tuple[tuple[str, str | int | None], ...]
    conversions: tuple[tuple[str, str], ...]  # SQL in which COLUMN stands for the column
    marks: tuple[str, ...]
    policy: str | None


def common_schemas(
    files: Sequence[OpenedFile], policies: Mapping[str, str], plan: ReadPlan
) -> list[Schema]:
    """One for each file. `policies` has those that --policy-log gives, by location."""
    constants = _constants(files, plan.request.columns)
    zone = plan.settings.timezone
    types = _common_types(files, plan)
    nesting = _common_nesting(files)
    return [
        Schema(
            opened.footer.schema,
            opened.footer.paths,
            tuple(sorted(fixed.items())),
            tuple(sorted(_conversions(opened, fixed, types, nesting, zone).items())),
            tuple(opened.marks),
            policies.get(opened.file.location),
        )
        for opened, fixed in zip(files, constants, strict=True)
    ]


def _constants(
    files: Sequence[OpenedFile], wanted: Collection[str]
) -> list[dict[str, str | int | None]]:
    """For each file, the columns in its folders' names, and those that it lacks and may."""
    stored = _stored_names(files, wanted)
    in_path = [
        {
            fold(name): value
            for name, value in opened.file.partitions.items()
            if fold(name) in wanted and fold(name) not in own  # a file's own column wins
        }
        for opened, own in zip(files, stored, strict=True)
    ]
    textual = {
        name
        for columns in in_path
        for name, value in columns.items()
        if value is not None and not re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value)
    }
    anywhere: set[str] = set().union(*stored, *in_path)
    return [
        dict.fromkeys(anywhere - own if opened.sparse else ())
        | {n: v if v is None or n in textual else int(v) for n, v in columns.items()}
        for opened, own, columns in zip(files, stored, in_path, strict=True)
    ]


def _stored_names(files: Sequence[OpenedFile], wanted: Collection[str]) -> list[set[str]]:
    footers = {opened.footer.schema: opened.footer for opened in files}
    names = {
        schema: {fold(".".join(path)) for path in one.paths} & set(wanted)
        for schema, one in footers.items()
    }
    return [names[opened.footer.schema] for opened in files]


def _common_types(files: Iterable[OpenedFile], plan: ReadPlan) -> dict[str, str]:
    """One type for each text column that needs one, so that it means the same in every file."""
    labels = plan.names(*LABEL_KINDS)
    # Other roles read times in their own way, and SQL is written for text.
    roles = {fold(name) for one in plan.wanted if one.kind != "raw" for name in one.names}
    undated = roles | set(map(fold, plan.in_sql))

    def suits(name: str, kind: str) -> bool:
        if kind == "DOUBLE":
            return name not in labels  # as labels, 1.1 and 1.10 differ
        return kind not in MOMENT_TYPES or name not in undated

    fits: dict[str, Sequence[str]] = {}
    for opened in files:
        for name, types in opened.fits.items():
            fits[name] = [one for one in fits.get(name, types) if one in types and suits(name, one)]
    return {name: types[0] for name, types in fits.items()}


def _common_nesting(files: Sequence[OpenedFile]) -> dict[str, Any]:
    """Every field that any file has in each nested column."""
    return {
        name: reduce(filled_in, (opened.nesting.get(name, UNKNOWN) for opened in files))
        for name in {name for opened in files for name in opened.nesting}
    }


def _conversions(
    opened: OpenedFile,
    constants: Mapping[str, object],
    types: Mapping[str, str],
    nesting: Mapping[str, Any],
    zone: str,
) -> dict[str, str]:
    conversions = {
        name: "NULL"
        if types[name] == "NULL"
        else f"CAST(nullif(trim({COLUMN}), '') AS {types[name]})"
        for name in opened.fits
    }
    if zone != "UTC":
        conversions |= {
            fold(name): f"{COLUMN} AT TIME ZONE 'UTC'" for name in opened.footer.instants
        }
    for name, everywhere in nesting.items():
        is_null = UNKNOWN in opened.fits.get(name, ()) or constants.get(name, "") is None
        own = opened.nesting.get(name, UNKNOWN if is_null else None)
        if own and (filled := filled_in(own, everywhere)) != own:
            value = f"CAST({COLUMN} AS JSON)" if own != UNKNOWN else "'null'"
            conversions[name] = f"{WIDENING}({value}, {literal(json.dumps(filled))})"
    return conversions
