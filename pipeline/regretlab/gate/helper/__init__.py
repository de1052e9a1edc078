"""The process that runs Great Expectations. `gate.validator` starts it and sends it tasks."""

import logging
import os
import pickle
import signal
import sys
import warnings
from typing import Any, NoReturn

from regretlab.gate.helper.quick_import import quick_import

WATCH_SECONDS = 0.2


def serve(job: int) -> NoReturn:
    if sys.platform != "win32":
        _end_with(job)
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must stay out of the replies
    logging.disable()  # errors come back in the results
    warnings.simplefilter("ignore")
    with quick_import():
        from regretlab.gate.helper import library, streams

    def receive() -> Any:
        try:
            return pickle.load(requests)
        except (EOFError, pickle.UnpicklingError):
            os._exit(0)  # the job is gone, and nothing here is worth a slow shutdown

    while True:
        task, arguments = receive()
        stream = iter(receive, None)
        reply: object
        match task:
            case "validate_frames":
                reply = [library.validate_table(*one) for one in stream]
            case "find_problems":
                reply = [library.find_problem(one) for one in stream]
            case "validate_stream":
                reply = streams.validate_stream(*arguments, batches=stream)
        pickle.dump(reply, replies)
        replies.flush()


def _end_with(job: int) -> None:
    """A killed job cannot stop us. A timer, unlike a thread, also interrupts a regex."""

    def look(*_: object) -> None:
        if os.getppid() != job:
            os._exit(0)

    signal.signal(signal.SIGALRM, look)
    signal.setitimer(signal.ITIMER_REAL, WATCH_SECONDS, WATCH_SECONDS)
