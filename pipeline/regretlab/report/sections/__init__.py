"""The parts of the report after the answers. Each is left out where the run has nothing for it."""

from regretlab.report.document import Section
from regretlab.report.results import Results
from regretlab.report.sections import (
    changes,
    comparisons,
    costs,
    headroom,
    history,
    mu,
    overview,
    record,
    rewards,
    slates,
    timeline,
)

OPEN = (changes.what_to_change, history.last_night)
APPENDIX = (
    overview.regrets,
    headroom.headroom,
    costs.costs,
    slates.slates,
    comparisons.segments,
    comparisons.comparisons,
    comparisons.mixes,
    timeline.changes_over_time,
    rewards.rewards,
    mu.mu_and_comparators,
    record.assumptions,
)


def open_sections(results: Results) -> list[Section]:
    """Those between the answers and Explore."""
    return [section for build in OPEN if (section := build(results))]


def appendix(results: Results) -> list[Section]:
    built = [section for build in APPENDIX if (section := build(results))]
    return [*built, *record.of_run(results)]
