import gc
import os
import pickle
import shutil
from contextlib import ExitStack

import pytest
from filelock import FileLock

from tests.scanning import scanned
from tests.support import FIXTURES, job, on_two_threads, with_mu

# Fixtures that start a program other than Python: Spark, the browsers and the object store.
OTHER_PROGRAMS = {"spark", "browser", "firefox", "server"}


@pytest.fixture
def run(tmp_path):
    """`regretlab run` into tmp_path/out, with the worked example's μ unless another is given."""

    def run(*arguments, out="out"):
        return job("run", *with_mu(arguments, tmp_path), "--out", tmp_path / out)

    return run


@pytest.fixture
def gate(tmp_path):
    """As `run` at half the cost, for a test that reads only the checks."""
    return lambda *arguments: job("check", *with_mu(arguments, tmp_path))


@pytest.fixture
def scan(tmp_path):
    """As `run` at a third of the cost, for a few tables or checks. Each call ends the last job."""

    def scan(*arguments):
        last.close()
        return last.enter_context(scanned(with_mu(arguments, tmp_path), tmp_path / "scanned"))

    with ExitStack() as last:
        yield scan


@pytest.fixture(scope="session")
def shared_run(tmp_path_factory):
    """Runs a job once for all workers. Tests must not change what it wrote."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root

    def shared_run(name, *arguments):
        record = root / f"{name}.pickle"
        with FileLock(root / f"{name}.lock"), on_two_threads():
            if not record.exists():
                record.write_bytes(pickle.dumps(job(*arguments, "--out", root / name / "out")))
        return pickle.loads(record.read_bytes())

    return shared_run


@pytest.fixture(scope="session")
def demo(shared_run):
    """Its logs are two folders above the run's."""
    return shared_run("demo", "demo")


@pytest.fixture(scope="session")
def shop_demo(shared_run):
    return shared_run("shop", "demo", "--scenario", "shop")


@pytest.fixture(scope="session")
def three_policies(shared_run):
    folder = FIXTURES / "three_policies"
    return shared_run("three_policies", "run", folder / "log.csv", "--oracle", folder / "mu.csv")


@pytest.fixture
def last_night(three_policies, tmp_path):
    """The folder of a run that is already published in tmp_path/out."""
    shutil.copytree(three_policies.folder.parents[1], tmp_path / "out", symlinks=True)
    return (tmp_path / "out" / "latest").resolve()


def pytest_configure(config):
    """Each worker keeps to its own cores, or their jobs' threads get in each other's way.

    The slow tests, the frozen jobs and the shared runs still use several threads.
    """
    worker = getattr(config, "workerinput", None)
    if worker and config.option.markexpr == "not slow" and hasattr(os, "sched_setaffinity"):
        cores, number = sorted(os.sched_getaffinity(0)), int(worker["workerid"].removeprefix("gw"))
        os.sched_setaffinity(0, cores[number % len(cores) :: worker["workercount"]])


def pytest_collection_finish():
    """As the command does: searching the libraries' objects for garbage is a waste."""
    gc.freeze()
    gc.set_threshold(100_000)


def pytest_itemcollected(item):
    engine = item.callspec.params.get("engine") if hasattr(item, "callspec") else None
    if engine == "spark" or OTHER_PROGRAMS.intersection(item.fixturenames):
        item.add_marker("slow")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return forbid_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return forbid_skip((yield))


def forbid_skip(report):
    """Where everything should be installed, a skip means that a test was lost."""
    if report.skipped and os.environ.get("REGRETLAB_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"Skipping is not allowed: {report.longrepr}"
    return report
