"""Saves and loads any fitted model. docs/reference/model-file.md describes the file."""

import inspect
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mmreg.data.tokenizer import Tokenizer
from mmreg.engine.estimate import Estimate
from mmreg.errors import InputError, MmregWarning
from mmreg.estimator import migrations
from mmreg.estimator.archive import File, NotPlainData, decode, encode, name_of_file, read_archive, write_archive
from mmreg.estimator.definition import GENERATORS, ModelDefinition, is_learnt
from mmreg.estimator.description import Absent, Description, how_to_pass
from mmreg.estimator.plugin import Regularizer
from mmreg.estimator.regularizing import by_label

Arrays = dict[str, np.ndarray]


class _Part(NamedTuple):
    """A regularizer or a tokenizer in a file."""

    description: Description
    entry: Mapping[str, Any]
    """All that the header says of it."""


def save(model: ModelDefinition, path: File) -> None:
    check_is_fitted(model)
    arrays: Arrays = {}
    try:
        header = _write_model(model, arrays)
    except NotPlainData as error:
        raise InputError(f"The model can't be saved: {error}. Use numbers, strings, lists, dicts or arrays.") from None
    write_archive(path, "model", header, arrays)


def _write_model(model: ModelDefinition, arrays: Arrays) -> dict[str, Any]:
    """The file's header. The arrays that it refers to are added to `arrays`."""
    settings = model.get_params(deep=False)
    del settings["regularizers"]
    if isinstance(settings["random_state"], GENERATORS):
        settings["random_state"] = model.seed_
    state: Any = model.__getstate__()
    fitted = {name: value for name, value in state.items() if _is_fitted_name(type(model), name)}
    chains = [vars(chain) for chain in fitted.pop("chains_")]
    tokenizers = {}
    if isinstance(settings.get("tokenizer"), Tokenizer):
        tokenizers["tokenizer"] = settings.pop("tokenizer")
    if fitted.get("tokenizer_") is not None:
        tokenizers["tokenizer_"] = fitted.pop("tokenizer_")
    regularizers = model.fitted_regularizers()
    return {
        "written_by": f"mmreg {version('mmreg')}",
        "model": Description.of("model", model.name, model, settings).to_json(arrays),
        "regularizers": [_write_regularizer(label, each, arrays) for label, each in regularizers.items()],
        "tokenizers": {name: _write_tokenizer(each, arrays) for name, each in tokenizers.items()},
        "chains": encode(chains, "chains", arrays),
        "attributes": _write_attributes(fitted, arrays),
    }


def load(path: File, functions: Mapping[str, Any] | None = None) -> Any:
    """The model that `save` wrote. No code that the file names is imported or run.

    `functions` supplies your own functions and classes again. When one is needed, the error gives its key.
    """
    if not isinstance(functions, Mapping | None):
        raise InputError(f'functions must be a dict such as {{"tokenizer.split": split}}, not {functions!r}.')
    header, arrays = read_archive(path, "model")
    name = name_of_file(path)
    try:
        return _read_model(migrations.model_header(header), arrays, functions or {}, name)
    except InputError as error:
        raise type(error)(f"{name} can't be loaded. {error}") from None
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"The model file {name} is damaged, or made for another release: {cause}.") from None


def _is_fitted_name(model_class: type, name: str) -> bool:
    """As scikit-learn names what fitting learns, and never a method or a property."""
    inherited = inspect.getattr_static(model_class, name, None)
    hides_code = callable(inherited) or hasattr(inherited, "__get__")
    return name.isidentifier() and is_learnt(name) and not hides_code


def _write_attributes(fitted: Mapping[str, Any], arrays: Arrays) -> dict[str, Any]:
    written = {}
    for name, value in fitted.items():
        try:
            written[name] = encode(value, name, arrays)
        except NotPlainData as error:
            warnings.warn(f"The saved model will lack {name}: {error}.", MmregWarning, stacklevel=5)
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
    learnt = {name: encode(value, name, arrays) for name, value in tokenizer.fitted_state().items()}
    return Description.of("tokenizer", "tokenizer", tokenizer, settings).to_json(arrays) | learnt


