"""The demo's shop: five policies choose which offer a page shows, for four weeks."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from regretlab.simulation.learners import EpsilonGreedy, Greedy, Thompson, Ucb
from regretlab.simulation.rounds import Policy, Simulation, World

DAYS = 28
ROUNDS_A_DAY = 15_000

OFFERS = ["bestsellers", "discount", "free_shipping", "new_arrivals", "recently_viewed"]
# On the last two pages nearly any offer does well, so a poor policy loses little there.
CLICK_RATES = {
    "home": [0.20, 0.14, 0.08, 0.31, 0.11],
    "search": [0.33, 0.17, 0.10, 0.13, 0.24],
    "category": [0.27, 0.21, 0.09, 0.35, 0.14],
    "product": [0.12, 0.26, 0.19, 0.08, 0.37],
    "sale": [0.22, 0.42, 0.28, 0.10, 0.16],
    "cart": [0.09, 0.30, 0.44, 0.07, 0.18],
    "wishlist": [0.540, 0.545, 0.543, 0.541, 0.542],
    "reorder": [0.620, 0.622, 0.623, 0.621, 0.625],
}
# Visits to each page, in the order above.
VISITS = {
    "new_visitors": [12, 8, 7, 6, 4, 2, 0.5, 0.5],
    "returning": [6, 6, 5, 7, 4, 4, 2, 1],
    "members": [3, 3, 3, 4, 3, 3, 3, 3],
}
PILOT_REACH = [1, 1, 1, 1, 1, 1, 300, 300]  # the pilot ran mostly on the two easy pages
PILOT_EPSILON = 0.6


def write_demo(folder: Path, seed: int = 2) -> None:
    """Write `logs/<date>.parquet` for each day, and the true `mu.parquet`."""
    shop = _shop(seed)
    (folder / "logs").mkdir(parents=True, exist_ok=True)
    pq.write_table(shop.world.oracle(), folder / "mu.parquet")
    for _ in range(DAYS):
        path = folder / "logs" / f"{shop.day}.parquet"
        pq.write_table(shop.next_day(ROUNDS_A_DAY), path)


def _shop(seed: int) -> Simulation:
    means = np.array(list(CLICK_RATES.values()))
    mix = np.array(list(VISITS.values()), dtype=np.float64)
    policies = [
        Policy("greedy", Greedy(means.shape), mix),
        Policy("epsilon_greedy", EpsilonGreedy(means.shape), mix),
        Policy("ucb", Ucb(means.shape), mix),
        Policy("thompson", Thompson(means.shape, draws=16), mix),
        Policy("loyalty_pilot", EpsilonGreedy(means.shape, PILOT_EPSILON), mix * PILOT_REACH),
    ]
    world = World(list(VISITS), list(CLICK_RATES), OFFERS, means)
    return Simulation(world, policies, np.random.default_rng(seed), batches=12, by_quota=True)
