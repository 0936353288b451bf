"""The training documents' shares for tests: each from topics that never saw the document's target or covariates."""

import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import get_tags

from mmreg.data.inputs import Documents
from mmreg.engine.chain import Chain
from mmreg.errors import InputError, MmregWarning
from mmreg.evaluation import matching
from mmreg.evaluation.arrays import as_counts
from mmreg.evaluation.copies import equal_rows
from mmreg.evaluation.intervals import Sample
from mmreg.evaluation.unshrunk import unshrunk_shares
from mmreg.settings import is_auto, require_whole
from mmreg.topics.training import Training, are_training_counts

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel

_FOLDS = 5
_CELLS_AT_ONCE = 2**21
_MANY_COPIES = 10
_FEW_UNITS = 10
_PROBES = 2000


class Shares(NamedTuple):
    """What groups, trends and effects are all worked out from."""

    sample: Sample
    """A document that has no known word has NaN shares."""
    method: str

    @classmethod
    def of(cls, values: np.ndarray, units: np.ndarray, how: str = "", inflation: float = 1.0) -> "Shares":
        sample = Sample.of(values, units, inflation)
        n_rows = sample.is_usable.sum()
        n_units = len(np.unique(units[sample.is_usable]))
        if n_lacking := (units < 0).sum():
            message = f"Shares and effects leave out {n_lacking:,} rows with nothing to cluster by."
            warnings.warn(message, MmregWarning, stacklevel=4)
        if n_units < min(n_rows, _FEW_UNITS):
            message = f"With only {n_units} independent text(s) or cluster(s), the intervals are wide and rough."
            warnings.warn(message, MmregWarning, stacklevel=4)
        clustered = f"; {n_rows:,} rows in {n_units:,} independent clusters" if n_units < n_rows else ""
        return cls(sample, f"unshrunk shares{how}{clustered}")


def n_refits(model: "TopicModel", cross_fit: int | str) -> int:
    """`cross_fit` as a number."""
    if is_auto(cross_fit):
        return _FOLDS if has_seen_covariates(model) else 0
    return int(cross_fit)


def require_folds(name: str, value: Any) -> None:
    if not is_auto(value):
        require_whole(name, value, 0)
    if value == 1:
        raise InputError(f'{name} must be "auto", 0 or at least 2 folds.')


def has_seen_covariates(model: "TopicModel") -> bool:
    """Whether more than the documents' content shaped the topics."""
    training = model._training
    given = {**getattr(training.X, "inputs", {}), **training.keywords}
    declared = model.all_inputs().values()
    has_target = get_tags(model).estimator_type in ("regressor", "classifier")
    has_inputs = any(each.required or given.get(each.name) is not None for each in declared)
    has_groupings = len(model.best_chain_.counts) > 2
    return has_target or has_inputs or has_groupings


def shares_of_training(
    model: "TopicModel", counts: sparse.csr_array, units: np.ndarray, cross_fit: int | str = "auto"
) -> Shares:
    """`counts` are the training documents', and `units` their `independent_units`."""
    require_folds("cross_fit", cross_fit)
    has_seen = has_seen_covariates(model)
    n_folds = n_refits(model, cross_fit)
    if not n_folds:
        caveat = "; not cross-fitted, so the tests find too much" if has_seen else ""
        return Shares.of(unshrunk_shares(counts, model.best_chain_.counts["word"]), units, caveat)
    _, groups = np.unique(units, return_inverse=True)
    if not groups.any():
        raise InputError("Every row is in the same cluster, or a copy of one text, and refits need several.")
    folds = np.random.default_rng(model.seed_).permutation(groups.max() + 1)[groups] % n_folds
    values, inflation = model._once(("cross_fit", folds.tobytes()), lambda: _cross_fit(model, counts, folds))
    return Shares.of(values, units, f", cross-fitted in {folds.max() + 1} folds", inflation)


def shares_of_new(model: "TopicModel", counts: sparse.csr_array, units: np.ndarray) -> Shares:
    """For documents that the topics never saw, which therefore need no refits."""
    if has_seen_covariates(model) and are_training_counts(model, counts):
        raise InputError(
            "These are the documents that the topics were fitted on, with more than their words, so they would seem "
            "to differ by anything like that. Ask for these tables in the fit."
        )
    return Shares.of(unshrunk_shares(counts, model.best_chain_.counts["word"]), units)


