"""Threads that share out a list of jobs. A round of the grid takes milliseconds, so handing out work must be cheap."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, Self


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
        """Each helper is woken once, and takes jobs until none is left. The caller works too, and doesn't sleep."""
        results = list(items)
        waiting = iter(list(enumerate(results)))

        def work() -> None:
            for position, item in waiting:
                results[position] = function(item)

        pool = self._pool
        helpers = [pool.submit(work) for _ in range(min(self._n_helpers, len(results) - 1))] if pool else []
        try:
            work()
        finally:
            list(waiting)  # after a failure, no other job starts
            wait(helpers := [each for each in helpers if not each.cancel()])
        for helper in helpers:
            helper.result()
        return results
