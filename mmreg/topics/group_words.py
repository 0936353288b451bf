"""Each topic's words in each group of documents, such as a language or a party."""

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
    counts = training_counts(model, X)
    names = model.topic_names_
    shares = model.doc_topics_
    chances = model.components_.T
    tables = []
    for code, group in sorted(enumerate(groups), key=lambda pair: str(pair[1])):
        rows = np.flatnonzero(codes == code)
        table = _words_of_topics(counts[rows], shares[rows], chances, model.vocabulary_, n_words)
        about = {"topic": range(len(names)), "name": names, "group": group, "documents": len(rows)}
        tables.append(pd.DataFrame(about | table))
    whole = pd.concat(tables, ignore_index=True)
    places = np.argsort(model.topic_order_)
    return whole.take(np.argsort(places[whole["topic"]], kind="stable")).reset_index(drop=True)


def _words_of_topics(
    counts: sparse.csr_array, shares: np.ndarray, chances: np.ndarray, vocabulary: np.ndarray, n_words: int
) -> dict[str, Any]:
    """For one group. A token goes to the topics by its document's `shares` and the words × topics `chances`."""
    used = np.unique(counts.indices)
    weights = counts.data / token_chances(counts, shares, chances)
    scaled = sparse.csr_array((weights, counts.indices, counts.indptr), counts.shape)[:, used]
    expected = (scaled.T @ shares) * chances[used]
    totals = expected.sum(axis=0)
    overall = expected.sum(axis=1, keepdims=True) / max(totals.sum(), 1)
    distinctiveness = rel_entr(expected / np.maximum(totals, 1e-30), overall)

    def best(scores: np.ndarray, k: int) -> str:
        present = np.flatnonzero(expected[:, k] >= _FEWEST_TOKENS)
        ranked = present[np.argsort(-scores[present, k], kind="stable")]
        return ", ".join(vocabulary[used[ranked[:n_words]]])

    return {
        "tokens": totals.round().astype(int),
        "top_words": [best(expected, k) for k in range(len(totals))],
        "distinctive_words": [best(distinctiveness, k) for k in range(len(totals))],
    }
