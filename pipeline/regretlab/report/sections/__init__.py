"""The parts of the report after the answers. Each is left out where the run has nothing for it."""

from regretlab.report.document import Section
from regretlab.report.results import Results
from regretlab.report.sections import (
    comparisons,
    costs,
    headroom,
    history,
    mu,
    record,
    rewards,
    slates,
    timeline,
)

BUILDERS = (
    headroom.headroom,
    costs.costs,
    slates.slates,
    comparisons.segments,
    comparisons.comparisons,
    comparisons.mixes,
    timeline.changes_over_time,
    rewards.rewards,
    history.history,
    mu.mu_and_comparators,
    record.assumptions,
)


def sections_for(results: Results) -> list[Section]:
    built = [section for build in BUILDERS if (section := build(results))]
    return [*built, *record.of_run(results)]
