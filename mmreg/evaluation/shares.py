"""Each topic's mean share in each group of documents, and whether it differs from the other groups.

The figures are those of `Regression` on one group against the rest. They are worked out from sums, for all the groups
at once, since a regression for each would take time in proportion to groups × documents.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mmreg.data.column_types import natural_order
from mmreg.errors import InputError
from mmreg.evaluation.arrays import as_distributions
from mmreg.evaluation.intervals import Estimates, Noise, Sample, Weights
from mmreg.evaluation.units import membership

SMALL_GROUP = 50
"""A group with fewer documents is shown as uncertain."""


def shares_by_group(
    proportions: ArrayLike | Sample, groups: ArrayLike | Sequence[Hashable], level: float = 0.95
) -> pd.DataFrame:
    """One row for each group and topic. Documents whose group is None or NaN are left out.

    A document with a list of groups counts under each. Groups come in their natural order. Plain proportions are
    taken as independent, and a `Sample` says which are.

    The columns are `group`, `topic` (its index), `size` (documents), `units` (independent ones), `share` (the mean)
    with its interval `lower` to `upper`, and its `difference` from all other documents with an interval too. That
    difference's `p_value` has Bonferroni's correction for the whole table, and gives `differs`. A group that is all
    one unit has no interval and isn't tested.
    """
    sample = proportions if isinstance(proportions, Sample) else Sample.of(as_distributions(proportions, "proportions"))
    cells = pd.Series(groups).reset_index(drop=True)
    if len(cells) != len(sample.shares):
        raise InputError(f"There are {len(cells)} group values but {len(sample.shares)} documents.")
    rows, codes, names = _members(cells[sample.is_usable])
    grouped = _Groups(sample.take(cells.index.isin(rows)), pd.factorize(rows)[0], codes)
    shares = grouped.means().as_shares(level)
    differences = grouped.differences().as_differences(level, sample.n_tests * grouped.n_comparisons)
    columns = {
        "size": grouped.sizes,
        "units": grouped.n_units,
        "share": shares["estimate"],
        "lower": shares["lower"],
        "upper": shares["upper"],
        "difference": differences["estimate"],
        "difference_lower": differences["lower"],
        "difference_upper": differences["upper"],
        "p_value": differences["p_adjusted"],
        "differs": differences["differs"],
    }
    shape = shares["estimate"].shape
    index = pd.MultiIndex.from_product([names, range(shape[1])], names=["group", "topic"])
    flat = {name: np.broadcast_to(values, shape).ravel() for name, values in columns.items()}
    return pd.DataFrame(flat, index).reset_index()


def rows_by_group(cells: pd.Series) -> dict[Hashable, np.ndarray]:
    """The positions of each group's documents, with the groups as `shares_by_group` has them."""
    rows, codes, names = _members(cells.reset_index(drop=True))
    positions = pd.Series(rows).groupby(codes).indices
    return {name: rows[positions[code]] for code, name in enumerate(names)}


def _members(cells: pd.Series) -> tuple[np.ndarray, np.ndarray, pd.Index]:
    """For each time that a document is in a group, its index and the group's number; and the groups in order."""
    members = _memberships(cells).dropna().rename("group").reset_index().drop_duplicates()
    if members.empty:
        raise InputError("No document has a value to group it by.")
    codes, names = pd.factorize(members["group"], sort=True)
    if names.inferred_type == "string":
        names = pd.Index(natural_order(names))
        codes = names.get_indexer(members["group"])
    return members["index"].to_numpy(), codes, names


def _memberships(cells: pd.Series) -> pd.Series:
    """An entry for each item of a list or a set. A tuple is one group, as in zip(shops, years)."""
    if cells.dtype != object:
        return cells
    return cells.map(lambda cell: [cell] if isinstance(cell, tuple) else cell).explode()


class _Part(NamedTuple):
    """What some documents of one unit bring to the mean of a group, or of the rest."""

    weight: np.ndarray  # their total
    squares: np.ndarray  # of their weights
    inflation: np.ndarray  # of their residuals, for their leverage
    pull: np.ndarray  # on the mean, so corrected

    @classmethod
    def of(cls, n_documents: np.ndarray, sums: np.ndarray, n_all: np.ndarray, means: np.ndarray) -> "_Part":
        each = 1 / np.maximum(n_all, 1)
        inflation = np.sqrt(n_all / np.maximum(n_all - n_documents, 1)) * (n_documents < n_all)
        return cls(
            n_documents * each, n_documents * each**2, inflation, (sums - n_documents * means) * each * inflation
        )


