"""The settings that a tracked run logs: those that apply to it, and what each "auto" became."""

from collections.abc import Iterator
from dataclasses import fields
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from mmreg.app.config import Checking, Config, Joined, Selection, flatten, section, section_defaults, setting_names
from mmreg.app.datasets.links import LINK_SETTINGS
from mmreg.app.result import Result
from mmreg.data.inputs import Column, Links
from mmreg.data.readers import CorpusFile, GraphFile, graph_file
from mmreg.data.tokenizer import Tokenizer
from mmreg.estimator.model import Model
from mmreg.settings import Settings, changed_settings, is_auto
from mmreg.topics.cross_fit import n_refits
from mmreg.topics.model import TopicModel

_MOST_WORDS = 8
_DIGITS = 4


def applying(config: Config, model: Model) -> Config:
    """The settings by dotted name, without those that nothing in this run reads. Any that was changed stays."""
    flat = flatten(config)
    for name, idle in _idle(config, model).items():
        defaults = section_defaults(config, name)
        for setting in idle & config[name].keys():
            if config[name][setting] == defaults[setting]:
                del flat[f"{name}.{setting}"]
    return flat


def _idle(config: Config, model: Model) -> dict[str, set[str]]:
    """By section, the settings that don't apply."""
    data = config["data"]
    is_graph = model.reads == "graph"
    used = {*model.all_inputs(), *setting_names(Joined)}
    used |= _of_graph(data) if is_graph else _of_documents(config, model)
    if data["metadata"] is None:
        used.remove("metadata_id")
    has_texts = not is_graph and (data["path"] is None or not section(CorpusFile, data).holds_counts())
    return {
        "data": data.keys() - used,
        "tokenizer": set() if has_texts else set(config["tokenizer"]),
        "evaluation": set() if config["evaluation"]["folds"] else {"seed"},
        "report": {"texts", "columns"} if is_graph else set(),
    }


def _of_graph(data: Config) -> set[str]:
    if data["path"] is None:
        return {"path"}
    format = section(GraphFile, data).read_as()
    return {name for name in setting_names(GraphFile) if format in graph_file.USED_BY.get(name, [format])}


def _of_documents(config: Config, model: Model) -> set[str]:
    data = config["data"]
    used = {"path", *setting_names(Selection)}
    if data["path"] is not None:
        source = section(CorpusFile, data)
        used |= set(filter(source.uses, setting_names(CorpusFile)))
        if not source.holds_counts():
            used.remove("vocabulary")
    links = [data.get(name) for name, kind in model.all_inputs().items() if isinstance(kind, Links)]
    if any(isinstance(each, str) and Path(each).is_absolute() for each in links):
        used |= set(LINK_SETTINGS)
    if any(isinstance(kind, Column) for kind in model.all_inputs().values()):
        used |= set(changed_settings(section(Checking, data)))
    if not data["by"]:
        used.remove("period")
    if not (data["by"] or data["formula"] or config["model"].get("formula")):
        used -= {"cluster_by", "cross_fit"}
    return used


def settled(result: Result) -> dict[str, str]:
    """By dotted name, the value that a fit gave to each "auto" that has a single one.

    A plugin tells it as scikit-learn's estimators do, by an attribute of the setting's name with "_" after it.
    """
    config = result.config
    model = result.model
    values = {"model.burn_in": model.burn_in_sweeps()} | dict(_learnt("model", model))
    for key, regularizer in zip(config["regularizer"], model.fitted_regularizers().values(), strict=False):
        values.update(_learnt(f"regularizer.{key}", regularizer))
    tokenizer = getattr(model, "tokenizer_", None)
    if isinstance(tokenizer, Tokenizer):
        values |= flatten(tokenizer.frozen_params(), "tokenizer.")
        values.update(_learnt("tokenizer", tokenizer))
    values |= flatten(_of_data(result), "data.")
    asked = [name for name, value in applying(config, model).items() if is_auto(value) and name in values]
    return {name: _in_short(values[name]) for name in asked if not is_auto(values[name])}


def left_to_regularizers(config: Config, model: Model) -> dict[str, str]:
    """As facts, what the regularizers chose for the settings that are "auto" by request, and not by default."""
    facts = {}
    for asked, regularizer in zip(config["regularizer"].values(), model.fitted_regularizers().values(), strict=False):
        for setting in fields(regularizer):
            is_left = is_auto(asked.get(setting.name)) and not is_auto(setting.default)
            if is_left and hasattr(regularizer, f"{setting.name}_"):
                chosen = getattr(regularizer, f"{setting.name}_")
                facts[setting.name.replace("_", " ").capitalize()] = "none" if chosen is None else _in_short(chosen)
    return facts


def _learnt(place: str, fitted: Settings) -> Iterator[tuple[str, Any]]:
    for setting in fields(fitted):
        if hasattr(fitted, f"{setting.name}_"):
            yield f"{place}.{setting.name}", getattr(fitted, f"{setting.name}_")


def _of_data(result: Result) -> Config:
    data = result.config["data"]
    model = result.model
    values: Config = {"quote": "double" if data.get("quoted", True) else "none"}
    if isinstance(model, TopicModel):
        values["cross_fit"] = n_refits(model, data["cross_fit"])
        if data["path"] is not None:
            values |= {"format": section(CorpusFile, data).read_as(), "header": True}
    elif data["path"] is not None:
        values |= {"format": section(GraphFile, data).read_as(), "directed": getattr(result.data, "directed", "auto")}
    return values


def _in_short(value: Any) -> str:
    if isinstance(value, Real) and not isinstance(value, int | np.integer):
        return f"{value:.{_DIGITS}g}"
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        if value.min() == value.max():
            return _in_short(float(value.min()))
        return (
            f"{_in_short(float(value.mean()))} on average, from {value.min():.{_DIGITS}g} to {value.max():.{_DIGITS}g}"
        )
    if isinstance(value, list) and len(value) > _MOST_WORDS:
        return f"{', '.join(map(str, value[:_MOST_WORDS]))} and {len(value) - _MOST_WORDS:,} more"
    return str(value)
