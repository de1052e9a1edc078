"""Whether the policies met the same mix of contexts, offers and features."""

import polars as pl

from regretlab.gate import rules
from regretlab.gate.declaring import check
from regretlab.gate.findings import Expectation, Finding, blocks
from regretlab.messages.wording import counted, quoted
from regretlab.settings import Settings
from regretlab.warehouse.database import Database


@check(150, needs="gaps", reads=["gate/mismatches"])
def context_mix(db: Database, settings: Settings) -> Finding:
    """Warns if two policies met `mismatched` mixes of contexts, offers or features.

    That may be over the whole log, or clearly within a segment.
    """
    compared = db.frame("gate/mismatches")
    if compared.is_empty():
        return Finding("context_mix", "With one policy there is nothing to compare.")
    mismatched = compared.filter(mix_status="mismatched").to_dicts()
    examples = [
        (f"In segment {quoted(one['segment'])}: " if one["segment"] else "") + one["reason"]
        for one in mismatched[:1]
    ]
    problem = "\n".join(
        [
            f"Context mixes differ in {len(mismatched):,} of"
            f" {counted(compared.height, 'comparison')} of policies.",
            *examples,
            "Compare such policies by the adjusted difference, not by raw regret or reward."
            + ("" if settings.unit else " If users come back, pass --unit."),
        ]
    )
    expectation = Expectation(
        "mismatched_pairs",
        compared,
        rules.each_in("mix_status", ["matched", "undetermined"]),
        blocks("context_mix", settings),
        problem,
    )
    message = "No two policies are known to have met different context mixes."
    if unsure := compared.filter(pl.col("mix_status") == "undetermined").height:
        message += f" For {counted(unsure, 'comparison')} there are too few rounds to tell."
    rounds = {
        one[group]: one[f"rounds_{group}"]
        for one in reversed(mismatched)
        for group in ("a" if one["against_rest"] else "ab")
    }
    return Finding("context_mix", message, [expectation], sum(rounds.values()))
