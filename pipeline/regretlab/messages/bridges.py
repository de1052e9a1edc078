"""What is said wherever two policies, or two periods, are compared across time."""

import re
from collections.abc import Callable

UNIFORM = "(uniform play)"  # as `via`
NO_BRIDGE = (
    "Rewards rank nothing, since their level may have moved in between. To find out, keep a small"
    " holdout running and name it with --control, or explore and log the propensities."
)
_HELD_OUT = re.compile(r"(?<![a-z])(hold.?out|hold.?back|control)(?![a-z])")
# These words must stand alone, since random_forest and baseline_ucb learn.
_FIXED = re.compile(r"([^a-z]*(baseline|random|uniform))+[^a-z]*(policy|group|arm)?[^a-z]*")


def is_holdout(policy: str) -> bool:
    """Whether its name says that it does not learn."""
    return bool(_HELD_OUT.search(policy.lower()) or _FIXED.fullmatch(policy.lower()))


def bridge(via: str, named: Callable[[str], str]) -> str:
    """A sentence that names the bridge and what it assumes."""
    steady = f"{named(via)}, which ran beside both. That assumes that it stayed the same policy"
    if via == UNIFORM:
        steady = (
            "uniform play, as the propensities estimate it. That assumes that the actions stayed"
            " the same"
        )
    return f"The bridge is {steady}, and that the level of reward moves all policies in proportion."
