"""Cases for the audit of propensities, and for the proofs that rest on it."""

import zlib
from dataclasses import replace
from functools import cache, partial

import numpy as np
import polars as pl

from benchmarks.calibration import loggers
from benchmarks.calibration.case import Case
from benchmarks.calibration.loggers import WINDOWS, Log, Logger
from regretlab.analysis.auditing.explaining import Disagreement
from regretlab.analysis.candidates import judge_candidates, measure_candidate
from regretlab.analysis.headroom_verdicts import Scope, Verdicts
from regretlab.analysis.propensity_audit import Verdict
from regretlab.analysis.suggestion import sums_of, trial_of
from regretlab.settings import Settings
from regretlab.stats.action_values import action_values, baselines
from regretlab.stats.arrays import Integers, places
from regretlab.stats.headroom import Gain, measure_gain
from regretlab.stats.importance import Sums
from regretlab.stats.rule_keeping import Evidence, favoured_rules

_BOUNDS = (0.0, 1.0)
_HELD_OUT = pl.col("window_id") >= WINDOWS // 2
_RECENT = pl.col("window_id") >= WINDOWS // 3


def _summed(rounds: pl.DataFrame, *keys: str) -> pl.DataFrame:
    place, first = places(*(rounds[key].cast(pl.Int64).to_numpy() for key in keys))
    s, r, v = (
        one.to_numpy() for one in (rounds["weight"], rounds["reward"], 1 / rounds["propensity"])
    )
    largest = np.zeros(first.size)
    np.maximum.at(largest, place, v)
    # A click is its own square, and has the weight 1.
    plain, squared, clicked = (
        [np.bincount(place, one * v**power) for power in range(3)] for one in (s, s * s, s * r)
    )
    by_power = [(squared[power], clicked[power], clicked[power]) for power in range(3)]
    sums = (plain[0], clicked[0], *by_power[0], plain[1], clicked[1], *by_power[1], *by_power[2])
    return rounds[first].with_columns(**dict(zip(Sums.names(), (*sums, largest), strict=True)))


def _rules(log: Log) -> tuple[Gain, Integers]:
    """The held-out gain of the rules that a run would keep, and each round's choice, or -1."""
    rounds = log.rounds.rename({"context_id": "rule_id"})
    pairs = _summed(rounds.filter(~_HELD_OUT), "rule_id", "action_id")
    rule, action = pairs["rule_id"].to_numpy(), pairs["action_id"].to_numpy()
    values = np.full((log.logger.contexts, log.logger.actions), -1e9)
    values[rule, action] = action_values(rule, action, sums_of(pairs), _BOUNDS)
    baseline = np.zeros(len(values))
    baseline[rule] = baselines(rule, sums_of(pairs))
    rule = rounds["rule_id"].to_numpy()
    choice = np.where(log.offered, values[rule], -np.inf).argmax(axis=1)
    rounds = rounds.with_columns(followed=pl.col("action_id") == choice, baseline=baseline[rule])
    keys = "rule_id", "followed"
    earlier, recent, later = (
        trial_of(_summed(rounds.filter(one), *keys).with_columns(advised=True))
        for one in (~_HELD_OUT, ~_HELD_OUT & _RECENT, _HELD_OUT)
    )
    # Without a rehearsal more rules are kept than in a run, so more could be falsely proven.
    unrehearsed = recent.of_rules(np.zeros(len(values), bool))
    evidence = Evidence(
        earlier, recent, lambda: unrehearsed, at_random=log.logger.style == "uniform"
    )
    kept = favoured_rules(evidence, _BOUNDS)
    return measure_gain(later.of_rules(kept), _BOUNDS), np.where(kept[rule], choice, -1)


