"""Threads that make, ahead of a job, what it will ask for."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from duckdb import DuckDBPyConnection

from regretlab.warehouse.database import quiet_cursor

Work = Callable[[], object]


class _Stopped(BaseException):
    """The job has no more use for what a helper is making."""


class Helpers:
    """Each piece of work gets a thread and a cursor. It starts when few enough threads are busy."""

    def __init__(self, connection: DuckDBPyConnection) -> None:
        self._connection, self._job = connection, threading.current_thread()
        self._cursors: dict[threading.Thread, DuckDBPyConnection] = {}
        self._busy, self._stopping, self._change = 1, False, threading.Condition()

    @contextmanager
    def working(self, work: Sequence[Work], threads: int) -> Iterator[None]:
        """The job's own is one of the `threads`. At the end, what is left is stopped."""
        with self._connection.cursor() as origin:  # the job's connection is often taken
            starter = threading.Thread(target=self._start, args=[work, threads, origin])
            try:
                starter.start()
                yield
            finally:
                with self._change:
                    self._stopping = True
                    self._change.notify()
                for thread, cursor in self._cursors.items():
                    while thread.is_alive():
                        cursor.interrupt()  # again and again, since a query may be just starting
                        thread.join(0.05)
                    cursor.close()

    def cursor(self) -> DuckDBPyConnection | None:
        """This thread's own, if it is a helper."""
        cursor = self._cursors.get(threading.current_thread())
        if cursor and self._stopping:
            raise _Stopped
        return cursor

    @contextmanager
    def idle(self) -> Iterator[None]:
        """While one waits for another, more work may start. To go on, it needs no leave."""
        thread = threading.current_thread()
        counts = thread is self._job or thread in self._cursors
        self._count(-counts)
        try:
            yield
        finally:
            self._count(counts)

    def _count(self, more: int) -> None:
        with self._change:
            self._busy += more
            self._change.notify()

    def _start(self, work: Sequence[Work], threads: int, origin: DuckDBPyConnection) -> None:
        for piece in work:
            with self._change:
                self._change.wait_for(lambda: self._stopping or self._busy < threads)
                if self._stopping:
                    return
                self._busy += 1
                thread = threading.Thread(target=self._help, args=[piece])
                self._cursors[thread] = quiet_cursor(origin)
                thread.start()

    def _help(self, piece: Work) -> None:
        with suppress(BaseException):  # the job meets the failure if it asks for the same thing
            piece()
        self._count(-1)
