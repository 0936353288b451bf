"""Words and groups that so few documents have that they could give one away, and tables without them."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Set
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.app import files
from mmreg.app.columns import column
from mmreg.app.config import Config, as_list
from mmreg.data.categories import key
from mmreg.data.corpus import Corpus
from mmreg.data.formula import Formula
from mmreg.errors import InputError
from mmreg.evaluation.trends import periods_of
from mmreg.topics.model import TopicModel

FEWEST_DOCUMENTS = 5
"""A word or a group is rare in fewer. With two or three, each writer could tell what the others wrote."""
_POOLED = "(small groups)"
_ROUNDING = 0.5  # a model's counts are means over sweeps
_RECORD = "rare_words"  # in a recipe's `sharing`
_GROUP_COLUMNS = {
    "group": "column",
    "value": "column",
    "versus": "column",
    "other_value": "other_column",
    "other_versus": "other_column",
}
"""The tables' columns that hold a group's name, each with the one that says which of the data's columns it is in."""


def rare_words(model: TopicModel) -> frozenset[str]:
    """Those that the model's run recorded. Without a record, the words that occur too seldom."""
    if _RECORD in model.recipe_.sharing:
        return frozenset(model.recipe_.sharing[_RECORD])
    chain = model.best_chain_
    uses = model.lineage_.counts_with_past(chain).sum(axis=1)
    return frozenset(model.vocabulary_[uses < FEWEST_DOCUMENTS - _ROUNDING])


def record_rare_words(model: TopicModel, corpus: Corpus, earlier: TopicModel | None) -> None:
    """Keep them in the model, since later tasks don't have its documents to count."""
    sharing = {**model.recipe_.sharing, _RECORD: sorted(_find_rare_words(model, corpus, earlier))}
    model.set_recipe(replace(model.recipe_, sharing=sharing))


def _find_rare_words(model: TopicModel, corpus: Corpus, earlier: TopicModel | None) -> frozenset[str]:
    """The words that few of the training documents have, unless they were common for the `earlier` model."""
    if corpus.vocabulary is None and not any(corpus.documents):  # a cluster's workers keep the texts
        return rare_words(model)
    n_documents = _documents_with(model.count_words(corpus.documents), corpus)
    rare = frozenset(model.vocabulary_[n_documents < FEWEST_DOCUMENTS])
    if earlier is None or _RECORD not in earlier.recipe_.sharing:  # counts can't tell one writer's repeats from many
        return rare
    common_before = set(earlier.vocabulary_) - rare_words(earlier)
    return rare - common_before


def _documents_with(counts: sparse.csr_array, corpus: Corpus) -> np.ndarray:
    """For each word, how many documents have it. The passages of a document count as one."""
    rows = np.arange(len(corpus))
    membership = sparse.csr_array((np.ones(len(rows)), (_sources(corpus), rows)))
    return (membership @ counts > 0).sum(axis=0)


def _sources(corpus: Corpus) -> list[int]:
    return corpus.row_numbers or list(range(len(corpus)))


def without_words(table: pd.DataFrame, rare: Set[str]) -> pd.DataFrame:
    """The table without these words in its lists, which are the columns of text whose names end in "words"."""

    def common_ones(cell: object) -> object:
        return ", ".join(word for word in cell.split(", ") if word not in rare) if isinstance(cell, str) else cell

    lists = [name for name in table if str(name).endswith("words")]
    return table.assign(**{name: table[name].map(common_ones) for name in lists})


