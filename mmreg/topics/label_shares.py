"""Each code's share of the training documents, and the random sample that a person codes to correct it."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mmreg.errors import InputError, MmregWarning
from mmreg.evaluation.intervals import upper_quantile
from mmreg.evaluation.prevalence import Prevalence
from mmreg.evaluation.shares import rows_by_group
from mmreg.evaluation.trends import periods_of
from mmreg.settings import require_switch, require_whole
from mmreg.topics import coding

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel

_ORDER_SEED = 0x636F646573  # no seed that a user may have shuffled the rows by


def is_counted(record: coding.Record) -> np.ndarray:
    """The documents that the shares are of: all but the blanks and non-answers."""
    return ~np.isnan(record.unaided).any(axis=1)


def is_coded(record: coding.Record) -> np.ndarray:
    return ~np.isnan(record.given).any(axis=1)


class Tally:
    """The codes' shares, given a mask of the training documents that were drawn at random."""

    def __init__(
        self,
        record: coding.Record,
        is_drawn: np.ndarray,
        weights: np.ndarray | None = None,
        population: bool = False,
        level: float = 0.95,
    ) -> None:
        weights = np.ones(len(is_drawn)) if weights is None else weights
        self._codes = record.codes
        self._rows = np.flatnonzero(is_counted(record) & (weights > 0))
        if not len(self._rows):
            raise InputError("There are no shares, since every document is blank or has a weight of 0.")
        self.prevalence = Prevalence(
            predicted=record.unaided[self._rows],
            given=record.given[self._rows],
            is_drawn=is_drawn[self._rows],
            weights=weights[self._rows] / weights.max(),
            is_exclusive=not record.several,
            population=population,
            level=level,
        )

    def overall(self) -> pd.DataFrame:
        return self._table(np.arange(len(self._rows)))

    def by(self, groups: pd.Series) -> pd.DataFrame:
        """`groups` has a value, a list of values or None for each training document."""
        members = rows_by_group(groups.iloc[self._rows])
        table = pd.concat([self._table(rows) for rows in members.values()], ignore_index=True)
        table.insert(0, "group", [name for name in members for _ in self._codes])
        return table

    def _table(self, rows: np.ndarray) -> pd.DataFrame:
        shares = self.prevalence.shares(rows)
        sizes = {"size": len(rows), "sampled": int(self.prevalence.is_checked[rows].sum())}
        return pd.DataFrame({"label": self._codes, **shares._asdict(), **sizes})


def label_shares(
    model: "TopicModel", sample: Any, by: Any, weights: Any, population: bool, level: float
) -> pd.DataFrame:
    upper_quantile(level)
    require_switch("population", population)
    record = coding.record(model)
    n_documents = len(record.given)
    is_drawn = _as_mask(sample, n_documents)
    uncoded = np.flatnonzero(is_drawn & is_counted(record) & ~is_coded(record))
    if len(uncoded):
        raise InputError(
            f"{len(uncoded):,} of the sample's {is_drawn.sum():,} documents weren't coded in the fit, such as row "
            f"{uncoded[0]}. Code them all, with [] where no code applies, and fit again. Leaving out those that are "
            "hard to code would bias the shares."
        )
    if weights is not None:
        weights = checked_weights(_per_document("weights", weights, n_documents), "weights")
    tally = Tally(record, is_drawn, weights, population, level)
    if not tally.prevalence.is_checked.any():
        message = (
            "These shares are the model's own, which may be far off, so they have no interval. Code the rows of "
            "documents_to_check(), fit again with their codes, and pass those rows as sample."
        )
        warnings.warn(message, MmregWarning, stacklevel=3)
    if by is None:
        return tally.overall()
    groups = _per_document("by", by, n_documents)
    return tally.by(pd.Series(periods_of(groups)) if groups.dtype.kind == "M" else groups)


def _as_mask(sample: Any, n_documents: int) -> np.ndarray:
    if isinstance(sample, pd.DataFrame) and "row" in sample:
        sample = sample["row"]
    rows = np.asarray([] if sample is None else list(sample) if isinstance(sample, set) else sample)
    if rows.dtype == bool and rows.shape == (n_documents,):
        return rows
    if rows.ndim != 1 or (len(rows) and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n_documents)):
        raise InputError(
            f"sample must list the positions, from 0 to {n_documents - 1:,}, of the training documents that were "
            "drawn at random, as the row column of documents_to_check() does."
        )
    return np.isin(np.arange(n_documents), rows)


def _per_document(name: str, values: Any, n_documents: int) -> pd.Series:
    is_column = pd.api.types.is_list_like(values) and getattr(values, "ndim", 1) == 1
    if not is_column or len(values) != n_documents:
        raise InputError(f"{name} must have one value for each of the {n_documents:,} training documents.")
    return pd.Series(values).reset_index(drop=True)


def checked_weights(cells: pd.Series, name: str) -> np.ndarray:
    weights = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    is_bad = ~np.isfinite(weights) | (weights < 0)
    if is_bad.any():
        raise InputError(
            f"{name} needs a number of at least 0 for every document, and has none for {is_bad.sum():,}, the first "
            f"being number {is_bad.argmax() + 1:,}. A weight of 0 leaves a document out."
        )
    return weights


def documents_to_check(model: "TopicModel", n_documents: int) -> pd.DataFrame:
    """The order depends on nothing but the number of documents, so a later fit goes on where this one stops."""
    require_whole("n_documents", n_documents, 1)
    record = coding.record(model)
    order = np.random.default_rng(_ORDER_SEED).permutation(len(record.given))
    order = order[is_counted(record)[order]]
    is_done = is_coded(record)[order]
    first = len(order) if is_done.all() else int(is_done.argmin())
    return pd.DataFrame({"row": order, "coded": is_done})[first : first + n_documents].reset_index(drop=True)


def predicted_codes(model: "TopicModel", record: coding.Record, rows: np.ndarray) -> np.ndarray:
    """Rows × codes, True for the codes that the model would give these documents if nobody had coded them."""
    chosen = coding.chosen(model, pd.DataFrame(record.unaided[rows], columns=record.codes))
    return coding.as_ticks(chosen, pd.Index(record.codes))
