"""Threads that share out a list of jobs. A round of the grid takes milliseconds, so handing out work must be cheap."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, Self

Map = Callable[[Callable[..., Any], Iterable[Any]], Iterable[Any]]
"""The built-in `map`, or one that shares its jobs among threads."""


class Team:
    """Outside a `with` block, or with one thread, `map` runs its jobs in turn."""

    def __init__(self, n_threads: int) -> None:
        self._n_helpers = n_threads - 1
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        self._pool = ThreadPoolExecutor(self._n_helpers) if self._n_helpers else None
        return self

    def __exit__(self, *failure: object) -> None:
        if self._pool:
            self._pool.shutdown()
        self._pool = None

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        """Each other thread is woken once, and takes jobs until none is left. The calling thread takes jobs too."""
        results = list(items)
        waiting = iter(list(enumerate(results)))

        def work() -> None:
            for position, item in waiting:
                results[position] = function(item)

        helpers = []
        if self._pool:
            n_helpers = min(self._n_helpers, len(results) - 1)
            helpers = [self._pool.submit(work) for _ in range(n_helpers)]
        try:
            work()
        finally:
            list(waiting)  # empties the queue, so that after a failure no other job starts
            started = [helper for helper in helpers if not helper.cancel()]
            wait(started)
        for helper in started:
            helper.result()  # raises what the helper's job raised
        return results
