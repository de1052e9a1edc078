"""Time regretlab beside three rivals on the same files, and print a Markdown table."""

import argparse
import compileall
import math
import shutil
import sys
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import regretlab
from benchmarks.speed.logs import SMALL_FILES, STANDARD, WIDE, WIDE_AT_RANDOM, Dataset
from benchmarks.speed.timing import Timing, time_process

RIVALS = ("bare_read", "sum_gaps", "pandas_script")
MOST_DAYS_FOR_PANDAS = 40  # it holds every round in memory


@dataclass(frozen=True)
class Workload:
    name: str
    dataset: Dataset
    days: range
    cached_days: int = 0


WORKLOADS = [
    Workload("10 million rounds", STANDARD, range(10)),
    Workload("20 million rounds", STANDARD, range(20)),
    Workload("40 million rounds", STANDARD, range(40)),
    Workload("100 million rounds", STANDARD, range(100)),
    Workload("20 million rounds, 5,000 contexts × 50 actions", WIDE, range(20)),
    Workload("The same, with actions played at random", WIDE_AT_RANDOM, range(20)),
    Workload("Day 100 alone", STANDARD, range(99, 100)),
    Workload("Day 100, with 99 days cached", STANDARD, range(100), cached_days=99),
    Workload("1 million rounds in 1,000 files", SMALL_FILES, range(1)),
    Workload("10 million rounds in 10,000 files", SMALL_FILES, range(10)),
]
BILLION = Workload("1 billion rounds", STANDARD, range(1000))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--data", type=Path, default="benchmark-data", help="folder for the logs")
    parser.add_argument("--repeats", type=int, default=3, help="the median is shown (default: 3)")
    parser.add_argument("--only", default="", metavar="TEXT", help="workloads whose name has TEXT")
    parser.add_argument("--billion", action="store_true", help="add a billion rounds (8 GB)")
    options = parser.parse_args()
    for folder in (sysconfig.get_path("purelib"), Path(regretlab.__file__).parent):
        compileall.compile_dir(folder, quiet=2)
    print("| Work | regretlab | Bare read | SQL that sums gaps | pandas |\n|---|---|---|---|---|")
    for workload in [*WORKLOADS, *[BILLION] * options.billion]:
        if options.only in workload.name:
            timings = measure(workload, options.data.resolve(), options.repeats)
            cells = [str(timings.get(name, "")) for name in ("regretlab", *RIVALS)]
            print(f"| {' | '.join([workload.name, *cells])} |", flush=True)


def measure(workload: Workload, root: Path, repeats: int) -> dict[str, Timing]:
    """The contenders take turns, so that a slow spell of the machine falls on all of them."""
    dataset, logs, out = workload.dataset, root / "logs", root / "out"
    files = dataset.files(root, workload.days.stop)[workload.days.start * dataset.files_a_day :]
    oracle = dataset.oracle(root)
    job = [sys.executable, "-m", "regretlab", "run", logs, "--oracle", oracle, "--out", out]

    def ours() -> Timing:
        shutil.rmtree(out, ignore_errors=True)
        if workload.cached_days:
            _link(files[: workload.cached_days * dataset.files_a_day], logs)
            time_process(job)
        _link(files, logs)
        return time_process(job)

    def rival(name: str) -> Callable[[], Timing]:
        script = Path(__file__).with_name("rivals.py")
        return lambda: time_process([sys.executable, "-P", script, name, logs, oracle])

    rivals = RIVALS if len(workload.days) <= MOST_DAYS_FOR_PANDAS else RIVALS[:2]
    contenders = {"regretlab": ours} | {name: rival(name) for name in rivals}
    turns = [{name: timed() for name, timed in contenders.items()} for _ in range(repeats)]
    regret = regretlab.open_run(out).table("regret_by_policy")["regret"].sum()
    for name in rivals[1:]:
        if not math.isclose(
            float(turns[-1][name].printed.split()[-1]), float(regret), rel_tol=1e-6
        ):
            sys.exit(f"{name} and regretlab disagree on {workload.name}.")
    return {
        name: sorted((turn[name] for turn in turns), key=lambda one: one.seconds)[repeats // 2]
        for name in contenders
    }


def _link(files: list[Path], folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for file in files:
        (folder / file.name).symlink_to(file)


if __name__ == "__main__":
    main()
