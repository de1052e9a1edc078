"""What the terminal shows of an evaluation. A doubt stands above the figures that it qualifies."""

from collections.abc import Sequence

from regretlab.cli.printing import print_table, say
from regretlab.jobs.evaluation import Evaluation
from regretlab.messages.wording import bounds_text, counted, figure, listed, percent, quoted
from regretlab.settings import Settings
from regretlab.warehouse.database import Row

ESTIMATORS = {
    "ips": "IPS",
    "snips": "self-normalised IPS",
    "dm": "direct method",
    "dr": "doubly robust",
}
UNLOGGED_SHOWN = 3


def print_evaluation(settings: Settings, evaluation: Evaluation) -> None:
    column = settings.target_action or settings.target_probability
    target = f"in the column {quoted(column)}" if column else quoted(settings.target)
    say(
        f"Reward per round that the target {target} would have earned, with 95% intervals; rewards"
        f" in {bounds_text(settings.reward_bounds)}.",
        style="bold",
    )
    for policy in evaluation.policies:
        _print_policy(policy, "row" if settings.weight else "round")
    notes = list(evaluation.notes)
    if left_out := evaluation.ledger.rows_filtered:
        notes.append(f"{counted(left_out, 'row')} filtered out, and in none of these figures.")
    if len(evaluation.policies) > 1:
        notes.append("Each value holds for the contexts that its logging policy met.")
    if not settings.unit:
        notes.append("Intervals take rounds as independent. If users come back, pass --unit.")
    say("\n" + "\n".join(notes) if notes else "")


def _print_policy(policy: Row, unit: str) -> None:
    """`unit` is what its `rounds` count."""
    say(
        f"\nOn the {counted(policy['rounds'], unit)} of {quoted(policy['policy'])}, which"
        f" earned {figure(policy['logged_value'])}; effective sample size"
        f" {policy['effective_sample_size']:,.0f}"
    )
    if not policy["reliable"]:
        say(f"NOT RELIABLE: {policy['reason']}", style="yellow", indent=2)
    if policy["too_wide"]:
        say("TOO WIDE TO USE: the log says little about this target.", style="yellow", indent=2)
    for remark in _remarks(policy):
        say(remark, indent=2)
    say(_gain(policy), style="bold" if _usable(policy) == "yes" else "", indent=2)
    estimates = ((label, policy["estimates"][name]) for name, label in ESTIMATORS.items())
    rows = [(label, *_figures(one)) for label, one in estimates if one["value"] is not None]
    print_table(("estimator", "value", "low", "high"), rows, numbers=(1, 2, 3))
    if len(policy["segments"]) > 1:
        say()
        _print_segments(policy["segments"], unit)


def _remarks(policy: Row) -> list[str]:
    remarks, unlogged = [], policy["unlogged_actions"]
    if never := [one["action"] for one in unlogged if not one["logged_elsewhere"]]:
        remarks.append(f"The target plays actions that were never logged: {listed(never)}.")
    for one in [one for one in unlogged if one["logged_elsewhere"]][:UNLOGGED_SHOWN]:
        remarks.append(
            f"Action {quoted(one['action'])} was never logged in"
            f" {counted(one['contexts'], 'context')} where the target plays it, such as"
            f" {quoted(one['first_context'])}."
        )
    if share := policy["not_on_offer_share"]:
        remarks.append(
            f"{percent(share)} of the target's first choices were not on offer. Its other choices"
            " took their place, or else the logged action."
        )
    if share := policy["unchanged_share"]:
        remarks.append(
            f"In {percent(share)} of rounds it makes no choice, so the logged one stays."
        )
    return remarks


def _gain(policy: Row) -> str:
    gain = policy["gain"]
    if gain["value"] is None:
        return "The gain is unknown: no round logged what the target would play."
    value, low, high = _figures(gain)
    verdict = ""
    if policy["reliable"]:
        verdict = " The log cannot tell which is better."
        if gain["low"] > 0 or gain["high"] < 0:
            verdict = f" The target is {'better' if gain['low'] > 0 else 'worse'}."
    return f"Gain over the logged policy: {value} a round ({low} to {high}).{verdict}"


def _print_segments(segments: Sequence[Row], unit: str) -> None:
    name = next(
        name
        for name in ("dr", "dm", "snips", "ips")
        if any(one["estimates"][name]["value"] is not None for one in segments)
    )
    rows = [
        (
            one["segment"],
            f"{one['rounds']:,}",
            *_figures(one["estimates"][name]),
            *_figures(one["gain"]),
            _usable(one),
        )
        for one in segments
    ]
    ends = ("low", "high")
    headings = ("segment", f"{unit}s", ESTIMATORS[name], *ends, "gain", *ends, "reliable")
    print_table(headings, rows, numbers=range(1, 8))


def _figures(estimate: Row) -> list[str]:
    return [figure(estimate[end]) for end in ("value", "low", "high")]


def _usable(scope: Row) -> str:
    return "NO" if not scope["reliable"] else "TOO WIDE" if scope["too_wide"] else "yes"
