"""Documents: how they are read, split, fitted and described."""

import json
import warnings
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.app.columns import column, columns_of
from mmreg.app.config import Config, Evaluation, as_list, refuse_unused
from mmreg.app.datasets import Dataset, Description
from mmreg.app.datasets.agreement import agreement
from mmreg.app.datasets.coding_scores import score_coding
from mmreg.app.datasets.copies import copy_keys
from mmreg.app.datasets.covariates import Analysis
from mmreg.app.datasets.document_scores import perplexities, score_classes, score_predictions
from mmreg.app.datasets.document_tables import coding_tables, topic_words, training_rows
from mmreg.app.datasets.inputs import InputFiles, categories_among
from mmreg.app.datasets.passages import in_passages
from mmreg.app.datasets.percentages import Percentages, with_topics_named_apart, without_second_answers
from mmreg.app.datasets.reading import chosen_rows, corpus_file, read_corpus
from mmreg.app.datasets.rescoring import of_documents
from mmreg.app.datasets.word_columns import in_model_words
from mmreg.app.files import short_hash
from mmreg.app.result import Fold, finite
from mmreg.app.word_numbers import first_number_in, first_number_of
from mmreg.data.categories import unify
from mmreg.data.corpus import Corpus
from mmreg.data.inputs import Column, Documents, digest_of
from mmreg.data.numerals import is_missing, is_number
from mmreg.data.readers.table import find_column, folded
from mmreg.data.tokenizer import Tokenizer
from mmreg.errors import InputError, MmregWarning
from mmreg.estimator.model import Model
from mmreg.estimator.plugin import checked_inputs
from mmreg.estimator.recipe import Recipe, digests_of
from mmreg.evaluation import topics
from mmreg.evaluation.comparison import Rescoring
from mmreg.evaluation.copies import numbered
from mmreg.evaluation.splits import folds_by_key, is_lopsided, would_dominate
from mmreg.topics.model import TopicModel, needs_target
from mmreg.topics.naming.text_names import as_line, source_of
from mmreg.topics.supervised.classes import encode_classes, lone_class_warning
from mmreg.topics.supervised.explanation import LinearInTopics
from mmreg.topics.supervised.model import Supervised

_OWN_AXES = {"doc", "word", "all"}


