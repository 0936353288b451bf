"""Documents on which a saved model is continued: its own after edits, or new ones in an update."""

import copy
from typing import Any

import numpy as np
from sklearn.base import clone

from mmreg.app import edit_list
from mmreg.app.columns import columns_of
from mmreg.app.config import Config
from mmreg.app.datasets import Description
from mmreg.app.datasets.documents import DocumentDataset, coded_inputs
from mmreg.app.datasets.inputs import InputFiles
from mmreg.app.datasets.reading import chosen_rows, read_corpus
from mmreg.app.parent import sections_of
from mmreg.app.result import Fold
from mmreg.data.readers.table import find_column
from mmreg.topics.editing.draft import Draft
from mmreg.topics.editing.origin import RUN_SETTINGS
from mmreg.topics.editing.updating import check_update
from mmreg.topics.model import TopicModel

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
        self.config = config | sections_of(self.model)

    def continued(self, earlier: TopicModel, X: Any, y: Any, keywords: dict[str, Any]) -> TopicModel:
        return self._draft.finish(y, **keywords)

    def describe(self, model: TopicModel, folds: list[Fold]) -> Description:
        facts, metrics, tables = super().describe(model, folds)
        return facts | {"Edits": edit_list.in_words(self.config["edits"])}, metrics, tables


class UpdatedDataset(ContinuedDataset):
    def __init__(self, config: Config, earlier: TopicModel) -> None:
        check_update(earlier, config["n_new_components"], config["past_weight"])
        model = clone(earlier).set_params(n_components=earlier.n_components_ + config["n_new_components"], n_chains=1)
        absent = _absent_inputs(config, model)
        kept = [each for each in model.regularizers if not any(need.name in absent for need in each.needs())]
        model.set_params(regularizers=kept)
        config = config | {"data": config["data"] | dict.fromkeys(absent)} | sections_of(model)
        super().__init__(config, earlier, model)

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
        rows = unfit.pop("row")
        unfit.insert(0, "id", [self.data.ids[row] for row in rows])
        if isinstance(self.data.documents, list):
            unfit["text"] = [self.data.documents[row] for row in rows]
        tables |= {"changes": model.topic_changes(), "unfit": unfit.set_index(rows)}
        return facts, metrics | {"new_words": len(added), "unfit_documents": len(unfit)}, tables


def continued_dataset(config: Config, earlier: TopicModel) -> ContinuedDataset:
    kind = EditedDataset if "edits" in config else UpdatedDataset
    return kind(config | sections_of(earlier), earlier)


def _absent_inputs(config: Config, model: TopicModel) -> list[str]:
    """The regularizers' columns that only a fit needs, and that the new documents lack or leave empty."""
    wanted = coded_inputs(model)
    if not wanted:
        return []
    settings = config["data"]
    corpus = read_corpus(config, InputFiles(settings, model.all_inputs()))
    if settings["where"] is not None:
        corpus = corpus.take(chosen_rows(corpus, settings["where"]))
    columns = columns_of(corpus)
    absent = []
    for each in wanted:
        position = find_column(list(columns), each.column or settings.get(each.name) or each.name)
        if position is None or not any(corpus.categories(list(columns.values())[position])):
            absent.append(each.name)
    return absent
