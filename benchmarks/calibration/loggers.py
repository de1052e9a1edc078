"""Single rounds from loggers that are sound or have a known fault, for the audit and the proofs."""

from collections.abc import Callable
from dataclasses import dataclass, field

import duckdb
import numpy as np
import polars as pl
from scipy.special import expit, logit, softmax

from regretlab.analysis.auditing.explaining import Disagreement, find_disagreement
from regretlab.analysis.auditing.slices import Plays
from regretlab.analysis.auditing.testing import run_tests
from regretlab.scan.columns import JUST_UNDER_TEN
from regretlab.settings import Settings
from regretlab.stats.arrays import Floats, Integers
from regretlab.warehouse.templates import render

WINDOWS, SEGMENTS, BINS = 14, 3, 10
NEW_USERS = 2  # the bins of the one feature in which they lie


@dataclass
class Draw:
    """What a fault may change. The matrices are rounds × actions."""

    rng: np.random.Generator
    window: Integers
    context: Integers
    bin: Integers
    offered: np.ndarray
    policy: Floats  # as the logger believes it to be
    luck: Floats  # decides the action
    action: Integers = field(init=False)
    propensity: Floats = field(init=False)

    def play(self, policy: Floats) -> None:
        """Draws from that policy, and logs the logger's own probability of the action drawn."""
        self.action = (policy.cumsum(axis=1) > self.luck[:, None]).argmax(axis=1)
        self.propensity = self.policy[np.arange(self.action.size), self.action]

    def exploring(self, share: Floats | float) -> Floats:
        favourite = np.eye(self.policy.shape[1])[self.policy.argmax(axis=1)]
        return (1 - share) * favourite + share * self.offered / self.offered.sum(1, keepdims=True)


@dataclass(frozen=True)
class Logger:
    """`style` is ε-greedy, softmax, uniform or Thompson. `fault` changes the draw or its record."""

    note: str
    style: str = "ε-greedy"
    fault: Callable[[Draw], None] | None = None
    rounds: int = 100_000
    contexts: int = 6
    actions: int = 5
    exploration: float = 0.1
    rate: float = 0.05
    pair_sd: float = 0.15  # in logits
    misjudgement: float = 0.0
    personal: float = 0.0  # how far the logger's beliefs vary by what the log does not show
    draws: int = 1_000  # from which Thompson sampling's propensities are simulated
    in_batches: bool = True  # once a window, or else anew in each round
    decimals: int | None = None
    offered: float = 1.0
    kept_zeros: float = 1.0
    users: int = 0
    sticky: bool = False  # a user's draw is a hash of their id
    shows_bins: bool = True

    def __str__(self) -> str:
        return f"{self.style}, {self.note}" if self.note else self.style

    def log(self, rng: np.random.Generator) -> "Log":
        size, shape = self.rounds, (self.contexts, self.actions)
        window, context = np.arange(size) * WINDOWS // size, rng.integers(shape[0], size=size)
        user = rng.integers(self.users, size=size) if self.users else np.arange(size)
        bins = rng.integers(BINS, size=size)
        logits = logit(self.rate) + rng.normal(0, self.pair_sd, shape)
        offered = rng.random((size, self.actions)) < self.offered
        offered[np.arange(size), rng.integers(self.actions, size=size)] = True
        scores = (logits + rng.normal(0, self.misjudgement, shape))[context]
        if self.personal:
            scores += rng.normal(0, self.personal, scores.shape)
        scores[~offered] = -np.inf
        luck = rng.random(size)[user] if self.sticky else rng.random(size)
        draw = Draw(rng, window, context, bins, offered, scores, luck)
        if self.style == "Thompson":
            self._sample(draw, logits, context)
        else:
            share = 1.0 if self.style == "uniform" else self.exploration
            is_soft = self.style == "softmax"
            draw.policy = softmax(8 * scores, axis=1) if is_soft else draw.exploring(share)
            draw.play(draw.policy)
        if self.fault:
            self.fault(draw)
        # New users click four times as often, which is what lets wrong propensities mislead.
        means = expit(logits)[context] * np.where(bins < NEW_USERS, 2.5, 0.625)[:, None]
        mean = means[np.arange(size), draw.action]
        reward = (rng.random(size) < mean) * 1.0
        rounds = pl.DataFrame(
            {
                "window_id": window,
                "segment_id": rng.integers(SEGMENTS, size=size),
                "context_id": context,
                "bin_id": bins * self.shows_bins,
                "unit_hash": user,
                "action_id": draw.action,
                "propensity": draw.propensity.round(self.decimals or 15),
                "offer_size": offered.sum(axis=1),
                "reward": reward,
                "weight": np.where(reward > 0, 1.0, 1 / self.kept_zeros),
                "mean": mean,
                "plays_top_score": draw.action == scores.argmax(axis=1),
            }
        ).with_columns(policy_id=0)
        kept = ((rounds["weight"] * rng.random(size) < 1) & (rounds["propensity"] > 0)).to_numpy()
        truths = {"top_score": scores, "no_exploration": draw.policy}
        choices = {name: one.argmax(axis=1)[kept] for name, one in truths.items()}
        return Log(self, rounds.filter(kept), offered[kept], means[kept], choices)

    def _sample(self, draw: Draw, logits: Floats, context: Integers) -> None:
        """Actions come from the posterior itself, and propensities from a few draws of it."""
        rng, spread = draw.rng, 1 / np.sqrt(1 + 4 * np.arange(WINDOWS))[:, None, None]
        beliefs = logits + 0.5 * spread * rng.normal(size=(WINDOWS, *logits.shape))
        # With Gumbel noise for a posterior, the true chances are known exactly.
        chances = softmax(beliefs / (0.4 * spread), axis=2)
        draw.policy = chances[draw.window, context]
        draw.play(draw.policy)
        if self.in_batches:
            wins = rng.multinomial(self.draws, chances)[draw.window, context, draw.action]
        else:
            wins = rng.binomial(self.draws, draw.propensity)
        draw.propensity = np.maximum(wins, 1) / self.draws


