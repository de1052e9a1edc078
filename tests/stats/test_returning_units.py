import numpy as np
import pytest

from benchmarks.calibration.two_groups import queried, terms
from regretlab.analysis.comparing.grouping import EFFECTS, Grouping
from regretlab.stats.arrays import places
from regretlab.stats.groups import Groups
from regretlab.stats.returning_units import UnitRows, with_units


def measured(policy, context, unit, sums):
    entry, first = places(policy, context)
    totals = {name: np.bincount(entry, column) for name, column in sums.items()}
    groups = Groups(policy.max() + 1, policy[first], context[first], totals)
    return with_units(groups, lambda: [UnitRows(entry, unit, sums)])


def sums_of(gap, reward, weight):
    return {name: one * np.ones(gap.size) for name, one in terms(gap, reward, weight).items()}


def test_units_that_repeat_one_round_ten_times_tell_a_tenth_as_much():
    rng, unit = np.random.default_rng(0), np.arange(200).repeat(10)
    sums = sums_of(rng.random(200)[unit], rng.random(200)[unit], 1.0)
    found = measured(unit * 0, unit % 2, unit, sums)
    assert {name: one[0] for name, one in found.effects.items()} == pytest.approx(
        dict.fromkeys(EFFECTS, 10)
    )
    assert found.sums["units"].tolist() == [100, 100]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("gaps_vary", [False, True])
def test_the_query_for_spark_gives_the_same(weighted, gaps_vary):
    rng, size = np.random.default_rng(1), 3_000
    unit, policy = rng.geometric(0.01, size), rng.integers(3, size=size)
    context = np.where(rng.random(size) < 0.7, unit % 40, rng.integers(40, size=size))
    reward = (rng.random(size) < rng.random(unit.max() + 1)[unit]).astype(float)
    sums = sums_of(rng.random(size) * gaps_vary, reward, 1 + 9 * weighted * (1 - reward))
    rows = {"unit": unit, "context_id": context, "policy_id": policy} | sums
    grouping = Grouping(("policy_id",), ("context_id",))
    by_query = queried("compare/unit_effects", {"unit_rounds": rows}, grouping=grouping)
    order = np.lexsort((by_query["context_id"], by_query["policy_id"]))

    found = measured(policy, context, unit, sums)

    for name in EFFECTS:
        assert found.effects[name][found.group] == pytest.approx(by_query[name][order])
    for name in ("units", "unit_variance"):
        assert found.sums[name] == pytest.approx(by_query[name][order])


def test_units_in_parts_give_what_they_give_at_once():
    rng, size = np.random.default_rng(2), 2_000
    unit, policy, context = (rng.integers(count, size=size) for count in (150, 2, 5))
    sums = sums_of(rng.random(size), rng.random(150)[unit], rng.integers(1, 4, size))
    whole, entry = measured(policy, context, unit, sums), places(policy, context)[0]
    parts = [
        UnitRows(entry[own], unit[own], {name: one[own] for name, one in sums.items()})
        for own in (unit % 7 == part for part in range(8))
    ]
    found = with_units(whole, lambda: parts)
    for name, expected in {**whole.effects, **whole.sums}.items():
        assert {**found.effects, **found.sums}[name] == pytest.approx(expected)
