"""What the terminal shows when a job ends. A flag stands beside each figure that it qualifies."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from regretlab.checks import Check
from regretlab.cli.comparisons import print_comparisons
from regretlab.cli.printing import print_table, say
from regretlab.domain.ledger import Ledger
from regretlab.jobs.regret import Outcome
from regretlab.messages.wording import bounds_text, counted, figure, listed, percent, quoted
from regretlab.settings import Settings
from regretlab.warehouse.database import Row
from regretlab.warehouse.published import PublishedRun

MOST_COMPARISONS = 10
HEADINGS = {"failed": ("Blocked", "bold red"), "warned": ("Warning", "yellow")}
ESTIMATORS = {
    "ips": "IPS",
    "snips": "self-normalised IPS",
    "dm": "direct method",
    "dr": "doubly robust",
}


def print_outcome(settings: Settings, outcome: Outcome) -> None:
    say(_accounting(outcome.ledger))
    if outcome.published and outcome.folder:
        _print_regret(settings, PublishedRun(outcome.folder))
    say()
    for status in ("passed", "skipped"):
        if names := [check.name for check in outcome.checks if check.status == status]:
            say(f"Checks {status}: {', '.join(names)}")
    for check in outcome.checks:
        if (check.name, check.status) == ("stationarity", "skipped") and outcome.ledger.rounds:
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
                say(rest, indent=2, error=error)


def print_evaluation(settings: Settings, policies: Sequence[Row]) -> None:
    say(
        f"Reward per round that the target {quoted(settings.target)} would have earned, with 95%"
        f" intervals; rewards in {bounds_text(settings.reward_bounds)}.",
        style="bold",
    )
    for policy in policies:
        say(
            f"\nOn the {counted(policy['rounds'], 'round')} of {quoted(policy['policy'])}, which"
            f" earned {figure(policy['logged_value'])}; effective sample size"
            f" {policy['effective_sample_size']:,.0f}"
        )
        if not policy["reliable"]:
            say(f"NOT RELIABLE: {policy['reason']}", style="yellow", indent=2)
        if never := [a["action"] for a in policy["unlogged_actions"] if not a["logged_elsewhere"]]:
            say(f"The target plays actions that were never logged: {listed(never)}.", indent=2)
        for action in [a for a in policy["unlogged_actions"] if a["logged_elsewhere"]][:3]:
            say(
                f"Action {quoted(action['action'])} was never logged in"
                f" {counted(action['contexts'], 'context')} where the target plays it, such as"
                f" {quoted(action['first_context'])}.",
                indent=2,
            )
        estimates = ((label, policy["estimates"][name]) for name, label in ESTIMATORS.items())
        rows = [(label, *map(figure, estimate.values())) for label, estimate in estimates]
        print_table(("estimator", "value", "low", "high"), rows, numbers=(1, 2, 3))
        if len(policy["segments"]) > 1:
            say()
            _print_segment_values(policy["segments"])
    if len(policies) > 1:
        say(
            "\nEach value holds for the contexts that its logging policy met, and these may differ."
        )


def _print_segment_values(segments: Sequence[Row]) -> None:
    rows = [
        (
            segment["segment"],
            f"{segment['rounds']:,}",
            *map(figure, segment["estimates"]["dr"].values()),
            "yes" if segment["reliable"] else "NO",
        )
        for segment in segments
    ]
    headings = ("segment", "rounds", "doubly robust", "low", "high", "reliable")
    print_table(headings, rows, numbers=range(1, 5))


def _accounting(ledger: Ledger) -> str:
    return (
        f"Read {counted(ledger.rows_read, 'row')} ({counted(ledger.files_scanned, 'file')} scanned,"
        f" {ledger.files_cached:,} cached): {ledger.rounds:,} sound, {ledger.rows_filtered:,}"
        f" filtered, {ledger.rows_rejected:,} rejected."
    )


def _print_regret(settings: Settings, run: PublishedRun) -> None:
    with run.connect() as db:
        policies = db.rows("read/policy_summary")
        pairs = db.rows("read/policy_comparisons")
        flags = db.row("read/flag_counts")
    say(
        f"\nRegret against the {settings.comparator}, with rewards in"
        f" {bounds_text(settings.reward_bounds)}",
        style="bold",
    )
    headings = ("policy", "rounds T", "regret", "per round", "common mix", "trend", "context mix")
    print_table(headings, [_policy_row(policy, pairs) for policy in policies], numbers=range(1, 5))
    if pairs:
        say("common mix: regret per round, had the policy met the contexts of all policies pooled.")
    if settings.estimate_oracle:
        _print_noise(policies)
    if not pairs or not any(policy["identified"] for policy in policies):
        return
    say("\nDifferences in regret per round, a minus b", style="bold")
    print_comparisons(pairs[:MOST_COMPARISONS])
    if len(pairs) > MOST_COMPARISONS:
        say(f"The table `comparisons` has {counted(len(pairs) - MOST_COMPARISONS, 'more pair')}.")
    say(
        f"With segments and windows, {flags['flagged']:,} of"
        f" {counted(flags['comparisons'], 'comparison')} are flagged,"
        f" {flags['mismatched']:,} as mismatched.\nIntervals take μ as exact"
        + ("." if settings.unit else " and rounds as independent.")
    )


def _policy_row(policy: Row, pairs: Sequence[Row]) -> list[str]:
    own = [pair for pair in pairs if policy["policy"] in (pair["a"], pair["b"])]
    verdict = "matched" if own else ""
    for status, label in (("undetermined", "undetermined"), ("mismatched", "MISMATCHED")):
        if count := sum(pair["mix_status"] == status for pair in own):
            verdict = f"{label} {count} of {len(own)}"
    if verdict == "matched" and any(pair["flagged"] for pair in own):
        verdict = "matched; OTHER μ"
    figures = [figure(policy[name]) for name in ("regret", "avg_regret", "pooled_regret")]
    if policy["coverage"] < 0.95:
        figures[2] += f" ({percent(policy['coverage'])} met)"
    trend = policy["trend"] + (" (mix moved)" if policy["trend_mix"] == "mismatched" else "")
    if not policy["identified"]:
        figures, trend = ["noise", "", ""], ""
    return [policy["policy"], f"{policy['rounds']:,}", *figures, trend, verdict]


def _print_noise(policies: Sequence[Row]) -> None:
    say()
    for policy in policies:
        verdict = (
            "regret stands clear of the noise floor"
            if policy["identified"]
            else "regret is not distinguishable from noise; the floor reaches half the estimate"
        )
        say(
            f"{quoted(policy['policy'])}: {verdict} (noise floor {figure(policy['noise_floor'])};"
            f" max_empirical_mean {figure(policy['max_empirical_mean'])}).",
            style="" if policy["identified"] else "yellow",
        )
    say(
        "An estimated μ tends to understate regret. max_empirical_mean takes the best observed mean"
        " for μ*, and is biased upward."
    )
