"""The columns that --feature learned as steps, for the plain reader. SQL is slow at them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regretlab.domain import log
from regretlab.domain.learned import Steps
from regretlab.rounds.keys import Column
from regretlab.scan.encoding import INTEGERS, LABELS, as_doubles, coded_without_nulls
from regretlab.stats.arrays import bins_of
from regretlab.warehouse.templates import identifier

UNCHANGED = ("{}", "CAST({} AS DOUBLE)")  # of the ways to read a feature


@dataclass(frozen=True)
class Stepped:
    """The sum of some steps. Each is of another such column, or of the array that has this key."""

    terms: tuple[tuple["Stepped | str", Steps], ...]

    @property
    def keys(self) -> set[str]:
        found = ({one} if isinstance(one, str) else one.keys for one, _ in self.terms)
        return set().union(*found)

    def of(self, arrays: Mapping[str, pa.Array]) -> pa.Array:
        total = np.zeros((), np.int32)
        for source, steps in self.terms:
            bins = _bins(arrays[source] if isinstance(source, str) else source.of(arrays), steps)
            if isinstance(steps.results[0], str):
                return pa.DictionaryArray.from_arrays(bins, steps.results, safe=False)
            total = total + np.array(steps.results, np.int32).take(bins)
        return pa.array(total)


def stepped_columns(
    layout: log.Layout, in_file: Mapping[str, str]
) -> tuple[dict[str, Stepped], dict[str, str]]:
    """By key, the columns that need no SQL; and the name in the file of each of their inputs."""
    key_of, inputs = {column.name: key for key, column in layout.roles}, {}
    known: dict[str, Stepped | str] = {name: key for name, key in key_of.items() if key == "rule"}

    def source(column: log.Column, steps: Steps) -> Stepped | str | None:
        name, is_text = column.name, steps.levels is not None
        readings = [form.format(one) for one in (name, identifier(name)) for form in UNCHANGED]
        types = LABELS if is_text else (*INTEGERS, "FLOAT", "DOUBLE")
        if not (name in in_file and column.type in types and steps.value in readings):
            return known.get(name)
        inputs[key := f"{'text' if is_text else 'number'}_{name}"] = in_file[name]
        return key

    for one in layout.derived:
        terms = [(found, steps) for column, steps in one.steps if (found := source(column, steps))]
        if terms and len(terms) == len(one.steps):
            known[one.name] = Stepped(tuple(terms))
    made = {key: known.get(name) for name, key in key_of.items()}
    return {key: one for key, one in made.items() if isinstance(one, Stepped)}, inputs


def _bins(values: pa.Array, steps: Steps) -> Column:
    if steps.levels is None:
        return bins_of(as_doubles(values), steps.edges)
    (codes, text, missing), other = coded_without_nulls(values), len(steps.levels)
    known = pc.index_in(text, pa.array(steps.levels, pa.string())).fill_null(other)
    bins: Column = known.to_numpy().take(codes)
    bins[missing] = other + 1
    return bins
