"""Cases for gains in skewed revenue, whose declared bound is far above the usual basket."""

from dataclasses import dataclass
from functools import partial
from unittest.mock import patch

import numpy as np

from benchmarks.calibration.case import Case
from regretlab.stats.headroom import Gain, Trial, measure_gain
from regretlab.stats.importance import Sums, metric_bounds

_CONTEXTS, _WHALE = 6, 50


@dataclass(frozen=True)
class _Shop:
    """The held-out half of 300,000 rounds. The suggested action is each context's best."""

    note: str
    actions: int = 12
    exploration: float = 0.1
    purchases: float = 0.04
    basket_sd: float = 1.0  # of the logarithm
    price_sd: float = 0.0  # how far the actions' usual baskets differ, in logarithms
    whales: float = 0.0  # the share of baskets that are _WHALE times as large
    refunds: float = 0.0  # the share that count against the shop, as they may in a metric
    bound: float = 3_000.0
    rounds: int = 150_000

    def __str__(self) -> str:
        return f"{self.purchases:.1%} purchases, lognormal baskets, {self.note}"

    def trial(self, rng: np.random.Generator) -> tuple[Trial, float]:
        """With the true gain."""
        shape = _CONTEXTS, self.actions
        rate = self.purchases * rng.lognormal(0, 0.2, shape)
        basket = 52.5 * rng.lognormal(-(self.price_sd**2) / 2, self.price_sd, self.actions)
        means = rate * basket * (1 + (_WHALE - 1) * self.whales) * (1 - 2 * self.refunds)
        favourite = np.eye(self.actions)[(means * rng.lognormal(0, 0.4, shape)).argmax(axis=1)]
        policy = (1 - self.exploration) * favourite + self.exploration / self.actions
        n = rng.multinomial(self.rounds, policy.ravel() / _CONTEXTS)
        pair = np.arange(n.size).repeat(rng.binomial(n, rate.ravel()))
        sizes = rng.lognormal(-(self.basket_sd**2) / 2, self.basket_sd, pair.size)
        if self.whales or self.refunds:
            sizes *= np.where(rng.random(pair.size) < self.whales, _WHALE, 1)
            sizes *= np.where(rng.random(pair.size) < self.refunds, -1, 1)
        paid = np.minimum(basket[pair % self.actions] * sizes, self.bound)
        r, rr = (np.bincount(pair, paid**power, n.size) for power in (1, 2))
        v, best = 1 / policy.ravel(), np.eye(self.actions, dtype=bool)[means.argmax(axis=1)]
        moments = [one * v**power for power in range(3) for one in (n, r, rr)]
        sums = Sums(n, r, *moments[:3], n * v, r * v, *moments[3:], v).only(n > 0)
        logged = (policy * means).sum(axis=1)
        rule = (np.arange(n.size) // self.actions)[n > 0]
        trial = Trial(rule, rule >= 0, best.ravel()[n > 0], logged[rule], sums)
        return trial, float((means.max(axis=1) - logged).mean())

    def gain(self, trial: Trial) -> Gain:
        return measure_gain(trial, (0.0, self.bound))


def _covered(shop: _Shop, rng: np.random.Generator) -> float | None:
    trial, truth = shop.trial(rng)
    gain = shop.gain(trial)
    return gain.low <= truth <= gain.high if gain.reliable else None


def _covered_as_metric(shop: _Shop, rng: np.random.Generator) -> float:
    trial, truth = shop.trial(rng)
    found = measure_gain(trial, metric_bounds(trial.sums))
    return found.low <= truth <= found.high


def _width(shop: _Shop, rng: np.random.Generator) -> float:
    trial, _ = shop.trial(rng)
    with patch.object(Sums, "likely_range", lambda _, bounds: bounds):
        at_the_bound = shop.gain(trial)
    gain = shop.gain(trial)
    return (gain.high - gain.low) / (at_the_bound.high - at_the_bound.low)


_USUAL = _Shop("weights up to 120")
_SHOPS = [
    _USUAL,
    _Shop("weights up to 20", actions=4, exploration=0.2),
    _Shop("a heavier tail", basket_sd=1.5, bound=20_000.0),
    _Shop("prices that differ by action", price_sd=1.0, bound=20_000.0),
    _Shop("weights up to 50", actions=5, purchases=0.005),
    _Shop("one in 200 is 50 times as large", whales=0.005, bound=100_000.0),
    _Shop("one in 5,000 is 50 times as large", whales=0.0002, bound=100_000.0),
]
_METRICS = [
    *_SHOPS[:2],
    _Shop("a fifth refunded", refunds=0.2),
    _Shop("45% refunded", refunds=0.45),
    _Shop("45% refunded, weights up to 50", actions=5, purchases=0.005, refunds=0.45),
]
CASES: list[Case] = [
    *(
        Case(
            "The gain's interval covers the truth, of runs marked reliable",
            str(shop),
            partial(_covered, shop),
            at_least=0.93,
        )
        for shop in _SHOPS
    ),
    *(
        Case(
            "A metric's interval covers the truth, with no declared bounds",
            str(shop),
            partial(_covered_as_metric, shop),
            at_least=0.93,
        )
        for shop in _METRICS
    ),
    *(
        Case(
            "The interval's width, over that with one more round at the bound",
            str(shop),
            partial(_width, shop),
            at_most=0.5 if shop is _USUAL else None,
        )
        for shop in _SHOPS
    ),
]
