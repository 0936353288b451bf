"""Documents on which a saved model is continued: its own after edits, or new ones in an update."""

import copy
from typing import Any

import numpy as np
import yaml
from sklearn.base import clone

from mmreg.app import edit_list
from mmreg.app.cataloguing import is_plain
from mmreg.app.columns import column, columns_of
from mmreg.app.config import Checking, Config, Evaluation, as_list
from mmreg.app.datasets import Description
from mmreg.app.datasets.documents import DocumentDataset, coded_inputs, held_out_masks
from mmreg.app.datasets.inputs import InputFiles
from mmreg.app.datasets.reading import chosen_rows, read_corpus
from mmreg.app.result import Fold
from mmreg.data.readers.table import find_column
from mmreg.data.tokenizer import Tokenizer
from mmreg.errors import InputError
from mmreg.evaluation.copies import numbered
from mmreg.settings import Settings, is_auto
from mmreg.topics import words
from mmreg.topics.editing import seen
from mmreg.topics.editing.arrivals import Arrivals
from mmreg.topics.editing.draft import Draft
from mmreg.topics.editing.origin import RUN_SETTINGS
from mmreg.topics.editing.updating import check_update, new_components
from mmreg.topics.model import TopicModel
from mmreg.topics.words import NewWords

_WORDS_SHOWN = 12


class ContinuedDataset(DocumentDataset):
    """`model` has the new model's settings, but is never fitted itself. `config` describes it."""

    def __init__(self, config: Config, earlier: TopicModel, model: TopicModel) -> None:
        super().__init__(config, model, earlier=earlier)
        self.earlier = earlier
        self.model = model
        self.config = config

    def train(self, model: TopicModel, X: Any, y: Any, **keywords: Any) -> TopicModel:
        earlier = copy.copy(self.earlier).set_params(**{name: getattr(model, name) for name in RUN_SETTINGS})
        # The user has already been asked for each input that the earlier model had.
        gone_without = [name for name in earlier.given_inputs_ if name not in self._whole.inputs]
        return self.continued(earlier, X, y, keywords | dict.fromkeys(gone_without))

    def continued(self, earlier: TopicModel, X: Any, y: Any, keywords: dict[str, Any]) -> TopicModel:
        raise NotImplementedError

    def _words(self, held_out: np.ndarray | None) -> slice | np.ndarray:
        used = super()._words(held_out)
        return used if isinstance(used, slice) else np.union1d(used, range(len(self.earlier.vocabulary_)))


class EditedDataset(ContinuedDataset):
    def __init__(self, config: Config, earlier: TopicModel) -> None:
        super().__init__(config, earlier, clone(earlier))
        self._draft = Draft(earlier, self._documents(np.ones(len(self.data), bool), None))
        edit_list.apply_edits(config["edits"], self._draft)
        self.model = self._draft.unfitted()
        self.config = config | _sections_of(self.model)

    def continued(self, earlier: TopicModel, X: Any, y: Any, keywords: dict[str, Any]) -> TopicModel:
        return self._draft.finish(y, **keywords)

    def describe(self, model: TopicModel, folds: list[Fold]) -> Description:
        facts, metrics, tables = super().describe(model, folds)
        return facts | {"Edits": edit_list.in_words(self.config["edits"], self.earlier)}, metrics, tables


