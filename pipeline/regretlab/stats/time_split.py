"""Where learning starts and ends: window edges that stay put while the log grows or rolls on.

Of the edges that would do, the one whose number is divisible by the highest power of two is taken.
That depends on nothing but the log, yet it remains the choice for many nights.
"""

import numpy as np

from regretlab.stats.arrays import Floats, Integers

_MOST_SKIPPED = 0.15  # of the rounds, so that a log that drops its oldest day keeps its start
_LEARNED = (0.42, 0.62)  # of the rounds


def learning_period(numbers: Integers, rounds: Floats) -> tuple[int, int] | None:
    """The positions of the first window learned from and the first held out; None with one.

    `numbers` count the windows from a fixed origin, such as 1970, and rise.
    """
    (filled,) = rounds.nonzero()
    if filled.size < 2:
        return None
    before = (np.cumsum(rounds) - rounds) / rounds.sum()
    start = _roundest(numbers, filled[:-1][before[filled[:-1]] <= _MOST_SKIPPED])
    later = filled[filled > start]
    learned = before[later] - before[start]
    distance = np.abs(learned - learned.clip(*_LEARNED))
    return start, _roundest(numbers, later[distance == distance.min()])


def _roundest(numbers: Integers, positions: Integers) -> int:
    own = numbers[positions].astype(np.int64)
    return int(positions[np.where(own == 0, np.iinfo(np.int64).max, own & -own).argmax()])
