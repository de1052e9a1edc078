"""The `regretlab` process. What is tuned here would be rude to change in a caller's own."""

import atexit
import ctypes
import gc
import os
import sys
from contextlib import suppress

from regretlab.gate import validator

JOBS = {"run", "check", "demo", "evaluate"}
TRIM_THRESHOLD, TOP_PAD, MMAP_MAX, ARENA_MAX = -1, -2, -4, -8  # as in malloc.h


def run() -> None:
    # Libraries make many objects and little garbage, so searching them for it is a waste.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # Otherwise the threads of NumPy and SciPy spin for a while whenever they run out of work.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    if JOBS.intersection(sys.argv[1:2]) and not {"-h", "--help"}.intersection(sys.argv):
        validator.start()  # first, since it takes longest to load
        _keep_freed_memory()
        _keep_pandas_out()
    from regretlab.cli import main

    main(prog_name="regretlab")


def _keep_freed_memory() -> None:
    """By default each large array is handed back, and the kernel clears its pages for the next."""
    import pyarrow as pa

    with suppress(NotImplementedError):  # some builds lack it
        pa.set_memory_pool(pa.jemalloc_memory_pool())
    if sys.platform == "linux" and (tune := getattr(ctypes.CDLL(None), "mallopt", None)):
        tune(MMAP_MAX, 0)
        tune(TRIM_THRESHOLD, 128 << 20)
        tune(TOP_PAD, 64 << 20)
        # Threads reuse each other's memory only within an arena. With fewer, they wait for locks.
        tune(ARENA_MAX, 2 * len(os.sched_getaffinity(0)))


def _keep_pandas_out() -> None:
    """PyArrow imports pandas to see whether its first list is a Series, and looks only once.

    Without pandas, it cannot give Python a time that has nanoseconds, so jobs never ask for one.
    """
    import pyarrow as pa

    finders, sys.meta_path = sys.meta_path, []
    try:
        pa.array([])
    finally:
        sys.meta_path = finders


if __name__ == "__main__":
    run()
