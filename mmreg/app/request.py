"""What a task is given: the config, the run's folder, and the saved model that `load` names."""

import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mmreg.app import files
from mmreg.app.config import Command, Config, Tracking, as_list, flatten, import_function, import_paths, section, settle
from mmreg.app.tracking import Tracker
from mmreg.data.readers.files import existing
from mmreg.errors import InputError
from mmreg.estimator.archive import read_archive
from mmreg.estimator.model import Model
from mmreg.estimator.registry import Registry
from mmreg.estimator.storage import load

_MLFLOW_RUN = re.compile(r"(?:runs:/)?([0-9a-f]{32})(?:/.*)?")
_FIXED_ONCE_SAVED = ("model.", "tokenizer.", "evaluation.")


@dataclass(frozen=True)
class Request:
    config: Config
    registry: Registry
    folder: Path
    folder_was_named: bool
    overrides: list[str]
    """As typed on the command line."""
    multirun: str | None
    """The name of the multirun that this job belongs to."""
    warnings: list[str] = field(default_factory=list)
    """The warnings raised so far, each once."""
    swept: Sequence[str] = ()
    """The keys that the multirun varies."""
    config_flags: Sequence[str] = ()
    """Hydra's flags that name the user's own main config."""

    @property
    def command(self) -> Command:
        return section(Command, self.config)

    @property
    def tracking(self) -> Tracking:
        return section(Tracking, self.config["tracking"])

    def typed_keys(self) -> set[str]:
        """The dotted names of the settings on the command line."""
        return {override.partition("=")[0].lstrip("+") for override in self.overrides}

    def trusted_functions(self) -> list[str]:
        """The import paths that the command line itself names."""
        return [*as_list(self.command.functions), *import_paths(settle(self.config, self.registry), self.registry)]

    def require_trusted(self, saved: Config) -> None:
        """Refuse a config from a file if it would import a function that the command line doesn't name."""
        needed = import_paths(saved, self.registry)
        if not set(needed) <= set(self.trusted_functions()):
            raise InputError(f"This run needs your own code. {_how_to_trust(needed)}")

    def input_files(self, *other_configs: Config) -> list[Path]:
        """Every file that a setting names, such as the data, a list of seeds or the edits."""
        values = [value for config in (self.config, *other_configs) for value in flatten(config).values()]
        values += [item for value in values if isinstance(value, list) for item in value]
        paths = [os.path.expanduser(value) for value in values if isinstance(value, str)]
        return [Path(path) for path in paths if os.path.isfile(path)]

    def model_file(self) -> Path:
        path = existing(self.command.load, "load")
        return existing(path / files.MODEL, "load") if path.is_dir() else path

    def mlflow_run(self) -> str | None:
        """The run's id, if `load` names one."""
        place = self.command.load or ""
        match = _MLFLOW_RUN.fullmatch(place)
        return match[1] if match and not Path(place).exists() else None

    def load_model(self) -> Model:
        """The model that `load` names: a file, a run's folder or an MLflow run."""
        if run := self.mlflow_run():
            with tempfile.TemporaryDirectory() as folder:
                path = Tracker(self.tracking).download_model(run, Path(folder))
                model = load_trusting(self.trusted_functions(), path)
        else:
            model = load_trusting(self.trusted_functions(), self.model_file())
        for override in self.overrides:
            names_function = ".split=" in override  # which is one way to trust it
            if override.lstrip("+").startswith(_FIXED_ONCE_SAVED) and not names_function:
                raise InputError(f"{override} would do nothing: a saved model keeps its settings. Leave it out.")
        return model

    def note_warning(self, message: Warning | str, *where: Any, **more: Any) -> None:
        """Stands in for `warnings.showwarning`."""
        if str(message) not in self.warnings:
            self.warnings.append(str(message))


def load_trusting(trusted: list[str], path: Path) -> Model:
    """Load a model with the user's functions that it needs. Only the `trusted` import paths are imported."""
    trusted_by_name = {_function_name(each): each for each in trusted}
    wanted = _functions_in(path)
    functions = {}
    for key, called in wanted.items():
        import_path = trusted_by_name.get(_function_name(called))
        if import_path is not None:
            functions[key] = import_path if _was_import_path(called) else import_function(import_path)
    try:
        return load(path, functions)
    except InputError as error:
        reason, advice_for_python, _ = str(error).partition("Pass it again")
        if not advice_for_python or not wanted:
            raise
        paths = [called.strip('"') if _was_import_path(called) else f"MODULE.{called}" for called in wanted.values()]
        raise InputError(reason + _how_to_trust(paths)) from None


def _how_to_trust(paths: Iterable[str]) -> str:
    listed = ",".join(dict.fromkeys(paths))
    return f"mmreg imports nothing on a file's word alone. If you trust that code, add 'functions=[{listed}]'."


def _functions_in(path: Path) -> dict[str, str]:
    """What each of the user's functions was called, by its key in `load`'s `functions`."""
    header, _ = read_archive(path, "model")
    functions: dict[str, str] = {}
    try:
        for part in [header["model"], *header["regularizers"], *header["tokenizers"].values()]:
            functions |= {f"{part['label']}.{key}": str(called) for key, called in part["functions"].items()}
    except (AttributeError, KeyError, TypeError):
        return {}  # `load` will say what is wrong with the file
    return functions


def _was_import_path(called: str) -> bool:
    """A model file puts quotes around an import path, and none around the name of a function that was passed."""
    return called.startswith('"')


def _function_name(import_path: str) -> str:
    return re.split("[.:]", import_path.strip('"'))[-1]
