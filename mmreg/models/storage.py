"""Saves and loads any fitted model. docs/model-file.md describes the file."""

import inspect
import os
import warnings
from collections.abc import Mapping
from dataclasses import asdict, replace
from importlib.metadata import version
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mmreg.data.tokenizer import Tokenizer, TokenizerSummary
from mmreg.errors import InputError, MmregWarning
from mmreg.models.archive import read_archive, write_archive
from mmreg.models.base import Model
from mmreg.models.recipes import Absent, Recipe, how_to_pass
from mmreg.models.regularizing import by_label
from mmreg.models.results import Estimate
from mmreg.models.topic_model import TopicModel
from mmreg.models.values import NotPlainData, decode, encode
from mmreg.plugins.base import Regularizer

Arrays = dict[str, np.ndarray]


def save(model: Model, path: str | os.PathLike[str]) -> None:
    check_is_fitted(model)
    arrays: Arrays = {}
    settings = model.get_params(deep=False)
    regularizers = by_label(settings.pop("regularizers"))
    tokenizers = {"tokenizer": settings.pop("tokenizer")} if isinstance(model, TopicModel) else {}
    fitted = {name: value for name, value in vars(model).items() if _is_fitted_name(type(model), name)}
    tokenizers["tokenizer_"] = fitted.pop("tokenizer_") if fitted.get("tokenizer_") is not None else None
    try:
        header = {
            "written_by": f"mmreg {version('mmreg')}",
            "model": Recipe.of("model", model.name, model, settings).to_json(arrays),
            "regularizers": [_write_regularizer(label, r, arrays) for label, r in regularizers.items()],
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
        recipe = regularizer.recipe
    else:
        recipe = Recipe.of("regularizer", label, regularizer, regularizer.get_params(deep=False))
    return recipe.to_json(arrays) | {
        "acts_on_new_documents": regularizer.for_new_documents() is not None,
        "component_names": regularizer.component_names(),
    }


def _write_tokenizer(tokenizer: Tokenizer, arrays: Arrays) -> dict[str, Any]:
    is_fitted = hasattr(tokenizer, "vocabulary_")
    settings = tokenizer.get_params(deep=False) | (tokenizer.frozen_params() if is_fitted else {})
    return Recipe.of("tokenizer", "tokenizer", tokenizer, settings).to_json(arrays) | {
        "vocabulary": tokenizer.vocabulary_.tolist() if is_fitted else None,
        "summary": encode(asdict(tokenizer.summary_), "summary", arrays) if hasattr(tokenizer, "summary_") else None,
    }


def _read_model(header: Mapping[str, Any], arrays: Arrays, given: Mapping[str, Any], path: str) -> Model:
    recipe = Recipe.from_json("model", header["model"], arrays)
    tokenizers = [(Recipe.from_json("tokenizer", t, arrays), name, t) for name, t in header["tokenizers"].items()]
    regularizers = [(Recipe.from_json("regularizer", r, arrays), r) for r in header["regularizers"]]
    needed = [recipe, *(t[0] for t in tokenizers), *(r for r, about in regularizers if about["acts_on_new_documents"])]
    _check_given(given, needed, [*needed, *(r for r, _ in regularizers)], path)

    built = [
        r.build(given, Regularizer)
        if r in needed or (r.is_installed() and not r.lacking(given))
        else Absent(r, [str(name) for name in about["component_names"]])
        for r, about in regularizers
    ]
    readers = {name: _read_tokenizer(r, about, arrays, given) for r, name, about in tokenizers}
    fitted = {"tokenizer_": readers.pop("tokenizer_")} if "tokenizer_" in readers else {}
    model = recipe.build(given, Model, regularizers=built or (), **readers)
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
    vars(model).update(fitted)
    _check_fitted(model)
    return model


def _check_given(given: Mapping[str, Any], needed: list[Recipe], recipes: list[Recipe], path: str) -> None:
    if lacking := {key: called for recipe in needed for key, called in recipe.lacking(given).items()}:
        code = {key: called for recipe in needed for key, called in recipe.own_code().items()}
        raise InputError(f"It needs your own code for {', '.join(lacking)}. {how_to_pass(code, path)}")
    keys = {key for recipe in recipes for key in recipe.own_code()}
    if unknown := given.keys() - keys:
        choices = f"Its keys are: {', '.join(sorted(keys))}" if keys else "It needs none"
        raise InputError(f"It has no use for functions[{unknown.pop()!r}]. {choices}.")


def _read_tokenizer(recipe: Recipe, about: Mapping[str, Any], arrays: Arrays, given: Mapping[str, Any]) -> Any:
    tokenizer = recipe.build(given, Tokenizer)
    if about["vocabulary"] is not None:
        tokenizer.with_vocabulary(about["vocabulary"])
    if about["summary"] is not None:
        tokenizer.summary_ = TokenizerSummary(**decode(about["summary"], arrays))
    return tokenizer


def _check_fitted(model: Model) -> None:
    """Compiled code checks no index, so the tables must agree with each other."""
    shapes = {axis: counts.shape for axis, counts in model.chains_[0].counts.items()}
    n_components = next(iter(shapes.values()))[-1]
    for chain in model.chains_:
        for axis, (n_groups, _) in shapes.items():
            _check_table(f"counts of {axis}", chain.counts[axis], (n_groups, n_components))
            _check_table(f"priors of {axis}", chain.priors[axis], (n_components,))
        for label, reached in chain.regularizers.items():
            _check_table(f"strength of {label}", np.array(reached["strength"], float), ())
    if isinstance(model, TopicModel):
        words = (model.tokenizer_ or model).vocabulary_
        if model.components_.shape != (len(model.alpha_), len(words)) or list(words) != list(model.vocabulary_):
            raise ValueError("its vocabulary doesn't match its topics")
        if not isinstance(model.seed_, int) or not 0 <= model.seed_ < 2**63:
            raise ValueError(f"its seed is {model.seed_!r}")


def _check_table(what: str, table: np.ndarray, shape: tuple[int, ...]) -> None:
    if table.shape != shape or table.size == 0:
        raise ValueError(f"the {what} have the shape {table.shape}, not {shape}")
    if table.dtype.kind != "f" or not (np.isfinite(table) & (table >= 0)).all():
        raise ValueError(f"the {what} must be finite floats, and not negative")
