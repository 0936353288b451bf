"""What `report.texts=false` keeps out of all that is made to be shared: the page, the pictures, the model and MLflow.

Each part is shared only if it is known to be harmless, so that a new table, fact or warning stays local by default.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace
from pathlib import Path, PurePath
from typing import Any

import pandas as pd

from mmreg.app import files
from mmreg.app.config import Config, flatten
from mmreg.app.rarities import FEWEST_DOCUMENTS, SmallGroups, rare_words, record_rare_words, without_words
from mmreg.app.result import Result
from mmreg.data.corpus import Corpus
from mmreg.data.graph import Graph
from mmreg.estimator.model import Model
from mmreg.evaluation.topics import default_names
from mmreg.topics.model import TopicModel

WITHHELD = "(withheld)"
_SUMMARIES = (
    "topics",
    "tree",
    *files.BY_COVARIATES,
    "classes",
    *files.OF_CODES,
    "folds",
    "sizes",
    "batches",
    "changes",
)
"""The tables that have no row for a document or for a word."""
_COUNTS = ("Documents", "Words", "Tokens", files.CHOSEN)
"""The facts that quote nothing."""
_OF_COMPARISON = ("comparison", "n_components", "conclusion")
"""The stems of a multirun's files that hold only scores and settings."""


def withholds(config: Config) -> bool:
    return not config["report"]["texts"]


def conceal_in_model(model: Model, config: Config, data: Corpus | Graph, earlier: TopicModel | None) -> None:
    """Before a fitted model is saved, take out what it needn't hold, and record which words aren't to be shown."""
    if not (withholds(config) and isinstance(model, TopicModel) and isinstance(data, Corpus)):
        return
    if model.tokenizer_ is not None and hasattr(model.tokenizer_, "summary_"):
        summary = replace(model.tokenizer_.summary_, commonest_dropped=())
        model.tokenizer_.with_fitted_state(model.tokenizer_.fitted_state() | {"summary": asdict(summary)})
    record_rare_words(model, data, earlier)
    _name_by_common_words(model, rare_words(model))
    _name_branches_by_topics(model, rare_words(model))


def _name_by_common_words(model: TopicModel, rare: frozenset[str]) -> None:
    """Rename the topics that are called after rare words. Names that the user or a regularizer gave stay."""
    given = {name for each in model.fitted_regularizers().values() for name in each.component_names()}
    given.update(model.lineage_.given_names.values())
    names = model.topic_names_
    telling = [k for k, name in enumerate(names) if name not in given and _has_any(name, rare)]
    if not telling:
        return
    common = [at for at, word in enumerate(model.vocabulary_) if word not in rare]
    by_words = (
        default_names(model.components_[:, common], model.topic_sizes_, model.vocabulary_[common]) if common else []
    )
    new_names = {}
    for topic in telling:
        is_usable = by_words and by_words[topic] not in names
        new_names[topic] = by_words[topic] if is_usable else f"topic {topic}"
    model.rename_topics(new_names)


def _name_branches_by_topics(model: TopicModel, rare: frozenset[str]) -> None:
    """A branch that is called after rare words takes its largest topic's name, here and in what the model stores."""
    tree = model.tree()
    safe = {}
    for node, name in tree.branch_names.items():
        if _has_any(name, rare) and node not in model.lineage_.given_branch_names:
            largest = next(topic for topic in model.topic_order_ if node in tree.paths[topic])
            safe[node] = f"{tree.names[largest]} (branch {node})"
    model.rename_topics(safe)


def _has_any(name: str, rare: frozenset[str]) -> bool:
    """A word of the vocabulary may be a phrase."""
    parts = name.replace(",", " ").split()
    spans = (parts[start:end] for start in range(len(parts)) for end in range(start + 1, len(parts) + 1))
    return any(" ".join(span) in rare for span in spans)


def with_safe_summaries(result: Result) -> Result:
    """The result with no rare word or group in its summaries, from which the page and the pictures are drawn."""
    if not (withholds(result.config) and isinstance(result.model, TopicModel) and isinstance(result.data, Corpus)):
        return result
    groups = SmallGroups(result.config)
    groups.collect(result.data)
    tables = safe_summaries(result.tables, groups, result.model)
    if "favors" in tables["topics"]:
        sizes = pd.Series(result.data.classes(result.data.labels or [], result.data.target_name)).value_counts()
        favors = tables["topics"]["favors"]
        is_large = favors.astype(str).isin(sizes.index[sizes >= FEWEST_DOCUMENTS])
        tables["topics"] = tables["topics"].assign(favors=favors.astype(object).where(is_large, WITHHELD))
    return replace(result, tables=tables)


