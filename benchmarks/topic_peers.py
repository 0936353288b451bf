"""Other ways to find topics from the same vectors, for topics.py. They need mmreg[peers], and are imported late."""

import functools
import time
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import joblib
import numpy as np
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

N_TOP_WORDS = 10


@dataclass
class Found:
    assignments: list[int]  # a topic for each text
    top_words: list[list[str]]  # by topic; fewer than ten where a topic's texts hold fewer
    seconds: float
    cpu_seconds: float


def clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


def found_since(began: np.ndarray, assignments: Any, top_words: list[list[str]]) -> Found:
    return Found(np.asarray(assignments).tolist(), top_words, *(clocks() - began).tolist())


def kmeans(texts: list[str], vectors: np.ndarray, n_topics: int, seed: int) -> Found:
    """The best of ten starts, with words by BERTopic's class tf-idf."""
    began = clocks()
    assignments = KMeans(n_topics, n_init=10, random_state=seed).fit_predict(vectors)
    vectorizer = CountVectorizer(stop_words="english")
    counts = np.eye(n_topics)[assignments].T @ vectorizer.fit_transform(texts)
    scores = normalize(counts, "l1") * np.log1p(counts.sum(axis=1).mean() / counts.sum(axis=0))
    words = vectorizer.get_feature_names_out()
    ranked = np.argsort(-scores, kind="stable")[:, :N_TOP_WORDS]
    top_words = [words[best[row[best] > 0]].tolist() for row, best in zip(scores, ranked, strict=True)]
    return found_since(began, assignments, top_words)


def _umap(**settings: Any) -> Any:
    """With BERTopic's own settings."""
    from umap import UMAP

    return UMAP(n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", low_memory=False, **settings)


@functools.cache
def _compile_umap(width: int) -> None:
    sample = np.random.default_rng(0).random((500, width), np.float32)
    _umap(random_state=0, n_jobs=1, force_approximation_algorithm=True).fit(sample)


_reductions: dict[tuple[str, int], tuple[np.ndarray, np.ndarray]] = {}


def _fit_bertopic(texts: list[str], vectors: np.ndarray, seed: int, clusterer: Any = None) -> tuple[Any, np.ndarray]:
    """The model, and when it would have begun had it fitted UMAP itself: both variants share one fit."""
    from bertopic import BERTopic

    key = joblib.hash(vectors), seed
    if key not in _reductions:
        _compile_umap(vectors.shape[1])
        began = clocks()
        reduced = _umap(random_state=seed, n_jobs=1).fit_transform(vectors)
        _reductions[key] = reduced, clocks() - began
    reduced, spent = _reductions[key]
    began = clocks() - spent
    reducer = SimpleNamespace(fit=lambda X, y=None: None, transform=lambda X: reduced)
    words = CountVectorizer(stop_words="english")
    model = BERTopic(umap_model=reducer, hdbscan_model=clusterer, vectorizer_model=words, top_n_words=N_TOP_WORDS)
    return model.fit(texts, vectors), began


def _bertopic_found(model: Any, began: np.ndarray) -> Found:
    top_words = [[word for word, _ in model.get_topic(topic) if word] for topic in range(max(model.topics_) + 1)]
    return found_since(began, model.topics_, top_words)


def bertopic(texts: list[str], vectors: np.ndarray, n_topics: int, seed: int) -> Found:
    """HDBSCAN's clusters, merged down to K if there are more, with each outlier given to the nearest topic."""
    model, began = _fit_bertopic(texts, vectors, seed)
    has_outliers = -1 in model.topics_
    n_wanted = n_topics + 1 if has_outliers else n_topics  # BERTopic counts the outliers as a topic
    model.reduce_topics(texts, nr_topics=n_wanted)
    if has_outliers:
        topics = model.reduce_outliers(texts, model.topics_, strategy="embeddings", embeddings=vectors)
        model.update_topics(texts, topics=topics, top_n_words=N_TOP_WORDS, vectorizer_model=model.vectorizer_model)
    return _bertopic_found(model, began)


def bertopic_kmeans(texts: list[str], vectors: np.ndarray, n_topics: int, seed: int) -> Found:
    """k-means after UMAP, which gives exactly K topics and no outliers."""
    return _bertopic_found(*_fit_bertopic(texts, vectors, seed, KMeans(n_topics, n_init=10, random_state=seed)))


def fastopic(texts: list[str], vectors: np.ndarray, n_topics: int, seed: int) -> Found:
    """Its defaults, on at most 10,000 words that are each in three texts or more: it holds the counts densely."""
    import torch
    from fastopic import FASTopic

    torch.manual_seed(seed)
    np.random.seed(seed)
    began = clocks()
    # The same tokens as the other peers get.
    vectorizer = CountVectorizer(stop_words="english", min_df=3, max_features=10_000, dtype=np.float32)
    counted = {"train_bow": vectorizer.fit_transform(texts), "vocab": vectorizer.get_feature_names_out().tolist()}
    model = FASTopic(
        n_topics,
        SimpleNamespace(preprocess=lambda texts: counted),
        num_top_words=N_TOP_WORDS,
        device="cpu",
        doc_embed_model=object(),  # or it would load an encoder that it never calls
    )
    top_words, shares = model.fit_transform(texts, preset_doc_embeddings=vectors)
    return found_since(began, shares.argmax(axis=1), [words.split() for words in top_words])


PEERS: dict[str, Callable[[list[str], np.ndarray, int, int], Found]] = {
    peer.__name__: peer for peer in (kmeans, bertopic, bertopic_kmeans, fastopic)
}
