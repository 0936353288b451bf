"""One column of `data.by`: what it holds, and the tables of the topics by its groups or periods."""

import warnings

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.app.datasets.inputs import listed, numbers_or_texts
from mmreg.app.result import GROUPED_SHARES
from mmreg.data.column_types import as_dates, as_years, typed
from mmreg.data.corpus import Corpus
from mmreg.data.inputs import Lists
from mmreg.errors import InputError, MmregWarning
from mmreg.evaluation import trends
from mmreg.evaluation.shares import shares_by_group
from mmreg.topics.cross_fit import Shares
from mmreg.topics.effects import named
from mmreg.topics.model import TopicModel

_TESTS = ["p_value", "p_adjusted", "differs"]
_MOST_PERIODS_WITH_WORDS = 200


class ByColumn:
    """Programs look up a cell's value in "shares", so periods and names split at `;` go to "grouped_shares"."""

    def __init__(self, name: str, cells: list[str], corpus: Corpus, period: str | float) -> None:
        self._written = pd.Series([_groups_in(cell) for cell in cells], name=name, dtype=object)
        if not self._written.map(len).any():
            raise InputError(f"No document has a value of {name!r} to group it by.")
        self.values = self._written if period == "none" else _values(name, cells, corpus, period)
        """Numbers, dates, or for each row a list of the groups that it is in."""
        self.is_ordered = self.values.dtype.kind in "fM"
        self._groups = pd.Series(trends.periods_of(self.values, period)) if self.is_ordered else self.values
        names = [[] if pd.isna(each) else [each] for each in self._groups] if self.is_ordered else list(self._groups)
        is_asked_for = self.is_ordered and period != "auto"
        self.is_regrouped = not is_asked_for and names != list(self._written)
        if n_blank := names.count([]):
            message = f"The shares by {name} leave out {n_blank:,} of {len(cells):,} rows, which have no value."
            warnings.warn(message, MmregWarning, stacklevel=2)

    def tables(
        self, model: TopicModel, counts: sparse.csr_array, shares: np.ndarray, honest: Shares | None
    ) -> dict[str, pd.DataFrame]:
        """The figures are those of `shares`. If those have seen this column, the tests are of the `honest` ones."""
        has_words = counts.sum(axis=1) > 0
        order = model.topic_order_
        method = "sampled shares" + (f"; tested on {honest.method}" if honest else "")
        tested = shares if honest is None else _as_proportions(honest.values)

        def shares_by(groups: pd.Series) -> pd.DataFrame:
            table = shares_by_group(shares[has_words][:, order], groups[has_words])
            if honest:
                tests = shares_by_group(tested[has_words][:, order], groups[has_words])
                table["p_value"] = tests["p_value"]
                table["differs"] = tests["differs"] & (tests["difference"] * table["difference"] > 0)
            table = table.assign(topic=order[table["topic"]], group=table["group"].astype(object), method=method)
            table.insert(2, "name", model.get_feature_names_out()[table["topic"]])
            table.insert(0, "column", self.values.name)
            return table

        grouped = shares_by(self._groups)
        tables = {"shares": shares_by(self._written) if self.is_regrouped else grouped, GROUPED_SHARES: grouped}
        if not self.is_ordered:
            return tables
        grouped["middle"] = grouped["group"].map(self._middles(has_words))
        if (curves := trends.trend(self.values[has_words], shares[has_words])) is not None:
            if honest and (again := trends.trend(self.values[has_words], tested[has_words])) is not None:
                curves[_TESTS] = again[_TESTS]
            tables["trends"] = named(curves, model, method)
        if 2 < self._groups.nunique() <= _MOST_PERIODS_WITH_WORDS:
            words = trends.words_by_period(counts, shares, model.components_, self._groups.array, model.vocabulary_)
            words.insert(0, "column", self.values.name)
            tables["period_words"] = named(words, model, method).drop(columns="method")
        return tables

    def _middles(self, rows: np.ndarray) -> pd.Series:
        """Each period's mean value, which is where a plot puts it."""
        is_dated = self.values.dtype.kind == "M"
        means = (as_years(self.values) if is_dated else self.values)[rows].groupby(self._groups[rows]).mean().dropna()
        return pd.Series(as_dates(means) if is_dated else means.to_numpy(), means.index.astype(object))


def _groups_in(cell: str) -> list[str]:
    """The cell as it was written, or its items if it was a list in its file."""
    if isinstance(items := listed(cell), str):
        return [cell.strip()] if cell.strip() else []
    return list(Lists("by").convert([items])[0])


def _values(name: str, cells: list[str], corpus: Corpus, period: str | float) -> pd.Series:
    groups = pd.Series(Lists(name).convert([listed(cell) for cell in cells]), name=name).map(list)
    lone = [each[0] if each else "" for each in groups]
    has_codes = any(len(cell) > 2 and cell[0] == "0" and cell.isdecimal() for cell in lone)  # 007 isn't an amount
    if has_codes or groups.map(len).max() > 1:
        return groups
    try:
        values = typed(pd.Series(numbers_or_texts(lone, corpus), name=name))
    except InputError as error:
        if period != "auto":
            raise
        warnings.warn(f"Each value of {name} is a group, with no trend. {error}", MmregWarning, stacklevel=2)
        return groups
    return values if values.dtype.kind in "fM" and (values.nunique() > 2 or period != "auto") else groups


def _as_proportions(unshrunk: np.ndarray) -> np.ndarray:
    kept = np.nan_to_num(unshrunk).clip(0) + 1e-12
    return kept / kept.sum(axis=1, keepdims=True)
