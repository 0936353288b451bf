"""Makes the catalog from the fields of the settings classes, so a plugin needs no YAML."""

import inspect
from collections.abc import Mapping
from dataclasses import Field, fields
from typing import Any

from mmreg.app.catalog import Catalog, Setting, Summaries
from mmreg.app.config import SECTIONS, Command, default_of, setting_names
from mmreg.estimator.plugin import declared_inputs
from mmreg.estimator.registry import Registry
from mmreg.settings import Settings, summary_of

_OWN_SECTION = ("regularizers", "tokenizer")


def catalog_of(registry: Registry) -> Catalog:
    plugins = {kind: {name: _settings(cls) for name, cls in each.items()} for kind, each in registry.classes.items()}
    sections = {name: _settings(*classes) for name, classes in SECTIONS.items()}
    return Catalog(_settings(Command), sections, _input_names(registry), plugins, registry.problems)


def summaries_of(registry: Registry, catalog: Catalog, tasks: Mapping[str, object]) -> Summaries:
    summaries: Summaries = {kind: {} for kind in registry.classes}
    for (kind, name), package in registry.packages.items():
        line = _first_line(summary_of(registry.classes[kind][name]))
        if kind == "regularizer" and catalog.is_repeatable(name):
            line += f" For more than one, add {name}2, {name}3, ..."
        summaries[kind][name] = line if package == "mmreg" else f"{line} (from {package})"
    return summaries | {"task": {name: _first_line(task.__doc__) for name, task in tasks.items()}}


def _first_line(docstring: str | None) -> str:
    return inspect.cleandoc(docstring or "").partition("\n")[0]


def _input_names(registry: Registry) -> list[str]:
    plugins = [cls for classes in registry.classes.values() for cls in classes.values()]
    declared = {name for cls in plugins for name in declared_inputs([cls])}
    return sorted(declared.difference(setting_names(*SECTIONS["data"])))


def _settings(*classes: type[Settings]) -> list[Setting]:
    return [_setting(each) for cls in classes for each in fields(cls)]


def _setting(field: Field[Any]) -> Setting:
    default = default_of(field)
    is_in_schema = field.init and field.name not in _OWN_SECTION and is_plain(default)
    annotation = field.type.__name__ if field.type in (bool, int, float, str) else str(field.type)
    return Setting(field.name, annotation, default if is_in_schema else None, is_in_schema)


def is_plain(value: Any) -> bool:
    """Whether YAML can hold the value."""
    if isinstance(value, Mapping):
        return type(value) is dict and all(map(is_plain, [*value, *value.values()]))
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    return value is None or type(value) in (bool, int, float, str)
