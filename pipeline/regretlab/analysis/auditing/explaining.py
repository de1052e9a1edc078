"""Says where plays and propensities disagree, by how much, and what usually does that."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import polars as pl

from regretlab.analysis.auditing.slices import EVERY_ACTION, SLICE, Plays
from regretlab.analysis.auditing.testing import run_tests
from regretlab.messages.wording import capital, counted, percent, quoted
from regretlab.stats.propensity_fit import TOLERANCE
from regretlab.warehouse.database import Row

Cause = Literal["top", "branch", "fallback", "filter", "local", "small", "remainder", "hindsight"]

CAUSES: dict[Cause, str] = {
    "top": "That happens when the top action's probability is logged, whichever action is played.",
    "branch": "That happens when the probability of the branch, to explore or to exploit, is logged"
    " in place of the action's.",
    "fallback": "That happens when a fallback or a cache serves one action, and skips the logger of"
    " propensities.",
    "filter": "That happens when a filter drops or replaces some actions after the draw, or when"
    " the policy explores more than it logs.",
    "local": "Those rounds are drawn by other odds than the logged ones, as when new users explore"
    " more, or a rule overrides the policy there.",
    "small": "The propensities are too small on the whole, as when the policy explores more than it"
    " logs, or they are spread over more actions than it drew from.",
    "remainder": "That happens when a fallback, or a filter after the draw, replaces the exploring"
    " choices, or when the policy explores less than it logs.",
    "hindsight": "That happens when they are worked out afterwards, as each action's share of the"
    " plays. Such shares miss whatever else the policy chose by. If actions were dealt out at"
    " random in exact shares, pass --exact-shares.",
}
_LEAST_KEPT = 0.25  # of a policy's rounds, for leaving the others out to be a remedy


@dataclass(frozen=True)
class Disagreement:
    """The clearest of one policy's. `windows` are those that it is confined to, if it is."""

    test: Row
    slices: list[int]  # that of the test, and its neighbours that fail alike
    cause: Cause
    windows: list[int]


def find_disagreement(
    tests: pl.DataFrame, plays: Plays, design_effects: Mapping[int, float]
) -> Disagreement | None:
    """From the tests of one policy."""
    wrong = tests.filter(verdict="wrong")
    if wrong.is_empty():
        return None
    windows = _confined_to(wrong, plays, design_effects)
    wrong = wrong.filter(dimension="window") if windows else _beyond_the_whole(wrong)
    ranked = wrong.sort(
        pl.col("test") == "hindsight",
        pl.col("test") == "plays",
        pl.col("action_id") != EVERY_ACTION,
        pl.col("least").fill_null(pl.col("z")),
        descending=True,
        maintain_order=True,
    )
    worst, slices = ranked.row(0, named=True), ranked["slice"].head(1).to_list()
    cause = _cause(worst, tests)
    if worst["dimension"] == "feature":
        worst, slices = _with_neighbours(worst, wrong)
    return Disagreement(worst, slices, cause, windows)


def describe(found: Disagreement, place: str, action_of: Callable[[int], str]) -> str:
    """`place` is such as "for tenure ≤ 13", or empty for all of the policy's rounds."""
    test = found.test
    if test["test"] == "constant":
        text = (
            f"every round has the propensity {test['propensity']:.3g}, which at most"
            f" {percent(test['expected'] / test['seen'])} of them can have"
        )
    elif test["test"] == "hindsight":
        text = "the plays match their propensities far more closely than random draws would"
    elif test["test"] == "remainder":
        text = (
            f"propensities above {test['propensity']:.1f} leave {counted(test['expected'], 'play')}"
            f" to the other actions, but those had {test['seen']:,.0f}"
        )
    else:
        ratio = f"{test['ratio']:.{1 if test['ratio'] >= 1.5 else 2}f} times as often"
        text = f"the average action was played {ratio} as its propensities say"
        if test["action_id"] != EVERY_ACTION:
            text = (
                f"{quoted(action_of(test['action_id']))} was played {ratio} as its propensities say"
                f" ({counted(test['seen'], 'play')} for {test['expected']:,.0f})"
            )
    text = f"{place}, {text}" if place else text
    return f"{capital(text)}."


