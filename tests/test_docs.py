"""The examples in the docs run, and the reference pages cover the product."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import shorten

import click
import pytest

import regretlab
from docs import generate
from regretlab.cli import main
from regretlab.gate.declaring import CHECKS
from regretlab.jobs.intake import load_declarations
from regretlab.settings import load_settings
from tests.support import FIXTURES, ROOT, cli

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# They make several whole runs.
SLOW = {(page, "console"): pytest.mark.slow for page in ("tutorial.md", "slates.md", "nightly.md")}


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))


def pages_with(language):
    pages = [
        pytest.param(page, id=page.name, marks=SLOW.get((page.name, language), ()))
        for page in PAGES
        if blocks(page, language)
    ]
    return pytest.mark.parametrize("page", pages)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def first_row(rows):
    """The comment that ends each query in the docs."""
    steady = (
        value for name, value in rows[0].items() if name not in ("run_id", "created_at", "file")
    )
    values = (f"{value:.4g}" if isinstance(value, float) else str(value) for value in steady)
    return f"-- Row 1 of {len(rows)}: {shorten(' | '.join(values), 84, placeholder=' …')}"


@pytest.fixture
def beside_demo(demo, tmp_path, monkeypatch):
    shutil.copytree(demo.folder.parent.parent, tmp_path / "demo", symlinks=True)
    monkeypatch.chdir(tmp_path)


@pages_with("console")
@pytest.mark.usefixtures("beside_demo")
def test_commands_print_the_lines_that_are_shown(page):
    for example in re.split(r"(?m)^\$ ", "".join(blocks(page, "console")))[1:]:
        command, *shown = example.replace("\\\n", "").splitlines()
        program, *arguments = shlex.split(command, comments=True)
        finished = cli(*arguments)
        code = re.search(r"# exits with (\d)", command)
        assert (program, finished.exit_code) == ("regretlab", int(code[1]) if code else 0), command
        assert shown, f"Show what this prints: {command}"
        for line in shown:
            assert line in finished.output, command


@pages_with("python")
@pytest.mark.usefixtures("beside_demo")
def test_python_examples_hold_their_own_assertions(page):
    assert all("assert " in block for block in blocks(page, "python"))
    exec("\n".join(blocks(page, "python")), {})


@pages_with("sql")
def test_queries_give_the_rows_that_are_shown(page, demo):
    for query in blocks(page, "sql"):
        assert query.splitlines()[-1] == first_row(demo.rows(query)), query


@pages_with("toml")
def test_config_files_load(page, tmp_path):
    for text in blocks(page, "toml"):
        (tmp_path / "job.toml").write_text(text, encoding="utf-8")
        assert load_settings(tmp_path / "job.toml", {"logs": "logs"}).model_fields_set > {"logs"}


def test_the_scheduler_examples(tmp_path):
    page = ROOT / "docs" / "deploying.md"
    compile(*blocks(page, "py"), "airflow example", "exec")
    (script,) = (block for block in blocks(page, "sh") if block.startswith("#!"))
    shutil.copytree(FIXTURES / "three_policies", tmp_path, dirs_exist_ok=True)
    settings = 'logs = "log.csv"\noracle = "mu.csv"\nout = "out"\nreward-bounds = [0, 0.9]'
    (tmp_path / "job.toml").write_text(settings)
    finished = subprocess.run(
        ["sh", "-c", script.replace("/srv/bandit", str(tmp_path))],
        env=os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 3
    assert "Blocked: reward_bounds" in finished.stdout


def test_the_generated_pages_are_current(demo):
    for page, text in generate.pages(regretlab.open_run(demo.folder)).items():
        assert page.read_text(encoding="utf-8") == text, "Run python -m docs.generate"


def test_every_command_option_and_check_is_documented():
    def names(command):
        yield from (p.opts[0] for p in command.params if isinstance(p, click.Option))
        for name, subcommand in getattr(command, "commands", {}).items():
            yield name
            yield from names(subcommand)

    main.get_command(None, "any")  # an unknown name loads every command
    reference = (generate.REFERENCE / "commands.md").read_text(encoding="utf-8")
    assert {"run", "--weight"} < set(names(main))
    assert set(names(main)) - {"--version"} - set(re.findall(r"[\w-]+", reference)) == set()
    load_declarations()
    assert [check.name for check in CHECKS if not check.description] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere_and_the_readme_lists_the_page(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    for name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
    assert page == PAGES[0] or f"({page.relative_to(ROOT)})" in PAGES[0].read_text(encoding="utf-8")
