"""Whether slates are whole, and what is said of their propensities and positions holds."""

from dataclasses import replace
from statistics import NormalDist

from regretlab.checks import Fault
from regretlab.gate.declaring import check
from regretlab.gate.findings import Finding, Limit, blocks
from regretlab.gate.row_checks import BadRows
from regretlab.settings import Settings
from regretlab.stats.sequences import Z_95
from regretlab.warehouse.database import Database, Row

ALPHA = 0.001
TOLERANCE = 0.1  # relative, for effects that were rounded
UNKNOWN_KIND = (
    "The log does not show which kind its propensities are, so they are not used and nothing is"
    " proven.\nPass --slot-propensity conditional if each is given the earlier positions of its"
    " slate, or --slot-propensity marginal if it is the item's chance of that position overall."
)


@check(80, reads=["position_effects"], adjustable=True)
def slates(db: Database, settings: Settings, bad_rows: BadRows) -> Finding | None:
    """Rejects a slate with an item or a position twice, two scores for an item, or a bad row.

    So it does if the rows differ in `--weight`, since only whole slates may be sampled, and under
    `--position-effects` if one has the position 0 in a log that counts from 1.

    It warns if the log does not show which kind its propensities are (in `evaluate` that blocks),
    if items compete for clicks under marginal propensities, if over 1% of the rows follow a missing
    position under conditional ones, or if a stated position effect is off by more than a tenth and
    beyond chance.
    """
    if not settings.slate:
        return None
    remedy = (
        "A slate is scored whole or not at all. Check that --slate names one showing, and not a"
        " user or a session. With --id, a row that was logged twice is set aside alone."
    )
    finding = bad_rows.finding(Fault.slates, "a slate that cannot be scored", [remedy])
    if not bad_rows.ledger.rounds:
        return finding
    severe = blocks("slates", settings)
    is_unknown = db.value("has_propensities") and not db.value("rounds").kind
    limits = [Limit("unknown_kind", is_unknown, 0, severe or settings.evaluating, UNKNOWN_KIND)]
    doubt = db.value("slate_doubt")
    limits.append(Limit("unfit_propensities", bool(doubt), 0, severe, doubt or ""))
    if settings.scores and not settings.evaluating:
        limits.append(_stated_effects(db.rows("position_effects"), settings, severe))
    return replace(finding, limits=[*finding.limits, *limits])


def _stated_effects(positions: list[Row], settings: Settings, severe: bool) -> Limit:
    z = -NormalDist().inv_cdf(ALPHA / 2 / len(positions))
    known = [row for row in positions if row["effect_high"] and row["stated_effect"] is not None]

    def is_contradicted(row: Row) -> bool:
        factor = (1 + TOLERANCE) * (row["effect_high"] / row["effect"]) ** (z / Z_95)
        return not row["effect"] / factor <= row["stated_effect"] <= row["effect"] * factor

    wrong, message = list(filter(is_contradicted, known)), ""
    for row in wrong[:1]:
        source = "--position-effects says" if settings.position_effects else "regret assumes"
        shown = ",".join(
            "?" if one["effect"] is None else f"{one['effect']:.2g}" for one in positions
        )
        message = (
            f"An item earns {row['effect']:.2f} times as much in position {row['position']} as in"
            f" position {positions[0]['position']} ({row['effect_low']:.2f} to"
            f" {row['effect_high']:.2f}), but {source} {row['stated_effect']:.2f}.\nThe log shows"
            f" --position-effects {shown}."
        )
    return Limit("contradicted_effects", len(wrong), 0, severe, message)
