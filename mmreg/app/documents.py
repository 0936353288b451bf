"""A study of documents: how they are split, fitted, scored and tabulated."""

import hashlib
import json
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from mmreg.app import corpora, document_tables
from mmreg.app.build import refuse_unused
from mmreg.app.columns import column, columns_of
from mmreg.app.options import Config, Evaluation, as_list
from mmreg.app.result import Fold, finite
from mmreg.app.scoring import score_predictions
from mmreg.data.readers.table import find_column
from mmreg.data.tokenizer import Tokenizer
from mmreg.errors import InputError
from mmreg.evaluation import communities, topics
from mmreg.evaluation.perplexity import perplexity
from mmreg.evaluation.splits import document_folds

_OWN_AXES = {"doc", "word", "all"}


class DocumentStudy:
    """A split is a mask of the held-out documents."""

    def __init__(self, config: Config, model: Any) -> None:
        self.data, self.title = corpora.read_corpus(config)
        corpus, settings = self.data, config["data"]
        if corpus.vocabulary is not None:
            refuse_unused(config, "tokenizer", Tokenizer, f"{corpus.name} holds counts, not texts")
        self._target = corpora.read_target(corpus) if is_regressor(model) else None
        self._kept = corpora.carried(corpus, as_list(settings["keep"]))
        self._by = {name: column(corpus, name, "data.by") for name in as_list(settings["by"])}
        axes = sorted({regularizer.over for regularizer in model.regularizers} - _OWN_AXES)
        # An axis that is no column may yet be one that a plugin's model makes for itself.
        self._other_axes = [name for name in axes if find_column(list(columns_of(corpus)), name) is None]
        names = [*as_list(settings["groupings"]), *(name for name in axes if name not in self._other_axes)]
        self._groupings = {name: np.array(column(corpus, name, "data.groupings"), object) for name in names}

    def digest(self) -> str:
        """Of everything that the fit reads."""
        if not self._groupings:
            return self.data.digest()
        groupings = {name: cells.tolist() for name, cells in self._groupings.items()}
        return hashlib.sha256(json.dumps([self.data.digest(), groupings]).encode()).hexdigest()[:16]

    def splits(self, evaluation: Evaluation) -> list[np.ndarray]:
        folds = document_folds(self.data.documents, 5 if evaluation.folds == 1 else evaluation.folds, evaluation.seed)
        return [folds == fold for fold in range(evaluation.folds)]

    def fit(self, model: Any, held_out: np.ndarray | None, **controls: Any) -> None:
        rows = np.ones(len(self.data), bool) if held_out is None else ~held_out
        inputs: dict[str, Any] = {}
        if self.data.vocabulary is not None:
            inputs["vocabulary"] = np.array(self.data.vocabulary, object)[self._words(held_out)]
        if self._groupings:
            inputs["groupings"] = {name: cells[rows] for name, cells in self._groupings.items()}
        target = None if self._target is None else self._target[rows]
        try:
            model.fit(self._documents(rows, held_out), target, **inputs, **controls)
        except InputError as error:
            if any(f"{axis!r} axis" in str(error) for axis in self._other_axes):
                raise InputError(f"{error} A column can be one too: {', '.join(columns_of(self.data))}.") from None
            raise

    def score(self, model: Any, held_out: np.ndarray) -> Fold:
        test = model.count_words(self._documents(held_out, held_out))
        metrics = {
            "perplexity": model.perplexity(test),
            "fitted_perplexity": perplexity(test, model.transform(test), model.components_),
        }
        columns = {"row": np.flatnonzero(held_out)}
        if self._target is not None:
            train = model.count_words(self._documents(~held_out, held_out))
            scores, columns["prediction"] = score_predictions(
                model, (train, test), (self._target[~held_out], self._target[held_out])
            )
            metrics = scores | metrics
        return Fold(finite(metrics), columns)

    def describe(self, model: Any, folds: list[Fold]) -> tuple[dict[str, str], dict[str, float], dict[str, Any]]:
        """(facts, metrics, tables) of the model that was fitted on all the documents."""
        corpus, counts = self.data, model.count_words(self.data.documents)
        coherence = topics.npmi(model.components_, counts)
        metrics = {"npmi": coherence.mean(), "diversity": topics.diversity(model.components_)}
        if len(model.chains_) > 1:
            metrics["stability"] = model.stability_.mean()
        if self._target is None and len({*(corpus.labels or [])} - {None}) > 1:
            metrics["nmi"] = communities.nmi(model.doc_topics_, corpus.labels or [])
        table: pd.DataFrame = model.topic_table()
        tables = {
            "topics": table.assign(npmi=coherence[table["topic"]]),
            "documents": document_tables.training_rows(model, corpus, counts, self._kept, folds),
        }
        if self._by:
            tables["shares"] = document_tables.shares(model, self._by)
        return self._facts(model, counts), metrics, tables

    def _facts(self, model: Any, counts: Any) -> dict[str, str]:
        empty = int((counts.sum(axis=1) == 0).sum())
        facts = {
            "Documents": f"{len(self.data):,}" + (f", {empty:,} of them with no word left" if empty else ""),
            "Words": f"{counts.shape[1]:,}",
            "Tokens": f"{counts.sum():,}",
        }
        if self._target is not None and (unlabelled := int(pd.isna(self._target).sum())):
            facts["Documents"] += f"; {unlabelled:,} without a target"
        if summary := getattr(model.tokenizer_, "summary_", None):
            facts["Words"] += f" kept, {summary.words_dropped:,} dropped"
            facts["Tokens"] += f" kept, {summary.tokens_dropped:,} dropped"
            if summary.commonest_dropped:
                facts["Most dropped"] = ", ".join(word for word, _ in summary.commonest_dropped[:12])
        return facts

    def _documents(self, rows: np.ndarray, held_out: np.ndarray | None) -> Any:
        documents = self.data.take(rows).documents
        return documents if isinstance(documents, list) else documents[:, self._words(held_out)]

    def _words(self, held_out: np.ndarray | None) -> Any:
        """A matrix's columns that a fit may know of: as with texts, only the words of its own documents."""
        counts: Any = self.data.documents
        return slice(None) if held_out is None else np.flatnonzero(counts[~held_out].sum(axis=0))
