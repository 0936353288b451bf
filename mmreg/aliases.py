"""Keeps released modules importable under their old names, which programs, pickles and stored configs may use."""

import importlib
import importlib.abc
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_MODULES = {
    "app.sweeps": "app.studies",
    "app.sweeps.ledger": "app.studies.comparison",
    "cluster.crew": "cluster.workers",
    "models.archive": "estimator.archive",
    "models.base": "estimator.model",
    "models.data": "estimator.data",
    "models.dirichlet": "terms.dirichlet",
    "models.explanation": "topics.supervised.explanation",
    "models.graphs": "models",
    "models.graphs.graph_model": "graphs.model",
    "models.graphs.mmsb": "models.mmsb",
    "models.graphs.sparse_mmsb": "models.sparse_mmsb",
    "models.results": "estimator.chains",
    "models.storage": "estimator.storage",
    "models.topic_model": "topics.model",
    "models.topic_tables": "topics.tables",
    "plugins.base": "estimator.plugin",
    "plugins.registry": "estimator.registry",
}
_RENAMED = {"Crew": "Workers", "Ledger": "MultirunComparison"}


class _Aliases(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Imports nothing until an old name is asked for, so that `import mmreg` still loads neither Hydra nor Dask."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        is_old = name.startswith("mmreg.") and name.removeprefix("mmreg.") in _MODULES
        return importlib.util.spec_from_loader(name, self, is_package=True) if is_old else None

    def exec_module(self, module: ModuleType) -> None:
        present = importlib.import_module("mmreg." + _MODULES[module.__name__.removeprefix("mmreg.")])

        def forward(name: str) -> Any:
            return getattr(present, _RENAMED.get(name, name))

        vars(module)["__getattr__"] = forward


sys.meta_path.append(_Aliases())
