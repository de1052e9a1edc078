"""Other threads make a job's steps ahead of it, and the job cannot tell."""

import threading
import time
from collections import Counter

import duckdb
import pytest

from regretlab.errors import InputError
from regretlab.messages.progress import silent
from regretlab.stats.arrays import chunks
from regretlab.warehouse import declarations, helpers
from regretlab.warehouse.database import WAREHOUSE
from regretlab.warehouse.graph import Graph

PATIENCE = 30


@pytest.fixture
def graph_of(monkeypatch):
    with duckdb.connect() as connection:
        connection.execute(f"ATTACH ':memory:' AS {WAREHOUSE}")

        def graph_of(*steps):
            for one in steps:
                declared = declarations.Step(one.__name__, one, (), {}, None)
                monkeypatch.setitem(declarations.STEPS, one.__name__, declared)
            return Graph(connection, silent, {})

        yield graph_of


def test_a_step_that_many_want_runs_once_and_those_that_wait_hold_up_no_other(graph_of):
    calls, last_is_done = Counter(), threading.Event()

    def slow():
        calls["slow"] += 1
        return last_is_done.wait(PATIENCE)

    def first(slow):
        return slow

    def second(slow):
        return slow

    def last():
        last_is_done.set()

    graph = graph_of(slow, first, second, last)
    with graph.ahead(["first", "second", "last"], [], threads=2):
        assert (graph.value("first"), graph.value("second")) == (True, True)
    assert calls == {"slow": 1}


def test_only_a_few_helpers_wait_for_one_step(graph_of):
    def slow():
        time.sleep(0.3)
        return sum(isinstance(one, helpers._Helper) for one in threading.enumerate())

    def waiter(number):
        def waiting(slow):
            all_done.release()

        waiting.__name__ = f"waiting_{number}"
        return waiting

    all_done, waiters = threading.Semaphore(0), [waiter(number) for number in range(10)]
    graph = graph_of(slow, *waiters)
    with graph.ahead([one.__name__ for one in waiters], [], threads=3):
        assert graph.value("slow") <= 6
        assert all(all_done.acquire(timeout=PATIENCE) for _ in waiters)


def test_a_failure_is_raised_only_when_the_job_asks_for_the_step(graph_of):
    tried = threading.Event()

    def refusing():
        tried.set()
        raise InputError("No such control.")

    graph = graph_of(refusing)
    with graph.ahead(["refusing"], [], threads=2):
        assert tried.wait(PATIENCE)
    with pytest.raises(InputError, match="No such control"):
        graph.value("refusing")


def test_a_job_that_ends_stops_a_query_and_starts_nothing_more(graph_of):
    started, ran = threading.Event(), []

    def endless(db):
        connection = db.connection
        started.set()
        connection.execute("SELECT sum(hash(range)) FROM range(1_000_000_000_000)")

    def later():
        ran.append("later")

    graph, began = graph_of(endless, later), time.monotonic()
    with graph.ahead(["endless", "later"], [], threads=2):
        assert started.wait(PATIENCE)
        assert graph.reader().connection.sql("SELECT 1").fetchall() == [(1,)]
    assert time.monotonic() - began < PATIENCE
    assert not ran


def test_with_one_thread_nothing_is_made_ahead(graph_of):
    def whose():
        return threading.current_thread()

    graph = graph_of(whose)
    with graph.ahead(["whose"], [], threads=1):
        time.sleep(0.05)
        assert graph.value("whose") is threading.current_thread()


def test_ctrl_c_does_not_wait_for_a_long_computation(graph_of):
    started, began = threading.Event(), time.monotonic()

    def long():
        started.set()
        while time.monotonic() - began < PATIENCE:
            chunks(1)

    def job():
        with graph_of(long).ahead(["long"], [], threads=2):
            started.wait(PATIENCE)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        job()
    assert time.monotonic() - began < PATIENCE
