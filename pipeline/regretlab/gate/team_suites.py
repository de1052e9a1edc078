"""A team's own Great Expectations suite, as one check on one table."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from regretlab.checks import Check, Status
from regretlab.errors import InputError
from regretlab.gate import validator
from regretlab.gate.decision import Decision, crash_of, summarise
from regretlab.gate.validator import Json
from regretlab.messages.wording import counted, listed
from regretlab.settings import typed_path

CHUNK_ROWS = 500_000
BATCH_ROWS = 50_000
LOGS = "logs"
TABLES_OF_ROUNDS = (LOGS, "rounds")
COLUMN_KEYS = ("column", "column_A", "column_B")
HOLD_WITHOUT_ROWS = ("expect_table_", "expect_column_to_exist", "expect_column_type_")
VALUES_SHOWN = 5
LONGEST_VALUE = 100


@dataclass(frozen=True)
class TeamSuite:
    """`name` is that of its check."""

    name: str
    table: str
    expectations: list[Json]

    @property
    def columns(self) -> list[str]:
        """Those that its expectations are on."""
        arguments = [one.get("kwargs") or {} for one in self.expectations]
        single = [one[key] for one in arguments for key in COLUMN_KEYS if key in one]
        return [*single, *(name for one in arguments for name in one.get("column_list") or ())]

    def columns_among(self, names: Sequence[str]) -> list[str]:
        """Those that it may read, or else one to count rows by. A row condition is free text."""
        conditions = [(one.get("kwargs") or {}).get("row_condition") for one in self.expectations]
        text = json.dumps(list(filter(None, conditions)))
        read = [name for name in names if name in self.columns or json.dumps(name)[1:-1] in text]
        return read or list(names[:1])


def load_suites(requests: Iterable[tuple[str, str]]) -> list[TeamSuite]:
    """From each table's name and suite's path. Anything that cannot run is refused now."""
    suites: dict[str, TeamSuite] = {}
    for table, path in requests:
        title, expectations = _read(path)
        name = f"expect:{table}:{title}"
        if name in suites:
            name += f":{len(suites) + 1}"
        suites[name] = TeamSuite(name, table, expectations)
    return list(suites.values())


def run_suite(suite: TeamSuite, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Decision:
    """`schema` is the whole table's. The batches need only hold `suite.columns_among` it."""
    saved, validation = validator.ask(
        "validate_stream", suite.name, suite.expectations, schema, CHUNK_ROWS, stream=batches
    )
    results = validation["results"]
    return Decision(
        [_check(suite, results, validation["meta"]["rows"], schema.names)],
        [summarise(f"{suite.name}.{number}", one) for number, one in enumerate(results, 1)],
        {suite.name: saved},
        {suite.name: validation},
    )


