"""Whether any round is left to score."""

from regretlab.domain.ledger import Ledger
from regretlab.gate.declaring import check
from regretlab.gate.findings import Finding, Limit
from regretlab.messages.wording import counted


@check(10)
def has_rounds(ledger: Ledger) -> Finding:
    if ledger.rows_read == 0:
        problem = "The logs hold no rows. Check the paths, and the job that writes them."
    else:
        problem = (
            f"None of the {counted(ledger.rows_read, 'row')} is left to score:"
            f" {ledger.rows_filtered:,} filtered and {ledger.rows_rejected:,} rejected."
        )
        if ledger.rows_filtered:
            problem += " Check --since, --until, --settle and `where`."
    limit = Limit("is_empty", ledger.rounds == 0, 0, True, problem)
    return Finding("has_rounds", f"{counted(ledger.rounds, 'round')} to score.", [limit])