def safe_summaries(
    tables: Mapping[str, pd.DataFrame], groups: SmallGroups, model: TopicModel
) -> dict[str, pd.DataFrame]:
    """The tables, with the summaries among them made safe to share."""
    others = {name: table for name, table in tables.items() if name not in (*files.BY_COVARIATES, "label_shares")}
    by_groups = groups.left_out_of({name: table for name, table in tables.items() if name not in others})
    kept = others | by_groups
    rare = rare_words(model)
    return {name: without_words(table, rare) if name in _SUMMARIES else table for name, table in kept.items()}


def for_page(result: Result) -> Result:
    """The result without what only the analyst may read: warnings, facts that quote, and a plugin's own tables."""
    if not withholds(result.config):
        return result
    facts = {title: fact for title, fact in result.facts.items() if title in _COUNTS}
    facts["Left out"] = f"Words and groups of fewer than {FEWEST_DOCUMENTS} documents"
    warnings = []
    if result.warnings:
        warnings.append(f"The run gave {len(result.warnings)} warning(s). They may quote the data, so are left out.")
    tables = {name: table for name, table in result.tables.items() if name in files.TABLES}
    return replace(result, config=settings(result.config), facts=facts, warnings=warnings, tables=tables)


def uploads(paths: Iterable[Path], *configs: Config) -> list[Path]:
    """Those files of a run, or of the comparison of several, that tracking may have as they are."""
    if not any(map(withholds, configs)):
        return list(paths)
    shared = [files.MODEL, files.REPORT, files.METRICS, *files.of_tables(_SUMMARIES)]
    return [path for path in paths if path.name in shared or path.stem in _OF_COMPARISON]


def settings(config: Config) -> Config:
    """The config without what may quote the data: the filter, the edits, and lists such as seeds and stop words."""
    return _concealed(config, lambda _: WITHHELD) if withholds(config) else config


def may_show(key: str, config: Config) -> bool:
    """Whether the value that the command line gives to this key may be shared."""
    if not withholds(config) or key in ("model", "regularizer", "task", "load", "cluster"):
        return True
    return bool(flatten(settings(config)).get(key, WITHHELD) != WITHHELD) or key.startswith("tracking.")


def settings_of_jobs(configs: list[Config]) -> list[Config]:
    """Like `settings`, but withheld values are numbered, so that a multirun's jobs can still be told apart."""
    if not any(map(withholds, configs)):
        return configs
    numbers: dict[str, int] = {}

    def numbered(value: Any) -> str:
        return f"(withheld {numbers.setdefault(repr(value), len(numbers) + 1)})"

    return [_concealed(config, numbered) for config in configs]


def _concealed(config: Config, conceal: Callable[[Any], str]) -> Config:
    def without_lists(values: Config) -> Config:
        lists = {name: value for name, value in values.items() if not isinstance(value, str) and _has_text(value)}
        return values | {name: conceal(value) for name, value in lists.items()}

    shown = config | {name: without_lists(config[name]) for name in ("model", "tokenizer")}
    shown["regularizer"] = {label: without_lists(values) for label, values in config["regularizer"].items()}
    if config["data"]["where"] is not None:
        shown["data"] = config["data"] | {"where": conceal(config["data"]["where"])}
    if "edits" in config:
        shown["edits"] = conceal(config["edits"])
    return shown


def _has_text(value: Any) -> bool:
    if isinstance(value, Mapping):
        return bool(value)
    if isinstance(value, list | tuple):
        return any(map(_has_text, value))
    return isinstance(value, str)


def without_folders(setting: Any) -> Any:
    """A setting or a section in which an absolute path is its file's name alone, as its folders may name the user."""
    if isinstance(setting, dict):
        return {name: without_folders(value) for name, value in setting.items()}
    if not isinstance(setting, str):
        return setting
    path = PurePath(setting.strip("\"'"))
    return path.name if path.is_absolute() else setting
