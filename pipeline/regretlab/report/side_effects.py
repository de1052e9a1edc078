"""What a policy or a change does to the other metrics, from the rows of `metric_effects`."""

from collections.abc import Iterable, Sequence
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


def with_late_harms(effects: Sequence[Row], late: Sequence[Row]) -> list[Row]:
    """The last quarter's rows where a harm has clearly begun or grown, and then the whole log's.

    None is said to have faded, since a metric that arrives late fades for every policy.
    """
    key = itemgetter("metric", "policy", "against", "kind")
    whole = {key(row): row["diff"] or 0 for row in effects}
    worse = [row for row in late if row["harmed"] and _is_worse(row, whole.get(key(row), 0))]
    return [row | {"is_late": True} for row in worse] + [*effects]


def _is_worse(late: Row, usual: float) -> bool:
    bad, mild_end = (1, "diff_low") if late["good"] == "down" else (-1, "diff_high")
    least = late["diff"] + LATE_MARGIN * (late[mild_end] - late["diff"])
    return bool(bad * least > max(bad * usual / KEPT, 0))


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
            + " of late" * ("is_late" in row)
            for place, row in enumerate(clear)
        ]
    )
