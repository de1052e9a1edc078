"""Run cases and judge them against their targets."""

import hashlib
import importlib
import pkgutil
from dataclasses import dataclass

import numpy as np

from benchmarks import calibration
from benchmarks.calibration.case import Case


def _find_cases() -> dict[str, list[Case]]:
    """The `CASES` of each module in this package that has any."""
    names = {module.name for module in pkgutil.iter_modules(calibration.__path__)}
    modules = {
        name: importlib.import_module(f"{calibration.__name__}.{name}")
        for name in sorted(names - {"__main__", "page", "study"})
    }
    return {name: module.CASES for name, module in modules.items() if hasattr(module, "CASES")}


CASES_BY_MODULE = _find_cases()
CASES = [case for cases in CASES_BY_MODULE.values() for case in cases]

HEADER = "| Measure | Scenario | Result | Target | Runs counted | Met |\n|---|---|--:|--:|--:|---|"


@dataclass(frozen=True)
class Outcome:
    case: Case
    result: float | None  # the mean over the runs that counted; None if none did
    counted: int

    @property
    def met(self) -> bool | None:
        """None without a target. A target is missed if no run counted."""
        at_least, at_most = self.case.at_least, self.case.at_most
        if at_least is None and at_most is None:
            return None
        if self.result is None:
            return False
        return (at_least is None or self.result >= at_least) and (
            at_most is None or self.result <= at_most
        )

    def row(self) -> str:
        limits = (("≥", self.case.at_least), ("≤", self.case.at_most))
        target = ", ".join(f"{sign} {limit:.1%}" for sign, limit in limits if limit is not None)
        cells = (
            "none" if self.result is None else f"{self.result:.1%}",
            target or "none",
            str(self.counted),
            {True: "yes", False: "**no**", None: ""}[self.met],
        )
        return f"{start_of_row(self.case)} {' | '.join(cells)} |"


def start_of_row(case: Case) -> str:
    measure, scenario = (cell.replace("|", "\\|") for cell in (case.measure, case.scenario))
    return f"| {measure} | {scenario} |"


def name_of(case: Case) -> str:
    return f"{case.measure}: {case.scenario}"


def run_case(case: Case, runs: int) -> Outcome:
    """Seeds depend on the case's name and the run's number alone, not on what else is run."""
    seed = int.from_bytes(hashlib.sha256(name_of(case).encode()).digest()[:8])
    trials = (case.trial(np.random.default_rng([seed, run])) for run in range(runs))
    counted = [float(value) for value in trials if value is not None]
    return Outcome(case, float(np.mean(counted)) if counted else None, len(counted))


def figures_of(index: int, runs: int) -> tuple[float | None, int]:
    """For worker processes, to and from which a case's trial cannot always be pickled."""
    outcome = run_case(CASES[index], runs)
    return outcome.result, outcome.counted
