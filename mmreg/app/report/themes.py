"""The tree of themes as the page and the slide show it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mmreg.app.report import document_map, slide
from mmreg.data.corpus import Corpus
from mmreg.topics.model import TopicModel

_NOUNS = {1: ("theme",), 2: ("theme", "topic"), 3: ("theme", "subtheme", "topic")}
_MAP_SIDE = 1000


class Themes:
    """`rows` are the documents that the page may hold, and `drawn` a random sample of all, in a random order."""

    def __init__(self, model: TopicModel, corpus: Corpus, rows: np.ndarray, drawn: np.ndarray) -> None:
        self._model = model
        self._corpus = corpus
        self.tree = model.topic_tree()
        self.nouns = _NOUNS[int(self.tree["level"].max())]
        assignment = model.assignment()
        self._topics = assignment.topics
        self.n_blanks = assignment.n_blanks
        self.n_strays = assignment.n_strays
        self.exist = model.n_components_ > 1 and (model.choice_ is None or model.choice_.has_structure)
        mapped = drawn[np.isin(drawn, rows) & (self._topics[drawn] >= 0)][: document_map.MOST_DOCUMENTS]
        self.has_map = self.exist and len(mapped) >= document_map.FEWEST_DOCUMENTS
        self._places = dict(zip(mapped.tolist(), self._laid_out(mapped), strict=True)) if self.has_map else {}

    def cell(self, row: int) -> list[int]:
        """A document's topic or -1, and its x and y if it is on the map."""
        return [int(self._topics[row]), *self._places.get(row, ())]

    def _laid_out(self, rows: np.ndarray) -> list[list[int]]:
        shares = self._model.doc_topics_[rows]
        parents = self.tree.set_index("node")["parent"]
        by_level = [shares]
        nodes = np.arange(self._model.n_components_)
        for _ in self.nouns[1:]:
            nodes = parents[nodes].to_numpy(int)
            by_level.append(shares @ pd.get_dummies(nodes).to_numpy(float))
        documents: Any = self._corpus.documents
        sample = [documents[row] for row in rows] if isinstance(documents, list) else documents[rows]
        places = document_map.places(by_level, self._model.count_words(sample))
        return (_MAP_SIDE * places).round().astype(int).tolist()


def draw(tables: Mapping[str, pd.DataFrame], name: str, path: Path) -> None:
    """The coarsest level as bars, in the shape of a slide."""
    top = tables[name].query("level == 1")
    n_placed = int(top["documents"].sum())
    if len(top) < 2 or not n_placed:
        return
    n_documents = round(n_placed / top["share"].sum())
    bars = slide.largest(top["name"].tolist(), top["documents"].tolist(), "themes")
    if n_documents > n_placed:
        bars.append(slide.Bar("Fit no theme", n_documents - n_placed, other=True))
    slide.draw(f"{len(top)} themes in {n_documents:,} documents", bars, path)
