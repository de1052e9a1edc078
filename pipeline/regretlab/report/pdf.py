"""The report as a PDF: the page's answers, tables and charts, for the whole log."""

from dataclasses import asdict

from regretlab.messages.wording import bounds_text
from regretlab.report.answers import answers_for
from regretlab.report.charts import STYLES, swatch
from regretlab.report.document import Block, Section, Table
from regretlab.report.explorer import Explorer
from regretlab.report.results import read_results
from regretlab.report.sections import overview, sections_for
from regretlab.report.typesetting import typeset
from regretlab.warehouse.database import Row
from regretlab.warehouse.published import PublishedRun


def report_pdf(run: PublishedRun) -> bytes:
    with read_results(run) as results:
        facts, explorer = results.facts, Explorer(results, choices=False)
        whole_log = Section(
            "explore", "The policies over time", explorer.view(None, *explorer.spans)
        )
        document = {
            "run": facts["run_id"],
            "period": results.words.span(results.windows),
            "comparator": facts["comparator"],
            "bounds": bounds_text((facts["reward_low"], facts["reward_high"])),
            "answers": [asdict(answer) for answer in answers_for(results)],
            "overview": [_plain(overview.policies(results)), _plain(overview.basis(results))],
            "sections": [
                {"title": section.title, "blocks": [_plain(block) for block in section.blocks]}
                for section in (whole_log, *sections_for(results))
            ],
            "swatches": [swatch(style) for style in range(len(STYLES))],
        }
    return typeset("report", document)


def _plain(block: Block) -> Row:
    return asdict(block) | ({"numbers": block.numbers} if isinstance(block, Table) else {})
