"""Says whether a gain is proven, and if not, why not and what would settle it."""

from collections import Counter

import polars as pl
import pyarrow as pa

from regretlab.analysis.learning_period import ONE_WINDOW
from regretlab.messages.wording import counted, percent
from regretlab.stats import headroom
from regretlab.stats.headroom import Gain
from regretlab.warehouse.database import Row

COLUMNS = {
    "rounds": pa.int64(),
    **dict.fromkeys(("logged_value", "gain", "gain_low", "gain_high"), pa.float64()),
    "reliable": pa.bool_(),
    "proven": pa.bool_(),
    "more_rounds": pa.int64(),
    "reason": pa.string(),
}
_MOST_WITHOUT_PROPENSITY = 0.01
_MOST_ROUNDS = 1e15


class Verdicts:
    """Gives rows of COLUMNS for the rows of sql/5_headroom/groups.sql."""

    def __init__(self, groups: pl.DataFrame, *, has_split: bool) -> None:
        self._has_split = has_split
        self._segments = Counter(groups.drop_nulls("segment_id")["policy_id"])

    def unmeasured(self, group: Row) -> Row:
        if group["rows_with_propensity"] and not self._has_split:
            reason = ONE_WINDOW
        elif group["rows_with_propensity"] and not group["held_out_rows"]:
            reason = "All of its rounds came before the held-out period."
        elif group["usable_rows"]:
            reason = (
                f"It has {counted(group['usable_rows'], 'held-out round')} with a propensity, and"
                f" an estimate needs at least {headroom.MIN_EFFECTIVE_ROUNDS}."
            )
        else:
            reason = "None of its held-out rounds has a usable propensity."
        return {"rounds": 0, "reliable": False, "proven": False, "reason": reason}

    def judge(self, group: Row, gain: Gain, rounds: int) -> Row:
        row = {"rounds": rounds, "logged_value": gain.logged_value}
        row |= {"reliable": False, "proven": False}
        if gain.doubt == "no_exploration" or not gain.advised_share:
            return row | _without_a_test(gain)
        row |= {"gain": gain.value, "gain_low": gain.low, "gain_high": gain.high}
        lacking = 1 - rounds / group["held_out_rows"]
        if lacking > _MOST_WITHOUT_PROPENSITY:
            reason = f"{percent(lacking)} of the held-out rounds have no usable propensity."
            return row | {"reason": reason}
        if gain.doubt == "weights":
            return row | {"reason": _unbalanced(gain)}
        tests = 1 if group["segment_id"] is None else self._segments[group["policy_id"]]
        if gain.reliable and gain.low > 0 and gain.p_value < headroom.ALPHA / tests:
            return row | {"reliable": True, "proven": True}
        growth = headroom.growth_to_settle(gain)
        more = None if growth is None else _roughly((growth - 1) * group["rows_with_propensity"])
        reason = f"{_unproven(gain, more)} {_remedy(gain, more)}".strip()
        return row | {"reliable": gain.reliable, "more_rounds": more, "reason": reason}


def _without_a_test(gain: Gain) -> Row:
    if gain.doubt == "no_exploration":
        return {
            "reason": "Every propensity is 1, so the log cannot say what another action would earn."
            " Let the policy explore in a few percent of rounds."
        }
    return {
        **dict.fromkeys(("gain", "gain_low", "gain_high"), 0.0),
        "reliable": True,
        "reason": "No gain is proven: the earlier rounds suggested no rule that beats the logged"
        " choices. If the policy sees more than the context, name that with --feature.",
    }


def _unbalanced(gain: Gain) -> str:
    if gain.mean_weight > 1:
        return (
            f"The mean importance weight is {gain.mean_weight:.3g} and should be 1, so the"
            " propensities are not those that the policy used."
        )
    return (
        f"The log cannot say what about {percent(min(gain.unaccounted, 1))} of the suggested"
        " choices earn: the policy did not explore them, they were not on offer, or the"
        " propensities are wrong. If offers vary, pass --available or --catalogue."
    )


def _unproven(gain: Gain, more: int | None) -> str:
    if gain.doubt == "rounds":
        return (
            f"The effective sample size is {gain.effective_rounds:,.0f}, and an estimate needs"
            f" {headroom.MIN_EFFECTIVE_ROUNDS}."
        )
    if gain.doubt == "rewards":
        return (
            f"After weighting, the estimate rests on {gain.effective_rewards:.1f} rewarded rounds,"
            f" and it needs {headroom.MIN_EFFECTIVE_REWARDS}."
        )
    if gain.low > 0:
        return "No gain is proven: among this many segments, one this clear could be chance."
    if more == 0:
        return (
            "No gain is proven: the best policy found would add less than"
            f" {percent(headroom.NEGLIGIBLE)} to the reward."
        )
    return "No gain is proven."


def _remedy(gain: Gain, more: int | None) -> str:
    outcome = "settle it" if gain.reliable else "allow an estimate"
    return f"Roughly {counted(more, 'more round')} would {outcome}." if more else ""


def _roughly(rounds: float) -> int:
    return int(float(f"{min(rounds, _MOST_ROUNDS):.1e}"))