class UpdatedDataset(ContinuedDataset):
    def __init__(self, config: Config, earlier: TopicModel) -> None:
        check_update(earlier, config["n_new_components"], config["past_weight"])
        n_new = new_components(earlier, config["n_new_components"])
        n_known = earlier.n_components_ + (0 if is_auto(n_new) else int(n_new))
        model = clone(earlier).set_params(n_components=n_known, n_chains=1)
        config = config | {"n_new_components": n_new}
        absent = _absent_inputs(config, model)
        missed = {each.name for each in coded_inputs(model) if each.name in absent and (each.required or each.column)}
        kept = [each for each in model.regularizers if not any(need.name in missed for need in each.needs())]
        model.set_params(regularizers=kept)
        data = config["data"] | dict.fromkeys(absent) | (Checking().get_params() if missed else {})
        config = config | {"data": data} | _sections_of(model)
        super().__init__(config, earlier, model)
        if is_auto(n_new):
            keywords = {} if self.data.vocabulary is None else {"vocabulary": self.data.vocabulary}
            found = Arrivals(earlier, self._whole, None, keywords).new_themes()
            model.set_params(n_components=n_known + len(found))
            self.config = config | _sections_of(model)

    def _masks(self, evaluation: Evaluation) -> list[np.ndarray]:
        """Rows that the earlier model has seen in any form stay in training, and so do their copies."""
        if not seen.remembers_all(self.earlier):
            raise InputError(
                "The model has no record of which documents it has seen, since an earlier release or a cluster's "
                "workers read them. Fit again for held-out scores, or set evaluation.folds=0."
            )
        X = self._whole.X
        counts = NewWords(self.earlier).count(X) if isinstance(X, list) else X
        units = numbered(self._copy_keys)
        is_seen = np.isin(units, units[seen.resembling(self.earlier.lineage_.seen, counts, words.of(self.earlier))])
        rows = np.flatnonzero(~is_seen)
        if not len(rows):
            raise InputError("The model has seen all these documents, or near-copies of them.")
        masks = np.zeros((evaluation.folds, len(units)), bool)
        masks[:, rows] = held_out_masks([self._copy_keys[row] for row in rows], evaluation)
        return list(masks)

    def fit(self, model: TopicModel, held_out: np.ndarray | None, **controls: Any) -> TopicModel:
        clusters = self._clusters() if held_out is None else None  # only the last fit's changes are shown
        return super().fit(model, held_out, cluster_by=clusters, **controls)

    def _clusters(self) -> list[str]:
        """Each row's value of data.cluster_by, or else a name for its whole document and that one's copies."""
        name = self.config["data"]["cluster_by"]
        cells = self.data.categories(column(self.data, name, "data.cluster_by")) if name else [None] * len(self.data)
        pairs = zip(cells, numbered(self._copy_keys), strict=True)
        return [f"text {text}" if cell is None else f"cluster {cell}" for cell, text in pairs]

    def continued(self, earlier: TopicModel, X: Any, y: Any, keywords: dict[str, Any]) -> TopicModel:
        settings = {name: self.config[name] for name in ("n_new_components", "past_weight")}
        return earlier.update(X, y, **settings, **keywords)

    def describe(self, model: TopicModel, folds: list[Fold]) -> Description:
        facts, metrics, tables = super().describe(model, folds)
        n_known = len(self.earlier.vocabulary_)
        unfit = model.unfit_documents()
        added = model.vocabulary_[n_known:]
        totals = model.best_chain_.counts["word"][n_known:].sum(axis=1)
        commonest = ", ".join(added[np.argsort(-totals, kind="stable")[:_WORDS_SHOWN]])
        facts["New words"] = f"{len(added):,}, such as {commonest}" if commonest else "0"
        counts = NewWords(model).count(self._whole.X)
        n_repeated = seen.repeated(self.earlier.lineage_.seen, counts, words.of(model)).sum()
        if n_repeated:
            facts["Seen before"] = f"{n_repeated:,} rows, which count once, and are left out of what changed"
        rows = unfit.pop("row")
        unfit.insert(0, "id", [self.data.ids[row] for row in rows])
        if isinstance(self.data.documents, list):
            unfit["text"] = [self.data.documents[row] for row in rows]
        tables |= {"changes": model.topic_changes(), "unfit": unfit.set_index(rows)}
        return facts, metrics | {"new_words": len(added), "unfit_documents": len(unfit)}, tables


def continued_dataset(config: Config, earlier: TopicModel) -> ContinuedDataset:
    kind = EditedDataset if "edits" in config else UpdatedDataset
    return kind(config | _sections_of(earlier), earlier)


def _absent_inputs(config: Config, model: TopicModel) -> list[str]:
    """The regularizers' columns that only a fit needs, and that the new documents lack or leave empty."""
    wanted = coded_inputs(model)
    if not wanted or config["data"]["checked"]:
        return []
    settings = config["data"]
    corpus = read_corpus(config, InputFiles(settings, model.all_inputs()))
    if settings["where"] is not None:
        corpus = corpus.take(chosen_rows(corpus, settings["where"]))
    columns = columns_of(corpus)
    absent = []
    for each in wanted:
        named = each.column or settings.get(each.name)
        names = as_list(named) if named else [name for usual in each.usual_columns() for name in usual]
        positions = {find_column(list(columns), name) for name in names} - {None}
        if not any(any(corpus.categories(cells)) for at, cells in enumerate(columns.values()) if at in positions):
            absent.append(each.name)
    return absent


def _sections_of(model: TopicModel) -> Config:
    """The model, its regularizers and its tokenizer as a config has them, for the record."""
    return {
        "model": {"name": model.name} | _plain_settings(model),
        "regularizer": {
            label: {"name": each.name} | _plain_settings(each) for label, each in model.fitted_regularizers().items()
        },
        "tokenizer": _plain_settings(model.tokenizer or Tokenizer()),
    }


def _plain_settings(settings: Settings) -> Config:
    values: dict[str, Any] = settings.get_params(deep=False)
    own = {name: value for name, value in values.items() if name not in ("regularizers", "tokenizer")}
    return {
        name: yaml.safe_load(yaml.safe_dump(value, sort_keys=False)) for name, value in own.items() if is_plain(value)
    }
