"""Documents on which a saved model is continued: its own after edits, or new ones in an update."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from mmreg.app import edit_list
from mmreg.app.columns import columns_of
from mmreg.app.config import Config
from mmreg.app.datasets import Description
from mmreg.app.datasets.documents import DocumentDataset, corpus_file
from mmreg.app.datasets.inputs import InputFiles
from mmreg.app.parent import sections_of
from mmreg.app.result import Fold
from mmreg.data.inputs import Column
from mmreg.data.numerals import is_missing
from mmreg.data.readers.table import find_column
from mmreg.topics.editing.draft import Draft
from mmreg.topics.editing.origin import RUN_SETTINGS
from mmreg.topics.editing.updating import check_update
from mmreg.topics.model import TopicModel
from mmreg.topics.words import align

_WORDS_SHOWN = 12


class ContinuedDataset(DocumentDataset):
    """`model` stands for the new model until it is fitted, and then is that model. `config` describes it."""

    def __init__(self, config: Config, earlier: TopicModel, model: TopicModel) -> None:
        super().__init__(config, model)
        self.earlier = earlier
        self.model = model
        self.config = config
        if self.data.vocabulary is not None:  # the file's columns become the model's, and then any new ones
            counts, words = align(self.data.documents, self.data.vocabulary, earlier.vocabulary_)
            self.data = replace(self.data, documents=counts, vocabulary=words)
            self._whole.X = counts

    def train(self, model: TopicModel, X: Any, y: Any, **keywords: Any) -> None:
        earlier = copy.copy(self.earlier).set_params(**{name: getattr(model, name) for name in RUN_SETTINGS})
        fitted = self.continued(earlier, X, y, keywords)
        model.set_params(**fitted.get_params(deep=False)).take_fit(fitted)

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
        self.config = config | sections_of(self.model)

    def continued(self, earlier: TopicModel, X: Any, y: Any, keywords: dict[str, Any]) -> TopicModel:
        return self._draft.finish(y, **keywords)

    def describe(self, model: TopicModel, folds: list[Fold]) -> Description:
        facts, metrics, tables = super().describe(model, folds)
        return facts | {"Edits": edit_list.in_words(self.config["edits"])}, metrics, tables


class UpdatedDataset(ContinuedDataset):
    def __init__(self, config: Config, earlier: TopicModel) -> None:
        check_update(earlier, config["n_new_components"], config["past_weight"])
        model = clone(earlier).set_params(n_components=earlier.n_components + config["n_new_components"], n_chains=1)
        absent = _absent_inputs(config, model)
        model.regularizers = [r for r in model.regularizers if not any(each.name in absent for each in r.needs())]
        config = config | {"data": config["data"] | dict.fromkeys(absent)} | sections_of(model)
        super().__init__(config, earlier, model)

    def continued(self, earlier: TopicModel, X: Any, y: Any, keywords: dict[str, Any]) -> TopicModel:
        return earlier.update(
            X, y, **{key: self.config[key] for key in ("n_new_components", "past_weight")}, **keywords
        )

    def describe(self, model: TopicModel, folds: list[Fold]) -> Description:
        facts, metrics, tables = super().describe(model, folds)
        n_known = len(self.earlier.vocabulary_)
        unfit = model.unfit_documents()
        added = model.vocabulary_[n_known:]
        totals = model.best_chain_.counts["word"][n_known:].sum(axis=1)
        commonest = ", ".join(added[np.argsort(-totals, kind="stable")[:_WORDS_SHOWN]])
        facts["New words"] = f"{len(added):,}{', such as ' * bool(commonest)}{commonest}"
        rows = unfit.pop("row")
        unfit.insert(0, "id", [self.data.ids[row] for row in rows])
        if isinstance(self.data.documents, list):
            unfit["text"] = [self.data.documents[row] for row in rows]
        tables |= {"changes": model.topic_changes(), "unfit": unfit.set_index(rows)}
        return facts, metrics | {"new_words": len(added), "unfit_documents": len(unfit)}, tables


def continued_dataset(config: Config, earlier: TopicModel) -> ContinuedDataset:
    return (EditedDataset if "edits" in config else UpdatedDataset)(config | sections_of(earlier), earlier)


def _absent_inputs(config: Config, model: TopicModel) -> list[str]:
    """The regularizers' columns that only a fit needs, and that the new documents lack or leave empty."""
    needed = [each for regularizer in model.regularizers for each in regularizer.needs()]
    wanted = [each for each in needed if isinstance(each, Column) and each.required == "fit"]
    if not wanted:
        return []
    files = InputFiles(config["data"], model.all_inputs())
    columns = columns_of(files.join(corpus_file(config, files).read()))
    absent = []
    for each in wanted:
        at = find_column(list(columns), each.column or config["data"].get(each.name) or each.name)
        if at is None or all(map(is_missing, list(columns.values())[at])):
            absent.append(each.name)
    return absent
