"""Lets a job stop its other threads. Ctrl-C reaches only its own, so long loops have to ask."""

import threading

_this_thread = threading.local()


class Stopped(BaseException):
    """The job has no more use for what this thread is making."""


def heed(stop: threading.Event) -> None:
    _this_thread.stop = stop


def stop_if_told() -> None:
    if (stop := getattr(_this_thread, "stop", None)) and stop.is_set():
        raise Stopped
