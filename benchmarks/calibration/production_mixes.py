"""Cases for comparisons on weighted logs, under varying offers, and with an estimated μ."""

from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import numpy as np
from scipy.sparse import csr_array

from benchmarks.calibration.case import Case
from benchmarks.calibration.mixes import FALSE_MISMATCH, FOUND, REWARD_COVERED
from benchmarks.calibration.two_groups import (
    ALPHA,
    TOLERANCE,
    Sums,
    aligned,
    compared,
    context_mix,
    queried,
    shifted,
    summed,
)
from regretlab.stats.adjustment import EstimateError
from regretlab.stats.comparison import MISMATCHED, compare_mixes
from regretlab.stats.pooling import PairTotals, pooled_means

LIFT_COVERED = "lift interval covers the truth"
OFFERS_FOUND = "Different offers called mismatched"
TOLD_APART = "Equal policies told apart under an estimated μ"


@dataclass(frozen=True)
class _Downsampled:
    """Every click is kept, and a share of the other rounds. Policy a has twice b's click rate."""

    contexts: int
    rounds: tuple[int, int]
    kept: tuple[float, float] | None = (0.1, 0.1)  # or from 1% to 100%, by context
    zipf: bool = False
    distance: float = 0.0

    def compare(self, rng: np.random.Generator) -> tuple[SimpleNamespace, float]:
        mix, rates = context_mix(self.contexts, self.zipf), rng.uniform(0, 0.1, self.contexts)
        kept = self.kept or [10 ** rng.uniform(-2, 0, self.contexts)] * 2
        gaps = rng.exponential(0.1, self.contexts)
        a = self._log(rng, rng.multinomial(self.rounds[0], mix), 2 * rates, kept[0], gaps)
        visits = rng.multinomial(self.rounds[1], shifted(mix, self.distance))
        b = self._log(rng, visits, rates, kept[1], gaps)
        truth = np.average(rates, weights=mix * (a["rounds"] * b["rounds"] > 0))
        return compared(aligned(a, b)), truth

    def _log(self, rng: np.random.Generator, visits, rates, kept, gaps) -> Sums:
        clicks, ones = rng.binomial(visits, rates), np.ones(self.contexts)
        rows = np.r_[clicks, rng.binomial(visits - clicks, kept)]
        contexts = np.tile(np.arange(self.contexts), 2)
        return summed(
            contexts, rows, gaps[contexts], np.r_[ones, 0 * ones], np.r_[ones, ones / kept]
        )

    def trial(self, measure: str, rng: np.random.Generator) -> float:
        found, truth = self.compare(rng)
        if measure == REWARD_COVERED:
            return found.reward_low <= truth <= found.reward_high
        if measure == LIFT_COVERED:
            return found.lift_low <= 1 <= found.lift_high
        return found.mix_status == "mismatched"

    def case(self, measure: str, note: str = "10% of non-clicks kept", **target) -> Case:
        a, b = self.rounds
        sizes = f"{a:,} rounds a side" if a == b else f"{a:,} against {b:,} rounds"
        contexts = f"{self.contexts:,} {'Zipf ' if self.zipf else ''}contexts"
        return Case(measure, f"{contexts}, {sizes}, {note}", partial(self.trial, measure), **target)


@dataclass(frozen=True)
class _Offers:
    """Actions come in bundles, each on offer by chance. b may lack the bundle that is worst."""

    bundles: int
    bundle_size: int
    chance: float
    rounds: tuple[int, int]
    withheld: int = 0

    def mismatched(self, rng: np.random.Generator) -> float:
        groups = [self._log(rng, self.rounds[0], 0), self._log(rng, self.rounds[1], self.withheld)]
        best, shares, sizes, list_sizes = zip(*groups, strict=True)
        tables = aligned(*shares, list_size=list_sizes), aligned(*sizes)
        aspects = (compare_mixes(one, tolerance=TOLERANCE, alpha=ALPHA / 6) for one in tables)
        statuses = [compared(aligned(*best)).status, *(one["status"][0] for one in aspects)]
        return MISMATCHED in statuses

    def _log(self, rng: np.random.Generator, rounds: int, withheld: int) -> tuple:
        offered = rng.random((rounds, self.bundles)) < self.chance
        offered[:, self.bundles - withheld :] = False
        offered = offered[offered.any(axis=1)]
        sizes, best = offered.sum(axis=1) * self.bundle_size, offered.argmax(axis=1)
        row, bundle = np.nonzero(offered)
        shares = summed(bundle, weight=1 / sizes[row])
        shares = {name: values.repeat(self.bundle_size) for name, values in shares.items()}
        return summed(best, gap=0.1 / (1 + best)), shares, summed(sizes), sizes.mean()


