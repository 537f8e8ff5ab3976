"""Long work reports how far it is. The command line listens and draws a bar; a library call stays silent."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
Watcher = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def tracked(items: Iterable[T], description: str, total: int | None) -> Iterable[T]:
    watch = watcher.get()
    return items if watch is None else watch(items, description, total)