class DocumentDataset(Dataset[TopicModel, np.ndarray]):
    """A corpus in memory. A split is a mask of the held-out documents."""

    data: Corpus

    def __init__(
        self, config: Config, model: TopicModel, multirun: str | None = None, earlier: TopicModel | None = None
    ) -> None:
        """Counts are laid out over the words of the `earlier` model, if the fit goes on from one."""
        settings = config["data"]
        self._is_cut = settings["passage_words"] is not None
        self._has_authors = bool(settings["cluster_by"])
        self._shows_texts = config["report"]["texts"]
        self.data, self._whole, self.title, self._read_from, unfiltered = _read_documents(
            config, model, multirun, earlier
        )
        corpus = self.data
        self._percentages = Percentages(config, next(iter(coded_inputs(model)), None), unfiltered, corpus)
        self._percentages.add_codes_to(self._whole)
        self.documents = self._whole if self._whole.inputs else None
        # A fold would find a fault in its held-out rows only after sampling.
        plugins = [model, *model.regularizers]
        self._inputs = checked_inputs(plugins, self._whole.inputs, len(corpus), "document", self._whole.rows, new=False)
        self._codes = next((self._inputs[each.name] for each in coded_inputs(model) if each.name in self._inputs), None)
        if corpus.vocabulary is not None:
            refuse_unused(config, "tokenizer", Tokenizer, f"{corpus.name} holds counts, not texts")
        self._target = read_target(corpus, model) if needs_target(model) else None
        self._score = score_predictions
        if self._target is not None and self._target.dtype == object:
            codes, classes = encode_classes(self._target)  # all the rows at once, since a fold sees only its own
            if warning := lone_class_warning(codes, classes):
                warnings.warn(warning, MmregWarning, stacklevel=2)
            self._score = score_classes if len(classes) > 2 else score_predictions
        self._kept = named_columns(corpus, settings["keep"], "data.keep")
        self._analysis = Analysis(config, model)
        self._analysis.collect(corpus)
        self._analysis.check()
        axes = sorted({regularizer.over for regularizer in model.regularizers} - _OWN_AXES)
        # An axis that isn't a column may still be one that the model makes itself.
        self._other_axes = [name for name in axes if find_column(list(columns_of(corpus)), name) is None]
        names = [*as_list(settings["groupings"]), *(name for name in axes if name not in self._other_axes)]
        columns = named_columns(corpus, names, "data.groupings")
        self._groupings = {name: unify(cells) for name, cells in columns.items()}

    def digest(self) -> str:
        others: list[Any] = [self._groupings] if self._groupings else []
        if self._whole.inputs:
            others.append(digest_of(self._whole.inputs))
        return short_hash(json.dumps([self.data.digest(), *others])) if others else self.data.digest()

    def recipe(self) -> Recipe:
        has_links = any(map(sparse.issparse, self._whole.inputs.values()))
        return replace(self._read_from, id_digests=digests_of(self.data.ids) if has_links else ())

    @cached_property
    def _copy_keys(self) -> list[Hashable]:
        return copy_keys(self.data, self._is_cut)

    def _masks(self, evaluation: Evaluation) -> list[np.ndarray]:
        return held_out_masks(self._copy_keys, evaluation)

    def splits(self, evaluation: Evaluation) -> list[np.ndarray]:
        masks = self._masks(evaluation)
        originals = numbered(self._copy_keys)
        is_first = np.diff(self.data.row_numbers or range(1, len(self.data) + 1), prepend=0) != 0  # of its passages
        for held_out in masks:
            copies = np.bincount(originals[held_out & is_first])
            if would_dominate(copies, 1).any() and 4 * copies.max() > held_out.sum():
                message = (
                    f"The document {self.data.ids[np.argmax(originals == copies.argmax())]} has {copies.max():,} "
                    f"copies, which are held out together, and sway the scores of their {held_out.sum():,} rows. "
                    "If it stands for a missing text, blank it, or leave it out with data.where."
                )
                warnings.warn(message, MmregWarning, stacklevel=2)
        return masks

    def is_lopsided(self, evaluation: Evaluation) -> bool:
        return is_lopsided(self.data.documents, max(evaluation.folds, 5))

    def fit(self, model: TopicModel, held_out: np.ndarray | None, **controls: Any) -> TopicModel:
        rows = np.ones(len(self.data), bool) if held_out is None else ~held_out
        inputs: dict[str, Any] = {}
        if self.data.vocabulary is not None:
            inputs["vocabulary"] = np.array(self.data.vocabulary, object)[self._words(held_out)]
        if self._groupings:
            inputs["groupings"] = {name: np.array(cells, object)[rows] for name, cells in self._groupings.items()}
        clusters = self._analysis.clusters() if isinstance(model, LinearInTopics) else None
        if clusters is not None:
            inputs["cluster_by"] = clusters[rows]
        target = None if self._target is None else self._target[rows]
        try:
            fitted = self.train(model, self._documents(rows, held_out), target, **inputs, **controls)
        except InputError as error:
            if any(f"{axis!r} axis" in str(error) for axis in self._other_axes):
                raise InputError(f"{error} A column can be one too: {', '.join(columns_of(self.data))}.") from None
            raise
        is_first_fit = held_out is None and not fitted.lineage_.is_continued
        if is_first_fit and self._has_authors and source_of(self.data.documents):
            fitted.name_topics(cluster_by=self._analysis.clusters())
        return with_topics_named_apart(fitted) if self._percentages.apply_to(fitted) else fitted

    def train(self, model: TopicModel, X: Any, y: Any, **keywords: Any) -> TopicModel:
        return model.fit(X, y, **keywords)

    def score(self, model: TopicModel, held_out: np.ndarray) -> Fold:
        model = model.remembering()
        test = model.read_new(self._documents(held_out, held_out))
        metrics = perplexities(model, test)
        columns = {"row": np.flatnonzero(held_out)}
        if "predict_labels" in model.offers() and self._codes is not None:
            metrics |= score_coding(model, test, self._codes[~held_out], self._codes[held_out])
        if self._target is not None:
            train = model.count_words(self._documents(~held_out, held_out))
            targets = self._target[~held_out], self._target[held_out]
            scores, columns["prediction"] = self._score(model, train, test, targets)
            metrics = scores | metrics
        return Fold(finite(metrics), columns)

    def rescoring(self, model: TopicModel, held_out: np.ndarray) -> Rescoring:
        model = model.remembering()
        test = model.read_new(self._documents(held_out, held_out))
        targets = None if self._target is None else self._target[held_out]
        codes = None if self._codes is None else self._codes[held_out]
        return of_documents(model, test, numbered(self._copy_keys)[held_out], targets, codes)

    def describe(self, model: TopicModel, folds: list[Fold]) -> Description:
        corpus = self.data
        documents = model.read_new(self._whole)
        counts = documents.counts
        coherence = topics.npmi(model.components_, counts)
        metrics = {"npmi": coherence.mean(), "diversity": topics.diversity(model.components_)}
        if len(model.chains_) > 1:
            metrics["stability"] = model.stability_.mean()
        metrics |= self._agreement(model)
        table = model.topic_table()
        tables = {
            "topics": self._with_typical_texts(model, table.assign(npmi=coherence[table["topic"]])),
            "tree": model.topic_tree(),
            "documents": training_rows(model, corpus, documents, self._kept, folds),
        }
        if "predict_labels" in model.offers():
            tables |= coding_tables(model, corpus, tables["documents"])
        tables["topic_words"] = topic_words(model)
        has_percentages = self._percentages.apply_to(model)
        if self._analysis.is_about_topics or not has_percentages:
            tables |= self._analysis.tables(model, counts, model.doc_topics_)
        if has_percentages:
            figures, of_codes = self._percentages.describe(model, self._analysis.groups(), tables["to_code"])
            metrics |= figures
            tables = without_second_answers(tables, model) | of_codes
        else:
            tables |= self._analysis.theme_counts(model, model.assignment())
        return self._facts(model, counts), metrics, tables

    def _with_typical_texts(self, model: TopicModel, table: pd.DataFrame) -> pd.DataFrame:
        rows = model.typical_rows_
        if not self._shows_texts or not isinstance(self.data.documents, list) or all(row is None for row in rows):
            return table
        texts = ["" if row is None else as_line(self.data.documents[row]) for row in rows]
        return table.assign(typical_text=np.where(table["documents"] > 0, np.array(texts, object)[table["topic"]], ""))

    def _agreement(self, model: TopicModel) -> dict[str, float]:
        if self._target is not None or not self.data.labels:
            return {}
        units = numbered(self._copy_keys)
        is_coded = np.zeros(len(units), bool) if self._codes is None else ~pd.isna(self._codes)
        is_seen = np.isin(units, units[is_coded])
        names = self.data.categories(self.data.labels)
        labels = [() if seen or name is None else (name,) for name, seen in zip(names, is_seen, strict=True)]
        return agreement(model.doc_topics_, labels, self._inputs | self._groupings, units)

    def _facts(self, model: TopicModel, counts: sparse.csr_array) -> dict[str, str]:
        empty = int((counts.sum(axis=1) == 0).sum())
        facts = {
            "Documents": f"{len(self.data):,}",
            "Words": f"{counts.shape[1]:,}",
            "Tokens": f"{counts.sum():,}",
        }
        if empty:
            facts["Documents"] += f", {empty:,} of them with no word left"
        unlabelled = 0 if self._target is None else int(pd.isna(self._target).sum())
        if unlabelled:
            facts["Documents"] += f"; {unlabelled:,} without a target"
        if summary := getattr(model.tokenizer_, "summary_", None):
            facts["Words"] += f" kept, {summary.words_dropped:,} dropped"
            facts["Tokens"] += f" kept, {summary.tokens_dropped:,} dropped"
            if summary.commonest_dropped:
                facts["Most dropped"] = ", ".join(word for word, _ in summary.commonest_dropped[:12])
        return facts

    def _documents(self, rows: np.ndarray, held_out: np.ndarray | None) -> Documents | list[str] | sparse.csr_array:
        part = self._whole[rows]
        if not isinstance(part.X, list):
            part.X = part.X[:, self._words(held_out)]
        return part if part.inputs else part.X

    def _words(self, held_out: np.ndarray | None) -> slice | np.ndarray:
        """The columns of a count matrix that a fit gets. As with texts, a fold knows only its training words."""
        counts = cast(sparse.csr_array, self.data.documents)
        return slice(None) if held_out is None else np.flatnonzero(counts[~held_out].sum(axis=0))