def _told_apart(contexts: int, actions: int, rounds: int, kind: str, rng) -> float:
    """The policies favour different actions, which are equally good, or else play alike."""
    means = rng.uniform(0.002, 0.1, (contexts, 1)) * np.ones(actions)
    if kind != "no action is better":
        means[:, 2:] *= rng.uniform(0.3, 1, (contexts, actions - 2))
    favourites = (0, 0) if kind == "one policy twice" else (0, 1)
    chances = [np.tile(0.8 * np.eye(actions)[k] + 0.2 / actions, contexts) for k in favourites]
    pulls = np.array([rng.multinomial(rounds, one / contexts) for one in chances], dtype=float)
    clicks = rng.binomial(pulls.astype(int), means.ravel()).astype(float)
    (pair,) = np.nonzero(pulls.sum(axis=0))
    pulls, clicks, (context, action) = pulls[:, pair], clicks[:, pair], np.divmod(pair, actions)
    n, won = pulls.sum(axis=0), clicks.sum(axis=0)
    mu = pooled_means(PairTotals(context, action, n, won, won), (0, 1))
    best = np.zeros(contexts)
    np.maximum.at(best, context, mu)
    table = aligned(*(summed(context, one, best[context] - mu) for one in pulls))

    cells = dict.fromkeys(("rounds", "weight", "weight_w2"), n)
    cells |= dict.fromkeys(("reward_sum", "reward_sum_w2", "reward_squares_w2"), won)
    keys = {"version": 0 * pair, "pair_id": pair}
    tables = {
        "pair_totals": keys | cells,
        "pairs": {"pair_id": pair, "context_id": context},
        "estimated_means": keys | {"widening": np.ones(pair.size)},
    }
    found = queried("compare/mean_errors", tables)
    errors = found["error"][found["mean_id"].argsort()]
    groups, (group, played) = table.groups, np.nonzero(pulls)
    entries = groups.group * contexts + groups.stratum
    entry = entries.searchsorted(group * contexts + context[played])
    weighed = pulls[group, played] * errors[played]
    error = EstimateError(csr_array((weighed, (entry, played))))
    difference = compared(table, estimate_variance=error.variance)
    return not difference.adjusted_low <= 0 <= difference.adjusted_high


def _estimated(contexts: int, actions: int, rounds: int, kind: str, **options) -> Case:
    scenario = f"{contexts:,} contexts, {actions} actions, {rounds:,} rounds a side, {kind}"
    trial = partial(_told_apart, contexts, actions, rounds, kind)
    return Case(TOLD_APART, scenario, trial, at_most=0.07, **options)


_DENSE, _THIN = _Downsampled(24, (50_000, 50_000)), _Downsampled(2_000, (20_000, 200_000))
_ONE_SAMPLED = _Downsampled(24, (5_000, 200_000), (1, 0.02), zipf=True)
_BY_CONTEXT = _Downsampled(24, (50_000, 50_000), None, zipf=True)
_THIN_BY_CONTEXT = _Downsampled(500, (1_000, 50_000), None, zipf=True)
_ONE, _VARYING = "only the larger sampled, at 2%", "1% to 100% of non-clicks kept, by context"

CASES: list[Case] = [
    _DENSE.case(FALSE_MISMATCH, at_most=0.02),
    _THIN.case(FALSE_MISMATCH, at_most=0.02, quick=True),
    _ONE_SAMPLED.case(FALSE_MISMATCH, _ONE, at_most=0.02),
    _BY_CONTEXT.case(FALSE_MISMATCH, _VARYING, at_most=0.02),
    _THIN_BY_CONTEXT.case(FALSE_MISMATCH, _VARYING, at_most=0.02),
    _Downsampled(24, (500_000, 500_000), distance=0.05).case(FOUND, at_least=0.99),
    _DENSE.case(REWARD_COVERED, at_least=0.93),
    _THIN.case(REWARD_COVERED, at_least=0.93, quick=True),
    _ONE_SAMPLED.case(REWARD_COVERED, _ONE, at_least=0.93),
    _BY_CONTEXT.case(REWARD_COVERED, _VARYING, at_least=0.93),
    _THIN_BY_CONTEXT.case(REWARD_COVERED, _VARYING),
    _DENSE.case(LIFT_COVERED, at_least=0.93),
    _Downsampled(24, (3_000, 3_000), (1, 1)).case(LIFT_COVERED, "no weights", at_least=0.93),
    *(
        Case(FALSE_MISMATCH, f"offers vary: {scenario}", offers.mismatched, at_most=0.02)
        for scenario, offers in (
            ("about 6 of 20 actions, 2,000 rounds a side", _Offers(20, 1, 0.3, (2_000, 2_000))),
            ("4 bundles of 10 actions, 500 rounds a side", _Offers(4, 10, 0.3, (500, 500))),
            (
                "about 5 of 500 actions, 100 against 2,000 rounds",
                _Offers(500, 1, 0.01, (100, 2_000)),
            ),
        )
    ),
    Case(
        OFFERS_FOUND,
        "one policy lacks the worst of 20 actions, 2,000 rounds a side",
        _Offers(20, 1, 0.3, (2_000, 2_000), withheld=1).mismatched,
        at_least=0.95,
    ),
    _estimated(3, 4, 200_000, "different actions that tie for best"),
    _estimated(24, 10, 20_000, "different actions that tie for best"),
    _estimated(24, 10, 20_000, "one policy twice", quick=True),
    _estimated(200, 40, 10_000, "no action is better"),
]
