"""Links between documents, from a file of edges or from a column that lists ids."""

import warnings
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.app.config import Config
from mmreg.data.corpus import Corpus
from mmreg.data.readers import GraphFile
from mmreg.data.readers.files import existing
from mmreg.errors import InputError, MmregWarning
from mmreg.estimator.model import Model
from mmreg.estimator.recipe import digests_of

LINK_SETTINGS = ("directed", "weight", "header", "comments", "quote", "missing_weights", "which_network")
"""Those of a graph's settings that also say how to read a file of links between documents."""


class LinkReader:
    """Gives each batch its links to the training documents. Call `finish` after the last.

    `fitted` is the model that the documents are new to. Without one, they are the training documents themselves.
    """

    def __init__(self, name: str, settings: Config, fitted: Model | None) -> None:
        self._name = name
        self._settings = settings
        self._training = None if fitted is None else _training_digests(fitted, name)
        # A model keeps no trace of the rows that its filter left out.
        self._lacks_rows = fitted is not None and 0 < len(fitted.recipe_.id_digests) < fitted.training_rows_[1]
        self._nodes: list[str] = []
        self._node_columns = np.zeros(0, int)
        self._edges: sparse.coo_array | None = None
        self._unknown: set[str] = set()
        self._seen: set[str] = set()

    def from_lists(self, corpus: Corpus, lists: np.ndarray) -> sparse.csr_array:
        """`lists` has a tuple of ids for each document."""
        listed = pd.Series(lists).explode().dropna()
        codes, targets = pd.factorize(listed.to_numpy())
        columns = self._columns_of(list(targets), corpus)[codes]
        return self._matrix(corpus, listed.index.to_numpy(), columns, np.ones(len(listed)))

    def from_file(self, corpus: Corpus) -> sparse.csr_array:
        if self._edges is None:
            path = existing(self._settings[self._name], f"data.{self._name}")
            options = {setting: self._settings[setting] for setting in ("encoding", *LINK_SETTINGS)}
            graph = GraphFile(path=str(path), **options).read()
            self._nodes = list(map(str, graph.nodes))
            self._edges = graph.adjacency().tocoo()
            self._node_columns = self._columns_of(self._nodes, corpus)
        rows = _index_of(corpus).get_indexer(self._nodes)[self._edges.row]
        return self._matrix(corpus, rows, self._node_columns[self._edges.col], self._edges.data)

    def finish(self) -> None:
        unknown = sorted(self._unknown - self._seen)
        if not unknown:
            return
        message = (
            f"data.{self._name} has {len(unknown):,} id(s) that no document has, such as {', '.join(unknown[:5])}."
        )
        if not self._lacks_rows:
            raise InputError(message)
        warnings.warn(f"{message} They count as rows that the fit's data.where left out.", MmregWarning, stacklevel=2)

    def _columns_of(self, ids: Sequence[str], corpus: Corpus) -> np.ndarray:
        """Each id's position among the training documents, or -1."""
        if self._training is None:
            columns = _index_of(corpus).get_indexer(ids)
        else:
            columns = self._training.get_indexer(digests_of(ids))
        self._unknown.update(ids[position] for position in np.flatnonzero(columns < 0).tolist())
        return columns

    def _matrix(self, corpus: Corpus, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> sparse.csr_array:
        self._seen.update(corpus.ids)
        width = len(corpus if self._training is None else self._training)
        known = (rows >= 0) & (columns >= 0)
        return sparse.csr_array((weights[known], (rows[known], columns[known])), (len(corpus), width), float)


@lru_cache(maxsize=1)  # a served model reads links in every request
def _training_digests(model: Model, name: str) -> pd.Index:
    recipe = model.recipe_
    if recipe.id_digests:
        return pd.Index(recipe.id_digests)
    if recipe.reading:
        raise InputError(f"The model was fitted without data.{name}, so it knows no ids to link to. Leave that out.")
    # A model fitted in Python has no ids, so its documents go by their numbers, from 1.
    return pd.Index(digests_of(str(row + 1) for row in range(model.training_rows_[1])))


def _index_of(corpus: Corpus) -> pd.Index:
    ids = pd.Index(corpus.ids)
    if not ids.is_unique:
        raise InputError(
            f"{corpus.name} has the id {ids[ids.duplicated()][0]!r} twice, so rows can't be matched by id."
        )
    return ids
