"""The calls into Great Expectations, which takes only pandas frames."""

import math
import pickle
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import compress
from operator import not_
from typing import Any

import great_expectations as gx
import pandas as pd
import pyarrow as pa
from great_expectations.core import ExpectationSuiteValidationResult, ExpectationValidationResult
from great_expectations.core.batch_definition import BatchDefinition
from great_expectations.data_context.types import base
from great_expectations.exceptions import ExpectationNotFoundError, GreatExpectationsError
from great_expectations.execution_engine import PandasExecutionEngine
from great_expectations.expectations.expectation import Expectation
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.validator.validation_statistics import calc_validation_statistics

from regretlab.gate.validator import Json

POSITION = "regretlab_position"  # results do not come in the suite's order
NEED_SQL = ("like_pattern", "unexpected_rows", "other_table", "query_results")


def build(saved: Json) -> Expectation:
    return ExpectationConfiguration(**saved).to_domain_obj()


def find_problem(saved: Json) -> str | None:
    """Why an expectation cannot be used. Loading a suite would drop such a one in silence."""
    try:
        expectation = build(saved)
    except ExpectationNotFoundError:
        return "Great Expectations has no standard expectation of that type."
    except (GreatExpectationsError, TypeError, ValueError) as error:
        return " ".join(str(error).split())
    if any(part in expectation.expectation_type for part in NEED_SQL):
        return "Great Expectations runs it only on SQL databases. Use a regex or a row condition."
    return None


def to_frame(table: pa.Table) -> pd.DataFrame:
    """Whole numbers stay whole beside a null, so that a type does not depend on the rows seen."""
    fields = [
        field.with_type(pa.float64()) if pa.types.is_decimal(field.type) else field
        for field in table.schema
    ]
    frame = table.cast(pa.schema(fields)).to_pandas()
    for name in table.column_names:
        if isinstance(frame[name].dtype, pd.StringDtype | pd.CategoricalDtype):
            frame[name] = frame[name].astype(object)  # the library takes neither for a str
        if pa.types.is_integer(table[name].type) and table[name].null_count:
            whole = table[name].to_pandas(integer_object_nulls=True)
            frame[name] = whole.astype(str(table[name].type).title().replace("Ui", "UI"))
    return frame


def _with_nan(frame: pd.DataFrame) -> pd.DataFrame:
    """pandas' NA is neither equal nor unequal to anything, while suites are written for NaN."""
    nullable = [name for name in frame if getattr(frame[name].dtype, "na_value", None) is pd.NA]
    if nullable:
        frame = frame.copy(deep=False)
    for name in nullable:
        exact = float if frame[name].abs().fillna(0).max() < 2**53 else object
        frame[name] = pd.Series(frame[name].to_numpy(exact, na_value=math.nan), frame.index, exact)
    return frame


def validate(
    expectations: Sequence[Expectation], frame: pd.DataFrame
) -> list[ExpectationValidationResult]:
    """One result for each expectation, in their order."""
    plain = _with_nan(frame)
    compares = [
        plain is not frame
        and bool(getattr(one, "row_condition", None) or not hasattr(one, "column"))
        for one in expectations
    ]
    results = {
        True: iter(_validate(list(compress(expectations, compares)), plain)),
        False: iter(_validate(list(compress(expectations, map(not_, compares))), frame)),
    }
    return [next(results[one]) for one in compares]


def _validate(
    expectations: Sequence[Expectation], frame: pd.DataFrame
) -> list[ExpectationValidationResult]:
    if not expectations:
        return []
    numbered = [
        one.copy(update={"id": None, "meta": {POSITION: position}})
        for position, one in enumerate(expectations)
    ]
    batch = _batch_definition().get_batch({"dataframe": frame})
    suite = gx.ExpectationSuite(name="part", expectations=numbered)
    results = {
        result.expectation_config.meta[POSITION]: result  # type: ignore[union-attr]
        for result in batch.validate(suite, result_format="BASIC").results
    }
    return [results[position] for position in range(len(expectations))]


def rows_in_scope(expectation: Expectation, frame: pd.DataFrame) -> pd.DataFrame:
    """Those that meet its row condition."""
    kwargs = expectation.configuration.kwargs
    scope = {key: kwargs[key] for key in ("row_condition", "condition_parser") if kwargs.get(key)}
    if "row_condition" not in scope:
        return frame
    engine = PandasExecutionEngine(batch_data_dict={"rows": _with_nan(frame)})
    return frame.loc[engine.get_domain_records(scope).index]


def record(
    name: str,
    expectations: Sequence[Expectation],
    results: Sequence[ExpectationValidationResult],
    **meta: Any,
) -> tuple[Json, Json]:
    """The suite and its result, as Great Expectations saves them."""
    for expectation, result in zip(expectations, results, strict=True):
        result.expectation_config = expectation.configuration
    statistics = calc_validation_statistics(list(results))._asdict()
    outcome = ExpectationSuiteValidationResult(
        success=statistics.pop("success"),
        results=list(results),
        suite_name=name,
        statistics=statistics,
        meta={"great_expectations_version": gx.__version__, **meta},
    )
    suite = gx.ExpectationSuite(name, [one.copy(update={"id": None}) for one in expectations])
    return suite.to_json_dict(), outcome.to_json_dict()  # type: ignore[no-untyped-call]


def validate_table(name: str, saved: Sequence[Json], table: pa.Table) -> tuple[Json, Json]:
    if not len(table):
        return _validate_empty(name, pickle.dumps(saved), table.schema)
    return _validate_table(name, saved, table)


@lru_cache(maxsize=256)
def _validate_empty(name: str, saved: bytes, schema: pa.Schema) -> tuple[Json, Json]:
    """Half of a job's frames list what is wrong, so the next job has the same empty ones."""
    return _validate_table(name, pickle.loads(saved), schema.empty_table())


def _validate_table(name: str, saved: Sequence[Json], table: pa.Table) -> tuple[Json, Json]:
    expectations = [build(one) for one in saved]
    return record(name, expectations, validate(expectations, to_frame(table)), rows=len(table))


@cache
def _batch_definition() -> BatchDefinition[Any]:
    context = gx.get_context(
        project_config=base.DataContextConfig(
            store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
            analytics_enabled=False,
            progress_bars=base.ProgressBarsConfig(globally=False),
        ),
        mode="ephemeral",
    )
    asset = context.data_sources.add_pandas("regretlab").add_dataframe_asset("gate")
    return asset.add_batch_definition_whole_dataframe("run")
