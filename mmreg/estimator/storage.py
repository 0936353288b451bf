"""Saves and loads any fitted model. docs/reference/model-file.md describes the file."""

import inspect
import os
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cache
from importlib.metadata import version
from typing import Any, NoReturn

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mmreg.data.tokenizer import Tokenizer, TokenizerSummary
from mmreg.engine.estimate import Estimate
from mmreg.errors import InputError, MmregWarning
from mmreg.estimator.archive import NotPlainData, decode, encode, read_archive, write_archive
from mmreg.estimator.definition import GENERATORS, ModelDefinition
from mmreg.estimator.plugin import Regularizer
from mmreg.estimator.registry import Registry
from mmreg.estimator.regularizing import by_label

_registry = cache(Registry.installed)


@dataclass(frozen=True, eq=False)
class Description:
    """A model, regularizer or tokenizer as a file has it: by name and settings, and never by its code.

    Classes come from the registry. Any other class or function comes from the person who loads the file.
    """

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
        if self.own_class:
            made_by = given[self.label]
        else:
            made_by = Tokenizer if self.kind == "tokenizer" else _registry().find(self.kind, self.name)
        if not (isinstance(made_by, type) and issubclass(made_by, base)):
            raise InputError(f"functions[{self.label!r}] must be the class {self.own_class} itself, not {made_by!r}.")
        if smuggled := [key for key, value in self.settings.items() if _is_code(made_by, key, value)]:
            raise ValueError(f"it names code as the {smuggled[0]} of {self.label}")
        return made_by(**self.settings, **{key: given[f"{self.label}.{key}"] for key in self.functions}, **parts)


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

    def __repr__(self) -> str:
        return f"Absent({self.label()!r})"


def how_to_pass(code: Mapping[str, str], path: str | None = None) -> str:
    pairs = ", ".join(f'"{key}": {called}' for key, called in code.items())
    return f"Pass it again: mmreg.load({'path' if path is None else repr(path)}, functions={{{pairs}}})"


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
    return name if name.isidentifier() else f"<your {'function' if name else type(function).__name__}>"


Arrays = dict[str, np.ndarray]


def save(model: ModelDefinition, path: str | os.PathLike[str]) -> None:
    check_is_fitted(model)
    arrays: Arrays = {}
    settings = model.get_params(deep=False)
    del settings["regularizers"]
    if isinstance(settings["random_state"], GENERATORS):
        settings["random_state"] = model.seed_
    tokenizers = {"tokenizer": settings.pop("tokenizer")} if isinstance(settings.get("tokenizer"), Tokenizer) else {}
    state: Any = model.__getstate__()
    fitted = {name: value for name, value in state.items() if _is_fitted_name(type(model), name)}
    tokenizers["tokenizer_"] = fitted.pop("tokenizer_") if fitted.get("tokenizer_") is not None else None
    try:
        header = {
            "written_by": f"mmreg {version('mmreg')}",
            "model": Description.of("model", model.name, model, settings).to_json(arrays),
            "regularizers": [_write_regularizer(label, r, arrays) for label, r in model.fitted_regularizers().items()],
            "tokenizers": {name: _write_tokenizer(t, arrays) for name, t in tokenizers.items() if t is not None},
            "chains": encode([vars(chain) for chain in fitted.pop("chains_")], "chains", arrays),
            "attributes": _write_attributes(fitted, arrays),
        }
    except NotPlainData as error:
        raise InputError(f"The model can't be saved: {error}. Use numbers, strings, lists, dicts or arrays.") from None
    write_archive(path, "model", header, arrays)


def load(path: str | os.PathLike[str], functions: Mapping[str, Any] | None = None) -> Any:
    """The model that `save` wrote. No code that the file names is imported or run.

    `functions` supplies your own functions and classes again. When one is needed, the error gives its key.
    """
    if not isinstance(functions, Mapping | None):
        raise InputError(f'functions must be a dict such as {{"tokenizer.split": split}}, not {functions!r}.')
    header, arrays = read_archive(path, "model")
    try:
        return _read_model(header, arrays, functions or {}, str(path))
    except InputError as error:
        raise type(error)(f"{path} can't be loaded. {error}") from None
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"The model file {path} is damaged, or made for another release: {cause}.") from None


def _is_fitted_name(model_class: type, name: str) -> bool:
    """As scikit-learn names what fitting learns, and never a method or a property."""
    inherited = inspect.getattr_static(model_class, name, None)
    is_public = name.isidentifier() and not name.startswith("_")
    return is_public and name.endswith("_") and not (callable(inherited) or hasattr(inherited, "__get__"))


def _write_attributes(fitted: Mapping[str, Any], arrays: Arrays) -> dict[str, Any]:
    written = {}
    for name, value in fitted.items():
        try:
            written[name] = encode(value, name, arrays)
        except NotPlainData as error:
            warnings.warn(f"The saved model will lack {name}: {error}.", MmregWarning, stacklevel=4)
    return written