def _candidates(log: Log) -> dict[str, tuple[dict, float]]:
    """Each candidate's row of policy_candidates before the audit, and its true gain."""
    rng, size = np.random.default_rng(len(log.rounds)), len(log.rounds)
    gain, choice = _rules(log)
    own = np.where(log.offered, rng.random(log.offered.shape), -1).argmax(axis=1)
    rounds = log.rounds.with_columns(
        plays_favourite=pl.col("propensity") > 0.5, plays_own=pl.col("action_id") == own
    )
    entries = _summed(rounds, "plays_favourite", "plays_top_score", "plays_own", "offer_size")
    gains = {"rules": gain} | {
        name: measure_candidate(entries, name, log.logger.actions, _BOUNDS)
        for name in ("top_score", "no_exploration", "uniform", "own")
    }
    logged, weight = rounds["mean"].to_numpy(), rounds["weight"].to_numpy()
    earned = {"uniform": log.means.mean(axis=1, where=log.offered)} | {
        name: np.where(one < 0, logged, log.means[np.arange(size), one])
        for name, one in (log.choices | {"rules": choice, "own": own}).items()
    }
    later = rounds.select(_HELD_OUT).to_series().to_numpy()
    truths = {
        name: np.average(one - logged, weights=weight * (later | (name != "rules")))
        for name, one in earned.items()
    }
    verdicts = Verdicts(
        Settings.model_construct(), {0: Verdict(None, "", True)}, has_split=True, turnover=0
    )
    measured = {name: (gain, Scope(0, size, size, size)) for name, gain in gains.items()}
    return {name: (row, truths[name]) for name, row in judge_candidates(measured, verdicts)}


def _run_of(rng: np.random.Generator) -> int:
    """The study seeds a run with its number. So all measures of a logger see the same logs."""
    return rng.bit_generator.seed_seq.entropy[-1]


def _log(logger: Logger, run: int) -> Log:
    return logger.log(np.random.default_rng([zlib.crc32(str(logger).encode()), run]))


@cache
def _audited(logger: Logger, run: int) -> Disagreement | None:
    return _log(logger, run).audit()


@cache
def _measured(logger: Logger, run: int) -> dict[str, tuple[dict, float]]:
    return _candidates(_log(logger, run))


def _warns(logger: Logger, rng: np.random.Generator) -> float:
    return _audited(logger, _run_of(rng)) is not None


def _names(logger: Logger, cause: str, rng: np.random.Generator) -> float | None:
    found = _audited(logger, _run_of(rng))
    return found and found.cause == cause


def _names_the_windows(logger: Logger, rng: np.random.Generator) -> float:
    found = _audited(logger, _run_of(rng))
    return bool(found and found.windows == [9, 10])


def _proves_a_loss(logger: Logger, audited: bool, rng: np.random.Generator) -> float:
    if audited and _warns(logger, rng):
        return False
    return any(row["proven"] and gain < 0 for row, gain in _measured(logger, _run_of(rng)).values())


def _proves(logger: Logger, rng: np.random.Generator) -> float:
    return any(row["proven"] for row, _ in _measured(logger, _run_of(rng)).values())


def _covers(logger: Logger, candidate: str, rng: np.random.Generator) -> float | None:
    row, truth = _measured(logger, _run_of(rng))[candidate]
    return row["gain_low"] <= truth <= row["gain_high"] if row["reliable"] else None


