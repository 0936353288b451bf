"""A model's shares by group and its effects, with tests that hold even if the model has seen the columns."""

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mmreg.data.inputs import Documents, Table, TrainingRows, require_same_order
from mmreg.data.passages import documents_of_passages
from mmreg.errors import InputError, MmregWarning
from mmreg.evaluation.arrays import upper_quantile
from mmreg.evaluation.covariates import Covariates
from mmreg.evaluation.effects import Effects
from mmreg.evaluation.shares import shares_by_group
from mmreg.evaluation.units import independent_units
from mmreg.settings import require_choice
from mmreg.topics import tokens
from mmreg.topics.cross_fit import Shares, shares_of_training
from mmreg.topics.themes.tree import Level
from mmreg.topics.training import Training, training_counts

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel

_TABLES = ("coefficients", "contrasts", "curves")


def topic_shares(
    model: "TopicModel",
    column: Any,
    level: float,
    cluster_by: Any,
    cross_fit: int | str,
    given: Training,
    tree_level: int | None,
) -> pd.DataFrame:
    """`given` is the fit's arguments, if the caller passed them again."""
    check_is_fitted(model)
    upper_quantile(level)
    if not pd.api.types.is_list_like(column) or getattr(column, "ndim", 1) != 1:
        raise InputError(f'Pass a column of values, as in frame["product"], not {column!r:.60}.')
    _require_same_order(model, given, {"column": column, "cluster_by": cluster_by})
    groups = pd.Series(column)
    n_rows = len(model.best_chain_.counts["doc"])
    if len(groups) != n_rows:
        raise InputError(f"The column has {len(groups):,} values for {n_rows:,} training documents.")
    nodes = nodes_on(model, tree_level)
    shares = training_shares(model, cluster_by, cross_fit, _completed(model, given, None), column)
    return by_group(nodes, added_up(shares, nodes), groups, level)


def nodes_on(model: "TopicModel", tree_level: int | None, setting: str = "tree_level") -> Level:
    """The nodes on a level of the tree, or by default the topics."""
    if tree_level is None:
        return Level.of_topics(model)
    return model.tree().level(tree_level, model.topic_sizes_, setting)


def added_up(shares: Shares, nodes: Level) -> Shares:
    """A branch's share of a document is the sum of its topics'."""
    return shares._replace(sample=shares.sample._replace(shares=shares.sample.shares @ nodes.members))


def by_group(nodes: Level, shares: Shares, groups: pd.Series, level: float = 0.95) -> pd.DataFrame:
    """`shares_by_group` with the topics' names and the method, and the largest topic first in each group."""
    order = nodes.order
    table = shares_by_group(shares.sample._replace(shares=shares.sample.shares[:, order]), groups, level)
    places = order[table["topic"]]
    table["topic"] = nodes.nodes[places]
    table.insert(2, "name", nodes.names[places])
    return table.assign(method=shares.method)


def estimate_effects(
    model: "TopicModel",
    formula: str,
    covariates: Any,
    table: str,
    cluster_by: Any,
    level: float,
    cross_fit: int | str,
    given: Training,
    tree_level: int | None,
) -> pd.DataFrame:
    """`given` is the fit's arguments, if the caller passed them again."""
    check_is_fitted(model)
    nodes = nodes_on(model, tree_level)
    require_choice("table", table, _TABLES)
    upper_quantile(level)
    _require_same_order(model, given, {"covariates": covariates, "cluster_by": cluster_by})
    n_rows = len(model.best_chain_.counts["doc"])
    frame = Table("covariates").check(covariates, n_rows, "training document", TrainingRows(np.zeros(0), 0))
    Covariates(formula, frame)  # so that a fault shows before the refits
    training = _completed(model, given, frame)
    shares = training_shares(model, _clusters(cluster_by, frame), cross_fit, training, covariates)
    found = getattr(effects_of(formula, frame, added_up(shares, nodes), level), table)()
    if found.empty:
        message = f'The formula has no {table}: a spline has only table="curves", and a category only "contrasts".'
        warnings.warn(message, MmregWarning, stacklevel=3)
    return named(found, nodes, shares.method)


def effects_of(formula: str, frame: pd.DataFrame, shares: Shares, level: float = 0.95) -> Effects:
    """With a warning for the rows that are left out."""
    if n_empty := np.isnan(shares.sample.shares[:, 0]).sum():
        warnings.warn(f"Effects leave out {n_empty:,} rows with no known word.", MmregWarning, stacklevel=4)
    covariates = Covariates(formula, frame, shares.sample.is_usable)
    covariates.warn()
    return Effects(covariates, shares.sample, level)


def training_shares(
    model: "TopicModel", cluster_by: Any, cross_fit: int | str, training: Training | None, columns: Any = None
) -> Shares:
    """The shares and units of the training documents. By default, `training` is the fit's own arguments.

    The documents, or the `columns` that they are to be compared by, may show that they are passages.
    """
    if training is not None:
        model = model._referring_to(training)
    X = model._training.X
    if X is None:
        raise InputError(
            "Shares and effects are worked out from the documents, and a model that was saved, pickled or copied has "
            "none. Pass what it was fitted on as X, with y and any other inputs."
        )
    counts = training_counts(model, X)
    units = independent_units(counts, cluster_by, documents_of_passages(X, columns))
    return shares_of_training(model, counts, units, cross_fit)


def _require_same_order(model: "TopicModel", given: Training, columns: Mapping[str, Any]) -> None:
    documents = model._training.X if given.X is None else given.X
    require_same_order(documents, {**given.keywords, "y": given.y, **columns})


def _completed(model: "TopicModel", given: Training, covariates: pd.DataFrame | None) -> Training | None:
    """The fit's arguments with the target that the model remembers, and `covariates` as any table that it reads."""
    if given.X is None:
        if given.y is not None or given.keywords:
            raise InputError(f"{min(given.keywords, default='y')} is for describing the fit again, so pass X too.")
        return None
    declared = model.all_inputs()
    known = (*declared, "vocabulary", "groupings")
    model.refuse_unread({name: value for name, value in given.keywords.items() if name not in known})
    tables: Mapping[str, Any] = {}
    if covariates is not None and not isinstance(given.X, Documents):
        tables = {name: covariates for name, kind in declared.items() if isinstance(kind, Table)}
    y = model.training_target() if given.y is None else given.y
    return Training(tokens.materialize(given.X), y, {**tables, **given.keywords})


def named(table: pd.DataFrame, nodes: Level, method: str) -> pd.DataFrame:
    """The table with its topics' names and the method, and the largest topic first."""
    table.insert(table.columns.get_loc("topic") + 1, "name", nodes.names[table["topic"]])
    rank = np.argsort(nodes.order)[table["topic"]]
    table["topic"] = nodes.nodes[table["topic"]]
    return table.iloc[np.argsort(rank, kind="stable")].reset_index(drop=True).assign(method=method)


def _clusters(cluster_by: Any, frame: pd.DataFrame) -> Any:
    if isinstance(cluster_by, str):
        if cluster_by not in frame:
            raise InputError(f"cluster_by is {cluster_by!r}, and the covariates have: {', '.join(map(str, frame))}.")
        return frame[cluster_by]
    if cluster_by is not None and np.shape(cluster_by) != (len(frame),):
        raise InputError(f"cluster_by must be a column's name, or a value for each of {len(frame):,} documents.")
    return cluster_by
