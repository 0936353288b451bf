"""Lets the fit on all the data run beside the last fold, on a core that would otherwise be idle."""

import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Self

from mmreg.errors import InputError, MmregWarning
from mmreg.estimator.chains import Progress
from mmreg.estimator.memory import require_memory
from mmreg.estimator.model import Callback, Model

_LEAST_BYTES = 2**23  # of a fold. In a smaller one's sweeps, the threads would mostly wait for the interpreter
_FOLDS_OF_ROOM = 4  # for the fold, the larger fit, and what that takes to read its inputs
_SAMPLING = ("burn-in", "averaging")


class EarlyFit:
    """Outside their sweeps, the two fits take turns: Python's filters of warnings are shared by all threads.

    The early fit reads its data while the fold samples. The fold is scored while the early fit samples.
    """

    def __init__(self) -> None:
        self.sweep_times: list[float] = []
        self._is_worthwhile = False
        self._pool = ThreadPoolExecutor(1)
        self._outcome: Future[Model] | None = None
        self._thread: threading.Thread | None = None
        self._has_read = threading.Event()
        self._may_finish = threading.Event()
        self._is_cancelled = False
        self._held_warnings: list[tuple[Any, ...]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self._is_cancelled = True
        self._may_finish.set()
        self._pool.shutdown()

    @property
    def has_begun(self) -> bool:
        return self._outcome is not None

    def follow_fold(self, fit: Callable[[Callback], Model], progress: Progress) -> None:
        """The fold's callback. `fit` fits all the data, and calls what it is given before each of its own callbacks."""
        if progress.memory:
            self._is_worthwhile = progress.memory >= _LEAST_BYTES and _has_room(_FOLDS_OF_ROOM * progress.memory)
        if progress.stage not in _SAMPLING:
            return
        if self._is_worthwhile and not self.has_begun:
            self._outcome = self._pool.submit(self._run, fit)
        if self.has_begun and progress.sweep == progress.n_sweeps:
            self._has_read.wait()

    @contextmanager
    def without_folds_warnings(self) -> Iterator[None]:
        """Only the last fit's warnings are about the model that is saved. They wait for `result`."""
        show = warnings.showwarning

        def sort(message: Warning | str, category: type[Warning], *more: Any) -> None:
            if threading.current_thread() is self._thread:
                self._held_warnings.append((message, category, *more))
            elif not issubclass(category, MmregWarning):
                show(message, category, *more)

        with warnings.catch_warnings():
            warnings.showwarning = sort
            yield

    def result(self) -> Model:
        """Call this once the folds have ended."""
        assert self._outcome is not None
        for held in self._held_warnings:
            warnings.showwarning(*held)
        self._may_finish.set()
        return self._outcome.result()

    def _run(self, fit: Callable[[Callback], Model]) -> Model:
        self._thread = threading.current_thread()
        try:
            return fit(self._keep_step)
        finally:
            self._has_read.set()

    def _keep_step(self, progress: Progress) -> None:
        if progress.stage in _SAMPLING:
            self.sweep_times[progress.sweep - 1 :] = [time.time()]
            self._has_read.set()
            if progress.sweep == progress.n_sweeps:
                self._may_finish.wait()
        if self._is_cancelled:
            raise CancelledError


def _has_room(n_bytes: int) -> bool:
    try:
        require_memory(n_bytes)
    except InputError:
        return False
    return True