class SmallGroups:
    """The rare groups of `data.by` and of the formulas. Call `collect` with the corpus, or with each of its batches."""

    def __init__(self, config: Config) -> None:
        formulas = [each for each in (config["data"]["formula"], config["model"].get("formula")) if each]
        self._formulas = " ".join(formulas)
        self._names = {*as_list(config["data"]["by"]), *(n for each in formulas for n in Formula.parse(each).columns)}
        self._period = config["data"].get("period", "auto")
        self._sizes: dict[str, Counter[str]] = defaultdict(Counter)
        self._ordered: dict[Hashable, list[pd.Series]] = defaultdict(list)

    def collect(self, corpus: Corpus) -> None:
        for name in self._names:
            cells = list(dict(zip(_sources(corpus), column(corpus, name, "data.by"), strict=True)).values())
            if self._holds_groups(corpus, name, cells):
                for cell in cells:
                    self._sizes[name].update({str(key(group)) for group in [cell, *cell.split(";")]} - {""})
            elif len(values := corpus.values(cells, name).dropna()):
                self._ordered[key(name)].append(values)

    def _holds_groups(self, corpus: Corpus, name: str, cells: list[str]) -> bool:
        """Numbers and dates are points on a curve, unless a formula makes categories of them."""
        if re.search(rf"\bC\(\W*{re.escape(name)}", self._formulas):
            return True
        try:
            return corpus.values(cells, name).dtype.kind not in "fM"
        except InputError:
            return True

    def left_out_of(self, tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
        """These tables of shares, trends and effects without their rows about rare groups. Emptied ones are gone."""
        small: set[tuple[Hashable, Hashable]] = set()
        for name, sizes in self._sizes.items():
            small |= {(key(name), group) for group, size in sizes.items() if size < FEWEST_DOCUMENTS}
        for table in tables.values():
            if {"column", "group", "size"} <= set(table):  # periods too, and the items of lists
                small.update(_pairs(table[table["size"] < FEWEST_DOCUMENTS], "column", "group"))
        kept = {name: table[~self._is_about(table, small)] for name, table in tables.items()}
        if files.THEME_COUNTS in tables:
            counts = tables[files.THEME_COUNTS]
            by_column = counts.assign(is_small=self._is_about(counts, small)).groupby("column", sort=False)
            kept[files.THEME_COUNTS] = pd.concat(
                self._pooled(str(name), rows)[counts.columns] for name, rows in by_column
            )
        curves = [name for name, table in kept.items() if "value" in table and "versus" not in table]
        kept |= {name: kept[name][~self._is_rare_point(kept[name], small)] for name in curves}
        kept = {name: table.reset_index(drop=True) for name, table in kept.items() if len(table)}
        if "shares" not in kept:  # every period is small, so a curve would trace single documents
            kept.pop("trends", None)
            kept.pop("level_trends", None)
        return kept

    def _pooled(self, name: str, counts: pd.DataFrame) -> pd.DataFrame:
        """One column's counts with the rare groups as one. Left out, they could be worked out from the totals.

        If they are rare even together, the smallest other group joins them.
        """
        groups = counts.groupby("group", sort=False)[["size", "is_small"]].first()
        pooled = groups.index[groups["is_small"]].tolist()
        if not pooled:
            return counts
        n_documents = sum(self._sizes[name].get(str(key(str(each))), groups["size"][each]) for each in pooled)
        if n_documents < FEWEST_DOCUMENTS:
            pooled += groups["size"][~groups["is_small"]].nsmallest(1).index.tolist()
        is_pooled = counts["group"].isin(pooled)
        sums = counts["documents"][is_pooled].to_numpy().reshape(len(pooled), -1).sum(axis=0)
        size = groups["size"][pooled].sum()
        together = counts[is_pooled].head(len(sums)).assign(group=_POOLED, size=size, documents=sums, share=sums / size)
        return pd.concat([counts[~is_pooled], together])

    def _is_rare_point(self, curves: pd.DataFrame, small: Set[tuple[Hashable, Hashable]]) -> np.ndarray:
        """A curve's points are documents' own values, and are rare in a small period or among the outermost few."""
        found = np.zeros(len(curves), bool)
        for name, batches in self._ordered.items():
            values = pd.concat(batches, ignore_index=True)
            is_own = (curves["column"].map(key) == name).to_numpy()
            points = curves["value"][is_own]
            points = pd.to_datetime(points, format="mixed") if values.dtype.kind == "M" else points.astype(float)
            is_rare = (points < values.nsmallest(FEWEST_DOCUMENTS).max()).to_numpy()
            is_rare = is_rare | (points > values.nlargest(FEWEST_DOCUMENTS).min()).to_numpy()
            if is_own.any() and self._period != "none" and any(column == name for column, _ in small):
                periods = periods_of(pd.concat([points, values]), self._period)[: len(points)]
                is_rare |= [(name, key(str(period))) in small for period in periods]
            found[is_own] = is_rare
        return found

    def _is_about(self, table: pd.DataFrame, small: Set[tuple[Hashable, Hashable]]) -> np.ndarray:
        found = np.zeros(len(table), bool)
        for name, of_column in _GROUP_COLUMNS.items():
            is_point_of_curve = name == "value" and "versus" not in table
            if name in table and of_column in table and not is_point_of_curve:
                found |= np.array([pair in small for pair in _pairs(table, of_column, name)], bool)
        phrases = ["within"] if "versus" in table else ["within", "term"]  # a contrast has its groups in columns
        for name in table.columns.intersection(phrases):
            found |= table[name].isin(list(filter(self._mentions_one, table[name].unique()))).to_numpy()
        return found

    def _mentions_one(self, phrase: object) -> bool:
        """Whether a phrase such as "party: Green" or "party[T.Green]" has the name of a rare group."""
        folded = str(key(str(phrase)))
        for name, sizes in self._sizes.items():
            if str(key(name)) in folded:
                inside = [group for group, size in sizes.items() if size < FEWEST_DOCUMENTS and group in folded]
                if any(re.search(rf"(?<!\w){re.escape(group)}(?!\w)", folded) for group in inside):
                    return True
        return False


def _pairs(table: pd.DataFrame, *columns: str) -> list[tuple[Hashable, Hashable]]:
    return [(key(str(name)), key(str(group))) for name, group in table[list(columns)].itertuples(index=False)]
