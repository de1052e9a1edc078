"""What the gate decided, with the record of how."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path

from regretlab.checks import Check
from regretlab.gate.validator import Json

SUITES_FILE = "suites.json"
VALIDATIONS_FILE = "validations.json"


@dataclass(frozen=True)
class Decision:
    """`expectations` is for gate.json. The rest is Great Expectations' own JSON, by suite name."""

    checks: list[Check] = field(default_factory=list)
    expectations: list[Json] = field(default_factory=list)
    suites: dict[str, Json] = field(default_factory=dict)
    validations: dict[str, Json] = field(default_factory=dict)

    def __add__(self, other: "Decision") -> "Decision":
        return Decision(
            self.checks + other.checks,
            self.expectations + other.expectations,
            self.suites | other.suites,
            self.validations | other.validations,
        )

    @property
    def blocked(self) -> bool:
        return any(check.status == "failed" for check in self.checks)

    def write(self, folder: Path) -> None:
        for name, content in ((SUITES_FILE, self.suites), (VALIDATIONS_FILE, self.validations)):
            # JSON has no infinity, which a column may hold.
            strict = json.loads(json.dumps(content), parse_constant=str)
            text = json.dumps(strict, indent=2, ensure_ascii=False)
            (folder / name).write_text(text + "\n", encoding="utf-8")


def crash_of(result: Json) -> str | None:
    """An expectation that could not run also reads as a failed one."""
    info = result.get("exception_info") or {}
    for one in [info] if "raised_exception" in info else info.values():
        if one["raised_exception"]:
            return str(one["exception_message"])
    return None


def summarise(measure: str, result: Json) -> Json:
    """An entry of gate.json's `expectations`, in which success means observed <= at_most."""
    config, found = result["expectation_config"], result["result"]
    kwargs, value = config["kwargs"], found.get("observed_value")
    high = kwargs.get("max_value")
    observed, at_most = float(not result["success"]), 0.0
    if found.get("unexpected_count") is not None:
        judged = found.get("element_count", 0) - (found.get("missing_count") or 0)
        observed = float(found["unexpected_count"])
        at_most = math.floor(round((1 - kwargs.get("mostly", 1)) * judged, 6))
    elif _is_number(value) and _is_number(high) and (value <= high) == result["success"]:
        observed, at_most = float(value), high
    return {
        "measure": measure,
        "observed": observed,
        "at_most": at_most,
        "severity": config["severity"],
        "success": bool(result["success"]),
        "type": config["type"],
    }


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)
