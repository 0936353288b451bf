"""Notes how each job of a multirun ended. Jobs may run in other processes, so the notes are files."""

import json
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from hydra.core.utils import JobReturn, JobStatus
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig

current_sweep: ContextVar[Path | None] = ContextVar("current_sweep", default=None)
_NOTES = ".jobs"


class Note(NamedTuple):
    number: int
    folder: str
    overrides: list[str]
    task: str
    tracking: dict[str, Any]
    error: str | None


class Ledger(Callback):
    """conf/config.yaml installs it. Hydra calls no `on_multirun_end` once a job has failed."""

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        folder = Path(config.hydra.sweep.dir).absolute()
        for earlier in (folder / _NOTES).glob("*.json"):
            earlier.unlink()
        current_sweep.set(folder)

    def on_job_end(self, config: DictConfig, job_return: JobReturn, **_: Any) -> None:
        hydra = config.hydra
        if hydra.mode != RunMode.MULTIRUN:
            return
        # The public `return_value` would raise the job's error.
        error = None if job_return.status == JobStatus.COMPLETED else str(job_return._return_value)
        overrides = list(hydra.overrides.task)
        note = Note(hydra.job.num, hydra.runtime.output_dir, overrides, config.task, dict(config.tracking), error)
        folder = Path(hydra.runtime.cwd, hydra.sweep.dir, _NOTES)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{note.number}.json").write_text(json.dumps(note._asdict()), "utf-8")


def read_notes(sweep: Path) -> list[Note]:
    notes = [Note(**json.loads(path.read_text("utf-8"))) for path in (sweep / _NOTES).glob("*.json")]
    return sorted(notes, key=lambda note: note.number)