@dataclass(frozen=True)
class Log:
    logger: Logger
    rounds: pl.DataFrame
    offered: np.ndarray
    means: Floats
    choices: dict[str, Integers]  # by candidate

    def audit(self) -> Disagreement | None:
        weight, inverse = pl.col("weight"), pl.col("weight") / pl.col("propensity")
        rounds = self.rounds.with_columns(
            rounds=1,
            weight_w2=weight**2,
            inverse=inverse,
            inverse_squares=inverse**2,
            choices=weight * pl.col("offer_size"),
            propensity_tenths=(pl.col("propensity") * JUST_UNDER_TEN).cast(pl.Int8),
        ).with_columns(pl.col("^.*_id$").cast(pl.Int32))
        sums = pl.col(
            "rounds", "weight", "weight_w2", "inverse", "inverse_squares", "choices"
        ).sum()
        timed = ("window_id", "segment_id")
        keys = [(*timed, "propensity_tenths"), ("context_id",), ("bin_id",)]
        totals = [rounds.group_by("policy_id", "action_id", *one).agg(sums) for one in keys]
        offers = None
        if self.logger.offered < 1:
            row, action = self.offered.nonzero()
            by = ("policy_id", *timed, "context_id", "offer_size")
            offers = rounds.select(*by, "weight")[row].with_columns(action_id=action.astype("i4"))
            offers = offers.group_by(*by, "action_id").agg(weight.sum())
        plays, effects = Plays(*totals, offered=offers), self._design_effects()
        return find_disagreement(run_tests(plays, effects), plays, effects)

    def _design_effects(self) -> dict[int, float]:
        if not self.logger.users:
            return {}
        settings = Settings.model_construct(available="offer" if self.logger.offered < 1 else None)
        query = render("headroom/audit_design_effects", settings=settings, ref=lambda _: "logged")
        logged = self.rounds.rename({"action_id": "action"}).to_arrow()
        return dict(duckdb.from_arrow(logged).query("logged", query).fetchall())


def cold_start(draw: Draw) -> None:
    """On average the log explores as much as it says."""
    draw.play(draw.exploring(np.where(draw.bin < NEW_USERS, 0.3, 0.05)[:, None]))


def fallback(draw: Draw) -> None:
    """A tenth of the rounds time out and get the first action, with the propensity of the draw."""
    draw.action[draw.rng.random(draw.action.size) < 0.1] = 0


def fallback_for_two_windows(draw: Draw) -> None:
    draw.action[(draw.rng.random(draw.action.size) < 0.4) & np.isin(draw.window, [9, 10])] = 0


def logs_the_branch(draw: Draw, *, whole: bool) -> None:
    """1 − ε when it exploits. When it explores, ε, or that over the number of actions."""
    explores, actions = draw.rng.random(draw.action.size) < 0.1, draw.policy.shape[1]
    at_random = draw.rng.integers(actions, size=explores.size)
    draw.action = np.where(explores, at_random, draw.policy.argmax(axis=1))
    draw.propensity = np.where(explores, 0.1 if whole else 0.1 / actions, 0.9)


def logs_the_top(draw: Draw) -> None:
    draw.propensity = draw.policy.max(axis=1)


def counts_afterwards(draw: Draw, *, daily: bool = False) -> None:
    """Half of the new users get the next action for a favourite.

    Nobody logged propensities, so each action's share of its context's plays stands in for them.
    """
    apart = (draw.bin < NEW_USERS) & (draw.rng.random(draw.bin.size) < 0.5)
    draw.play(np.where(apart[:, None], np.roll(draw.policy, 1, axis=1), draw.policy))
    plays = pl.DataFrame({"x": draw.context, "day": draw.window * daily, "action": draw.action})
    share = pl.len().over("x", "day", "action") / pl.len().over("x", "day")
    draw.propensity = plays.select(share).to_series().to_numpy()


def filters_after_the_draw(draw: Draw) -> None:
    """Half of the time the first action is out of stock, and the policy draws again."""
    policy = draw.policy.copy()
    policy[draw.rng.random(len(policy)) < 0.5, 0] = 0
    draw.play(policy / policy.sum(axis=1, keepdims=True))
