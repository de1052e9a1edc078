"""Time regretlab beside its rivals on the same files, and print Markdown tables."""

import argparse
import compileall
import math
import re
import shutil
import statistics
import sys
import sysconfig
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import regretlab
from benchmarks.speed.logs import Dataset
from benchmarks.speed.production import Production
from benchmarks.speed.timing import Timing, time_process
from benchmarks.speed.workloads import EIGHTEEN_ROWS, QUICK, WORKLOADS, Workload
from regretlab.simulation.shop import write_shop

COLUMNS = {
    "regretlab": "regretlab",
    "bare_read": "Bare read",
    "sum_gaps": "SQL",
    "join_and_sum": "SQL",
    "pandas_script": "pandas",
}
DOCS = Path(__file__).parents[2] / "docs" / "performance.md"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--data", type=Path, default="benchmark-data", help="folder for the logs")
    parser.add_argument("--repeats", type=int, default=3, help="the median is shown (default: 3)")
    parser.add_argument("--only", default="", metavar="REGEX", help="workloads whose name matches")
    parser.add_argument("--long", action="store_true", help="add the longest logs (16 GB)")
    parser.add_argument("--quick", action="store_true", help="a few small ones, beside the docs")
    options = parser.parse_args()
    for folder in (sysconfig.get_path("purelib"), Path(regretlab.__file__).parent):
        compileall.compile_dir(folder, quiet=2)
    workloads = [
        one
        for one in (QUICK if options.quick else WORKLOADS)
        if re.search(options.only, one.name) and (options.long or not one.is_long)
    ]
    root, headings = options.data.resolve(), list(dict.fromkeys(COLUMNS.values()))
    root.mkdir(parents=True, exist_ok=True)
    print(f"| Work | {' | '.join(headings)} |\n|---|{'---|' * len(headings)}")
    timings = {}
    for workload in workloads:
        timings[workload.name] = measure(workload, root, 1 if workload.is_long else options.repeats)
        cells = {COLUMNS[name]: str(timing) for name, timing in timings[workload.name].items()}
        row = [workload.name, *(cells.get(heading, "") for heading in headings)]
        print(f"| {' | '.join(row)} |", flush=True)
    print("\n| Work | Against | Times as long | In the docs |\n|---|---|--:|--:|")
    for row in ratios(workloads, timings, DOCS.read_text(encoding="utf-8")):
        print(f"| {' | '.join(row)} |")
    print(f"\nA run of 18 rows in a warm process takes {_warm_cpu(root):.2f} s of CPU.")


def ratios(
    workloads: Sequence[Workload], timings: Mapping[str, Mapping[str, Timing]], docs: str
) -> list[list[str]]:
    """A row for each workload whose rival was timed too."""
    rows = []
    for workload in workloads:
        own = timings[workload.name]
        if rival := own.get(workload.against) or timings.get(workload.against, {}).get("regretlab"):
            names = [workload.name, COLUMNS.get(workload.against, workload.against)]
            documented = re.search(re.escape(f"| {' | '.join(names)} | ") + r"([\d.]+)", docs)
            ratio = own["regretlab"].seconds / rival.seconds
            rows.append([*names, f"{ratio:.2f}", documented[1] if documented else ""])
    return rows


def measure(workload: Workload, root: Path, repeats: int) -> dict[str, Timing]:
    """The contenders take turns, so that a slow spell of the machine falls on all of them."""
    dataset, days, logs, out = workload.dataset, workload.days, root / "logs", root / "out"
    table = dataset.oracle(root) if isinstance(dataset, Dataset) else root / "rewards"
    inputs: Sequence[object] = [logs, "--oracle" if isinstance(dataset, Dataset) else "--rewards"]
    inputs = [*inputs, table]
    if dataset == "shop":
        inputs = ["--config", write_shop(root / "shop")]
    elif dataset == "18 rows":
        inputs = [EIGHTEEN_ROWS / "log.csv", "--oracle", EIGHTEEN_ROWS / "mu.csv"]
    job = [sys.executable, "-m", "regretlab", "run", *inputs, "--out", out, *workload.options]

    def ours() -> Timing:
        shutil.rmtree(out, ignore_errors=True)
        if isinstance(dataset, Dataset | Production):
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


def _warm_cpu(root: Path) -> float:
    """Of this process, which leaves out the one that runs Great Expectations."""
    spent = []
    for _ in range(6):
        shutil.rmtree(root / "out", ignore_errors=True)
        started = time.process_time()
        regretlab.run(EIGHTEEN_ROWS / "log.csv", oracle=EIGHTEEN_ROWS / "mu.csv", out=root / "out")
        spent.append(time.process_time() - started)
    return statistics.median(spent[1:])


def _link(files_by_table: dict[str, list[Path]], root: Path) -> None:
    for table, files in files_by_table.items():
        shutil.rmtree(root / table, ignore_errors=True)
        (root / table).mkdir()
        for file in files:
            (root / table / file.name).symlink_to(file)


if __name__ == "__main__":
    main()
