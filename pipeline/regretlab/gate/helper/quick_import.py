"""Imports Great Expectations in about half the usual time. Every job waits for that import."""

import copy
import gc
import importlib
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

UNUSED_BACK_ENDS = ("pyspark", "sqlalchemy", "boto3", "botocore")
# Each serves one expectation in sixty, or the library's own pages.
SELDOM_USED = ("scipy.stats", "altair", "jsonschema", "mistune")


@contextmanager
def quick_import() -> Iterator[None]:
    """Afterwards every import works as it did before."""
    gc.disable()  # the import makes many objects and little garbage
    from pydantic.v1.fields import ModelField
    from tqdm import tqdm

    # The library's hidden progress bar would make a semaphore, which outlives a killed process.
    tqdm.set_lock(threading.RLock())
    # It loads any back end that it finds, and None is not found.
    stand_ins = dict.fromkeys(UNUSED_BACK_ENDS) | {name: _OnFirstUse(name) for name in SELDOM_USED}
    stand_ins = {name: one for name, one in stand_ins.items() if name not in sys.modules}
    sys.modules.update(stand_ins)  # type: ignore[arg-type]
    ModelField.__deepcopy__ = _inherited_field  # type: ignore[attr-defined]
    yield
    del ModelField.__deepcopy__  # type: ignore[attr-defined]
    for name, stand_in in stand_ins.items():
        _withdraw(name, stand_in)
    gc.freeze()
    gc.enable()


class _OnFirstUse(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # asked of every module by tools such as `inspect`
            raise AttributeError(name)
        _withdraw(self.__name__, self)
        return getattr(importlib.import_module(self.__name__), name)


def _withdraw(name: str, stand_in: ModuleType | None) -> None:
    if name in sys.modules and sys.modules[name] is stand_in:
        del sys.modules[name]


def _inherited_field(field: Any, _memo: object) -> Any:
    """Pydantic copies each field deeply for each subclass, which can change only these parts."""
    twin = copy.copy(field)
    twin.field_info = copy.copy(field.field_info)
    twin.field_info.extra = dict(field.field_info.extra)
    twin.class_validators = dict(field.class_validators)
    return twin
