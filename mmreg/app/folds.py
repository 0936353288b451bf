"""Fits a study's held-out folds, several at once if the model has threads, and then all of its data."""

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from sklearn.base import clone
from threadpoolctl import threadpool_limits

from mmreg.app.checkpoints import Keeper
from mmreg.app.documents import DocumentStudy
from mmreg.app.graphs import GraphStudy
from mmreg.app.options import Evaluation
from mmreg.app.result import Fold
from mmreg.app.sharded import ShardedStudy
from mmreg.app.terminal import ProgressBars
from mmreg.errors import InputError, MmregWarning, PluginError
from mmreg.models.data import fits_at_once
from mmreg.models.results import Progress
from mmreg.models.run import partition_count, thread_count

Study = DocumentStudy | GraphStudy | ShardedStudy


@dataclass
class Fitter:
    study: Study
    keeper: Keeper
    bars: ProgressBars
    cluster: str | None
    _stopping: threading.Event = field(default_factory=threading.Event)

    def fit_everything(self, model: Any) -> None:
        self._fit(model, None, len(self.keeper.checkpoint.folds), "All the data")

    def score_folds(self, model: Any, evaluation: Evaluation) -> None:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", MmregWarning)  # the last fit says what holds for the saved model
                self._score(model, self.study.splits(evaluation) if evaluation.folds else [])
        except InputError as error:
            # Data too small to split can still be fitted. Any other mistake will stop the last fit as well.
            if evaluation.folds > 1 or isinstance(error, PluginError):
                raise
            self.keeper.after_fold(Fold({}))
            self.bars.drop_unfinished()
            warnings.warn(
                f"There are no held-out scores, as a fifth can't be held out: {error}", MmregWarning, stacklevel=2
            )

    def _score(self, model: Any, splits: list[Any]) -> None:
        n_threads = thread_count(model)
        to_do = range(len(self.keeper.checkpoint.folds), len(splits))
        at_once = 1 if self.cluster else min(n_threads, len(splits))
        if at_once > 1:
            # Each fold keeps the last fit's partitions, so it scores the same sampler.
            model = clone(model).set_params(n_jobs=n_threads // at_once, partitions=partition_count(model))

        def score(number: int) -> Fold:
            title = "Held-out check" if len(splits) == 1 else f"Fold {number + 1} of {len(splits)}"
            fits_at_once.set(min(at_once, len(to_do)) if number == to_do[0] else 1)  # the first asks for room for all
            self._fit(trained := clone(model), splits[number], number, title)
            return self.study.score(trained, splits[number])

        with self._mapping(at_once) as run:
            for fold in run(score, to_do):
                self.keeper.after_fold(fold)

    def _fit(self, model: Any, split: Any, number: int, title: str) -> None:
        """Only the first unfinished fit is in the checkpoint. Those beside it start afresh after a stop."""
        checkpoint, show = self.keeper.checkpoint, self.bars.start_fit(title)

        def callback(progress: Progress) -> None:
            if self._stopping.is_set():
                raise CancelledError
            show(progress)
            if number == len(checkpoint.folds):
                self.keeper.after_sweep(progress)

        snapshot = checkpoint.snapshot if number == len(checkpoint.folds) else None
        self.study.fit(model, split, callback=callback, resume=snapshot or None, cluster=self.cluster)

    @contextmanager
    def _mapping(self, n_threads: int) -> Iterator[Callable[[Callable[[int], Fold], range], Iterable[Fold]]]:
        if n_threads <= 1:
            yield map
            return
        # BLAS has one setting for the process, which one fit would otherwise restore in the middle of another.
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(n_threads) as pool:
            try:
                yield pool.map
            except BaseException:
                self._stopping.set()
                pool.shutdown(cancel_futures=True)
                raise
