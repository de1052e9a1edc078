"""Says whether a gain is proven, and if not, why not and what would settle it."""

from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow as pa

from regretlab.analysis.learning_period import ONE_WINDOW
from regretlab.analysis.propensity_audit import Verdict
from regretlab.messages.wording import counted, percent
from regretlab.settings import Settings
from regretlab.stats.headroom import NEGLIGIBLE, Gain, growth_to_settle
from regretlab.stats.importance import MIN_EFFECTIVE_REWARDS, MIN_EFFECTIVE_ROUNDS
from regretlab.warehouse.database import Row

COLUMNS = {
    "rounds": pa.int64(),
    **dict.fromkeys(("logged_value", "gain", "gain_low", "gain_high"), pa.float64()),
    **dict.fromkeys(("reliable", "proven", "settled"), pa.bool_()),
    "more_rounds": pa.int64(),
    "reason": pa.string(),
}
UNRELIABLE = {"reliable": False, "proven": False, "settled": False}
NO_CHANGE = dict.fromkeys(("gain", "gain_low", "gain_high"), 0.0) | {"reliable": True}
IF_OFFERS_VARY = "If offers vary, pass --available or --catalogue."
_MOST_WITHOUT_PROPENSITY = 0.01
_MOST_ROUNDS = 1e15
_NOTABLE_TURNOVER = 0.25


@dataclass(frozen=True)
class Scope:
    """The rounds on which a gain was measured, and the company that it is judged in."""

    policy_id: int
    rounds: int
    rows: int  # with those that lack a propensity
    logged: int  # the rounds with a propensity in the whole log, to which more would be added
    tests: int = 1
    among: str = "segments"
    held_out: bool = True
    age: int | None = None  # of its oldest windows, where the gain has faded since earlier ones


@dataclass(frozen=True)
class Verdicts:
    """Gives rows of COLUMNS."""

    settings: Settings
    audited: Mapping[int, Verdict]
    has_split: bool
    turnover: float

    def unmeasured(self, group: Row) -> Row:
        """For a row of sql/5_headroom/groups.sql."""
        if not group["rows_with_propensity"]:
            reason = "None of its rounds has a usable propensity."
        elif not self.has_split:
            reason = ONE_WINDOW
        elif not group["held_out_rows"]:
            reason = "All of its rounds came before the held-out period."
        elif group["usable_rows"]:
            reason = (
                f"It has {counted(group['usable_rows'], 'held-out round')} with a propensity, and"
                f" an estimate needs at least {MIN_EFFECTIVE_ROUNDS}."
            )
        else:
            reason = "None of its held-out rounds has a usable propensity."
        return {"rounds": 0, "reason": reason} | UNRELIABLE

    def judge(self, gain: Gain, scope: Scope) -> Row:
        row = {"rounds": scope.rounds, "logged_value": gain.logged_value} | UNRELIABLE
        return self.after_audit(row | self._judged(gain, scope), scope.policy_id)

    def after_audit(self, row: Row, policy_id: int) -> Row:
        if not (reason := self.audited[policy_id].reason):
            return row
        if not row["reliable"] and row.get("more_rounds") is None:
            reason += f" {row['reason']}"
        return row | UNRELIABLE | {"more_rounds": None, "reason": reason}

    def _judged(self, gain: Gain, scope: Scope) -> Row:
        if gain.doubt == "no_exploration":
            return {
                "reason": "Every propensity is 1, so the log cannot say what another action would"
                " earn. Let the policy explore in a few percent of rounds."
            }
        if not gain.advised_share:
            return NO_CHANGE | {"reason": self._no_rules(scope.policy_id)}
        row = {"gain": gain.value, "gain_low": gain.low, "gain_high": gain.high}
        if (lacking := 1 - scope.rounds / scope.rows) > _MOST_WITHOUT_PROPENSITY:
            rounds = "held-out rounds" if scope.held_out else "rounds"
            return row | {
                "reason": f"{percent(lacking)} of the {rounds} have no usable propensity."
            }
        if gain.doubt == "weights":
            return row | {"reason": self._unbalanced(gain)}
        if gain.reliable and gain.low_among(scope.tests) > 0:
            settled = gain.is_settled(scope.tests * len(self.audited))
            return row | {"reliable": True, "proven": True, "settled": settled, "reason": None}
        growth = growth_to_settle(gain)
        more = None if growth is None else _roughly((growth - 1) * scope.logged)
        reason = f"{_unproven(gain, more, scope.among)} {_remedy(gain, more)}".strip()
        return row | {"reliable": gain.reliable, "more_rounds": more, "reason": reason}

    def _no_rules(self, policy_id: int) -> str:
        settings = self.settings
        if self.turnover > _NOTABLE_TURNOVER:
            remedy = "Pass the model's scores with --scores, to test playing the top score."
            return (
                f"Actions turn over faster than rules can be learned: {percent(self.turnover)} of"
                " the latest plays went to actions that the earlier rounds never had. "
            ) + ("Go by the candidate top_score." if settings.scores else remedy)
        reason = (
            "No gain is proven: the earlier rounds suggested no rule that clearly beats the logged"
            " choices."
        )
        if not self.audited[policy_id].has_support and not settings.has_offers:
            return f"{reason} Some actions had no chance in some rounds. {IF_OFFERS_VARY}"
        if not settings.feature:
            return f"{reason} If the policy sees more than the context, name that with --feature."
        return reason

    def _unbalanced(self, gain: Gain) -> str:
        if gain.mean_weight > 1:
            return (
                f"The mean importance weight is {gain.mean_weight:.3g} and should be 1, so the"
                " propensities are not those that the policy used."
            )
        unknown = f"The log cannot say what about {percent(min(gain.unaccounted, 1))} of the"
        if self.settings.has_offers:
            return (
                f"{unknown} suggested choices earn: the policy did not explore them, or the"
                " propensities are wrong."
            )
        return (
            f"{unknown} suggested choices earn: the policy did not explore them, they were not on"
            f" offer, or the propensities are wrong. {IF_OFFERS_VARY}"
        )


def _unproven(gain: Gain, more: int | None, among: str) -> str:
    if gain.doubt == "rounds":
        return (
            f"The effective sample size is {gain.effective_rounds:,.0f}, and an estimate needs"
            f" {MIN_EFFECTIVE_ROUNDS}."
        )
    if gain.doubt == "rewards":
        return (
            f"After weighting, the estimate rests on {gain.effective_rewards:.1f} rewarded rounds,"
            f" and it needs {MIN_EFFECTIVE_REWARDS}."
        )
    if gain.low > 0:
        return f"No gain is proven: among this many {among}, one this clear could be chance."
    if gain.high < 0:
        return "No gain is proven: it would earn less than the logged choices."
    if more == 0:
        return f"No gain is proven: it would add less than {percent(NEGLIGIBLE)} to the reward."
    return "No gain is proven."


def _remedy(gain: Gain, more: int | None) -> str:
    outcome = "settle it" if gain.reliable else "allow an estimate"
    return f"Roughly {counted(more, 'more round')} would {outcome}." if more else ""


def _roughly(rounds: float) -> int:
    return int(float(f"{min(rounds, _MOST_ROUNDS):.1e}"))
