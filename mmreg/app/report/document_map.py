"""A place for each document of a sample, by t-SNE, so that those with like topics and words lie together."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from mmreg.app.report.style import in_unit_square
from mmreg.data.tfidf import inverse_frequencies, tf_idf

MOST_DOCUMENTS = 1500
FEWEST_DOCUMENTS = 20
_PERPLEXITY = 30
_STEPS = 110
_EXAGGERATED_STEPS = 30
# Beside 1 for the coarsest level. With more weight on the finer ones, a topic's dots would hide each other.
_WEIGHT_OF_FINER = 0.2
_WEIGHT_OF_WORDS = 2.0
_EXAGGERATION = 4.0


def places(shares_by_level: list[np.ndarray], counts: sparse.csr_array) -> np.ndarray:
    """Documents × 2, from 0 to 1. `shares_by_level` has documents × nodes for each level, the finest first."""
    *finer, coarsest = [normalize(shares) for shares in shares_by_level]
    words = tf_idf(counts, inverse_frequencies(counts))
    likeness = coarsest @ coarsest.T + _WEIGHT_OF_WORDS * (words @ words.T).toarray()
    for shares in finer:
        likeness += _WEIGHT_OF_FINER * shares @ shares.T
    return in_unit_square(laid_out(likeness))


def laid_out(likeness: np.ndarray) -> np.ndarray:
    """Points in the plane, from the inner products of the documents."""
    from sklearn.decomposition import KernelPCA
    from sklearn.manifold import TSNE

    class Short(TSNE):
        """scikit-learn insists on 250 exaggerated steps, which a start that is spread out doesn't need."""

        _EXPLORATION_MAX_ITER = _EXAGGERATED_STEPS
        _parameter_constraints = TSNE._parameter_constraints | {"max_iter": "no_validation"}

    own = np.diag(likeness)
    distances = np.sqrt((own[:, None] + own - 2 * likeness).clip(0))
    start = KernelPCA(2, kernel="precomputed", random_state=0).fit_transform(likeness)
    jitter = np.random.default_rng(0).normal(0, 0.01, (len(likeness), 2))  # so that copies can part
    start = in_unit_square(start) + jitter
    perplexity = min(_PERPLEXITY, len(likeness) / 4)
    layout = Short(
        perplexity=perplexity,
        early_exaggeration=_EXAGGERATION,
        max_iter=_STEPS,
        metric="precomputed",
        init=start,
        learning_rate=max(len(likeness) / 8, 50),
        angle=0.9,
        random_state=0,
    )
    return layout.fit_transform(distances)
