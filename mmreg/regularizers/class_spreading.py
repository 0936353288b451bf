"""With one class to a document and no codebook: how the coded documents' classes reach the others, and the topics.

`codes` has each document's given class or -1, `reached` is what `spread` gave, and `around` is the coded documents'
rows of the graph.
"""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from mmreg.plugins import inverse_frequencies, tf_idf

_SPREADINGS = 30  # steps along the graph, by when 4% of a label is still on its way
_PASSED_ON = 0.9  # the share of a label that survives each step
_REFINEMENTS = 3  # rounds of guessing the classes' members and their words
_EVEN_REACH = 0.1  # added to a topic's reach over all classes, as a share of a named topic's reach in its own
_MOST_DOUBT = 0.9  # so that the likeliest class always stays ahead


def spread(graph: sparse.csr_array, indicators: np.ndarray) -> np.ndarray:
    """Label spreading (Zhou et al., 2004): how much of each class reaches each document along the graph."""
    scale = sparse.diags_array(np.maximum(graph.sum(axis=1), 1e-30) ** -0.5)
    step = scale @ graph @ scale
    sources = indicators / indicators.sum(axis=0)
    reached = sources
    for _ in range(_SPREADINGS):
        reached = _PASSED_ON * (step @ reached) + sources
    return reached


def likeliest(scores: np.ndarray) -> np.ndarray:
    """Each document's class with the highest score, or -1 if all its scores are 0."""
    return np.where(scores.any(axis=1), scores.argmax(axis=1), -1)


def members(scores: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Documents × classes: true for a coded document's own class, and for another's likeliest."""
    classes = np.where(codes >= 0, codes, likeliest(scores))
    return classes[:, None] == np.arange(scores.shape[1])


def nearest_in_words(
    reached: np.ndarray, codes: np.ndarray, counts: sparse.csr_array, graph: sparse.csr_array
) -> np.ndarray:
    """The class whose words each document and its neighbors have most of, or -1 if they have no class's words."""
    words = tf_idf(counts, inverse_frequencies(counts), dtype=np.float32)
    likeness = reached
    for _ in range(_REFINEMENTS):  # as in k-means: better members give better words
        words_by_class = (words.T @ members(likeness, codes)).T
        likeness = words @ normalize(words_by_class).T
        likeness += graph @ likeness
    return likeliest(likeness)


def by_topic(doc_topics: np.ndarray, reached: np.ndarray, codes: np.ndarray, around: sparse.csr_array) -> np.ndarray:
    """A named topic stands for its class, and a free one for the classes whose labels reach its documents."""
    reach = (doc_topics.T @ reached) / doc_topics.sum(axis=0)[:, None]
    n_classes = reached.shape[1]
    # A topic that few labels reach, as one that nobody has coded, says little for any class.
    even_reach = _EVEN_REACH * reach[:n_classes].diagonal().mean() / n_classes
    chances = normalize(reach + even_reach, norm="l1")
    chances[:n_classes] = np.eye(n_classes)
    doubt = _doubt(doc_topics @ chances, codes, around)
    return (1 - doubt) * chances + doubt / n_classes


def _doubt(chances: np.ndarray, codes: np.ndarray, around: sparse.csr_array) -> float:
    """How much probability must go to all classes alike, given documents × classes.

    Topics are purer than people's classes. The doubt makes the coded documents' neighbors no surer than they are
    right about the coded documents.
    """
    votes = around @ chances
    is_right = votes.argmax(axis=1) == codes[codes >= 0]
    is_right = is_right[votes.any(axis=1)]
    earned = (is_right.sum() + 0.5) / (len(is_right) + 1)  # Jeffreys' estimate, which is never 0 or 1
    claimed = np.average(chances.max(axis=1), weights=around.sum(axis=0) + 1e-9)
    above_chance = max(claimed - 1 / chances.shape[1], 1e-9)
    return np.clip((claimed - earned) / above_chance, 0, _MOST_DOUBT)
