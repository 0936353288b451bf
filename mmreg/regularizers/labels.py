"""A few coded documents name and steer the first topics, one for each class. The other topics stay free."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import normalize

from mmreg.plugins import (
    Axis,
    Clamp,
    Column,
    Counts,
    InputError,
    Regularizer,
    Rows,
    Term,
    name_of,
    require_positive,
)  # fmt: skip
from mmreg.regularizers.neighbors import GRAPH, POSITIONS, Neighbors
from mmreg.regularizers.similarity import generator_of

_POSITIONS = "labels.positions"
_SPREADINGS, _PASSED_ON = 30, 0.9


class Labels(Regularizer):
    """Names the first topics after the classes of a few coded documents, and gives every document a class.

    >>> model = LDA(20, regularizers=[Labels(), Neighbors()]).fit(texts, labels=["billing", None, None, ...])
    >>> model.doc_labels_, model.predict_labels(new_texts)
    """

    over = "doc"
    inputs = (Column("labels", required="fit"),)

    column: str = "labels"
    """The keyword of `fit`, or on the command line the column, that has the classes. It is empty where unknown."""
    boost: float | None = None
    """None holds a coded document's tokens in its class's topic. A number makes that topic so many times likelier."""

    def needs(self) -> Sequence[Column]:
        return (Column(self.column, required="fit"),)

    def read_training(self, rows: Rows) -> dict[str, Any]:
        if rows.counts is None:
            raise InputError("it is for documents. To name a network's roles, use seeds.")
        if self.boost is not None:
            require_positive("boost", self.boost)
        self.codes_, self.classes_ = _coded(rows.inputs[self.column], self.column)
        if len(self.classes_) > rows.n_components:
            raise InputError(f"there are {len(self.classes_)} classes, so n_components must be at least that.")
        alike = rows.inputs if GRAPH in rows.inputs else Neighbors().read_training(rows._replace(inputs={}))
        self.spread_ = _spread(alike[GRAPH], self._indicators()).astype(np.float32)
        return {_POSITIONS: alike[POSITIONS]}

    def _indicators(self) -> np.ndarray:
        """Documents × classes, true where the document is coded so."""
        return self.codes_[:, None] == np.arange(len(self.classes_))

    def first_labels(self, counts: Counts, labels: np.ndarray) -> np.ndarray:
        found = _first_topics(
            counts.inputs[_POSITIONS], self.spread_, self.codes_, counts.n_components, generator_of(labels)
        )
        return np.where(self.codes_ >= 0, self.codes_, found).astype(labels.dtype)[counts["doc"].groups]

    def term(self, counts: Counts) -> Term:
        docs, coded = counts["doc"], self.codes_ >= 0
        own = self.codes_[:, None] == np.arange(counts.n_components)
        return Term(
            state=_Codes(docs, self.codes_, math.log(self.boost or 1)),
            log_weight=_log_weight,
            log_density=_log_density,
            local_to="doc",
            clamp=Clamp("doc", own | ~coded[:, None]) if self.boost is None else None,
            ramp_from=None,
            measure=lambda: float(docs.counts[own].sum() / max(docs.sizes[coded].sum(), 1)),
            pseudo_counts=lambda _: own.astype(float),
        )

    def for_new_documents(self) -> None:
        return None

    def component_names(self) -> list[str]:
        return [name_of(each) for each in getattr(self, "classes_", [])]

    def coding(self, doc_topics: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
        """A named topic stands for its class, and a free one for the classes whose labels reach its documents."""
        reach = (doc_topics.T @ self.spread_) / doc_topics.sum(axis=0)[:, None]
        n_classes = len(self.classes_)
        # A topic that few labels reach, as one that nobody has coded, says little for any class.
        chances = normalize(reach + 0.1 * reach[:n_classes].diagonal().mean() / n_classes, norm="l1")
        chances[:n_classes] = np.eye(n_classes)
        return pd.DataFrame(chances, columns=self.classes_), self.codes_


class _Codes(NamedTuple):
    docs: Axis
    codes: np.ndarray  # (documents,) each one's class, or -1
    bonus: float


def _log_weight(state: _Codes, site: int, old: int, new: int) -> float:
    code = state.codes[state.docs.groups[site]]
    return state.bonus * (np.int64(new == code) - np.int64(old == code))


def _log_density(state: _Codes) -> float:
    total = 0.0
    for doc in range(len(state.codes)):
        if state.codes[doc] >= 0:
            total += state.bonus * state.docs.counts[doc, state.codes[doc]]
    return total


def _coded(values: np.ndarray, column: str) -> tuple[np.ndarray, list[Any]]:
    """(each document's class by number, or -1; the classes in order). 2.0 is the class 2, and "a " the class "a"."""
    plain = [each.item() if isinstance(each, np.generic) else each for each in values]
    plain = [
        int(v) if isinstance(v, float) and v.is_integer() else v.strip() if isinstance(v, str) else v for v in plain
    ]
    found = {each for each in plain if each is not None}
    classes = sorted(found, key=lambda each: (0, each, "") if isinstance(each, int | float) else (1, 0, str(each)))
    if not classes:
        raise InputError(f"no document has a value in {column}.")
    codes = np.array(pd.Index(classes, dtype=object).get_indexer(pd.Index(plain, dtype=object)), np.int64)
    if lone := [repr(classes[code]) for code in np.flatnonzero(np.bincount(codes[codes >= 0]) == 1)]:
        raise InputError(
            f"only one document has the class {', '.join(lone[:5])}{' and others' * (len(lone) > 5)}. Check the "
            "spelling, code a second one, or leave it empty."
        )
    return codes, classes


def _spread(graph: sparse.csr_array, indicators: np.ndarray) -> np.ndarray:
    """Label spreading (Zhou et al., 2004): how much of each class reaches each document along the graph."""
    scale = sparse.diags_array(np.maximum(graph.sum(axis=1), 1e-30) ** -0.5)
    step, sources = scale @ graph @ scale, indicators / indicators.sum(axis=0)
    reached = sources
    for _ in range(_SPREADINGS):
        reached = _PASSED_ON * (step @ reached) + sources
    return reached


def _first_topics(
    positions: np.ndarray, spread: np.ndarray, codes: np.ndarray, n_topics: int, random: np.random.Generator
) -> np.ndarray:
    return spread.argmax(axis=1)
