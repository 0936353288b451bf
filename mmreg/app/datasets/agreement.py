"""How well memberships agree with labels: only those that the model didn't see, and only beyond chance."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mmreg.evaluation import communities

_STANDS_FOR_LABELS = 0.05  # NMI beyond chance
_BINS = 10


def agreement(
    memberships: np.ndarray, labels: Sequence[Any], inputs: Mapping[str, Any], units: np.ndarray | None = None
) -> dict[str, float]:
    """`nmi`, or `overlapping_f1` if rows have several labels; or neither, if no two unseen labels differ.

    `labels` has a tuple for each row. `inputs` is what the fit read besides the rows' content. The rows of one of the
    `units`, such as a document's passages, count as one by chance.
    """
    codes = pd.factorize(pd.Series([tuple(each) or None for each in labels], dtype=object))[0]
    units = np.arange(len(codes)) if units is None else units
    rows = np.flatnonzero((codes >= 0) & ~_were_seen(codes, inputs, units))
    if len(np.unique(codes[rows])) < 2:
        return {}
    shares = memberships[rows]
    scored = [labels[row] for row in rows.tolist()]
    if all(len(each) == 1 for each in scored):
        return {"nmi": communities.nmi_beyond_chance(shares.argmax(axis=1), codes[rows], units[rows])}
    return {"overlapping_f1": communities.overlapping_f1_beyond_chance(shares, scored)}


def _were_seen(labels: np.ndarray, inputs: Mapping[str, Any], units: np.ndarray) -> np.ndarray:
    """The rows for which, or for whose copies, the model read a column that goes with the labels."""
    is_seen = np.zeros(len(labels), bool)
    for column in _columns(inputs):
        values = _categories(column)
        is_given = values >= 0
        both = is_given & (labels >= 0)
        if both.any() and communities.nmi_beyond_chance(values[both], labels[both], units[both]) > _STANDS_FOR_LABELS:
            is_seen |= is_given
    return np.isin(units, units[is_seen])


def _columns(inputs: Mapping[str, Any]) -> Iterator[pd.Series]:
    """The covariates, groupings and codes. Vectors and links aren't among them, as they are the rows' content."""
    for value in inputs.values():
        if isinstance(value, pd.DataFrame):
            yield from (column for _, column in value.items())
        elif getattr(value, "ndim", 1) == 1:
            yield pd.Series([(tuple(cell) or None) if isinstance(cell, list) else cell for cell in value])


def _categories(column: pd.Series) -> np.ndarray:
    """A code for each value, and -1 for none. Numbers that seldom repeat, such as times, are coded by their range."""
    is_ordered = pd.api.types.is_numeric_dtype(column) or pd.api.types.is_datetime64_any_dtype(column)
    if is_ordered and column.nunique() > max(_BINS, column.count() / 4):
        column = np.ceil(column.rank(pct=True) * _BINS)
    return pd.factorize(column)[0]
