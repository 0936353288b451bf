"""BERTopic and EVoC with their defaults, for themes.py. Both install without PyTorch, by pip's --no-deps."""

import numpy as np
from sklearn.preprocessing import normalize


def bertopic(texts: list[str], vectors: np.ndarray, seed: int) -> np.ndarray:
    from bertopic import BERTopic
    from umap import UMAP

    # BERTopic's own settings, with a seed.
    umap = UMAP(n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", low_memory=False, random_state=seed)
    return _without_outliers(np.array(BERTopic(umap_model=umap).fit(texts, vectors).topics_), vectors)


def evoc(texts: list[str], vectors: np.ndarray, seed: int) -> np.ndarray:
    from evoc import EVoC

    return _without_outliers(EVoC(random_state=seed).fit_predict(vectors), vectors)


def _without_outliers(clusters: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """A text that was left out goes to the cluster with the nearest mean, which raises a peer's scores."""
    if clusters.max() < 0:
        return np.zeros_like(clusters)
    members = clusters[:, None] == np.arange(clusters.max() + 1)
    nearest = (vectors @ normalize(members.T @ vectors).T).argmax(axis=1)
    return np.where(clusters < 0, nearest, clusters)


PEERS = {"bertopic": bertopic, "evoc": evoc}
