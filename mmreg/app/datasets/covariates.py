"""What `data.by` and `data.formula` ask for: the columns that they read, and the tables that they add to a run."""

import warnings
from collections import defaultdict

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.app.columns import column
from mmreg.app.config import Config, as_list
from mmreg.app.datasets.by_column import ByColumn
from mmreg.app.datasets.inputs import numbers_or_texts
from mmreg.app.datasets.passages import sources_of
from mmreg.app.result import GROUPED_SHARES
from mmreg.app.terminal import console
from mmreg.data.corpus import Corpus
from mmreg.data.formula import Formula
from mmreg.data.inputs import Table
from mmreg.data.numerals import is_missing
from mmreg.errors import InputError, MmregWarning
from mmreg.evaluation.effects import Covariates, Effects
from mmreg.evaluation.trends import require_period
from mmreg.evaluation.unshrunk import unshrunk_shares
from mmreg.settings import is_auto
from mmreg.topics.cross_fit import UNSHRUNK, Shares, has_seen_covariates, require_folds, shares_to_test
from mmreg.topics.effects import named
from mmreg.topics.model import TopicModel, needs_target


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
        if self._cluster_by and not self._formula:
            raise InputError("data.cluster_by doesn't apply: it is for the effects of data.formula.")
        if not self.is_wanted and not is_auto(self._settings["cross_fit"]):
            raise InputError("data.cross_fit doesn't apply: neither data.by nor data.formula is set.")
        self._seen = {str(name).casefold() for name in _columns_read(model, self._settings)}
        self._has_target = needs_target(model)
        self._has_refitted = False
        self._cells: dict[str, list[str]] = defaultdict(list)
        self._sources: list[str | None] = []

    @property
    def is_wanted(self) -> bool:
        return bool(self._by or self._formula)

    def collect(self, corpus: Corpus) -> None:
        wanted = {"data.by": self._by, "data.formula": self._variables, "data.cluster_by": as_list(self._cluster_by)}
        for name, setting in {name: setting for setting, names in wanted.items() for name in names}.items():
            self._cells[name] += column(corpus, name, setting)
        if self.is_wanted and self._settings["passage_words"] is not None:
            self._sources += sources_of(corpus)
        self._corpus = corpus

    def check(self) -> None:
        """Read the columns, and refuse what is wrong with them before any time goes into a fit."""
        period = self._settings["period"]
        self._columns = [ByColumn(name, self._cells[name], self._corpus, period) for name in dict.fromkeys(self._by)]
        if period != "auto" and not any(each.is_ordered or period == "none" for each in self._columns):
            raise InputError("data.period doesn't apply: no column of data.by holds numbers or dates.")
        self._clusters = self._sources or None  # a document's passages aren't independent
        if self._cluster_by:
            self._clusters = [None if is_missing(cell) else cell for cell in self._cells[self._cluster_by]]
        if self._formula:
            self._table = pd.DataFrame({n: numbers_or_texts(self._cells[n], self._corpus) for n in self._variables})
            Covariates(self._formula, self._table, self._clusters)

    def tables(self, model: TopicModel, counts: sparse.csr_array, shares: np.ndarray) -> dict[str, pd.DataFrame]:
        """A table that can't be made is a warning, since the run's other files are worth keeping."""
        parts = defaultdict(list)
        seen = self._seen | ({self._corpus.target_name.casefold()} if self._has_target else set())
        for each in self._columns:
            try:
                has_seen = not self._are_new and str(each.values.name).casefold() in seen
                is_asked_for = not self._are_new and self._settings["cross_fit"] not in ("auto", 0)
                honest = self._shares_to_test(model, counts) if has_seen or is_asked_for else None
                for name, table in each.tables(model, counts, shares, honest).items():
                    parts[name].append(table)
            except InputError as error:
                warnings.warn(f"There are no shares by {each.values.name}. {error}", MmregWarning, stacklevel=2)
        if not any(each.is_regrouped for each in self._columns):
            parts.pop(GROUPED_SHARES, None)
        tables = {name: pd.concat(found, ignore_index=True) for name, found in parts.items()}
        try:
            return tables | (self._effects(model, counts, self._formula) if self._formula else {})
        except InputError as error:
            warnings.warn(f"There is no effects.csv. {error}", MmregWarning, stacklevel=2)
            return tables

    def _effects(self, model: TopicModel, counts: sparse.csr_array, formula: str) -> dict[str, pd.DataFrame]:
        values, method = self._shares_to_test(model, counts)
        covariates = Covariates(formula, self._table, self._clusters, ~np.isnan(values[:, 0]))
        covariates.warn()
        effects = Effects(covariates, values)
        method += f"; errors clustered by {self._cluster_by or 'document'}" if self._clusters else ""
        tables = {"effects": effects.coefficients(), "contrasts": effects.contrasts(), "curves": effects.curves()}
        return {name: named(table, model, method) for name, table in tables.items() if len(table)}

    def _shares_to_test(self, model: TopicModel, counts: sparse.csr_array) -> Shares:
        if self._are_new:  # the topics never saw these rows
            return Shares(unshrunk_shares(counts, model.best_chain_.counts["word"]), UNSHRUNK)
        n_folds = self._settings["cross_fit"]
        if (has_seen_covariates(model) if is_auto(n_folds) else n_folds) and not self._has_refitted:
            self._has_refitted = True
            console.print("Refitting on parts of the data, so that the tests stay honest.", style="dim")
        return shares_to_test(model, self._clusters, n_folds)


def _columns_read(model: TopicModel, settings: Config) -> list[str]:
    """Those that the model and its regularizers may have read, besides a target."""
    names = [*as_list(settings["groupings"]), *(each.over for each in model.regularizers)]
    for name, kind in model.all_inputs().items():
        own = kind.columns if isinstance(kind, Table) else as_list(getattr(kind, "column", None))
        names += [*(own or ()), *as_list(settings.get(name) or name)]
    return names
