"""Marks in a path: one that starts with ~ is in a home, and one that starts with ./~ is not."""

import shutil
from pathlib import Path

import pytest

from regretlab.settings import load_settings
from tests.support import FIXTURES, cli

UNKNOWN = "~no-such-user"
LOG = FIXTURES / "three_policies" / "log.csv"


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))


@pytest.mark.parametrize(
    "command",
    [
        ["query", UNKNOWN, "SELECT 1"],
        ["compare", UNKNOWN, UNKNOWN],
        ["init", LOG, "--to", UNKNOWN],
        ["init", LOG, "--rewards", UNKNOWN],
        ["demo", "--out", UNKNOWN],
        ["calc", "expected", "--means=1", "--pulls=1", f"--to={UNKNOWN}/regret.csv"],
        ["run", "--config", UNKNOWN],
        ["check", LOG, "--estimate-oracle", "--expect", "logs", UNKNOWN],
    ],
)
def test_every_command_refuses_the_home_of_an_unknown_user(command):
    result = cli(*command)
    assert result.exit_code == 2
    assert "unknown user. Put ./ before" in " ".join(result.stderr.split())


@pytest.mark.parametrize("mark", ["?", "\\"])
def test_a_folder_that_duckdb_would_take_for_another_is_refused(mark, tmp_path):
    result = cli("run", LOG, "--estimate-oracle", "--out", f"a{mark}b")
    assert result.exit_code == 2
    assert f"Choose an --out without a '{mark}'" in " ".join(result.stderr.split())
    assert not list(tmp_path.glob("a*"))


def test_the_remedy_works():
    shutil.copy(LOG, "~log.csv")
    assert cli("run", "./~log.csv", "--estimate-oracle", "--out", "./~out").exit_code == 0
    assert cli("export", "./~out", "--to", "./~summary.csv").exit_code == 0
    assert cli("export", "./~out", "--to", UNKNOWN).exit_code == 2
    assert {path.name for path in Path().iterdir()} >= {"~out", "~summary.csv"}


def test_a_calculation_may_be_saved_in_a_home(tmp_path):
    assert cli("calc", "expected", "--means=1", "--pulls=1", "--to=~/regret.csv").exit_code == 0
    assert (tmp_path / "home" / "regret.csv").exists()


def test_a_config_may_be_in_a_home_and_may_name_a_file_beside_it(tmp_path):
    for folder, config in ((tmp_path / "home", "~/job.toml"), (tmp_path, "job.toml")):
        folder.mkdir(exist_ok=True)
        (folder / "job.toml").write_text('logs = "./~log.csv"\nout = "~/out"')
        settings = load_settings(config, {})
        assert [*settings.logs] == [str(folder / "~log.csv")]
        assert settings.out == str(tmp_path / "home" / "out")
