"""What `data.by` and `data.formula` ask for: the columns that they read, and the tables that they add to a run."""

import warnings
from collections import defaultdict
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.app import files
from mmreg.app.columns import column
from mmreg.app.config import Config, as_list
from mmreg.app.datasets.by_column import ByColumn
from mmreg.app.terminal import console
from mmreg.data.column_types import natural_order
from mmreg.data.corpus import Corpus
from mmreg.data.formula import Formula
from mmreg.errors import InputError, MmregWarning
from mmreg.evaluation.copies import numbered
from mmreg.evaluation.covariates import Covariates
from mmreg.evaluation.trends import CALENDAR, require_period
from mmreg.evaluation.units import independent_units
from mmreg.settings import is_auto, require_whole
from mmreg.topics.cross_fit import Shares, has_seen_covariates, require_folds, shares_of_new, shares_of_training
from mmreg.topics.effects import added_up, effects_of, named, nodes_on
from mmreg.topics.model import TopicModel
from mmreg.topics.supervised.explanation import LinearInTopics
from mmreg.topics.themes import counting
from mmreg.topics.themes.assignment import Assignment
from mmreg.topics.themes.tree import Level


class Analysis:
    """Call `collect` with the corpus or each of its batches, then `check`, and once the shares are known, `tables`."""

    def __init__(self, config: Config, model: TopicModel, are_new: bool = False) -> None:
        self._settings = config["data"]
        self._are_new = are_new
        self._by = as_list(self._settings["by"])
        self._cluster_by = self._settings["cluster_by"]
        self._formula = self._settings["formula"] or (None if are_new else getattr(model, "formula", None))
        self._variables = Formula.parse(self._formula).columns if self._formula else []
        require_period("data.period", self._settings["period"])
        require_folds("data.cross_fit", self._settings["cross_fit"])
        has_own_effects = isinstance(model, LinearInTopics) and not are_new
        if self._cluster_by and not self.is_wanted and not has_own_effects:
            raise InputError("data.cluster_by doesn't apply: neither data.by nor data.formula is set.")
        if not self.is_wanted and not is_auto(self._settings["cross_fit"]):
            raise InputError("data.cross_fit doesn't apply: neither data.by nor data.formula is set.")
        self._tree_level = self._settings.get("tree_level")
        if self._tree_level is not None:
            require_whole("data.tree_level", self._tree_level, 1, 3)
            if not self.is_wanted:
                raise InputError("data.tree_level doesn't apply: neither data.by nor data.formula is set.")
        self._cells: dict[str, list[str]] = defaultdict(list)
        self._clusters: list[str | None] | None = None
        self._sources: list[int] = []
        """The row of the file that each passage is from."""

    @property
    def is_wanted(self) -> bool:
        return bool(self._by or self._formula)

    @property
    def is_about_topics(self) -> bool:
        """Whether a setting asks for what only topics have. With percentages, data.by alone is about the codes."""
        has_own_folds = not is_auto(self._settings["cross_fit"])
        return bool(self._formula or self._cluster_by or self._tree_level or has_own_folds)

    def collect(self, corpus: Corpus) -> None:
        wanted = {"data.by": self._by, "data.formula": self._variables, "data.cluster_by": as_list(self._cluster_by)}
        settings = {name: setting for setting, names in wanted.items() for name in names}
        for name, setting in settings.items():
            self._cells[name] += column(corpus, name, setting)
        if self.is_wanted and self._settings["passage_words"] is not None:
            self._sources += corpus.row_numbers or []
        self._corpus = corpus

    def check(self) -> None:
        """Read the columns, and refuse what is wrong with them before any time goes into a fit."""
        period = self._settings["period"]
        self._columns = [ByColumn(name, self._cells[name], self._corpus, period) for name in dict.fromkeys(self._by)]
        if period != "auto" and not any(each.is_ordered or period == "none" for each in self._columns):
            raise InputError("data.period doesn't apply: no column of data.by holds numbers or dates.")
        if self._cluster_by:
            self._clusters = self._corpus.categories(self._cells[self._cluster_by])
            if len({*self._clusters} - {None}) < 2:
                raise InputError(f"Every row is in the same cluster of {self._cluster_by}, and intervals need several.")
        if self._formula:
            self._table = pd.DataFrame({name: self._values_of(name) for name in self._variables})
            Covariates(self._formula, self._table)

    def groups(self) -> dict[str, pd.Series]:
        """For each column of data.by, each row's period or list of groups."""
        return {each.name: each.groups for each in self._columns}

    def clusters(self) -> np.ndarray | None:
        """For a fit's `cluster_by`: each row's value of data.cluster_by, or else a passage's document."""
        sources = self._corpus.row_numbers if self._settings["passage_words"] is not None else None
        if not self._cluster_by and not sources:
            return None
        named = self._clusters or [None] * len(self._corpus)
        pairs = zip(named, sources or range(len(named)), strict=True)
        return numbered(source if name is None else (name,) for name, source in pairs)

    def _values_of(self, name: str) -> pd.Series:
        """A column of the formula. Codes and versions are declared as categories, or they would pass for numbers."""
        is_dated = name in self._by and self._settings["period"] in CALENDAR
        values = self._corpus.values(self._cells[name], name, dated=is_dated)
        if values.dtype.kind in "fM" or not pd.to_numeric(values.dropna(), errors="coerce").notna().all():
            return values
        return values.astype(pd.CategoricalDtype(natural_order(values.dropna().unique())))

    def theme_counts(self, model: TopicModel, assignment: Assignment) -> dict[str, pd.DataFrame]:
        """The table of documents by theme and group, if there are groups."""
        if not self._columns:
            return {}
        tree = model.tree()
        parts = {each.name: counting.by_group(tree, assignment, each.groups) for each in self._columns}
        return {files.THEME_COUNTS: pd.concat(parts, names=["column"]).reset_index("column").reset_index(drop=True)}

    def tables(self, model: TopicModel, counts: sparse.csr_array, proportions: np.ndarray) -> dict[str, pd.DataFrame]:
        """A table that can't be made is a warning, since the run's other files are worth keeping."""
        if not self.is_wanted:
            return {}
        try:
            shares = self._shares(model, counts)
        except InputError as error:
            warnings.warn(f"There are no shares by group, trends or effects. {error}", MmregWarning, stacklevel=2)
            return {}
        tables = self._on_level(Level.of_topics(model), shares, lambda each: each.words(model, counts, proportions))
        if self._tree_level is None:
            return tables
        try:
            nodes = nodes_on(model, self._tree_level, "data.tree_level")
        except InputError as error:
            warnings.warn(f"There are no tables for a level of the tree. {error}", MmregWarning, stacklevel=2)
            return tables
        with warnings.catch_warnings(action="ignore", category=MmregWarning):  # the topics' tables gave the same
            of_level = self._on_level(nodes, added_up(shares, nodes), lambda _: {})
        return tables | {f"level_{name}": table for name, table in of_level.items()}

    def _on_level(
        self, nodes: Level, shares: Shares, words_of: Callable[[ByColumn], dict[str, pd.DataFrame]]
    ) -> dict[str, pd.DataFrame]:
        effects = self._effects(nodes, shares, self._formula) if self._formula else {}
        parts = defaultdict(list)
        for each in self._columns:
            try:
                tables = each.tables(nodes, shares, effects.get("curves")) | words_of(each)
            except InputError as error:
                warnings.warn(f"There are no shares by {each.name}. {error}", MmregWarning, stacklevel=2)
                continue
            for name, table in tables.items():
                parts[name].append(table)
        return {name: pd.concat(found, ignore_index=True) for name, found in parts.items()} | effects

    def _shares(self, model: TopicModel, counts: sparse.csr_array) -> Shares:
        units = independent_units(counts, self._clusters, self._sources or None)
        if self._are_new:
            return shares_of_new(model, counts, units)
        n_folds = self._settings["cross_fit"]
        if has_seen_covariates(model) if is_auto(n_folds) else n_folds:
            console.print("Refitting on parts of the data, so that the tests stay honest.", style="dim")
        return shares_of_training(model, counts, units, n_folds)

    def _effects(self, nodes: Level, shares: Shares, formula: str) -> dict[str, pd.DataFrame]:
        try:
            effects = effects_of(formula, self._table, shares)
            tables = {"effects": effects.coefficients(), "contrasts": effects.contrasts(), "curves": effects.curves()}
        except InputError as error:
            warnings.warn(f"There is no effects.csv. {error}", MmregWarning, stacklevel=2)
            return {}
        return {name: named(table, nodes, shares.method) for name, table in tables.items() if len(table)}
