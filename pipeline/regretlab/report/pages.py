"""Writes report.html and gate.html: single files with no script, that load nothing."""

import json
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from regretlab.messages import wording
from regretlab.report import phrasing
from regretlab.report.charts import scale_for
from regretlab.report.content import read_content
from regretlab.warehouse.published import PublishedRun


def write_report(folder: Path) -> None:
    """From the warehouse and gate.json in a run's folder."""
    content = read_content(PublishedRun(folder))
    _write(folder, "report.html", report=content, words=content.words)


def write_gate_page(folder: Path) -> None:
    """For a run that was not published, from its gate.json alone."""
    _write(folder, "gate.html")


def _write(folder: Path, page: str, **values: object) -> None:
    record = json.loads((folder / "gate.json").read_text(encoding="utf-8"))
    html = _environment().get_template(page).render(values, record=record)
    (folder / page).write_text(html, encoding="utf-8")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("regretlab.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=wording.counted,
        figure=wording.figure,
        percent=wording.percent,
        bounds=wording.bounds_text,
        brief=phrasing.brief,
        label=phrasing.label,
        standing_mark=phrasing.standing_mark,
        pair_mark=phrasing.pair_mark,
        with_margin=wording.with_margin,
        scale=scale_for,
        thousands="{:,}".format,
        setting=lambda value: value if isinstance(value, str) else _as_json(value),
    )
    return environment


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
