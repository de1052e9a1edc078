import os

import pytest

from tests.support import job, write_mu

# Fixtures that start a program other than Python: Spark, the browsers and the object store.
OTHER_PROGRAMS = {"spark", "browser", "firefox", "server"}


@pytest.fixture
def run(tmp_path):
    """`regretlab run` into tmp_path/out, with the worked example's μ unless another is given."""

    def run(*arguments, out="out"):
        if not {"--oracle", "--estimate-oracle"} & set(arguments):
            arguments += ("--oracle", write_mu(tmp_path / "worked_mu.parquet"))
        return job("run", *arguments, "--out", tmp_path / out)

    return run


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo's run, which tests must not change. Its logs are two folders up."""
    return job("demo", "--out", tmp_path_factory.mktemp("demo"))


def pytest_itemcollected(item):
    engine = item.callspec.params.get("engine") if hasattr(item, "callspec") else None
    if engine == "spark" or OTHER_PROGRAMS.intersection(item.fixturenames):
        item.add_marker("beyond_python")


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
