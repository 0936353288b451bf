"""Saves a run's progress at intervals, and when it is told to stop."""

import json
import os
import shlex
import signal
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from mmreg.app.config import Config
from mmreg.app.result import Fold
from mmreg.errors import InputError, MachineWarning
from mmreg.estimator.archive import read_archive, write_archive
from mmreg.estimator.chains import SAMPLING_STAGES, Progress


class Interrupted(BaseException):
    """A signal stopped the run. The message says how to carry on."""

    def __init__(self, message: str, signal: int) -> None:
        super().__init__(message)
        self.signal = signal


@dataclass
class Checkpoint:
    """How far a run has got."""

    config: Config
    digest: str
    """A fingerprint of the data."""
    folds: list[Fold] = field(default_factory=list)
    """The folds that are finished."""
    snapshot: dict[str, np.ndarray] = field(default_factory=dict)
    """The sampler's state in the fit that follows the finished folds. Empty if that fit is to start afresh."""
    cluster: str | None = None
    """Only for messages: an address in a file is never contacted."""
    run_id: str | None = None
    """The MLflow run that wrote the checkpoint."""
    has_even_folds: bool = True
    """False in a checkpoint of the first release: see `migrations.drop_outdated_folds`."""
    has_unseen_folds: bool = True
    """False in a checkpoint of a release whose folds let near-copies cross."""
    source: Path | None = None
    """The file that the checkpoint was read from."""
    sweep_times: list[float] = field(default_factory=list)
    """When each sweep of the latest fit ended, in seconds since 1970."""

    def write(self, path: Path) -> None:
        header: Config = {"config": self.config, "digest": self.digest, "folds": [fold.metrics for fold in self.folds]}
        optional = {"cluster": self.cluster, "run_id": self.run_id, "even_folds": self.has_even_folds}
        optional["unseen_folds"] = self.has_unseen_folds
        header |= {key: value for key, value in optional.items() if value}
        arrays = {f"snapshot/{name}": array for name, array in self.snapshot.items()}
        arrays["sweep_times"] = np.array(self.sweep_times)
        for number, fold in enumerate(self.folds):
            arrays |= {f"fold{number}/{name}": array for name, array in fold.columns.items()}
        write_archive(path, "checkpoint", header, arrays)

    @classmethod
    def read(cls, path: Path) -> Self:
        header, arrays = read_archive(path, "checkpoint")

        def part(prefix: str) -> dict[str, np.ndarray]:
            return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

        return cls(
            config=header["config"],
            digest=header["digest"],
            folds=[Fold(metrics, part(f"fold{number}/")) for number, metrics in enumerate(header["folds"])],
            snapshot=part("snapshot/"),
            cluster=header.get("cluster"),
            run_id=header.get("run_id"),
            has_even_folds="even_folds" in header,
            has_unseen_folds="unseen_folds" in header,
            source=path,
            sweep_times=arrays["sweep_times"].tolist() if "sweep_times" in arrays else [],
        )

    def note_time(self, sweep: int) -> None:
        """A fit that starts afresh replaces the times. Sweeps that a checkpoint has none for get the present one."""
        del self.sweep_times[sweep - 1 :]
        self.sweep_times += [time.time()] * (sweep - len(self.sweep_times))

    def is_of_same_run(self, other: "Checkpoint") -> bool:
        """Whether both lead to the same result."""
        return self.digest == other.digest and _as_stored(self.config) == _as_stored(other.config)


def _as_stored(config: Config) -> Config:
    return json.loads(json.dumps(config))


class _Fingerprint(NamedTuple):
    """Tells whether a file has been replaced or changed, without reading it."""

    size: int
    modified: int

    @classmethod
    def of(cls, path: Path) -> "_Fingerprint | None":
        if not os.path.lexists(path):
            return None
        status = path.lstat()
        return cls(status.st_size, status.st_mtime_ns)


class CheckpointWriter:
    """Rewrites a checkpoint every `seconds`. On SIGINT or SIGTERM it lets the sweep finish, writes, and stops."""

    def __init__(self, checkpoint: Checkpoint, path: Path, seconds: float) -> None:
        self.checkpoint = checkpoint
        self.path = path
        self._seconds = seconds
        self._written_at = time.monotonic()
        self._signal: int | None = None
        self._own_file: _Fingerprint | None = None

    def claim(self) -> None:
        """Refuse to start if the folder has another run's checkpoint, or another file of that name."""
        if not os.path.lexists(self.path):
            return
        source = self.checkpoint.source
        is_resumed = source is not None and self.path.exists() and source.samefile(self.path)
        if not is_resumed:
            way_out = "move it elsewhere, or name another folder with hydra.run.dir."
            try:
                found = Checkpoint.read(self.path)
            except InputError:
                raise InputError(f"This run would replace {self.path}, which is no checkpoint: {way_out}") from None
            if not found.is_of_same_run(self.checkpoint):
                raise InputError(f"{self.path} holds another, unfinished run. Finish it with task=resume, {way_out}")
        self._own_file = _Fingerprint.of(self.path)

    def remove(self) -> None:
        """Delete the checkpoint of a run that has finished."""
        if self._may_replace():
            self.path.unlink(missing_ok=True)

    def _may_replace(self) -> bool:
        return _Fingerprint.of(self.path) in (None, self._own_file)

    def _write(self) -> None:
        if not self._may_replace():
            raise InputError(f"No checkpoint is kept, since another file has been put at {self.path}.")
        self.checkpoint.write(self.path)
        self._own_file = _Fingerprint.of(self.path)

    @contextmanager
    def deferring_signals(self) -> Iterator[None]:
        can_handle_signals = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if can_handle_signals else ()
        before = {number: signal.signal(number, self._on_signal) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
        if self._signal:
            raise Interrupted("The run was told to stop after its last sweep, so it finished first.", self._signal)

    def after_sweep(self, progress: Progress) -> None:
        if progress.stage in SAMPLING_STAGES:
            self.checkpoint.note_time(progress.sweep)
        if not self._signal and time.monotonic() - self._written_at < self._seconds:
            return
        self.checkpoint.snapshot = progress.snapshot() or self.checkpoint.snapshot
        try:
            self._write()
            outcome = f"To carry on: {self.resume_command()}"
        except InputError as error:
            outcome = str(error)
            warnings.warn(outcome, MachineWarning, stacklevel=2)
        self._written_at = time.monotonic()
        if self._signal:
            raise Interrupted(f"Stopped. {outcome}", self._signal)

    def resume_command(self) -> str:
        arguments = ["task=resume", f"load={self.path}"]
        if self.checkpoint.cluster:
            arguments.append(f"cluster={self.checkpoint.cluster}")
        return f"python -m mmreg {shlex.join(arguments)}"

    def after_fold(self, fold: Fold) -> None:
        self.checkpoint.snapshot = {}  # first, since the next fold may be running already
        self.checkpoint.folds.append(fold)

    def _on_signal(self, number: int, frame: object) -> None:
        if self._signal == number == signal.SIGINT:
            raise Interrupted("Stopped at once by a second Ctrl-C.", number)
        self._signal = number
