"""What each candidate would have gained over each logged policy. Only the rules need a split."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa

from regretlab.analysis.faded_gains import as_it_stands, whole_and_aged
from regretlab.analysis.headroom_verdicts import COLUMNS, NO_CHANGE, UNRELIABLE, Scope, Verdicts
from regretlab.analysis.slates import trial_effects
from regretlab.analysis.suggestion import HELD_OUT_TRIALS, by_policy, sums_of
from regretlab.messages.wording import percent
from regretlab.rounds.sums import of_metric
from regretlab.scan.passes import Aggregate, Rounds
from regretlab.settings import Settings
from regretlab.settings.learning import BUILT_IN_CANDIDATES
from regretlab.stats.headroom import Gain, Trial, measure_gain
from regretlab.stats.importance import Sums
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.declarations import step

_FLAGS = {"top_score": "plays_top_score", "no_exploration": "plays_favourite"}
_WIDEST = Aggregate(("policy_id", *_FLAGS.values(), "offer_size", "age"), ())


@dataclass(frozen=True)
class Entries:
    """Each policy's rounds with a propensity, by how they meet each candidate's choice."""

    by_policy: Mapping[int, pl.DataFrame]
    aged: Mapping[int, pl.DataFrame]  # the same, by `age` too
    keys: Mapping[str, str]  # by a candidate's name, that in SQL
    actions: int  # in the log, for where offers do not vary


def _flag(key: str) -> str:
    """The column that says whether a round played the candidate's choice."""
    return "followed" if key == "rules" else _FLAGS.get(key, f"plays_{key}")


def outcome_sums(settings: Settings) -> tuple[str, ...]:
    metrics = (of_metric(key, Sums.names()).values() for key in settings.metric_keys.values())
    return tuple(dict.fromkeys(("rounds", *Sums.names(), *(one for own in metrics for one in own))))


def measure_candidate(
    entries: pl.DataFrame, key: str, actions: int, bounds: tuple[float, float], effect: float = 1.0
) -> Gain:
    gain = measure_gain(candidate_trial(entries, key, actions), bounds, effect)
    # The weights of uniform play may all be under 1 although the policy explores.
    return replace(gain, explores=bool((entries["max_inverse"] > 1).any()))


def candidate_trial(entries: pl.DataFrame, key: str, actions: int) -> Trial:
    """With the policy's mean reward as the baseline."""
    sums, plays = sums_of(entries), np.ones(len(entries), int)
    if key == "uniform":
        sizes = entries["offer_size"].to_numpy() if "offer_size" in entries else actions * plays
        sums = sums.under(1 / sizes)
    else:
        plays = entries[_flag(key)].cast(pl.Int8).to_numpy()
    mean = np.full(plays.size, sums.reward_sum.sum() / sums.weight.sum())
    return Trial(np.zeros(plays.size, int), plays >= 0, plays > 0, mean, sums)


@step(reads=[*_WIDEST.reads, "action_windows"])
def candidate_entries(
    db: Database, settings: Settings, rounds: Rounds, has_propensities: bool
) -> Entries:
    built_in = ["top_score"] * bool(settings.scores) + ["no_exploration", "uniform"]
    keys = {name: name for name in built_in} | settings.candidate_keys
    if not has_propensities:
        return Entries({}, {}, keys, 0)
    flags = [_flag(key) for key in keys.values() if key != "uniform"]
    by = ("policy_id", *flags, *["offer_size"] * bool(settings.has_offers or settings.slate))
    frames = whole_and_aged(db, rounds, Aggregate(by, outcome_sums(settings), ("has_propensity",)))
    whole, aged = map(by_policy, frames)
    actions = db.frame("action_windows")["action_id"].n_unique()
    return Entries(whole, aged, keys, actions)


@step()
def random_policies(settings: Settings, candidate_entries: Entries) -> set[int]:
    """The ids of those that play uniformly."""
    actions, bounds = candidate_entries.actions, settings.reward_bounds
    return {
        policy_id
        for policy_id, own in candidate_entries.by_policy.items()
        if measure_candidate(own, "uniform", actions, bounds).is_the_policy
    }


@dataclass(frozen=True)
class DesignEffects:
    sources: Sequence[Mapping[int, Row]]  # by policy: of returning users, and of shared slates

    def of(self, policy_id: int, key: str, outcome: str) -> float:
        return max(self._largest(policy_id, f"{key}_{name}") for name in (outcome, "excess"))

    def beyond_reward(self, policy_id: int, outcome: str) -> float:
        """That of the outcome's own mean, over that of the reward's, where it is larger."""
        own, reward = (self._largest(policy_id, f"nothing_{one}") for one in (outcome, "reward"))
        return max(own / reward, 1.0)

    def _largest(self, policy_id: int, name: str) -> float:
        found = (source.get(policy_id, {}).get(name, 1.0) for source in self.sources)
        return float(max(found, default=1.0))


