"""Whether the policies met the same mix of contexts."""

from regretlab.gate.declaring import check
from regretlab.gate.findings import Finding, Limit, blocks
from regretlab.messages.wording import counted, quoted
from regretlab.settings import Settings
from regretlab.warehouse.database import Database


@check(150, needs="gaps", reads=["gate/mismatches"])
def context_mix(db: Database, settings: Settings) -> Finding:
    pairs = db.rows("gate/mismatches")
    if not pairs:
        return Finding("context_mix", "With one policy there is nothing to compare.")
    mismatched = [pair for pair in pairs if pair["mix_status"] == "mismatched"]
    lines = [
        (f"In segment {quoted(pair['segment'])}: " if pair["segment"] else "") + pair["reason"]
        for pair in mismatched[:1]
    ]
    problem = "\n".join(
        [
            f"Context mixes differ in {len(mismatched):,} of"
            f" {counted(len(pairs), 'pair')} of policies.",
            *lines,
            "Compare such policies by the adjusted difference, not by raw regret or reward."
            + ("" if settings.unit else " If users come back, pass --unit."),
        ]
    )
    limit = Limit("mismatched_pairs", len(mismatched), 0, blocks("context_mix", settings), problem)
    message = "No two policies are known to have met different context mixes."
    if unsure := sum(pair["mix_status"] == "undetermined" for pair in pairs):
        message += f" For {counted(unsure, 'pair')} there are too few rounds to tell."
    rounds = {pair[side]: pair[f"rounds_{side}"] for pair in reversed(mismatched) for side in "ab"}
    return Finding("context_mix", message, [limit], sum(rounds.values()))
