"""The simulated logs that the speed benchmark reads, written once and kept."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq

from regretlab.simulation.learners import EpsilonGreedy
from regretlab.simulation.rounds import standard_simulation

ROUNDS_A_DAY = 1_000_000


@dataclass(frozen=True)
class Dataset:
    """3 policies, 4 segments and a million rounds a day. A shorter log is the start of a longer."""

    name: str
    contexts: int = 100
    actions: int = 10
    files_a_day: int = 1
    at_random: bool = False  # no policy learns, so rounds spread over every pair

    def oracle(self, root: Path) -> Path:
        return root / self.name / "mu.parquet"

    def files(self, root: Path, days: int) -> list[Path]:
        paths = [
            root / self.name / f"{day:04}-{part:04}.parquet"
            for day in range(days)
            for part in range(self.files_a_day)
        ]
        if not all(path.exists() for path in paths):
            self._write(root, paths)
        return paths

    def _write(self, root: Path, paths: list[Path]) -> None:
        simulation = standard_simulation(contexts=self.contexts, actions=self.actions)
        if self.at_random:
            for policy in simulation.policies:
                policy.learner = EpsilonGreedy((self.contexts, self.actions), 1.0)
        paths[0].parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(simulation.world.oracle(), self.oracle(root))
        size = ROUNDS_A_DAY // self.files_a_day
        for first in range(0, len(paths), self.files_a_day):
            day = simulation.next_day(ROUNDS_A_DAY)
            for part, path in enumerate(paths[first : first + self.files_a_day]):
                if not path.exists():
                    pq.write_table(day.slice(part * size, size), path.with_suffix(".tmp"))
                    path.with_suffix(".tmp").rename(path)


STANDARD = Dataset("standard")
WIDE = Dataset("wide", contexts=5000, actions=50)
WIDE_AT_RANDOM = Dataset("wide-at-random", contexts=5000, actions=50, at_random=True)
SMALL_FILES = Dataset("small-files", files_a_day=1000)