_SOUND = [
    Logger(""),
    Logger("ε = 0.01, 20 actions", exploration=0.01, actions=20),
    Logger("1,000 contexts", contexts=1_000),
    Logger("2,000 rounds, 200 actions", "uniform", rounds=2_000, actions=200),
    Logger("", "softmax", personal=0.3),
    Logger("1,000 simulated draws a window", "Thompson"),
    Logger("100 simulated draws a round", "Thompson", draws=100, in_batches=False),
    Logger("rounded to three decimals", "softmax", personal=0.3, decimals=3),
    Logger("rounded to three decimals, 30 actions", actions=30, decimals=3),
    Logger("2 actions, 1,000 contexts", "softmax", actions=2, contexts=1_000),
    Logger("3,000 rounds, 3 actions", "softmax", rounds=3_000, actions=3),
    Logger("offers vary", offered=0.5, personal=0.3),
    Logger("a tenth of non-clicks kept", kept_zeros=0.1),
    Logger("2,000 returning users, with --unit", "softmax", personal=0.3, users=2_000),
    Logger("2,000 users who keep their draw, with --unit", users=2_000, sticky=True),
    Logger("50 users who keep their draw, with --unit", "uniform", users=50, sticky=True),
]
_BRANCH, _WHOLE_BRANCH = (partial(loggers.logs_the_branch, whole=one) for one in (False, True))
_DAILY = partial(loggers.counts_afterwards, daily=True)
_COUNTED = Logger("shares counted afterwards", fault=loggers.counts_afterwards, shows_bins=False)
_FAULTY = {
    Logger("new users explore more", fault=loggers.cold_start): "local",
    Logger("new users explore more, offers vary", fault=loggers.cold_start, offered=0.7): "local",
    Logger("a fallback in 10% of rounds", fault=loggers.fallback): None,
    Logger("a fallback in 10% of rounds", "uniform", loggers.fallback): "fallback",
    Logger("the branch's probability, ε / actions", fault=_BRANCH): "branch",
    Logger("the branch's probability, ε", fault=_WHOLE_BRANCH): "branch",
    Logger("the top action's probability", fault=loggers.logs_the_top): "top",
    Logger("the top action's probability", "softmax", loggers.logs_the_top, personal=0.3): "top",
    Logger("a filter after the draw", fault=loggers.filters_after_the_draw): None,
    Logger("a filter after the draw", "uniform", loggers.filters_after_the_draw): "filter",
    _COUNTED: "hindsight",
    replace(_COUNTED, note="shares counted afterwards each day", fault=_DAILY): "hindsight",
}
_ROUNDED = replace(_COUNTED, note="shares counted afterwards, to three decimals", decimals=3)
_HIDDEN = Logger(
    "the branch's probability, ε, favourites that no column shows", fault=_WHOLE_BRANCH, personal=3
)
_OUTAGE = Logger("a fallback in two windows", "uniform", loggers.fallback_for_two_windows)
_EQUAL = {"pair_sd": 0.0, "personal": 0.3}
_OPTIMAL = [
    Logger("equal actions", **_EQUAL),
    Logger("equal actions", "softmax", **_EQUAL),
    Logger("equal actions", "uniform", **_EQUAL),
    Logger("equal actions", "Thompson", **_EQUAL),
    Logger("equal actions, offers vary", offered=0.5, **_EQUAL),
    Logger("equal actions, a tenth of non-clicks kept", kept_zeros=0.1, **_EQUAL),
    Logger("the best action 99.9% of the time", exploration=0.001),
]
_MISJUDGING = Logger("offers vary", exploration=0.3, misjudgement=0.2, offered=0.7)

WARNS, FOUND = "propensity_fit warns of a sound log", "propensity_fit finds the fault"
HARMFUL = "A harmful change is proven"
CASES: list[Case] = [
    *(Case(WARNS, str(one), partial(_warns, one), at_most=0.02) for one in _SOUND),
    *(Case(FOUND, str(one), partial(_warns, one), at_least=0.95) for one in _FAULTY),
    *(Case(FOUND, str(one), partial(_warns, one)) for one in (_HIDDEN, _ROUNDED)),
    *(
        Case("The cause is named, of faults found", str(one), partial(_names, one, cause))
        for one, cause in _FAULTY.items()
        if cause
    ),
    Case("Just the faulty windows are named", str(_OUTAGE), partial(_names_the_windows, _OUTAGE)),
    *(
        Case(HARMFUL, str(one), partial(_proves_a_loss, one, True), at_most=0.02)
        for one in (*_FAULTY, _HIDDEN)
    ),
    *(
        Case(f"{HARMFUL}, were there no audit", str(one), partial(_proves_a_loss, one, False))
        for one in (next(iter(_FAULTY)), _COUNTED)
    ),
    *(
        Case(
            "Any candidate is proven over an optimal policy",
            str(one),
            partial(_proves, one),
            at_most=0.03,
        )
        for one in _OPTIMAL
    ),
    *(
        Case(
            f"The interval of {name} covers its true gain",
            str(_MISJUDGING),
            partial(_covers, _MISJUDGING, name),
            at_least=0.93,
        )
        for name in ("top_score", "no_exploration", "uniform")
    ),
]
