"""What the scan made of a log, as plain sums that do not depend on how it was stored."""

import math
from collections import Counter
from contextlib import contextmanager

import pytest

from regretlab.jobs.intake import take_in
from regretlab.messages.progress import silent
from regretlab.rounds.sums import COUNTS, sums_over
from regretlab.rounds.totals import View
from regretlab.scan.columns import OF_A_ROUND
from regretlab.settings import Settings
from regretlab.warehouse.output import hold_output

MARKS = ("fault", "rule_id", "level", "score_band", "offer_size", "bin_id", "hour")
COUNTED = {"offered": COUNTS, "bins": COUNTS, "hours": ("rounds", "weight")}


@contextmanager
def scanned(out, **options):
    """The graph of a job that has come as far as the scan."""
    settings = Settings(estimate_oracle=not options.keys() & {"scores", "oracle"}, **options)
    with hold_output(out) as output, take_in(settings, output, silent) as graph:
        yield graph


def parsed(out, **options):
    """Each sum by kind of block, batch, fault and the keys as they were spelled."""
    totals = Counter()
    with scanned(out, **options) as graph:
        every = sums_over(
            propensities=graph.value("has_propensities"),
            scores="scores" in options,
            metrics=graph.value("settings").metric_keys.values(),
        )
        for number, batch in enumerate(graph.value("batches")):
            for kind, sums in ({"rounds": every} | COUNTED).items():
                for stored in batch.stored(kind):
                    for fault, key, name, term in _terms(stored, kind, sums):
                        place = kind, number, fault, key, name
                        combine = max if name.startswith("max_") else sum
                        totals[place] = combine([totals[place], term])
    # A metric that cannot be read has NaN for its sums.
    return {place: math.inf if math.isnan(total) else total for place, total in totals.items()}


def _terms(stored, kind, sums):
    block, spellings = stored.read(), stored.spellings()
    view, keys = View(block, OF_A_ROUND), {}
    for name in sorted(block.columns):
        if (code := "offered_id" if name == "best_spelling" else name) in spellings:
            keys[name] = spellings[code][block[name].astype(int)].rows()
        elif name in MARKS or name.startswith("plays_"):
            keys[name] = block[name].tolist()
    if kind == "rounds":
        keys["has_propensity"] = view["has_propensity"].astype(bool).tolist()
    terms = {name: term.tolist() for name, term in view.terms(sums).items()}
    for row, fault in enumerate(keys["fault"]):
        key = tuple(column[row] for column in keys.values())
        for name in ["rounds"] if fault else sums:  # of a rejected row, only the count is used
            yield fault, key, name, terms[name][row]


def assert_same_sums(found, expected):
    """Returns the number of rounds without a fault, so that a test can show that there are some."""
    differences = {
        key: (found.get(key), expected.get(key))
        for key in found | expected
        if found.get(key) != pytest.approx(expected.get(key, math.nan), rel=1e-9)
    }
    assert not differences, list(differences.items())[:10]
    return sum(
        value
        for (kind, _, fault, _, name), value in found.items()
        if (kind, fault, name) == ("rounds", 0, "rounds")
    )