@step(reads=["kept_rules", *HELD_OUT_TRIALS.reads, *_WIDEST.reads])
def candidate_design_effects(
    db: Database, settings: Settings, candidate_entries: Entries, held_out_from: int | None
) -> DesignEffects:
    keys = [*candidate_entries.keys.values()] if candidate_entries.by_policy else []
    if settings.metric:
        keys += ["rules"] * bool(keys and held_out_from is not None) + ["nothing"]
    flags = {key: None if key in ("uniform", "nothing") else _flag(key) for key in keys}
    sources = []
    if settings.unit and keys:
        outcomes = ["reward", *settings.metric_keys.values()]
        actions = None if settings.has_offers or settings.slate else candidate_entries.actions
        sources.append(db.value("units").of_candidates(flags, outcomes, actions))
    if settings.slate and keys:
        sources.append(trial_effects(db, settings, flags))
    return DesignEffects(sources)


@step(reads=["group_gains"], makes={"candidate_gains": "temp"})
def measure_candidates(
    db: Database,
    settings: Settings,
    candidate_entries: Entries,
    candidate_design_effects: DesignEffects,
    measure_headroom: dict[int, tuple[Gain, Scope]],
    gain_verdicts: Verdicts,
) -> list[Row]:
    entries, rows = candidate_entries, []
    for_any = partial(measure_candidate, actions=entries.actions, bounds=settings.reward_bounds)
    for rules in db.frame("group_gains").filter(pl.col("segment").is_null()).iter_rows(named=True):
        policy_id = rules["policy_id"]
        measured = {"rules": measure_headroom[policy_id]} if policy_id in measure_headroom else {}
        if (own := entries.by_policy.get(policy_id)) is not None:
            rounds, aged = int(own["rounds"].sum()), entries.aged[policy_id]
            scope = Scope(policy_id, rounds, rules["all_rows"], rounds, held_out=False)
            for name, key in entries.keys.items():
                effect = candidate_design_effects.of(policy_id, key, "reward")
                measure = partial(for_any, key=key, effect=effect)
                measured[name] = as_it_stands(measure(own), scope, aged, measure)
        judged = {"rules": rules} | dict(judge_candidates(measured, gain_verdicts))
        for place, name in enumerate(["rules", *entries.keys]):
            row = judged.get(name, rules)  # without propensities, all have the one reason
            rows.append(row | {"policy_id": policy_id, "candidate": name, "place": place})
    columns = {"policy_id": pa.int32(), "candidate": pa.string(), "place": pa.int32()}
    columns |= COLUMNS | {"at_least": pa.float64(), "age": pa.int8()}
    db.store_rows("candidate_gains", rows, columns)
    return rows


def judge_candidates(
    measured: Mapping[str, tuple[Gain, Scope]], verdicts: Verdicts
) -> Iterator[tuple[str, Row]]:
    """One policy's candidates share the 5% of error, as far as they could be proven at all."""
    tests = sum(gain.reliable and not gain.is_the_policy for gain, _ in measured.values())
    for name, (gain, alone) in measured.items():
        scope = replace(alone, tests=max(tests, 1), among="candidates")
        row = verdicts.judge(gain, scope)
        if name != "rules" and (known := _known_in_advance(name, gain)):
            row = {"rounds": scope.rounds, "logged_value": gain.logged_value} | UNRELIABLE | known
            row = verdicts.after_audit(row, scope.policy_id)
        at_least = gain.low_among(scope.tests) if row["proven"] else None
        yield name, row | {"at_least": at_least, "age": scope.age}


def _known_in_advance(name: str, gain: Gain) -> Row | None:
    """What is plain from the importance weights, whatever the rewards."""
    if not gain.advised_share:
        return {"reason": "Its column names no action that was on offer."}
    if gain.is_the_policy:
        return NO_CHANGE | {"reason": "This is what the policy does already."}
    if name == "no_exploration" and gain.mean_weight < 1 and gain.doubt == "weights":
        lacking = percent(1 - gain.mean_weight)
        rounds = f"about {lacking} of rounds" if gain.mean_weight else "any round"
        return {
            "reason": f"No action had a propensity above a half in {rounds}, so the log does not"
            " show the policy's favourite."
        }
    if name not in BUILT_IN_CANDIDATES and not gain.mean_weight:
        return {"reason": "No round played the action that its column names. Check the spelling."}
    if gain.doubt != "weights" or gain.mean_weight < 1:
        return None
    surplus = f"The mean importance weight is {gain.mean_weight:.3g} and should be 1"
    if name == "top_score":
        return {"reason": f"{surplus}: top scores are often tied, or the propensities are wrong."}
    if name in ("no_exploration", "uniform"):
        return None
    return {
        "reason": f"{surplus}: the column follows the logged action, or propensities are wrong."
    }
