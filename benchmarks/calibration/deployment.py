"""Cases for whether the published rules could replace their policy. Each runs the real job."""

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


def _smooth(rng: np.random.Generator, *, doubt: float, rounds: int) -> tuple:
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
    rng: np.random.Generator, *, contexts: int, hidden: float = 0.0, error: float = 0.0
) -> tuple:
    """ε-greedy on tastes of which a part is `hidden` from the log, and judged with an `error`."""
    rounds = 100_000
    context = rng.integers(contexts, size=rounds)
    logits = rng.normal(-2.2, 0.25, (contexts, _ACTIONS))[context]
    logits += rng.normal(0, hidden, logits.shape)
    believed = logits + rng.normal(0, error, (contexts, _ACTIONS))[context]
    policy = 0.85 * np.eye(_ACTIONS)[believed.argmax(axis=1)] + 0.15 / _ACTIONS
    log = pl.DataFrame({"context": context} | _logged(rng, expit(logits), policy))
    return log, expit(logits), policy, {}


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


def news(rng: np.random.Generator, *, days_live: float, rounds: int = 60_000) -> pl.DataFrame:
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


def _on_news(question: str, days_live: float, rng: np.random.Generator) -> float:
    log = news(rng, days_live=days_live)
    features = ["reader_age", *["article_age"] * (question == "leak")]
    with _job(log, available="offer", scores="scores", feature=features) as graph:
        if question == "leak":
            return [leak.feature for leak in graph.value("learned").leaks] == ["article_age"]
        ranked = set(graph.reader().frame("suggested_policy")["action"].cast(int))
        rows = graph.reader().frame("policy_candidates").rows_by_key("candidate", named=True)
    if question == "gone":
        last_day = log.filter(pl.col("timestamp") >= _START + np.timedelta64(_DAYS - 1, "D"))
        return bool(ranked - set(last_day["offer"].explode()))
    return "turn over" in rows["rules"][0]["reason"] and rows["top_score"][0]["proven"]


_GOOD = {
    "a good sampler, 21 smooth features, 100,000 rounds": partial(
        _smooth, doubt=0.5, rounds=100_000
    ),
    "a sampler that learns late, 21 smooth features": partial(_smooth, doubt=1.0, rounds=100_000),
    "a policy that sees more than its 10 contexts": partial(_greedy, contexts=10, hidden=0.25),
    "a policy that sees more than its 300 contexts": partial(_greedy, contexts=300, hidden=0.25),
    "a policy that knows its 300 contexts from earlier logs": partial(_greedy, contexts=300),
}
_POOR = partial(_smooth, doubt=6.0, rounds=100_000)

CASES: list[Case] = [
    *(
        Case("The published rules lose over 0.5%", name, partial(_loses, world), at_most=0.1)
        for name, world in _GOOD.items()
    ),
    Case(
        "True lift of the published rules",
        "a poor sampler, 21 smooth features",
        partial(_true_lift, _POOR),
    ),
    Case(
        "A rule ranks an article that has gone",
        "articles live 15 days",
        partial(_on_news, "gone", 15),
        at_most=0,
    ),
    Case(
        "Turnover is named, and top_score proven",
        "articles live a day",
        partial(_on_news, "turnover", 1),
        at_least=0.95,
    ),
    Case(
        "The article's age, and nothing else, is called a leak",
        "articles live a day",
        partial(_on_news, "leak", 1),
        at_least=0.95,
    ),
]
