"""Tells the few rows whose dates are far from all others, such as 1970 or 2099, from the log."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from regretlab.domain.ticks import DAY

LEAST_GAP = 35 * DAY  # longer than any month, for a log that is dated by month
GAP_OF_YEARS = 5 * 365 * DAY
# The share of the rows that may be stray beyond each of those gaps.
MOST_ROWS, MOST_ROWS_YEARS_OFF = 0.001, 0.1
ROWS_FOR_ONE_STRAY = 100


@dataclass(frozen=True, order=True)
class Stretch:
    """Some rows, and the first and last of their ticks."""

    first: int
    last: int
    rows: int


def split_strays(
    stretches: Iterable[Stretch],
) -> tuple[list[Stretch], list[Stretch], list[Stretch]]:
    """The stretches that are stray and early, those of the log proper, and the stray and late."""
    clusters = _clusters(stretches)
    early = _strays_at_start(clusters)
    mirrored = [Stretch(-one.last, -one.first, one.rows) for one in reversed(clusters)]
    late = len(clusters) - _strays_at_start(mirrored)
    return clusters[:early], clusters[early:late], clusters[late:]


def _clusters(stretches: Iterable[Stretch]) -> list[Stretch]:
    clusters: list[Stretch] = []
    for one in sorted(stretches):
        if clusters and one.first - clusters[-1].last <= LEAST_GAP:
            last = clusters.pop()
            clusters.append(Stretch(last.first, max(last.last, one.last), last.rows + one.rows))
        else:
            clusters.append(one)
    return clusters


def _strays_at_start(clusters: Sequence[Stretch]) -> int:
    """A gap must also be long beside the log's body, so that a sparse log loses nothing."""
    through = list(accumulate(one.rows for one in clusters))
    total, margin = through[-1], MOST_ROWS_YEARS_OFF * through[-1]
    body = [
        one
        for one, rows in zip(clusters, through, strict=True)
        if rows > margin and rows - one.rows < total - margin
    ]
    length = body[-1].last - body[0].first
    few = max(MOST_ROWS * total, total >= ROWS_FOR_ONE_STRAY)
    for count in range(clusters.index(body[0]), 0, -1):
        gap = clusters[count].first - clusters[count - 1].last
        if gap > max(GAP_OF_YEARS, 4 * length) or (4 * gap > length and through[count - 1] <= few):
            return count
    return 0
