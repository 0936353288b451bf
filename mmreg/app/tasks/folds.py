"""Runs the fits of a run: the held-out folds, several at once if the model has threads, and then all the data."""

import copy
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from sklearn.base import clone
from threadpoolctl import threadpool_limits

from mmreg.app import cautions, files, migrations
from mmreg.app.config import Evaluation
from mmreg.app.datasets import Dataset
from mmreg.app.result import Fold
from mmreg.app.tasks.checkpoints import CheckpointWriter
from mmreg.app.tasks.early_fit import EarlyFit
from mmreg.app.terminal import ProgressBars
from mmreg.errors import InputError, MmregWarning, PluginError
from mmreg.estimator.chains import Progress
from mmreg.estimator.memory import require_memory
from mmreg.estimator.model import Callback, Model, ignore_progress
from mmreg.evaluation.comparison import scores_without_batches

_LAST_TITLE = "All the data"


def on_threads(fitted: Model, n_threads: int | None) -> Model:
    """The model, or a copy that samples new documents on this many threads. That changes no result."""
    if n_threads is None:
        return fitted
    twin = copy.copy(fitted)
    twin.n_jobs = n_threads
    return twin


@dataclass
class Fitter:
    dataset: Dataset
    writer: CheckpointWriter
    bars: ProgressBars
    batches_file: Path | None = None
    """Where a single fold leaves the scores by which a multirun pairs its jobs."""
    scoring_threads: int | None = None
    """For `on_threads`. With more than one, the fit on all the data may also run beside the last fold."""
    cautions: list[str] = field(default_factory=list)
    """The last fit's warnings about its model."""
    _stopping: threading.Event = field(default_factory=threading.Event)

    def run(self, model: Model, evaluation: Evaluation) -> Model:
        """Add the scores of the remaining folds to the checkpoint, and return the model fitted on all the data."""
        checkpoint = self.writer.checkpoint
        last_snapshot = migrations.drop_outdated_folds(checkpoint, self.dataset, model, evaluation)
        has_spare_core = (self.scoring_threads or 1) > 1 and not checkpoint.cluster
        early = EarlyFit()
        # BLAS has one setting for the process, which one fit would otherwise restore in the middle of another. Fits
        # in turn are limited too, so that they round alike.
        with threadpool_limits(1, "blas"), early.allowed():
            self._hold_out(model, evaluation, early, may_overlap=has_spare_core and not last_snapshot)
            if early.has_begun:
                checkpoint.sweep_times = early.sweep_times
            fitted = early.result()
            with cautions.noted_in(self.cautions):
                if fitted is not None:
                    early.replay()
                    return fitted
                checkpoint.snapshot = last_snapshot or checkpoint.snapshot
                return self._fit(model, None, len(checkpoint.folds), _LAST_TITLE)

    def _hold_out(self, model: Model, evaluation: Evaluation, early: EarlyFit, may_overlap: bool) -> None:
        try:
            splits = self.dataset.splits(evaluation) if evaluation.folds else []
            last_fit = partial(self._fit, model, None, len(splits), _LAST_TITLE)
            watch = partial(early.follow_fold, last_fit) if may_overlap else ignore_progress
            with early.without_folds_warnings():
                self._score_folds(model, splits, watch)
        except InputError as error:
            # Data too small to split can still be fitted. Any other mistake will stop the last fit as well.
            if evaluation.folds > 1 or isinstance(error, PluginError):
                raise
            if not self.writer.checkpoint.folds:  # or else the checkpoint is of the last fit, which keeps its snapshot
                self.writer.after_fold(Fold({}))
            if not early.has_begun:
                self.bars.drop_unfinished()
            message = f"There are no held-out scores, as a fifth can't be held out: {error}"
            warnings.warn(message, MmregWarning, stacklevel=2)

    def _score_folds(self, model: Model, splits: list[Any], watch_last: Callback) -> None:
        n_threads = model.thread_count()
        to_do = range(len(self.writer.checkpoint.folds), len(splits))
        at_once = 1 if self.writer.checkpoint.cluster else min(n_threads, len(splits))
        if at_once > 1:
            # Each fold keeps the last fit's partitions, so it scores the sampler that the last fit uses.
            model = clone(model).set_params(n_jobs=n_threads // at_once, partitions=model.partition_count())

        def score(number: int) -> Fold:
            title = "Held-out check" if len(splits) == 1 else f"Fold {number + 1} of {len(splits)}"
            n_starting = min(at_once, len(to_do)) if number == to_do[0] else 1  # the first checks the memory for all
            watch = watch_last if number == to_do[-1] else ignore_progress
            trained = self._fit(clone(model), splits[number], number, title, watch, n_starting)
            fold = self.dataset.score(on_threads(trained, self.scoring_threads), splits[number])
            if self.batches_file and len(splits) == 1 and fold.metrics:
                batches = scores_without_batches(self.dataset.rescoring(trained, splits[number]))
                files.write_table(batches.rename_axis("without_batch").reset_index(), self.batches_file)
            return fold

        if at_once > 1:
            self._score_at_once(score, to_do, at_once)
        else:
            for number in to_do:
                self.writer.after_fold(score(number))

    def _score_at_once(self, score: Callable[[int], Fold], numbers: range, n_threads: int) -> None:
        with ThreadPoolExecutor(n_threads) as pool:
            try:
                for fold in pool.map(score, numbers):
                    self.writer.after_fold(fold)
            except BaseException:
                self._stopping.set()
                pool.shutdown(cancel_futures=True)
                self._stopping.clear()  # the fit on all the data may still follow
                raise

    def _fit(
        self, model: Model, split: Any, number: int, title: str, watch: Callback = ignore_progress, n_starting: int = 1
    ) -> Model:
        """Run the fit with this number. The checkpoint holds the first unfinished one, so later ones restart."""
        checkpoint = self.writer.checkpoint
        show = self.bars.start_fit(title)

        def callback(progress: Progress) -> None:
            if self._stopping.is_set():
                raise CancelledError
            watch(progress)
            if progress.memory:
                needed = n_starting * (progress.memory + self.dataset.memory_to_describe(progress.shapes))
                to_lower = "n_jobs, n_components or n_chains" if n_starting > 1 else "n_components or n_chains"
                require_memory(needed, to_lower)
            show(progress)
            if number == len(checkpoint.folds):
                self.writer.after_sweep(progress)

        snapshot = checkpoint.snapshot if number == len(checkpoint.folds) else None
        return self.dataset.fit(model, split, callback=callback, resume=snapshot or None, cluster=checkpoint.cluster)