class _Read(NamedTuple):
    corpus: Corpus
    """The rows that `data.where` chooses, or their passages."""
    documents: Documents
    """The same, with their other inputs."""
    title: str
    recipe: Recipe
    unfiltered: Corpus


def _read_documents(config: Config, model: TopicModel, multirun: str | None, earlier: TopicModel | None) -> _Read:
    settings = config["data"]
    files = InputFiles(settings, model.all_inputs())
    source = corpus_file(config, files)
    corpus = read_corpus(config, files, multirun)
    first_number = first_number_in(source, corpus) if earlier is None else first_number_of(earlier)
    documents = Documents(corpus.documents, **files.read(corpus))
    files.finish()
    categories = categories_among(documents.inputs)
    recipe = Recipe(first_word_number=first_number, passed_over=_passed_over(corpus), categories=categories)

    unfiltered = corpus
    kind = "documents" if source.path else "made up by a program. Set data.path to use your own"
    title = f"{corpus.name}: {len(corpus):,} {kind}"
    if settings["where"] is not None:
        rows = chosen_rows(corpus, settings["where"])
        title = f"{corpus.name}, where {settings['where']}: {rows.sum():,} of {len(corpus):,} {kind}"
        corpus = corpus.take(rows)
        documents = documents[rows]
    if earlier is not None:
        corpus = in_model_words(corpus, source, earlier)
        documents.X = corpus.documents
    corpus, documents = in_passages(corpus, documents, settings["passage_words"])
    if settings["passage_words"] is not None:
        title += f", in {len(corpus):,} passages"
    return _Read(corpus, documents, title, recipe, unfiltered)


