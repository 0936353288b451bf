"""Each topic's words in each group of documents, such as a language or a party."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import rel_entr

from mmreg.data.inputs import Column, TrainingRows, require_same_order
from mmreg.errors import InputError
from mmreg.evaluation.changes import token_chances
from mmreg.settings import require_whole
from mmreg.topics import tokens
from mmreg.topics.training import training_counts

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel

MOST_GROUPS = 200
_FEWEST_TOKENS = 0.5  # of a word, expected in a topic and a group, for it to be listed


def words_by(model: "TopicModel", column: Any, n_words: int, X: Any) -> pd.DataFrame:
    require_whole("n_words", n_words, 1)
    n_documents = len(model.best_chain_.counts["doc"])
    if X is None:
        raise InputError("A saved model keeps no documents. Pass those that it was last fitted on, as X=texts.")
    X = tokens.materialize(X)
    require_same_order(X, {"column": column})
    cells = Column("column").check(column, n_documents, "document", TrainingRows(np.zeros(0), 0))
    codes, groups = pd.factorize(cells)
    if not 0 < len(groups) <= MOST_GROUPS:
        raise InputError(f"The column has {len(groups):,} different values, and words_by takes 1 to {MOST_GROUPS}.")
    rows = {group: np.flatnonzero(codes == code) for code, group in enumerate(groups)}
    return words_in_groups(model, training_counts(model, X), model.doc_topics_, rows, n_words)


def words_in_groups(
    model: "TopicModel", counts: sparse.csr_array, shares: np.ndarray, rows: Mapping[Any, np.ndarray], n_words: int = 10
) -> pd.DataFrame:
    """`words_by` for any documents, with their counts and topic shares. `rows` has each group's."""
    names = model.topic_names_
    chances = model.components_.T
    is_listed = ~bare_negations(model)
    tables = []
    for group in sorted(rows, key=str):
        expected, words = _expected_tokens(counts[rows[group]], shares[rows[group]], chances)
        about: dict[str, Any] = {
            "topic": range(len(names)),
            "name": names,
            "group": group,
            "documents": len(rows[group]),
        }
        about["tokens"] = expected.sum(axis=0).round().astype(int)
        lists = _word_lists(expected[is_listed[words]], model.vocabulary_[words[is_listed[words]]], n_words)
        tables.append(pd.DataFrame(about | lists))
    whole = pd.concat(tables, ignore_index=True)
    places = np.argsort(model.topic_order_)
    return whole.take(np.argsort(places[whole["topic"]], kind="stable")).reset_index(drop=True)


def listed_chances(model: "TopicModel") -> np.ndarray:
    """Topics × words, by which top words are ranked."""
    chances = model.components_
    is_skipped = bare_negations(model)
    return np.where(is_skipped, 1e-30, chances) if is_skipped.any() else chances


def bare_negations(model: "TopicModel") -> np.ndarray:
    """For each word, whether lists of top words skip it: in a model of several languages, "no", "nicht" and the like.

    Each language has few texts there, so most negated words are too rare, and count as their negation alone.
    """
    if model.tokenizer_ is None or not model.tokenizer_.languages_:
        return np.zeros(len(model.vocabulary_), bool)
    negations = {word for language in model.tokenizer_.languages_ for word in language.negations}
    return np.isin(model.vocabulary_, list(negations - model.tokenizer_.analyzer().keep_words))


def _expected_tokens(
    counts: sparse.csr_array, shares: np.ndarray, chances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Words × topics, and which words those are. A token is divided by its document's shares and its word's chances."""
    used = np.unique(counts.indices)
    weights = counts.data / np.maximum(token_chances(counts, shares, chances), 1e-300)
    scaled = sparse.csr_array((weights, counts.indices, counts.indptr), counts.shape)[:, used]
    return (scaled.T @ shares) * chances[used], used


def _word_lists(expected: np.ndarray, words: np.ndarray, n_words: int) -> dict[str, list[str]]:
    totals = expected.sum(axis=0)
    overall = expected.sum(axis=1, keepdims=True) / max(totals.sum(), 1)
    distinctiveness = rel_entr(expected / np.maximum(totals, 1e-30), overall)

    def best(scores: np.ndarray, k: int) -> str:
        present = np.flatnonzero(expected[:, k] >= _FEWEST_TOKENS)
        ranked = present[np.argsort(-scores[present, k], kind="stable")]
        return ", ".join(words[ranked[:n_words]])

    return {
        "top_words": [best(expected, k) for k in range(len(totals))],
        "distinctive_words": [best(distinctiveness, k) for k in range(len(totals))],
    }
