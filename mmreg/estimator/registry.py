"""The hooks by which a package offers plugins, and the list of those installed.

A package names a module of hooks by an entry point of the group "mmreg". One that is broken is set aside, and reported
only to those who ask for it.
"""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, entry_points
from itertools import chain
from typing import Any

import pluggy

from mmreg.errors import PluginError, describe_failure, no_such_plugin
from mmreg.estimator.plugin import Plugin, Regularizer, declared_inputs

hookspec = pluggy.HookspecMarker("mmreg")
hookimpl = pluggy.HookimplMarker("mmreg")


@hookspec
def mmreg_models() -> Sequence[type]:  # type: ignore[empty-body]
    """Subclasses of `mmreg.plugins.Model`. Each is offered as `model=<its name>`."""


@hookspec
def mmreg_regularizers() -> Sequence[type]:  # type: ignore[empty-body]
    """Subclasses of `mmreg.Regularizer`. Each is offered as `regularizer=<its name>`."""


_BASES = {"model": Plugin, "regularizer": Regularizer}


@dataclass
class Registry:
    """The installed plugins' classes, by name and by `kind`, which is "model" or "regularizer"."""

    classes: dict[str, dict[str, Any]] = field(default_factory=lambda: {kind: {} for kind in _BASES})
    packages: dict[tuple[str, str], str] = field(default_factory=dict)
    """Who supplies each (kind, name)."""
    problems: list[str] = field(default_factory=list)
    """A sentence for each plugin that was set aside."""
    _contested: dict[tuple[str, str], str] = field(default_factory=dict)

    @classmethod
    def installed(cls, points: Iterable[EntryPoint] | None = None) -> "Registry":
        registry = cls()
        points = entry_points(group="mmreg") if points is None else points
        for point in sorted(points, key=_built_in_first):
            registry._load(point)
        return registry

    def find(self, kind: str, name: str) -> Any:
        """The class registered under this name."""
        if (kind, name) in self._contested:
            raise PluginError(self._contested[kind, name])
        if name not in self.classes[kind]:
            raise no_such_plugin(kind, name, self.classes[kind], self.problems)
        return self.classes[kind][name]

    def _load(self, point: EntryPoint) -> None:
        package = _package_of(point)
        try:
            offers = _offers_of(point)
        except (Exception, SystemExit) as error:
            self.problems.append(f"The plugin {point.name} of {package} failed to load: {describe_failure(error)}.")
            return
        for kind, offer in offers:
            self._add(kind, offer, package)

    def _add(self, kind: str, offer: Any, package: str) -> None:
        key = kind, offer.name
        if self.classes[kind].setdefault(offer.name, offer) is offer:
            self.packages.setdefault(key, package)
            return
        problem = (
            f"{package} registers {offer.__module__}.{offer.__name__} as the {kind} {offer.name!r}, "
            f"a name that {self.packages[key]} has taken. Rename it, or uninstall one of them."
        )
        self.problems.append(problem)
        if self.packages[key] != "mmreg":  # installing a package mustn't break runs that use only what was there
            self._contested[key] = problem


def _offers_of(point: EntryPoint) -> list[tuple[str, Any]]:
    """The (kind, class) pairs that an entry point's hooks give. It raises an error if any of them is unfit."""
    manager = pluggy.PluginManager("mmreg")
    manager.add_hookspecs(sys.modules[__name__])
    manager.register(point.load(), name=point.name)
    manager.check_pending()
    if not manager.get_hookcallers(manager.get_plugin(point.name)):
        raise TypeError("it has no mmreg_models or mmreg_regularizers that is marked @mmreg.hookimpl")
    offers = []
    for kind, base in _BASES.items():
        hook = getattr(manager.hook, f"mmreg_{kind}s")
        for offer in chain.from_iterable(hook()):
            if not (isinstance(offer, type) and issubclass(offer, base)):
                raise TypeError(f"mmreg_{kind}s must return a list of {kind} classes, not {offer!r}")
            declared_inputs([offer])
            offers.append((kind, offer))
    return offers


def _built_in_first(point: EntryPoint) -> tuple[bool, str, str]:
    package = _package_of(point)
    return package != "mmreg", package, point.name


def _package_of(point: EntryPoint) -> str:
    return point.dist.name if point.dist else point.module
