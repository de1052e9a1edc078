"""What the terminal shows when a job ends. A flag stands beside each figure that it qualifies."""

import shlex
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from regretlab.checks import Check
from regretlab.cli.printing import print_table, say
from regretlab.domain.ledger import Ledger
from regretlab.jobs.regret import Outcome
from regretlab.messages.wording import counted
from regretlab.report.document import Cell, Table, is_flag
from regretlab.report.pages import FirstScreen
from regretlab.report.phrasing import sentences, tally
from regretlab.settings import Settings

HEADINGS = {"warned": ("Warning", "yellow"), "failed": ("Blocked", "bold red")}
MOST_LINES_OF_WARNINGS = 4


def print_outcome(settings: Settings, outcome: Outcome) -> None:
    say(_accounting(outcome.ledger))
    checks, screen = outcome.checks, outcome.first_screen
    if screen:
        _print_results(screen, checks)
    untested = any((check.name, check.status) == ("stationarity", "skipped") for check in checks)
    untested &= not outcome.blocked
    counts = tally(check.status for check in checks)
    say(f"\nChecks: {counts}." + " Stationarity is assumed, not tested." * untested)
    if screen and settings.out:
        _print_warnings(checks)
        say(f"Report: {Path(settings.out, 'latest', 'report.html')}")
        say(f'Tables: regretlab query {shlex.quote(settings.out)} "FROM regret_by_policy"')
        return
    print_problems(checks, error=outcome.blocked)
    verdict = "Nothing was published." if outcome.blocked else "The gate would let this through."
    say(f"\n{verdict}" + (f" Details: {outcome.folder / 'gate.html'}" if outcome.folder else ""))


def _print_warnings(checks: Sequence[Check]) -> None:
    """In full if they are short. The answers have already explained a difference in traffic."""
    warned = [check for check in checks if check.status == "warned"]
    unexplained = [check.message for check in warned if check.name != "context_mix"]
    is_short = len("\n".join(unexplained).splitlines()) <= MOST_LINES_OF_WARNINGS
    for check in warned:
        is_whole = is_short and check.name != "context_mix"
        first = replace(check, message=check.message.partition("\n")[0])
        print_problems([check if is_whole else first], error=False)
    if not is_short:
        say("  The report says where, and what to do, under Checks.")


def print_problems(checks: Sequence[Check], *, error: bool) -> None:
    for status, (heading, style) in HEADINGS.items():
        for check in (check for check in checks if check.status == status):
            first, _, rest = check.message.partition("\n")
            say(f"{heading}: {check.name}. {first}", style=style, error=error)
            if rest:
                # Unwrapped, since a line may be there to be copied into a config file.
                say(textwrap.indent(rest, "  "), error=error)


def _accounting(ledger: Ledger) -> str:
    return (
        f"Read {counted(ledger.rows_read, 'row')} ({counted(ledger.files_scanned, 'file')} scanned,"
        f" {ledger.files_cached:,} cached): {ledger.rounds:,} sound, {ledger.rows_filtered:,}"
        f" filtered, {ledger.rows_rejected:,} rejected."
    )


def _print_results(screen: FirstScreen, checks: Sequence[Check]) -> None:
    """Each answer's lead, with the detail of the first. A warning is left for the checks to say."""
    if screen.rewards:
        say(screen.rewards)
    say()
    warnings = [check.message.partition("\n")[0] for check in checks]
    for place, answer in enumerate(one for one in screen.answers if one.lead not in warnings):
        flagged = answer.level == "flag"
        style = sentences("bold" * (not place), "yellow" * flagged)
        say(f"{'! ' * flagged}{answer.question} {answer.lead}", style=style)
        if answer.detail and not place:
            say(answer.detail, indent=2)
    say()
    _print_policies(screen.policies)
    told = [*screen.policies.headings, *(one.lead + one.detail for one in screen.answers)]
    if any("regret" in text.lower() for text in told):
        say(screen.basis, style="dim")


def _print_policies(table: Table) -> None:
    lifts = [name.startswith("Lift") for name in table.headings]
    rows = [list(map(_cell_text, row.cells, lifts)) for row in table.rows]
    flagged = [place for place, row in enumerate(table.rows) if row.flagged]
    headings = [_in_two_lines(name) for name in table.headings]
    print_table(headings, rows, table.numbers, flagged)
    if table.rest:
        say(f"{table.rest.lead}: {table.rest.sql}")


def _cell_text(cell: Cell, is_lift: bool) -> str:
    """Of the notes on figures, only a lift's interval has room."""
    if not cell.text:
        return ", ".join(filter(None, [cell.mark.text if cell.mark else "", cell.note]))
    if is_flag(cell.mark):
        return f"! {cell.text}"
    return f"{cell.text} ({cell.note})" if is_lift and cell.note else cell.text


def _in_two_lines(heading: str) -> str:
    """So that a long heading does not widen its column."""
    return textwrap.fill(heading, max(10, len(heading) * 2 // 3), break_long_words=False)
