"""Lets a job stop its other threads. Ctrl-C reaches only its own, so long loops have to ask."""

import threading


class Stopped(BaseException):
    """The job has no more use for what this thread is making."""


class Stoppable(threading.Thread):
    is_told_to_stop = False


def stop_if_told() -> None:
    thread = threading.current_thread()
    if isinstance(thread, Stoppable) and thread.is_told_to_stop:
        raise Stopped
