"""Print the calibration study as a Markdown table. Exits with 1 if a target is missed."""

import argparse
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from benchmarks.calibration.page import PAGE, refreshed
from benchmarks.calibration.study import (
    CASES,
    CASES_BY_MODULE,
    HEADER,
    Outcome,
    figures_of,
    name_of,
)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calibration", description=__doc__)
    parser.add_argument("--runs", type=int, default=200, help="runs of each case (default: 200)")
    parser.add_argument("--only", default="", metavar="TEXT", help="cases whose name holds TEXT")
    parser.add_argument("--module", choices=CASES_BY_MODULE, help="the cases of one module")
    parser.add_argument("--jobs", type=int, default=1, help="processes (default: 1)")
    parser.add_argument("--write", action="store_true", help="also put these rows in the docs")
    options = parser.parse_args()
    if min(options.runs, options.jobs) < 1:
        parser.error("--runs and --jobs must be at least 1")
    wanted = options.only.casefold()
    cases = CASES_BY_MODULE[options.module] if options.module else CASES
    chosen = [CASES.index(case) for case in cases if wanted in name_of(case).casefold()]
    if not chosen:
        parser.error(f"no measure or scenario holds {options.only!r}")
    print(HEADER)
    missed = 0
    for outcome in _outcomes(chosen, options.runs, options.jobs):
        print(outcome.row(), flush=True)
        if options.write:  # row by row, so that a long study can be interrupted
            page = refreshed(PAGE.read_text(encoding="utf-8"), [outcome.row()])
            PAGE.write_text(page, encoding="utf-8")
        missed += outcome.met is False
    if missed:
        print(f"Targets missed: {missed}.", file=sys.stderr)
    return 1 if missed else 0


def _outcomes(chosen: list[int], runs: int, jobs: int) -> Iterator[Outcome]:
    with ProcessPoolExecutor(jobs) as pool:
        figures = pool.map(partial(figures_of, runs=runs), chosen)
        for index, (result, counted) in zip(chosen, figures, strict=True):
            yield Outcome(CASES[index], result, counted)


if __name__ == "__main__":
    sys.exit(main())
