"""Perplexity by document completion: estimate proportions from half of a document, and score the other half."""

import zlib
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from mmreg.errors import InputError
from mmreg.evaluation.arrays import Counts, as_counts, as_distributions, row_keys

_CHUNK_CELLS = 2**18  # non-zeros × K held at once


def split_tokens(X: Counts, seed: int) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Random (observed, held-out) halves of each document's tokens; an odd token is observed.

    A document's split depends on the seed and its own tokens, never on the rest of X.
    """
    counts = as_counts(X)
    if (counts.data % 1).any():
        raise InputError("Only whole counts can be split into tokens, but X has fractions. Pass counts, not tf-idf.")
    counts = counts.astype(np.int64)
    held_out = counts.copy()
    halves = (counts.sum(axis=1) // 2).tolist()
    spans = pairwise(counts.indptr.tolist())
    for key, half, (start, stop) in zip(row_keys(counts), halves, spans, strict=True):
        rng = np.random.default_rng([seed, zlib.crc32(key)])
        held_out.data[start:stop] = rng.multivariate_hypergeometric(counts.data[start:stop], half)
    held_out.eliminate_zeros()
    return counts - held_out, held_out


def perplexity(X: Counts, proportions: ArrayLike, topics: ArrayLike) -> float:
    """exp(−mean log-likelihood) of X's tokens, given documents × K proportions and K × words topics."""
    counts = as_counts(X)
    if counts.nnz == 0:
        raise InputError(
            "There is no token to score for perplexity. Document completion needs a document with two known words."
        )
    return float(np.exp(-log_likelihoods(counts, proportions, topics).sum() / counts.sum()))


def log_likelihoods(X: Counts, proportions: ArrayLike, topics: ArrayLike) -> np.ndarray:
    """The log-likelihood of each document's tokens."""
    counts = as_counts(X)
    word_topics = as_distributions(topics, "topics", counts.shape[1]).T.copy()
    mixtures = as_distributions(proportions, "proportions", word_topics.shape[1])
    if len(mixtures) != counts.shape[0]:
        raise InputError(f"There are {counts.shape[0]} documents but {len(mixtures)} rows of proportions.")
    totals = np.zeros(counts.shape[0])
    for rows, chunk in _chunks(counts, word_topics.shape[1]):
        with np.errstate(divide="ignore"):  # an impossible token makes the perplexity infinite
            of_entries = chunk.data * np.log(_probabilities(chunk, mixtures[rows], word_topics[chunk.indices]))
        totals[rows] = sparse.csr_array((of_entries, chunk.indices, chunk.indptr), chunk.shape).sum(axis=1)
    return totals


def fold_in(X: Counts, topics: ArrayLike, alpha: ArrayLike, n_iterations: int = 100) -> np.ndarray:
    """Documents × K proportions under fixed topics, by EM: θ_k ∝ α_k + the expected tokens of topic k.

    It is deterministic and needs only the topics, so any tool's topics can be scored alike.
    """
    counts = as_counts(X).astype(float)
    word_topics = as_distributions(topics, "topics", counts.shape[1]).T.copy()
    n_topics = word_topics.shape[1]
    prior = np.asarray(alpha, dtype=float)
    if prior.shape not in ((), (n_topics,)) or not (np.isfinite(prior) & (prior > 0)).all():
        raise InputError(f"alpha must be one positive number or {n_topics} of them, not {alpha!r}.")
    proportions = np.full((counts.shape[0], n_topics), 1 / n_topics)
    for rows, chunk in _chunks(counts, n_topics):
        entry_topics = word_topics[chunk.indices]
        ratios = chunk.copy()
        for _ in range(n_iterations):
            probabilities = _probabilities(chunk, proportions[rows], entry_topics)
            # A word that no topic can emit says nothing about the proportions.
            ratios.data = chunk.data / np.where(probabilities > 0, probabilities, np.inf)
            weights = prior + proportions[rows] * (ratios @ word_topics)
            proportions[rows] = weights / weights.sum(axis=1, keepdims=True)
    return proportions


def _probabilities(counts: sparse.csr_array, proportions: np.ndarray, entry_topics: np.ndarray) -> np.ndarray:
    """p(word | document) of each stored entry, given the entry's probability under each topic."""
    return np.einsum("ik,ik->i", np.repeat(proportions, np.diff(counts.indptr), axis=0), entry_topics)


def _chunks(counts: sparse.csr_array, n_topics: int) -> Iterator[tuple[slice, sparse.csr_array]]:
    """Runs of whole documents, short enough that a non-zeros × K array stays small."""
    chunk_of_row = counts.indptr[:-1] // max(1, _CHUNK_CELLS // n_topics)
    _, starts, lengths = np.unique(chunk_of_row, return_index=True, return_counts=True)
    for rows in map(slice, starts, starts + lengths):
        yield rows, counts[rows]
