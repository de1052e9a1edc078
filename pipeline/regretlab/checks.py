"""The result of a check, and the faults that a single row can have."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

Status = Literal["passed", "warned", "failed", "skipped"]


class Fault(IntEnum):
    """Why a row is not scored, in order of precedence. Each is the row check of the same name."""

    required_values = 1
    reward_bounds = 2
    weights = 3
    availability = 4
    oracle_coverage = 5
    duplicates = 6
    propensities = 7
    candidates = 8
    slates = 9


@dataclass(frozen=True)
class Check:
    """The gate's verdict on one check. `failed_rounds` counts the rows that it concerns."""

    name: str
    status: Status
    failed_rounds: int
    message: str