_NOTHING = _Part(*np.zeros((4, 1)))


def _terms(added: _Part, subtracted: _Part = _NOTHING) -> np.ndarray:
    """A row for each unit: its three terms of `Weights`, and then its term of each column's robust variance."""
    together = (added.weight - subtracted.weight) ** 2
    apart = added.squares + subtracted.squares
    corrected = (added.weight * added.inflation - subtracted.weight * subtracted.inflation) ** 2
    corrected += added.squares * added.inflation**2 + subtracted.squares * subtracted.inflation**2
    return np.hstack([together, apart, (together + apart) * corrected, (added.pull - subtracted.pull) ** 2])


class _Groups:
    """The document `rows[i]` is in the group `codes[i]`. A *cell* is the documents of one unit in one group."""

    def __init__(self, sample: Sample, rows: np.ndarray, codes: np.ndarray) -> None:
        shares = sample.shares[rows]
        units = sample.units[rows]
        self._inflation = sample.inflation
        self._unit_sizes = np.bincount(sample.units)[:, None]
        self._unit_sums = membership(sample.units) @ sample.shares
        keys, cells = np.unique(codes * len(self._unit_sizes) + units, return_inverse=True)
        self._cell_groups, self._cell_units = np.divmod(keys, len(self._unit_sizes))
        self._cell_sizes = np.bincount(cells)[:, None]
        self._cell_sums = membership(cells) @ shares
        self._in_groups = membership(self._cell_groups)
        self.sizes = np.bincount(codes)[:, None]
        self.n_units = np.bincount(self._cell_groups)[:, None]
        are_mirrored = len(self.sizes) == 2 and len(rows) == len(sample.shares)
        self.n_comparisons = 1 if are_mirrored else max(1, (self.n_units > 1).sum())
        sums = self._in_groups @ self._cell_sums
        self._means = sums / self.sizes
        self._rest_sizes = len(sample.shares) - self.sizes
        self._rest_means = (sample.shares.sum(axis=0) - sums) / np.maximum(self._rest_sizes, 1)
        groups = self._cell_groups
        self._inside = _Part.of(self._cell_sizes, self._cell_sums, self.sizes[groups], self._means[groups])
        offsets = self._cell_sums / self._cell_sizes - self._means[groups]
        residuals = shares - self._means[codes] + ((self._inside.inflation - 1) * offsets)[cells]
        has_residual = self.n_units[codes, 0] > 1
        self._noise = Noise.of(residuals[has_residual], self._means[codes[has_residual]], units[has_residual])

    def means(self) -> Estimates:
        return self._estimates(self._means, self._in_groups @ _terms(self._inside), self.n_units > 1)

    def differences(self) -> Estimates:
        """Of each group's mean from that of all the other documents."""
        sizes = self._unit_sizes[self._cell_units]
        sums = self._unit_sums[self._cell_units]
        rest = self._rest_sizes[self._cell_groups], self._rest_means[self._cell_groups]
        outside = _Part.of(sizes - self._cell_sizes, sums - self._cell_sums, *rest)
        # Every unit is first counted as if it lay wholly outside the group, and then those that don't are put right.
        corrections = _terms(self._inside, outside) - _terms(_Part.of(sizes, sums, *rest))
        totals = self._all_outside() + self._in_groups @ corrections
        n_units_outside = len(self._unit_sizes) - self._in_groups @ (self._cell_sizes == sizes)
        values = np.where(self._rest_sizes > 0, self._means.clip(0, 1) - self._rest_means.clip(0, 1), np.nan)
        return self._estimates(values, totals, (self.n_units > 1) & (n_units_outside > 1))

    def _all_outside(self) -> np.ndarray:
        """For each group, the sum of `_terms` over all the units. Units of one size differ only in their sums."""
        totals = np.zeros((len(self.sizes), 3 + self._means.shape[1]))
        for size, units in pd.DataFrame(self._unit_sums).groupby(self._unit_sizes[:, 0]):
            sums = units.to_numpy()
            average = _Part.of(np.asarray(size), sums.mean(axis=0), self._rest_sizes, self._rest_means)
            totals += len(sums) * _terms(average)
            totals[:, 3:] += len(sums) * sums.var(axis=0) * (average.inflation * average.weight / size) ** 2
        return totals

    def _estimates(self, values: np.ndarray, totals: np.ndarray, has_spread: np.ndarray) -> Estimates:
        totals = np.where(has_spread, totals.clip(0), np.nan)
        return Estimates(values, totals[:, 3:], Weights(*np.hsplit(totals[:, :3], 3)), self._noise, self._inflation)
