"""Whether any round is left to score."""

from regretlab.domain.ledger import Ledger
from regretlab.gate import rules
from regretlab.gate.declaring import check
from regretlab.gate.findings import Finding
from regretlab.gate.row_checks import BadRows
from regretlab.messages.wording import counted


@check(10)
def has_rounds(ledger: Ledger, bad_rows: BadRows) -> Finding:
    if ledger.rows_read == 0:
        problem = "The logs hold no rows. Check the paths, and the job that writes them."
    else:
        problem = (
            f"None of the {counted(ledger.rows_read, 'row')} is left to score:"
            f" {ledger.rows_filtered:,} filtered and {ledger.rows_rejected:,} rejected."
        )
        if ledger.rows_filtered:
            problem += " Check --since, --until, --settle and `where`."
    some = rules.sum_between("rounds", low=1)
    expectation = bad_rows.expect("is_empty", some, True, problem)
    return Finding("has_rounds", f"{counted(ledger.rounds, 'round')} to score.", [expectation])
