"""The report as a PDF: the page's answers, tables and charts, for the whole log."""

from dataclasses import asdict

from regretlab.report.charts import STYLES, swatch
from regretlab.report.document import Block, Section, Table
from regretlab.report.explorer import Explorer
from regretlab.report.pages import first_screen
from regretlab.report.results import read_results
from regretlab.report.sections import appendix, open_sections
from regretlab.report.typesetting import typeset
from regretlab.warehouse.database import Row
from regretlab.warehouse.published import PublishedRun


def report_pdf(run: PublishedRun) -> bytes:
    with read_results(run) as results:
        first, explorer = first_screen(results), Explorer(results, choices=False)
        blocks = explorer.view(None, *explorer.spans)
        whole_log = Section("explore", "The policies over time", blocks)
        document = {
            "run": results.facts["run_id"],
            "title": first.title,
            "basis": first.basis,
            "terms": first.terms,
            "answers": [asdict(answer) for answer in first.answers],
            "policies": _plain(first.policies),
            "sections": [*map(_section, [*open_sections(results), whole_log])],
            "appendix": [*map(_section, appendix(results))],
            "swatches": [swatch(style) for style in range(len(STYLES))],
        }
    return typeset("report", document)


def _section(section: Section) -> Row:
    return {"title": section.title, "blocks": [_plain(block) for block in section.blocks]}


def _plain(block: Block) -> Row:
    return asdict(block) | ({"numbers": block.numbers} if isinstance(block, Table) else {})
