"""Keeps the catalog in the user's cache folder, for as long as the code that it came from is unchanged.

It serves only --help and refusals. A run always gets its settings from the classes themselves.
"""

import hashlib
import os
import pickle
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from glob import escape, glob
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from mmreg.app.catalog import Catalog, Summaries
from mmreg.data.atomic import replacing
from mmreg.data.cache_folder import cache_folder

_BEFORE_IMPORTS = time.time_ns()


class Kept(NamedTuple):
    catalog: Catalog
    summaries: Summaries


class _Stamp(NamedTuple):
    changed: int
    size: int


class _Sources(NamedTuple):
    """All that a catalog depends on."""

    distributions: dict[str, _Stamp]
    files: dict[str, _Stamp]
    origins: dict[str, str | None]
    """Where each plugin's package is found. A module in the working directory can take its place."""


def read() -> Kept | None:
    """None if nothing is kept, or if what it came from has changed."""
    try:
        sources, kept = pickle.loads(_path().read_bytes())
        return kept if sources == _sources(sources.files, sources.origins) else None
    except Exception:  # unpickling a damaged file fails with errors of every kind
        return None


def write(kept: Kept) -> None:
    """Call it once the plugins are imported. A failure costs only time."""
    if kept.catalog.problems:
        return  # a plugin that failed to load left no record of its files
    modules = [vars(module) for module in list(sys.modules.values()) if hasattr(module, "__dict__")]
    files = [module["__file__"] for module in modules if isinstance(module.get("__file__"), str)]
    packages = [point.module.partition(".")[0] for point in entry_points(group="mmreg")]
    with suppress(Exception):
        sources = _sources(files, packages)
        stamps = [*sources.files.values(), *sources.distributions.values()]
        if not any(_BEFORE_IMPORTS <= stamp.changed <= time.time_ns() for stamp in stamps):  # edited while importing
            _path().parent.mkdir(parents=True, exist_ok=True)
            with replacing(_path()) as stream:
                pickle.dump((sources, kept), stream)


def _path() -> Path:
    """Each environment and each checkout has its own."""
    installation = hashlib.sha256(os.fsencode(f"{sys.prefix} {sys.version} {__file__}")).hexdigest()[:24]
    return cache_folder() / "settings" / f"{installation}.pickle"


def _sources(files: Iterable[str], packages: Iterable[str]) -> _Sources:
    metadata = [path for folder in sys.path for path in glob(os.path.join(escape(folder), "*-info"))]
    metadata += [os.path.join(folder, "entry_points.txt") for folder in metadata]
    origins = {name: getattr(find_spec(name), "origin", None) for name in packages}
    return _Sources(_stamps(metadata), _stamps(files), origins)


def _stamps(paths: Iterable[str]) -> dict[str, _Stamp]:
    stamps = {}
    for path in paths:
        try:
            status = os.stat(path)
            stamps[path] = _Stamp(status.st_mtime_ns, status.st_size)
        except OSError:
            stamps[path] = _Stamp(0, 0)
    return stamps
