"""Effects of covariates on any topic model's shares, with tests that hold even if the model has seen the covariates."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from mmreg.data.inputs import Documents, Links, Table, TrainingRows
from mmreg.engine.chain import Chain
from mmreg.errors import InputError, MmregWarning
from mmreg.estimator.data import Data
from mmreg.evaluation import matching
from mmreg.evaluation.effects import Covariates, Effects, cluster_codes
from mmreg.evaluation.splits import distinct_documents
from mmreg.evaluation.unshrunk import unshrunk_shares
from mmreg.settings import is_auto, require_choice, require_whole
from mmreg.topics import tokens
from mmreg.topics.tables import FittedTopics

_FOLDS = 5
_CELLS_AT_ONCE = 2**21
_TABLES = ("coefficients", "contrasts", "curves")
UNSHRUNK = "unshrunk shares"
SAMPLED = "sampled shares, which understate effects"


class Training(NamedTuple):
    """The arguments of a fit."""

    X: Any
    y: Any
    keywords: Mapping[str, Any]


class Shares(NamedTuple):
    """What is regressed on the covariates."""

    values: np.ndarray
    """Documents × K, with NaN for a document that has no known word."""
    method: str


_trainings: WeakKeyDictionary[FittedTopics, tuple[Training, dict[bytes, np.ndarray]]] = WeakKeyDictionary()
"""By model, the arguments of its fit, and its cross-fitted shares by their folds."""


class TopicEffects(FittedTopics):
    """It refers to the documents of its last fit, but never saves, pickles or copies them."""

    def read(self, X: Any, y: Any, keywords: Mapping[str, Any]) -> Data:
        self.refer_to(X := tokens.materialize(X), y, keywords)
        return super().read(X, y, keywords)

    def refer_to(self, X: Any, y: Any, keywords: Mapping[str, Any]) -> None:
        """Take these as the arguments of its fit."""
        _trainings[self] = Training(X, y, keywords), {}

    def refer_as(self, other: "TopicEffects") -> None:
        """Take the arguments of the other's fit, if it has them, as those of its own."""
        if other._training:
            self.refer_to(*other._training)

    def refers_to_documents(self) -> bool:
        return self in _trainings

    @property
    def _training(self) -> Training | None:
        return _trainings[self][0] if self in _trainings else None

    def finish_merge(self, earlier: Self, moves: np.ndarray) -> bool:
        self.refer_as(earlier)
        return super().finish_merge(earlier, moves)

    def estimate_effects(
        self,
        formula: str,
        covariates: Any,
        *,
        table: str = "coefficients",
        cluster_by: Any = None,
        level: float = 0.95,
        cross_fit: int | str = "auto",
        X: Any = None,
        y: Any = None,
        **inputs: Any,
    ) -> pd.DataFrame:
        """How each topic's share of a document depends on covariates, other things equal.

        Parameters
        ----------
        formula
            Such as "treatment * party + bs(day, df=10)".
        covariates
            A DataFrame or a dict of columns, with a row for each training document.
        table
            "coefficients" has a row for each topic and term. "contrasts" compares values of a column, and "curves"
            follows each continuous column. Both average over the documents' other covariates.
        cluster_by
            A column's name or its values. Documents that share one, such as an author, needn't be independent.
        level
            Of the intervals. `lower`, `upper` and `p_value` are for one topic. The `_adjusted` columns and `differs`
            allow for testing all K.
        cross_fit
            How many refits give each document shares from topics that never saw it; 0 for none. "auto" is 5 if the
            model was fitted on a target, labels, covariates, links or groupings, and otherwise 0.
        X, y, **inputs
            What `fit` was given, for a model that was loaded or pickled, since it keeps no documents.
        """
        check_is_fitted(self)
        require_choice("table", table, _TABLES)
        n_rows = len(self.best_chain_.counts["doc"])
        frame = Table("covariates").check(covariates, n_rows, "training document", TrainingRows(np.zeros(0), 0))
        clusters = _clusters(cluster_by, frame)
        Covariates(formula, frame, clusters)  # so that a fault shows before the refits
        if X is None and (y is not None or inputs):
            raise InputError(f"{min(inputs, default='y')} is for describing the fit again, so pass X too.")
        known = (*self.all_inputs(), "vocabulary", "groupings")
        self.refuse_unread({name: value for name, value in inputs.items() if name not in known})
        y = self.training_target() if y is None else y
        own = {"covariates": frame} if "covariates" in self.all_inputs() and not isinstance(X, Documents) else {}
        training = None if X is None else Training(tokens.materialize(X), y, own | inputs)
        shares = self.shares_to_test(clusters, cross_fit, training)
        usable = Covariates(formula, frame, clusters, ~np.isnan(shares.values[:, 0]))
        effects = Effects(usable, shares.values, level)
        usable.warn()
        if (found := getattr(effects, table)()).empty:
            message = f'The formula has no {table}: a spline has only table="curves", and a category only "contrasts".'
            warnings.warn(message, MmregWarning, stacklevel=2)
        return named(found, self, shares.method)

    def has_seen_covariates(self) -> bool:
        """Whether more than the documents' content shaped the topics."""
        training = self._training or Training(None, None, {})
        given = {**getattr(training.X, "inputs", {}), **training.keywords}
        declared = self.all_inputs().values()
        return (
            get_tags(self).estimator_type in ("regressor", "classifier")
            or any(each.required or (isinstance(each, Links) and given.get(each.name) is not None) for each in declared)
            or len(self.best_chain_.counts) > 2
        )

    def shares_to_test(
        self, clusters: Any = None, cross_fit: int | str = "auto", training: Training | None = None
    ) -> Shares:
        """The training documents' shares as `estimate_effects` regresses them, and how they were made."""
        has_seen = self.has_seen_covariates()
        n_folds: Any = _FOLDS * has_seen if is_auto(cross_fit) else cross_fit
        require_folds("cross_fit", n_folds)
        counts = self._training_counts(training := training or self._training)
        caveat = "; not cross-fitted, so the tests find too much" * has_seen
        if counts is None or training is None:
            advice = "Pass what it was fitted on as X, with y and any other inputs."
            if n_folds:
                raise InputError(f"Honest tests refit this model, but it doesn't have its documents. {advice}")
            message = f"The model doesn't have its documents, so effects are understated, most in short ones. {advice}"
            warnings.warn(message, MmregWarning, stacklevel=3)
            has_words = self.best_chain_.counts["doc"].any(axis=1, keepdims=True)
            return Shares(np.where(has_words, self.doc_topics_, np.nan), SAMPLED + caveat)
        if not n_folds:
            return Shares(unshrunk_shares(counts, self.best_chain_.counts["word"]), UNSHRUNK + caveat)
        folds = _folds(counts, clusters, n_folds, self.seed_)
        known = _trainings[self][1] if training is self._training else {}
        if folds.tobytes() not in known:
            known[folds.tobytes()] = self._cross_fit(training, counts, folds)
        return Shares(known[folds.tobytes()], f"{UNSHRUNK}, cross-fitted in {folds.max() + 1} folds")

    def _training_counts(self, training: Training | None) -> sparse.csr_array | None:
        """None if the fit's own documents are gone or changed, or were only ever on a cluster's workers."""
        if training is None:
            return None
        counts = self.count_words(training.X)
        fitted = self.best_chain_.counts
        lengths, frequencies = (fitted[axis].sum(axis=1, dtype=float) for axis in ("doc", "word"))
        if (
            counts.shape[0] == len(lengths)
            and np.allclose(counts.sum(axis=0), frequencies, rtol=1e-3, atol=0.5)
            and (counts.sum(axis=1) <= 1.001 * lengths + 0.5).all()  # other kinds of site may add to a length
        ):
            return counts
        if training is not self._training:
            raise InputError("X must be the documents that the model was fitted on, in the same order.")
        return None

    def _cross_fit(self, training: Training, counts: sparse.csr_array, folds: np.ndarray) -> np.ndarray:
        shares = np.empty((len(folds), self.components_.shape[0]))
        likeness = []
        for fold in range(folds.max() + 1):
            try:
                with warnings.catch_warnings(action="ignore", category=MmregWarning):
                    word_topics = self._refit(training, counts, np.flatnonzero(folds != fold))
            except InputError as error:
                raise InputError(
                    f"Honest tests refit the model on parts of the data, and one failed: {error}"
                ) from None
            order, similarities = matching.match_topics(self.components_, word_topics.T + 1e-9)
            likeness.append(similarities)
            shares[folds == fold] = unshrunk_shares(counts[folds == fold], word_topics[:, order])
        if shares.shape[1] > 1 and len(loose := np.flatnonzero(np.mean(likeness, axis=0) < matching.STABLE)):
            message = (
                f"Topic(s) {', '.join(map(str, loose))} came back only loosely in the refits for honest tests. The "
                "tests hold, but they are of the nearest topics that did."
            )
            warnings.warn(message, MmregWarning, stacklevel=4)
        return shares

    def _refit(self, training: Training, counts: sparse.csr_array, rows: np.ndarray) -> np.ndarray:
        """Words × K counts of a whole new chain on these rows. It starts from this fit, so as to find the same topics.

        Where the words leave the topics loose enough for a covariate to have bent them, the chain forgets that start.
        """
        X, y, keywords = training
        whole = X if isinstance(X, Documents) else Documents(counts if self.tokenizer_ is None else X)
        declared = {name: value for name, value in keywords.items() if name in self.all_inputs()}
        part = Documents(counts if self.tokenizer_ is None else whole.X, **(whole.inputs | declared))
        part.rows = whole.rows
        others: dict[str, Any] = {"vocabulary": self.vocabulary_} if self.tokenizer_ is None else {}
        if (groupings := keywords.get("groupings")) is not None:
            others["groupings"] = {name: np.asarray(column)[rows] for name, column in groupings.items()}
        target = None if y is None else y.iloc[rows] if hasattr(y, "iloc") else np.asarray(y, object)[rows]
        model = clone(self).set_params(n_chains=1, trace_every=0, random_state=self.seed_)
        with model._chains(part[rows], target, others, None, lambda progress: None, None) as chains:
            words = np.arange(len(self.vocabulary_))
            if self.tokenizer_ is not None:
                words = pd.Index(self.vocabulary_).get_indexer(model.vocabulary_)
            self._start(chains.recorders[0].chain, rows, words)
            for _ in chains.sweeps():
                pass
            found = chains.estimates(warn=False)[0].counts["word"]
        word_topics = np.zeros((len(self.vocabulary_), found.shape[1]))
        word_topics[words[words >= 0]] = found[words >= 0]
        return word_topics

    def _start(self, chain: Chain, rows: np.ndarray, words: np.ndarray) -> None:
        """Draw each token's topic from those that its document and its word both had, so every clamp still holds."""
        fitted = self.best_chain_.counts
        random = np.random.default_rng(self.seed_)
        labels = chain.labels()
        sizes = np.maximum(fitted["word"].sum(axis=0), 1)
        n_tokens = len(next(iter(chain.counts.kinds.values())).sites)
        step = 1 + _CELLS_AT_ONCE // len(sizes)
        for first in range(0, n_tokens, step):
            sites = slice(first, min(first + step, n_tokens))
            doc = rows[chain.counts["doc"].groups[sites]]
            word = words[chain.counts["word"].groups[sites]]
            running = (fitted["doc"][doc] * fitted["word"][word] / sizes).cumsum(axis=1, dtype=float)
            drawn = (running <= random.random((len(doc), 1)) * running[:, -1:]).sum(axis=1)
            labels[sites] = np.where((word >= 0) & (running[:, -1] > 0), drawn, labels[sites])
        chain.assign(labels)
        chain.refresh()


