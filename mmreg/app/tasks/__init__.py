"""What `task=` can name, and the function that Hydra calls to run it."""

import os
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import cast

from hydra.conf import HydraConf
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from mmreg.app import files
from mmreg.app.cataloguing import catalog_of
from mmreg.app.config import Checking, Config, setting_names
from mmreg.app.parent import RUN_SETTINGS
from mmreg.app.request import Request
from mmreg.app.schemas import CONFIG_ERRORS, explain_error, refuse_unknown
from mmreg.app.studies import paper
from mmreg.app.tasks import continuing, explain, fit, lookup, predict, rename
from mmreg.app.tasks.checkpoints import Interrupted
from mmreg.app.terminal import console, show_failure, show_warnings
from mmreg.app.typed_paths import anchored
from mmreg.app.wheel import CONF
from mmreg.errors import InputError, MmregWarning
from mmreg.estimator.registry import Registry
from mmreg.settings import require_choice

TASKS: dict[str, Callable[[Request], None]] = {
    "fit": fit.fit,
    "resume": fit.resume,
    "predict": predict.predict,
    "explain": explain.explain,
    "rename": rename.rename,
    "edit": continuing.edit,
    "update": continuing.update,
    "word_topics": lookup.word_topics,
    "top_documents": lookup.top_documents,
    "paper": paper.rerun,
}
"""--help describes each task by the first line of its docstring."""
_FITS = ("fit", "resume", "edit", "update")
_READ_ONLY_BY = {
    "text": ("explain",),
    "names": ("rename",),
    "namer": ("rename",),
    "edits": ("edit",),
    "n_new_components": ("update",),
    "past_weight": ("update",),
    "word": ("word_topics",),
    "topic": ("top_documents",),
    "n_documents": ("top_documents",),
    "batch_size": ("predict",),
    "cluster": _FITS,
    "report": _FITS,
    "checkpoint_seconds": _FITS,
    "paper": ("paper",),
    "data": (*_FITS, "predict", "explain", "top_documents", "rename"),
    "data.by": (*_FITS, "predict"),
    "data.period": (*_FITS, "predict"),
    "data.formula": (*_FITS, "predict"),
    "data.cluster_by": (*_FITS, "predict"),
    "data.tree_level": (*_FITS, "predict"),
    "data.cross_fit": _FITS,
    "data.groupings": _FITS,
    **{f"data.{name}": _FITS for name in setting_names(Checking)},
    "regularizer": ("fit", "resume"),
    "model": ("fit", "resume"),
} | {f"model.{name}": _FITS for name in RUN_SETTINGS}
"""The tasks that read a setting, or every setting of a section."""
_STATUS_AFTER_SIGNAL = 128  # plus the signal's number, as shells have it


def run_job(config: DictConfig) -> str | None:
    """Run the config's task. A failure ends a single run. A job of a multirun returns the error's message instead."""
    hydra = HydraConfig.get()
    registry = Registry.installed()
    try:
        _run_task(config, hydra, registry)
    except Interrupted as stop:
        show_warnings([str(stop)])
        raise SystemExit(_STATUS_AFTER_SIGNAL + stop.signal) from None
    except Exception as error:
        is_in_config = isinstance(error, CONFIG_ERRORS)
        show_failure(InputError(explain_error(error, catalog_of(registry))) if is_in_config else error)
        if hydra.mode != RunMode.MULTIRUN:
            raise SystemExit(1) from None
        return str(error)  # if a job raised, Hydra would skip the callback that compares the others
    finally:
        with suppress(OSError):
            Path(hydra.runtime.output_dir).rmdir()  # Hydra makes it even for a job that writes nothing there
    return None


def _run_task(config: DictConfig, hydra: HydraConf, registry: Registry) -> None:
    request = _request(config, hydra, registry)
    for folder in os.getcwd(), hydra.runtime.cwd:  # so that users' own modules import under any launcher
        if folder not in sys.path:
            sys.path.append(folder)
    if request.multirun:
        console.rule(f"Job {request.folder.name}", align="left", style="dim")
        console.print(" ".join(request.overrides), style="dim")
    with warnings.catch_warnings(action="always", category=MmregWarning):
        warnings.showwarning = request.note_warning
        refuse_unknown(request.config, catalog_of(registry))
        require_choice("task", request.command.task, TASKS)
        _warn_of_unused(request)
        TASKS[request.command.task](request)


def _request(config: DictConfig, hydra: HydraConf, registry: Registry) -> Request:
    settings = cast(Config, OmegaConf.to_container(config, resolve=True))
    return Request(
        config=anchored(settings, Path(hydra.runtime.cwd)) if hydra.job.chdir else settings,
        registry=registry,
        folder=Path(hydra.runtime.output_dir),
        folder_was_named=any(override.startswith("hydra.run.dir=") for override in hydra.overrides.hydra),
        overrides=list(hydra.overrides.task),
        multirun=Path(hydra.sweep.dir).name if hydra.mode == RunMode.MULTIRUN else None,
        swept=_swept(hydra),
        config_flags=_config_flags(hydra),
    )


def _swept(hydra: HydraConf) -> list[str]:
    """A job knows only its own values, so the choices come from the file that Hydra writes before the first job."""
    if hydra.mode != RunMode.MULTIRUN:
        return []
    path = Path(hydra.runtime.cwd, hydra.sweep.dir, "multirun.yaml")
    of_all = files.read_config(path).get("hydra") or {}
    typed = of_all.get("overrides", {}).get("task") or []
    listed = [f"{key}={value}" for key, value in (of_all.get("sweeper", {}).get("params") or {}).items()]
    overrides = OverridesParser.create().parse_overrides([*listed, *typed])
    return [each.key_or_group for each in overrides if each.is_sweep_override()]


def _config_flags(hydra: HydraConf) -> list[str]:
    flags = [] if hydra.job.config_name == "config" else ["--config-name", str(hydra.job.config_name)]
    for source in hydra.runtime.config_sources:
        if source.provider == "command-line":
            flags += ["--config-dir", source.path]
        elif source.provider == "main" and Path(source.path).resolve() != CONF.resolve():
            flags += ["--config-path", source.path]
    return flags


def _warn_of_unused(request: Request) -> None:
    task = request.command.task
    for override in request.overrides:
        key = override.partition("=")[0].lstrip("+")
        section = key.partition(".")[0]
        readers = _READ_ONLY_BY.get(key) or _READ_ONLY_BY.get(section) or TASKS
        if task not in readers:
            warnings.warn(f"{key} does nothing in task={task}.", MmregWarning, stacklevel=2)
