import os
import pickle
import subprocess
import sys

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx

import regretlab
from regretlab.settings import OPTIONS, Settings
from tests.support import FIXTURES, MU, ROOT, day, regret_of, simulate, write_parquet

LOG = simulate(days=3, rounds=200)
ORACLE = pa.Table.from_pylist([{"context": c, "action": a, "mu": v} for (c, a), v in MU.items()])


def regret(run):
    return dict(run.table("regret_by_policy").select("policy", "regret").iter_rows())


def test_frames_of_each_library(tmp_path):
    kinds = [pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table]
    logs = [kind({k: v[at::4] for k, v in LOG.items()}) for at, kind in enumerate(kinds)]
    mixes = {str(at): kind({"context": ["C"], "weight": [1]}) for at, kind in enumerate(kinds)}
    run = regretlab.run(logs, oracle=pl.LazyFrame(ORACLE), mix=mixes, out=tmp_path)
    assert regret(run) == approx(regret_of(LOG))
    assert run.table("regret_curve").height == 600
    in_ties = run.table("regret_by_mix").filter(pl.col("mix").is_in([*mixes]))  # C has no gap
    assert in_ties["avg_regret"].to_list() == [0] * 8


def test_paths_and_typed_options(tmp_path):
    path = write_parquet(tmp_path / "log.parquet", LOG)
    run = regretlab.run(
        [path], oracle=ORACLE, out=tmp_path / "out", segment="context", since=day(1)
    )
    assert run.query("SELECT rounds, segment_columns FROM run").row(0) == (400, ["context"])
    assert {check.name: check.status for check in run.checks}["reward_bounds"] == "passed"
    assert regretlab.open_run(tmp_path / "out").folder == run.folder
    assert regretlab.compare(run, tmp_path / "out")["raw_diff"].to_list() == [0, 0]
    (exported,) = run.export(tmp_path / "policies.parquet", table="regret_by_policy")
    assert pl.read_parquet(exported)["rounds"].sum() == 400


def test_an_opened_run_stays_the_same_run(last_night, tmp_path):
    held = regretlab.open_run(tmp_path / "out")
    regretlab.run(pa.table(LOG).slice(0, 10), oracle=ORACLE, out=tmp_path / "out")
    assert regret(held) == approx({"exploring": 0.6, "greedy": 1.2, "one_mistake": 0.6})
    with pytest.raises(regretlab.InputError, match="Did you mean 'regret_by_policy'"):
        held.table("regret_by_policies")


@pytest.mark.parametrize("function", [regretlab.run, regretlab.check])
def test_a_blocked_gate_raises_with_its_checks(tmp_path, function):
    with pytest.raises(regretlab.GateBlockedError, match="Blocked: reward_bounds") as raised:
        function(pa.table(LOG), oracle=ORACLE, out=tmp_path, reward_bounds=(0, 0.95))
    error = pickle.loads(pickle.dumps(raised.value))  # as a scheduler may pass it on
    failed = {check.name: check.failed_rounds for check in error.checks if check.status == "failed"}
    assert failed == {"reward_bounds": LOG["reward"].sum()}
    assert (error.folder / "gate.json").is_file()


def test_a_misspelt_option_gets_a_suggestion():
    with pytest.raises(regretlab.InputError, match="Did you mean 'segment'"):
        regretlab.check(pa.table(LOG), oracle=ORACLE, segments="context")


def test_every_setting_is_declared_as_an_option():
    assert OPTIONS.keys() == Settings.model_fields.keys()


def test_a_script_needs_no_main_guard_and_ends_quietly_where_python_does_not_fork(tmp_path):
    """As on macOS, and everywhere from Python 3.14."""
    log, oracle = (str(FIXTURES / "three_policies" / name) for name in ("log.csv", "mu.csv"))
    (tmp_path / "job.py").write_text(
        "import regretlab\nprint('started')\n"
        f"run = regretlab.run({log!r}, oracle={oracle!r}, out='out')\n"
        "print(round(run.table('regret_by_policy')['regret'].sum(), 9))\n"
    )
    (tmp_path / "great_expectations.py").write_text("raise SystemExit('shadowed')")
    (site := tmp_path / "site").mkdir()
    (site / "sitecustomize.py").write_text(
        "import multiprocessing\nmultiprocessing.set_start_method('spawn')\n"
    )
    finished = subprocess.run(
        [sys.executable, "-W", "error", "job.py"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(site), str(ROOT / "pipeline")])},
        capture_output=True,
        text=True,
    )
    assert (finished.returncode, finished.stdout, finished.stderr) == (0, "started\n2.4\n", "")
