"""What a policy or a change does to the other metrics, from the rows of `metric_effects`."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple
from operator import itemgetter
from statistics import NormalDist

from regretlab.messages.wording import percent
from regretlab.report.leads import Lead, interval_in
from regretlab.report.phrasing import joined, named
from regretlab.stats.fading import KEPT
from regretlab.stats.sequences import Z_95
from regretlab.warehouse.database import Row

MOST_SIZED_HARMS = 2
LEAST_RISK = 0.1  # a share of a metric that is worth a mention, though its loss is unproven
LATE_MARGIN = 2.576 / Z_95  # a second look at the same metric gets a 99% interval


def with_late_changes(effects: Sequence[Row], late: Sequence[Row]) -> list[Row]:
    """The whole log's rows, and then the last quarter's where a harm has clearly grown or faded."""
    key = itemgetter("metric", "policy", "against", "kind")
    whole = {key(row): row for row in effects if row["diff"] is not None}
    changed = [
        row | {"is_late": True}
        for row in late
        if row["diff"] is not None and key(row) in whole and _contradicts(row, whole[key(row)])
    ]
    return [*(row | {"is_late": False} for row in effects), *changed]


def _contradicts(late: Row, whole: Row) -> bool:
    bad = 1 if late["good"] == "down" else -1
    value, *ends = astuple(interval_in(late, "diff"))
    least, most = sorted(bad * (value + LATE_MARGIN * (end - value)) for end in ends)
    usual = bad * whole["diff"]
    return bool(least > max(usual / KEPT, 0) or (whole["harmed"] and most < KEPT * usual))


def change_in(effect: Row) -> Lead:
    """Of a row of `metric_effects`, as a share of what it would replace."""
    base = effect["level"] - effect["diff"] * (effect["kind"] == "policy")
    return Lead.over(interval_in(effect, "diff"), base)


def risks(effects: Iterable[Row]) -> str:
    """For example "may lower ‘margin’ by up to 73%": a harm that is likely but unclear."""
    for row in effects:
        if row["diff"] is None or row["harmed"] or not (share := change_in(row).share):
            continue
        verb, worst = ("lower", -share.low) if row["good"] == "up" else ("raise", share.high)
        if (row["diff"] < 0) == (row["good"] == "up") and worst >= LEAST_RISK:
            return f"may {verb} {named(row['metric'])} by up to {percent(worst)}"
    return ""


def harms(effects: Iterable[Row], tests: int = 1) -> str:
    """For example "lowers ‘margin’ by 12% and raises ‘returns’ by 60%", or nothing.

    `tests` is how many policies share the 5% of error.
    """
    stricter = NormalDist().inv_cdf(1 - 0.025 / tests) / Z_95
    clear = [
        row
        for row in effects
        if row["harmed"]
        if abs(row["diff"]) * (1 - 1 / stricter) <= min(abs(row["diff_low"]), abs(row["diff_high"]))
    ]
    return joined(
        [
            f"{'raises' if row['diff'] > 0 else 'lowers'} {named(row['metric'])}"
            + f" by {change_in(row).size}" * (place < MOST_SIZED_HARMS)
            + " of late" * row.get("is_late", False)
            for place, row in enumerate(clear)
        ]
    )
