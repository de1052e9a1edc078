from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from benchmarks.calibration.cells import Window, simulate_cells
from benchmarks.calibration.rewards import Clicks, Ratings, Revenue
from benchmarks.speed.logs import standard_simulation
from regretlab.simulation.learners import LEARNERS
from regretlab.stats.calendar import Calendar
from regretlab.stats.drift.pair_windows import PairWindows
from regretlab.stats.oracle_fit import find_misfits
from regretlab.stats.stationarity import find_changes


@pytest.mark.parametrize(
    ("rewards", "mean", "mean_square"),
    [
        (Clicks(), 0.3, 0.3),
        (Ratings(), 4.0, 16 + 4 * 0.75 * 0.25),
        # One round in ten buys; Σ share × price² = 8.75 + 78.75 + 352 + 1,008 + 2,500.
        (Revenue(), 2.92, 394.75),
    ],
)
def test_single_rewards_and_sums_have_the_stated_moments(rewards, mean, mean_square):
    rng = np.random.default_rng(0)
    single = rewards.draw(rng, np.full(1_000_000, mean))
    total, squares = rewards.draw_sums(rng, np.array([mean]), np.array([10**9]))
    assert rewards.bounds[0] <= single.min() < single.max() <= rewards.bounds[1]
    assert (single.mean(), (single**2).mean()) == pytest.approx((mean, mean_square), rel=0.08)
    assert (total[0] / 1e9, squares[0] / 1e9) == pytest.approx((mean, mean_square), rel=0.003)


@pytest.mark.parametrize("name", ["greedy", "epsilon_greedy", "ucb", "thompson"])
def test_learners_settle_on_the_best_action(name):
    window = Window(np.array([[0.1, 0.8], [0.7, 0.2]]), np.array([0.5, 0.5]), rounds=1_001)
    rng = np.random.default_rng(0)
    cells = simulate_cells(rng, LEARNERS[name]((2, 2)), Clicks(), [window] * 10, batches=4)
    assert np.bincount(cells.window, cells.rounds).tolist() == [1_001] * 10
    assert cells.rounds[(cells.window == 9) & np.isin(cells.pair, [1, 2])].sum() > 900


def test_days_follow_each_other_and_repeat_for_a_seed():
    first, again = standard_simulation(seed=3), standard_simulation(seed=3)
    assert first.next_day(500).equals(again.next_day(500))
    times = pl.from_arrow(first.next_day(500))["timestamp"]
    assert times.is_sorted()
    assert datetime(2026, 3, 3, tzinfo=UTC) <= times[0]
    assert times[-1] < datetime(2026, 3, 4, tzinfo=UTC)


def test_logged_propensities_are_the_chances_with_which_actions_were_played():
    simulation = standard_simulation(policies=2, contexts=3, actions=4)
    simulation.next_day(200)
    cells = (
        pl.from_arrow(simulation.next_day(300_000))
        .group_by("policy", "context", "action", "propensity")
        .len()
        .with_columns(share=pl.col("len") / pl.col("len").sum().over("policy", "context"))
    )
    assert cells["share"].to_numpy() == pytest.approx(cells["propensity"].to_numpy(), abs=0.01)


@pytest.fixture(scope="module")
def demo(demo):
    folder = demo.folder.parents[1]
    assert len(list((folder / "logs").iterdir())) == 28
    mu = pl.read_parquet(folder / "mu.parquet").with_row_index("pair")
    mu = mu.with_columns(gap=pl.col("mu").max().over("context") - pl.col("mu"))
    return pl.read_parquet(folder / "logs").join(mu, on=["context", "action"]), mu


def test_four_demo_policies_meet_one_mix_in_every_segment(demo):
    counts = demo[0].pivot("policy", index=["segment", "context"], values="reward",
                           aggregate_function="len")  # fmt: skip
    for segment in counts.partition_by("segment"):
        shares = segment.select(pl.exclude("segment", "context").pipe(lambda n: n / n.sum()))
        for policy in ("greedy", "epsilon_greedy", "thompson"):
            assert (shares[policy] - shares["ucb"]).abs().sum() / 2 < 0.005


def test_the_demo_pilot_beats_ucb_only_because_its_contexts_are_easy(demo):
    pilot, ucb = (demo[0].filter(policy=name) for name in ("loyalty_pilot", "ucb"))
    assert pilot["gap"].mean() < ucb["gap"].mean()
    assert pilot["reward"].mean() > ucb["reward"].mean()
    by_context = pilot.group_by("context").agg(pilot_gap=pl.col("gap").mean())
    assert ucb.join(by_context, on="context")["pilot_gap"].mean() > 5 * ucb["gap"].mean()


def test_the_demo_is_stationary_and_fits_its_mu_table(demo):
    rounds, mu = demo
    days = rounds.group_by("pair", day=pl.col("timestamp").dt.ordinal_day()).agg(
        pl.len().cast(pl.Float64), pl.col("reward").sum()
    )
    cells = PairWindows(
        *(days[name].cast(pl.Int64).to_numpy() for name in ("day", "pair")),
        *(days[name].to_numpy() for name in ("len", "reward", "reward")),
    )
    actions = np.arange(mu.height) % 5
    result = find_changes(cells, actions, (0, 1), 0.01, Calendar.regular(cells.window.max() + 1))
    assert result.tested
    assert not result.changes
    assert not find_misfits(cells, mu["mu"].to_numpy()[cells.pair], actions, (0, 1), 0.01)
