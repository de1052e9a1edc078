"""The sums that can be taken over rounds. Each is a product of columns, added up."""

from collections.abc import Iterable

from regretlab.settings.learning import MOST_METRICS

WEIGHT = "row_weight"  # 1 where the rounds have no such column
_INVERSE = "inverse_propensity"  # 0 where a round has no usable propensity

_WEIGHTED = {
    "weight": (),
    "reward_sum": ("reward",),
    "reward_squares": ("reward", "reward"),
    "inverse": (_INVERSE,),
    "reward_inverse": ("reward", _INVERSE),
    "reward_squares_inverse": ("reward", "reward", _INVERSE),
    "inverse_squares": (WEIGHT, _INVERSE, _INVERSE),
    "reward_inverse_squares": (WEIGHT, "reward", _INVERSE, _INVERSE),
    "reward_squares_inverse_squares": (WEIGHT, "reward", "reward", _INVERSE, _INVERSE),
    "propensity_sum": ("propensity",),
    "propensity_squares": ("propensity", "propensity"),
    "reward_propensity": ("reward", "propensity"),
    "choices": ("offer_size",),
    "mu_sum": ("mu",),
    "best_reward": ("mu_star",),
    "optimal_weight": ("is_optimal",),
    "regret": ("gap",),
    "gap_squares": ("gap", "gap"),
    "order_regret": ("order_gap",),
    "noise_floor": ("noise_gap",),
    "best_observed_reward": ("best_observed",),
}

# The variance of a weighted mean needs the same sums under squared weights, as …_w2.
FACTORS: dict[str, tuple[str, ...]] = {
    "rounds": (),
    **{name: (WEIGHT, *factors) for name, factors in _WEIGHTED.items()},
    **{f"{name}_w2": (WEIGHT, WEIGHT, *factors) for name, factors in _WEIGHTED.items()},
}
SQUARES = {name for name, factors in FACTORS.items() if factors.count("reward") > 1}
LARGEST = {"max_inverse": _INVERSE}  # not added up, but compared


def with_w2(*names: str) -> tuple[str, ...]:
    return (*names, *(f"{name}_w2" for name in names))


COUNTS = ("rounds", *with_w2("weight"))
REWARD_SUMS = with_w2("weight", "reward_sum", "reward_squares")
IMPORTANCE_SUMS = (
    *with_w2("inverse", "reward_inverse"),
    "reward_squares_inverse_w2",
    "inverse_squares",
    "reward_inverse_squares",
    "reward_squares_inverse_squares",
    "max_inverse",
)
PROPENSITY_SUMS = (*with_w2("propensity_sum"), "propensity_squares_w2", "reward_propensity")
PLAY_SUMS = ("inverse", "inverse_squares")
GAP_SUMS = (*with_w2("regret", "gap_squares"), "best_reward", "optimal_weight")


def of_metric(metric: str, sums: Iterable[str]) -> dict[str, str]:
    """By each of those sums, its name with the metric in place of the reward."""
    return {name: f"{metric}_{name}" if name.startswith("reward_") else name for name in sums}


METRICS = tuple(f"metric_{index}" for index in range(MOST_METRICS))
FACTORS |= {
    own: tuple(metric if factor == "reward" else factor for factor in FACTORS[name])
    for metric in METRICS
    for name, own in of_metric(metric, REWARD_SUMS + IMPORTANCE_SUMS).items()
    if own != name
}


def sums_over(*, propensities: bool, scores: bool, metrics: Iterable[str] = ()) -> tuple[str, ...]:
    """All that later stages can ask of rounds that were merged."""
    of_outcome = REWARD_SUMS + (IMPORTANCE_SUMS if propensities else ())
    return (
        "rounds",
        *of_outcome,
        *(name for metric in metrics for name in of_metric(metric, of_outcome).values()),
        *(PROPENSITY_SUMS if propensities else ()),
        *((*GAP_SUMS, "mu_sum") if scores else ()),
    )
