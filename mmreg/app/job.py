"""One job: a task run on one config, with its warnings and errors shown plainly."""

import os
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from mmreg.app import fitting, predicting, reviewing
from mmreg.app.checkpoints import Interrupted
from mmreg.app.paper.command import rerun
from mmreg.app.request import Request
from mmreg.app.schemas import refuse_unknown
from mmreg.app.terminal import console, show_error, show_warnings
from mmreg.errors import InputError, MmregWarning
from mmreg.plugins.registry import Registry
from mmreg.settings import require_choice

TASKS: dict[str, Callable[[Request], None]] = {
    "fit": fitting.fit,
    "resume": fitting.resume,
    "predict": predicting.predict,
    "explain": reviewing.explain,
    "rename": reviewing.rename,
    "paper": rerun,
}


class JobError(Exception):
    """A failure that has been shown. Unlike SystemExit, it lets a multirun go on."""


def run(config: DictConfig) -> None:
    request = _request(config)
    # So that users' own modules import under any launcher.
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    if request.sweep:
        console.rule(f"Job {request.folder.name}", align="left", style="dim")
        console.print(" ".join(request.overrides), style="dim")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", MmregWarning)
            warnings.showwarning = request.note_warning
            refuse_unknown(request.config)
            require_choice("task", request.command.task, TASKS)
            TASKS[request.command.task](request)
    except (InputError, OSError) as error:
        show_error(str(error))
        raise (JobError(str(error)) if request.sweep else SystemExit(1)) from None
    except Interrupted as stop:
        show_warnings([str(stop)])
        raise SystemExit(128 + stop.signal) from None
    finally:
        with suppress(OSError):
            request.folder.rmdir()  # Hydra makes it even for a job that writes nothing there


def _request(config: DictConfig) -> Request:
    hydra = HydraConfig.get()
    resolved: Any = OmegaConf.to_container(config, resolve=True)
    return Request(
        config=resolved,
        registry=Registry.installed(),
        folder=Path(hydra.runtime.output_dir),
        folder_was_named=any(override.startswith("hydra.run.dir=") for override in hydra.overrides.hydra),
        overrides=list(hydra.overrides.task),
        sweep=Path(hydra.sweep.dir).name if hydra.mode == RunMode.MULTIRUN else None,
    )
