"""Threads that make, ahead of a job, what it will ask for."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from duckdb import DuckDBPyConnection

from regretlab.stopping import heed, stop_if_told
from regretlab.warehouse.database import warehouse_cursor

Work = Callable[[], object]
BEGUN_A_THREAD = 2  # those that wait for one step all wake at once, and each takes its memory


class _Helper(threading.Thread):
    cursor: DuckDBPyConnection


class Helpers:
    """Each piece of work gets a thread and a cursor. It starts when few enough threads are busy."""

    def __init__(self, connection: DuckDBPyConnection) -> None:
        self._connection, self._job = connection, threading.current_thread()
        self._started: list[_Helper] = []
        self._busy, self._begun, self._ended = 1, 0, threading.Event()
        self._lock = threading.Lock()  # held directly, since Ctrl-C can leave a Condition locked
        self._change = threading.Condition(self._lock)

    @contextmanager
    def working(self, work: Iterator[Work], threads: int) -> Iterator[None]:
        """The job's own is one of the `threads`. At the end, what is left is stopped."""
        with self._connection.cursor() as origin:  # the job's connection is often taken
            try:
                threading.Thread(target=self._start, args=[work, threads, origin]).start()
                yield
            finally:
                self._stop()

    def cursor(self) -> DuckDBPyConnection | None:
        """This thread's own, if it is a helper."""
        stop_if_told()
        thread = threading.current_thread()
        return thread.cursor if isinstance(thread, _Helper) else None

    @contextmanager
    def idle(self) -> Iterator[None]:
        """While a thread waits for another, more work may start.

        It then goes on however many are busy, since they could be waiting for a lock that it holds.
        """
        thread = threading.current_thread()
        counts = thread is self._job or isinstance(thread, _Helper)
        self._count(-counts)
        try:
            yield
        finally:
            self._count(counts)

    def _count(self, more: int, finished: int = 0) -> None:
        with self._lock:
            self._busy, self._begun = self._busy + more, self._begun - finished
            self._change.notify()

    def _start(self, work: Iterator[Work], threads: int, origin: DuckDBPyConnection) -> None:
        """Each piece is drawn only when it can start, since the job may have begun it by then."""

        def has_room() -> bool:
            return self._busy < threads and self._begun < BEGUN_A_THREAD * threads

        while True:
            with self._lock:
                self._change.wait_for(lambda: self._ended.is_set() or has_room())
                if self._ended.is_set() or not (piece := next(work, None)):
                    return
                self._busy, self._begun = self._busy + 1, self._begun + 1
                helper = _Helper(target=self._help, args=[piece])
                helper.cursor = warehouse_cursor(origin)
                self._started.append(helper)
                helper.start()

    def _help(self, piece: Work) -> None:
        heed(self._ended)
        with suppress(BaseException):  # the job meets the failure if it asks for the same thing
            piece()
        self._count(-1, finished=1)

    def _stop(self) -> None:
        with self._lock:
            self._ended.set()
            self._change.notify()
        while running := [helper for helper in self._started if helper.is_alive()]:
            for helper in running:
                helper.cursor.interrupt()  # again and again, since a query may be just starting
            running[0].join(0.05)
        for helper in self._started:
            helper.cursor.close()
