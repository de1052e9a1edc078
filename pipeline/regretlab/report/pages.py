"""Writes report.html and gate.html, single files that load nothing, and a notebook's summary."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path

from duckdb import DuckDBPyConnection
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from regretlab.report.answers import answers_for, terms_in
from regretlab.report.charts import swatch
from regretlab.report.document import Answer, Table
from regretlab.report.explorer import Explorer
from regretlab.report.nights import Night, nights
from regretlab.report.phrasing import label, sentences
from regretlab.report.results import Results, read_results
from regretlab.report.sections import appendix, open_sections, overview, record
from regretlab.report.sections.rewards import reward_summary
from regretlab.warehouse.published import PublishedRun
from regretlab.warehouse.templates import keep_compiled

MOST_VIEW_BYTES = 2_200_000  # which keeps the page under 3 MB
MOST_POLICIES = 8
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
LONG_WORD = re.compile(r"\S{22,}")
WORD_JOINT = re.compile(r"(?<=[^\W_]{2}[_/.:])(?=[^\W\d_])|(?<=[a-z]{3})(?=[A-Z][a-z])")


@dataclass(frozen=True)
class FirstScreen:
    """What the report opens with, for the PDF, the terminal and a notebook to say the same."""

    title: str
    answers: list[Answer]
    policies: Table
    basis: str
    terms: str
    rewards: str
    night: Night | None


def write_report(folder: Path, writer: DuckDBPyConnection | None = None) -> FirstScreen:
    """From the warehouse in a run's folder, which `writer` may still have open."""
    with read_results(PublishedRun(folder, writer)) as results:
        first = first_screen(results)
        explorer = Explorer(results)
        views = _views(explorer)
        page = _render(
            "report.html",
            facts=results.facts,
            first=first,
            policies=[label(policy) for policy in results.drawn],
            policy_count=len(results.policies),
            segments=[
                results.words.segment(one)
                for one in explorer.segments[: len(views)]
                if one is not None
            ],
            segment_count=results.sizes["segments"],
            periods=[explorer.name(span) for span in explorer.spans[1:]],
            views=views,
            sections=open_sections(results),
            appendix=appendix(results),
        )
    (folder / "report.html").write_text(page, encoding="utf-8")
    return first


def write_gate_page(folder: Path) -> None:
    """For a run that was not published, from its gate.json alone."""
    found = json.loads((folder / "gate.json").read_text(encoding="utf-8"))
    sections = [
        record.rows(found, found["rejected_rounds"], "sound"),
        record.checks(found["checks"]),
        record.settings(found["settings"]),
    ]
    page = _render("gate.html", record=found, sections=sections)
    (folder / "gate.html").write_text(page, encoding="utf-8")


def notebook_summary(run: PublishedRun) -> str:
    """The answers and the table of policies, as HTML that takes on the notebook's own style."""
    with read_results(run) as results:
        return _render("notebook.html", first=first_screen(results), folder=str(run.folder))


def first_screen(results: Results) -> FirstScreen:
    answers, basis = answers_for(results), overview.basis(results)
    return FirstScreen(
        results.words.covered(results.windows),
        answers,
        overview.policies(results, MOST_POLICIES),
        basis,
        sentences(f"A round is {results.words.round}.", basis, *terms_in(answers, results)),
        reward_summary(results),
        next(reversed(nights(results)), None),
    )


def _views(explorer: Explorer) -> list[list[Markup]]:
    """By segment and then by period. Smaller segments are left out once the page is full."""
    views: list[list[Markup]] = []
    room = MOST_VIEW_BYTES
    for segment in explorer.segments:
        blocks = (explorer.view(segment, span) for span in explorer.spans)
        periods = [Markup(_render("view.html", blocks=one)) for one in blocks]
        room -= sum(len(view.encode()) for view in periods)
        if views and room < 0:
            break
        views.append(periods)
    return views


def _render(template: str, /, **values: object) -> str:
    return _environment().get_template(template).render(values)


@lru_cache(maxsize=4096)  # the views repeat the same labels
def _breakable(text: str) -> Markup:
    """Text as text, in which a long name may break at its joints and an option never breaks."""
    safe = LONG_WORD.sub(lambda word: WORD_JOINT.sub("<wbr>", word[0]), escape(text))
    return Markup(OPTION.sub(r'<span class="option">\g<0></span>', safe))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("regretlab.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    script = (files("regretlab.report") / "templates" / "page.js").read_text(encoding="utf-8")
    # The page's security policy lets this one script run, and no other.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment.globals.update(script=Markup(script), script_digest=digest)
    environment.filters.update(text=_breakable, swatch=lambda style: Markup(swatch(style)))
    keep_compiled(environment, _breakable.__wrapped__, swatch)
    return environment
