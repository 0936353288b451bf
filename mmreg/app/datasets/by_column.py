"""One column of `data.by`: what it holds, and the tables of the topics by its groups or periods."""

import warnings
from itertools import islice

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.app.datasets.inputs import listed
from mmreg.data.column_types import as_dates, as_years
from mmreg.data.corpus import Corpus
from mmreg.data.inputs import Lists
from mmreg.errors import InputError, MmregWarning
from mmreg.evaluation import trends
from mmreg.topics.cross_fit import Shares
from mmreg.topics.effects import by_group, named
from mmreg.topics.group_words import MOST_GROUPS, bare_negations, words_in_groups
from mmreg.topics.model import TopicModel
from mmreg.topics.themes.tree import Level

_MOST_PERIODS_WITH_WORDS = 200


class ByColumn:
    def __init__(self, name: str, cells: list[str], corpus: Corpus, period: str | float) -> None:
        written = pd.Series([_groups_in(cell) for cell in cells], name=name, dtype=object)
        if not written.map(len).any():
            raise InputError(f"No document has a value of {name!r} to group it by.")
        self.name = name
        self.values = written if period == "none" else _values(name, cells, corpus, period)
        """Numbers, dates, or for each row a list of the groups that it is in."""
        self.is_ordered = self.values.dtype.kind in "fM"
        self.groups = pd.Series(trends.periods_of(self.values, period)) if self.is_ordered else self.values
        is_blank = self.groups.isna() if self.is_ordered else self.groups.map(len) == 0
        if is_blank.any():
            message = f"The shares by {name} leave out {is_blank.sum():,} of {len(cells):,} rows, which have no value."
            message += " The counts of documents keep those rows, as (no value)."
            warnings.warn(message, MmregWarning, stacklevel=2)

    def tables(self, nodes: Level, shares: Shares, curves: pd.DataFrame | None) -> dict[str, pd.DataFrame]:
        """If the formula's `curves` follow this column, they are its trend too, so that a topic has one account."""
        grouped = by_group(nodes, shares, self.groups).astype({"group": object})
        grouped.insert(0, "column", self.name)
        if not self.is_ordered:
            return {"shares": grouped}
        tables = {"shares": grouped.assign(middle=grouped["group"].map(self._middles(shares.sample.is_usable)))}
        if curves is not None and (is_own := curves["column"].str.casefold() == self.name.casefold()).any():
            tables["trends"] = curves[is_own].assign(column=self.name)
        elif (trend := trends.trend(self.values, shares.sample)) is not None:
            tables["trends"] = named(trend, nodes, shares.method)
        return tables

    def words(self, model: TopicModel, counts: sparse.csr_array, proportions: np.ndarray) -> dict[str, pd.DataFrame]:
        if not self.is_ordered:
            return self._words_by_group(model, counts, proportions)
        if not 2 < self.groups.nunique() <= _MOST_PERIODS_WITH_WORDS:
            return {}
        shown = np.flatnonzero(~bare_negations(model))
        chances = model.components_[:, shown]
        vocabulary = model.vocabulary_[shown]
        words = trends.words_by_period(counts[:, shown], proportions, chances, self.groups.array, vocabulary)
        words.insert(0, "column", self.name)
        return {"period_words": named(words, Level.of_topics(model), "").drop(columns="method")}

    def _words_by_group(
        self, model: TopicModel, counts: sparse.csr_array, proportions: np.ndarray
    ) -> dict[str, pd.DataFrame]:
        members = self.groups.explode().dropna()
        if members.nunique() > MOST_GROUPS:
            return {}
        rows = {group: index.to_numpy() for group, index in members.groupby(members).groups.items()}
        words = words_in_groups(model, counts, proportions, rows)
        words.insert(0, "column", self.name)
        return {"group_words": words}

    def _middles(self, rows: np.ndarray) -> pd.Series:
        """Each period's mean value, which is where a plot puts it."""
        is_dated = self.values.dtype.kind == "M"
        means = (as_years(self.values) if is_dated else self.values)[rows].groupby(self.groups[rows]).mean().dropna()
        return pd.Series(as_dates(means) if is_dated else means.to_numpy(), means.index.astype(object))


def _groups_in(cell: str) -> list[str]:
    """The cell as it was written, or its items if it was a list in its file."""
    if isinstance(items := listed(cell), str):
        return [cell.strip()] if cell.strip() else []
    return list(Lists("by").convert([items])[0])


def _values(name: str, cells: list[str], corpus: Corpus, period: str | float) -> pd.Series:
    """Numbers, dates, or each row's list of groups, with one spelling for each group."""
    items = list(Lists(name).convert([listed(cell) for cell in cells]))
    if max(map(len, items)) == 1:
        lone = [each[0] if each else "" for each in items]
        try:
            values = corpus.values(lone, name, dated=period in trends.CALENDAR)
        except InputError as error:
            raise InputError(f"{error} To make each value a group, set data.period=none.") from None
        if values.dtype.kind in "fM" and (values.nunique() > 2 or period != "auto"):
            return values
        if values.dtype.kind in "fM":
            items = [() if is_missing else each for each, is_missing in zip(items, values.isna(), strict=True)]
    spellings = iter(corpus.categories([item for each in items for item in each]))
    groups = [[group for group in islice(spellings, len(each)) if group is not None] for each in items]
    return pd.Series(groups, name=name, dtype=object)
