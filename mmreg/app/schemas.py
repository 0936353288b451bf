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
from typing import Any, NamedTuple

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
COPY_NUMBERS = range(2, 10)
"""A regularizer that can be repeated is also offered under its name and each of these digits."""
_OWN_SECTION = ("regularizers", "tokenizer")
# The types that OmegaConf checks. Its unions would refuse 1 for a float, so the classes check the others.
_CHECKED_TYPES = (bool, int, float, str, bool | None, int | None, float | None, str | None)
_CHECKED_BY_NAME = {formatannotation(hint): hint for hint in _CHECKED_TYPES}


class _Entry(NamedTuple):
    """A field, as `make_dataclass` takes it."""

    name: str
    hint: Any
    default: Any


def register(registry: Registry) -> None:
    """Give Hydra the schemas of the whole config, of each model and of each regularizer."""
    store = ConfigStore.instance()
    store.store("schema", _whole_schema(registry))
    for name, model in registry.classes["model"].items():
        store.store(name, _plugin_schema("model", model, name), group="model")
    for name, regularizer in registry.classes["regularizer"].items():
        options = [name]
        if is_repeatable(regularizer):
            options += [f"{name}{number}" for number in COPY_NUMBERS]
        for option in options:
            package = f"regularizer.{option}"
            store.store(option, _plugin_schema(package, regularizer, name), group="regularizer", package=package)


def is_repeatable(regularizer: type[Regularizer]) -> bool:
    """Whether a run can select the regularizer again, as name2, name3, ..., to act on other axes."""
    return "over" in setting_names(regularizer)


def _whole_schema(registry: Registry) -> type:
    entries = [
        *_entries(Command),
        _Entry("model", Any, MISSING),
        _Entry("regularizer", dict[str, Any], field(default_factory=dict)),
    ]
    for section, classes in SECTIONS.items():
        # Two classes of a section may declare the same setting.
        by_name = {entry.name: entry for cls in classes for entry in _entries(cls)}
        if section == "data":
            by_name |= {name: _Entry(name, Any, None) for name in _input_names(registry)}
        schema = make_dataclass(section, by_name.values())
        entries.append(_Entry(section, schema, field(default_factory=schema)))
    return make_dataclass("config", entries)


def _plugin_schema(title: str, plugin: type[Settings], name: str) -> type:
    return make_dataclass(title, [_Entry("name", str, name), *_entries(plugin)])


def _input_names(registry: Registry) -> list[str]:
    """The settings that the installed plugins' inputs add to `data`."""
    plugins = [cls for classes in registry.classes.values() for cls in classes.values()]
    declared = {name for cls in plugins for name in declared_inputs([cls])}
    return sorted(declared.difference(setting_names(*SECTIONS["data"])))


def _entries(cls: type[Settings]) -> Iterator[_Entry]:
    for setting in fields(cls):
        default = default_of(setting)
        if setting.init and setting.name not in _OWN_SECTION and is_plain(default):
            hint = _checked_type(setting.type, default)
            yield _Entry(setting.name, hint, field(default_factory=partial(copy, default)))


def _checked_type(annotation: Any, default: Any) -> Any:
    """The type for OmegaConf to check, which is Any if it can't check the annotation."""
    spelt = annotation if isinstance(annotation, str) else formatannotation(annotation)
    hint: Any = _CHECKED_BY_NAME.get(spelt)
    if hint is not None and (default == MISSING or isinstance(default, hint)):
        return hint
    return Any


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
    unknown = []
    for section, names in known.items():
        unknown += [f"{section}.{key}" for key in config.get(section, ()) if key not in names]
    top_level = ["model", "regularizer", *SECTIONS, *setting_names(Command)]
    unknown += [key for key in config if key not in top_level]
    if unknown:
        raise InputError(f"There is no setting or config group {unknown[0]}. --help lists them.")


def explain_error(error: Exception, registry: Registry) -> str:
    """The error's message. One from Hydra or OmegaConf is reworded to say what to type instead."""
    if not isinstance(error, CONFIG_ERRORS):
        return str(error)
    cause = error.__cause__ or error
    if isinstance(error, MissingConfigException):
        return _unknown_option(error, registry)
    if isinstance(error, OverrideParseException):
        return (
            f"Can't read {error.override}. Write a setting as name=value and a list as 'name=[a,b]'. "
            'Inside brackets, put "double quotes" around a value that has signs or accents.'
        )
    if isinstance(cause, GrammarParseError | InterpolationResolutionError):
        place = f"In {cause.full_key}, " if cause.full_key else ""
        return (
            f"{place}${{...}} stands for another setting's value, and that failed: {_headline(cause)}. "
            "If you mean the characters themselves, write \\${...} inside single quotes."
        )
    quoted_key = re.search("'(.+)'", _headline(error))
    if isinstance(cause, ConfigAttributeError | ConfigKeyError) and quoted_key:
        return _unknown_setting(quoted_key[1], cause)
    if isinstance(cause, OmegaConfBaseException):
        return f"{cause.full_key or _headline(error)}: {_headline(cause)}."
    return str(error).strip()


def _headline(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]


def _unknown_option(error: MissingConfigException, registry: Registry) -> str:
    group, _, option = (error.missing_cfg_file or "").partition("/")
    if group in registry.classes:
        try:
            registry.find(group, option)
        except InputError as refusal:
            return str(refusal)
    if error.options:
        return f"{_headline(error)}. Choose from: {', '.join(error.options)}."
    return _headline(error)


def _unknown_setting(key: str, cause: OmegaConfBaseException) -> str:
    if is_dataclass(cause.object_type):
        choices = [setting.name for setting in fields(cause.object_type) if setting.name != "name"]
        closest = difflib.get_close_matches(str(cause.key), choices, n=1)
        guess = f" Did you mean {closest[0]}?" if closest else ""
        return f"There is no setting {key}.{guess} Choose from: {', '.join(choices)}."
    if key.startswith("regularizer."):
        name = key.split(".")[1]
        return (
            f"{key} is set, but {name} isn't selected. Add regularizer={name}. "
            f"In a multirun where only some jobs have it, write ++{key}."
        )
    return f"There is no setting {key}. To add it, write +{key}."
