"""Time regretlab beside its rivals on the same files, and print a Markdown table."""

import argparse
import compileall
import math
import re
import shutil
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path

import regretlab
from benchmarks.speed.logs import Dataset
from benchmarks.speed.timing import Timing, time_process
from benchmarks.speed.workloads import WORKLOADS, Workload

COLUMNS = {
    "regretlab": "regretlab",
    "bare_read": "Bare read",
    "sum_gaps": "SQL",
    "join_and_sum": "SQL",
    "pandas_script": "pandas",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--data", type=Path, default="benchmark-data", help="folder for the logs")
    parser.add_argument("--repeats", type=int, default=3, help="the median is shown (default: 3)")
    parser.add_argument("--only", default="", metavar="REGEX", help="workloads whose name matches")
    parser.add_argument("--long", action="store_true", help="add the longest logs (16 GB)")
    options = parser.parse_args()
    for folder in (sysconfig.get_path("purelib"), Path(regretlab.__file__).parent):
        compileall.compile_dir(folder, quiet=2)
    headings = list(dict.fromkeys(COLUMNS.values()))
    print(f"| Work | {' | '.join(headings)} |\n|---|{'---|' * len(headings)}")
    for workload in WORKLOADS:
        if re.search(options.only, workload.name) and (options.long or not workload.is_long):
            timings = measure(workload, options.data.resolve(), options.repeats)
            cells = {COLUMNS[name]: str(timing) for name, timing in timings.items()}
            row = [workload.name, *(cells.get(heading, "") for heading in headings)]
            print(f"| {' | '.join(row)} |", flush=True)


def measure(workload: Workload, root: Path, repeats: int) -> dict[str, Timing]:
    """The contenders take turns, so that a slow spell of the machine falls on all of them."""
    dataset, days, logs, out = workload.dataset, workload.days, root / "logs", root / "out"
    option, table = "--rewards", root / "rewards"
    if isinstance(dataset, Dataset):
        option, table = "--oracle", dataset.oracle(root)
    job = [sys.executable, "-m", "regretlab", "run", logs, option, table, "--out", out]
    job += workload.options

    def ours() -> Timing:
        shutil.rmtree(out, ignore_errors=True)
        if workload.cached_days:
            _link(dataset.day_files(root, days[: workload.cached_days]), root)
            time_process(job)
        _link(dataset.day_files(root, days), root)
        return time_process(job)

    def rival(name: str) -> Callable[[], Timing]:
        script = Path(__file__).with_name("rivals.py")
        return lambda: time_process([sys.executable, "-P", script, name, logs, table])

    contenders = {"regretlab": ours} | {name: rival(name) for name in workload.rivals}
    turns = [{name: timed() for name, timed in contenders.items()} for _ in range(repeats)]
    run = regretlab.open_run(out)
    regret = float(run.table("regret_by_policy")["regret"].sum())
    for name in set(workload.rivals) - {"bare_read"}:
        theirs = float(turns[-1][name].printed.split()[-1])
        if "--estimate-oracle" not in job and not math.isclose(theirs, regret, rel_tol=1e-6):
            sys.exit(f"{name} and regretlab disagree on {workload.name}: {theirs} and {regret}.")
    return {
        name: sorted((turn[name] for turn in turns), key=lambda one: one.seconds)[repeats // 2]
        for name in contenders
    }


def _link(files_by_table: dict[str, list[Path]], root: Path) -> None:
    for table, files in files_by_table.items():
        shutil.rmtree(root / table, ignore_errors=True)
        (root / table).mkdir()
        for file in files:
            (root / table / file.name).symlink_to(file)


if __name__ == "__main__":
    main()
