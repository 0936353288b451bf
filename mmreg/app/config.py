"""A run's config: the app's own settings, and how a config becomes a model.

Models, regularizers, the tokenizer and the readers declare their settings themselves.
"""

import dataclasses
import pkgutil
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import Field, fields
from typing import Any, NamedTuple, TypeAlias, TypeVar

import yaml
from omegaconf import MISSING

from mmreg.data.readers import CorpusFile, GraphFile
from mmreg.data.readers.files import existing, open_text
from mmreg.data.tokenizer import Tokenizer
from mmreg.errors import InputError, MmregWarning, PluginError, describe_failure
from mmreg.estimator.model import Model
from mmreg.estimator.registry import Registry
from mmreg.settings import Settings

Config: TypeAlias = dict[str, Any]
"""A run's resolved settings, as plain data."""
S = TypeVar("S", bound=Settings)


class Command(Settings):
    """The top level of the config."""

    task: str = "fit"
    load: str | None = None
    """A model file, a run's folder or an MLflow run; for resume, a checkpoint."""
    functions: Sequence[str] = ()
    """The import paths of your own functions that the loaded file needs. No others are imported."""
    text: str | None = None
    """For explain, the document."""
    names: Mapping[Any, str] | None = None
    """For rename, the new names by old name or number."""
    namer: str | None = None
    """For rename, the import path of your own function from a topic's typical texts and words to its name."""
    edits: Sequence[Mapping[str, Any]] | str | None = None
    """For edit, a list such as [{merge: [3, 7]}, {drop: 5}], or a YAML file of one."""
    n_new_components: int | str | None = None
    """For update, how many topics to add. auto finds them, and is the default if K was auto. Otherwise it is 0."""
    past_weight: Any = "auto"
    """For update, what a token of the past counts for, where a new one counts 1. auto lets the oldest fade."""
    word: str | None = None
    """For word_topics, a word, a phrase or a pattern."""
    topic: str | None = None
    """For top_documents, a topic's number or name."""
    n_documents: int = 10
    """How many documents top_documents shows."""
    batch_size: int = 5000
    """Rows that predict holds at once."""
    checkpoint_seconds: float = 60.0
    cluster: str | None = None
    """Fit on Dask workers: "local", or a scheduler's address."""


class Selection(Settings):
    """The settings under `data` that apply once a file of documents is read."""

    where: str | None = None
    passage_words: int | None = None
    """Cut each text into passages of about this many words, which keep its columns."""
    keep: Sequence[str] = ()
    """Columns to carry into documents.csv and predictions.csv."""
    by: Sequence[str] = ()
    """Columns by which shares.csv gives the topics' shares."""
    period: str | float = "auto"
    """For numbers and dates in `by`: hour, day, week, month, quarter, year, decade, a width, or none for groups."""
    formula: str | None = None
    """Covariates whose effects go to effects.csv, as in "treatment * party + bs(day, df=10)"."""
    cluster_by: str | None = None
    """A column, such as the author, within which documents needn't be independent, for `by` and `formula`."""
    cross_fit: int | str = "auto"
    """Refits that keep the tests honest. "auto" is 5 if the model reads more than the texts, and otherwise 0."""
    tree_level: int | None = None
    """A level of the tree, 1 being the coarsest, for which `by` and `formula` also write level_shares.csv and so on."""
    groupings: Sequence[str] = ()
    """Columns that the model gets as axes, besides those that a regularizer's `over` names."""


class Checking(Settings):
    """The settings under `data` for the codes' percentages."""

    checked: Sequence[str] | str | None = None
    """to_check.csv with its codes filled in, or a list of such files."""
    to_check: int | None = None
    """How many more texts to_check.csv lists. None is 100, in a run that has a codebook."""
    margin: float = 0.05
    """The run says how many more texts would bring every code's interval within ± this share."""
    survey_weights: str | None = None
    """A column of weights for the codes' percentages."""
    population: bool = False
    """Whether the intervals are for a population that the texts were drawn from, rather than for the texts."""


