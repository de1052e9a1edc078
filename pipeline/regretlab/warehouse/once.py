"""Things that are made once, by whichever thread first asks for them."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, TypeVar

Made = TypeVar("Made")


class Once:
    """A thread waits only for the thing that it needs, and shares its maker's failure."""

    def __init__(self, waiting: Callable[[], AbstractContextManager[None]] = nullcontext) -> None:
        self._waiting = waiting
        self._made: dict[Hashable, Future[Any]] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._made

    def __call__(self, key: Hashable, make: Callable[[], Made]) -> Made:
        mine = Future[Made]()
        found: Future[Made] = self._made.setdefault(key, mine)
        if found is mine:
            try:
                mine.set_result(make())
            except BaseException as error:
                mine.set_exception(error)
        with nullcontext() if found.done() else self._waiting():
            return found.result()


def once(make: Callable[[], Made]) -> Callable[[], Made]:
    """As `functools.cache`, under which threads that ask together would each make it."""
    return partial(Once(), None, make)