def _read(path: str) -> tuple[str, list[Json]]:
    try:
        saved = json.loads(typed_path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read the suite {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"The suite {path} is not JSON: {error}.") from error
    expectations = saved.get("expectations") if isinstance(saved, dict) else None
    if not expectations or not isinstance(expectations, list):
        raise InputError(
            f"The suite {path} lists no `expectations`. Save one with"
            " json.dumps(suite.to_json_dict())."
        )
    for number, one in enumerate(expectations, 1):
        if not isinstance(one, dict) or "type" not in one:
            raise InputError(
                f"Expectation {number} of {path} has no `type`. Save the suite with Great"
                " Expectations 1.0 or later, which no longer calls it `expectation_type`."
            )
    expectations = [
        _with_parameters(one, saved.get("suite_parameters") or {}, path) for one in expectations
    ]
    problems = validator.ask("find_problems", stream=expectations)
    lines = [
        f"{number}. {one['type']}: {problem}"
        for number, (one, problem) in enumerate(zip(expectations, problems, strict=True), 1)
        if problem
    ]
    if lines:
        raise InputError("\n".join([f"The suite {path} has expectations that cannot run.", *lines]))
    return str(saved.get("name") or Path(path).stem), expectations


def _with_parameters(expectation: Json, parameters: Json, path: str) -> Json:
    """With each {"$PARAMETER": name} filled in, and the counts that a verdict on chunks needs."""
    kwargs = expectation.get("kwargs")
    if not isinstance(kwargs, dict):
        return expectation
    filled = {key: value for key, value in kwargs.items() if key != "result_format"}
    for key, value in filled.items():
        if isinstance(value, dict) and (name := value.get("$PARAMETER")) is not None:
            if str(name) not in parameters:
                raise InputError(f"The suite {path} needs {name!r} in its `suite_parameters`.")
            filled[key] = parameters[str(name)]
    return expectation | {"kwargs": filled}


def _check(suite: TeamSuite, results: Sequence[Json], rows: int, columns: list[str]) -> Check:
    failed = [one for one in results if not one["success"]]
    failed.sort(key=lambda one: _severity(one) != "critical")
    scope = f"{counted(len(results), 'expectation')} on the {counted(rows, 'row')} of {suite.table}"
    idle = [one for one in results if one["success"] and _tested_nothing(one, rows)]
    if len(idle) == len(results):
        return Check(suite.name, "skipped", 0, f"Tested nothing: {scope} found no value to judge.")
    if failed:
        lines = [f"{len(failed):,} of {scope} failed."]
    else:
        lines = [f"Met: {len(results) - len(idle):,} of {scope}." if idle else f"Met: {scope}."]
    lines += [f"{_title(one)}: {_what_failed(one, columns)}" for one in failed]
    lines += [f"{_title(one)} tested nothing, since it found no value to judge." for one in idle]
    severities = {_severity(one) for one in failed}
    status: Status = "failed" if "critical" in severities else "warned" if failed else "passed"
    counts = [one["result"].get("unexpected_count") or 0 for one in failed]
    rounds = max(counts, default=0) if suite.table in TABLES_OF_ROUNDS else 0
    return Check(suite.name, status, rounds, "\n".join(lines))


def _tested_nothing(result: Json, rows: int) -> bool:
    """The table is empty, no row meets the condition, or every value is null."""
    found = result["result"]
    if "element_count" in found:
        return bool(found["element_count"] == (found.get("missing_count") or 0))
    return not rows and not result["expectation_config"]["type"].startswith(HOLD_WITHOUT_ROWS)


def _severity(result: Json) -> str:
    return str(result["expectation_config"]["severity"])


def _title(result: Json) -> str:
    config = result["expectation_config"]
    arguments = ", ".join(f"{key}={_shown(value)}" for key, value in config["kwargs"].items())
    call = f"{config['type']}({arguments})"
    return f"{config['description']} ({call})" if config.get("description") else call


def _what_failed(result: Json, columns: list[str]) -> str:
    found = result["result"]
    if crash := crash_of(result):
        if "does not exist" in crash:
            return f"it names a column that is not there. The table has {listed(columns, 40)}."
        return f"it could not run. {crash}"
    examples = found.get("partial_unexpected_list") or []
    first = ", ".join(list(dict.fromkeys(map(_shown, examples)))[:VALUES_SHOWN])
    if found.get("element_count") and found.get("unexpected_count"):
        share = f"{found['unexpected_count']:,} of {counted(found['element_count'], 'row')}"
        return f"not met in {share}" + (f", such as {first}." if first else ".")
    if first:
        return f"not met by {first}."
    if "observed_value" in found:
        return f"found {_shown(found['observed_value'])}."
    return "not met."


def _shown(value: object) -> str:
    text = f"{value:.10g}" if isinstance(value, float) else repr(value)
    if isinstance(value, list):  # a pair may hold NumPy's numbers
        text = f"[{', '.join(map(_shown, value[:LONGEST_VALUE]))}]"
    return text if len(text) <= LONGEST_VALUE else text[:LONGEST_VALUE] + "…"
