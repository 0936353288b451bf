"""The benchmarks' corpora, as documents × words counts."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from mmreg.data.readers import CorpusFile

N_HELD_OUT = 500
_LONGEST_HELD_OUT = 1000  # some longer posts are encoded files, with one word thousands of times


def newsgroups(data_folder: Path | str) -> tuple[sparse.csr_array, sparse.csr_array]:
    """(train, test) of 20 Newsgroups, without English stop words or words in fewer than five posts."""
    posts = CorpusFile(path=str(Path(data_folder) / "corpora/20newsgroups.jsonl.gz")).read().documents
    counts = sparse.csr_array(CountVectorizer(min_df=5, stop_words="english", dtype=np.int32).fit_transform(posts))
    with_words = np.flatnonzero(counts.sum(axis=1))
    counts = counts[np.random.default_rng(0).permutation(with_words)]
    held_out = np.zeros(counts.shape[0], bool)
    short_enough = np.flatnonzero(counts.sum(axis=1) <= _LONGEST_HELD_OUT)
    held_out[short_enough[:N_HELD_OUT]] = True
    counts = counts[:, np.flatnonzero(counts[~held_out].sum(axis=0))].sorted_indices()
    return counts[~held_out], counts[held_out]


def generated(n_documents: int = 188_000, n_words: int = 50_000, n_topics: int = 100) -> sparse.csr_array:
    """Drawn from LDA, with Zipf's law for the words, and ten times the tokens of 20 Newsgroups."""
    random = np.random.default_rng(0)
    lengths = np.ceil(random.lognormal(np.log(75), 0.9, n_documents)).astype(np.int64)
    by_topic = random.multinomial(lengths, random.dirichlet(np.full(n_topics, 0.05), n_documents))
    frequencies = random.permutation(1 / (np.arange(n_words) + 20))
    docs = []
    words = []
    for tokens in by_topic.T:
        topic = random.dirichlet(1000 * frequencies / frequencies.sum())
        docs.append(np.repeat(np.arange(n_documents, dtype=np.int32), tokens))
        words.append(random.choice(n_words, tokens.sum(), p=topic).astype(np.int32))
    entries = np.ones(lengths.sum(), np.int32), (np.concatenate(docs), np.concatenate(words))
    counts = sparse.csr_array(entries, shape=(n_documents, n_words))
    return counts[:, np.flatnonzero(counts.sum(axis=0))].sorted_indices()


def short_reviews(data_folder: Path | str, n_documents: int = 200_000) -> pd.DataFrame:
    """Texts and ratings. Each text is two sentences, drawn from the clothing reviews that have its rating."""
    reviews = CorpusFile(path=str(Path(data_folder) / "corpora/clothing_reviews.jsonl.gz")).read()
    sentences = pd.Series(reviews.documents, reviews.labels).str.split(r"(?<=[.!?])\s+").explode()
    random = np.random.default_rng(0)
    parts = []
    for rating, own in sentences.groupby(level=0):
        n_pairs = math.ceil(n_documents * len(own) / len(sentences))
        pairs = random.choice(own.to_numpy(), (n_pairs, 2))
        parts.append(pd.DataFrame({"text": [" ".join(pair) for pair in pairs], "label": rating}))
    return pd.concat(parts).sample(n_documents, random_state=0)