def _read_model(header: Mapping[str, Any], arrays: Arrays, given: Mapping[str, Any], path: str) -> ModelDefinition:
    description = Description.from_json("model", header["model"], arrays)
    tokenizer_parts = {name: _part("tokenizer", entry, arrays) for name, entry in header["tokenizers"].items()}
    regularizer_parts = [_part("regularizer", entry, arrays) for entry in header["regularizers"]]
    needed = [description, *(part.description for part in tokenizer_parts.values())]
    needed += [part.description for part in regularizer_parts if part.entry["acts_on_new_documents"]]
    _check_given(given, needed, [part.description for part in regularizer_parts], path)

    regularizers = [_read_regularizer(part, given) for part in regularizer_parts]
    tokenizers = {name: _read_tokenizer(*part, arrays, given) for name, part in tokenizer_parts.items()}
    fitted = {"tokenizer_": tokenizers.pop("tokenizer_")} if "tokenizer_" in tokenizers else {}
    model = description.build(given, ModelDefinition, regularizers=regularizers or (), **tokenizers)
    model.check_settings()
    for name, value in header["attributes"].items():
        if not _is_fitted_name(type(model), name):
            raise ValueError(f"it sets {name}, which isn't a fitted attribute")
        fitted[name] = decode(value, arrays)
    # A label can come from a function's name, and the function may have another by now.
    stored_labels = [part.description.label for part in regularizer_parts]
    labels = dict(zip(stored_labels, by_label(regularizers), strict=True))
    fitted["chains_"] = [_read_chain(chain, labels) for chain in decode(header["chains"], arrays)]
    model.__setstate__(fitted)
    _check_fitted(model)
    return model


def _part(kind: str, entry: Mapping[str, Any], arrays: Arrays) -> _Part:
    return _Part(Description.from_json(kind, entry, arrays), entry)


def _check_given(
    given: Mapping[str, Any], needed: Sequence[Description], optional: Sequence[Description], path: str
) -> None:
    """Refuse `load`'s `functions` if it lacks code that a `needed` part has, or has a key that no part has."""
    code = {key: called for description in needed for key, called in description.own_code().items()}
    if lacking := [key for key in code if key not in given]:
        raise InputError(f"It needs your own code for {', '.join(lacking)}. {how_to_pass(code, path)}")
    keys = {key for description in (*needed, *optional) for key in description.own_code()}
    if unknown := given.keys() - keys:
        choices = f"Its keys are: {', '.join(sorted(keys))}" if keys else "It needs none"
        raise InputError(f"It has no use for functions[{unknown.pop()!r}]. {choices}.")


def _read_regularizer(part: _Part, given: Mapping[str, Any]) -> Regularizer:
    """One that acts in training alone may lack its code or its plugin, and then gets a stand-in."""
    description = part.description
    is_available = description.is_installed() and not description.lacking(given)
    if is_available or part.entry["acts_on_new_documents"]:
        return description.build(given, Regularizer)
    return Absent(description, [str(name) for name in part.entry["component_names"]])


def _read_chain(stored: Mapping[str, Any], labels: Mapping[str, str]) -> Estimate:
    chain = Estimate(**stored)
    return replace(chain, regularizers={labels.get(label, label): each for label, each in chain.regularizers.items()})


def _read_tokenizer(
    description: Description, about: Mapping[str, Any], arrays: Arrays, given: Mapping[str, Any]
) -> Any:
    learnt = {name: decode(about[name], arrays) for name in ("vocabulary", "summary", "stemmer")}
    learnt["languages"] = decode(about.get("languages"), arrays)
    return description.build(given, Tokenizer).with_fitted_state(learnt)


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
    if model.choice_ and model.choice_.n_components != n_components:
        raise ValueError(f"it has {n_components} components, and its record says {model.choice_.n_components}")
    model.as_fitted().check_loaded()


def _check_table(what: str, table: np.ndarray, shape: tuple[int, ...]) -> None:
    if table.shape != shape or table.size == 0:
        raise ValueError(f"the {what} have the shape {table.shape}, not {shape}")
    if table.dtype.kind != "f" or not (np.isfinite(table) & (table >= 0)).all():
        raise ValueError(f"the {what} must be finite floats, and not negative")
