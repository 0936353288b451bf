"""Finds and reads the paper's five corpora."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.data.corpus import Corpus
from mmreg.data.readers import CorpusFile
from mmreg.data.readers.files import existing, visible_paths
from mmreg.errors import InputError

_AMAZON = ("books", "dvd", "kitchen", "electronics")
# The first pattern of each is the name in the download from the corpus's authors.
_PATTERNS = {name: (f"{name}/all_balanced.review", f"amazon_{name}.*") for name in _AMAZON}
_PATTERNS["movies"] = ("txt_sentoken", "polarity_v2.*")
_POLARITY = {"pos": 1.0, "neg": 0.0}


@dataclass(frozen=True)
class Reviews:
    source: str
    documents: list[Any]
    """Texts, or lists of words whose order is lost."""
    targets: np.ndarray

    def sample(self, size: int) -> "Reviews":
        rows = np.sort(np.random.default_rng(0).permutation(len(self.targets))[:size])
        return Reviews(self.source, [self.documents[row] for row in rows], self.targets[rows])


def find_reviews(folder: str, names: Sequence[str]) -> dict[str, Reviews]:
    root = existing(folder, "paper.data")
    inside = sorted(visible_paths(root)) if root.is_dir() else []
    paths = {name: _find(root, inside, name) for name in names}
    return {name: _read(path) for name, path in paths.items()}


def _find(root: Path, inside: list[Path], name: str) -> Path:
    for pattern in _PATTERNS[name]:
        if found := [path for path in inside if path.match(pattern)]:
            return found[0]
    raise InputError(
        f"{root} has no {name} corpus: nothing in it is named {' or '.join(_PATTERNS[name])}. "
        "docs/measurements/paper.md says where to get it. "
        f"To go on without it, leave {name} out of paper.corpora."
    )


def _read(path: Path) -> Reviews:
    corpus = CorpusFile(path=str(path), encoding="latin-1" if path.suffix == ".review" else "utf-8").read()
    if path.is_dir() and corpus.labels:  # a file beside the classes' folders isn't a review
        corpus = corpus.take([label is not None for label in corpus.labels])
    is_polar = corpus.labels is not None and set(corpus.labels) == _POLARITY.keys()
    targets = pd.Series(corpus.labels).map(_POLARITY).to_numpy() if is_polar else corpus.numeric_target()
    documents = corpus.documents if isinstance(corpus.documents, list) else _single_words(corpus)
    return Reviews(f"{path.parent.name}/{path.name}", documents, targets)


def _single_words(corpus: Corpus) -> list[list[str]]:
    """Each review as a list of words. The Amazon files also count pairs, as word_word, which are dropped."""
    kept = np.flatnonzero(["_" not in word for word in corpus.vocabulary or []])
    matrix = cast(sparse.csr_array, corpus.documents)
    counts = matrix[:, kept].tocsr()
    words = np.array(corpus.vocabulary, object)[kept]
    rows = [slice(start, stop) for start, stop in pairwise(counts.indptr)]
    return [sorted(np.repeat(words[counts.indices[row]], counts.data[row].astype(int))) for row in rows]