def named(table: pd.DataFrame, model: FittedTopics, method: str) -> pd.DataFrame:
    """The table with its topics' names and the method, and the largest topic first."""
    table.insert(table.columns.get_loc("topic") + 1, "name", model.get_feature_names_out()[table["topic"]])
    rank = np.argsort(model.topic_order_)[table["topic"]]
    return table.iloc[np.argsort(rank, kind="stable")].reset_index(drop=True).assign(method=method)


def require_folds(name: str, value: Any) -> None:
    if not is_auto(value):
        require_whole(name, value, 0)
    if value == 1:
        raise InputError(f'{name} must be "auto", 0 or at least 2 folds.')


def _clusters(cluster_by: Any, frame: pd.DataFrame) -> Any:
    if isinstance(cluster_by, str):
        if cluster_by not in frame:
            raise InputError(f"cluster_by is {cluster_by!r}, and the covariates have: {', '.join(map(str, frame))}.")
        return frame[cluster_by]
    if cluster_by is not None and np.shape(cluster_by) != (len(frame),):
        raise InputError(f"cluster_by must be a column's name, or a value for each of {len(frame):,} documents.")
    return cluster_by


def _folds(counts: sparse.csr_array, clusters: Any, n_folds: int, seed: int) -> np.ndarray:
    """Each document's fold. A cluster, or else a text and its copies, stays together."""
    groups = np.unique(
        distinct_documents(counts) if clusters is None else cluster_codes(clusters), return_inverse=True
    )[1]
    return np.random.default_rng(seed).permutation(groups.max() + 1)[groups] % n_folds
