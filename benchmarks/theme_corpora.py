"""The labelled corpora on which themes.py chooses K, and the vectors that every method is given."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.plugins import encode

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SEVEN = {
    "clinc150": 8000,
    "banking77": 8000,
    "stackoverflow": 8000,
    "google_news_titles": 12_000,
    "ag_news_8k": 8000,
    "search_snippets": 8000,
    "20newsgroups": 4000,
}
"""The most documents that are taken of each."""
_WORDS_ENCODED = 60


@dataclass
class Labelled:
    texts: list[str]
    classes: np.ndarray

    @functools.cached_property
    def vectors(self) -> np.ndarray:
        return encode([_beginning(text) for text in self.texts], ENCODER)

    def take(self, rows: np.ndarray) -> "Labelled":
        return Labelled([self.texts[row] for row in rows], self.classes[rows])


def _beginning(text: str) -> str:
    words = text.split()
    return text if len(words) <= _WORDS_ENCODED else " ".join(words[:_WORDS_ENCODED])


def _table(folder: Path, name: str) -> pd.DataFrame:
    return pd.read_json(folder / "corpora" / f"{name}.jsonl.gz", lines=True, dtype=False)


@functools.cache
def read(folder: Path, name: str) -> Labelled:
    table = _table(folder, name)
    table = table[table["text"].str.strip() != ""]
    table = table.sample(min(SEVEN[name], len(table)), random_state=0)
    return Labelled(table["text"].tolist(), table["label"].to_numpy())


def others(folder: Path) -> dict[str, Labelled]:
    """Four other corpora, and samples of the seven that had no part in choosing the defaults."""
    random = np.random.default_rng(7)

    def part(name: str, n_classes: int, n_documents: int, decay: float = 1.0) -> Labelled:
        """Some of the classes, each `decay` times as common as the one before."""
        corpus = read(folder, name)
        codes, _ = pd.factorize(corpus.classes)
        ranks = random.permutation(codes.max() + 1)[codes]
        is_taken = (ranks < n_classes) & (random.random(len(ranks)) < decay**ranks)
        return corpus.take(np.flatnonzero(is_taken)[:n_documents])

    abstracts = pd.read_json(folder / "graphs/cora_abstracts.jsonl.gz", lines=True, dtype=False).dropna()
    sib = _table(folder, "sib_four_languages").query("language == 'en'")
    clothing = _table(folder, "clothing_reviews_4k").dropna().sample(1500, random_state=0)
    shelves = ("books", "dvd", "electronics", "kitchen")
    amazon = pd.concat([_table(folder, f"amazon_{shelf}").sample(400, random_state=0) for shelf in shelves])
    return {
        "amazon": Labelled(amazon["text"].tolist(), np.repeat(shelves, 400)),
        "clothing": Labelled(clothing["text"].tolist(), clothing["department"].to_numpy()),
        "cora_abstracts": Labelled(abstracts["text"].tolist(), abstracts["label"].to_numpy()),
        "sib_english": Labelled(sib["text"].tolist(), sib["label"].to_numpy()),
        "clinc_50": part("clinc150", 5, 50),
        "stackoverflow_50": part("stackoverflow", 4, 50),
        "banking_200": part("banking77", 10, 200),
        "ag_news_200": part("ag_news_8k", 4, 200),
        "clinc_1000": part("clinc150", 30, 1000),
        "stackoverflow_1000": part("stackoverflow", 20, 1000),
        "snippets_1000": part("search_snippets", 8, 1000),
        "newsgroups_1000": part("20newsgroups", 6, 1000),
        "banking_unequal": part("banking77", 20, 2000, decay=0.87),
        "stackoverflow_unequal": part("stackoverflow", 8, 2000, decay=0.65),
    }


def drawn(n_topics: int, n_documents: int, length: int, alpha: float, seed: int) -> sparse.csr_array:
    """Counts from LDA, over 2,000 words."""
    random = np.random.default_rng(seed)
    topics = random.dirichlet(np.full(2000, 0.05), n_topics)
    shares = random.dirichlet(np.full(n_topics, alpha), n_documents)
    return sparse.csr_array(random.poisson(length * shares @ topics))
