"""Hydra's schemas, and the messages for settings that don't fit them.

The schemas are generated from the fields of the settings classes, so a plugin needs no YAML.
"""

import difflib
import re
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import field, fields, is_dataclass, make_dataclass
from functools import partial
from inspect import formatannotation
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import MISSING
from omegaconf.errors import (
    ConfigAttributeError,
    ConfigKeyError,
    GrammarParseError,
    InterpolationResolutionError,
    OmegaConfBaseException,
)

from mmreg.app.config import SECTIONS, Command, Config, default_of, setting_names
from mmreg.errors import InputError
from mmreg.estimator.plugin import Regularizer, declared_inputs
from mmreg.estimator.registry import Registry
from mmreg.settings import Settings

CONFIG_ERRORS = (HydraException, OmegaConfBaseException)
_COPIES = range(2, 10)
_OWN_SECTION = ("regularizers", "tokenizer")
# The types that OmegaConf checks. Its unions would refuse 1 for a float, so the classes check the others.
_CHECKED = {formatannotation(hint): hint for plain in (bool, int, float, str) for hint in (plain, plain | None)}


def register(registry: Registry) -> None:
    store = ConfigStore.instance()
    sections = {name: _schema(name, classes) for name, classes in SECTIONS.items()}
    inputs: list[Any] = [
        (name, Any, None) for name in _input_names(registry) if name not in setting_names(*SECTIONS["data"])
    ]
    sections["data"] = make_dataclass("data", inputs, bases=(sections["data"],))
    groups: list[Any] = [("model", Any, MISSING), ("regularizer", dict[str, Any], field(default_factory=dict))]
    nested = [(name, schema, field(default_factory=schema)) for name, schema in sections.items()]
    store.store("schema", make_dataclass("config", [*_entries(Command), *groups, *nested]))
    for name, model in registry.classes["model"].items():
        store.store(name, _schema("model", (model,), name), group="model")
    for name, regularizer in registry.classes["regularizer"].items():
        for option in [name, *(f"{name}{number}" for number in _COPIES if is_repeatable(regularizer))]:
            package = f"regularizer.{option}"
            store.store(option, _schema(package, (regularizer,), name), group="regularizer", package=package)


def _input_names(registry: Registry) -> list[str]:
    plugins = [cls for classes in registry.classes.values() for cls in classes.values()]
    return sorted({name for cls in plugins for name in declared_inputs([cls])})


def is_repeatable(regularizer: type[Regularizer]) -> bool:
    """Whether a run can select it again, as name2, name3, ..., to act on other axes."""
    return "over" in setting_names(regularizer)


def _schema(title: str, classes: tuple[type[Settings], ...], plugin: str | None = None) -> type:
    entries = {entry[0]: entry for cls in classes for entry in _entries(cls)}
    return make_dataclass(title, [*([("name", str, plugin)] if plugin else []), *entries.values()])


def _entries(cls: type[Settings]) -> Iterator[tuple[str, Any, Any]]:
    for setting in fields(cls):
        default = default_of(setting)
        if setting.init and setting.name not in _OWN_SECTION and is_plain(default):
            hint: Any = _CHECKED.get(setting.type if isinstance(setting.type, str) else formatannotation(setting.type))
            fits = hint is not None and (default == MISSING or isinstance(default, hint))
            yield setting.name, hint if fits else Any, field(default_factory=partial(copy, default))


def is_plain(value: Any) -> bool:
    """Whether YAML can hold the value. A setting with another default, such as a function, gets no entry."""
    if isinstance(value, Mapping):
        return type(value) is dict and all(map(is_plain, [*value, *value.values()]))
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    return value is None or type(value) in (bool, int, float, str)


def refuse_unknown(config: Config, registry: Registry) -> None:
    """Refuse the unknown keys that Hydra lets through: any with a +, which includes a misspelt +group=option."""
    known = {name: setting_names(*classes) for name, classes in SECTIONS.items()}
    known["data"] += _input_names(registry)
    unknown = [f"{name}.{key}" for name in known for key in config.get(name, ()) if key not in known[name]]
    unknown += [key for key in config if key not in ("model", "regularizer", *known, *setting_names(Command))]
    if unknown:
        raise InputError(f"There is no setting or config group {unknown[0]}. --help lists them.")


def explain_error(error: Exception, registry: Registry) -> str:
    """The error's message. One from Hydra or OmegaConf is reworded to say what to type instead."""
    if not isinstance(error, CONFIG_ERRORS):
        return str(error)
    cause = error.__cause__ or error
    headline = str(error).strip().splitlines()[0]
    if isinstance(error, MissingConfigException):
        kind, _, name = (error.missing_cfg_file or "").partition("/")
        if kind in registry.classes:
            try:
                registry.find(kind, name)
            except InputError as refusal:
                return str(refusal)
        return f"{headline}. Choose from: {', '.join(error.options or [])}." if error.options else headline
    if isinstance(error, OverrideParseException):
        return (
            f"Can't read {error.override}. Write a setting as name=value and a list as 'name=[a,b]'. "
            'Inside brackets, put "double quotes" around a value that has signs or accents.'
        )
    if isinstance(cause, GrammarParseError | InterpolationResolutionError):
        place = f"In {cause.full_key}, " if cause.full_key else ""
        return (
            f"{place}${{...}} stands for another setting's value, and that failed: {str(cause).splitlines()[0]}. "
            "If you mean the characters themselves, write \\${...} inside single quotes."
        )
    if isinstance(cause, ConfigAttributeError | ConfigKeyError) and (asked := re.search("'(.+)'", headline)):
        return _unknown_setting(asked[1], cause)
    if isinstance(cause, OmegaConfBaseException):
        return f"{cause.full_key or headline}: {str(cause).splitlines()[0]}."
    return str(error).strip()


def _unknown_setting(key: str, cause: OmegaConfBaseException) -> str:
    if not is_dataclass(cause.object_type):
        if key.startswith("regularizer."):
            name = key.split(".")[1]
            return (
                f"{key} is set, but {name} isn't selected. Add regularizer={name}. "
                f"In a multirun where only some jobs have it, write ++{key}."
            )
        return f"There is no setting {key}. To add it, write +{key}."
    choices = [setting.name for setting in fields(cause.object_type) if setting.name != "name"]
    guess = "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(str(cause.key), choices, n=1))
    return f"There is no setting {key}.{guess} Choose from: {', '.join(choices)}."
