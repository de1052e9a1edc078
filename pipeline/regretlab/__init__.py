"""Regret from contextual bandit logs, gated on data quality.

The names in `__all__` are the public Python API. Every module under this one is private.
"""

from regretlab.api import Run, check, compare, evaluate, open_run, run
from regretlab.checks import Check
from regretlab.errors import GateBlockedError, InputError, RegretlabError

__all__ = [
    "Check",
    "GateBlockedError",
    "InputError",
    "RegretlabError",
    "Run",
    "check",
    "compare",
    "evaluate",
    "open_run",
    "run",
]
