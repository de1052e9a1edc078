"""Judges one comparison, and says in a sentence whether it is fair."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from regretlab.messages.wording import percent
from regretlab.stats.comparison import Difference, Side, compare_sides

FIGURES = (
    *("raw_diff", "adjusted_diff", "adjusted_low", "adjusted_high", "mix_effect"),
    *("reward_diff", "reward_low", "reward_high", "overlap", "tv_distance", "p_value"),
)
VERDICT_COLUMNS = {
    "rounds_a": pa.int64(),
    "rounds_b": pa.int64(),
    **dict.fromkeys(FIGURES, pa.float64()),
    "mix_status": pa.string(),
    "reversed": pa.bool_(),
    "different_mu": pa.bool_(),
    "disjoint_periods": pa.bool_(),
    "flagged": pa.bool_(),
    "reason": pa.string(),
    "note": pa.string(),
}
DRIVERS_NAMED = 2


@dataclass(frozen=True)
class Party:
    """One side of a comparison. Its period is half-open, in any unit that the other side shares."""

    name: str  # as it reads in a sentence
    side: Side
    versions: Mapping[int, int]  # rounds by the μ version that scored them
    period: tuple[Any, Any]


@dataclass(frozen=True)
class Judge:
    tolerance: float
    alpha: float
    name_stratum: Callable[[int], str]

    def compare(
        self, a: Party, b: Party, pairs: int, differences: Sequence[str] = ()
    ) -> dict[str, Any]:
        """A row of VERDICT_COLUMNS, for one of `pairs` comparisons that share α.

        `differences` names what else sets the sides apart, such as "reward bounds".
        """
        result = compare_sides(a.side, b.side, tolerance=self.tolerance, alpha=self.alpha / pairs)
        if not differences and self._versions_differ(a, b):
            differences = ["μ versions, and a new μ can look like learning"]
        reason = self._describe_mixes(a, b, result)
        if differences:
            joint = ", but" if result.mix_status == "matched" else "; also,"
            reason += f"{joint} they were scored with different {' and '.join(differences)}"
        return {name: getattr(result, name, None) for name in VERDICT_COLUMNS} | {
            "different_mu": bool(differences),
            "disjoint_periods": _apart(a, b),
            "flagged": result.mix_status != "matched" or bool(differences),
            "reason": reason[0].upper() + reason[1:] + ".",
            "note": _note(a, b, result),
        }

    def _versions_differ(self, a: Party, b: Party) -> bool:
        """Whether the sides saw other versions, or the same ones in clearly other shares."""
        if a.versions.keys() != b.versions.keys():
            return True
        rounds_a, rounds_b = sum(a.versions.values()), sum(b.versions.values())
        distance = sum(abs(n / rounds_a - b.versions[v] / rounds_b) for v, n in a.versions.items())
        by_chance = math.sqrt(len(a.versions) / min(rounds_a, rounds_b))
        return distance / 2 > self.tolerance + by_chance

    def _describe_mixes(self, a: Party, b: Party, result: Difference) -> str:
        both, distance = f"{a.name} and {b.name}", f"distance {result.tv_distance:.2g}"
        if result.mix_status == "matched":
            return f"{both} met matching context mixes"
        drivers = ", and ".join(
            f"{self.name_stratum(driver.stratum)} is {percent(driver.share_a)} against"
            f" {percent(driver.share_b)}"
            for driver in result.drivers[:DRIVERS_NAMED]
        )
        if result.adjusted_diff is None:
            return f"{both} have nothing in common, so no adjustment can compare them: {drivers}"
        if result.mix_status == "undetermined":
            return (
                f"{both} met mixes that differ ({distance}), with too few rounds to say whether by"
                f" chance: {drivers}"
            )
        effect = ", and adjusting for that reverses their order" if result.reversed else ""
        return f"{both} met different context mixes ({distance}){effect}: {drivers}"


def _apart(a: Party, b: Party) -> bool:
    (start_a, end_a), (start_b, end_b) = a.period, b.period
    return type(start_a) is type(start_b) and bool(end_a <= start_b or end_b <= start_a)


def _note(a: Party, b: Party, result: Difference) -> str | None:
    notes = []
    if result.rounds_a != result.rounds_b:
        notes.append(f"The horizons differ: {result.rounds_a:,} and {result.rounds_b:,} rounds.")
    if _apart(a, b):
        notes.append("The periods do not overlap.")
    if 0 < result.overlap < 0.9:
        notes.append(f"The adjustment covers only {percent(result.overlap)} of one side's rounds.")
    return " ".join(notes) or None
