"""Finds and loads the model that `load` names."""

import re
import tempfile
from pathlib import Path
from typing import Any

from mmreg.app import build, files
from mmreg.app.request import Request
from mmreg.app.tracking import Tracker
from mmreg.data.readers.files import existing
from mmreg.errors import InputError
from mmreg.models.archive import read_archive
from mmreg.models.storage import load

_RUN = re.compile(r"(?:runs:/)?([0-9a-f]{32})(?:/.*)?")


def load_model(request: Request) -> Any:
    """From a file, a run's folder, or an MLflow run."""
    place = request.command.load or ""
    if not (run := _RUN.fullmatch(place)) or Path(place).exists():
        return load_file(request, model_file(request))
    with tempfile.TemporaryDirectory() as folder:
        return load_file(request, Tracker(request.tracking).download_model(run[1], Path(folder)))


def model_file(request: Request) -> Path:
    path = existing(request.command.load, "load")
    return existing(path / files.MODEL, "load") if path.is_dir() else path


def load_file(request: Request, path: Path) -> Any:
    return load_trusting(request.trusted_functions(), path)


def load_trusting(import_paths: list[str], path: Path) -> Any:
    """Imports only what the command line names. The file just says where each function goes."""
    given = {_short(name): name for name in import_paths}
    wanted = _functions_in(path)
    functions = {
        # A function that was given as an import path goes back in as one.
        key: given[_short(called)] if called.startswith('"') else build.import_function(given[_short(called)])
        for key, called in wanted.items()
        if _short(called) in given
    }
    try:
        return load(path, functions)
    except InputError as error:
        reason, in_python, _ = str(error).partition("Pass it again")
        if not in_python or not wanted:
            raise
        paths = (called.strip('"') if called.startswith('"') else f"MODULE.{called}" for called in wanted.values())
        raise InputError(reason + build.how_to_trust(paths)) from None


def _functions_in(path: Path) -> dict[str, str]:
    """What each of the user's functions was called, by its key in `load`'s `functions`."""
    header, _ = read_archive(path, "model")
    try:
        parts = [header["model"], *header["regularizers"], *header["tokenizers"].values()]
        return {f"{part['label']}.{key}": str(called) for part in parts for key, called in part["functions"].items()}
    except (AttributeError, KeyError, TypeError):
        return {}  # `load` will say what is wrong with the file


def _short(name: str) -> str:
    return re.split("[.:]", name.strip('"'))[-1]
