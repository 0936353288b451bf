"""The migration of the classes that have moved. It is apart from the others, since it is part of every import."""

import importlib
import sys
from functools import partial
from types import ModuleType
from typing import Any

_MOVED_MODULES = {
    "mmreg.models.graphs": "mmreg.models",
    "mmreg.models.graphs.mmsb": "mmreg.models.mmsb",
    "mmreg.models.graphs.sparse_mmsb": "mmreg.models.sparse_mmsb",
    "mmreg.models.recipes": "mmreg.estimator.description",
    "mmreg.models.results": "mmreg.engine.estimate",
}
"""The modules that pickles of release 0.1.0 name, and where their classes are now."""
_RENAMED_CLASSES = {"Recipe": "Description"}


def register_old_modules() -> None:
    """Let pickle find the classes that have moved. It imports a class's module by name, and offers no hook."""
    for old, new in _MOVED_MODULES.items():
        stand_in = ModuleType(old)
        vars(stand_in)["__path__"] = []
        vars(stand_in)["__getattr__"] = partial(_attribute_of, new)
        sys.modules[old] = stand_in


def _attribute_of(module: str, name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(importlib.import_module(module), _RENAMED_CLASSES.get(name, name))
