"""How topics' shares depend on covariates, with tests that hold even if the model has seen the covariates."""

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mmreg.data.inputs import Documents, Table, TrainingRows, require_same_order
from mmreg.errors import InputError, MmregWarning
from mmreg.evaluation.effects import Covariates, Effects
from mmreg.evaluation.shares import shares_by_group
from mmreg.settings import require_choice
from mmreg.topics import tokens
from mmreg.topics.cross_fit import shares_to_test
from mmreg.topics.training import Training

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel

_TABLES = ("coefficients", "contrasts", "curves")


def topic_shares(model: "TopicModel", column: Any, level: float) -> pd.DataFrame:
    has_words = model.best_chain_.counts["doc"].sum(axis=1) > 0
    if not pd.api.types.is_list_like(column) or getattr(column, "ndim", 1) != 1:
        raise InputError(f'Pass a column of values, as in frame["product"], not {column!r:.60}.')
    require_same_order(model._training.X, {"column": column})
    groups = pd.Series(column)
    if len(groups) != len(has_words):
        raise InputError(f"The column has {len(groups):,} values for {len(has_words):,} training documents.")
    order = model.topic_order_
    table = shares_by_group(model.doc_topics_[has_words][:, order], groups[has_words], level)
    table["topic"] = order[table["topic"]]
    table.insert(2, "name", model.get_feature_names_out()[table["topic"]])
    return table


def estimate_effects(
    model: "TopicModel",
    formula: str,
    covariates: Any,
    table: str,
    cluster_by: Any,
    level: float,
    cross_fit: int | str,
    given: Training,
) -> pd.DataFrame:
    """`given` is the fit's arguments, if the caller passed them again."""
    check_is_fitted(model)
    require_choice("table", table, _TABLES)
    documents = model._training.X if given.X is None else given.X
    require_same_order(documents, {"covariates": covariates, "cluster_by": cluster_by, "y": given.y, **given.keywords})
    n_rows = len(model.best_chain_.counts["doc"])
    frame = Table("covariates").check(covariates, n_rows, "training document", TrainingRows(np.zeros(0), 0))
    clusters = _clusters(cluster_by, frame)
    Covariates(formula, frame, clusters)  # so that a fault shows before the refits
    shares = shares_to_test(model, clusters, cross_fit, _completed(model, given, frame))
    usable = Covariates(formula, frame, clusters, ~np.isnan(shares.values[:, 0]))
    effects = Effects(usable, shares.values, level)
    usable.warn()
    found = getattr(effects, table)()
    if found.empty:
        message = f'The formula has no {table}: a spline has only table="curves", and a category only "contrasts".'
        warnings.warn(message, MmregWarning, stacklevel=3)
    return named(found, model, shares.method)


def _completed(model: "TopicModel", given: Training, covariates: pd.DataFrame) -> Training | None:
    """The fit's arguments with the target that the model remembers, and `covariates` as any table that it reads."""
    if given.X is None:
        if given.y is not None or given.keywords:
            raise InputError(f"{min(given.keywords, default='y')} is for describing the fit again, so pass X too.")
        return None
    declared = model.all_inputs()
    known = (*declared, "vocabulary", "groupings")
    model.refuse_unread({name: value for name, value in given.keywords.items() if name not in known})
    tables: Mapping[str, Any] = {}
    if not isinstance(given.X, Documents):
        tables = {name: covariates for name, kind in declared.items() if isinstance(kind, Table)}
    y = model.training_target() if given.y is None else given.y
    return Training(tokens.materialize(given.X), y, {**tables, **given.keywords})


def named(table: pd.DataFrame, model: "TopicModel", method: str) -> pd.DataFrame:
    """The table with its topics' names and the method, and the largest topic first."""
    table.insert(table.columns.get_loc("topic") + 1, "name", model.get_feature_names_out()[table["topic"]])
    rank = np.argsort(model.topic_order_)[table["topic"]]
    return table.iloc[np.argsort(rank, kind="stable")].reset_index(drop=True).assign(method=method)


def _clusters(cluster_by: Any, frame: pd.DataFrame) -> Any:
    if isinstance(cluster_by, str):
        if cluster_by not in frame:
            raise InputError(f"cluster_by is {cluster_by!r}, and the covariates have: {', '.join(map(str, frame))}.")
        return frame[cluster_by]
    if cluster_by is not None and np.shape(cluster_by) != (len(frame),):
        raise InputError(f"cluster_by must be a column's name, or a value for each of {len(frame):,} documents.")
    return cluster_by
