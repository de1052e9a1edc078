"""What the terminal shows when a job ends. A flag stands beside each figure that it qualifies."""

import shlex
import textwrap
from collections.abc import Sequence
from pathlib import Path

from regretlab.checks import Check
from regretlab.cli.printing import print_table, say
from regretlab.domain.ledger import Ledger
from regretlab.jobs.regret import Outcome
from regretlab.messages.wording import bounds_text, counted
from regretlab.report.document import Cell
from regretlab.report.pages import FirstScreen
from regretlab.report.phrasing import sentences
from regretlab.report.sections import overview
from regretlab.settings import Settings

HEADINGS = {"failed": ("Blocked", "bold red"), "warned": ("Warning", "yellow")}


def print_outcome(settings: Settings, outcome: Outcome) -> None:
    say(_accounting(outcome.ledger))
    if outcome.first_screen:
        _print_results(outcome.first_screen)
    say()
    for status in ("passed", "skipped"):
        if names := [check.name for check in outcome.checks if check.status == status]:
            say(f"Checks {status}: {', '.join(names)}")
    for check in [] if outcome.blocked else outcome.checks:
        if (check.name, check.status) == ("stationarity", "skipped"):
            say(f"Stationarity is assumed, not tested. {check.message}")
    print_problems(outcome.checks, error=outcome.blocked)
    say()
    if outcome.published and settings.out:
        say(f"Report: {Path(settings.out, 'latest', 'report.html')}")
        say(f'Tables: regretlab query {shlex.quote(settings.out)} "FROM regret_by_segment"')
        return
    verdict = "Nothing was published." if outcome.blocked else "The gate would let this through."
    say(verdict + (f" Details: {outcome.folder / 'gate.html'}" if outcome.folder else ""))


def print_problems(checks: Sequence[Check], *, error: bool) -> None:
    for status in ("warned", "failed"):
        heading, style = HEADINGS[status]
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


def _print_results(screen: FirstScreen) -> None:
    facts, policies = screen.facts, screen.policies
    if screen.rewards:
        say(screen.rewards)
    for answer in screen.answers:
        flagged = answer.level == "flag"
        say(f"\n{answer.question}")
        say(f"{'! ' * flagged}{answer.lead}", style="bold yellow" if flagged else "bold", indent=2)
        for line in filter(None, [answer.detail, *(f"- {point}" for point in answer.points)]):
            say(line, indent=2)
        if answer.terms:
            say(answer.terms, style="dim", indent=2)
    bounds = bounds_text((facts["reward_low"], facts["reward_high"]))
    say(f"\nRegret against the {facts['comparator']}, with rewards in {bounds}", style="bold")
    rows = [[_cell_text(cell) for cell in row.cells] for row in policies.rows]
    flagged_rows = [place for place, row in enumerate(policies.rows) if row.flagged]
    headings = [_in_two_lines(name) for name in policies.headings]
    print_table(headings, rows, policies.numbers, flagged_rows)
    comparator = f"Regret is measured against {overview.comparator(facts)}."
    say(sentences(comparator, policies.note), indent=2)
    if policies.rest:
        say(f"{policies.rest.lead}: {policies.rest.sql}")


def _cell_text(cell: Cell) -> str:
    if cell.mark:
        text = cell.mark.text
        return text.replace("mismatched", "MISMATCHED") if cell.mark.level == "flag" else text
    return f"{cell.text}\n{cell.note}" if cell.note else cell.text


def _in_two_lines(heading: str) -> str:
    """So that a long heading does not widen its column."""
    return textwrap.fill(heading, max(8, len(heading) * 2 // 3), break_long_words=False)
