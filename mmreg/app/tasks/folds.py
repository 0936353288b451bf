"""Runs the fits of a run: the held-out folds, several at once if the model has threads, and then all the data."""

import threading
import warnings
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from mmreg.app.config import Evaluation
from mmreg.app.datasets import Dataset
from mmreg.app.result import Fold
from mmreg.app.tasks.checkpoints import CheckpointWriter
from mmreg.app.terminal import ProgressBars
from mmreg.errors import InputError, MmregWarning, PluginError
from mmreg.estimator.chains import Progress
from mmreg.estimator.memory import require_memory
from mmreg.estimator.model import Model
from mmreg.topics.model import needs_target


@dataclass
class Fitter:
    dataset: Dataset
    writer: CheckpointWriter
    bars: ProgressBars
    _stopping: threading.Event = field(default_factory=threading.Event)

    def run(self, model: Model, evaluation: Evaluation) -> None:
        """Add the scores of the remaining folds to the checkpoint, then fit `model` itself on all the data."""
        checkpoint = self.writer.checkpoint
        last_snapshot = self._drop_outdated(model, evaluation)
        try:
            splits = self.dataset.splits(evaluation) if evaluation.folds else []
            # Only the last fit's warnings are about the model that is saved.
            with warnings.catch_warnings(action="ignore", category=MmregWarning):
                self._score_folds(model, splits)
        except InputError as error:
            # Data too small to split can still be fitted. Any other mistake will stop the last fit as well.
            if evaluation.folds > 1 or isinstance(error, PluginError):
                raise
            if not checkpoint.folds:  # or else the checkpoint is of the last fit, which must keep its snapshot
                self.writer.after_fold(Fold({}))
            self.bars.drop_unfinished()
            message = f"There are no held-out scores, as a fifth can't be held out: {error}"
            warnings.warn(message, MmregWarning, stacklevel=2)
        checkpoint.snapshot = last_snapshot or checkpoint.snapshot
        self._fit(model, None, len(checkpoint.folds), "All the data")

    def _drop_outdated(self, model: Model, evaluation: Evaluation) -> dict[str, np.ndarray]:
        """Forget what an earlier release did with lopsided splits. Gives the last fit's snapshot, if it holds."""
        checkpoint = self.writer.checkpoint
        kept = {}
        if not checkpoint.has_even_folds and self.dataset.is_lopsided(evaluation):
            # A model that predicts has tried its settings on a split of its own.
            if len(checkpoint.folds) >= evaluation.folds and not needs_target(model):
                kept = checkpoint.snapshot
            if evaluation.folds or not kept:
                message = (
                    "This checkpoint is from a release that held out blank or repeated texts unevenly, which spoilt "
                    "the scores. The fits that depended on that are run again."
                )
                warnings.warn(message, MmregWarning, stacklevel=2)
            checkpoint.folds = []
            checkpoint.snapshot = {}
        checkpoint.has_even_folds = True
        return kept

    def _score_folds(self, model: Model, splits: list[Any]) -> None:
        n_threads = model.thread_count()
        to_do = range(len(self.writer.checkpoint.folds), len(splits))
        at_once = 1 if self.writer.checkpoint.cluster else min(n_threads, len(splits))
        if at_once > 1:
            # Each fold keeps the last fit's partitions, so it scores the same sampler.
            model = clone(model).set_params(n_jobs=n_threads // at_once, partitions=model.partition_count())

        def score(number: int) -> Fold:
            title = "Held-out check" if len(splits) == 1 else f"Fold {number + 1} of {len(splits)}"
            n_starting = min(at_once, len(to_do)) if number == to_do[0] else 1  # the first checks the memory for all
            self._fit(trained := clone(model), splits[number], number, title, n_starting)
            return self.dataset.score(trained, splits[number])

        # BLAS has one setting for the process, which one fit would otherwise restore in the middle of another.
        with threadpool_limits(1 if at_once > 1 else None, "blas"), ThreadPoolExecutor(max(at_once, 1)) as pool:
            try:
                for fold in (pool.map if at_once > 1 else map)(score, to_do):
                    self.writer.after_fold(fold)
            except BaseException:
                self._stopping.set()
                pool.shutdown(cancel_futures=True)
                self._stopping.clear()  # the fit on all the data may still follow
                raise

    def _fit(self, model: Model, split: Any, number: int, title: str, n_starting: int = 1) -> None:
        """Run the fit with this number. The checkpoint holds the first unfinished one, so later ones restart."""
        checkpoint = self.writer.checkpoint
        show = self.bars.start_fit(title)

        def callback(progress: Progress) -> None:
            if self._stopping.is_set():
                raise CancelledError
            if progress.memory:
                needed = n_starting * (progress.memory + self.dataset.memory_to_describe(model))
                require_memory(needed, f"{'n_jobs, ' * (n_starting > 1)}n_components or n_chains")
            show(progress)
            if number == len(checkpoint.folds):
                self.writer.after_sweep(progress)

        snapshot = checkpoint.snapshot if number == len(checkpoint.folds) else None
        self.dataset.fit(model, split, callback=callback, resume=snapshot or None, cluster=checkpoint.cluster)
