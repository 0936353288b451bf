"""Each topic's mean share in each group of documents, and whether it differs from the other groups."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from mmreg.data.column_types import natural_order
from mmreg.errors import InputError
from mmreg.evaluation.arrays import as_distributions, upper_quantile

SMALL_GROUP = 50
"""A group with fewer documents is shown as uncertain. Shares are skewed, so even its interval is rough."""
_ROUNDING = 1e-9  # shares closer than this are equal, however little they vary


def shares_by_group(
    proportions: ArrayLike, groups: ArrayLike | Sequence[Hashable], level: float = 0.95
) -> pd.DataFrame:
    """One row for each group and topic. Documents whose group is None or NaN are left out.

    A document with a list of groups counts under each. Groups come in their natural order.

    The columns are `group`, `topic` (its index), `size` (documents), `share` (their mean) with its t interval
    `lower` to `upper`, `difference` from all other documents, that difference's `p_value` after Bonferroni's
    correction for the whole table, and `differs`. A group of one document has no interval and isn't tested.
    """
    quantile = upper_quantile(level)
    shares = as_distributions(proportions, "proportions")
    cells = pd.Series(groups).reset_index(drop=True)
    if len(cells) != len(shares):
        raise InputError(f"There are {len(cells)} group values but {len(shares)} documents.")
    members = _memberships(cells).dropna().rename("group").reset_index().drop_duplicates()
    if members.empty:
        raise InputError("No document has a value to group it by.")
    codes, names = pd.factorize(members["group"], sort=True)
    if names.inferred_type == "string":
        names = pd.Index(natural_order(names))
        codes = names.get_indexer(members["group"])
    grouped = pd.DataFrame(shares[members["index"]]).groupby(codes)
    sizes = grouped.size().to_numpy()[:, None]
    means = grouped.mean().to_numpy()
    squares = grouped.var(ddof=0).to_numpy() * sizes
    with np.errstate(divide="ignore", invalid="ignore"):  # a lone document or a lone group gives NaN
        margins = stats.t.ppf(quantile, sizes - 1) * np.sqrt(squares / (sizes - 1) / sizes)
        differences, p_values = _against_the_rest(sizes, means, squares, shares[members["index"].unique()])
    p_values = np.minimum(p_values * np.isfinite(p_values).sum(), 1)
    columns = {
        "size": np.broadcast_to(sizes, means.shape),
        "share": means,
        "lower": (means - margins).clip(0, 1),
        "upper": (means + margins).clip(0, 1),
        "difference": differences,
        "p_value": p_values,
        "differs": p_values < 1 - level,
    }
    index = pd.MultiIndex.from_product([names, range(shares.shape[1])], names=["group", "topic"])
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index).reset_index()


def _memberships(cells: pd.Series) -> pd.Series:
    """An entry for each item of a list or a set. A tuple is one group, as in zip(shops, years)."""
    if cells.dtype != object:
        return cells
    return cells.map(lambda cell: [cell] if isinstance(cell, tuple) else cell).explode()


def _against_the_rest(
    sizes: np.ndarray, means: np.ndarray, squares: np.ndarray, everyone: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Differences and p-values, from each group's size, mean and sum of squared deviations."""
    total = len(everyone)
    offsets = means - everyone.mean(axis=0)
    rest = total - sizes
    differences = np.where(rest > 0, offsets * total / rest, np.nan)
    all_squares = total * everyone.var(axis=0)
    rest_squares = np.maximum(all_squares - squares - sizes * offsets * differences, 0)
    group = np.where(np.abs(differences) < _ROUNDING, 0, differences), np.sqrt(squares / (sizes - 1)), sizes
    others = 0, np.sqrt(rest_squares / (rest - 1)), rest
    # Shares are skewed, so in small groups Welch's test finds false lows and Student's false highs. Both must agree.
    welch, student = (stats.ttest_ind_from_stats(*group, *others, equal_var=pooled).pvalue for pooled in (False, True))
    return differences, np.where((sizes > 1) & (rest > 1), np.maximum(welch, student), np.nan)
