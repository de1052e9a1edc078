"""How a check is declared: one function, in a file of `gate/checks`, that only reads."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from inspect import getdoc
from typing import Literal, TypeVar

from regretlab.gate.findings import Finding
from regretlab.warehouse.declarations import step

Function = TypeVar("Function", bound=Callable[..., Finding | None])
# What a statistical check cannot do without: rows in the period, sound ones, or their gaps.
Need = Literal["rows", "rounds", "gaps"]


@dataclass(frozen=True)
class Declared:
    name: str
    place: int
    needs: Need | None
    adjustable: bool  # by --warn and --block
    in_evaluate: bool
    description: str

    @property
    def step(self) -> str:
        return f"{self.name}_check"


CHECKS: list[Declared] = []


def check(
    place: int,
    *,
    reads: Collection[str] = (),
    needs: Need | None = None,
    adjustable: bool = False,
    in_evaluate: bool = False,
) -> Callable[[Function], Function]:
    """Declare the check that the function is named for. Its parameters and `reads` are a step's.

    Checks are listed by `place`. One that `needs` something is statistical: it is skipped without
    it, `--warn` and `--block` set its severity, and `evaluate` leaves it out unless it is
    `in_evaluate`. Those flags also apply to an `adjustable` one. A check that returns None does not
    apply, and is not listed. The function's docstring is the check's entry in the docs.
    """

    def declare(function: Function) -> Function:
        declared = Declared(
            function.__name__,
            place,
            needs,
            adjustable or bool(needs),
            in_evaluate or not needs,
            getdoc(function) or "",
        )
        step(reads=reads, name=declared.step)(function)
        CHECKS.append(declared)
        CHECKS.sort(key=lambda one: (one.place, one.name))
        return function

    return declare
