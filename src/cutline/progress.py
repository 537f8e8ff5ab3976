"""Long work says which stage it is at, and how far. The command line draws that; a library call stays silent."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec, TypeVar

T = TypeVar("T")
P = ParamSpec("P")


class Stage:
    """A piece of work that is under way. One that can be counted has a `total`, which may be an estimate."""

    def __init__(self, description: str, total: float | None = None) -> None:
        self.description, self.total, self.done = description, total, 0
        self.started = time.monotonic()


under_way: ContextVar[list[Stage] | None] = ContextVar("under_way", default=None)
"""The stages that have begun and not ended, oldest first; None where nobody watches."""


@contextmanager
def _during(stage: Stage, stages: list[Stage]) -> Iterator[Stage]:
    stages.append(stage)
    try:
        yield stage
    finally:
        stages.remove(stage)


def stage(description: str) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Marks a function as a stage of the work."""

    def marked(function: Callable[P, T]) -> Callable[P, T]:
        @wraps(function)
        def call(*arguments: P.args, **keywords: P.kwargs) -> T:
            if (stages := under_way.get()) is None:
                return function(*arguments, **keywords)
            with _during(Stage(description), stages):
                return function(*arguments, **keywords)

        return call

    return marked


def tracked(
    items: Iterable[T], description: str, total: int | Callable[[], int], size: Callable[[T], int] = lambda _: 1
) -> Iterable[T]:
    """The items, as a stage that is done once their sizes reach `total`. A function for that runs only if watched."""
    if (stages := under_way.get()) is None:
        return items

    def counted() -> Iterator[T]:
        with _during(Stage(description, total() if callable(total) else total), stages) as own:
            for item in items:
                yield item
                own.done += size(item)

    return counted()
