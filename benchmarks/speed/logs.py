"""The simulated logs that the speed benchmark reads, written once and kept."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq

from regretlab.simulation.learners import LEARNERS, EpsilonGreedy
from regretlab.simulation.rounds import Policy, Simulation, World


@dataclass(frozen=True)
class Dataset:
    """A log of clicks, and its μ table. A shorter log is the start of a longer."""

    name: str
    policies: int = 3
    segments: int = 4
    contexts: int = 100
    actions: int = 10
    rounds_a_day: int = 1_000_000
    files_a_day: int = 1
    at_random: bool = False  # no policy learns, so rounds spread over every pair
    suffix: str = "parquet"
    left_out: tuple[str, ...] = ()

    def oracle(self, root: Path) -> Path:
        return root / self.name / "mu.parquet"

    def day_files(self, root: Path, days: range) -> dict[str, list[Path]]:
        paths = [
            root / self.name / f"{day:04}-{part:04}.{self.suffix}"
            for day in range(days.stop)
            for part in range(self.files_a_day)
        ]
        if not all(path.exists() for path in paths):
            self._write(root, paths)
        return {"logs": paths[days.start * self.files_a_day :]}

    def _write(self, root: Path, paths: list[Path]) -> None:
        simulation = standard_simulation(self.policies, self.segments, self.contexts, self.actions)
        if self.at_random:
            for policy in simulation.policies:
                policy.learner = EpsilonGreedy((self.contexts, self.actions), 1.0)
        paths[0].parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(simulation.world.oracle(), self.oracle(root))
        write = pq.write_table if self.suffix == "parquet" else pyarrow.csv.write_csv
        size = self.rounds_a_day // self.files_a_day
        for first in range(0, len(paths), self.files_a_day):
            day = simulation.next_day(self.rounds_a_day).drop_columns(list(self.left_out))
            for part, path in enumerate(paths[first : first + self.files_a_day]):
                if not path.exists():
                    write(day.slice(part * size, size), path.with_suffix(".tmp"))
                    path.with_suffix(".tmp").rename(path)


STANDARD = Dataset("standard")
NO_PROPENSITIES = Dataset("no-propensities", left_out=("propensity",))
AS_CSV = Dataset("csv", suffix="csv")
WIDE = Dataset("wide", contexts=5000, actions=50)
WIDE_AT_RANDOM = Dataset("wide-at-random", contexts=5000, actions=50, at_random=True)
SMALL_FILES = Dataset("small-files", files_a_day=1000)
MANY_GROUPS = Dataset("many-groups", policies=30, segments=100, contexts=10, rounds_a_day=20_000)
MOST_GROUPS = Dataset("most-groups", policies=100, segments=1000, contexts=10, rounds_a_day=100_000)
MANY_WINDOWS = Dataset("many-windows", contexts=10, rounds_a_day=70_000)


def standard_simulation(
    policies: int = 3, segments: int = 4, contexts: int = 100, actions: int = 10, seed: int = 0
) -> Simulation:
    """A stationary world of clicks in which every policy meets the same mix."""
    rng = np.random.default_rng(seed)
    world = World(
        segments=[f"segment_{index}" for index in range(segments)],
        contexts=[f"context_{index}" for index in range(contexts)],
        actions=[f"action_{index}" for index in range(actions)],
        means=rng.uniform(0.05, 0.6, (contexts, actions)),
    )
    mix = rng.uniform(0.5, 1.5, (segments, contexts))
    kinds = list(LEARNERS)
    players = []
    for index in range(policies):
        lap, position = divmod(index, len(kinds))
        kind = kinds[position]
        name = f"{kind}_{lap + 1}" if lap else kind
        players.append(Policy(name, LEARNERS[kind](world.means.shape), mix))
    return Simulation(world, players, rng)
