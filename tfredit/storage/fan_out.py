"""Doing one small thing to many files."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Sequence
from typing import TypeVar

from tfredit.threads import ThreadPool, in_order

T = TypeVar("T")
R = TypeVar("R")

CONNECTIONS = 32


def map_requests(function: Callable[[T], R], items: Sequence[T], remote: bool) -> list[R]:
    """`map`, many at a time if the calls wait for a network. None is still running when this returns or raises."""
    if not remote or len(items) < 2:
        return list(map(function, items))
    return list(stream_requests(function, items))


def stream_requests(function: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
    """The results in order, with the calls for the next items under way."""
    with ThreadPool(CONNECTIONS) as pool:
        yield from in_order(lambda item: pool.submit(function, item), items, 2 * CONNECTIONS)
