"""Cases for whether the published rules could replace their policy, through the real job."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import polars as pl
from scipy.special import expit, softmax

from benchmarks.calibration.case import Case
from regretlab.jobs.intake import take_in
from regretlab.learning.leaks import find_leaks
from regretlab.learning.sample import Sample
from regretlab.messages.progress import silent
from regretlab.settings import Settings
from regretlab.stats.arrays import Floats
from regretlab.warehouse.graph import Graph
from regretlab.warehouse.output import hold_output

_DAYS, _ACTIONS, _FEATURES = 20, 6, 21
_START = np.datetime64("2026-03-02", "us")
_NOTABLE_LOSS = 0.005

World = Callable[[np.random.Generator], tuple[pl.DataFrame, Floats, Floats, dict]]


@contextmanager
def _job(log: pl.DataFrame, **options: object) -> Iterator[Graph]:
    with TemporaryDirectory() as folder, hold_output(Path(folder, "out")) as output:
        log.write_parquet(path := Path(folder, "log.parquet"))
        with take_in(Settings(logs=[path], **options), output, silent) as graph:
            yield graph


def _logged(rng: np.random.Generator, means: Floats, policy: Floats) -> dict[str, np.ndarray]:
    size = len(means)
    played = np.arange(size), (policy.cumsum(axis=1) > rng.random((size, 1))).argmax(axis=1)
    return {
        "timestamp": _START + np.arange(size) * (_DAYS * 86_400_000_000 // size),
        "action": played[1],
        "propensity": policy[played],
        "reward": (rng.random(size) < means[played]) * 1,
    }


def _smooth(rng: np.random.Generator, *, doubt: float, rounds: int = 100_000) -> tuple:
    """A sampler whose beliefs about 21 smooth effects sharpen by the day, from a first `doubt`."""
    x = rng.normal(size=(rounds, _FEATURES))
    slopes, base = rng.normal(0, 0.07, (_FEATURES, _ACTIONS)), rng.normal(-2.2, 0.15, _ACTIONS)
    day = np.arange(rounds) * _DAYS // rounds
    spread = doubt / np.sqrt(1 + day)[:, None]
    error = x @ rng.normal(0, 1 / np.sqrt(_FEATURES), slopes.shape)
    policy = softmax((x @ slopes + base + spread * error) / (0.05 + 0.6 * spread), axis=1)
    policy = 0.98 * policy + 0.02 / _ACTIONS
    means, features = expit(x @ slopes + base), {f"x{i}": one for i, one in enumerate(x.T)}
    log = pl.DataFrame(features | _logged(rng, means, policy))
    return log, means, policy, {"feature": list(features)}


def _greedy(
    rng: np.random.Generator,
    *,
    contexts: int,
    hidden: float = 0.0,
    error: float = 0.0,
    exploration: float = 0.15,
    level: float = -2.2,
    rounds: int = 100_000,
) -> tuple:
    """ε-greedy on tastes of which a part is `hidden` from the log, and judged with an `error`."""
    context = rng.integers(contexts, size=rounds)
    logits = rng.normal(level, 0.25, (contexts, _ACTIONS))[context]
    logits += rng.normal(0, hidden, logits.shape)
    believed = logits + rng.normal(0, error, (contexts, _ACTIONS))[context]
    policy = (1 - exploration) * np.eye(_ACTIONS)[believed.argmax(axis=1)] + exploration / _ACTIONS
    log = pl.DataFrame({"context": context} | _logged(rng, expit(logits), policy))
    return log, expit(logits), policy, {}


def _drifting(rng: np.random.Generator, rounds: int = 100_000) -> tuple:
    """Tastes wander by the day, and an ε-greedy policy follows them a day behind."""
    context, day = rng.integers(8, size=rounds), np.arange(rounds) * _DAYS // rounds
    steps = rng.normal(0, 0.08, (_DAYS + 1, 8, _ACTIONS))
    logits = rng.normal(-2.2, 0.25, (8, _ACTIONS)) + steps.cumsum(axis=0)
    policy = 0.9 * np.eye(_ACTIONS)[logits[day, context].argmax(axis=1)] + 0.1 / _ACTIONS
    means = expit(logits[day + 1, context])
    return pl.DataFrame({"context": context} | _logged(rng, means, policy)), means, policy, {}


def _interacting(rng: np.random.Generator, rounds: int = 40_000) -> tuple:
    """A softmax policy that nearly knows how products of 6 features move each action."""
    x = rng.normal(size=(rounds, 6))
    terms = np.column_stack([x[:, :2], x[:, :3] * x[:, 3:]])
    slopes = rng.normal(0, 0.2, (terms.shape[1], _ACTIONS))
    believed = terms @ (slopes + rng.normal(0, 0.1, slopes.shape))
    policy = 0.95 * softmax(believed / 0.2, axis=1) + 0.05 / _ACTIONS
    means, features = expit(terms @ slopes - 2.2), {f"x{i}": one for i, one in enumerate(x.T)}
    log = pl.DataFrame(features | _logged(rng, means, policy))
    return log, means, policy, {"feature": list(features)}


def _true_lift(world: World, rng: np.random.Generator) -> float:
    """Of the published rules over the policy, in the held-out rounds."""
    log, means, policy, options = world(rng)
    with _job(log, estimate_oracle=True, **options) as graph:
        rules = graph.reader().frame("suggested_policy").filter(rank=1)
    logged = (policy * means).sum(axis=1)
    earned, rows = logged.copy(), duckdb.from_arrow(log.with_row_index().to_arrow())
    for rule, action, start in rules["rule", "action", "held_out_from"].rows():
        inside = rows.filter(f"({rule}) AND timestamp >= '{start}'").fetchnumpy()["index"]
        earned[inside] = means[inside, int(action)]
    later = (log["timestamp"] >= rules["held_out_from"][0]).to_numpy() if len(rules) else True
    return float(earned.sum(where=later) / logged.sum(where=later) - 1)


def _loses(world: World, rng: np.random.Generator) -> float:
    return _true_lift(world, rng) < -_NOTABLE_LOSS


def news(rng: np.random.Generator, *, days_live: float, rounds: int = 20_000) -> pl.DataFrame:
    """Twelve articles are live at a time. The policy is ε-greedy on their true appeal."""
    live, day = 12, np.arange(rounds) * _DAYS / rounds
    offer = (day * live / days_live).astype(int)[:, None] + np.arange(live)
    age = day[:, None] + days_live - (offer + 1) * days_live / live
    appeal = rng.lognormal(np.log(0.08), 0.5, offer.max() + 1).clip(max=0.5)
    means = appeal[offer] * np.exp(-0.5 * age / days_live)
    log = _logged(rng, means, 0.7 * np.eye(live)[means.argmax(axis=1)] + 0.3 / live)
    played = np.arange(rounds), log["action"]
    return pl.DataFrame(
        log
        | {
            "action": offer[played],
            "article_age": 24 * age[played],
            "reader_age": rng.integers(18, 80, rounds),
            "offer": offer.tolist(),
            "scores": means.tolist(),
        }
    )


def _loses_on_news(days_live: float, rng: np.random.Generator) -> float:
    """On the last day, or by ranking an article that has gone."""
    log = news(rng, days_live=days_live)
    with _job(log, available="offer", scores="scores") as graph:
        ranking = graph.reader().frame("suggested_policy")["action"].cast(int).to_list()
    last_day = log.filter(pl.col("timestamp") >= _START + np.timedelta64(_DAYS - 1, "D"))
    offer, means = (np.array(last_day[name].to_list()) for name in ("offer", "scores"))
    logged = 0.7 * means.max(axis=1) + 0.3 * means.mean(axis=1)
    earned = logged.copy()
    for action in reversed(ranking):
        earned[(offer == action).any(axis=1)] = means[offer == action]
    return earned.sum() / logged.sum() - 1 < -_NOTABLE_LOSS or not np.isin(ranking, offer).all()


def _calls_the_age_a_leak(rng: np.random.Generator) -> float:
    log = news(rng, days_live=1)
    rounds = log.select("reward", "propensity", pl.col("action").cast(str), weight=1.0)
    features, offers = log.select("article_age", "reader_age"), log["offer"].cast(pl.List(str))
    sql = {name: name for name in features.columns}
    sample = Sample.of(rounds.with_row_index("place"), features, sql, offers.gather)
    found = [(leak.feature, leak.describes_action) for leak in find_leaks(sample)]
    return found == [("article_age", True)]


_HIDDEN = partial(_greedy, contexts=10, hidden=0.25)
_GOOD = {
    "a policy that sees more than its 10 contexts": _HIDDEN,
    "a policy that sees more, and explores in 0.5% of rounds": partial(_HIDDEN, exploration=0.005),
    "a policy that sees more, 4,000 rounds": partial(_HIDDEN, rounds=4_000),
    "a policy that sees more, 0.4% clicks": partial(_HIDDEN, level=-5.5, rounds=30_000),
    "a policy that knows its 300 contexts from earlier logs": partial(_greedy, contexts=300),
    "a good sampler, 21 smooth features": partial(_smooth, doubt=0.5),
    "a sampler that learns late, 21 smooth features": partial(_smooth, doubt=1.0),
}
# Nothing in the product was tuned on these. Once something is, move them up and add others.
_UNSEEN = {
    "unseen: a policy that follows wandering tastes": _drifting,
    "unseen: a policy that knows how 6 features interact": _interacting,
}
_POOR = {
    "a policy that misjudges its 10 contexts": partial(_greedy, contexts=10, error=0.3),
    "a poor sampler, 21 smooth features": partial(_smooth, doubt=6.0),
}

LOSES = "The published rules lose over 0.5%"
CASES: list[Case] = [
    *(
        Case(LOSES, name, partial(_loses, world), at_most=0.1)
        for name, world in (_GOOD | _UNSEEN).items()
    ),
    Case(
        f"{LOSES}, or rank an article that has gone",
        "articles live 15 days of 20",
        partial(_loses_on_news, 15),
        at_most=0.1,
    ),
    *(
        Case("True lift of the published rules", name, partial(_true_lift, world))
        for name, world in _POOR.items()
    ),
    Case(
        "The article's age, and nothing else, is called a leak",
        "articles live a day",
        _calls_the_age_a_leak,
        at_least=0.95,
    ),
]