def _confined_to(
    wrong: pl.DataFrame, plays: Plays, design_effects: Mapping[int, float]
) -> list[int]:
    """The windows that fail, if the others pass when they are tested together."""
    policy_id = wrong["policy_id"][0]
    windows = wrong.filter(dimension="window")["slice"].unique().sort().to_list()
    if not windows:
        return []
    rest, own = plays.outside(policy_id, windows), plays.timed.filter(policy_id=policy_id)
    if rest.timed["rounds"].sum() < _LEAST_KEPT * float(own["rounds"].sum()):
        return []
    if (run_tests(rest, design_effects)["verdict"] == "wrong").any():
        return []
    # A fault of one context or bin can show in a few windows by luck, and then it is the larger.
    in_windows = wrong.filter(dimension="window")["least"].fill_null(0).max()
    elsewhere = wrong.filter(pl.col("dimension").is_in(["context", "feature"]))
    return [] if (elsewhere["least"] > in_windows).any() else windows


def _beyond_the_whole(wrong: pl.DataFrame) -> pl.DataFrame:
    """Without the slices that only share a fault of the whole log, of which one is unluckiest."""
    is_whole = pl.col("dimension") == "action"
    whole = wrong.filter(is_whole, test="plays").select("action_id", "test", whole="ratio")
    beside = wrong.join(whole, ["action_id", "test"], "left", maintain_order="left")
    return beside.filter(is_whole | (pl.col("least") > pl.col("whole")).fill_null(True))


def _with_neighbours(worst: Row, wrong: pl.DataFrame) -> tuple[Row, list[int]]:
    alike = wrong.filter(dimension="feature", action_id=worst["action_id"], test=worst["test"])
    run = pl.col("slice") - pl.int_range(pl.len())
    alike = alike.filter(run == run.filter(pl.col("slice") == worst["slice"]).first())
    totals = alike.select(pl.col("seen", "expected").sum()).row(0, named=True)
    return worst | totals | {"ratio": totals["seen"] / totals["expected"]}, [*alike["slice"]]


def _cause(worst: Row, tests: pl.DataFrame) -> Cause:
    if worst["test"] == "hindsight":
        return "hindsight"
    if worst["test"] != "plays":
        none_left = worst["seen"] < 0.1 * worst["expected"]
        return "top" if worst["test"] == "constant" or none_left else "remainder"
    own = tests.filter(**{key: worst[key] for key in SLICE})
    timed = own if worst["dimension"] == "window" else tests.filter(dimension="action")
    own = own.filter(test="plays")
    pooled = own.filter(action_id=EVERY_ACTION).row(0, named=True)
    if _logs_the_branch(timed):
        return "branch"
    is_local = worst["dimension"] in ("segment", "context", "feature")
    if is_local and pooled["least"] > 1:
        return "local"
    others = own.filter(~pl.col("action_id").is_in([EVERY_ACTION, worst["action_id"]]))
    beyond = (pl.col("ratio") - 1).abs() > TOLERANCE + 2 * pl.col("error")
    above = len(others.filter(beyond, pl.col("ratio") > 1))
    below = len(others.filter(beyond, pl.col("ratio") < 1))
    if not above and 2 * below > len(others):
        return "fallback"
    if below:
        return "filter"
    return "small" if above or worst["action_id"] == EVERY_ACTION else "fallback"


def _logs_the_branch(tests: pl.DataFrame) -> bool:
    """From the tests of one slice. The favourite's plays then stand for all its rounds once.

    So do the exploring plays: once if they are logged as ε, and once an action if as ε / actions.
    """
    tests = tests.filter(action_id=EVERY_ACTION)
    favourite = tests.filter(test="remainder", verdict="fits", propensity=0.5)
    if favourite.is_empty():
        return False
    (left,) = favourite.iter_rows(named=True)
    pooled = tests.filter(test="plays").row(0, named=True)
    actions = pooled["offered"] / pooled["met"]
    counted_as, slack = pooled["ratio"] * actions, 0.05 + 3 * pooled["error"] * actions
    chance = 3 * math.sqrt(left["expected"]) / pooled["met"]
    return abs(left["large_stand_for"] - 1) < 0.005 + chance and bool(
        abs(counted_as - actions - 1) < min(slack, 0.5)
        or (actions > 2 and abs(counted_as - 2) < slack)
    )
