"""Regularized mixed-membership models on one compiled Gibbs engine."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mmreg.estimator.old_modules import register_old_modules

if TYPE_CHECKING:
    from mmreg.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if name == "__all__" or not name.startswith("_"):
            _import_api()
        if name not in globals():
            raise AttributeError(f"module 'mmreg' has no attribute {name!r}")
        return globals()[name]


def __dir__() -> list[str]:
    _import_api()
    return list(globals())


def _import_api() -> None:
    api = import_module("mmreg.api")
    globals().update({name: getattr(api, name) for name in api.__all__}, __all__=api.__all__)


register_old_modules()
