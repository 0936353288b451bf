"""Lets the fit on all the data run beside the last fold, on a core that would otherwise be idle."""

import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from typing import Any

from mmreg.app import cautions
from mmreg.errors import InputError
from mmreg.estimator.chains import SAMPLING_STAGES, Progress
from mmreg.estimator.memory import require_memory
from mmreg.estimator.model import Callback, Model

_LEAST_BYTES = 2**23  # of a fold. In a smaller one's sweeps, the threads would mostly wait for the interpreter
_FOLDS_OF_ROOM = 4  # for the fold, the larger fit, and what that takes to read its inputs


class EarlyFit:
    """Outside their sweeps, the two fits take turns: Python's filters of warnings are shared by all threads.

    The early fit reads its data while the fold samples. The fold is scored while the early fit samples.
    """

    def __init__(self) -> None:
        self.sweep_times: list[float] = []
        self._is_worthwhile = False
        self._thread: threading.Thread | None = None
        self._outcome: Future[Model] = Future()
        self._has_read = threading.Event()
        self._may_finish = threading.Event()
        self._is_cancelled = False
        self._is_in_folds = False
        self._held_warnings: list[tuple[Any, ...]] = []

    @property
    def has_begun(self) -> bool:
        return self._thread is not None

    @contextmanager
    def allowed(self) -> Iterator[None]:
        """The fit may begin within the block, and a failure there cancels it. Its warnings wait for `replay`."""
        show = warnings.showwarning

        def sort(message: Warning | str, category: type[Warning], *more: Any, **keywords: Any) -> None:
            if threading.current_thread() is self._thread:
                self._held_warnings.append((message, category, *more))
            elif not (self._is_in_folds and cautions.is_about_model(category)):
                show(message, category, *more, **keywords)

        with warnings.catch_warnings():
            warnings.showwarning = sort
            try:
                yield
            except Exception:
                self._cancel(waits=True)
                raise
            except BaseException:  # a signal doesn't wait for the reading, which can take minutes
                self._cancel(waits=self._has_read.is_set())
                raise

    @contextmanager
    def without_folds_warnings(self) -> Iterator[None]:
        """Only the last fit's warnings are about the model that is saved."""
        self._is_in_folds = True
        try:
            yield
        finally:
            self._is_in_folds = False

    def follow_fold(self, fit: Callable[[Callback], Model], progress: Progress) -> None:
        """The fold's callback. `fit` fits all the data, and takes a callback of its own."""
        if progress.memory:
            self._is_worthwhile = progress.memory >= _LEAST_BYTES and _has_room(_FOLDS_OF_ROOM * progress.memory)
        if progress.stage not in SAMPLING_STAGES:
            return
        if self._is_worthwhile and not self.has_begun:
            self._thread = threading.Thread(target=self._run, args=(fit,), daemon=True)
            self._thread.start()
        if self.has_begun and progress.sweep == progress.n_sweeps:
            self._has_read.wait()

    def result(self) -> Model | None:
        """Once the folds have ended: the fitted model, or None if it is still to be fitted."""
        if not self.has_begun:
            return None
        self._may_finish.set()
        if isinstance(self._outcome.exception(), InputError) and not self.sweep_times:
            return None  # it may have lacked only the memory that the fold held
        return self._outcome.result()

    def replay(self) -> None:
        for held in self._held_warnings:
            warnings.showwarning(*held)

    def _cancel(self, waits: bool) -> None:
        self._is_cancelled = True
        self._may_finish.set()
        if self._thread and waits:
            self._thread.join()

    def _run(self, fit: Callable[[Callback], Model]) -> None:
        try:
            self._outcome.set_result(fit(self._keep_step))
        except BaseException as error:
            self._outcome.set_exception(error)
        self._has_read.set()

    def _keep_step(self, progress: Progress) -> None:
        if progress.stage in SAMPLING_STAGES:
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
