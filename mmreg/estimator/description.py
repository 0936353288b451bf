"""How a model file describes a model, regularizer or tokenizer: by name and settings, and never by its code."""

import inspect
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, NoReturn

import numpy as np

from mmreg.data.tokenizer import Tokenizer
from mmreg.errors import InputError
from mmreg.estimator import migrations
from mmreg.estimator.archive import decode, encode
from mmreg.estimator.plugin import Regularizer
from mmreg.estimator.registry import Registry

_registry = cache(Registry.installed)


@dataclass(frozen=True, eq=False)
class Description:
    """Classes come from the registry. Any other class or function comes from the person who loads the file."""

    kind: str
    """"model", "regularizer" or "tokenizer"."""
    name: str
    label: str
    """Its key in `load`'s `functions`. A function's key is "label.setting"."""
    own_class: str | None
    """The class's name, if it isn't a registered one."""
    settings: dict[str, Any]
    functions: dict[str, str]
    """What each setting that holds a function was called. These names only ever appear in messages."""

    @classmethod
    def of(cls, kind: str, label: str, thing: Any, settings: Mapping[str, Any]) -> "Description":
        made_by = type(thing)
        name = getattr(thing, "name", kind)
        known = Tokenizer if kind == "tokenizer" else _registry().classes[kind].get(name)
        code = {key for key, value in settings.items() if _is_code(made_by, key, value)}
        defaults = {setting.name: setting.default for setting in fields(thing)}
        functions = {key: _describe(settings[key]) for key in sorted(code) if settings[key] is not defaults[key]}
        plain = {key: value for key, value in settings.items() if key not in code}
        return cls(kind, name, label, None if made_by is known else made_by.__name__, plain, functions)

    def to_json(self, arrays: dict[str, np.ndarray]) -> dict[str, Any]:
        settings = {key: encode(value, f"{self.label}/{key}", arrays) for key, value in self.settings.items()}
        return vars(self) | {"settings": settings}

    @classmethod
    def from_json(cls, kind: str, stored: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> "Description":
        settings = {key: decode(value, arrays) for key, value in stored["settings"].items()}
        return cls(kind, stored["name"], stored["label"], stored["own_class"], settings, stored["functions"])

    def own_code(self) -> dict[str, str]:
        """What has to be passed again, by its key in `functions`."""
        own_class = {self.label: self.own_class} if self.own_class else {}
        return own_class | {f"{self.label}.{key}": called for key, called in self.functions.items()}

    def lacking(self, given: Mapping[str, Any]) -> dict[str, str]:
        return {key: called for key, called in self.own_code().items() if key not in given}

    def is_installed(self) -> bool:
        return self.own_class is not None or self.name in _registry().classes[self.kind]

    def build(self, given: Mapping[str, Any], base: type, **parts: Any) -> Any:
        """The described object. `given` is the user's own code, and `parts` are settings that were stored apart."""
        if self.own_class:
            made_by = given[self.label]
        elif self.kind == "tokenizer":
            made_by = Tokenizer
        else:
            made_by = _registry().find(self.kind, self.name)
        if not (isinstance(made_by, type) and issubclass(made_by, base)):
            raise InputError(f"functions[{self.label!r}] must be the class {self.own_class} itself, not {made_by!r}.")
        if smuggled := [key for key, value in self.settings.items() if _is_code(made_by, key, value)]:
            raise ValueError(f"it names code as the {smuggled[0]} of {self.label}")
        functions = {key: given[f"{self.label}.{key}"] for key in self.functions}
        return made_by(**self.settings, **functions, **parts)


class Absent(Regularizer):
    """Stands in for a regularizer whose code a loaded model lacks, and needs only to be fitted again."""

    description: Description = field(kw_only=False)
    names: list[str] = field(kw_only=False)

    def label(self) -> str:
        return self.description.label

    def component_names(self) -> list[str]:
        return self.names

    def term(self, counts: object) -> NoReturn:
        if code := self.description.own_code():
            raise InputError(f"fitting needs code that wasn't loaded. {how_to_pass(code)}")
        raise InputError(f"fitting needs the plugin {self.description.name}. Install it, and load the model again.")

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrations.absent_attributes(state))

    def __repr__(self) -> str:
        return f"Absent({self.label()!r})"


def how_to_pass(code: Mapping[str, str], path: str | None = None) -> str:
    pairs = ", ".join(f'"{key}": {called}' for key, called in code.items())
    file = "path" if path is None else repr(path)
    return f"Pass it again: mmreg.load({file}, functions={{{pairs}}})"


def _is_code(made_by: type, setting: str, value: Any) -> bool:
    """Whatever a setting that is annotated as Callable holds is code, since a string there is an import path.

    So is anything but a name or a path in one that is annotated as `str | object`.
    """
    annotations = (inspect.get_annotations(parent).get(setting) for parent in made_by.__mro__)
    hints = " ".join(map(str, annotations))
    is_own_object = "| object" in hints and not isinstance(value, str | os.PathLike | None)
    return callable(value) or is_own_object or (value is not None and "Callable" in hints)


def _describe(function: Any) -> str:
    if isinstance(function, str):
        return f'"{function}"'
    name = getattr(function, "__name__", "")
    if name.isidentifier():
        return name
    return "<your function>" if name else f"<your {type(function).__name__}>"
