"""Starts the process that runs Great Expectations, and keeps it for later jobs of this program.

Importing the library takes seconds, which this way pass while the log is being scanned.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# Unlike multiprocessing, this does not import the caller's script again.
PROGRAM = (
    "import sys; sys.path[:] = sys.argv[2:];"
    " from regretlab.gate.helper import serve; serve(int(sys.argv[1]))"
)

_lock = threading.RLock()
_helpers: dict[int, subprocess.Popen[bytes]] = {}  # by owner, since a fork must not share pipes


def start() -> subprocess.Popen[bytes]:
    """Call early, so that the process is ready when it is needed."""
    with _lock:
        helper = _helpers.get(os.getpid())
        if helper is None or helper.poll() is not None:
            stop()
            helper = _helpers[os.getpid()] = subprocess.Popen(
                [sys.executable, "-P", "-c", PROGRAM, str(os.getpid()), *_import_path()],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # idle ones spin, and it needs none
                process_group=0,  # Ctrl-C is for the job to answer
            )
        return helper


def ask(task: str, *arguments: object, stream: Iterable[object] = ()) -> Any:
    """Run one of the helper's tasks. A task that reads a stream gets its items one at a time."""
    with _lock:
        helper = start()
        assert helper.stdin
        assert helper.stdout
        try:
            for message in chain([(task, arguments)], stream, [None]):
                pickle.dump(message, helper.stdin, pickle.HIGHEST_PROTOCOL)
                helper.stdin.flush()
            return pickle.load(helper.stdout)
        except BaseException as error:
            stop()  # a late reply must not be taken for the next job's
            if isinstance(error, BrokenPipeError | EOFError):
                raise RuntimeError("The Great Expectations process gave no verdict.") from error
            raise


@atexit.register
def stop() -> None:
    if helper := _helpers.pop(os.getpid(), None):
        with suppress(BrokenPipeError), helper:
            helper.kill()


def _import_path() -> list[str]:
    """The caller's, with its own folders last, since a script there could shadow a library."""
    script = getattr(sys.modules.get("__main__"), "__file__", None)
    own = {Path.cwd(), Path(script or "script").resolve().parent}
    own.discard(Path(__file__).resolve().parents[2])
    entries = [entry for entry in sys.path if isinstance(entry, str)]  # Python ignores the rest
    return sorted(entries, key=lambda entry: Path(entry).resolve() in own)
