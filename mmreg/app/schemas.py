"""Hydra's schemas, made from the catalog, and the messages for settings that don't fit them."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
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

from mmreg.app.catalog import COPY_NUMBERS, Catalog, Setting, names_of
from mmreg.errors import InputError, no_such_plugin

CONFIG_ERRORS = (HydraException, OmegaConfBaseException)
# The types that OmegaConf checks. Its unions would refuse 1 for a float, so the classes check the others.
_CHECKED_TYPES = (bool, int, float, str, bool | None, int | None, float | None, str | None)
_CHECKED_BY_NAME = {formatannotation(hint): hint for hint in _CHECKED_TYPES}
_registered: list[Catalog] = []  # the last one, since Hydra keeps schemas for the whole process


class _Entry(NamedTuple):
    """A field, as `make_dataclass` takes it."""

    name: str
    hint: Any
    default: Any


def register(catalog: Catalog) -> None:
    """Give Hydra the schemas of the whole config, of each model and of each regularizer."""
    if _registered == [catalog]:
        return
    # Hydra would copy every schema whenever it lists a group or composes a config. It copies again each that it uses.
    ConfigStore.__deepcopy__ = lambda store, memo: store  # type: ignore[attr-defined]
    store = ConfigStore.instance()
    store.store("schema", _whole_schema(catalog))
    for name, settings in catalog.plugins["model"].items():
        store.store(name, _plugin_schema("model", settings, name), group="model")
    for name, settings in catalog.plugins["regularizer"].items():
        options = [name]
        if catalog.is_repeatable(name):
            options += [f"{name}{number}" for number in COPY_NUMBERS]
        for option in options:
            package = f"regularizer.{option}"
            store.store(option, _plugin_schema(package, settings, name), group="regularizer", package=package)
    _registered[:] = [catalog]


def _whole_schema(catalog: Catalog) -> type:
    entries = [
        *_entries(catalog.command),
        _Entry("model", Any, MISSING),
        _Entry("regularizer", dict[str, Any], field(default_factory=dict)),
    ]
    for section, settings in catalog.sections.items():
        # Two classes of a section may declare the same setting.
        by_name = {entry.name: entry for entry in _entries(settings)}
        if section == "data":
            by_name |= {name: _Entry(name, Any, None) for name in catalog.inputs}
        schema = _as_dataclass(section, by_name.values())
        entries.append(_Entry(section, schema, field(default_factory=schema)))
    return _as_dataclass("config", entries)


def _plugin_schema(title: str, settings: list[Setting], name: str) -> type:
    return _as_dataclass(title, [_Entry("name", str, name), *_entries(settings)])


def _as_dataclass(title: str, entries: Iterable[_Entry]) -> type:
    return make_dataclass(title, entries, repr=False, eq=False)


def _entries(settings: list[Setting]) -> Iterator[_Entry]:
    for setting in settings:
        if setting.is_in_schema:
            yield _Entry(setting.name, _checked_type(setting), field(default_factory=partial(copy, setting.default)))


def _checked_type(setting: Setting) -> Any:
    """The type for OmegaConf to check, which is Any if it can't check the annotation."""
    hint: Any = _CHECKED_BY_NAME.get(setting.annotation)
    if hint is not None and (setting.default == MISSING or isinstance(setting.default, hint)):
        return hint
    return Any


def refuse_unknown(config: Mapping[Any, Any], catalog: Catalog) -> None:
    """Refuse the unknown keys that Hydra lets through: any with a +, which includes a misspelt +group=option."""
    known = {name: names_of(settings) for name, settings in catalog.sections.items()}
    known["data"] += catalog.inputs
    unknown = []
    for section, names in known.items():
        unknown += [f"{section}.{key}" for key in config.get(section, ()) if key not in names]
    top_level = ["model", "regularizer", *catalog.sections, *names_of(catalog.command)]
    unknown += [key for key in config if key not in top_level]
    if unknown:
        raise InputError(f"There is no setting or config group {unknown[0]}. --help lists them.")


def explain_error(error: Exception, catalog: Catalog) -> str:
    """The error's message. One from Hydra or OmegaConf is reworded to say what to type instead."""
    if not isinstance(error, CONFIG_ERRORS):
        return str(error)
    cause = error.__cause__ or error
    if isinstance(error, MissingConfigException):
        return _unknown_option(error, catalog)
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


def _unknown_option(error: MissingConfigException, catalog: Catalog) -> str:
    group, _, option = (error.missing_cfg_file or "").partition("/")
    if group in catalog.plugins and option not in catalog.plugins[group]:
        return str(no_such_plugin(group, option, catalog.plugins[group], catalog.problems))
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