def _write_regularizer(label: str, regularizer: Regularizer, arrays: Arrays) -> dict[str, Any]:
    if isinstance(regularizer, Absent):
        description = regularizer.description
    else:
        description = Description.of("regularizer", label, regularizer, regularizer.get_params(deep=False))
    return description.to_json(arrays) | {
        "acts_on_new_documents": regularizer.for_new_documents() is not None,
        "component_names": regularizer.component_names(),
    }


def _write_tokenizer(tokenizer: Tokenizer, arrays: Arrays) -> dict[str, Any]:
    is_fitted = hasattr(tokenizer, "vocabulary_")
    settings = tokenizer.get_params(deep=False) | (tokenizer.frozen_params() if is_fitted else {})
    return Description.of("tokenizer", "tokenizer", tokenizer, settings).to_json(arrays) | {
        "vocabulary": tokenizer.vocabulary_.tolist() if is_fitted else None,
        "summary": encode(asdict(tokenizer.summary_), "summary", arrays) if hasattr(tokenizer, "summary_") else None,
    }


def _read_model(header: Mapping[str, Any], arrays: Arrays, given: Mapping[str, Any], path: str) -> ModelDefinition:
    description = Description.from_json("model", header["model"], arrays)
    tokenizers = [(Description.from_json("tokenizer", t, arrays), name, t) for name, t in header["tokenizers"].items()]
    regularizers = [(Description.from_json("regularizer", r, arrays), r) for r in header["regularizers"]]
    needed = [
        description,
        *(t[0] for t in tokenizers),
        *(r for r, about in regularizers if about["acts_on_new_documents"]),
    ]
    _check_given(given, needed, [*needed, *(r for r, _ in regularizers)], path)

    built = [
        r.build(given, Regularizer)
        if r in needed or (r.is_installed() and not r.lacking(given))
        else Absent(r, [str(name) for name in about["component_names"]])
        for r, about in regularizers
    ]
    readers = {name: _read_tokenizer(r, about, arrays, given) for r, name, about in tokenizers}
    fitted = {"tokenizer_": readers.pop("tokenizer_")} if "tokenizer_" in readers else {}
    model = description.build(given, ModelDefinition, regularizers=built or (), **readers)
    model.check_settings()
    for name, value in header["attributes"].items():
        if not _is_fitted_name(type(model), name):
            raise ValueError(f"it sets {name}, which isn't a fitted attribute")
        fitted[name] = decode(value, arrays)
    # A label can come from a function's name, and the function may have another by now.
    labels = dict(zip((r.label for r, _ in regularizers), by_label(built), strict=True))
    chains = [Estimate(**chain) for chain in decode(header["chains"], arrays)]
    fitted["chains_"] = [
        replace(chain, regularizers={labels.get(label, label): v for label, v in chain.regularizers.items()})
        for chain in chains
    ]
    model.__setstate__(fitted)
    _check_fitted(model)
    return model


def _check_given(
    given: Mapping[str, Any], needed: list[Description], descriptions: list[Description], path: str
) -> None:
    if lacking := {key: called for description in needed for key, called in description.lacking(given).items()}:
        code = {key: called for description in needed for key, called in description.own_code().items()}
        raise InputError(f"It needs your own code for {', '.join(lacking)}. {how_to_pass(code, path)}")
    keys = {key for description in descriptions for key in description.own_code()}
    if unknown := given.keys() - keys:
        choices = f"Its keys are: {', '.join(sorted(keys))}" if keys else "It needs none"
        raise InputError(f"It has no use for functions[{unknown.pop()!r}]. {choices}.")


def _read_tokenizer(
    description: Description, about: Mapping[str, Any], arrays: Arrays, given: Mapping[str, Any]
) -> Any:
    tokenizer = description.build(given, Tokenizer)
    if about["vocabulary"] is not None:
        tokenizer.with_vocabulary(about["vocabulary"])
    if about["summary"] is not None:
        tokenizer.summary_ = TokenizerSummary(**decode(about["summary"], arrays))
    return tokenizer


def _check_fitted(model: ModelDefinition) -> None:
    """Compiled code checks no index, so the tables must agree with each other."""
    shapes = {axis: counts.shape for axis, counts in model.chains_[0].counts.items()}
    n_components = next(iter(shapes.values()))[-1]
    for chain in model.chains_:
        for axis, (n_groups, _) in shapes.items():
            _check_table(f"counts of {axis}", chain.counts[axis], (n_groups, n_components))
            prior = chain.priors[axis]
            _check_table(f"priors of {axis}", prior, (n_groups, n_components) if prior.ndim == 2 else (n_components,))
        for label, reached in chain.regularizers.items():
            _check_table(f"strength of {label}", np.array(reached["strength"], float), ())
    model.check_loaded()


def _check_table(what: str, table: np.ndarray, shape: tuple[int, ...]) -> None:
    if table.shape != shape or table.size == 0:
        raise ValueError(f"the {what} have the shape {table.shape}, not {shape}")
    if table.dtype.kind != "f" or not (np.isfinite(table) & (table >= 0)).all():
        raise ValueError(f"the {what} must be finite floats, and not negative")
