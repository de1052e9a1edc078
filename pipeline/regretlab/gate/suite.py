"""The Great Expectations suite, served over standard input and output by a process of its own.

Importing the library takes seconds, which this way pass while the log is being scanned.
"""

import gc
import importlib
import json
import os
import signal
import sys
import threading
from types import ModuleType
from typing import Any

UNUSED_BACK_ENDS = ("pyspark", "sqlalchemy", "boto3", "botocore")
SLOW_AND_SELDOM_USED = ("scipy.stats", "altair")  # by other expectations than ours


def validate(limits: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Hold each measure against its limit, as one expectation on a one-row frame."""
    import great_expectations as gx
    import pandas as pd
    from great_expectations.data_context.types import base
    from great_expectations.expectations.core.expect_column_max_to_be_between import (
        ExpectColumnMaxToBeBetween,
    )

    context = gx.get_context(
        project_config=base.DataContextConfig(
            store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
            analytics_enabled=False,
            progress_bars=base.ProgressBarsConfig(globally=False),
        ),
        mode="ephemeral",
    )
    asset = context.data_sources.add_pandas("gate").add_dataframe_asset("measures")
    frame = pd.DataFrame([{limit["measure"]: limit["observed"] for limit in limits}])
    batch = asset.add_batch_definition_whole_dataframe("run").get_batch({"dataframe": frame})
    expectations = [
        ExpectColumnMaxToBeBetween(
            column=limit["measure"], max_value=limit["at_most"], severity=limit["severity"]
        )
        for limit in limits
    ]
    suite = gx.ExpectationSuite(name="regretlab", expectations=expectations)
    results = {}
    for result in batch.validate(suite).results:
        # A crash also reads as a failed expectation, but it is a bug and not a verdict.
        if "observed_value" not in result.result or not result.expectation_config:
            raise RuntimeError(f"An expectation did not run: {result.exception_info}")
        results[result.expectation_config.kwargs["column"]] = bool(result.success)
    return [limit | {"success": results[limit["measure"]]} for limit in limits]


def defer(name: str) -> None:
    """Stand in for a module until something in it is used."""

    def load(attribute: str) -> Any:
        if attribute.startswith("__"):  # the import system's own probing
            raise AttributeError(attribute)
        if sys.modules[name] is stand_in:
            del sys.modules[name]
        return getattr(importlib.import_module(name), attribute)

    stand_in = sys.modules[name] = ModuleType(name)
    stand_in.__dict__["__getattr__"] = load


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the job answers Ctrl-C, and then closes the pipe
    replies, sys.stdout = sys.stdout, sys.stderr
    # The gate uses none of these back ends, but the library loads any that it finds.
    sys.modules.update(dict.fromkeys(UNUSED_BACK_ENDS))  # type: ignore[arg-type]
    for name in SLOW_AND_SELDOM_USED:
        defer(name)
    gc.disable()  # the import makes many objects and little garbage
    import great_expectations  # noqa: F401
    from tqdm import tqdm

    # The library's hidden progress bar would make a semaphore, which outlives a killed process.
    tqdm.set_lock(threading.RLock())
    gc.freeze()
    gc.enable()
    for line in sys.stdin:
        print(json.dumps(validate(json.loads(line))), file=replies, flush=True)
    os._exit(0)  # nothing here is worth a slow shutdown


if __name__ == "__main__":
    serve()
