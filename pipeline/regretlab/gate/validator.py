"""Starts the process that runs the suite, and keeps it for later jobs of this program."""

import atexit
import json
import os
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

_lock = threading.RLock()
_workers: dict[int, subprocess.Popen[str]] = {}  # by owner, since a fork must not share pipes


def start() -> subprocess.Popen[str]:
    """Call early, so that the process is ready when it is needed."""
    with _lock:
        worker = _workers.get(os.getpid())
        if worker is None or worker.poll() is not None:
            stop()
            # The first entry is the caller's own folder, whose scripts could shadow a library.
            libraries = filter(None, sys.path[1:])
            # Unlike multiprocessing, this does not import the caller's script again.
            worker = _workers[os.getpid()] = subprocess.Popen(
                [sys.executable, "-P", str(Path(__file__).with_name("suite.py"))],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(libraries)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
        return worker


def validate(limits: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The limits, each with the suite's `success`."""
    with _lock:
        worker = start()
        assert worker.stdin
        assert worker.stdout
        try:
            print(json.dumps(limits, allow_nan=False), file=worker.stdin, flush=True)
            if reply := worker.stdout.readline():
                return list(json.loads(reply))
            raise RuntimeError("The Great Expectations process stopped without a verdict.")
        except BaseException:
            stop()  # a late reply must not be taken for the next job's
            raise


@atexit.register
def stop() -> None:
    if worker := _workers.pop(os.getpid(), None):
        worker.kill()
        worker.communicate()
