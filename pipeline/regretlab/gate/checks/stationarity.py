"""The `stationarity` check: whether mean rewards hold still."""

import calendar
from collections.abc import Sequence

import numpy as np

from regretlab.analysis.reward_history import RewardHistory, pair_names
from regretlab.gate.declaring import check
from regretlab.gate.findings import Finding, Limit, blocks
from regretlab.messages.wording import counted, percent
from regretlab.settings import Settings
from regretlab.stats.stationarity import Change, Stationarity
from regretlab.warehouse.database import Database

BLOCKING_SHARE = 0.01  # of all rounds; changes in rarer pairs only warn
CHANGES_SHOWN = 4
PAIRS_SHOWN = 2


@check(130, needs="rounds", reads=["gate/pair_labels"])
def stationarity(
    db: Database,
    settings: Settings,
    reward_history: RewardHistory,
    drift_search: list[Stationarity],
) -> Finding:
    history, results = reward_history, drift_search
    changed_rounds, tested_rounds, rounds = 0.0, 0.0, 0.0
    for cells, result in zip(history.versions.values(), results, strict=True):
        held = float(cells.rounds.sum())
        rounds += held
        tested_rounds += held * result.tested
        changed_rounds += held * result.changed_share
    changes = [change for result in results for change in result.changes]
    if not tested_rounds:
        return Finding("stationarity", _why_skipped(history))
    problem = _describe(db, settings, history, changes, changed_rounds / rounds)
    if any(result.truncated for result in results):
        problem += "\nThe search stopped at its limit, so there may be more changes."
    limits = [Limit("changes", len(changes), 0, False, problem)]
    if blocks("stationarity", settings, by_default=bool(settings.oracle)):
        remedy = "\nTo publish regardless, pass --warn stationarity."
        share = changed_rounds / rounds
        limits.append(Limit("changed_share", share, BLOCKING_SHARE, True, problem + remedy))
    message = _describe_pass(results, tested_rounds / rounds)
    return Finding("stationarity", message, limits, round(changed_rounds))


def _why_skipped(history: RewardHistory) -> str:
    if any(np.ptp(cells.window) for cells in history.versions.values()):
        return "There are too few rounds to see even a large change in rewards."
    where = "Each μ version" if len(history.versions) > 1 else "The log"
    return f"{where} lies in one window, so there is nothing to compare. Pass a shorter --window."


def _describe(
    db: Database,
    settings: Settings,
    history: RewardHistory,
    changes: Sequence[Change],
    share: float,
) -> str:
    shown = changes[:CHANGES_SHOWN]
    names = pair_names(db, (pair for change in shown for pair in change.pairs[:PAIRS_SHOWN]))
    lines = [
        f"Mean rewards changed {counted(len(changes), 'time')}, in pairs that hold"
        f" {percent(share)} of the rounds."
    ]
    for change in shown:
        moves = zip(change.pairs[:PAIRS_SHOWN], change.mean_before, change.mean_after, strict=False)
        examples = "; ".join(f"{names[p]} from {old:.3g} to {new:.3g}" for p, old, new in moves)
        when = history.window_names[change.window]
        lines.append(
            f"{'In the one window from' if change.outage else 'From'} {when} (window"
            f" {change.window}), the mean of {counted(len(change.pairs), 'pair')} went from"
            f" {change.pooled_before:.3g} to {change.pooled_after:.3g}. Most clearly: {examples}."
        )
    if not settings.oracle:
        return "\n".join([*lines, "μ is estimated separately for each period between changes."])
    remedy = (
        "One μ cannot hold on both sides of a change. Add a μ version with valid_from at that time,"
        " or keep to one period with --since and --until. Leave out an outage with `where`, and"
        " rewards that are still pending with --settle. If rewards follow a daily or weekly rhythm,"
        " pass a --window of that length."
    )
    return "\n".join([*lines, remedy])


def _describe_pass(results: Sequence[Stationarity], tested_share: float) -> str:
    sentences = ["No change in mean rewards was found."]
    if sizes := [one.detectable_change for one in results if one.tested and one.detectable_change]:
        sentences.append(f"A lasting change of about {percent(max(sizes))} would have been seen.")
    if tested_share < 1:
        untested = percent(1 - tested_share)
        sentences.append(f"{untested} of the rounds are in μ versions too short to test.")
    for factors in [one.weekday_factors for one in results if one.weekday_factors is not None][-1:]:
        days = (f"{day} {x:.2f}" for day, x in zip(calendar.day_abbr, factors, strict=True))
        sentences.append(f"Weekday factors were allowed for: {', '.join(days)}.")
    return " ".join(sentences)