class Joined(Settings):
    """The settings under `data` that add columns, to documents or to nodes."""

    metadata: str | None = None
    """A table with a row for each document or node."""
    metadata_id: str | None = "auto"
    """The column of `metadata` that has the ids. "auto" is the one that `id` names, and None joins row by row."""


class Evaluation(Settings):
    folds: int = 1
    """0 holds nothing out, 1 holds out a fifth once, and more cross-validate."""
    seed: int = 0


class Report(Settings):
    """What report.html holds."""

    texts: bool = True
    """With false, no text, id or column of a document goes into it, the pictures, the model file or MLflow."""
    columns: Sequence[str] | None = None
    """Columns to filter its documents by. None is the target, and those that the other settings name."""
    documents: int = 25_000
    """The most documents or nodes that it holds. Any more are sampled."""
    megabytes: float = 9.0
    """Its largest size. Documents are sampled to keep within it."""


class Tracking(Settings):
    enabled: bool = True
    uri: str | None = None
    """None is MLFLOW_TRACKING_URI if that is set, or else mlflow.db in the working directory."""
    experiment: str = "mmreg"
    run_name: str | None = None


class Paper(Settings):
    """The settings of task=paper."""

    data: str | None = None
    """A folder that holds the corpora, at any depth."""
    quick: bool = False
    """Few documents, sweeps and folds, to check that everything runs."""
    corpora: Sequence[str] = ("books", "dvd", "kitchen", "electronics", "movies")
    experiments: Sequence[str] = ("table1", "table2", "table3", "table4", "figure4", "figure6")
    recipes: Sequence[str] = ("paper", "defaults")


SECTIONS: dict[str, tuple[type[Settings], ...]] = {
    "data": (CorpusFile, Selection, Checking, Joined, GraphFile),
    "tokenizer": (Tokenizer,),
    "evaluation": (Evaluation,),
    "report": (Report,),
    "tracking": (Tracking,),
    "paper": (Paper,),
}
"""The classes whose fields make up each section of the config."""


class _Part(NamedTuple):
    """The model, the tokenizer or a regularizer, as a config has it."""

    place: str
    cls: type[Settings]
    values: Config


def input_settings(data: Config) -> Config:
    """The `data` settings that stand for plugins' inputs, and are set."""
    own = setting_names(*SECTIONS["data"])
    return {name: value for name, value in data.items() if name not in own and value is not None}


def section_defaults(config: Config, name: str) -> Config:
    """The settings of one of the config's SECTIONS, each at its default. A plugin's input defaults to None."""
    own = {each.name: default_of(each) for cls in SECTIONS[name] for each in fields(cls)}
    return dict.fromkeys(config[name]) | own


def file_settings(data: Config) -> dict[str, str]:
    """The `data` settings that may name a file, and are set."""
    names = ["path", "labels", "vocabulary", "metadata", "checked", *input_settings(data)]
    return {name: data[name] for name in names if isinstance(data.get(name), str)}


def flatten(config: Config, prefix: str = "") -> Config:
    """The settings under the dotted names that the command line uses."""
    flat: Config = {}
    for key, value in config.items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def as_list(value: Any) -> list[str]:
    """A setting that may be None, one name or several, as a list of names."""
    if value is None:
        return []
    if isinstance(value, list | tuple):
        return [str(each) for each in value]
    return [str(value)]


def section(cls: type[S], values: Config) -> S:
    """An instance of `cls`, made from the values that it has settings for."""
    return cls(**{name: values[name] for name in setting_names(cls)})


def setting_names(*classes: type[Settings]) -> list[str]:
    return [setting.name for cls in classes for setting in fields(cls)]


def default_of(setting: Field) -> Any:
    if setting.default_factory is not dataclasses.MISSING:
        return setting.default_factory()
    if setting.default is dataclasses.MISSING:
        return MISSING
    return list(setting.default) if isinstance(setting.default, tuple) else setting.default


def refuse_unused(config: Config, name: str, cls: type[Settings], reason: str, but: Collection[str] = ()) -> None:
    """Refuse a setting of `cls` that the section `name` changes from its default, unless it is listed in `but`."""
    for setting in fields(cls):
        if setting.name not in but and config[name][setting.name] != default_of(setting):
            raise InputError(f"{name}.{setting.name} doesn't apply: {reason}.")