def _passed_over(corpus: Corpus) -> list[str]:
    return [name for name in ("text", "id") if any(folded(other) == name for other in corpus.columns)]


def coded_inputs(model: Model) -> list[Column]:
    """The regularizers' columns that only a fit needs, such as the classes of a few coded documents."""
    needed = [each for regularizer in model.regularizers for each in regularizer.needs()]
    return [each for each in needed if isinstance(each, Column) and each.required is not True]


def read_target(corpus: Corpus, model: Model) -> np.ndarray:
    """The labels as floats, NaN where missing. If none is a number, or the model says so, they are class names."""
    names = {label for label in corpus.labels or () if label is not None and not is_missing(label)}
    n_numbers = sum(map(is_number, names))
    wants_classes = isinstance(model, Supervised) and model.target_type == "classes"
    if names and (wants_classes or not n_numbers):
        return np.array(corpus.classes(corpus.labels or [], corpus.target_name), object)
    try:
        return corpus.numeric_target()
    except InputError as error:
        if n_numbers == len(names):
            raise
        raise InputError(f"{error} If the column holds classes, set model.target_type=classes.") from None


def named_columns(corpus: Corpus, names: str | Sequence[str], setting: str) -> dict[str, list[str]]:
    return {name: column(corpus, name, setting) for name in as_list(names)}


def held_out_masks(keys: list[Hashable], evaluation: Evaluation) -> list[np.ndarray]:
    """For each fold, the documents that it holds out, given their `repeat_keys`. A single fold holds out a fifth."""
    folds = folds_by_key(keys, 5 if evaluation.folds == 1 else evaluation.folds, evaluation.seed)
    return [folds == fold for fold in range(evaluation.folds)]