def _cross_fit(model: "TopicModel", counts: sparse.csr_array, folds: np.ndarray) -> tuple[np.ndarray, float]:
    """The shares, and the `inflation` of their variance."""
    topics = model.components_
    shares = np.empty((len(folds), len(topics)))
    likeness = []
    probes = counts[:: 1 + len(folds) // _PROBES]
    scores = []
    for fold in range(folds.max() + 1):
        try:
            with warnings.catch_warnings(action="ignore", category=MmregWarning):
                word_topics = _refit(model, counts, np.flatnonzero(folds != fold))
        except InputError as error:
            raise InputError(f"Honest tests refit the model on parts of the data, and one failed: {error}") from None
        order, similarities = matching.match_topics(topics, word_topics.T + 1e-9)
        likeness.append(similarities)
        shares[folds == fold] = unshrunk_shares(counts[folds == fold], word_topics[:, order])
        scores.append(unshrunk_shares(probes, word_topics[:, order]))
    loose = np.flatnonzero(np.mean(likeness, axis=0) < matching.STABLE)
    if len(topics) > 1 and len(loose):
        message = (
            f"Topic(s) {', '.join(map(str, loose))} came back only loosely in the refits for honest tests. The "
            "tests hold, but they are of the nearest topics that did."
        )
        warnings.warn(message, MmregWarning, stacklevel=4)
    return _with_lost_documents(model, counts, shares), _inflation(np.array(scores))


def _inflation(scores: np.ndarray) -> float:
    """From 1 to 2, given each refit's shares of the same documents, as refits × documents × K.

    A fold's topics saw the other folds' covariates, and theirs saw its own, so a chance pattern counts in both. That
    doubles the variance of the part of the shares that chance put into the topics. The refits' disagreement shows
    roughly how large that part is, and it is taken for the middling topic.
    """
    scores = scores[:, ~np.isnan(scores).any(axis=(0, 2))]
    if scores.shape[1] < 2:
        return 2.0
    disagreement = scores.var(axis=0, ddof=1).mean(axis=0)
    spread = scores.var(axis=1).mean(axis=0)
    return 1 + min(1.0, float(np.median(disagreement / np.maximum(spread, 1e-12))))


def _with_lost_documents(model: "TopicModel", counts: sparse.csr_array, shares: np.ndarray) -> np.ndarray:
    """Fill in the documents of which their refit knew no word, so that they still count.

    Many copies of one answer are known to the whole fit by their own words. Any other is taken for an average document.
    """
    lost = np.flatnonzero(np.isnan(shares[:, 0]) & (counts.sum(axis=1) > 0))
    if len(lost):
        texts = equal_rows(as_counts(counts[lost]))
        is_common = np.bincount(texts)[texts, None] >= _MANY_COPIES
        by_whole_fit = unshrunk_shares(counts[lost], model.best_chain_.counts["word"])
        shares[lost] = np.where(is_common, by_whole_fit, model.topic_sizes_)
    return shares


def _refit(model: "TopicModel", counts: sparse.csr_array, rows: np.ndarray) -> np.ndarray:
    """Words × K counts of a whole new chain on these rows. It starts from the model's fit, to find the same topics.

    Where the words leave the topics loose enough for a covariate to have bent them, the chain forgets that start.
    """
    X, y, keywords = _part_of_training(model, counts, rows)
    refit = clone(model).set_params(n_chains=1, trace_every=0, random_state=model.seed_)
    # Left to follow n_jobs, which may have changed since the fit, the partitions would change the answer.
    refit.set_params(partitions=getattr(model, "partitions_", 1))  # a merge samples nothing, and so has none
    with refit._chains(X, y, dict(keywords)) as chains:
        columns = np.arange(len(model.vocabulary_))  # each of the refit's words in the model's vocabulary, or -1
        if model.tokenizer_ is not None:
            columns = pd.Index(model.vocabulary_).get_indexer(refit.vocabulary_)
        _start_from(model, chains.recorders[0].chain, rows, columns)
        for _ in chains.sweeps():
            pass
        found = chains.estimates(warn=False)[0].counts["word"]
    word_topics = np.zeros((len(model.vocabulary_), found.shape[1]))
    word_topics[columns[columns >= 0]] = found[columns >= 0]
    return word_topics


def _part_of_training(model: "TopicModel", counts: sparse.csr_array, rows: np.ndarray) -> Training:
    """The arguments of a fit on some of the training documents."""
    X, y, keywords = model._training
    reads_counts = model.tokenizer_ is None
    inputs = {name: value for name, value in keywords.items() if name in model.all_inputs()}
    if isinstance(X, Documents):
        whole = Documents(counts if reads_counts else X.X, **(X.inputs | inputs))
        whole.rows = X.rows
    else:
        whole = Documents(counts if reads_counts else X, **inputs)
    others: dict[str, Any] = {"vocabulary": model.vocabulary_} if reads_counts else {}
    if keywords.get("groupings") is not None:
        others["groupings"] = {name: np.asarray(column)[rows] for name, column in keywords["groupings"].items()}
    if y is not None:
        y = y.iloc[rows] if hasattr(y, "iloc") else np.asarray(y, object)[rows]
    return Training(whole[rows], y, others)


def _start_from(model: "TopicModel", chain: Chain, rows: np.ndarray, columns: np.ndarray) -> None:
    """Draw each token's topic from those that its document and its word both had, so every clamp still holds."""
    fitted = model.best_chain_.counts
    random = np.random.default_rng(model.seed_)
    labels = chain.labels()
    sizes = np.maximum(fitted["word"].sum(axis=0), 1)
    n_tokens = len(next(iter(chain.counts.kinds.values())).sites)
    step = 1 + _CELLS_AT_ONCE // len(sizes)
    for first in range(0, n_tokens, step):
        sites = slice(first, min(first + step, n_tokens))
        doc = rows[chain.counts["doc"].groups[sites]]
        word = columns[chain.counts["word"].groups[sites]]
        running = (fitted["doc"][doc] * fitted["word"][word] / sizes).cumsum(axis=1, dtype=float)
        drawn = (running <= random.random((len(doc), 1)) * running[:, -1:]).sum(axis=1)
        can_be_drawn = (word >= 0) & (running[:, -1] > 0)
        labels[sites] = np.where(can_be_drawn, drawn, labels[sites])
    chain.assign(labels)
    chain.refresh()