def settle(config: Config, registry: Registry) -> Config:
    """The config without unselected regularizers, and with each mapping that was given as a YAML file read in."""
    selected = {}
    for key, entry in config["regularizer"].items():
        if isinstance(entry, dict) and "name" in entry:
            selected[key] = dict(entry)
        else:
            message = f"regularizer.{key} has settings but isn't selected, so it is off."
            warnings.warn(message, MmregWarning, stacklevel=2)
    settled = config | {"model": dict(config["model"]), "regularizer": selected}
    for part in _parts(settled, registry):
        _read_mappings(part)
    return settled


def _read_mappings(part: _Part) -> None:
    """Replace each of the part's values that is a YAML file, or YAML in braces, by what it holds."""
    for setting in fields(part.cls):
        value = part.values.get(setting.name)
        if not isinstance(value, str) or value == MISSING:
            continue
        if "Mapping" in str(setting.type):
            part.values[setting.name] = read_yaml(value, setting.name)
        elif setting.type is Any and value.startswith("{"):
            part.values[setting.name] = read_yaml(value, setting.name, yaml.SafeLoader)


def build_model(config: Config, registry: Registry) -> Model:
    model, tokenizer, *regularizers = map(_instance, _parts(config, registry))
    model.regularizers = regularizers
    if hasattr(model, "tokenizer"):
        model.tokenizer = tokenizer
    model.check_settings()
    return model


def import_paths(config: Config, registry: Registry) -> list[str]:
    """The functions that building and fitting this config would import."""
    paths = []
    for part in _parts(config, registry):
        for setting in fields(part.cls):
            value = part.values.get(setting.name)
            if "Callable" in str(setting.type) and isinstance(value, str):
                paths.append(value)
    return paths


def import_function(path: str) -> Callable[..., Any]:
    try:
        return pkgutil.resolve_name(path)
    except Exception as error:
        raise PluginError(f"The function {path} can't be imported: {describe_failure(error)}.") from None


def read_yaml(source: str, setting: str, loader: Any = yaml.BaseLoader) -> Any:
    """A file, or a mapping in braces. Values are text by default, so the word `no` and the id 007 stay so."""
    if source.startswith("{") and source.endswith("}"):
        try:
            return yaml.load(source, loader)
        except yaml.YAMLError:
            advice = 'Write it as {name: value, ...}, with "double quotes" around any that has : , [ ] { or }.'
            raise InputError(f"Can't read {setting}={source}. {advice}") from None
    with open_text(existing(source, setting), "utf-8") as stream:
        try:
            return yaml.load(stream, loader)
        except yaml.YAMLError as error:
            cause = " ".join(str(error).split())
            raise InputError(f"{source} is not valid YAML: {cause}") from None


def _parts(config: Config, registry: Registry) -> Iterator[_Part]:
    """The model, the tokenizer and each regularizer, in that order."""
    yield _Part("model", registry.find("model", config["model"]["name"]), config["model"])
    yield _Part("tokenizer", Tokenizer, config["tokenizer"])
    for key, values in config["regularizer"].items():
        yield _Part(f"regularizer.{key}", registry.find("regularizer", values["name"]), values)


def _instance(part: _Part) -> Any:
    """Like `section`, for a plugin: it checks the keys, and imports the functions that are given by path."""
    place, cls, values = part
    hints = {setting.name: str(setting.type) for setting in fields(cls)}
    arguments = {name: value for name, value in values.items() if name != "name"}
    for name, value in arguments.items():
        if name not in hints:
            raise InputError(f"There is no setting {place}.{name}. Choose from: {', '.join(hints)}.")
        if value == MISSING:
            raise InputError(f"{place}.{name} has no default. Set it.")
        takes_paths = "str" in hints[name].split(" | ")
        if "Callable" in hints[name] and isinstance(value, str) and not takes_paths:
            arguments[name] = import_function(value)
    return cls(**arguments)
