import numpy as np
import pytest

from tests.report.scenarios import hostile_log
from tests.support import MU, published


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    return published(tmp_path_factory.mktemp("hostile"), *hostile_log())


@pytest.fixture(scope="session")
def blocked(tmp_path_factory):
    rows, _ = hostile_log()
    return published(tmp_path_factory.mktemp("blocked"), rows, MU)


@pytest.fixture(scope="session")
def wide(tmp_path_factory):
    """3,000 contexts, 300 segments, 10 policies and 250 windows, with no `rounds` table."""
    rng, rounds = np.random.default_rng(0), 6_000
    means = rng.uniform(0.1, 0.9, (3_000, 12))
    context, action = np.arange(rounds) % 3_000, rng.integers(12, size=rounds)
    rows = {
        "t": np.arange(rounds),
        "policy": np.arange(rounds) // 500 % 10,
        "segment": np.arange(rounds) // 20,
        "context": context,
        "action": action,
        "reward": means[context, action],
    }
    mu = dict(np.ndenumerate(means))
    return published(tmp_path_factory.mktemp("wide"), rows, mu, "--window=24", "--rounds=none")
