"""The labelled corpora on which themes.py chooses K, and the vectors that every method is given."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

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


@functools.cache
def read(folder: Path, name: str) -> Labelled:
    table = pd.read_json(folder / "corpora" / f"{name}.jsonl.gz", lines=True, dtype=False)
    table = table[table["text"].str.strip() != ""]
    table = table.sample(min(SEVEN[name], len(table)), random_state=0)
    return Labelled(table["text"].tolist(), table["label"].to_numpy())
